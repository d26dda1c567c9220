/* The forms of qplot's results, and numbers as people read them. An unknown (NAN) is "-". */
#pragma once

#include "base/text.h"

/* Of standard output, and of pictures. The first of each is the default. */
enum qplot_format {
    QPLOT_FORMAT_TABLE,
    QPLOT_FORMAT_CSV,
    QPLOT_FORMAT_JSON,
};

enum qplot_picture {
    QPLOT_PICTURE_SVG,
    QPLOT_PICTURE_PNG,
    QPLOT_PICTURE_PDF,
    QPLOT_PICTURE_TERMINAL,
};

enum qplot_unit {
    QPLOT_NUMBER,  /* three digits: 0.174, 12.3, 1520 */
    QPLOT_COUNT,   /* 16, 40960, 1.34e+09 */
    QPLOT_PERCENT, /* of a fraction: 68% */
    QPLOT_SECONDS, /* 12.3 ms */
    QPLOT_BYTES,   /* 2.17 GB, in powers of ten */
    QPLOT_FACTOR,  /* 1.5x */
};

/* Returned by value, so that qplot_quantity(...).text can be an argument of printf. */
struct qplot_quantity {
    char text[QPROF_NUMBER_SIZE];
};

struct qplot_quantity qplot_quantity(double value, enum qplot_unit unit);

/* For programs: nine significant digits or a whole number in full; "" if unknown or infinite. */
struct qplot_quantity qplot_plain_number(double value);

/* The text alone, valid until the end of the statement. */
#define QPLOT_FIGURE(value) (qplot_quantity(value, QPLOT_NUMBER).text)
#define QPLOT_SHARE(value) (qplot_quantity(value, QPLOT_PERCENT).text)
#define QPLOT_DURATION(value) (qplot_quantity(value, QPLOT_SECONDS).text)
#define QPLOT_SIZE(value) (qplot_quantity(value, QPLOT_BYTES).text)
#define QPLOT_TIMES(value) (qplot_quantity(value, QPLOT_FACTOR).text)
