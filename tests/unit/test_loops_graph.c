/* Loop nests, trip counts and paths, on seeded random programs whose structure is known. */
#include <stdlib.h>

#include "helpers/testing.h"
#include "qplot/loops/graph.h"

enum {
    CAPACITY = 4096,
};

struct known_loop {
    int header, last, parent_header;
    double entries, paths;
    bool innermost;
};

/* Instruction i is at address i + 1. */
struct program {
    struct qplot_instruction instructions[CAPACITY];
    struct qplot_tally tallies[CAPACITY];
    struct known_loop loops[CAPACITY];
    int count, loop_count;
    uint64_t seed;
};

static int emit(struct program *program, enum qprof_flow flow, double executions)
{
    int index = program->count++;
    program->instructions[index] = (struct qplot_instruction){.address = index + 1,
                                                              .length = 1,
                                                              .flow = flow,
                                                              .taken = true,
                                                              .fell_through = true,
                                                              .starts_block = true};
    program->tallies[index].executions = executions;
    return index;
}

static void aim(struct program *program, int branch, int target)
{
    program->instructions[branch].target = target + 1;
}

static double emit_statements(struct program *program, double executions, int depth, int header);

static void emit_loop(struct program *program, double entries, int depth, int parent_header)
{
    double trips = 8 * (1 + random_below(&program->seed, 5));
    struct known_loop *loop = &program->loops[program->loop_count++];
    int loops_before = program->loop_count;
    emit(program, QPROF_FLOW_NEXT, entries);
    int header = emit(program, QPROF_FLOW_NEXT, entries * trips);
    double paths = emit_statements(program, entries * trips, depth + 1, header);
    int last = emit(program, QPROF_FLOW_BRANCH, entries * trips);
    aim(program, last, header);
    *loop =
        (struct known_loop){header, last, parent_header, entries, paths, program->loop_count == loops_before};
}

static double emit_choice(struct program *program, double executions, int depth, int header)
{
    int branch = emit(program, QPROF_FLOW_BRANCH, executions);
    double paths = emit_statements(program, executions / 4, depth + 1, header);
    int jump = emit(program, QPROF_FLOW_JUMP, executions / 4);
    aim(program, branch, emit(program, QPROF_FLOW_NEXT, executions * 3 / 4));
    paths += emit_statements(program, executions * 3 / 4, depth + 1, header);
    aim(program, jump, emit(program, QPROF_FLOW_NEXT, executions));
    return paths;
}

/* Returns the number of paths through them. */
static double emit_statements(struct program *program, double executions, int depth, int header)
{
    double paths = 1;
    for (int left = random_below(&program->seed, 4); left > 0 && depth < 4; left--) {
        uint64_t kind = random_below(&program->seed, 3);
        if (kind == 0)
            emit_loop(program, executions, depth, header);
        else if (kind == 1)
            paths *= emit_choice(program, executions, depth, header);
        else
            emit(program, QPROF_FLOW_CALL, executions);
    }
    return paths;
}

static struct qplot_graph graph_of(struct program *program)
{
    struct qplot_graph graph;
    qplot_graph_build(&graph, &(struct qplot_function){.start = 1,
                                                       .instructions = program->instructions,
                                                       .instruction_count = program->count});
    return graph;
}

static void check_loop(const struct program *program, const struct qplot_graph *graph, const double *counts,
                       const struct known_loop *known)
{
    int loop = graph->nodes[graph->node_of[known->header]].loop, parent = graph->loops[loop].parent;
    assert_int_equal(graph->loops[loop].header, graph->node_of[known->header]);
    assert_int_equal(parent < 0 ? -1 : graph->nodes[graph->loops[parent].header].first, known->parent_header);
    assert_int_equal(graph->loops[loop].innermost, known->innermost);
    for (int i = 0; i < program->count; i++)
        assert_int_equal(qplot_loop_holds(graph, loop, graph->node_of[i]),
                         known->header <= i && i <= known->last);
    assert_near(qplot_loop_entries(graph, loop, program->tallies, counts), known->entries, 0);
    if (known->innermost)
        assert_near(qplot_loop_paths(graph, loop, counts), known->paths, 0);
}

static void recovers_random_nests(void **state)
{
    (void)state;
    int checked = 0;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct program *program = calloc(1, sizeof *program);
        program->seed = seed;
        emit(program, QPROF_FLOW_NEXT, 1024);
        emit_statements(program, 1024, 0, -1);
        emit(program, QPROF_FLOW_RETURN, 1024);

        struct qplot_graph graph = graph_of(program);
        double *counts = qplot_edge_counts(&graph, program->tallies);
        assert_int_equal(graph.loop_count, program->loop_count);
        for (int i = 0; i < program->loop_count; i++, checked++)
            check_loop(program, &graph, counts, &program->loops[i]);
        free(counts);
        qplot_graph_free(&graph);
        free(program);
    }
    assert_true(checked > 500);
}

static void finds_a_loop_with_two_entries(void **state)
{
    (void)state;
    static struct program program;
    int entry = emit(&program, QPROF_FLOW_BRANCH, 2), top = emit(&program, QPROF_FLOW_NEXT, 99);
    int latch = emit(&program, QPROF_FLOW_BRANCH, 100);
    aim(&program, entry, latch);
    aim(&program, latch, top);
    emit(&program, QPROF_FLOW_RETURN, 2);

    struct qplot_graph graph = graph_of(&program);
    assert_int_equal(graph.loop_count, 1);
    assert_true(qplot_loop_holds(&graph, 0, top) && qplot_loop_holds(&graph, 0, latch));
    assert_false(qplot_loop_holds(&graph, 0, entry));
    qplot_graph_free(&graph);
}

static void finds_a_loop_around_a_switch(void **state)
{
    (void)state;
    static struct program program;
    emit(&program, QPROF_FLOW_NEXT, 1);
    int top = emit(&program, QPROF_FLOW_BRANCH, 31);
    emit(&program, QPROF_FLOW_INDIRECT_JUMP, 30);
    for (int label = 0; label < 3; label++)
        aim(&program, emit(&program, QPROF_FLOW_JUMP, 10), top);
    aim(&program, top, emit(&program, QPROF_FLOW_RETURN, 1));

    struct qplot_graph graph = graph_of(&program);
    double *counts = qplot_edge_counts(&graph, program.tallies);
    assert_int_equal(graph.loop_count, 1);
    assert_near(qplot_loop_paths(&graph, 0, counts), 3, 0);
    assert_near(qplot_loop_entries(&graph, 0, program.tallies, counts), 1, 0);
    free(counts);
    qplot_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recovers_random_nests),
        cmocka_unit_test(finds_a_loop_with_two_entries),
        cmocka_unit_test(finds_a_loop_around_a_switch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
