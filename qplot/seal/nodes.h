/* What the guards of one pass share when it runs on several nodes: a folder that all of them see.
 *
 * A guarded process never runs a remote shell or srun. Its supervisor runs that outside the seal, with
 * `qplot node` put before whatever is to start, and leaves a stand-in to wait for it. So on a node where no
 * guard can be set, nothing starts. */
#pragma once

#include "qplot/seal/seal.h"

/* The folder's entries, or how their names begin. */
#define QPLOT_NODES_SETTINGS "settings"     /* there for as long as the pass goes on */
#define QPLOT_NODES_VERDICT "verdict"       /* of a guard that stopped its command */
#define QPLOT_NODES_UNFOLLOWED "unfollowed" /* of one that saw a program run without the tracer */
#define QPLOT_NODES_GUARD "guard-"          /* one for each that is still at work */
#define QPLOT_NODES_REACHED "reached-"      /* one for each launch that led to a guard */
#define QPLOT_NODES_UNREACHED "unreached"   /* some launch led to none */
#define QPLOT_NODES_HIDDEN "hidden"         /* the rules' `hidden_list` */

/* A launch gets LD_PRELOAD under this name, so that the guards are not traced. */
#define QPLOT_NODES_PRELOAD "QPROF_NODE_PRELOAD"

/* Whether the name of some entry begins so. It lists the folder, as NFS may answer a look-up from its cache.
 */
bool qplot_nodes_have(const char *folder, const char *prefix);

/* Leave a verdict under one of the names above, unless there is one. */
void qplot_nodes_report(const char *folder, const char *name, const struct qplot_seal_verdict *verdict);
bool qplot_nodes_read(const char *folder, const char *name, struct qplot_seal_verdict *verdict);

/* A path as a word that means the same whether or not a shell reads it; and back. Free them. */
char *qplot_nodes_encode(const char *path);
char *qplot_nodes_decode(const char *word);

/* Whether a path is such a word already. */
bool qplot_nodes_is_plain(const char *path);

/* The ports of the pass's servers are listed by `host`, an address in text or NULL for this node, and by the
 * number that the command knows. The first returns the real number that is listed, which may be an earlier
 * one; the second returns 0 if there is none. */
unsigned qplot_nodes_list_port(const char *folder, const char *host, unsigned named, unsigned real);
unsigned qplot_nodes_find_port(const char *folder, const char *host, unsigned named);
