/* Does what its arguments say, in order, as in `effects read:input work append:log`. A step that fails
 * ends the program with status 3. The step `work` is a region of 2 * amount flops. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <pwd.h>
#include <qprof.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long amount = 1000;
static volatile double sink = 1;

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static bool is_traced(void)
{
    const char *mode = getenv("QPROF_MODE");
    return mode && strcmp(mode, "trace") == 0;
}

static void *compute(void *unused)
{
    double value = sink;

    for (long i = 0; i < amount; i++)
        value = value * 0.5 + 1;
    sink = value;
    return unused;
}

static bool work(const char *unused)
{
    (void)unused;
    QPROF_BEGIN("work");
    compute(NULL);
    QPROF_END("work");
    return true;
}

static bool work_in_threads(const char *unused)
{
    pthread_t other;

    (void)unused;
    QPROF_BEGIN("work");
    pthread_create(&other, NULL, compute, NULL);
    pthread_join(other, compute(NULL));
    QPROF_END("work");
    return true;
}

static bool work_in_team(const char *unused)
{
    (void)unused;
    QPROF_BEGIN("work");
#ifdef _OPENMP
#pragma omp parallel
#endif
    compute(NULL);
    QPROF_END("work");
    return true;
}

static bool work_for_ever(const char *calls)
{
    for (long i = 0; is_traced() || i < number(calls); i++) {
        work(NULL);
        usleep(1000);
    }
    return true;
}

static bool set_amount(const char *text)
{
    amount = number(text);
    return true;
}

/* With no such file, the amount stays as it is. */
static bool read_amount(const char *path)
{
    char line[32];
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");

    if (!file)
        return true;
    bool got = fgets(line, sizeof line, file) && set_amount(line);
    return fclose(file) == 0 && got;
}

static bool put_amount(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file)
        return false;
    fprintf(file, "%ld\n", amount);
    return fclose(file) == 0;
}

static bool write_amount(const char *path)
{
    return put_amount(path, "w");
}

static bool append_amount(const char *path)
{
    return put_amount(path, "a");
}

static bool create_new(const char *path)
{
    return put_amount(path, "wx");
}

/* Doubles the number in a file, through one descriptor. */
static bool advance(const char *path)
{
    char line[32] = "";
    int file = open(path, O_RDWR);

    if (file < 0 || pread(file, line, sizeof line - 1, 0) < 0)
        return false;
    amount = 2 * number(line);
    return dprintf(file, "%ld\n", amount) > 0 && close(file) == 0;
}

static bool add_one_in(int file)
{
    char *shared = file < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return shared != MAP_FAILED && ++*shared;
}

static bool add_one_mapped(const char *path)
{
    return add_one_in(open(path, O_RDWR));
}

static bool add_one_posix(const char *name)
{
    return add_one_in(shm_open(name, O_RDWR, 0));
}

static bool add_one_system_v(const char *id)
{
    char *shared = shmat((int)number(id), NULL, 0);
    return shared != (char *)-1 && ++*shared;
}

static bool rotate(const char *path)
{
    char older[256];
    snprintf(older, sizeof older, "%s.old", path);
    return rename(path, older) == 0;
}

static bool remove_file(const char *path)
{
    return unlink(path) == 0;
}

static bool ensure_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 || mkdir(path, 0777) == 0;
}

static bool change_directory(const char *path)
{
    return chdir(path) == 0;
}

static bool count_entries(const char *path)
{
    DIR *directory = opendir(path);

    for (amount = 0; directory && readdir(directory);)
        amount += 100;
    return directory && closedir(directory) == 0;
}

static bool run_shell(const char *command)
{
    return system(command) == 0;
}

static bool read_from_command(const char *command)
{
    char line[32];
    FILE *output = popen(command, "r");

    return output && fgets(line, sizeof line, output) && set_amount(line) && pclose(output) == 0;
}

static bool work_in_child(const char *unused)
{
    QPROF_BEGIN("work");
    if (fork() == 0)
        _exit(compute((void *)unused) != NULL);
    bool ended = wait(NULL) > 0;
    QPROF_END("work");
    return ended;
}

static bool make_directory(const char *path)
{
    return mkdir(path, 0777) == 0;
}

static bool examine(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0;
}

static bool take_amount_from_status(const char *path)
{
    struct stat status;

    amount = 100 + (stat(path, &status) == 0 ? status.st_size : 0);
    return true;
}

static bool await(const char *path)
{
    while (!examine(path))
        usleep(1000);
    return true;
}

static bool open_existing(const char *path)
{
    return put_amount(path, "r+");
}

/* Operands are given as "target,path". */
static bool point_link(const char *operands)
{
    char target[256], path[256];
    return sscanf(operands, "%255[^,],%255s", target, path) == 2 && unlink(path) == 0 &&
           symlink(target, path) == 0;
}

static bool move(const char *operands)
{
    char from[256], to[256];
    return sscanf(operands, "%255[^,],%255s", from, to) == 2 && rename(from, to) == 0;
}

static bool add_link(const char *operands)
{
    char from[256], to[256];
    return sscanf(operands, "%255[^,],%255s", from, to) == 2 && link(from, to) == 0;
}

static FILE *held;

/* Opens a file, and reads its first byte. */
static bool hold(const char *path)
{
    char byte;
    return (held = fopen(path, "r")) && read(fileno(held), &byte, 1) == 1;
}

static bool read_held(const char *unused)
{
    char line[32];

    (void)unused;
    return fgets(line, sizeof line, held) && set_amount(line);
}

static bool map_held(const char *unused)
{
    (void)unused;
    return mmap(NULL, 1, PROT_READ, MAP_SHARED, fileno(held), 0) != MAP_FAILED;
}

static bool end_if_amount_is(const char *text)
{
    if (amount == number(text))
        exit(0);
    return true;
}

/* The page is read before it is written, so tmpfs does not stamp the file. */
static bool advance_mapped(const char *path)
{
    volatile unsigned char *shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);

    if (shared == MAP_FAILED)
        return false;
    amount = *shared;
    *shared = (unsigned char)(amount + 9);
    return true;
}

static bool send_to_port(const char *port)
{
    struct sockaddr_in address = {AF_INET, htons(number(port)), {htonl(INADDR_LOOPBACK)}, {0}};
    return sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (struct sockaddr *)&address, sizeof address) ==
           1;
}

static bool signal_process(const char *process)
{
    return kill((pid_t)number(process), SIGRTMIN) == 0;
}

static bool write_descriptor(const char *descriptor)
{
    return write((int)number(descriptor), "x", 1) == 1;
}

static bool read_descriptor(const char *descriptor)
{
    char byte;
    return read((int)number(descriptor), &byte, 1) == 1;
}

static bool look_up_user(const char *unused)
{
    (void)unused;
    return getpwuid(0) != NULL;
}

static bool read_clock(const char *name)
{
    struct timespec now;
    struct timeval day;
    struct rusage usage;

    if (strcmp(name, "day") == 0)
        return gettimeofday(&day, NULL) == 0;
    if (strcmp(name, "usage") == 0)
        return getrusage(RUSAGE_SELF, &usage) == 0;
    if (strcmp(name, "cpu") == 0)
        return clock() >= 0;
    return clock_gettime(strcmp(name, "steady") == 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now) == 0;
}

/* As a restart does that counts the records of its output. */
static bool take_amount_from_size(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);

    amount = 100 + lseek(file, 0, SEEK_END);
    return write(file, "record\n", 7) == 7 && close(file) == 0;
}

static bool draw_seed(const char *source)
{
    unsigned seed = strcmp(source, "clock") == 0 ? (unsigned)time(NULL) : 0;

    if (strcmp(source, "process") == 0)
        seed = (unsigned)getpid();
    if (strcmp(source, "kernel") == 0 && getrandom(&seed, sizeof seed, 0) < 0)
        return false;
    if (source[0] == '/' && read(open(source, O_RDONLY), &seed, sizeof seed) < 0)
        return false;
    srand(seed);
    amount += rand() % 2;
    return true;
}

static bool print(const char *text)
{
    return puts(text) >= 0;
}

static bool nap(const char *milliseconds)
{
    return usleep(1000 * number(milliseconds)) == 0;
}

/* From glibc 2.38 on, exit() itself waits for a thread that holds a stream, in any program. */
static void *await_key(void *unused)
{
    char key;

    if (__GLIBC_PREREQ(2, 38))
        (void)!read(STDIN_FILENO, &key, 1);
    else
        getchar();
    return unused;
}

static bool start_listener(const char *unused)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, await_key, (void *)unused) == 0;
}

static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    return NULL;
}

static bool end_main_thread(const char *unused)
{
    pthread_t thread;

    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit((void *)unused);
}

static bool end_with(const char *status)
{
    exit((int)number(status));
}

static bool crash(const char *unused)
{
    (void)unused;
    abort();
}

static const struct {
    const char *name;
    bool (*step)(const char *operand);
} steps[] = {
    {"work", work},
    {"threads", work_in_threads},
    {"team", work_in_team},
    {"calls", work_for_ever},
    {"amount", set_amount},
    {"read", read_amount},
    {"write", write_amount},
    {"append", append_amount},
    {"new", create_new},
    {"advance", advance},
    {"map", add_one_mapped},
    {"shm", add_one_posix},
    {"sysv", add_one_system_v},
    {"rotate", rotate},
    {"unlink", remove_file},
    {"mkdir", ensure_directory},
    {"cd", change_directory},
    {"list", count_entries},
    {"system", run_shell},
    {"popen", read_from_command},
    {"fork", work_in_child},
    {"newdir", make_directory},
    {"stat", examine},
    {"size", take_amount_from_status},
    {"await", await},
    {"update", open_existing},
    {"point", point_link},
    {"move", move},
    {"link", add_link},
    {"hold", hold},
    {"resume", read_held},
    {"view", map_held},
    {"stop", end_if_amount_is},
    {"mapped", advance_mapped},
    {"udp", send_to_port},
    {"signal", signal_process},
    {"put", write_descriptor},
    {"get", read_descriptor},
    {"user", look_up_user},
    {"seed", draw_seed},
    {"clock", read_clock},
    {"extend", take_amount_from_size},
    {"print", print},
    {"sleep", nap},
    {"exit", end_with},
    {"crash", crash},
    {"leave", end_main_thread},
    {"listen", start_listener},
};

static bool take(const char *name, const char *operand)
{
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (strcmp(steps[i].name, name) == 0)
            return steps[i].step(operand);
    abort();
}

/* A step that starts with "+" is taken only under the tracer. One that starts with "?" may fail, and trebles
 * the amount if it does not. Arguments are cut up in place on purpose. */
int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        char *operand = arguments[i], *name = strsep(&operand, ":");

        if (name[0] == '?') {
            bool done = take(name + 1, operand);
            amount *= done ? 3 : 1;
        } else if ((name[0] != '+' || is_traced()) && !take(name + (name[0] == '+'), operand)) {
            perror(name);
            return 3;
        }
    }
    return 0;
}
