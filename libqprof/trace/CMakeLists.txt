target_sources(qprof PRIVATE loader.c)
if(NOT QPROF_HAVE_TRACER)
  return()
endif()

# Facts about single instructions, which qplot's loop analysis uses too.
target_sources(qprof_internal PRIVATE accesses.c flops.c instruction.c)
target_link_libraries(qprof_internal PUBLIC qprof_dep_zydis)
