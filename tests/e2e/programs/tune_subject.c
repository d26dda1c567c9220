/* A program whose CPU time is set by macros and variables, so that tests of qplot tune need no quiet machine.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void work(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void write_file(const char *path, const char *mode, double value)
{
    FILE *file = fopen(path, mode);

    if (!file)
        exit(3);
    fprintf(file, "%.17g\n", value);
    fclose(file);
}

int main(int argc, char **argv)
{
    const char *habit = argc > 1 ? argv[1] : "";
    long milliseconds = getenv("HALF") ? 16 : 32;
    volatile double third = 1.0 / 3, three = 3, one = 1;
    double sum = 42, in_file = 7;

#if defined __OPTIMIZE__ || defined FAST
    milliseconds /= 4;
#endif
#ifdef SLOW
    milliseconds *= 2;
#endif
#ifdef BROKEN
#error on purpose
#endif
#ifdef CRASH
    raise(SIGSEGV);
#endif
#ifdef HANG
    pause();
#endif
#ifdef WRONG
    sum++;
#endif
#ifdef NEARLY
    sum += 1e-6;
#endif
#ifdef WRONG_FILE
    in_file++;
#endif
    work(milliseconds);
    if (strcmp(habit, "random") == 0)
        sum = getpid();
    for (int rank = 0; strcmp(habit, "ranks") == 0 && rank < 11; rank++)
        printf("part %c gives %.1f\n", 'a' + (rank + getpid()) % 11, in_file);
    if (strcmp(habit, "residual") == 0)
        printf("residual %g\n", (third * three - one) * atof(argv[2]));
    if (strcmp(habit, "input") == 0 && scanf("%lf", &sum) != 1)
        return 4;
    if (strcmp(habit, "files") == 0) {
        write_file("result.txt", "w", in_file);
        write_file(argv[2], "a", 1);
    }
    if (strcmp(habit, "silent") != 0)
        printf("sum %.7f\nElapsed time = %ld (ms)\n%f\n", sum, milliseconds,
               (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
