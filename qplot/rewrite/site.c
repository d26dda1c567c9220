#include "qplot/rewrite/site.h"

enum {
    MOST_NEIGHBOURS = 8
};

static bool holds_line(const struct source *source, const struct node *node, int line)
{
    return source_line(source, node->start) <= line && line <= source_line(source, node->end);
}

static int loops_around(const struct node *node)
{
    return node ? (node->kind == CXCursor_ForStmt) + loops_around(node->parent) : 0;
}

static const struct node *deepest_loop(const struct source *source, const struct node *root, int line)
{
    const struct node *deepest = NULL;

    EACH_NODE (node, root)
        if (node->kind == CXCursor_ForStmt && (!line || holds_line(source, node, line)) &&
            loops_around(node) > loops_around(deepest))
            deepest = node;
    return deepest;
}

static const struct nest *read_loops(const struct source *source, const struct node *first, int count)
{
    sets_mark();
    const struct nest *nest = nest_read(source, first, count);

    if (sets_exhausted())
        return refuse_node(source, first, "takes too long to analyse");

    for (int i = 0; nest && nest->sharing && i < nest->dependences.count; i++) {
        const struct dependence *dependence = &nest->dependences.items[i];
        const struct loop *loop = dependence->from->loops[0];
        bool carried = count > 1;
        if (carried ||
            !dependence_level(dependence, dependence->pairs, poly_atom(loop->counter),
                              poly_atom(loop->counter), loop, &carried) ||
            carried)
            return refuse_node(source, first,
                               "is shared among threads, but its iterations cannot be proved independent");
    }
    return nest;
}

/* Runs are cut at fixed places, so that every line in one finds the same loops. */
static void add_neighbours(struct site *site, const struct node *hot, const struct nest *nest)
{
    const struct node *block = hot->parent;
    int at = node_position(hot), first = at;

    while (block->kind == CXCursor_CompoundStmt && first && block->items[first - 1]->kind == CXCursor_ForStmt)
        first--;
    first += (at - first) / MOST_NEIGHBOURS * MOST_NEIGHBOURS;
    for (int i = first;
         i < block->count && i < first + MOST_NEIGHBOURS && block->items[i]->kind == CXCursor_ForStmt; i++) {
        const struct nest *own = i == at ? nest
                                 : block->kind == CXCursor_CompoundStmt
                                     ? read_loops(site->source, block->items[i], 1)
                                     : NULL;
        if (own)
            PUSH(site->loops, (struct top_loop){block->items[i], own, NULL});
        else if (i > at)
            return;
        else
            site->loops.count = 0;
    }
}

/* Try the outermost loop first. */
static bool find_from(struct site *site, const struct node *node)
{
    if (!node || find_from(site, node->parent))
        return node;
    const struct nest *nest = node->kind == CXCursor_ForStmt ? read_loops(site->source, node, 1) : NULL;
    if (nest)
        add_neighbours(site, node, nest);
    else if (node->kind == CXCursor_ForStmt)
        site->limit = last_refusal();
    return nest;
}

const struct node *site_loop(const struct site *site)
{
    return deepest_loop(site->source, site->source->body, site->line);
}

bool site_find(struct site *site)
{
    const struct source *source = site->source;
    const struct node *loop = site_loop(site);

    if (!loop)
        return refuse("%s:%d: the line is in no `for` loop", source->path, site->line);
    return find_from(site, deepest_loop(source, loop, 0));
}

unsigned long text_hash(const char *text)
{
    unsigned long hash = 14695981039346656037UL; /* FNV-1a */

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 1099511628211UL;
    return hash;
}

const char *site_hash(const struct site *site)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);
    bool named;

    EACH (loop, site->loops) {
        fprintf(out, "%s %s %s", source_text(site->source, loop->alone->span.start, loop->alone->span.end),
                loop->alone->conditions,
                set_text(loop->alone->assumed) ? set_text(loop->alone->assumed) : "");
        EACH_NODE (node, loop->node) {
            bool literal = node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_FloatingLiteral;
            const char *word = literal    ? source_literal(site->source, node, &named)
                               : node->op ? node->op
                                          : node_name(node);
            fprintf(out, " %d %s %s", node->kind, word ? word : "",
                    string_of(clang_getTypeSpelling(node_type(node))));
        }
    }
    return qplot_format("%016lx", text_hash(qplot_string_end(&text)));
}

const struct statement *nest_statement_at(const struct nest *nest, int line)
{
    const struct statement *best = NULL;

    if (line < source_line(nest->source, nest->span.start) ||
        line > source_line(nest->source, nest->span.end))
        return NULL;
    EACH (item, nest->statements) {
        const struct statement *statement = *item;
        bool on_line = statement->line == line, had_line = best && best->line == line;
        if (!best || best->line < line || (on_line == had_line ? statement->depth > best->depth : on_line))
            best = statement;
    }
    return best;
}

/* The steps for one line. */
struct section {
    int line;
    struct steps steps;
    bool fuses, used;
};

struct sections {
    struct section *items;
    int count;
};

static struct sections sections_of(const struct site *site, const char *recipe)
{
    struct steps steps = recipe_steps(recipe);
    struct sections sections = {0};

    EACH (step, steps) {
        bool starts = starts_with(*step, "line ");
        if (starts || !sections.count)
            PUSH(sections, (struct section){.line = starts ? (int)strtol(*step + strlen("line "), NULL, 10)
                                                           : site->line});
        if (!starts)
            PUSH(sections.items[sections.count - 1].steps, *step);
        sections.items[sections.count - 1].fuses |= same(*step, "fuse");
    }
    return sections;
}

static const char *section_text(const struct section *section, bool packed)
{
    const char *text = "";

    EACH (step, section->steps)
        if (packed || !same(*step, "pack"))
            text = join(text, "; ", *step);
    return text;
}

static bool add_plans(const struct site *site, struct job *job, struct sections sections)
{
    EACH (section, sections) {
        const struct statement *lead = section->used ? NULL : nest_statement_at(job->nest, section->line);
        const struct plan *plan = lead ? plan_new(lead, section->steps) : NULL;
        if (!lead)
            continue;
        if (!plan)
            return false;
        if ((plan->reorder && !site->may_reorder) || (plan->parallel && !site->may_share))
            return refuse("`%s` was not allowed on the command line",
                          plan->reorder && !site->may_reorder ? "reorder" : "parallel");
        if (job->plans.count == MOST_STATEMENTS)
            return refuse("the recipe has more than %d sections", MOST_STATEMENTS);
        PUSH(job->plans, plan);
    }
    return true;
}

static const char *job_code(struct job *job)
{
    const struct nest *nest = job->nest;
    struct scope scope = {job, .dependences = nest->dependences, .known = set_modest(nest->assumed),
                          .names = ""};
    set limits[MOST_STATEMENTS];

    EACH (statement, nest->statements) {
        limits[scope.members.count] = set_all();
        PUSH(scope.members, (struct member){.statement = *statement, .instances = (*statement)->domain});
    }
    scope = scope_limited(&scope, limits);
    const char *code = scope_code(&scope);
    if (sets_exhausted())
        return refuse("the proof takes too long");
    if (code && job->started != (1UL << job->plans.count) - 1)
        return refuse("the statements cannot be set apart, so only one of them can have steps");
    EACH (plan, job->plans)
        if (code && (((*plan)->parallel && !job->shared) || ((*plan)->reorder && !job->reordered)))
            return refuse("no loop of line %d can be %s", (*plan)->lead->line,
                          (*plan)->parallel ? "shared among threads" : "reordered");
    return code;
}

static bool rewrite_nest(const struct site *site, const struct nest *nest, struct sections sections,
                         struct rewrite *rewrite)
{
    struct job job = {nest, site->machine, .declarations = "", .conditions = ""};
    const char *steps = "";

    if (!add_plans(site, &job, sections))
        return false;
    const char *code = job.plans.count ? job_code(&job) : NULL;
    if (!code)
        return !job.plans.count;
    EACH (section, sections)
        if (!section->used && nest_statement_at(nest, section->line)) {
            const char *text = section_text(section, job.packed);
            bool plain =
                sections.count == 1 && nest_statement_at(nest, site->line) == job.plans.items[0]->lead;
            section->used = true;
            steps = strstr(steps, text) ? steps : join(steps, "; then ", text);
            rewrite->recipe =
                join(rewrite->recipe, "; ", plain ? text : qplot_format("line %d; %s", section->line, text));
        }
    rewrite->shared |= job.shared;
    rewrite->reordered |= job.reordered;
    return edits_add_nest(&rewrite->edits, &job, code, steps);
}

static bool fuses_whole_loops(const struct nest *nest, struct sections sections)
{
    EACH (section, sections) {
        const struct statement *lead = section->fuses ? nest_statement_at(nest, section->line) : NULL;
        const struct plan *plan = lead ? plan_new(lead, section->steps) : NULL;
        if (plan && !plan->depth)
            return true;
    }
    return false;
}

const struct rewrite *site_rewrite(struct site *site, const char *recipe)
{
    struct sections sections = sections_of(site, recipe);
    struct rewrite *rewrite = NEW(struct rewrite);

    if (same(recipe, site->last_recipe))
        return site->last_rewrite;
    rewrite->recipe = "";
    for (int i = 0; i < site->loops.count; i++) {
        struct top_loop *loop = &site->loops.items[i];
        const struct nest *nest = loop->alone;
        if (i + 1 < site->loops.count && fuses_whole_loops(nest, sections)) {
            if (!loop->with_next && !(loop->with_next = read_loops(site->source, loop->node, 2)))
                return NULL;
            nest = loop->with_next;
            i++;
        }
        int mark = sets_mark();
        bool good = rewrite_nest(site, nest, sections, rewrite);
        sets_release(mark);
        if (!good)
            return NULL;
    }
    EACH (section, sections)
        if (!section->used)
            return refuse("line %d is not in these loops", section->line);
    site->last_recipe = recipe;
    return site->last_rewrite = rewrite;
}
