target_sources(qplot_internal PRIVATE details.c)

if(QPROF_HAVE_TRACER)
  target_sources(qplot_internal PRIVATE
    addresses.c advice.c body.c codelets.c core.c dependency.c describe.c division.c facts.c flow.c function.c
    graph.c listing.c loops.c places.c quality.c recording.c step.c survey.c symbols.c text.c throughput.c
    timing.c)
  file(GLOB cores RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/cores" CONFIGURE_DEPENDS cores/*.json)
  qprof_embed(qplot_internal qplot_core_files "${CMAKE_CURRENT_SOURCE_DIR}/cores" ${cores})

  qprof_find(elf gelf.h libelf-dev LIBRARY elf)
  # The C++ run-time library has the demangler. Its versioned name is there even where no C++ compiler is.
  target_link_libraries(qplot_internal PUBLIC qprof_dep_zydis qprof_dep_dw qprof_dep_elf -l:libstdc++.so.6)
endif()
