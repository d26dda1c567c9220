/* Packing: vectors that every iteration of the last jammed loop reads are first copied side by side. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/kernel.h"

enum {
    MOST_BYTES = 96 << 10 /* of all copies, which are on the stack */
};

struct panel {
    const struct access *access;
    const struct member *member;
    struct storage *storage;
    set instances; /* that read it */
};

struct packing {
    struct scope scope; /* outside the loop */
    const char *loop;
    int first_variable; /* atoms from here on belong within it */
    long bytes;
    LIST(struct panel) panels;
};

struct packing *packing_new(const struct scope *scope, const char *loop, int variable)
{
    struct packing *packing = NEW(struct packing);

    *packing = (struct packing){*scope, loop, .first_variable = variable};
    return packing;
}

/* A dimension for each loop that moves the access, with the vector's last. */
static struct storage *panel_storage(const struct kernel *kernel, const struct member *member,
                                     const struct access *access)
{
    struct packing *packing = kernel->scope.packing;
    int vector = kernel_counter(kernel, member, &kernel->jammed.items[kernel->jammed.count - 1]);
    struct storage *storage = NEW(struct storage);
    long bytes = access->size;

    for (int last = 0; last < 2; last++)
        for (int depth = 0; depth < member->statement->depth; depth++) {
            const struct loop *loop = member->statement->loops[depth];
            struct window window = member->windows[depth];
            if (window.size == 1 || access_stride(access, loop->counter) == STRIDE_NONE ||
                (loop->counter == vector) != last)
                continue;
            if (!window.size || same(loop->name, packing->loop) ||
                (bytes *= window.size) + packing->bytes > MOST_BYTES)
                return NULL;
            PUSH(storage->counters, loop->counter);
            PUSH(storage->windows, window);
        }
    if (access_stride(access, vector) == STRIDE_NONE || storage->counters.count < 2)
        return NULL;
    packing->bytes += bytes;
    storage->array = access->array;
    storage->name = source_fresh_name(
        kernel->scope.job->nest->source,
        packing->panels.count ? qplot_format("panel%d", packing->panels.count + 1) : "panel");
    return storage;
}

const struct storage *packing_offer(const struct kernel *kernel, const struct member *member,
                                    const struct access *access)
{
    struct packing *packing = kernel->scope.packing;

    if (!packing || kernel->lanes == 1 || access->written || !access->always || access->array->is_private)
        return NULL;
    EACH (dependence, packing->scope.dependences)
        if (dependence->to_access == access &&
            !set_is_empty(set_and(dependence->pairs, set_later(member->instances))))
            return NULL;
    set instances = set_without_from(member->instances, packing->first_variable);
    EACH (panel, packing->panels)
        if (panel->access == access) {
            panel->instances = set_or(panel->instances, instances);
            return panel->storage;
        }
    member = &packing->scope.members.items[scope_find(&packing->scope, member->statement)];
    struct storage *storage = panel_storage(kernel, member, access);
    if (storage)
        PUSH(packing->panels, (struct panel){access, member, storage, instances});
    return storage;
}

/* Copy exactly the elements that are read, so that no other address is touched. */
static const char *copy_code(struct scope scope, const struct panel *panel)
{
    const struct statement *statement = panel->member->statement;
    struct iteration iteration = member_iteration(panel->member);
    struct range *ranges[MOST_LOOPS];
    set instances = panel->instances;
    int count = panel->storage->counters.count;

    for (int i = 0; i < count; i++) {
        int counter = panel->storage->counters.items[i],
            variable = scope_variable(&scope, atom_at(counter)->text);
        set values = set_without_kind(set_and(instances, set_equal(poly_atom(counter), poly_atom(variable))),
                                      ATOM_COUNTER);
        if (!(ranges[i] = range_over(scope.job->nest->source, values, variable, 1, false, &scope.known)))
            return NULL;
        instances = set_and(instances, set_equal(poly_atom(counter), ranges[i]->value));
        iteration.values[statement_loop_named(statement, atom_at(counter)->text)] = ranges[i]->value;
    }
    const char *code =
        qplot_format("%s = %s;\n", place_text(place_of(panel->storage, panel->access, &iteration)),
                     place_text(place_of(NULL, panel->access, &iteration)));
    code = code_if(set_text(set_given(set_without_kind(instances, ATOM_COUNTER), scope.known)), code, "");
    while (count--)
        code = range_code(ranges[count], "", code);
    return code;
}

const char *packing_around(const struct packing *packing, const char *loop)
{
    const char *code = "";

    EACH (panel, packing->panels) {
        const char *declaration = storage_declaration(panel->storage, panel->access->type);
        if (!find_word(loop, panel->storage->name))
            continue;
        declaration =
            qplot_format("%.*s __attribute__((aligned(64)));\n", (int)strcspn(declaration, ";"), declaration);
        code = code_then(code, code_then(declaration, copy_code(packing->scope, panel)));
        packing->scope.job->packed = true;
    }
    return code && *code ? code_block(code_then(code, loop)) : code_then(code, loop);
}
