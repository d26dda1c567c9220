/* The system calls on System V objects and POSIX message queues. */
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ipc.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <unistd.h>

#include "base/array.h"
#include "qplot/seal/supervisor.h"
#include "qplot/support/memory.h"

enum action {
    GET,
    RECEIVE,
    SEND,
    CONTROL,
    OPEN,
    UNLINK,
};

enum {
    NONE = -1
};

static const struct ipc_call {
    long number;
    enum qplot_ipc_kind kind;
    enum action action;
    int flags; /* the number of the argument with the flags or the command, if it has one */
} ipc_calls[] = {
    {SCMP_SYS(shmget), QPLOT_IPC_MEMORY, GET, 2},
    {SCMP_SYS(shmat), QPLOT_IPC_MEMORY, SEND, NONE},
    {SCMP_SYS(shmctl), QPLOT_IPC_MEMORY, CONTROL, 1},
    {SCMP_SYS(semget), QPLOT_IPC_SEMAPHORES, GET, 2},
    {SCMP_SYS(semop), QPLOT_IPC_SEMAPHORES, SEND, NONE},
    {SCMP_SYS(semtimedop), QPLOT_IPC_SEMAPHORES, SEND, NONE},
    {SCMP_SYS(semctl), QPLOT_IPC_SEMAPHORES, CONTROL, 2},
    {SCMP_SYS(msgget), QPLOT_IPC_QUEUE, GET, 1},
    {SCMP_SYS(msgsnd), QPLOT_IPC_QUEUE, SEND, NONE},
    {SCMP_SYS(msgrcv), QPLOT_IPC_QUEUE, RECEIVE, NONE},
    {SCMP_SYS(msgctl), QPLOT_IPC_QUEUE, CONTROL, 1},
    {SCMP_SYS(mq_open), QPLOT_IPC_POSIX_QUEUE, OPEN, 1},
    {SCMP_SYS(mq_timedsend), QPLOT_IPC_POSIX_QUEUE, SEND, NONE},
    {SCMP_SYS(mq_unlink), QPLOT_IPC_POSIX_QUEUE, UNLINK, NONE},
};

static const char *const kind_names[] = {
    [QPLOT_IPC_MEMORY] = "System V shared memory",
    [QPLOT_IPC_SEMAPHORES] = "System V semaphores",
    [QPLOT_IPC_QUEUE] = "a System V message queue",
    [QPLOT_IPC_POSIX_QUEUE] = "a POSIX message queue",
};

static _Noreturn void stop_at_outsider(struct qplot_supervisor *supervisor, enum qplot_ipc_kind kind)
{
    qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                          "uses %s that it did not make, where everything would be sent or taken twice",
                          kind_names[kind]);
}

static struct qplot_ipc_object *add_object(struct qplot_supervisor *supervisor, enum qplot_ipc_kind kind)
{
    if (!supervisor->ipc)
        supervisor->ipc = qplot_ipc_start();

    struct qplot_ipc_object *object = supervisor->ipc ? qplot_ipc_add(supervisor->ipc) : NULL;
    if (!object)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "makes %s that the guard cannot keep track of",
                              kind_names[kind]);
    object->kind = kind;
    return object;
}

static void set_name(struct qplot_supervisor *supervisor, struct qplot_ipc_object *object, const char *name)
{
    free(object->name);
    object->name = name ? qplot_format("%s", name) : NULL;
    supervisor->idleness.listens |= name != NULL;
}

/* The supervisor makes the object, so that it never exists unrecorded or twice. */
static long create(struct qplot_supervisor *supervisor, const struct ipc_call *kind,
                   const struct qplot_call *call, const char *name)
{
    struct qplot_ipc_object *object = add_object(supervisor, kind->kind);

    object->id = (int)syscall(call->number, IPC_PRIVATE, call->argument[1], call->argument[2]);
    if (object->id < 0)
        return -errno;
    object->exists = true;
    set_name(supervisor, object, name);
    return object->id;
}

static long get(struct qplot_supervisor *supervisor, const struct ipc_call *kind,
                const struct qplot_call *call)
{
    key_t key = (key_t)call->argument[0];
    int flags = (int)call->argument[kind->flags];
    char name[16];

    if (key == IPC_PRIVATE)
        return create(supervisor, kind, call, NULL);
    snprintf(name, sizeof name, "%d", key);

    const struct qplot_ipc_object *object = qplot_ipc_find_name(supervisor->ipc, kind->kind, name);
    if (!object && syscall(call->number, key, 0, 0) < 0 && errno == ENOENT)
        return flags & IPC_CREAT ? create(supervisor, kind, call, name) : -ENOENT;
    if ((flags & IPC_CREAT) && (flags & IPC_EXCL))
        return -EEXIST;
    if (!object)
        stop_at_outsider(supervisor, kind->kind);
    return object->id;
}

static void use_id(struct qplot_supervisor *supervisor, const struct ipc_call *kind, struct qplot_call *call)
{
    int id = (int)call->argument[0],
        command = kind->action == CONTROL ? (int)call->argument[kind->flags] : IPC_SET;
    struct qplot_ipc_object *object = qplot_ipc_find_id(supervisor->ipc, kind->kind, id);

    if (command == IPC_INFO || command == IPC_STAT)
        return;
    if (!object && qplot_ipc_exists(kind->kind, id))
        stop_at_outsider(supervisor, kind->kind);
    if (!object) {
        qplot_call_answer(call, -EINVAL);
    } else if (command == IPC_RMID) {
        set_name(supervisor, object, NULL);
        object->exists = false;
    }
}

static bool posix_queue_exists(const char *name)
{
    int queue = (int)syscall(SYS_mq_open, name, O_RDONLY | O_CLOEXEC, 0, NULL);
    return queue < 0 ? errno != ENOENT : close(queue) == 0;
}

/* A name keeps its private one for good, and the kernel tells whether that exists. */
static void use_name(struct qplot_supervisor *supervisor, const struct ipc_call *kind,
                     struct qplot_call *call)
{
    char name[PATH_MAX];

    if (!qplot_call_read_path(call, call->argument[0], name))
        return;

    struct qplot_ipc_object *object = qplot_ipc_find_name(supervisor->ipc, kind->kind, name);
    if (!object && posix_queue_exists(name))
        stop_at_outsider(supervisor, kind->kind);
    if (!object && !(kind->action == OPEN && (call->argument[kind->flags] & O_CREAT))) {
        qplot_call_answer(call, -ENOENT);
        return;
    }
    if (!object) {
        object = add_object(supervisor, kind->kind);
        snprintf(object->private_name, sizeof object->private_name, "%s-%d-%td",
                 basename(supervisor->rules->copies), getpid(), object - supervisor->ipc->objects);
        object->exists = true;
        set_name(supervisor, object, name);
    }
    qplot_call_substitute(call, 0, object->private_name, strlen(object->private_name) + 1);
}

/* The view keeps a FIFO private. Its use cannot be seen, so it is taken to be used. */
static void note_fifo(struct qplot_supervisor *supervisor, const struct qplot_call *call)
{
    if (!supervisor->rules->earlier_run &&
        ((call->number == SCMP_SYS(mknod) && S_ISFIFO(call->argument[1])) ||
         (call->number == SCMP_SYS(mknodat) && S_ISFIFO(call->argument[2]))))
        supervisor->idleness.listens = supervisor->idleness.has_had_client = true;
}

bool qplot_serve_ipc_call(struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    const struct ipc_call *kind = NULL;

    note_fifo(supervisor, call);
    for (size_t i = 0; !kind && i < QPROF_COUNT_OF(ipc_calls); i++)
        kind = ipc_calls[i].number == call->number ? &ipc_calls[i] : NULL;
    if (!kind)
        return false;
    if (supervisor->rules->earlier_run)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "uses %s", kind_names[kind->kind]);
    supervisor->idleness.has_had_client |= kind->action == SEND;
    supervisor->idleness.has_asked |= kind->action == RECEIVE;
    if (kind->action == GET)
        qplot_call_answer(call, get(supervisor, kind, call));
    else if (kind->action == OPEN || kind->action == UNLINK)
        use_name(supervisor, kind, call);
    else if (kind->kind != QPLOT_IPC_POSIX_QUEUE)
        use_id(supervisor, kind, call);
    return true;
}
