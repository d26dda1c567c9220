#include "qplot/seal/ipc.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "qplot/support/memory.h"
#include "qplot/support/process.h"

static int control(enum qplot_ipc_kind kind, int id, int command)
{
    union {
        struct shmid_ds memory;
        struct semid_ds semaphores;
        struct msqid_ds queue;
    } status;

    if (kind == QPLOT_IPC_SEMAPHORES)
        return semctl(id, 0, command, &status.semaphores);
    return kind == QPLOT_IPC_MEMORY ? shmctl(id, command, &status.memory)
                                    : msgctl(id, command, &status.queue);
}

bool qplot_ipc_exists(enum qplot_ipc_kind kind, int id)
{
    return control(kind, id, IPC_STAT) == 0 || errno == EACCES;
}

static _Noreturn void remove_after_end_of(int lifeline, const struct qplot_ipc *ipc)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    dup2(lifeline, STDIN_FILENO);
    qplot_close_descriptors(STDIN_FILENO + 1);
    (void)!read(STDIN_FILENO, &(char){0}, 1);
    for (const struct qplot_ipc_object *object = ipc->objects; object < ipc->objects + ipc->count; object++)
        if (object->exists && object->kind == QPLOT_IPC_POSIX_QUEUE)
            syscall(SYS_mq_unlink, object->private_name);
        else if (object->exists)
            control(object->kind, object->id, IPC_RMID);
    _exit(EXIT_SUCCESS);
}

/* The process that removes the objects is an orphan in a group of its own, or it would be killed with the
 * pass. */
struct qplot_ipc *qplot_ipc_start(void)
{
    struct qplot_ipc *ipc = qplot_allocate_shared(sizeof *ipc);
    int lifeline[2], status = EXIT_FAILURE;
    pid_t child = pipe(lifeline) == 0 ? fork() : -1;

    if (child < 0)
        return NULL;
    if (child == 0) {
        setpgid(0, 0);
        pid_t janitor = fork();
        if (janitor == 0)
            remove_after_end_of(lifeline[0], ipc);
        _exit(janitor < 0 ? errno : 0);
    }
    close(lifeline[0]);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    errno = WEXITSTATUS(status);
    return status == 0 ? ipc : NULL;
}

/* Shared memory that has been removed lasts, and can be attached, until its last user lets go. */
static bool is_gone(const struct qplot_ipc_object *object)
{
    return !object->exists &&
           !(object->kind == QPLOT_IPC_MEMORY && qplot_ipc_exists(object->kind, object->id));
}

struct qplot_ipc_object *qplot_ipc_add(struct qplot_ipc *ipc)
{
    if (ipc->count < QPLOT_IPC_OBJECTS)
        return &ipc->objects[ipc->count++];
    for (struct qplot_ipc_object *object = ipc->objects; object < ipc->objects + ipc->count; object++) {
        if (is_gone(object)) {
            *object = (struct qplot_ipc_object){0};
            return object;
        }
    }
    return NULL;
}

struct qplot_ipc_object *qplot_ipc_find_name(struct qplot_ipc *ipc, enum qplot_ipc_kind kind,
                                             const char *name)
{
    for (size_t i = ipc ? ipc->count : 0; i-- > 0;)
        if (ipc->objects[i].kind == kind && ipc->objects[i].name && strcmp(ipc->objects[i].name, name) == 0)
            return &ipc->objects[i];
    return NULL;
}

struct qplot_ipc_object *qplot_ipc_find_id(struct qplot_ipc *ipc, enum qplot_ipc_kind kind, int id)
{
    for (size_t i = ipc ? ipc->count : 0; i-- > 0;)
        if (ipc->objects[i].kind == kind && ipc->objects[i].id == id && !is_gone(&ipc->objects[i]))
            return &ipc->objects[i];
    return NULL;
}
