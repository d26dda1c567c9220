/* Output that holds no roofline that qplot can read, known by its own words. */
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "qplot/import/reader.h"

#define ADVISORS_HEADING "Function Call Sites and Loops"
#define MEASURE "measure with `qplot run -- COMMAND`"
#define OR_TYPE ", or type a table with the columns region,seconds,flops,ram_bytes"

enum {
    SEARCHED_BYTES = 1 << 20
};

static const struct tool {
    const char *what;
    const char *signs[7];
    const char *remedy;
} tools[] = {
    {"Intel Advisor's output",
     {"Intel(R) Advisor", "Intel Advisor", "Intel\u00ae Advisor", ADVISORS_HEADING, "Self GFLOPS",
      "self_gflops"},
     "copy its columns Self GFLOPS and Self AI to a table headed kernel,GFLOP/s,L1 intensity, or " MEASURE},
    {"the output of perf stat",
     {"Performance counter stats for", "task-clock", "<not counted>", "<not supported>", "\"counter-value\"",
      ",100.00,", "seconds time elapsed"},
     "which of its events are flops and bytes depends on the CPU, so " MEASURE OR_TYPE},
    {"PAPI's output",
     {"PAPI_", "papi_version", "real_time_nsec"},
     "PAPI_DP_OPS or PAPI_SP_OPS are the flops, but its cache events are not all of the traffic, so " MEASURE
         OR_TYPE},
    {"the text of Nsight Compute",
     {"==PROF==", "Section: GPU Speed Of Light", "Section: Command line profiler",
      "\"Metric Name\",\"Metric Unit\""},
     "write its CSV for each launch with `ncu --set roofline --page raw --csv PROGRAM`"},
    {"nvprof's output",
     {"NVPROF is profiling", "Profiling result:", "flop_count_"},
     "profile with `ncu --set roofline --page raw --csv PROGRAM`" OR_TYPE},
    {"LIKWID's output",
     {"CPU type:", "likwid-"},
     "it has none of the tables of likwid-perfctr; run that with -g MEM_DP, and keep all of its output"},
    {"a machine's description",
     {"\"qprof_machine\"", "\"empirical\"", "<topology", "ceiling,"},
     "give it with --machine, beside a report"},
};

int qplot_name_other_tool(const char *text, const char *name, struct qprof_error *error)
{
    size_t size = strnlen(text, SEARCHED_BYTES);

    for (const struct tool *tool = tools; tool < tools + QPROF_COUNT_OF(tools); tool++)
        for (size_t i = 0; i < QPROF_COUNT_OF(tool->signs) && tool->signs[i]; i++)
            if (memmem(text, size, tool->signs[i], strlen(tool->signs[i])))
                return qprof_fail(error, -EINVAL,
                                  "%s looks like %s, which qplot does not read as a report; %s", name,
                                  tool->what, tool->remedy);
    return 0;
}

int qplot_refuse_advisor(const char *text, const char *name, struct qprof_report *report,
                         struct qprof_error *error)
{
    (void)report;
    return strstr(text, ADVISORS_HEADING) ? qplot_name_other_tool(strstr(text, ADVISORS_HEADING), name, error)
                                          : -ENOMSG;
}
