#include "report/columns.h"

#include <string.h>

#include "base/array.h"

#define ALWAYS QPROF_COLUMN_ALWAYS
#define ONCE QPROF_COLUMN_ONCE
#define UNIFORM QPROF_COLUMN_UNIFORM
#define PASS_ONLY QPROF_COLUMN_PASS_ONLY
#define DERIVED QPROF_COLUMN_DERIVED
#define UNLESS_ZERO QPROF_COLUMN_UNLESS_ZERO

#define ROW(type, field, traits) offsetof(struct qprof_row, field), QPROF_CELL_##type, traits
#define RUN(type, field, traits)                                                                             \
    offsetof(struct qprof_report, field), QPROF_CELL_##type, QPROF_COLUMN_OF_RUN | (traits)
#define FIGURE(which, traits) ROW(NUMBER, figure[which], traits)

const struct qprof_column qprof_columns[] = {
    {"region", ROW(TEXT, region, ALWAYS)},
    {"parent", ROW(TEXT, parent, ALWAYS)},
    {"calls", FIGURE(QPROF_CALLS, ALWAYS)},
    {"threads", FIGURE(QPROF_THREADS, ALWAYS)},
    {"ranks", FIGURE(QPROF_RANKS, ALWAYS)},
    {"seconds", FIGURE(QPROF_SECONDS, ALWAYS)},
    {"coverage", FIGURE(QPROF_COVERAGE, ALWAYS)},
    {"iterations", FIGURE(QPROF_ITERATION_COUNT, ALWAYS)},
    {"ref_cycles", FIGURE(QPROF_REF_CYCLES, ALWAYS)},
    {"core_cycles", FIGURE(QPROF_CORE_CYCLES, ALWAYS)},
    {"instructions", FIGURE(QPROF_INSTRUCTIONS, ALWAYS)},
    {"flops", FIGURE(QPROF_FLOPS, ALWAYS)},
    {"flops_dp", FIGURE(QPROF_FLOPS_DP, ALWAYS)},
    {"flops_sp", FIGURE(QPROF_FLOPS_SP, ALWAYS)},
    {"l1_bytes", FIGURE(QPROF_L1_BYTES, ALWAYS)},
    {"l2_bytes", FIGURE(QPROF_L2_BYTES, ALWAYS)},
    {"l3_bytes", FIGURE(QPROF_L3_BYTES, ALWAYS)},
    {"l4_bytes", FIGURE(QPROF_L4_BYTES, 0)},
    {"ram_bytes", FIGURE(QPROF_RAM_BYTES, ALWAYS)},
    {"gflops", ROW(GIGA_RATE, figure[QPROF_FLOPS], DERIVED | ALWAYS)},
    {"l1_bytes_per_cycle", ROW(PER_CYCLE, figure[QPROF_L1_BYTES], DERIVED | ALWAYS)},
    {"l2_bytes_per_cycle", ROW(PER_CYCLE, figure[QPROF_L2_BYTES], DERIVED | ALWAYS)},
    {"l3_bytes_per_cycle", ROW(PER_CYCLE, figure[QPROF_L3_BYTES], DERIVED | ALWAYS)},
    {"l4_bytes_per_cycle", ROW(PER_CYCLE, figure[QPROF_L4_BYTES], DERIVED)},
    {"ram_bytes_per_cycle", ROW(PER_CYCLE, figure[QPROF_RAM_BYTES], DERIVED | ALWAYS)},
    {"flops_source", ROW(SOURCE, flops_source, ALWAYS)},
    {"l1_source", ROW(SOURCE, bytes_source[QPROF_L1], ALWAYS)},
    {"l2_source", ROW(SOURCE, bytes_source[QPROF_L2], ALWAYS)},
    {"l3_source", ROW(SOURCE, bytes_source[QPROF_L3], ALWAYS)},
    {"l4_source", ROW(SOURCE, bytes_source[QPROF_L4], 0)},
    {"ram_source", ROW(SOURCE, bytes_source[QPROF_RAM], ALWAYS)},
    {"note", ROW(TEXT, note, ALWAYS)},

    {"preempted_seconds", FIGURE(QPROF_PREEMPTED_SECONDS, 0)},
    {"system_seconds", FIGURE(QPROF_SYSTEM_SECONDS, 0)},
    {"page_faults", FIGURE(QPROF_PAGE_FAULTS, 0)},
    {"disturbed", ROW(FLAG, disturbed, 0)},
    {"rate_withheld", ROW(FLAG, rate_withheld, 0)},
    {"varies", ROW(FLAG, varies, 0)},
    {"seeded", ROW(FLAG, seeded, 0)},
    {"whole_run", ROW(FLAG, whole_run, 0)},
    {"process_wide", ROW(FLAG, process_wide, 0)},
    {"is_loop", ROW(FLAG, loop, 0)},
    {"per_second", ROW(FLAG, per_second, 0)},
    {"on_device", ROW(FLAG, on_device, 0)},
    {"launches", FIGURE(QPROF_LAUNCHES, 0)},
    {"team_launches", FIGURE(QPROF_TEAM_LAUNCHES, 0)},
    {"to_device_bytes", FIGURE(QPROF_TO_DEVICE_BYTES, 0)},
    {"from_device_bytes", FIGURE(QPROF_FROM_DEVICE_BYTES, 0)},
    {"target_seconds", FIGURE(QPROF_DEVICE_SECONDS, 0)},
    {"transfer_seconds", FIGURE(QPROF_TRANSFER_SECONDS, 0)},
    {"all_calls", FIGURE(QPROF_ALL_CALLS, 0)},
    {"all_seconds", FIGURE(QPROF_ALL_SECONDS, 0)},
    {"all_preempted_seconds", FIGURE(QPROF_ALL_PREEMPTED_SECONDS, 0)},
    {"traced_share", FIGURE(QPROF_TRACED_SHARE, 0)},
    {"counted_share", FIGURE(QPROF_COUNTED_SHARE, 0)},
    {"nodes", FIGURE(QPROF_NODES, 0)},
    {"seconds_min", FIGURE(QPROF_LEAST_SECONDS, 0)},
    {"seconds_mean", FIGURE(QPROF_MEAN_SECONDS, 0)},
    {"seconds_max", FIGURE(QPROF_GREATEST_SECONDS, 0)},
    {"cycles_per_iteration_min", ROW(NUMBER, least_cycles_per_iteration, 0)},
    {"cycles_per_iteration_median", ROW(NUMBER, median_cycles_per_iteration, 0)},

    {"vector_flops", FIGURE(QPROF_VECTOR_FLOPS, 0)},
    {"fma_flops", FIGURE(QPROF_FMA_FLOPS, 0)},
    {"store_bytes", FIGURE(QPROF_STORE_BYTES, 0)},
    {"streamed_bytes", FIGURE(QPROF_STREAMED_BYTES, 0)},
    {"ram_write_bytes", FIGURE(QPROF_RAM_WRITE_BYTES, 0)},
    {"allocate_bytes", FIGURE(QPROF_ALLOCATE_BYTES, 0)},
    {"footprint_bytes", FIGURE(QPROF_FOOTPRINT_BYTES, 0)},
    {"thread_footprint_bytes", FIGURE(QPROF_THREAD_FOOTPRINT_BYTES, 0)},

    {"repeated_faults", FIGURE(QPROF_REPEATED_FAULTS, UNLESS_ZERO)},
    {"sleeps", FIGURE(QPROF_SLEEPS, UNLESS_ZERO)},
    {"asleep_seconds", FIGURE(QPROF_ASLEEP_SECONDS, UNLESS_ZERO)},
    {"spinning_seconds", FIGURE(QPROF_SPINNING_SECONDS, UNLESS_ZERO)},
    {"system_calls", FIGURE(QPROF_SYSTEM_CALLS, UNLESS_ZERO)},
    {"read_calls", FIGURE(QPROF_READ_CALLS, UNLESS_ZERO)},
    {"write_calls", FIGURE(QPROF_WRITE_CALLS, UNLESS_ZERO)},
    {"sync_calls", FIGURE(QPROF_SYNC_CALLS, UNLESS_ZERO)},
    {"open_calls", FIGURE(QPROF_OPEN_CALLS, UNLESS_ZERO)},
    {"memory_calls", FIGURE(QPROF_MEMORY_CALLS, UNLESS_ZERO)},
    {"sleep_calls", FIGURE(QPROF_SLEEP_CALLS, UNLESS_ZERO)},
    {"io_bytes", FIGURE(QPROF_IO_BYTES, UNLESS_ZERO)},
    {"returned_bytes", FIGURE(QPROF_RETURNED_BYTES, UNLESS_ZERO)},
    {"thread_starts", FIGURE(QPROF_THREAD_STARTS, UNLESS_ZERO)},
    {"parallel_regions", FIGURE(QPROF_PARALLEL_REGIONS, UNLESS_ZERO)},
    {"barriers", FIGURE(QPROF_BARRIERS, UNLESS_ZERO)},
    {"mpi_waits", FIGURE(QPROF_MPI_WAITS, UNLESS_ZERO)},
    {"critical_sections", FIGURE(QPROF_CRITICAL_SECTIONS, UNLESS_ZERO)},
    {"critical_instructions", FIGURE(QPROF_CRITICAL_INSTRUCTIONS, UNLESS_ZERO)},
    {"team_instructions", FIGURE(QPROF_TEAM_INSTRUCTIONS, UNLESS_ZERO)},
    {"longest_instructions", FIGURE(QPROF_LONGEST_INSTRUCTIONS, UNLESS_ZERO)},
    {"uneven_instructions", FIGURE(QPROF_UNEVEN_INSTRUCTIONS, UNLESS_ZERO)},
    {"busiest_rank_instructions", FIGURE(QPROF_BUSIEST_RANK_INSTRUCTIONS, UNLESS_ZERO)},

    {"declared_flops", FIGURE(QPROF_DECLARED_FLOPS, 0)},
    {"declared_ram_bytes", FIGURE(QPROF_DECLARED_RAM_BYTES, 0)},
    {"counted_flops", FIGURE(QPROF_COUNTED_FLOPS, 0)},
    {"counted_l1_bytes", FIGURE(QPROF_COUNTED_L1_BYTES, 0)},
    {"counted_l2_bytes", FIGURE(QPROF_COUNTED_L1_BYTES + QPROF_L2, 0)},
    {"counted_l3_bytes", FIGURE(QPROF_COUNTED_L1_BYTES + QPROF_L3, 0)},
    {"counted_l4_bytes", FIGURE(QPROF_COUNTED_L1_BYTES + QPROF_L4, 0)},
    {"counted_ram_bytes", FIGURE(QPROF_COUNTED_L1_BYTES + QPROF_RAM, 0)},
    {"modelled_flops", FIGURE(QPROF_MODELLED_FLOPS, 0)},
    {"modelled_l1_bytes", FIGURE(QPROF_MODELLED_L1_BYTES, 0)},
    {"modelled_l2_bytes", FIGURE(QPROF_MODELLED_L1_BYTES + QPROF_L2, 0)},
    {"modelled_l3_bytes", FIGURE(QPROF_MODELLED_L1_BYTES + QPROF_L3, 0)},
    {"modelled_l4_bytes", FIGURE(QPROF_MODELLED_L1_BYTES + QPROF_L4, 0)},
    {"modelled_ram_bytes", FIGURE(QPROF_MODELLED_L1_BYTES + QPROF_RAM, 0)},

    {"longest_preempted_seconds", FIGURE(QPROF_LONGEST_PREEMPTED, PASS_ONLY)},
    {"target_constructs", FIGURE(QPROF_TARGET_CONSTRUCTS, PASS_ONLY)},
    {"driver_calls", FIGURE(QPROF_DRIVER_CALLS, PASS_ONLY)},
    {"l1_node_wide", ROW(FLAG, node_wide[QPROF_L1], PASS_ONLY)},
    {"l2_node_wide", ROW(FLAG, node_wide[QPROF_L2], PASS_ONLY)},
    {"l3_node_wide", ROW(FLAG, node_wide[QPROF_L3], PASS_ONLY)},
    {"l4_node_wide", ROW(FLAG, node_wide[QPROF_L4], PASS_ONLY)},
    {"ram_node_wide", ROW(FLAG, node_wide[QPROF_RAM], PASS_ONLY)},
    {"buckets", ROW(BUCKETS, bucket_count, PASS_ONLY)},
    {"thread_seconds", ROW(THREAD_SECONDS, thread_count, PASS_ONLY)},
    {"checkpoints", ROW(CHECKPOINTS, checkpoint_count, PASS_ONLY)},
    {"traced", RUN(FLAG, traced, PASS_ONLY)},
    {"allowed_cpus", RUN(TEXT, allowed_cpus, PASS_ONLY)},
    {"others_seconds", RUN(NUMBER, others_seconds, PASS_ONLY)},
    {"trace_failure", RUN(TEXT, trace_failure, PASS_ONLY)},

    {"run_flops", RUN(NUMBER, run_flops, PASS_ONLY)},
    {"run_returned_bytes", RUN(NUMBER, returned_bytes, PASS_ONLY)},
    {"cpu", RUN(TEXT, cpu, ALWAYS | UNIFORM)},
    {"machine", RUN(TEXT, machine, ALWAYS | UNIFORM)},
    {"offload_device", RUN(TEXT, device, 0)},
    {"foreign_caches", RUN(FLAG, foreign_caches, UNIFORM)},
    {"partial", RUN(FLAG, partial, 0)},
    {"command", RUN(TEXT, command, ONCE)},
    {"run_note", RUN(TEXT, note, ONCE)},
    {"started", RUN(DATE, started, ONCE)},
    {"run_seconds", RUN(NUMBER, run_seconds, ONCE)},
    {"run_preempted_seconds", RUN(NUMBER, preempted_seconds, ONCE)},
    {"marker_cycles", RUN(NUMBER, marker_cycles, ONCE)},
    {"run_id", RUN(RUN_ID, id, ALWAYS)},
    {"qprof_format", 0, QPROF_CELL_VERSION, ALWAYS | DERIVED},
    {0},
};

_Static_assert(QPROF_COUNT_OF(qprof_columns) <= QPROF_MAX_OWN_COLUMNS, "raise QPROF_MAX_OWN_COLUMNS");

const struct qprof_column *qprof_column_named(const char *name)
{
    for (const struct qprof_column *column = qprof_columns; column->name; column++)
        if (column->name[0] == name[0] && strcmp(column->name, name) == 0)
            return column;
    return NULL;
}

const char *qprof_figure_name(enum qprof_figure figure)
{
    size_t offset = offsetof(struct qprof_row, figure) + figure * sizeof(double);

    for (const struct qprof_column *column = qprof_columns; column->name; column++)
        if (column->type == QPROF_CELL_NUMBER && column->offset == offset &&
            !(column->traits & QPROF_COLUMN_OF_RUN))
            return column->name;
    return "";
}
