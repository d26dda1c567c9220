#include <stdlib.h>

#include "qplot/commands/command.h"
#include "qplot/passes/nodes.h"
#include "qplot/seal/nodes.h"

static const char *launch, *ending;

static int run(const struct qplot_arguments *arguments)
{
    if (ending)
        return qplot_node_await(ending);
    if (arguments->operands.count < 2)
        return qplot_usage_error("this command is for qplot's own use; try qplot run");

    char *folder = qplot_nodes_decode(arguments->operands.words[0]);
    const char *const *command = (const char *const *)arguments->operands.words + 1;
    int status = launch ? qplot_node_guard(folder, launch, command) : qplot_node_enter(folder, command);
    free(folder);
    return status;
}

const struct qplot_command qplot_node_command = {
    .name = "node",
    .summary = "run a part of a pass on another node",
    .description = "qplot run has launchers start this command.",
    .operands = "[FOLDER PROGRAM [ARGUMENT...]]",
    .completion = QPLOT_COMPLETE_PROGRAM,
    .options =
        (const struct qplot_option[]){
            {"guard", .value = "LAUNCH", .help = "run the program under a guard, or not at all",
             .text = &launch},
            {"await", .value = "FILE", .help = "stand in for a launch until it has ended", .text = &ending},
            {0},
        },
    .examples = (const struct qplot_example[]){{0}},
    .hidden = true,
    .run = run,
};
