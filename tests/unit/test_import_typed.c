/* Tables as people type them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "helpers/reports.h"
#include "helpers/testing.h"
#include "machine/machine.h"
#include "qplot/import/load.h"

/* 2.5 s, 2 GFLOP and 32 GB. */
static void assert_is_the_triad(const char *text)
{
    struct qprof_report report = parse_report(text);

    if (report.row_count != 1 || fabs(report.rows->figure[QPROF_FLOPS] / 2e9 - 1) > 1e-9)
        fail_msg("misread: %s", text);
    assert_near(report.rows->figure[QPROF_SECONDS], 2.5, 1e-9);
    assert_near(report.rows->figure[QPROF_RAM_BYTES], 32e9, 1e-9);
    qprof_report_free(&report);
}

static void sheets_of_a_course_read_alike(void **state)
{
    static const char *const forms[] = {
        "Kernel,Time (s),GFLOP,DRAM traffic (GB)\ntriad,2.5,2,32\n",
        "name;Time [ms];MFLOP;Memory traffic [MB]\n;;;\ntriad;2500,0;2000;32000\n",
        "kernel,time,work,traffic\n,ms,GFLOP,GB\ntriad,2500,2,32\n",
        "Results\n```csv\nkernel,time_us,flops,bytes\ntriad,2.5e6,2e9,32e9\n```\nSo, it is slow.\n",
        "|Kernel|Time|FLOPs|Bytes|\n|-|-|-|-|\n| **triad** |2500 ms|2 GFLOP|32 GB|\n\nSlow.\n",
        "kernel   Time (s)   GFLOP/s   Bandwidth (GB/s)\ntriad    2.5        0.8       12.8\n",
        "# kernel time_s gflop_s ai\ntriad 2.5 0.8 0.0625\n",
        "# kernel, time, flops\nloop,TimeMs,flop_count,bytes read,bytes written\ntriad,2500,2e9,24e9,8e9\n",
        "kernel,flops,bytes,measured_gflops\ntriad,2e9,32e9,0.8\n",
        "kernel,seconds,GFLOP,bytes/flop\ntriad,2.5,2,16\nTotal,2.5,2,\n",
        "region,seconds,flops,ram_bytes,bytes,time_ms\ntriad,2.5,2e9,32e9,7,7\n",
        /* The other columns tell a count from a rate, and the unit of time. */
        "kernel,time_s,GFLOPS,GB,AI\ntriad,2.5,2,32,0.0625\n",
        "kernel,time_s,GFLOPs,GB,AI\ntriad,2.5,0.8,32,0.0625\n",
        "kernel,time_s,flops,GB/s,intensity\ntriad,2.5,8e8,12.8,0.0625\n",
        "kernel,time,GFLOP,GFLOP/s,bytes\ntriad,2500,2,0.8,32e9\n",
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(forms); i++)
        assert_is_the_triad(forms[i]);
}

static void any_choice_of_headings_and_units_gives_the_same_figures(void **state)
{
    static const struct {
        const char *name, *unit;
        double value;
    } choices[3][5] = {
        {{"Time", "s", 2.5},
         {"runtime", "ms", 2500},
         {"Elapsed time", "\u00b5s", 2.5e6},
         {"wall_time", "ns", 2.5e9},
         {"Duration", "sec", 2.5}},
        {{"Work", "GFLOP", 2},
         {"Performance", "MFLOP/s", 800},
         {"FLOPs", "flop", 2e9},
         {"Rate", "TFLOPS", 8e-4},
         {"DP work", "MFLOP", 2000}},
        {{"Traffic", "GiB", 32e9 / 0x1p30},
         {"DRAM bandwidth", "MB/s", 12800},
         {"Bytes", "kB", 32e6},
         {"AI", "FLOP/byte", 0.0625},
         {"Code balance", "B/FLOP", 16}},
    };
    static const char *const brackets[][2] = {{" (", ")"}, {" [", "]"}, {"_", ""}, {" in ", ""}};
    uint64_t seed = 22;

    (void)state;
    for (int i = 0; i < 500; i++) {
        char header[256] = "Kernel", units[128] = "\n", row[128] = "\ntriad", text[512];
        char separator = ",;\t|"[random_below(&seed, 4)];
        uint64_t place = random_below(&seed, 3), first = random_below(&seed, 3); /* of units; of columns */
        for (uint64_t column = first; column < first + 3; column++) {
            __auto_type choice = &choices[column % 3][random_below(&seed, 5)];
            const char *const *bracket = brackets[random_below(&seed, 4)];
            sprintf(strchr(header, 0), place ? "%c%s" : "%c%s%s%s%s", separator, choice->name, bracket[0],
                    choice->unit, bracket[1]);
            sprintf(strchr(units, 0), "%c%s", separator, choice->unit);
            sprintf(strchr(row, 0), "%c%.15g %s", separator, choice->value, place == 2 ? choice->unit : "");
        }
        snprintf(text, sizeof text, "%s%s%s\n", header, place == 1 ? units : "", row);
        assert_is_the_triad(text);
    }
}

static void intensity_and_rate_are_a_point_with_no_time(void **state)
{
    struct qprof_report report = parse_report("kernel,cores,AI,L2 AI,GFLOP/s\ntriad,4,0.5,0.25,3\n");
    const double *figure = report.rows->figure;

    (void)state;
    assert_true(isnan(figure[QPROF_SECONDS]) && figure[QPROF_THREADS] == 4);
    assert_near(figure[QPROF_FLOPS] / qprof_rate_seconds(&report, report.rows), 3e9, 1e-12);
    assert_near(figure[QPROF_FLOPS] / figure[QPROF_RAM_BYTES], 0.5, 1e-12);
    assert_near(figure[QPROF_FLOPS] / figure[QPROF_L2_BYTES], 0.25, 1e-12);
    qprof_report_free(&report);
}

static void rows_of_one_kernel_are_told_apart(void **state)
{
    struct qprof_report report = parse_report("kernel,N,AI,GFLOP/s\ngemm,64,1,2\ngemm,128,2,3\n");

    (void)state;
    assert_non_null(row_named(&report, "gemm N=128"));
    qprof_report_free(&report);
}

static void assumptions_and_omissions_are_said(void **state)
{
    static const char *const cases[][2] = {
        {"kernel,time,flops,ram_bytes\na,1,2,3\n", "\"time\" has no unit, and is read in seconds"},
        {"kernel,seconds,flops,bytes\na,1,2,3\n", "RAM is assumed"},
        {"kernel,seconds,flops,Memory (MB)\na,1,2,3\n", "is read as traffic"},
        {"kernel,time,flops,bytes,store_bytes\n,s,,GB,GB\na,1,2,3,1\n", "cannot be given in GB"},
        {"kernel,seconds,GFLOPS,ram_bytes\na,2,2,3\n", "\"GFLOPS\" is read as a rate"},
        {"kernel,seconds,flops,ram_bytes,Kerne\na,1,2,3,4\n", "leaves out the column \"Kerne\""},
        {"kernel,seconds,flops,ram_bytes\na,1,2,3\nTotal,1,2,3\n", "\"Total\" on line 3 is left out"},
        {"kernel,seconds,flops,ram_bytes\na,1,2,3\nb,3,2,3\nSum,4,4,6\nMean,2,2,3\n",
         "\"Mean\" on line 5 is left out"},
        {"kernel,seconds,flops,ram_bytes\na,1,2,3\nTotal,2,2,3\n", "kept as a region"},
        {"kernel,seconds,GFLOP,GFLOP/s,ram_bytes\na,1,2,7,3\n", "The columns disagree for \"a\""},
        {"kernel,seconds,flops,ram_bytes\na,1,2,3\nb,1,2,\n", "no point for \"b\""},
    };
    struct qprof_report clean = parse_report("region,seconds,flops,ram_bytes\na,1,2,3\n");

    (void)state;
    assert_null(clean.note);
    qprof_report_free(&clean);
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qprof_report report = parse_report(cases[i][0]);
        assert_non_null(report.note);
        assert_mentions(report.note, cases[i][1]);
        qprof_report_free(&report);
    }
}

static void what_cannot_be_settled_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"kernel,time_s,GFLOPs,GB\na,2,3,4\n", "may be a count or a rate"},
        {"kernel,time_s,flops,bytes\na,2,1.25,4e9\n", "too small to be in plain flops"},
        {"kernel,AI,FLOPS\na,2,2085\n", "too small to be in plain flops"},
        {"kernel,time_s,GFLOP,traffic\na,2,3,4\n", "has no unit"},
        {"kernel,time_s,time_ms,GFLOP,GB\na,2,3,4,5\n", "repeats another column"},
        {"kernel,Time (fortnights),GFLOP,GB\na,2,3,4\n", "not understood: \"Time (fortnights)\""},
        {"region,seconds,flops,ram_bytes\n,ms,,Gbit\na,2,3,4\n", "no column of traffic"},
        {"kernel,time_s,GFLOP,GB\na,2 GB,3,4\n", "does not suit its column"},
        {"kernel,time_s,flops,bytes,PAPI_L1_DCM\na,2,lots,4,5\n", "\"lots\" is not a number"},
        {"kernel,time_s,GFLOP/s\na,2,3\n", "no column of traffic"},
    };
    struct qprof_report report;
    struct qprof_error error;

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        if (qprof_report_parse(cases[i][0], strlen(cases[i][0]), "typed.csv", &report, &error) == 0)
            fail_msg("accepted: %s", cases[i][0]);
        assert_mentions(error.text, cases[i][1]);
    }
}

static void machine_files_use_the_same_words(void **state)
{
    static const char *const cases[][2] = {
        {"ceiling,value,Units\nram,35000,MB/s\nflops_dp,2,TFLOP/s\n", ""},
        {"ceiling;value;Einheit\nram;35000;MB/s\nflops_dp;2;TFLOPS\n", ""},
        {"Roof,Value\nDRAM bandwidth (MB/s),35000\nPeak FP64,2 TFLOP/s\n", ""},
        {"name,GB/s,TFLOP/s\nDRAM,35,\nPeak DP,,2\n", ""},
        {"Machine,Peak GFLOP/s,DRAM bandwidth (GB/s)\nours,2000,35\n", "taken for double precision"},
        {"ceiling,value,unit\nl2,,GB/s\nram,35,GB/s\nflops_dp,2000,\n", "\"l2\" has no value"},
        {"```json\n{\"ceilings\": {\"ram\": 35, \"flops_dp\": 2000}}\n```\n", ""},
        {"ceiling,value,colour\nram,35,red\nflops_dp,2000,blue\n", "\"colour\" is left out"},
        {"{\"ceilings\": {\"ram\": \"35000 MB/s\", \"flops_dp\": \"2 TFLOPS\"}}", ""},
    };
    struct qprof_machine *machine;
    struct qprof_error error;

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        if (qprof_machine_parse(cases[i][0], strlen(cases[i][0]), "node.csv", &machine, &error) < 0)
            fail_msg("%s: %s", cases[i][0], error.text);
        assert_near(machine->roofs->value[QPROF_BANDWIDTH + QPROF_RAM], 35, 1e-12);
        assert_near(machine->roofs->value[QPROF_PEAK_DP], 2000, 1e-12);
        assert_true(*cases[i][1] ? strstr(machine->assumed, cases[i][1]) != NULL : !*machine->assumed);
        free(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sheets_of_a_course_read_alike),
        cmocka_unit_test(any_choice_of_headings_and_units_gives_the_same_figures),
        cmocka_unit_test(intensity_and_rate_are_a_point_with_no_time),
        cmocka_unit_test(rows_of_one_kernel_are_told_apart),
        cmocka_unit_test(assumptions_and_omissions_are_said),
        cmocka_unit_test(what_cannot_be_settled_is_refused),
        cmocka_unit_test(machine_files_use_the_same_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
