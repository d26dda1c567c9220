/* Passes on several nodes; seal/nodes.h says how they are kept safe. The head is the node where qplot runs.
 */
#pragma once

#include <stdint.h>

#include "qplot/passes/pass.h"

/* The file QPLOT_NODES_SETTINGS. The pass's changes of the environment follow, each ending with a NUL. */
struct qplot_node_settings {
    char version[32];
    uint64_t head; /* qprof_node_identity() */
    bool fixed_addresses;
    char open_folder[PATH_MAX], head_copies[PATH_MAX], shared_copies[PATH_MAX];
};

/* The head's side of a sealed pass. The first fills in `rules->nodes`, and returns 0 or a negative errno. In
 * either case call the second when the pass has ended: it waits for the other guards, and takes their
 * verdict. */
int qplot_nodes_begin(struct qplot_pass *pass, struct qplot_seal_rules *rules, struct qprof_error *error);
void qplot_nodes_end(struct qplot_pass *pass, struct qplot_seal_rules *rules);

/* Open MPI gives other nodes little of the environment, so have its daemons fetch that of an unsealed pass.
 */
int qplot_nodes_forward(struct qplot_pass *pass, struct qprof_error *error);

/* Fill in the rules that follow from the folder and the shared copies, and free them. */
void qplot_nodes_set_rules(struct qplot_seal_rules *rules, const char *folder, const char *shared_copies);
void qplot_nodes_free_rules(struct qplot_seal_rules *rules);

/* What `qplot node` does. Each returns the exit status. */

/* Run a command under a guard of its own, as a part of the launch `name`; or not at all. */
int qplot_node_guard(const char *folder, const char *name, const char *const *arguments);

/* Become a command, with the environment of the pass if that can be read. */
int qplot_node_enter(const char *folder, const char *const *arguments);

/* Wait for the file that gets a launch's status. */
int qplot_node_await(const char *ending);
