target_sources(qprof PRIVATE loader.c)
if(NOT QPROF_HAVE_TRACER)
  return()
endif()

# Facts about single instructions, which qplot's loop analysis uses too.
target_sources(qprof_internal PRIVATE accesses.c flops.c instruction.c)
target_link_libraries(qprof_internal PUBLIC qprof_dep_zydis)

# All of the module but its start, so that unit tests can link it.
enable_language(ASM)
add_library(qprof_tracer STATIC
  runtime/arena.c runtime/blocks.c runtime/functions.c runtime/slow_clock.c runtime/variation.c
  runtime/clone.c runtime/dispatch.c runtime/drain.c
  runtime/faults.c runtime/lookup.c runtime/mappings.c runtime/profile.c runtime/progress.c
  runtime/readings.c runtime/saving.c runtime/signal_frame.c runtime/signals.c runtime/switch.S runtime/syscalls.c
  runtime/system.c runtime/tally.c runtime/thread.c
  runtime/page_kinds.c runtime/zero_pages.c runtime/zero_reads.c
  translate/borrow.c translate/branches.c translate/checks.c translate/copy.c translate/emit.c
  translate/linear.c translate/marker_call.c translate/probes.c translate/source.c translate/sweep.c
  translate/translate.c)
# The program may change its thread pointer, and with it the stack protector's guard, in a system call.
target_compile_options(qprof_tracer PRIVATE -fno-stack-protector)
target_link_libraries(qprof_tracer PUBLIC qprof_internal)

add_library(qprof-trace MODULE start.c)
set_target_properties(qprof_tracer qprof-trace PROPERTIES C_VISIBILITY_PRESET hidden)
set_target_properties(qprof-trace PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
target_link_libraries(qprof-trace PRIVATE qprof_tracer)
add_dependencies(qprof qprof-trace)
install(TARGETS qprof-trace DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
