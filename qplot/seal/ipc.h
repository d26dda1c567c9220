/* The System V objects and POSIX message queues of a guarded command. Each has no key, or a private name, so
 * that nobody else finds it, and is removed when the supervisor ends, however that comes about. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum qplot_ipc_kind {
    QPLOT_IPC_MEMORY,
    QPLOT_IPC_SEMAPHORES,
    QPLOT_IPC_QUEUE,
    QPLOT_IPC_POSIX_QUEUE,
};

enum {
    QPLOT_IPC_OBJECTS = 1 << 15, /* at one time */
    QPLOT_IPC_NAME_SIZE = 64,
};

struct qplot_ipc_object {
    enum qplot_ipc_kind kind;
    bool exists; /* and has not been removed by the command */
    int id;
    char *name; /* the command's name for it, or its key as text; NULL if it has none */
    char private_name[QPLOT_IPC_NAME_SIZE]; /* of a POSIX queue */
};

struct qplot_ipc {
    size_t count;
    struct qplot_ipc_object objects[QPLOT_IPC_OBJECTS];
};

/* Returns an empty table, or NULL with errno set. It lasts as long as the process. */
struct qplot_ipc *qplot_ipc_start(void);

/* A zeroed entry, or NULL if the table is full. */
struct qplot_ipc_object *qplot_ipc_add(struct qplot_ipc *ipc);

/* The table may be NULL. These return NULL if there is no such object. */
struct qplot_ipc_object *qplot_ipc_find_name(struct qplot_ipc *ipc, enum qplot_ipc_kind kind,
                                             const char *name);
struct qplot_ipc_object *qplot_ipc_find_id(struct qplot_ipc *ipc, enum qplot_ipc_kind kind, int id);

/* Whether a System V object of that number exists, whoever made it. */
bool qplot_ipc_exists(enum qplot_ipc_kind kind, int id);
