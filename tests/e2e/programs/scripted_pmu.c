/* A kernel with a PMU, played by a preloaded library: perf_event_open, group reads, user pages, rdpmc and
 * CPUID. Events advance only when the program calls scripted_work(), so every count is known.
 *
 * SCRIPTED_ROOT names a folder, whose file "rates" has lines of TYPE CONFIG CONFIG1 EVENTS_PER_MILLISECOND.
 * SCRIPTED_NAME sets each member of `script`. */
#include "scripted_pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#include <asm/prctl.h>
#include <cpuid.h>
#endif

struct script script;
struct event events[MOST_DESCRIPTORS + MOST_RIVALS];
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
_Atomic uint64_t worked;
long last_place = MOST_RIVALS;
static _Atomic long rdpmc_calls;

static long setting(const char *name, long otherwise)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

static bool ours(int descriptor)
{
    return descriptor >= 0 && descriptor < MOST_DESCRIPTORS && events[descriptor].open;
}

static uint64_t value_of(const struct event *event)
{
    long place = 0;
    for (const struct event *other = events; other < event; other++)
        place += other->open && other->leader == event->leader;
    bool dead = script.dead || (script.filtered && event->rate == 0) || place >= script.real;
    return dead ? 0 : event->start + (uint64_t)event->count;
}

/* As the kernel does, start the hardware below zero; it soon wraps. */
static int64_t hardware_value(const struct event *event)
{
    return (int64_t)event->count - 1000;
}

static void update_page(struct event *event)
{
    struct perf_event_mmap_page *page = event->page;
    const struct event *leader = &events[event->leader];
    if (!page)
        return;
    page->lock += 2;
    page->cap_user_rdpmc = script.rdpmc != 0;
    page->cap_user_time = script.rdpmc == 1;
    page->pmc_width = WIDTH;
    page->index = leader->live ? FIRST_COUNTER + (int)(event - events) + 1 : 0;
    page->offset = (int64_t)(value_of(event) - (leader->live ? (uint64_t)hardware_value(event) : 0));
    page->time_offset = PAGE_AGE;
    page->time_enabled = leader->enabled - PAGE_AGE;
    page->time_running = leader->running - PAGE_AGE;
}

static long double rate_of(const struct perf_event_attr *attr)
{
    char path[PATH_MAX], line[256], *end;
    long double rate = 0;
    snprintf(path, sizeof path, "%s/rates", getenv("SCRIPTED_ROOT"));
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        if (strtoull(line, &end, 0) == attr->type && strtoull(end, &end, 0) == attr->config &&
            strtoull(end, &end, 0) == attr->config1)
            rate = strtold(end, NULL);
    if (file)
        fclose(file);
    return rate;
}

static int refusal_of(const struct perf_event_attr *attr, pid_t thread, int cpu)
{
    bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_guest;
    if (attr->type < PERF_TYPE_MAX)
        return !attr->exclude_kernel || cpu != -1 ? EACCES : 0;
    return script.refuse_uncore                  ? (int)script.refuse_uncore
           : excludes || thread != -1 || cpu < 0 ? EINVAL
                                                 : 0;
}

static long open_event(struct perf_event_attr *attr, pid_t thread, int cpu, int leader)
{
    errno = refusal_of(attr, thread, cpu);
    if (errno)
        return -1;
    int descriptor = memfd_create("event", MFD_CLOEXEC);
    if (descriptor < 0 || descriptor >= MOST_DESCRIPTORS)
        abort();
    struct event event = {
        .open = true, .leader = leader < 0 ? descriptor : leader, .cpu = cpu, .attr = *attr};
    event.thread = thread ? thread : gettid();
    event.rate = rate_of(attr);
    event.place = ++last_place;
    event.start = UINT64_MAX - 5000; /* so that every count wraps */
    pthread_mutex_lock(&lock);
    events[descriptor] = event;
    /* An uncore driver may check nothing. */
    bool accepted = cpu >= 0 || fits_alone(event.leader);
    pthread_mutex_unlock(&lock);
    if (accepted)
        return descriptor;
    close(descriptor);
    errno = EINVAL;
    return -1;
}

static int open_cpu_times(void)
{
    int descriptor = memfd_create("stat", MFD_CLOEXEC);
    uint64_t ticks = worked / MILLISECOND / 10;
    dprintf(descriptor, "cpu  %lu 0 0 99999 0 0 0\n", ticks * (1 + script.noise));
    lseek(descriptor, 0, SEEK_SET);
    return descriptor;
}

long syscall(long number, ...)
{
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_openat && strcmp((const char *)a[1], "/proc/stat") == 0)
        return open_cpu_times();
    if (number == SYS_perf_event_open) {
        struct perf_event_attr *attr = (struct perf_event_attr *)a[0];
        errno = script.refuse ? (int)script.refuse : script.old_kernel && attr->inherit_thread ? EINVAL : 0;
        if (errno)
            return -1;
        if (attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_BREAKPOINT)
            return open_event(attr, (pid_t)a[1], (int)a[2], (int)a[3]);
    }
    return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* The leader's descriptor is a file, filled with enough copies of what a read of the group gives now. */
void publish(int leader)
{
    static uint64_t copies[MOST_READS * MOST_WORDS];
    uint64_t words[MOST_WORDS] = {0, events[leader].enabled, events[leader].running}, steps[MOST_WORDS];
    for (int each = 0; each < MOST_DESCRIPTORS; each++) {
        if (is_member(each, leader)) {
            steps[3 + words[0]] = (uint64_t)(events[each].rate * script.ticking);
            words[3 + words[0]++] = value_of(&events[each]);
            update_page(&events[each]);
        }
    }
    size_t length = 3 + words[0];
    for (size_t copy = 0; copy < MOST_READS; copy++) {
        memcpy(copies + copy * length, words, length * sizeof *words);
        words[1] += script.ticking * MILLISECOND;
        words[2] += script.ticking * MILLISECOND;
        for (size_t i = 3; i < length; i++)
            words[i] += steps[i];
    }
    if (pwrite(leader, copies, MOST_READS * length * sizeof *words, 0) < 0 || lseek(leader, 0, SEEK_SET) < 0)
        abort();
}

int ioctl(int descriptor, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!ours(descriptor))
        return REAL(ioctl)(descriptor, request, argument);
    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = (uint64_t)descriptor;
    else
        enable(descriptor);
    return 0;
}

int close(int descriptor)
{
    if (ours(descriptor) && events[descriptor].copies-- > 0)
        return 0;
    if (ours(descriptor))
        events[descriptor].open = false;
    return REAL(close)(descriptor);
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    if (!ours(descriptor))
        return REAL(mmap)(address, size, protection, flags, descriptor, offset);
    void *page = REAL(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    events[descriptor].page = page;
    update_page(&events[descriptor]);
    return page;
}

int munmap(void *address, size_t size)
{
    for (int each = 0; each < MOST_DESCRIPTORS; each++)
        if (events[each].page == address)
            events[each].page = NULL;
    return REAL(munmap)(address, size);
}

/* An event stays where it is, so that a small table holds them all. */
int fcntl(int descriptor, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    if (!ours(descriptor))
        return REAL(fcntl)(descriptor, command, argument);
    events[descriptor].copies++;
    return descriptor;
}

/* Scripted work passes on the clocks by which the memory controllers are judged. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int status = REAL(clock_gettime)(clock, time);
    static _Thread_local long looks;
    if (clock == CLOCK_THREAD_CPUTIME_ID && script.ticking)
        time->tv_sec += looks++ / 3;
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_PROCESS_CPUTIME_ID) {
        uint64_t nanoseconds = (uint64_t)time->tv_nsec + worked;
        time->tv_sec += (time_t)(nanoseconds / 1000 / MILLISECOND);
        time->tv_nsec = (long)(nanoseconds % (1000 * MILLISECOND));
    }
    return status;
}

/* Every count leaps, as when a wrap is missed. */
void scripted_leap(long amount)
{
    for (int each = 0; each < MOST_DESCRIPTORS; each++)
        events[each].start += (uint64_t)amount;
    for (int leader = 0; leader < MOST_DESCRIPTORS; leader++)
        if (is_member(leader, leader))
            publish(leader);
}

long scripted_rdpmc_calls(void)
{
    return rdpmc_calls;
}

#ifdef __x86_64__
static void emulate_cpuid(greg_t *registers)
{
    unsigned leaf = (unsigned)registers[REG_RAX], family = script.cpuid >> 8, model = script.cpuid & 0xff, a,
             b, c, d;
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    __cpuid_count(leaf, registers[REG_RCX], a, b, c, d);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    if (leaf == 0) {
        const char *vendor = family >= 0x17 ? "AuthenticAMD" : "GenuineIntel";
        memcpy(&b, vendor, 4), memcpy(&d, vendor + 4, 4), memcpy(&c, vendor + 8, 4);
    }
    if (leaf == 1)
        a = (family > 15 ? (family - 15) << 20 | 0xf00 : family << 8) | model >> 4 << 16 | (model & 15) << 4;
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

static void emulate(int signal_number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    int descriptor = (int)registers[REG_RCX] - FIRST_COUNTER;
    (void)info;
    if (memcmp((void *)registers[REG_RIP], "\x0f\xa2", 2) == 0) {
        emulate_cpuid(registers);
        return;
    }
    if (!ours(descriptor) || memcmp((void *)registers[REG_RIP], "\x0f\x33", 2) != 0) {
        signal(signal_number, SIG_DFL);
        return;
    }
    uint64_t value = (uint64_t)hardware_value(&events[descriptor]) & ((1ull << WIDTH) - 1);
    if (++rdpmc_calls % script.interrupt == 0) {
        value ^= 0x123456;
        update_page(&events[descriptor]);
    }
    registers[REG_RAX] = (greg_t)(value & UINT32_MAX);
    registers[REG_RDX] = (greg_t)(value >> 32);
    registers[REG_RIP] += 2;
}
#endif

__attribute__((constructor)) static void start(void)
{
    script.counters = setting("SCRIPTED_COUNTERS", 4);
    script.pinned = setting("SCRIPTED_PINNED", 0);
    script.low = setting("SCRIPTED_LOW", script.counters);
    script.amd = setting("SCRIPTED_AMD", 0);
    script.rivals = setting("SCRIPTED_RIVALS", 0);
    for (int rival = 0; rival < script.rivals && rival < MOST_RIVALS; rival++)
        events[MOST_DESCRIPTORS + rival].place = rival;
    script.sibling_limit = setting("SCRIPTED_SIBLING_LIMIT", script.counters);
    script.refuse = setting("SCRIPTED_REFUSE", 0);
    script.refuse_uncore = setting("SCRIPTED_REFUSE_UNCORE", 0);
    script.old_kernel = setting("SCRIPTED_OLD_KERNEL", 0);
    script.dead = setting("SCRIPTED_DEAD", 0);
    script.filtered = setting("SCRIPTED_FILTERED", 0);
    script.real = setting("SCRIPTED_REAL", LONG_MAX);
    script.rdpmc = setting("SCRIPTED_RDPMC", 0);
    script.interrupt = setting("SCRIPTED_INTERRUPT", LONG_MAX);
    script.noise = setting("SCRIPTED_NOISE", 0);
    script.away = setting("SCRIPTED_AWAY", 0);
    script.ticking = setting("SCRIPTED_TICKING", 0);
#ifdef __x86_64__
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO}, NULL);
    if ((script.cpuid = setting("SCRIPTED_CPUID", 0)) && syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0) < 0)
        abort();
#endif
}
