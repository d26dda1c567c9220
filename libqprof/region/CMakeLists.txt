target_sources(qprof_internal PRIVATE histogram.c kernel_use.c preemption.c workers.c)
target_sources(qprof PRIVATE
  binding.c counting.c entry_shared.c footprints.c fortran.c host.c live.c markers.c partial.c records.c rows.c run.c settings.c
  source_counters.c source_trace.c whole_run.c wide_names.c)
target_sources(qprof PRIVATE offload.c ompt/tool.c)

add_library(qprof_ompt MODULE ompt/alias.c)
set_target_properties(qprof_ompt PROPERTIES
  PREFIX "" OUTPUT_NAME qprof-ompt LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
target_compile_options(qprof_ompt PRIVATE -fno-sanitize=all -fno-stack-protector)
target_link_options(qprof_ompt PRIVATE -nostdlib -fno-sanitize=all LINKER:-soname,libomp.so)
add_dependencies(qprof qprof_ompt)
install(TARGETS qprof_ompt LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
