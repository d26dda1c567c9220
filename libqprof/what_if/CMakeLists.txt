target_sources(qprof_internal PRIVATE agenda.c)
if(NOT QPROF_HAVE_WHAT_IF)
  return()
endif()

enable_language(ASM)
add_library(qprof-what-if MODULE)
qprof_add_sources(qprof-what-if . ${QPROF_ARCH} EXCEPT agenda.c)
set_target_properties(qprof-what-if PROPERTIES
  PREFIX "" C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
# It takes the emitter from the tracer, and the decoder from what that links.
target_link_libraries(qprof-what-if PRIVATE qprof_tracer)
# now: a thread that was stopped anywhere should not be the first to look a function up.
target_link_options(qprof-what-if PRIVATE LINKER:-z,now)
add_dependencies(qprof_sampler qprof-what-if)
install(TARGETS qprof-what-if DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
