/* From a version's edits to files and a patch. Edits are of the user's own text, by offsets in bytes. */
#include <errno.h>
#include <string.h>

#include "qplot/support/memory.h"
#include "qplot/tune/session.h"

enum {
    LARGEST_SOURCE = 1 << 26
};

/* An insertion goes before a replacement at the same place. */
static int by_offset(const void *one, const void *other)
{
    const json_t *a = *(json_t *const *)one, *b = *(json_t *const *)other;

    QPLOT_ORDER_BY(qplot_index_in(a, "offset"), qplot_index_in(b, "offset"));
    QPLOT_ORDER_BY(qplot_index_in(a, "length"), qplot_index_in(b, "length"));
    return 0;
}

static json_t **edits_of(const struct qplot_version *version, const char *file, size_t *count)
{
    json_t **edits = NULL, *rewrite, *edit;
    size_t outer, inner;

    *count = 0;
    json_array_foreach (version->rewrites, outer, rewrite) {
        if (strcmp(qplot_text_in(rewrite, "file"), file) != 0)
            continue;
        json_array_foreach (json_object_get(rewrite, "edits"), inner, edit) {
            edits = qplot_grow(edits, *count, sizeof(json_t *));
            edits[(*count)++] = edit;
        }
    }
    qplot_sort(edits, *count, sizeof(json_t *), by_offset);
    return edits;
}

/* Two rewrites may both add the same declaration, which is then made once. */
static int apply(json_t *const *edits, size_t count, const char *text, size_t size, FILE *out)
{
    size_t done = 0;

    for (size_t i = 0; i < count; i++) {
        size_t offset = qplot_index_in(edits[i], "offset"), length = qplot_index_in(edits[i], "length");
        if (i > 0 && json_equal(edits[i], edits[i - 1]))
            continue;
        if (offset < done || offset > size || length > size - offset)
            return -ERANGE;
        fwrite(text + done, 1, offset - done, out);
        fputs(qplot_text_in(edits[i], "text"), out);
        done = offset + length;
    }
    fwrite(text + done, 1, size - done, out);
    return 0;
}

bool qplot_keep_source(struct qplot_session *session, const char *file)
{
    char *own = NULL, *built = NULL;
    size_t size;

    if (!json_object_get(session->sources, file) &&
        qplot_overlay_load(&session->overlay, session->original->layer, NULL) == 0) {
        char *copy = qplot_overlay_locate(&session->overlay, file);
        if (qprof_read_file(file, LARGEST_SOURCE, &own, &size) == 0 &&
            qprof_read_file(copy, LARGEST_SOURCE, &built, NULL) == 0 && strlen(own) == size &&
            strcmp(own, built) == 0)
            json_object_set_new_nocheck(session->sources, file, json_string_nocheck(own));
        free(copy);
    }
    free(own);
    free(built);
    return json_object_get(session->sources, file) != NULL;
}

int qplot_write_edited(const struct qplot_session *session, const struct qplot_version *version,
                       const char *file)
{
    const char *text = qplot_text_in(session->sources, file);
    struct qprof_buffer edited;
    size_t count;
    json_t **edits = edits_of(version, file, &count);
    int code = apply(edits, count, text, strlen(text), qplot_string_begin(&edited));
    char *result = qplot_string_end(&edited);

    code = code < 0 ? code : qplot_overlay_write(&session->overlay, file, result, strlen(result));
    free(result);
    free(edits);
    return code;
}

/* The user may have changed the file since. The tab tells patch where a name with spaces ends. */
static int write_difference(const struct qplot_session *session, const char *file, FILE *out,
                            struct qprof_error *error)
{
    const char *name = qplot_relative(session, file), *end = strchr(name, ' ') ? "\t" : "";
    char *before = qplot_format("--label=a/%s%s", name, end),
         *after = qplot_format("--label=b/%s%s", name, end);
    char *edited = qplot_overlay_locate(&session->overlay, file),
         *former = qplot_format("%s/former", session->overlay.scratch);
    const char *text = qplot_text_in(session->sources, file);
    struct qplot_process process = {
        .arguments = (const char *[]){"diff", "-u", "--text", before, after, former, edited, NULL},
        .input.kind = QPLOT_STREAM_NULL,
        .output.kind = QPLOT_STREAM_CAPTURE,
        .detached = true};
    struct qplot_outcome outcome;

    qprof_replace_file(former, text, strlen(text)); /* diff tells of a failure */
    int code = qplot_process_run(&process, &outcome, error);

    if (code == 0 && outcome.status > 1)
        code = qprof_fail(error, -EIO,
                          "diff could not compare %s with its new version; install GNU diffutils", name);
    if (code == 0)
        fputs(outcome.output, out);
    qplot_outcome_free(&outcome);
    free(before);
    free(after);
    free(edited);
    free(former);
    return code;
}

int qplot_make_patch(struct qplot_session *session, const struct qplot_version *version, char **patch,
                     struct qprof_error *error)
{
    struct qprof_buffer buffer;
    FILE *out = qplot_string_begin(&buffer);
    int code = qplot_overlay_load(&session->overlay, NULL, error);

    for (size_t i = 0; code == 0 && i < json_array_size(version->rewrites); i++) {
        const char *file = qplot_text_in(json_array_get(version->rewrites, i), "file");
        if (qplot_overlay_has_copy(&session->overlay, file))
            continue;
        code = qplot_write_edited(session, version, file);
        code = code < 0 ? qprof_fail(error, code, "cannot edit a copy of %s (%s); check that TMPDIR has room",
                                     file, strerror(-code))
                        : write_difference(session, file, out, error);
    }
    *patch = qplot_string_end(&buffer);
    return code;
}
