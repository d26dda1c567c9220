qprof_add_sources(qplot_internal EXCEPT replay.c)

if(QPROF_HAVE_TRACER)
  target_sources(qplot_internal PRIVATE replay.c)
  qprof_add_sources(qplot_internal ../seal)
  target_link_libraries(qplot_internal PUBLIC qprof_dep_seccomp)
endif()
