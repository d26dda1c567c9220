/* A sparse matrix in compressed rows, scattered about its diagonal, times a vector. */
#define ROUNDS 30
#include "workload.h"

enum {
    ROWS = 300000,
    MOST_IN_ROW = 28,
    BAND = 20000
};
static int *row_start, *column;
static double *value, *x, *y;

static void set_up(void)
{
    row_start = allocate(ROWS + 1, sizeof *row_start);
    column = allocate((size_t)ROWS * MOST_IN_ROW, sizeof *column);
    for (int row = 0; row < ROWS; row++) {
        row_start[row + 1] = row_start[row] + MOST_IN_ROW - (int)(next_random() % 16);
        for (int at = row_start[row]; at < row_start[row + 1]; at++)
            column[at] = (int)((row + next_random() % BAND) % ROWS);
    }
    value = numbers((size_t)row_start[ROWS]);
    x = numbers(ROWS);
    y = numbers(ROWS);
}

static double run_once(void)
{
    for (int row = 0; row < ROWS; row++) {
        double sum = 0;
        for (int at = row_start[row]; at < row_start[row + 1]; at++)
            sum += value[at] * x[column[at]];
        y[row] = sum;
    }
    return y[ROWS / 2];
}
