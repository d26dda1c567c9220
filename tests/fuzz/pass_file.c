/* Whatever reads as a pass file can be merged with itself, and joined as either pass. */
#include "join/pass_file.h"
#include "join/join.h"
#include "join/merge.h"
#include "target.h"

static bool parse(const uint8_t *data, size_t size, struct qprof_report *report)
{
    return qprof_pass_file_parse((const char *)data, size, "fuzz.pass", true, report, NULL) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct qprof_merger merger = {.arrangement = size % (QPROF_ON_OWN_NODES + 1)};
    struct qprof_report traced = {0};

    if (parse(data, size, &traced)) {
        for (int i = 0; i < 2; i++) {
            struct qprof_sum part = {.process_seconds = 1};
            REQUIRE(parse(data, size, &part.report) && qprof_merger_add(&merger, &part) == 0);
        }
        qprof_merger_finish(&merger);
        REQUIRE(qprof_report_join(&merger.sum.report, &traced, NULL) == 0);
        qprof_report_free(&merger.sum.report);
    }
    qprof_report_free(&traced);
    return 0;
}
