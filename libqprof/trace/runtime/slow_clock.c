#include "trace/runtime/slow_clock.h"

#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>

#include "base/array.h"
#include "base/syscall.h"
#include "trace/runtime/process.h"

#define BILLION INT64_C(1000000000)

enum {
    READS_AT_FIRST_PACE = 32,
    MOST_READS_AT_ONE_PACE = 128,
    CALENDAR_SHIFT_SECONDS = 1009, /* for seeds from the time of day */
    WALL_CLOCKS = CLOCK_TAI + 1,
};

/* At first a clock runs at half speed at most, so that a count which doubles until a time is reached doubles
 * once more. Then its pace keeps changing, which leads a program that times many ways of doing its work, as
 * FFTW does, to choose another. Each interval also loses up to `jitter` of its length. */
static const double first_pace = 0.5, least_pace = 0.1, greatest_pace = 0.9, jitter = 0.3;
static const double steady_pace = 1.0 / 3; /* of the clocks that keep no state here */
/* Waiting is idle time, so it is slowed by less. */
static const double wait_stretch = 1.5;

struct slow_clock {
    int64_t real, shown; /* at the last reading */
    unsigned reads_left; /* at this pace */
    double pace;
};

/* All are under qprof_process.lock. */
static struct slow_clock wall, process_time, timestamp;
static int64_t offset_from_wall[WALL_CLOCKS];
static bool has_offset[WALL_CLOCKS];

/* From 0 to 1. */
static double random_share(void)
{
    static uint64_t state;

    state = (state + qprof_process.recount) * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (double)(state >> 40) / (1 << 24);
}

static void choose_pace(struct slow_clock *clock)
{
    double share = random_share();

    clock->pace = clock->real ? least_pace + (greatest_pace - least_pace) * share * share : first_pace;
    clock->reads_left =
        clock->real ? 1 + (unsigned)(MOST_READS_AT_ONE_PACE * random_share()) : READS_AT_FIRST_PACE;
}

/* Readings come out of order from several threads, and CPU time starts again in a forked child. */
static int64_t advance(struct slow_clock *clock, int64_t real)
{
    if (clock->reads_left-- == 0)
        choose_pace(clock);
    double pace = clock->pace * (1 - jitter * random_share());

    if (!clock->real)
        clock->shown = real;
    else if (real > clock->real)
        clock->shown += 1 + (int64_t)((double)(real - clock->real) * pace);
    clock->real = real;
    return clock->shown;
}

double qprof_slow_duration(double seconds)
{
    return seconds * steady_pace;
}

static int64_t nanoseconds_of(struct timespec time)
{
    return time.tv_sec > INT32_MAX ? INT32_MAX * BILLION : time.tv_sec * BILLION + time.tv_nsec;
}

static struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / BILLION, nanoseconds % BILLION};
}

static int64_t real_time(clockid_t clock)
{
    struct timespec time = {0};

    qprof_syscall(SYS_clock_gettime, clock, &time);
    return nanoseconds_of(time);
}

uint64_t qprof_slow_timestamp(uint64_t ticks)
{
    qprof_acquire(&qprof_process.lock);
    ticks = (uint64_t)advance(&timestamp, (int64_t)ticks);
    qprof_release(&qprof_process.lock);
    return ticks;
}

static int64_t read_wall_clock(clockid_t clock, int64_t reading)
{
    int64_t real = real_time(CLOCK_MONOTONIC);
    bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;

    if (!has_offset[clock])
        offset_from_wall[clock] =
            reading - real + is_calendar * BILLION * CALENDAR_SHIFT_SECONDS * qprof_process.recount;
    has_offset[clock] = true;
    return advance(&wall, real) + offset_from_wall[clock];
}

int64_t qprof_slow_reading(clockid_t clock, int64_t nanoseconds)
{
    if (clock < 0 || clock >= WALL_CLOCKS || clock == CLOCK_THREAD_CPUTIME_ID)
        return (int64_t)((double)nanoseconds * steady_pace);

    qprof_acquire(&qprof_process.lock);
    int64_t shown = clock == CLOCK_PROCESS_CPUTIME_ID ? advance(&process_time, nanoseconds)
                                                      : read_wall_clock(clock, nanoseconds);
    qprof_release(&qprof_process.lock);
    return shown;
}

static int64_t slow_now(clockid_t clock)
{
    return qprof_slow_reading(clock, real_time(clock));
}

static void slow_timeval(clockid_t clock, struct timeval *time)
{
    int64_t shown = qprof_slow_reading(clock, time->tv_sec * BILLION + time->tv_usec * 1000);

    *time = (struct timeval){shown / BILLION, shown % BILLION / 1000};
}

static long slow_times(struct tms *used, long ticks)
{
    if (used) {
        used->tms_utime = qprof_slow_reading(CLOCK_THREAD_CPUTIME_ID, used->tms_utime);
        used->tms_stime = qprof_slow_reading(CLOCK_THREAD_CPUTIME_ID, used->tms_stime);
    }
    return qprof_slow_reading(CLOCK_THREAD_CPUTIME_ID, ticks);
}

long qprof_slow_call_result(long number, const uint64_t argument[6], long result)
{
    struct timespec *time = (struct timespec *)argument[1];

    if (number == SYS_clock_gettime) {
        *time = timespec_of(qprof_slow_reading((clockid_t)argument[0], nanoseconds_of(*time)));
    } else if (number == SYS_gettimeofday && argument[0]) {
        slow_timeval(CLOCK_REALTIME, (struct timeval *)argument[0]);
    } else if (number == SYS_time) {
        result = slow_now(CLOCK_REALTIME) / BILLION;
        if (argument[0])
            *(time_t *)argument[0] = result;
    } else if (number == SYS_getrusage) {
        slow_timeval(CLOCK_THREAD_CPUTIME_ID, &((struct rusage *)argument[1])->ru_utime);
        slow_timeval(CLOCK_THREAD_CPUTIME_ID, &((struct rusage *)argument[1])->ru_stime);
    } else if (number == SYS_times) {
        result = slow_times((struct tms *)argument[0], result);
    }
    return result;
}

/* Where a call has its time limit. A timer has an interval first, and then the limit. */
static const struct timed_call {
    int number;
    int argument;
    int unit; /* nanoseconds in the second field of the struct; 0 for a plain number of milliseconds */
    bool is_timer;
} timed_calls[] = {
    {SYS_nanosleep, 0, 1, false},
    {SYS_clock_nanosleep, 2, 1, false},
    {SYS_futex, 3, 1, false},
    {SYS_ppoll, 2, 1, false},
    {SYS_pselect6, 4, 1, false},
    {SYS_select, 4, 1000, false},
    {SYS_rt_sigtimedwait, 2, 1, false},
    {SYS_semtimedop, 3, 1, false},
    {SYS_mq_timedsend, 4, 1, false},
    {SYS_mq_timedreceive, 4, 1, false},
    {SYS_poll, 2, 0, false},
    {SYS_epoll_wait, 3, 0, false},
    {SYS_epoll_pwait, 3, 0, false},
    {SYS_setitimer, 1, 1000, true},
    {SYS_timer_settime, 2, 1, true},
    {SYS_timerfd_settime, 2, 1, true},
};

static const struct timed_call *find_timed_call(long number, const uint64_t argument[6])
{
    int futex = (int)argument[1] & FUTEX_CMD_MASK;

    if (number == SYS_futex && futex != FUTEX_WAIT && futex != FUTEX_WAIT_BITSET)
        return NULL;
    for (size_t i = 0; i < QPROF_COUNT_OF(timed_calls); i++)
        if (timed_calls[i].number == number)
            return &timed_calls[i];
    return NULL;
}

static bool has_deadline(long number, const uint64_t argument[6])
{
    if (number == SYS_futex)
        return (argument[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    if (number == SYS_clock_nanosleep || number == SYS_timer_settime || number == SYS_timerfd_settime)
        return argument[1] & TIMER_ABSTIME;
    return number == SYS_mq_timedsend || number == SYS_mq_timedreceive;
}

/* A timer does not say which clock it is on, but the calendar is decades ahead of the others. */
static int64_t stretch_deadline(int64_t deadline)
{
    clockid_t clock = deadline > real_time(CLOCK_REALTIME) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    int64_t left = deadline - slow_now(clock);

    return real_time(clock) + (left > 0 ? (int64_t)((double)left * wait_stretch) : 0);
}

static struct timespec stretch_limit(struct timespec limit, int64_t unit, bool is_deadline)
{
    int64_t nanoseconds = nanoseconds_of((struct timespec){limit.tv_sec, limit.tv_nsec * unit});

    if (nanoseconds <= 0) /* no wait, a timer switched off, or an error */
        return limit;
    limit = timespec_of(is_deadline ? stretch_deadline(nanoseconds)
                                    : (int64_t)((double)nanoseconds * wait_stretch));
    limit.tv_nsec /= unit;
    return limit;
}

long qprof_stretch_call(long number, uint64_t argument[6], struct qprof_stretched_call *call)
{
    const struct timespec alarm[2] = {{0}, {(unsigned)argument[0], 0}};

    if (number == SYS_alarm) { /* which takes whole seconds only */
        number = SYS_setitimer;
        argument[0] = ITIMER_REAL;
        argument[1] = (uint64_t)alarm;
        argument[2] = 0;
    }
    const struct timed_call *timed = find_timed_call(number, argument);
    uint64_t *limit = timed ? &argument[timed->argument] : NULL;
    call->waits = false;
    if (!limit || !*limit || (!timed->unit && ((int)*limit < 0 || (int)*limit > INT32_MAX / 2)))
        return number;

    for (int i = 0; timed->unit && i <= timed->is_timer; i++)
        call->limit[i] = stretch_limit(((const struct timespec *)*limit)[i], timed->unit,
                                       i == timed->is_timer && has_deadline(number, argument));
    *limit = timed->unit ? (uint64_t)call->limit : (uint64_t)((int)*limit * wait_stretch);
    call->waits = !timed->is_timer;
    qprof_acquire(&qprof_process.lock);
    call->began = real_time(CLOCK_MONOTONIC);
    call->seemed = advance(&wall, call->began);
    qprof_release(&qprof_process.lock);
    return number;
}

/* A program that has slept for a time expects its clock to show that much. */
void qprof_end_stretched_call(const struct qprof_stretched_call *call)
{
    if (!call->waits)
        return;
    qprof_acquire(&qprof_process.lock);
    int64_t now = real_time(CLOCK_MONOTONIC);
    int64_t due = call->seemed + 1 + (int64_t)((double)(now - call->began) / wait_stretch);
    if (advance(&wall, now) < due)
        wall.shown = due;
    qprof_release(&qprof_process.lock);
}
