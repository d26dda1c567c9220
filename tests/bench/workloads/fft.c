/* FFTW's complex transform of 2^18 points. */
#define ROUNDS 80
#include "workload.h"

#include <fftw3.h>

enum {
    N = 1 << 18
};
static fftw_complex *out;
static fftw_plan plan;

static void set_up(void)
{
    fftw_complex *in = fftw_alloc_complex(N);

    out = fftw_alloc_complex(N);
    plan = fftw_plan_dft_1d(N, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int i = 0; i < N; i++)
        in[i][0] = in[i][1] = i % 7;
}

static double run_once(void)
{
    fftw_execute(plan);
    return out[0][0];
}
