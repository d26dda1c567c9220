target_sources(qprof PRIVATE loader.c)
if(NOT QPROF_HAVE_TRACER)
  return()
endif()

target_sources(qprof PRIVATE ${QPROF_ARCH}/constructor.c)

# All of the module but its start, so that unit tests can link it.
enable_language(ASM)
add_library(qprof_tracer STATIC)
qprof_add_sources(qprof_tracer runtime sampling translate ${QPROF_ARCH} EXCEPT constructor.c)
# The program may change its thread pointer, and with it the stack protector's guard, in a system call.
target_compile_options(qprof_tracer PRIVATE -fno-stack-protector)
target_link_libraries(qprof_tracer PUBLIC qprof_internal)

add_library(qprof-trace MODULE start.c)
set_target_properties(qprof_tracer qprof-trace PROPERTIES C_VISIBILITY_PRESET hidden)
set_target_properties(qprof-trace PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
target_link_libraries(qprof-trace PRIVATE qprof_tracer)
add_dependencies(qprof qprof-trace)
install(TARGETS qprof-trace DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
