/* Runs a command, and prints on standard error how many instructions it executed in user mode. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct perf_event_attr event = {.size = sizeof event,
                                    .config = PERF_COUNT_HW_INSTRUCTIONS,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .exclude_kernel = 1,
                                    .enable_on_exec = 1};
    int counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0), status = 1;
    long long count;

    if (argc > 1 && counter >= 0 && fork() == 0)
        return execvp(argv[1], argv + 1);
    if (wait(&status) < 0 || read(counter, &count, sizeof count) < 0)
        return 1;
    fprintf(stderr, "%lld instructions\n", count);
    return status != 0;
}
