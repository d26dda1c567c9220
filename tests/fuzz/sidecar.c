#include "report/sidecar.h"
#include "report/paths.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct qprof_report report = {0};

    qprof_run_id_from(0, report.id);
    REQUIRE(qprof_report_add_row(&report, "triad"));
    qprof_sidecar_parse(&report, (const char *)data, size);
    qprof_report_free(&report);
    return 0;
}
