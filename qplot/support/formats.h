/* The forms that qplot's results can take. The first of each is the default. */
#ifndef QPLOT_SUPPORT_FORMATS_H
#define QPLOT_SUPPORT_FORMATS_H

/* Of standard output. */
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

#endif
