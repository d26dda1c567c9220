/* Exercise 5. Sums down the columns of a 256 x 512 matrix, stored in rows of the length that you give. */
#include <stdio.h>
#include <stdlib.h>

#include <qprof.h>

enum {
    ROWS = 256,
    COLUMNS = 512,
    LONGEST_ROW = 1024,
};

static _Alignas(64) double matrix[ROWS * LONGEST_ROW];

__attribute__((noinline)) static double column_sum(long column, long row_length)
{
    double sum = 0;

    for (long row = 0; row < ROWS; row++)
        sum += matrix[row * row_length + column];
    return sum;
}

int main(int argc, char **argv)
{
    long row_length = argc > 1 ? strtol(argv[1], NULL, 10) : COLUMNS;
    static double sums[COLUMNS];

    if (row_length < COLUMNS || row_length > LONGEST_ROW) {
        fputs("usage: columns [ROW_LENGTH], from 512 to 1024\n", stderr);
        return 2;
    }
    for (long i = 0; i < ROWS * row_length; i++)
        matrix[i] = 1;

    QPROF_BEGIN("columns");
    for (int pass = 0; pass < 50; pass++)
        for (long column = 0; column < COLUMNS; column++)
            sums[column] += column_sum(column, row_length);
    QPROF_ITERATIONS(50 * ROWS * COLUMNS);
    QPROF_END("columns");

    printf("sums[0] = %g\n", sums[0]);
    return 0;
}
