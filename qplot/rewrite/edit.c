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

static struct layout layout_of(const struct source *source, struct span span)
{
    const char *end = strchrnul(source->text + span.start, '\n');
    struct layout layout = {margin_at(source, span.start), "    ", end[-1] == '\r' ? "\r\n" : "\n"};

    for (; *end && end < source->text + span.end; end = strchrnul(end + 1, '\n')) {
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

const char *job_guard(const struct job *job)
{
    const char *guard = set_text(set_given(job->nest->assumed, job->nest->facts));

    for (const char *line = join(job->conditions, "", job->nest->conditions); guard && *line;
         line = strchr(line, '\n') + 1)
        guard = join(guard, " && ", qplot_format("%.*s", (int)strcspn(line, "\n"), line));
    return guard;
}

const char *code_with_macros(const struct source *source, const char *code)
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

static unsigned after_comment(const struct source *source, unsigned offset)
{
    const char *rest = source->text + offset + strspn(source->text + offset, " \t");

    return starts_with(rest, "//") ? rest + strcspn(rest, "\r\n") - source->text : offset;
}

static void indent_original(struct edits *edits, const struct nest *nest, unsigned start,
                            const struct layout *layout)
{
    const char *text = nest->source->text;
    unsigned end = nest->span.end;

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
    end = after_comment(nest->source, end);
    PUSH(*edits, (struct edit){end, 0, qplot_format("%s%s}", layout->newline, layout->margin)});
}

bool edits_add_nest(struct edits *edits, const struct job *job, const char *code, const char *steps)
{
    const struct nest *nest = job->nest;
    struct layout layout = layout_of(nest->source, (struct span){nest->first_loop, nest->span.end});
    const char *guard = job_guard(job);
    unsigned start = line_start(nest->source, nest->span.start);
    bool own_line = start + strlen(margin_at(nest->source, start)) == nest->span.start;

    if (!guard)
        return refuse("the guard would need a division");
    code = code_indented(qplot_format("%s%s%s", job->declarations, *guard ? "" : unused_names(nest), code));
    code = code_with_macros(nest->source,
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

/* For the end of a line: each line of the code has its line break in front. */
static const char *laid_out_after(const char *code, const struct layout *layout)
{
    const char *text = laid_out(code, layout);

    return qplot_format("%s%.*s", layout->newline, (int)(strlen(text) - strlen(layout->newline)), text);
}

void edits_add_before(struct edits *edits, const struct source *source, struct span span, const char *code)
{
    struct layout layout = layout_of(source, span);
    unsigned start = line_start(source, span.start);

    if (start + strlen(layout.margin) == span.start)
        PUSH(*edits, (struct edit){start, 0, laid_out(code, &layout)});
    else
        PUSH(*edits,
             (struct edit){span.start, 0,
                           qplot_format("%s%s%s", layout.newline, laid_out(code, &layout), layout.margin)});
}

void edits_add_after(struct edits *edits, const struct source *source, struct span span, const char *code)
{
    struct layout layout = layout_of(source, span);

    PUSH(*edits, (struct edit){after_comment(source, span.end), 0, laid_out_after(code, &layout)});
}

void edits_replace(struct edits *edits, const struct source *source, struct span span, const char *code)
{
    struct layout layout = layout_of(source, span);
    const char *text = laid_out_after(code, &layout);

    PUSH(*edits, (struct edit){span.start, span.end - span.start, text + strspn(text, " \t\r\n")});
}

void edits_start_body(struct edits *edits, const struct source *source, const struct node *loop,
                      const char *code)
{
    const struct node *body = loop->items[3];
    struct layout layout = layout_of(source, (struct span){loop->start, loop->end});
    bool braced = source->text[body->start] == '{';
    unsigned start =
        braced ? after_comment(source, body->start + 1) : source_skip_blanks(source, loop->items[2]->end) + 1;
    unsigned blanks = strspn(source->text + start, " \t");
    const char *text = join(braced ? "" : " {", "", laid_out_after(code_indented(code), &layout));

    if (!strchr("\r\n", source->text[start + blanks]))
        text = qplot_format("%s%s%s%s", text, layout.newline, layout.margin, layout.step);
    PUSH(*edits, (struct edit){start, blanks, text});
    if (braced)
        return;
    unsigned end =
        strchr(";}", source->text[body->end - 1]) ? body->end : source_skip_blanks(source, body->end) + 1;
    PUSH(*edits, (struct edit){after_comment(source, end), 0, laid_out_after("}\n", &layout)});
}
