#include "profile/profile.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utlist.h>

#include "base/arch.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/message.h"
#include "base/system.h"
#include "profile/sampler.h"

/* A region's name or an object, kept until the file is written. */
struct kept_record {
    struct kept_record *prev, *next;
    struct qprof_object_record object;
    char text[];
};

static const struct qprof_tracer *tracer;
static const struct qprof_time_sampler *sampler;
static const struct qprof_tick_listener *listener;
static char *directory; /* NULL unless this process is being profiled */
static char profile_path[PATH_MAX];
static uint64_t started, cpu_at_start;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept_record *regions, *objects;
static uint32_t region_count;

static bool keep(struct kept_record **list, struct qprof_object_record object, const char *text)
{
    size_t size = strlen(text) + 1;
    struct kept_record *record = qprof_permanent_new(sizeof *record + size);
    if (!record)
        return false;
    record->object = object;
    memcpy(record->text, text, size);
    DL_APPEND(*list, record);
    return true;
}

static void note_segment(struct qprof_object_record object, const char *name)
{
    char path[PATH_MAX];
    if (realpath(*name ? name : "/proc/self/exe", path))
        name = path;
    pthread_mutex_lock(&lock);
    struct kept_record *known = objects;
    while (known && (known->object.start != object.start || strcmp(known->text, name) != 0))
        known = known->next;
    if (!known)
        keep(&objects, object, name);
    pthread_mutex_unlock(&lock);
}

static int note_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size, (void)data;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uint64_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            note_segment((struct qprof_object_record){start, start + segment->p_memsz, info->dlpi_addr},
                         info->dlpi_name);
    }
    return 0;
}

static void note_objects(void)
{
    int saved = errno;
    dl_iterate_phdr(note_object, NULL);
    errno = saved;
}

static void put_record(FILE *out, enum qprof_profile_record_type type, const void *fixed, size_t fixed_size,
                       const void *tail, size_t tail_size)
{
    struct qprof_record_header header = {type, fixed_size + tail_size};
    fwrite(&header, sizeof header, 1, out);
    fwrite(fixed, 1, fixed_size, out);
    fwrite(tail, 1, tail_size, out);
}

/* The kernel reads it, as its library may have been unloaded. */
static uint64_t pointer_at(uint64_t address)
{
    uint64_t pointer = 0;
    struct iovec here = {&pointer, sizeof pointer}, there = {(void *)address, sizeof pointer};

    return address && syscall(SYS_process_vm_readv, syscall(SYS_gettid), &here, 1, &there, 1, 0) > 0 ? pointer
                                                                                                     : 0;
}

static void put_block(const struct qprof_block_profile *block, void *out)
{
    uint64_t slot = block->branch_taken || block->fell_through
                        ? 0
                        : qprof_jump_slot(block->code, block->size, block->address);
    struct qprof_block_record record = {.address = block->address,
                                        .executions = block->executions,
                                        .region = block->region,
                                        .branch_taken = block->branch_taken,
                                        .fell_through = block->fell_through,
                                        .slot = slot,
                                        .target = pointer_at(slot),
                                        .counts = block->counts};
    memcpy(record.evidence, block->evidence, sizeof record.evidence);
    put_record(out, QPROF_RECORD_BLOCK, &record, sizeof record, block->code, block->size);
}

static void put_stretch(const struct qprof_stretch_head *stretch, const struct qprof_stretch_event *events,
                        void *out)
{
    put_record(out, QPROF_RECORD_STRETCH, stretch, sizeof *stretch, events,
               stretch->event_count * sizeof *events);
}

static void put_call(const struct qprof_call_record *call, void *out)
{
    put_record(out, QPROF_RECORD_CALL, call, sizeof *call, "", 0);
}

static void put_array(const struct qprof_array_record *array, const void *name, size_t name_size, void *out)
{
    put_record(out, QPROF_RECORD_ARRAY, array, sizeof *array, name, name_size);
}

static void put_share(const struct qprof_share_record *share, void *out)
{
    size_t size = sizeof *share;

    while (size &&
           memcmp((const char *)share + size - sizeof(uint64_t), &(uint64_t){0}, sizeof(uint64_t)) == 0)
        size -= sizeof(uint64_t);
    put_record(out, QPROF_RECORD_SHARE, share, size, "", 0);
}

static void put_sample(const struct qprof_sample_record *sample, void *out)
{
    put_record(out, QPROF_RECORD_SAMPLE, sample, sizeof *sample, "", 0);
}

static void put_profile(FILE *out)
{
    struct qprof_process_record process = {qprof_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start,
                                           started, qprof_nanoseconds(CLOCK_REALTIME)};
    put_record(out, QPROF_RECORD_PROCESS, &process, sizeof process, "", 0);

    note_objects();
    pthread_mutex_lock(&lock);
    for (const struct kept_record *kept = regions; kept; kept = kept->next)
        put_record(out, QPROF_RECORD_REGION, "", 0, kept->text, strlen(kept->text) + 1);
    for (const struct kept_record *kept = objects; kept; kept = kept->next)
        put_record(out, QPROF_RECORD_OBJECT, &kept->object, sizeof kept->object, kept->text,
                   strlen(kept->text) + 1);
    pthread_mutex_unlock(&lock);

    if (!tracer) {
        sampler->visit_calls(put_call, out);
        sampler->visit_samples(put_sample, out);
    } else if (!tracer->failure()) {
        tracer->visit_shares(&(struct qprof_share_visitor){put_call, put_array, put_share}, out);
        tracer->visit_blocks(put_block, out);
        tracer->visit_stretches(put_stretch, out);
    }
}

static int write_profile(void)
{
    struct qprof_buffer buffer;

    if (qprof_buffer_open(&buffer) < 0)
        return -ENOMEM;
    put_profile(buffer.out);
    return qprof_buffer_save(&buffer, 0, profile_path);
}

void qprof_profile_write(void)
{
    if (!directory)
        return;
    int saved = errno;
    int status = write_profile();
    if (status < 0)
        qprof_warn("cannot write the loop profile in %s: %s; free some space there", directory,
                   strerror(-status));
    errno = saved;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void note_start(void)
{
    started = qprof_nanoseconds(CLOCK_REALTIME);
    cpu_at_start = qprof_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    /* Process numbers alone repeat across exec and across the nodes of a job. */
    snprintf(profile_path, sizeof profile_path, "%s/%d-%llx" QPROF_PROFILE_SUFFIX, directory, getpid(),
             (unsigned long long)started);
}

/* A profile that stays empty shows that a process took its samples with it. */
static void leave_empty_profile(void)
{
    long file = syscall(SYS_openat, AT_FDCWD, profile_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

    if (file >= 0)
        syscall(SYS_close, file);
}

static void restart_in_child(void)
{
    release_lock();
    note_start();
}

void qprof_profile_start(void (*at_sudden_end)(void))
{
    const char *wanted = getenv("QPROF_LOOPS"), *folder = getenv("QPROF_PASS_DIR");
    bool loops = wanted && strcmp(wanted, "1") == 0;
    tracer = qprof_active_tracer();
    if (!folder || !(loops || (tracer && !getenv("QPROF_RECOUNT"))))
        return;
    int saved = errno;
    sampler = loops ? dlsym(RTLD_DEFAULT, QPROF_SAMPLER_SYMBOL) : NULL;
    listener = sampler ? dlsym(RTLD_DEFAULT, QPROF_LISTENER_SYMBOL) : NULL;
    if (tracer || (sampler && sampler->start(at_sudden_end, leave_empty_profile) == 0)) {
        directory = strdup(folder);
        note_start();
        pthread_atfork(take_lock, release_lock, restart_in_child);
        if (sampler)
            sampler->on_unload(note_objects);
    }
    errno = saved;
}

uint32_t qprof_profile_region(const char *name)
{
    if (!directory)
        return 0;
    pthread_mutex_lock(&lock);
    uint32_t number = keep(&regions, (struct qprof_object_record){0}, name) ? ++region_count : 0;
    pthread_mutex_unlock(&lock);
    if (listener && number)
        listener->name_region(number, name);
    return number;
}

void qprof_profile_charge(uint32_t region, bool all_threads)
{
    if (directory)
        (tracer ? tracer->charge_to : sampler->charge_to)(region, all_threads);
}
