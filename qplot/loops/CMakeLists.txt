target_sources(qplot_internal PRIVATE details.c spot.c variants.c)

if(QPROF_HAVE_LOOP_ANALYSER)
  qprof_add_sources(qplot_internal . ${QPROF_ARCH} EXCEPT details.c spot.c variants.c)
  file(GLOB cores RELATIVE "${PROJECT_SOURCE_DIR}/events/cores" CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/events/cores/*.json")
  qprof_embed(qplot_internal qplot_core_files "${PROJECT_SOURCE_DIR}/events/cores" ${cores})

  qprof_find(elf gelf.h libelf-dev LIBRARY elf)
  # The C++ run-time library has the demangler. Its versioned name is there even where no C++ compiler is.
  set(QPROF_DEMANGLER -l:libstdc++.so.6 CACHE STRING "The library that has __cxa_demangle")
  target_link_libraries(qplot_internal PUBLIC qprof_dep_dw qprof_dep_elf ${QPROF_DEMANGLER})
endif()
