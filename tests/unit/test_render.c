/* Numbers, text, tables, and the layout of pictures. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "helpers/analysing.h"
#include "helpers/reports.h"
#include "helpers/testing.h"
#include "qplot/present/outputs.h"
#include "qplot/render/chart.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

static void words_quantities(void **state)
{
    (void)state;
    assert_string_equal(QPLOT_FIGURE(0.17407), "0.174");
    assert_string_equal(QPLOT_FIGURE(9.9996), "10.0");
    assert_string_equal(QPLOT_FIGURE(-1520.4), "-1520");
    assert_string_equal(QPLOT_FIGURE(NAN), "-");
    assert_string_equal(QPLOT_SHARE(0.68), "68%");
    assert_string_equal(QPLOT_SHARE(0.004), "0.4%");
    assert_string_equal(QPLOT_DURATION(0.99996), "1.00 s");
    assert_string_equal(QPLOT_DURATION(0.0123), "12.3 ms");
    assert_string_equal(QPLOT_SIZE(512), "512 B");
    assert_string_equal(QPLOT_SIZE(2.17e9), "2.17 GB");
    assert_string_equal(QPLOT_TIMES(1.5), "1.50x");
}

static void plain_numbers_keep_nine_digits(void **state)
{
    uint64_t seed = 1;
    (void)state;

    for (int i = 0; i < 50000; i++) {
        double value = pow(10, (double)random_below(&seed, 3000000) / 1e5 - 12) * (i % 2 ? 1 : -1);
        assert_near(strtod(qplot_plain_number(value).text, NULL), value, 5.1e-9);
    }
    assert_string_equal(qplot_plain_number(0.25).text, "0.25");
    assert_string_equal(qplot_plain_number(99.9999999999).text, "100");
    assert_string_equal(qplot_plain_number(INFINITY).text, "");
}

static void any_bytes_become_one_line_that_fits(void **state)
{
    static const char *const pieces[] = {"a",        " ",      "\n",      "\033[1m", "\xff",
                                         "\xe6\x97", "\u65e5", "e\u0301", "\u202e"};
    uint64_t seed = 2;
    (void)state;

    for (int i = 0; i < 2000; i++) {
        char text[200] = "", *end = text;
        for (uint64_t count = random_below(&seed, 30); count > 0; count--)
            end = stpcpy(end, pieces[random_below(&seed, 9)]);
        size_t columns = 4 + random_below(&seed, 30);
        char *printable = qplot_printable(text, columns), *again = qplot_printable(printable, 0);
        assert_true(qplot_text_width(printable) <= columns);
        assert_null(strpbrk(printable, "\n\033\xff"));
        assert_string_equal(again, printable);
        free(again);
        free(printable);
    }
}

static char *small_table(enum qplot_format format)
{
    static const struct qplot_column columns[] = {
        {"name", "name", 0, false}, {"share", "of\nrun", QPLOT_PERCENT, false}, {"spare", "spare", 0, true}};
    struct qprof_buffer text;
    struct qplot_table *table = qplot_table_begin(qplot_string_begin(&text), format, columns, 3);

    qplot_table_text(table, "=a,\"b\"");
    qplot_table_marked(table, "~", 0.5);
    qplot_table_number(table, NAN);
    qplot_table_end(table);
    return qplot_string_end(&text);
}

static void prints_a_table_in_each_format(void **state)
{
    static const char *const expected[] = {
        [QPLOT_FORMAT_TABLE] = "          of\nname     run\n=a,\"b\"  ~50%\n",
        [QPLOT_FORMAT_CSV] = "name,share,spare\n\"'=a,\"\"b\"\"\",0.5,\n",
        [QPLOT_FORMAT_JSON] = "[\n  {\"name\": \"=a,\\\"b\\\"\", \"share\": 0.5, \"spare\": null}\n]\n",
    };
    (void)state;

    for (enum qplot_format format = 0; format <= QPLOT_FORMAT_JSON; format++) {
        char *text = small_table(format);
        assert_string_equal(text, expected[format]);
        free(text);
    }
}

static void a_wide_table_loses_no_number(void **state)
{
    struct qplot_column columns[30];
    struct qprof_buffer text;
    (void)state;

    for (size_t i = 0; i < 30; i++)
        columns[i] = (struct qplot_column){.heading = "heading", .unit = QPLOT_COUNT};
    struct qplot_table *table = qplot_table_begin(qplot_string_begin(&text), QPLOT_FORMAT_TABLE, columns, 30);
    qplot_table_text(table, "a name that is too long to be shown whole beside so many columns");
    for (int i = 1; i < 30; i++)
        qplot_table_number(table, 1000 + i);
    qplot_table_end(table);

    char *printed = qplot_string_end(&text);
    for (int i = 1; i < 30; i++)
        assert_mentions(printed, qplot_plain_number(1000 + i).text);
    for (const char *line = printed; *line; line = strchr(line, '\n') + 1)
        assert_true(strcspn(line, "\n") <= QPLOT_COLUMNS);
    free(printed);
}

struct box {
    double left, right, y;
};

/* The axes are in pixels, so the script's positions are too. */
static size_t label_boxes(const struct qplot_chart *chart, const char *script, struct box *boxes)
{
    double width = qplot_chart_text_width(chart, "some region");
    size_t count = 0;

    for (char *at = strstr(script, "\"some region\" at "); at; at = strstr(at, "\"some region\" at ")) {
        double x = strtod(at + strlen("\"some region\" at "), &at), y = strtod(at + 1, &at);
        double left = x - (at[1] == 'l' ? 0 : at[1] == 'c' ? width / 2 : width);
        boxes[count++] = (struct box){left, left + width, y};
    }
    return count;
}

static void labels_neither_collide_nor_cover_points(void **state)
{
    enum {
        POINTS = 30
    };
    struct qplot_gallery *gallery = qplot_gallery_new("unused", QPLOT_PICTURE_SVG);
    struct qplot_chart chart = {.x.high = 1, .y.high = 1};
    struct qplot_pixel points[POINTS];
    struct box boxes[POINTS];
    uint64_t seed = 3;
    (void)state;

    qplot_chart_begin(&chart,
                      qplot_gallery_add(gallery, "labels", "Labels", QPLOT_CHART_WIDTH, QPLOT_CHART_HEIGHT));
    chart.x = (struct qplot_axis){.low = chart.low.x, .high = chart.high.x};
    chart.y = (struct qplot_axis){.low = chart.low.y, .high = chart.high.y};
    for (int i = 0; i < POINTS; i++) { /* the first ten coincide */
        points[i] = i < 10 ? (struct qplot_pixel){300, 300}
                           : (struct qplot_pixel){400 + (double)random_below(&seed, 300),
                                                  200 + (double)random_below(&seed, 200)};
        qplot_chart_reserve_point(&chart, points[i]);
    }
    for (int i = 0; i < POINTS; i++)
        assert_true(qplot_chart_label(&chart, points[i].x, points[i].y, "some region"));
    fflush(chart.drawing->script);
    assert_int_equal(label_boxes(&chart, chart.drawing->commands.text, boxes), POINTS);
    for (int i = 0; i < POINTS; i++) {
        for (int j = 0; j < POINTS; j++) {
            assert_false(i != j && boxes[i].left < boxes[j].right && boxes[j].left < boxes[i].right &&
                         fabs(boxes[i].y - boxes[j].y) < 11);
            assert_false(points[j].x > boxes[i].left && points[j].x < boxes[i].right &&
                         fabs(points[j].y - boxes[i].y) < 8);
        }
    }
    qplot_chart_end(&chart);
    qplot_gallery_free(gallery);
}

static void axes_hold_every_point(void **state)
{
    struct analysed *analysed =
        analyse("region,threads,seconds,flops,l1_bytes,ram_bytes\n"
                "slow,1,1e3,1e3,1e6,1e6\nfast,4,1e-6,1e9,1,0\ncopy,4,1,0,1e9,1e9\ntimed,1,1,,,\n",
                ROUND_MACHINE);
    struct qplot_selection selection = {&analysed->analysis, "typed.csv",
                                        (const struct qplot_codelet **)analysed->analysis.ranked, 4};
    (void)state;

    for (enum qplot_picture format = 0; format <= QPLOT_PICTURE_TERMINAL; format += QPLOT_PICTURE_TERMINAL) {
        struct qplot_gallery *gallery = qplot_gallery_new("unused", format);
        qplot_draw_analysis(gallery, &selection, 0);
        assert_int_equal(gallery->drawings[0]->hover_count,
                         2 * 2 + 2); /* two levels of two, and two at the margin */
        for (size_t i = 0; i < gallery->drawing_count; i++) {
            const struct qplot_drawing *drawing = gallery->drawings[i];
            for (const struct qplot_hover *hover = drawing->hovers;
                 hover < drawing->hovers + drawing->hover_count; hover++)
                assert_true(hover->x > 0 && hover->x < drawing->width && hover->y > 0 &&
                            hover->y < drawing->height - 60);
        }
        qplot_gallery_free(gallery);
    }
    analysed_free(analysed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_quantities),
        cmocka_unit_test(plain_numbers_keep_nine_digits),
        cmocka_unit_test(any_bytes_become_one_line_that_fits),
        cmocka_unit_test(prints_a_table_in_each_format),
        cmocka_unit_test(a_wide_table_loses_no_number),
        cmocka_unit_test(labels_neither_collide_nor_cover_points),
        cmocka_unit_test(axes_hold_every_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
