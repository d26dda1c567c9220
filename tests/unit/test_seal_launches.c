#include "helpers/testing.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/seal/launches.h"
#include "qplot/seal/nodes.h"
#include "qplot/support/memory.h"

enum {
    MOST_WORDS = 16
};

/* Words are parted by "|". Returns the rewritten ones, "refused WORD", or "" for no launch. Free it. */
static char *outcome_of(const char *caller, const char *line, char *variable)
{
    char *copy = qplot_format("%s", line), *rest = copy, *arguments[MOST_WORDS] = {0};
    struct qplot_launch launch;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    for (size_t count = 0; rest;)
        arguments[count++] = strsep(&rest, "|");
    bool launches =
        qplot_launch_is_possible(caller, arguments[0]) &&
        qplot_launch_recognise(caller, arguments[0], arguments, (char *[]){variable, NULL}, &launch);
    if (launches && launch.refused) {
        fprintf(out, "refused %s", launch.refused);
    } else if (launches) {
        char **words = qplot_launch_rewrite(&launch, arguments, (const char *const[]){"GUARD", NULL});
        for (char **word = words; *word; free(*word++))
            fprintf(out, "%s%s", word == words ? "" : "|", *word);
        free(words);
    }
    free(copy);
    return qplot_string_end(&text);
}

static void the_guard_goes_before_what_runs_on_the_nodes(void **state)
{
    static const struct {
        const char *caller, *line, *expected;
        char *variable;
    } cases[] = {
        {"/bin/orterun", "ssh|-x|b| PATH=/x ; /x/orted|--daemonize|-mca|a",
         "ssh|-x|b| PATH=/x ; |GUARD|/x/orted|-mca|a", NULL},
        {"/bin/orterun", "srun|--nodes=1|orted|-mca|a", "srun|--nodes=1|GUARD|orted|-mca|a", NULL},
        {"/bin/prte", "ssh|b|export A;prted|--prtemca|a", "ssh|b|export A;|GUARD|prted|--prtemca|a", NULL},
        {"/bin/mpiexec.hydra", "ssh|b|\"/x/hydra_pmi_proxy\"|--control-port|a:1",
         "ssh|b|GUARD|\"/x/hydra_pmi_proxy\"|--control-port|a:1", NULL},
        {"/bin/orterun", "./app|orted", "", NULL},
        {"/bin/sh", "ssh|b|rm x; orted|-mca|a", "", NULL},
        {"/bin/sh", "srun|-lN2|./app", "refused -lN2", NULL},
        {"/bin/sh", "srun|-n|4|-N2|-l|--mpi|pmix|--exclusive|./app|-o|x",
         "srun|-n|4|-N2|-l|--mpi|pmix|--exclusive|GUARD|./app|-o|x", NULL},
        {"/bin/sh", "srun|--cpu-bind=cores|--|./app", "srun|--cpu-bind=cores|--|GUARD|./app", NULL},
        {"/bin/sh", "srun|-o|out|./app", "refused -o", NULL},
        {"/bin/sh", "srun|--multi-prog|list", "refused --multi-prog", NULL},
        {"/bin/sh", "srun|-n1|./one|:|-n1|./other", "refused :", NULL},
        {"/bin/sh", "srun|./app", "refused SLURM_TASK_EPILOG", "SLURM_TASK_EPILOG=./clean"},
        {"/bin/sh", "srun|-n", "", NULL},
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        char *outcome = outcome_of(cases[i].caller, cases[i].line, cases[i].variable);
        assert_string_equal(outcome, cases[i].expected);
        free(outcome);
    }
}

static void any_path_survives_a_shell(void **state)
{
    unsigned seed = 1;

    (void)state;
    for (int round = 0; round < 1000; round++) {
        char path[12] = "";
        for (size_t i = 0; i + 1 < sizeof path; i++)
            path[i] = (char)(rand_r(&seed) % 4 ? 1 + rand_r(&seed) % 255 : '%');
        char *word = qplot_nodes_encode(path), *back = qplot_nodes_decode(word);
        assert_string_equal(back, path);
        assert_null(strpbrk(word, " \t\n\"'\\$`;&|<>()*?[]{}#~!"));
        free(back);
        free(word);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_guard_goes_before_what_runs_on_the_nodes),
        cmocka_unit_test(any_path_survives_a_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
