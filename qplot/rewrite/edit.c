#include "qplot/rewrite/edit.h"

#include "qplot/rewrite/code.h"
#include "qplot/rewrite/extent.h"

enum {
    COLUMNS = 110,
    TAB_COLUMNS = 8,
};

/* The user's, around the nest. */
struct layout {
    const char *margin, *step, *newline;
};

static unsigned line_start(const struct source *source, unsigned offset)
{
    while (offset && source->text[offset - 1] != '\n')
        offset--;
    return offset;
}

static const char *margin_at(const struct source *source, unsigned offset)
{
    offset = line_start(source, offset);
    return source_text(source, offset, offset + strspn(source->text + offset, " \t"));
}

static struct layout layout_of(const struct nest *nest)
{
    const struct source *source = nest->source;
    const char *end = strchrnul(source->text + nest->first_loop, '\n');
    struct layout layout = {margin_at(source, nest->first_loop), "    ", end[-1] == '\r' ? "\r\n" : "\n"};

    for (; *end && end < source->text + nest->span.end; end = strchrnul(end + 1, '\n')) {
        const char *margin = margin_at(source, end + 1 - source->text);
        if (starts_with(margin, layout.margin) && !same(margin, layout.margin)) {
            layout.step = margin + strlen(layout.margin);
            break;
        }
    }
    return layout;
}

static int columns_of(const char *margin)
{
    int columns = 0;

    for (; *margin; margin++)
        columns += *margin == '\t' ? TAB_COLUMNS : 1;
    return columns;
}

/* The space after the operator or comma that is least deep in brackets, as late as fits; or the line's end.
 */
static int break_in(const char *line, int length, int room)
{
    int best = length, best_depth = 0, depth = 0;

    for (int i = 2; i < length && (i <= room || best == length) && length > room; i++) {
        bool logic = strchr("&|", line[i - 1]) && line[i - 2] == line[i - 1];
        bool fit = line[i] == ' ' && (logic || strchr(",;", line[i - 1]) ||
                                      (line[i - 2] == ' ' && strchr("+-*/?:", line[i - 1])));
        int rank = 2 * depth + (line[i - 1] == '*' || line[i - 1] == '/');
        if (fit && i > room / 3 && (best == length || rank <= best_depth)) {
            best = i;
            best_depth = rank;
        }
        depth += (strchr("([{", line[i]) != NULL) - (strchr(")]}", line[i]) != NULL);
    }
    return best;
}

static const char *laid_out(const char *code, const struct layout *layout)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    while (*code) {
        const char *margin = layout->margin;
        for (; *code == '\t'; code++)
            margin = join(margin, "", layout->step);
        bool directive = *code == '#';
        const char *more = starts_with(code, "/*") ? join(margin, "", " * ") : join(margin, "", "    ");
        for (const char *end = strchr(code, '\n'); code <= end; margin = more) {
            int length = (int)(end - code), room = COLUMNS - columns_of(margin);
            length = directive ? length : break_in(code, length, room < COLUMNS / 2 ? COLUMNS / 2 : room);
            fprintf(out, "%s%.*s%s", directive ? "" : margin, length, code, layout->newline);
            code += length + 1;
        }
    }
    return qplot_string_end(&text);
}

static const char *guard_of(const struct job *job)
{
    const char *guard = set_text(set_given(job->nest->assumed, job->nest->facts));

    for (const char *line = join(job->conditions, "", job->nest->conditions); guard && *line;
         line = strchr(line, '\n') + 1)
        guard = join(guard, " && ", qplot_format("%.*s", (int)strcspn(line, "\n"), line));
    return guard;
}

/* Define the macros that the code uses, and forget them after it. */
static const char *with_macros(const struct source *source, const char *code)
{
    const char *const macros[][2] = {
        {macro_most(source), "(a, b) ((a) > (b) ? (a) : (b))"},
        {macro_least(source), "(a, b) ((a) < (b) ? (a) : (b))"},
        {macro_apart(source), "(a, a2, b, b2) ((unsigned long)(a2) <= (unsigned long)(b) || (unsigned "
                              "long)(b2) <= (unsigned long)(a))"},
    };

    for (int i = 0; i < COUNT_OF(macros); i++)
        if (find_word(code, macros[i][0]))
            code =
                qplot_format("#define %s%s\n%s#undef %s\n", macros[i][0], macros[i][1], code, macros[i][0]);
    return code;
}

/* Without the original, nothing else uses the counters that were declared for it. */
static const char *unused_names(const struct nest *nest)
{
    const char *uses = "";

    EACH (name, nest->outer_names)
        if (!find_word(uses, *name))
            uses = join(uses, ", ", join("(void)sizeof ", "", *name));
    return *uses ? join(uses, "", ";\n") : "";
}

static void indent_original(struct edits *edits, const struct nest *nest, unsigned start,
                            const struct layout *layout)
{
    const char *text = nest->source->text;
    unsigned end = nest->span.end, rest = end + strspn(text + end, " \t");

    for (unsigned at = start; at < end; at++)
        if ((!at || text[at - 1] == '\n') && !strchr("#\r\n", text[at]) && (at < 2 || text[at - 2] != '\\')) {
            unsigned after = starts_with(text + at, layout->margin) ? at + strlen(layout->margin)
                                                                    : at + strspn(text + at, "\t");
            if (at == start && after == at) /* one edit for each place */
                edits->items[edits->count - 1].text =
                    join(edits->items[edits->count - 1].text, "", layout->step);
            else
                PUSH(*edits, (struct edit){after, 0, layout->step});
        }
    if (starts_with(text + rest, "//"))
        end = rest + strcspn(text + rest, "\r\n");
    PUSH(*edits, (struct edit){end, 0, qplot_format("%s%s}", layout->newline, layout->margin)});
}

bool edits_add_nest(struct edits *edits, const struct job *job, const char *code, const char *steps)
{
    const struct nest *nest = job->nest;
    struct layout layout = layout_of(nest);
    const char *guard = guard_of(job);
    unsigned start = line_start(nest->source, nest->span.start);
    bool own_line = start + strlen(margin_at(nest->source, start)) == nest->span.start;

    if (!guard)
        return refuse("the guard would need a division");
    code = code_indented(qplot_format("%s%s%s", job->declarations, *guard ? "" : unused_names(nest), code));
    code = with_macros(nest->source,
                       qplot_format("%s{\n%s", *guard ? qplot_format("if (%s) ", guard) : "", code));
    const char *text = laid_out(qplot_format("/* %s: %s. */\n%s%s",
                                             *guard ? "The loops under `else`, made faster" : "Made faster",
                                             steps, code, *guard ? "} else {\n" : ""),
                                &layout);
    if (!own_line) {
        start = nest->span.start;
        text =
            qplot_format("%s%s%s", layout.newline, text, *guard ? join(layout.margin, "", layout.step) : "");
    }
    if (!*guard) {
        PUSH(*edits,
             (struct edit){start, nest->span.end - start, qplot_format("%s%s}", text, layout.margin)});
        return true;
    }
    PUSH(*edits, (struct edit){start, 0, text});
    indent_original(edits, nest, start, &layout);
    return true;
}
