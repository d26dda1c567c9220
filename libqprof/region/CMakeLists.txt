target_sources(qprof_internal PRIVATE histogram.c kernel_use.c preemption.c workers.c)
target_sources(qprof PRIVATE
  binding.c counting.c entry_shared.c footprints.c fortran.c host.c live.c markers.c partial.c records.c rows.c run.c settings.c
  source_counters.c source_trace.c whole_run.c wide_names.c)
