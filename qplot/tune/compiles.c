/* What the compiler was asked to do, from the wrapper's log. */
#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "qplot/support/memory.h"
#include "qplot/tune/session.h"
#include "qplot/tune/target.h"
#include "qplot/tune/wrapper/wrapper.h"

enum {
    LONGEST_COMMAND = 1 << 24
};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

bool qplot_is_source(const char *path)
{
    return matches("*.@(c|C|cc|cp|cpp|cxx|c++|CPP|[fF]?(77|90|95|03|08|or|OR|pp|PP|tn|TN))", path);
}

/* CMake and Autoconf compile these to learn about the compiler. */
static bool is_probe(const char *path)
{
    return matches("*/@(CMakeTmp/*|CMakeScratch/*|CompilerId*/*|Modules/CMake*|conftest.*)", path);
}

static void add_command(json_t *compiles, const struct qplot_overlay *overlay, const char *text, size_t size)
{
    const char *end = text + size, *directory = text + strlen(text) + 1;
    if (directory >= end)
        return;
    char *place = qplot_overlay_resolve(overlay, "/", directory);
    int sources = 0;
    json_t *arguments = json_array();
    json_t *command = json_pack("{sososo}", "compiler", json_string_nocheck(text), "directory",
                                json_string_nocheck(place), "arguments", arguments);

    for (const char *word = directory + strlen(directory) + 1; word < end; word += strlen(word) + 1) {
        json_array_append_new(arguments, json_string_nocheck(word));
        if (*word == '-' || !qplot_is_source(word))
            continue;
        char *source = qplot_overlay_resolve(overlay, place, word),
             *file = qplot_overlay_locate(overlay, source);
        json_object_set_new(command, "sources", json_integer(++sources));
        if (!is_probe(source) && access(file, F_OK) == 0)
            json_object_set_nocheck(compiles, source, command);
        free(file);
        free(source);
    }
    json_decref(command);
    free(place);
}

json_t *qplot_compiles_read(const struct qplot_overlay *overlay, const char *folder)
{
    json_t *compiles = json_object();
    DIR *entries = opendir(folder);

    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char *path = qplot_format("%s/%s", folder, entry->d_name), *text;
        size_t size;
        if (qprof_read_file(path, LONGEST_COMMAND, &text, &size) == 0)
            add_command(compiles, overlay, text, size);
        free(text);
        free(path);
    }
    if (entries)
        closedir(entries);
    return compiles;
}

static const json_t *hottest_compile(const struct qplot_session *session)
{
    for (size_t i = 0; i < session->loop_count; i++)
        if (session->loops[i].unit)
            return json_object_get(session->compiles, session->loops[i].unit);
    return json_object_iter_value(json_object_iter(session->compiles));
}

const char *qplot_original_flag(const struct qplot_session *session, const char *prefix)
{
    const json_t *arguments = json_object_get(hottest_compile(session), "arguments");

    for (size_t i = json_array_size(arguments); i-- > 0;) {
        const char *word = json_string_value(json_array_get(arguments, i));
        if (strncmp(word, prefix, strlen(prefix)) == 0)
            return word;
    }
    return NULL;
}

uint64_t qplot_hash_toolchain(const struct qplot_session *session, uint64_t (*hash_file)(const char *path))
{
    json_t *compilers = json_object(), *value;
    const char *name;
    uint64_t hash = 0;
    size_t index;

    json_array_foreach (json_object_get(hottest_compile(session), "arguments"), index, value)
        if (matches("-[ODfm]*", json_string_value(value)))
            hash = qprof_hash_bytes(hash, json_string_value(value), json_string_length(value));
    json_object_foreach (session->compiles, name, value)
        json_object_set_nocheck(compilers, qplot_text_in(value, "compiler"), json_true());
    json_object_foreach (compilers, name, value)
        hash += hash_file(name);
    json_decref(compilers);
    return hash;
}

bool qplot_may_fuse(const struct qplot_session *session, const struct qplot_version *version)
{
    return qplot_host_target().always_fuses || matches("?(* )-m*", version->flags) ||
           qplot_original_flag(session, "-march=") || qplot_original_flag(session, "-mfma") ||
           qplot_original_flag(session, "-mavx512");
}

bool qplot_only_gcc(const struct qplot_session *session)
{
    for (void *item = json_object_iter(session->compiles); item;
         item = json_object_iter_next(session->compiles, item))
        if (!matches(QPLOT_GCC_PATTERN, basename(qplot_text_in(json_object_iter_value(item), "compiler"))))
            return false;
    return true;
}
