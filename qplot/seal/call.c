#include "qplot/seal/call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/proc.h"
#include "qplot/support/memory.h"

enum {
    WORD = sizeof(long),
};

struct qplot_patch {
    uint64_t address, former;
};

static void undo_patches(struct qplot_call *call)
{
    for (; call->patch_count > 0; call->patch_count--) {
        const struct qplot_patch *patch = &call->patches[call->patch_count - 1];
        qplot_call_write(call, patch->address, &patch->former, sizeof patch->former);
    }
    free(call->patches);
    call->patches = NULL;
}

bool qplot_call_resume(struct qplot_call *call)
{
    bool differs;

    if (call->skipped)
        undo_patches(call);
    if (!qplot_call_set_registers(call, &differs))
        return false;
    bool stops_again = (differs || call->awaited || call->patches) && !call->skipped;
    ptrace(stops_again ? PTRACE_SYSCALL : PTRACE_CONT, call->thread, NULL, NULL);
    return stops_again;
}

void qplot_call_end(struct qplot_call *call)
{
    if (qplot_call_restore_registers(call))
        undo_patches(call);
}

void qplot_call_answer(struct qplot_call *call, long result)
{
    call->skipped = true;
    call->result = result;
}

static bool bad_address(struct qplot_call *call)
{
    qplot_call_answer(call, -EFAULT);
    return false;
}

static bool peek(struct qplot_call *call, uint64_t address, long *word)
{
    errno = 0;
    *word = ptrace(PTRACE_PEEKDATA, call->thread, (void *)address, NULL);
    return errno == 0 || bad_address(call);
}

/* How much of `size` bytes at `address` lies in one aligned word, which never spans two pages. */
static size_t part_in_word(uint64_t address, size_t size)
{
    size_t room = WORD - address % WORD;
    return size < room ? size : room;
}

bool qplot_call_read(struct qplot_call *call, uint64_t address, void *data, size_t size)
{
    for (size_t done = 0, part; done < size; done += part, address += part) {
        long word;
        part = part_in_word(address, size - done);
        if (!peek(call, address - address % WORD, &word))
            return false;
        memcpy((char *)data + done, (char *)&word + address % WORD, part);
    }
    return true;
}

bool qplot_call_read_path(struct qplot_call *call, uint64_t address, char path[PATH_MAX])
{
    for (size_t done = 0, part; done < PATH_MAX; done += part) {
        part = part_in_word(address + done, PATH_MAX - done);
        if (!qplot_call_read(call, address + done, path + done, part))
            return false;
        if (memchr(path + done, '\0', part))
            return true;
    }
    qplot_call_answer(call, -ENAMETOOLONG);
    return false;
}

bool qplot_call_write(struct qplot_call *call, uint64_t address, const void *data, size_t size)
{
    for (size_t done = 0, part; done < size; done += part, address += part) {
        long word = 0;
        part = part_in_word(address, size - done);
        if (part < WORD && !peek(call, address - address % WORD, &word))
            return false;
        memcpy((char *)&word + address % WORD, (const char *)data + done, part);
        if (ptrace(PTRACE_POKEDATA, call->thread, (void *)(address - address % WORD), (void *)word) != 0)
            return bad_address(call);
    }
    return true;
}

/* Below the red zone, the stack is free until the call returns: no signal handler runs before that. */
uint64_t qplot_call_push(struct qplot_call *call, const void *data, size_t size)
{
    call->stack = (call->stack - size) / WORD * WORD;
    qplot_call_write(call, call->stack, data, size);
    return call->stack;
}

void qplot_call_substitute(struct qplot_call *call, int argument, const void *data, size_t size)
{
    call->argument[argument] = qplot_call_push(call, data, size);
}

void qplot_call_patch(struct qplot_call *call, uint64_t address, uint64_t value)
{
    struct qplot_patch patch = {.address = address};

    if (!qplot_call_read(call, address, &patch.former, sizeof patch.former))
        return;
    call->patches = qplot_grow(call->patches, call->patch_count, sizeof *call->patches);
    call->patches[call->patch_count++] = patch;
    qplot_call_write(call, address, &value, sizeof value);
}

bool qplot_call_descriptor_path(const struct qplot_call *call, int descriptor, char path[PATH_MAX])
{
    ssize_t length = readlink(descriptor == AT_FDCWD ? QPROF_PROC("%d/cwd", call->thread)
                                                     : QPROF_PROC("%d/fd/%d", call->thread, descriptor),
                              path, PATH_MAX - 1);

    path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

off_t qplot_call_descriptor_offset(const struct qplot_call *call, int descriptor)
{
    return qprof_number_in(QPROF_PROC("%d/fdinfo/%d", call->thread, descriptor), "pos:", -1);
}
