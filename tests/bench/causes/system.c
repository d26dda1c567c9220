/* Time that goes to the kernel, or to waiting. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pair.h"

APART void step(long n, double *u, double *kept)
{
    double *flux = CURED ? kept : malloc(n * sizeof *flux);
    for (long i = 0; i < n; i++)
        flux[i] = 0.5 * u[i] * u[i];
    for (long i = 1; i < n; i++)
        u[i] -= 0.01 * (flux[i] - flux[i - 1]);
    if (!CURED)
        free(flux);
}

// scratch_array | page faults | keep the buffer | gcc -O2 -g
APART double scratch_array(void)
{
    long n = input(4500000);
    double *u = numbers(n), *kept = numbers(CURED ? n : 1);
    MEASURE(16, step(n, u, kept));
    return checksum(u, n);
}

APART void fill(long n, double *u)
{
    for (long i = 0; i < n; i++)
        u[i] = 0.5 * (double)i;
}

// first_touch | page faults | huge pages | gcc -O2 -g
APART double first_touch(void)
{
    long n = input(20L << 20);
    double *u = aligned_alloc(2 << 20, n * 8);
    madvise(u, n * 8, CURED ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    MEASURE(1, fill(n, u));
    double sum = checksum(u, n);
    free(u);
    return sum;
}

APART double bin_values(long n, double *kept)
{
    double *bins = CURED ? memset(kept, 0, n * 8) : calloc(n, 8), sum = 0;
    for (long i = 0; i < n; i++)
        bins[i] += (double)(i & 3);
    for (long i = 0; i < n; i += 61)
        sum += bins[i];
    if (!CURED)
        free(bins);
    return sum;
}

// cleared_bins | page faults | keep the buffer | clang -O2 -g
APART double cleared_bins(void)
{
    long n = input(6000000);
    double *kept = numbers(CURED ? n : 1), sum = 0;
    MEASURE(12, sum += bin_values(n, kept));
    return sum;
}

APART void save(long n, const double *values, FILE *file)
{
    for (long i = 0; i < n; i++) {
        fwrite(&values[i], sizeof *values, 1, file);
        if (!CURED)
            fflush(file);
    }
}

// flush_each | system | buffer the output | gcc -O2
APART double flush_each(void)
{
    long n = input(1000);
    double *values = numbers(n);
    FILE *file = fopen("/dev/null", "w");
    MEASURE(600, save(n, values, file));
    return fclose(file);
}

APART long read_records(int file, long n)
{
    char buffer[16 * 256];
    long sum = 0, each = CURED ? 256 : 1;
    for (long i = 0; i < n; i += each) {
        long got = pread(file, buffer, 16 * each, i * 16);
        for (long at = 0; at < got; at += 16)
            sum += buffer[at] + 1;
    }
    return sum;
}

// small_reads | system | read in blocks | clang -O2 -g
APART double small_reads(void)
{
    int file = open("/dev/zero", O_RDONLY);
    long sum = 0;
    MEASURE(100, sum += read_records(file, 4096));
    close(file);
    return (double)sum;
}

APART void log_values(long n, const double *values, int file)
{
    char buffer[65536];
    long used = 0;
    for (long i = 0; i < n; i++) {
        used += snprintf(buffer + used, 64, "%ld %g\n", i, values[i]);
        if (!CURED || used > 65000 || i == n - 1)
            used -= write(file, buffer, used);
    }
}

// unbuffered_log | system | buffer the output | gcc -O2 -g
APART double unbuffered_log(void)
{
    long n = input(80000);
    double *values = numbers(n);
    int file = fileno(tmpfile());
    MEASURE(1, log_values(n, values, file));
    return (double)lseek(file, 0, SEEK_CUR);
}

APART void relax(long n, double *restrict u)
{
    for (long i = 0; i < n; i++)
        u[i] = u[i] * 0.5 + 1;
}

// throttled | waiting | do not sleep | clang -O2 -g
APART double throttled(void)
{
    long n = input(1000000);
    double *u = numbers(n);
    MEASURE(60, relax(n, u); if (!CURED) usleep(1000));
    return checksum(u, n);
}
