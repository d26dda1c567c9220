/* A typed table may say that its rows ran on a GPU. */
#include <string.h>

#include "qplot/import/typed.h"
#include "qplot/support/memory.h"

static bool names_a_gpu(const char *cell)
{
    static const char *const words[] = {"GPU",   "CUDA",   "NVIDIA",   "RTX", "GTX",
                                        "Tesla", "Radeon", "Instinct", NULL};

    for (const char *const *word = words; *word; word++)
        if (strcasestr(cell, *word))
            return true;
    return false;
}

void qplot_typed_find_device(struct qplot_typed *typed)
{
    const struct qprof_sheet *sheet = &typed->sheet;
    struct qprof_report *report = typed->report;
    int column = qprof_sheet_column(sheet, "gpu");

    column = column < 0 ? qprof_sheet_column(sheet, "device") : column;
    if (column < 0 || sheet->row_count < 2)
        return;
    const char *device = qprof_sheet_cell(sheet, 1, (size_t)column);
    for (size_t row = 2; row < sheet->row_count; row++) {
        if (strcmp(qprof_sheet_cell(sheet, row, (size_t)column), device) != 0) {
            qplot_remark(report, "The rows name several devices, but all get the same roofs; keep each "
                                 "device's in a file of their own.");
            return;
        }
    }
    struct qprof_machine *preset = qprof_gpu_preset(device);
    for (size_t i = 0; (preset || names_a_gpu(device)) && i < report->row_count; i++)
        report->rows[i].on_device = true;
    if (report->description) {
        free(preset);
    } else if (preset) {
        report->description = preset;
    } else if (report->rows->on_device) {
        qplot_adopt_roofs(report, qprof_unknown_roofs(0, QPROF_ORIGIN_GIVEN), device);
    }
}
