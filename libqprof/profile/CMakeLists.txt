target_sources(qprof PRIVATE profile.c)

if(QPROF_HAVE_TIME_SAMPLER)
  add_library(qprof_sampler MODULE sampler.c stacks.c ticks.c wrappers.c ${QPROF_ARCH}/context.c
    ../isa/unwind.c ../isa/${QPROF_ARCH}/dwarf.c)
  set_target_properties(qprof_sampler PROPERTIES
    PREFIX "" OUTPUT_NAME qprof-sampler C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
  target_include_directories(qprof_sampler PRIVATE ..)
  target_link_libraries(qprof_sampler PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # now: a signal handler should not be the first to look a function up.
  target_link_options(qprof_sampler PRIVATE LINKER:-z,now)
  install(TARGETS qprof_sampler LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
endif()
