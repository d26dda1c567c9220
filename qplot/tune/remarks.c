/* What GCC and Clang say of vectorisation, in lines of the form "FILE:LINE:COLUMN: KIND: TEXT". */
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"
#include "qplot/tune/session.h"

enum {
    MOST_REMARKS = 3, /* for a loop */
};

static const char *const kinds[] = {": optimized: ", ": missed: ", ": remark: "};

/* How the remarks that are worth showing start. A loop gets those of one rank: the first that it has. */
static const struct {
    const char *start;
    int rank;
} openings[] = {
    {"loop vectorized", 0},
    {"vectorized loop", 0},
    {"loop versioned", 0},
    {"loop not vectorized: ", 1},
    {"not vectorized: ", 1},
    {"statement clobbers memory", 1},
    {"the cost-model indicates that vectorization", 1},
    {"couldn't vectorize loop", 2},
    {"loop not vectorized", 2},
};

/* The text of the remark in a line, or NULL. */
static const char *remark_in(const char *line, size_t length)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(kinds); i++) {
        const char *kind = memmem(line, length, kinds[i], strlen(kinds[i]));
        if (kind)
            return kind + strlen(kinds[i]) + strspn(kind + strlen(kinds[i]), " ");
    }
    return NULL;
}

void qplot_strip_remarks(char *messages)
{
    char *kept = messages;

    for (const char *line = messages; line && *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (!remark_in(line, length))
            kept = (char *)memmove(kept, line, length) + length;
        line += length;
    }
    if (kept)
        *kept = '\0';
}

/* The compiler names a file from its own directory, so only the end of the path can be compared. */
static bool is_about(const struct qplot_hot_loop *loop, const char *line)
{
    while (strncmp(line, "../", strlen("../")) == 0 || strncmp(line, "./", strlen("./")) == 0)
        line = strchr(line, '/') + 1;
    size_t length = strcspn(line, ":"), own = strlen(loop->file), common = length < own ? length : own;
    long number = strtol(line + length + 1, NULL, 10);

    return number >= loop->line && number <= loop->last_line &&
           strncmp(line + length - common, loop->file + own - common, common) == 0 &&
           (length >= own || loop->file[own - length - 1] == '/');
}

/* GCC goes on to quote its own form of the statement, and Clang to name options. */
static void add_remark(struct qplot_hot_loop *loop, const char *text, size_t opening)
{
    size_t length = opening + strcspn(text + opening, ":;[_*\n"), index;
    while (text[length - 1] == ' ' || text[length - 1] == '.')
        length--;
    char *cut = qplot_format("%.*s", (int)length, text);
    json_t *remark = qplot_json_text(cut), *known;
    bool wanted = json_array_size(loop->remarks) < MOST_REMARKS;

    json_array_foreach (loop->remarks, index, known)
        wanted &= !json_equal(known, remark);
    if (wanted)
        json_array_append(loop->remarks, remark);
    json_decref(remark);
    free(cut);
}

/* The shortest that holds the line. */
static struct qplot_hot_loop *subject_of(const struct qplot_session *session, const char *line)
{
    struct qplot_hot_loop *found = NULL;

    for (struct qplot_hot_loop *loop = session->loops; loop < session->loops + session->loop_count; loop++)
        if (is_about(loop, line) && (!found || loop->last_line - loop->line < found->last_line - found->line))
            found = loop;
    return found;
}

void qplot_join_remarks(struct qplot_session *session)
{
    int *ranks = qplot_allocate(session->loop_count + 1, sizeof *ranks);

    for (size_t i = 0; session->messages && i < QPROF_COUNT_OF(openings); i++) {
        const char *start = openings[i].start;
        for (const char *text = session->messages; (text = strstr(text, start)); text++) {
            const char *newline = memrchr(session->messages, '\n', (size_t)(text - session->messages));
            const char *line = newline ? newline + 1 : session->messages;
            struct qplot_hot_loop *loop =
                remark_in(line, (size_t)(text - line)) == text ? subject_of(session, line) : NULL;
            if (!loop || (json_array_size(loop->remarks) && ranks[loop - session->loops] < openings[i].rank))
                continue;
            ranks[loop - session->loops] = openings[i].rank;
            add_remark(loop, text, strlen(start));
        }
    }
    free(ranks);
}
