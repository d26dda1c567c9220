/* A program made of ordinary habits that make measuring hard, named by its arguments and taken in order.
 * Each that works does so in a region named after its place, and appends its own count of flops to "truth".
 * All else that the program writes is the same in every run. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <qprof.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STEP = 5000,
    POINTS = 200,
};

static const double short_while = 0.02;
static char region[32];
static _Atomic long flops;
static volatile double sink = 1;
static volatile sig_atomic_t stop;

static void put(const char *path, const char *mode, const char *text, long number)
{
    FILE *file = fopen(path, mode);

    fprintf(file, "%s %ld\n", text, number);
    fclose(file);
}

static long get(const char *path)
{
    char text[64] = "";
    FILE *file = fopen(path, "r");

    if (!file || !fgets(text, sizeof text, file))
        exit(EXIT_FAILURE);
    fclose(file);
    return strtol(text + strcspn(text, "0123456789"), NULL, 10);
}

static void steps(long count)
{
    double x = sink;

    for (long i = 0; i < count * STEP; i++)
        x = x * 0.999 + 0.5;
    sink = x;
    flops += 2 * count * STEP;
}

static void begin(void)
{
    flops = 0;
    QPROF_BEGIN(region);
}

static void end(void)
{
    QPROF_END(region);
    put("truth", "a", region, flops);
}

static void work(long count)
{
    begin();
    steps(count);
    end();
}

static double seconds_on(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double steady_clock(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static double cpu_clock(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static double day_clock(void)
{
    struct timeval time;

    gettimeofday(&time, NULL);
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static double usage_clock(void)
{
    struct rusage used;

    getrusage(RUSAGE_SELF, &used);
    return (double)used.ru_utime.tv_sec + 1e-6 * (double)used.ru_utime.tv_usec;
}

static double cycle_clock(void)
{
    return (double)__builtin_ia32_rdtsc() / 3e9;
}

static double now(long kind)
{
    static double (*const clocks[])(void) = {steady_clock, cpu_clock, day_clock, usage_clock, cycle_clock};
    return clocks[kind % 5]();
}

static unsigned draw(long kind)
{
    unsigned seed = 0;

    switch (kind % 6) {
    case 0:
        return (unsigned)time(NULL);
    case 1:
        return (unsigned)getpid();
    case 2:
        return getrandom(&seed, sizeof seed, 0) > 0 ? seed : 0;
    case 3:
        return read(open("/dev/urandom", O_RDONLY), &seed, sizeof seed) > 0 ? seed : 0;
    case 4:
        return (unsigned)__builtin_ia32_rdtsc();
    default:
        return (unsigned)(long)&sink;
    }
}

static void fixed(long number)
{
    work(10 + number);
}

static void self_timed(long number)
{
    begin();
    double start = now(number);
    for (int step = 0; step < 40; step++) {
        steps(1);
        sink = now(number) - start;
    }
    end();
}

static void logs_date(long number)
{
    time_t date = time(NULL);

    put("dated.log", "a", ctime(&date), getpid());
    usleep(2000);
    fixed(number);
}

static void monte_carlo(long number)
{
    srandom(draw(number));
    begin();
    for (int i = 0; i < 200; i++) {
        sink = (double)random();
        steps(1);
    }
    end();
}

static void seeded(long number)
{
    srandom(draw(number));
    work(1 + random() % 2000);
}

static void calibrated(long number)
{
    double start = now(2 * number % 4);

    steps(100);
    work(1 + (long)(100 * short_while / (now(2 * number % 4) - start + 1e-6)));
}

static void doubling(long number)
{
    long count = 1;

    for (double start = now(number); steps(count), now(number) - start < short_while / 2; start = now(number))
        count *= 2;
    work(count);
}

static void until_deadline(long number)
{
    begin();
    for (double deadline = now(number) + short_while; now(number) < deadline;)
        steps(1);
    end();
}

static void ring(int number)
{
    stop = number;
}

static void until_stopped(void)
{
    begin();
    do
        steps(1);
    while (!stop);
    end();
    stop = 0;
}

static void until_alarm(long number)
{
    timer_t timer;

    signal(SIGALRM, ring);
    if (number % 2)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    else if (timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000000}, NULL);
    until_stopped();
}

static void *stop_soon(void *unused)
{
    usleep(20000);
    stop = 1;
    return unused;
}

static void until_woken(long number)
{
    pthread_t thread;

    (void)number;
    pthread_create(&thread, NULL, stop_soon, NULL);
    until_stopped();
    pthread_join(thread, NULL);
}

static volatile double heat[POINTS + 1];
static volatile int settled[2];

static void *relax(void *upper)
{
    int first = upper ? POINTS / 2 : 1, last = upper ? POINTS : POINTS / 2;
    long sweeps = 0;

    for (; !(settled[0] && settled[1]); sweeps++) {
        for (int i = first; i < last; i++)
            heat[i] = 0.5 * (heat[i - 1] + heat[i + 1]);
        settled[upper != NULL] = heat[POINTS / 2] > 0.9;
    }
    flops += 2 * sweeps * (last - first);
    return NULL;
}

static void asynchronous(long number)
{
    pthread_t thread;

    for (int i = 0; i <= POINTS; i++)
        heat[i] = i % POINTS == 0;
    settled[0] = settled[1] = 0;
    begin();
    pthread_create(&thread, NULL, relax, &number);
    relax(NULL);
    pthread_join(thread, NULL);
    end();
}

static void forked_worker(long number)
{
    fflush(NULL);
    if (fork() == 0) {
        fixed(number);
        _exit(0);
    }
    wait(NULL);
}

static void flips_link(long number)
{
    work(get("current") + number);
    unlink("current");
    (void)!symlink("data/large", "current");
}

static void extends_file(long number)
{
    FILE *records = fopen("data/records", "a");

    work(ftell(records) + number);
    fprintf(records, "%100s", "");
    fclose(records);
}

static void removes_flag(long number)
{
    work(number + (unlink("data/flag") == 0 ? 100 : 10));
}

static void maps_state(long number)
{
    char *state = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open("data/state", O_RDWR), 0);

    work(*state + number);
    *state += 10;
}

static void writes_through_link(long number)
{
    put("data/one", "w", "", 100 + number);
    work(get("data/twin"));
}

static void takes_job(long number)
{
    struct sockaddr_in server = {AF_INET, htons((uint16_t)get("port")), {htonl(INADDR_LOOPBACK)}, {0}};
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    char job = 0;

    if (connect(connection, (struct sockaddr *)&server, sizeof server) != 0 || read(connection, &job, 1) != 1)
        exit(EXIT_FAILURE);
    work(job + number);
    dprintf(connection, "job %d done", job);
    close(connection);
}

static void reads_input(long number)
{
    char bytes[4] = "";

    (void)!read(STDIN_FILENO, bytes, sizeof bytes);
    work(bytes[0] + number);
}

/* These three would spoil the result, were the program to live on after its end. */
static atomic_bool finished;

static void spoil(int number)
{
    if (finished) {
        usleep(100000);
        put("result", "w", "spoilt", number);
        _exit(99);
    }
}

static void *save_often(void *unused)
{
    for (;; usleep(2000))
        spoil(0);
    return unused;
}

static void *await_signal(void *signals)
{
    int number;

    sigwait(signals, &number);
    finished = 1;
    spoil(number);
    return NULL;
}

static void leave_thread(void *(*run)(void *))
{
    static sigset_t all;
    sigset_t former;
    pthread_t thread;

    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    sigdelset(&all, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    pthread_create(&thread, NULL, run, &all);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

static void autosaves(long number)
{
    leave_thread(save_often);
    fixed(number);
}

static void awaits_signals(long number)
{
    leave_thread(await_signal);
    fixed(number);
}

static void on_tick(union sigval value)
{
    spoil(value.sival_int);
}

static void leaves_timer(long number)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_tick};
    timer_t timer;

    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 20000000}, {0, 20000000}}, NULL);
    fixed(number);
}

#define HABIT(name)                                                                                          \
    {                                                                                                        \
#name, name                                                                                          \
    }

static const struct {
    const char *name;
    void (*run)(long number);
} habits[] = {
    HABIT(fixed),
    HABIT(self_timed),
    HABIT(logs_date),
    HABIT(monte_carlo),
    HABIT(seeded),
    HABIT(calibrated),
    HABIT(doubling),
    HABIT(until_deadline),
    HABIT(until_alarm),
    HABIT(until_woken),
    HABIT(asynchronous),
    HABIT(forked_worker),
    HABIT(flips_link),
    HABIT(extends_file),
    HABIT(removes_flag),
    HABIT(maps_state),
    HABIT(writes_through_link),
    HABIT(takes_job),
    HABIT(reads_input),
    HABIT(autosaves),
    HABIT(awaits_signals),
    HABIT(leaves_timer),
};

/* habits STATUS [HABIT NUMBER]... */
int main(int argc, char **argv)
{
    for (int word = 2; word + 1 < argc; word += 2) {
        snprintf(region, sizeof region, "%d-%s", word / 2, argv[word]);
        for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
            if (strcmp(argv[word], habits[i].name) == 0)
                habits[i].run(strtol(argv[word + 1], NULL, 10));
        printf("%s is done\n", region);
    }
    put("result", "w", "final", argc);
    finished = 1;
    return (int)strtol(argv[1], NULL, 10);
}
