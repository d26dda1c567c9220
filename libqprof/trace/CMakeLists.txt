target_sources(qprof PRIVATE loader.c)
if(NOT QPROF_HAVE_TRACER)
  return()
endif()

# Facts about single instructions, which qplot's loop analysis uses too.
target_sources(qprof_internal PRIVATE accesses.c flops.c instruction.c)
target_link_libraries(qprof_internal PUBLIC qprof_dep_zydis)

enable_language(ASM)
add_library(qprof-trace MODULE start.c
  runtime/arena.c runtime/blocks.c runtime/clocks.c runtime/clone.c runtime/dispatch.c runtime/drain.c
  runtime/faults.c runtime/lookup.c runtime/mappings.c runtime/profile.c runtime/progress.c
  runtime/readings.c runtime/signal_frame.c runtime/signals.c runtime/switch.S runtime/syscalls.c
  runtime/system.c runtime/tally.c runtime/thread.c
  translate/borrow.c translate/branches.c translate/checks.c translate/copy.c translate/emit.c
  translate/linear.c translate/probes.c translate/source.c translate/sweep.c translate/translate.c)
set_target_properties(qprof-trace PROPERTIES
  PREFIX "" C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
# The program may change its thread pointer, and with it the stack protector's guard, in a system call.
target_compile_options(qprof-trace PRIVATE -fno-stack-protector)
target_link_libraries(qprof-trace PRIVATE qprof_internal)
add_dependencies(qprof qprof-trace)
install(TARGETS qprof-trace DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
