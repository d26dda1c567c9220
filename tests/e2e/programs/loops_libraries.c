/* Work for OpenBLAS and FFTW.
 *
 * usage: loops_libraries MATRIX_ORDER TRANSFORMS */
#include <stdlib.h>

#include <cblas.h>
#include <fftw3.h>

enum {
    POINTS = 4096,
};

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int n = (int)strtol(argv[1], NULL, 10);
    double *a = calloc((size_t)n * n, sizeof *a), *c = calloc((size_t)n * n, sizeof *c);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, a, n, 0, c, n);

    static fftw_complex in[POINTS], out[POINTS];
    fftw_plan plan = fftw_plan_dft_1d(POINTS, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        fftw_execute(plan);
    fftw_destroy_plan(plan);
    free(a);
    free(c);
    return 0;
}
