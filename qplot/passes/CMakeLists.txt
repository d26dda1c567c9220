target_sources(qplot_internal PRIVATE input.c job.c measure.c pass.c progress.c waiting.c)

if(QPROF_HAVE_TRACER)
  target_sources(qplot_internal PRIVATE
    recount.c replay.c tracing.c
    seal/call.c seal/descriptor_calls.c seal/filter.c seal/history.c seal/hollow.c seal/listing.c
    seal/outside.c seal/path_calls.c seal/paths.c seal/process_calls.c seal/seal.c seal/supervisor.c
    seal/reopen.c seal/rewind.c seal/view.c
    seal/address.c seal/idleness.c seal/ipc.c seal/ipc_calls.c seal/network.c seal/socket_calls.c
    seal/socket_table.c)
  target_link_libraries(qplot_internal PUBLIC qprof_dep_seccomp)
endif()
