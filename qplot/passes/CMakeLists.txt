qprof_add_sources(qplot_internal)

if(QPROF_HAVE_SEAL)
  qprof_add_sources(qplot_internal ../seal ../seal/${QPROF_ARCH})
  target_link_libraries(qplot_internal PUBLIC qprof_dep_seccomp)
else()
  target_sources(qplot_internal PRIVATE ../seal/history.c ../seal/nodes.c)
endif()
