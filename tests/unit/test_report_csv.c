#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/files.h"
#include "base/text.h"
#include "helpers/reports.h"
#include "helpers/testing.h"
#include "qplot/import/load.h"
#include "report/csv.h"

#define HEADER "region,seconds,flops,ram_bytes\n"

static char *csv_of(const struct qprof_report *report)
{
    struct qprof_buffer buffer;

    assert_int_equal(qprof_buffer_open(&buffer), 0);
    assert_int_equal(qprof_buffer_close(&buffer, qprof_write_csv(buffer.out, report, QPROF_LAYOUT_REPORT)),
                     0);
    return buffer.text;
}

static void numbers_come_back_as_the_c_library_reads_them(void **state)
{
    uint64_t seed = 1;
    char text[QPROF_NUMBER_SIZE];
    double back;

    (void)state;
    for (int i = 0; i < 20000; i++) {
        double value = ldexp((double)(random_next(&seed) >> random_below(&seed, 64)),
                             (int)random_below(&seed, 120) - 90);
        qprof_format_number(value, text);
        assert_true(qprof_parse_number(text, &back));
        assert_true(back == strtod(text, NULL));
        assert_near(back, value, value == trunc(value) && value < 1e24 ? 0 : 6e-9);
    }
    const char *refused[] = {"", ".", "1e", "0x10", "inf", "nan", "1e999", "1.2.3", " 1", "1,5"};
    for (size_t i = 0; i < QPROF_COUNT_OF(refused); i++)
        assert_false(qprof_parse_number(refused[i], &back));
}

static void any_name_survives_and_none_is_a_formula(void **state)
{
    static const char *const pieces[] = {"'", "=", "+", "-", "@", " ", "\t", "\r",     "\n",     "\"",
                                         ",", ";", "#", "0", "7", ".", "e",  "region", "\u00e9", "`_^{}"};
    struct qprof_report report = {0};
    uint64_t seed = 2;

    (void)state;
    for (int i = 0; i < 5000; i++) {
        char name[64] = "", *end = name;
        for (uint64_t length = random_below(&seed, 6); length > 0; length--)
            end = stpcpy(end, pieces[random_below(&seed, QPROF_COUNT_OF(pieces))]);
        qprof_set_text(&add_timed_row(&report, name, 1, 1)->parent, name);
    }
    char *csv = csv_of(&report);
    struct qprof_report back = parse_report(csv);
    struct qprof_sheet table;
    assert_int_equal(qprof_sheet_read(csv, strlen(csv), "", qprof_is_region_heading, &table, NULL), 0);
    assert_int_equal(back.row_count, report.row_count);
    for (size_t i = 0; i < report.row_count; i++) {
        assert_string_equal(back.rows[i].region, report.rows[i].region);
        assert_string_equal(back.rows[i].parent, report.rows[i].region);
        assert_null(strchr("=+-@\t\r", *qprof_sheet_cell(&table, i + 1, 0)));
    }
    qprof_sheet_free(&table);
    qprof_report_free(&back);
    qprof_report_free(&report);
    free(csv);
}

static void every_figure_and_event_survives(void **state)
{
    const char *events[] = {"perf::PAGE-FAULTS", "INSTRUCTIONS", "instructions", "a,b"};
    struct qprof_report report = {.foreign_caches = true};
    struct qprof_row *row = add_timed_row(&report, "bad\xff", 1, 1);

    (void)state;
    for (enum qprof_figure i = 0; i < QPROF_FIGURE_COUNT; i++)
        row->figure[i] = i + 0.125;
    /* Only the files of passes have these. */
    row->figure[QPROF_LONGEST_PREEMPTED] = row->figure[QPROF_TARGET_CONSTRUCTS] =
        row->figure[QPROF_DRIVER_CALLS] = NAN;
    for (int i = 0; i < 4; i++) {
        assert_int_equal(qprof_report_add_event(&report, events[i]), i);
        row->events[i] = 1000 + i;
    }
    char *csv = csv_of(&report);
    struct qprof_report back = parse_report(csv);
    assert_memory_equal(row_named(&back, "bad\\xff")->figure, row->figure, sizeof row->figure);
    assert_int_equal(back.event_count, 4);
    for (int i = 0; i < 4; i++)
        assert_true(strcmp(back.event_names[i], events[i]) == 0 && back.rows[0].events[i] == 1000 + i);
    assert_true(back.foreign_caches);
    qprof_report_free(&back);
    qprof_report_free(&report);
    free(csv);
}

static void assert_is_the_triad(struct qprof_report report)
{
    assert_int_equal(report.row_count, 1);
    assert_near(row_named(&report, "triad")->figure[QPROF_SECONDS], 1.25, 0);
    assert_near(report.rows[0].figure[QPROF_FLOPS], 2e6, 1e-15);
    assert_near(report.rows[0].figure[QPROF_RAM_BYTES], 32000, 1e-15);
    assert_true(isnan(report.rows[0].figure[QPROF_L1_BYTES]));
    qprof_report_free(&report);
}

static void typed_and_saved_forms_read_alike(void **state)
{
    static const char *const forms[] = {
        HEADER "triad,1.25,2e6,32000",
        "RAM Bytes, FLOPS ,Region,Seconds\r\r 32000 , 2000000, triad ,1.250\r",
        "\xef\xbb\xbfMy "
        "results;;;\r\n;;;\r\nregion;seconds;flops;ram_bytes\r\ntriad;1,25;2,00E+06;32.000\r\n;;;\r\n",
        "sep=;\nregion;seconds;flops;ram_bytes;;\ntriad;1,250;2\u202f000\u202f000;32'000;;\n",
        "region\tseconds\tflops\tram_bytes\tl1_bytes\tremark\ntriad\t1.25\t20,00,000\t32,000\tN/A\tfast, "
        "says \"Ann\"\n",
        "# one region, typed\n" HEADER "# comment\n\"triad\",\"1,25\",\"2.000.000\",32000\n" HEADER,
        "region,seconds,gflops,core_cycles,ram_bytes_per_cycle\ntriad,1.25,0.0016,1000,32\n",
        "region,seconds,flops_dp,flops_sp,ram_bytes\ntriad,1.25,1.5e6,5e5,32000\n",
        "| region | seconds | flops | DRAM bytes |\n|:--|--:|---|---|\n| triad | 1.25 | 2e6 | 32000 |\n",
    };
    static const char ascii[] = "region\tseconds\tflops\tram_bytes\r\ntriad\t1.25\t2e6\t32000\r\n";
    char utf16[2 * sizeof ascii] = "\xff\xfe";
    struct qprof_report report;

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(forms); i++)
        assert_is_the_triad(parse_report(forms[i]));
    for (size_t i = 0; ascii[i]; i++)
        utf16[2 + 2 * i] = ascii[i];
    assert_int_equal(qprof_report_parse(utf16, sizeof utf16, "typed.csv", &report, NULL), 0);
    assert_is_the_triad(report);
}

static void a_closing_sum_is_no_region(void **state)
{
    struct qprof_report summed = parse_report(HEADER "a,0.1,2,3\nb,0.2,2,3\nTotal,0.3,4,6\n");
    struct qprof_report measured = parse_report(HEADER "a,0.1,2,3\nb,0.2,2,3\nTotal,0.31,4,6\n");
    struct qprof_report kernel = parse_report(HEADER "a,1,2,3\nb,1,2,3\nsum,2,1,8\n");

    (void)state;
    assert_int_equal(summed.row_count, 2);
    assert_int_equal(measured.row_count, 3);
    assert_int_equal(kernel.row_count, 3);
    qprof_report_free(&kernel);
    qprof_report_free(&summed);
    qprof_report_free(&measured);
}

static void mistakes_are_named_with_their_place(void **state)
{
    static const char *const mistakes[][2] = {
        {"title\r\n\r\n" HEADER "\"two\nlines\",1,2,3\r\nb,1,lots,3\n",
         "typed.csv: line 6, column 3 (flops): \"lots\" is not a number"},
        {HEADER "a,1.5 days,2,3\n", "line 2, column 2 (seconds)"},
        {HEADER "a,-1,2,3\n", "is negative"},
        {HEADER "a,1,1e300,3\n", "check its exponent"},
        {HEADER "a,1,inf,3\n", "is not a number"},
        {HEADER "a,1,\"1,23,4\",3\n", "is not a number"},
        {HEADER "a,1,\"1,234\",3\n", "decimal mark or a thousands mark"},
        {"region;seconds;flops;ram_bytes\na;1.234;2;3\n", "decimal mark or a thousands mark"},
        {HEADER "a,1,5,2,3\n", "line 2, column 5: the header has only 4 columns"},
        {HEADER "a,1,2\n", "line 2, column 4 (ram_bytes): the row ends early"},
        {HEADER "a,1,2,3\n\"b,1,2,3\nc,1,2,3\n", "line 3, column 1: a double quote is never closed"},
        {HEADER ",1,2,3\n", "name the region"},
        {HEADER "caf\xe9,1,2,3\n", "line 2 is not UTF-8"},
        {"region,sekunden,flops,ram_bytes\n", "no column \"seconds\""},
        {"region,seconds,flops,FLOPS,ram_bytes\na,1,2,3,4\n", "repeats another column"},
        {"region,l2_source,qprof_format\na,guess,1\n", "is no source"},
        {"region,l2_source,qprof_format\na,guess,2\n", "update qprof"},
        {"region,cpu,qprof_format\na,Xeon,1\nb,EPYC,1\n", "line 3, column 2 (cpu)"},
        {"region,seconds,flops,l1_bytes,coverage\na,1,2,3,68\n", "write 0.68 or 68%"},
        {"region,seconds,flops,l1_bytes_per_cycle\na,1,2,3\n", "is a rate with no cycles"},
        {"name,value\n", "no header row with a column \"region\""},
        {"PK\3\4\x80", "workbook"},
        {"", "is empty"},
    };
    struct qprof_report report;
    struct qprof_error error;

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(mistakes); i++) {
        assert_true(qprof_report_parse(mistakes[i][0], strlen(mistakes[i][0]), "typed.csv", &report, &error) <
                    0);
        assert_mentions(error.text, mistakes[i][1]);
    }
}

static void capes_rates_become_amounts(void **state)
{
    static const char *const tables[] = {
        "Name,time_s,Rate[Fp]_GFLOP/s,Rate[RAM]_GB/s,memlevel\ntriad,1.25,0.0016,2.56E-05,RAM\n",
        "Name,time_s,Rate[Fp]_GFLOP/s,Rate[RAM]_GB/s\n,s,,\ntriad,1.25,0.0016,2.56E-05\nTotal,,,\n",
        "Name,NumCores,Time[Loop]_s,Rate[RAM]_GB/s,Rate[Fp]_GFLOP/s\ntriad,1,1.25,2.56E-05,0.0016\n",
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(tables); i++)
        assert_is_the_triad(parse_report(tables[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_back_as_the_c_library_reads_them),
        cmocka_unit_test(any_name_survives_and_none_is_a_formula),
        cmocka_unit_test(every_figure_and_event_survives),
        cmocka_unit_test(typed_and_saved_forms_read_alike),
        cmocka_unit_test(a_closing_sum_is_no_region),
        cmocka_unit_test(mistakes_are_named_with_their_place),
        cmocka_unit_test(capes_rates_become_amounts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
