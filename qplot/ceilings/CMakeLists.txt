# The kernels are built the same way whatever the build type, or a debug build would draw low roofs.
# Their vector widths are spelt out, so the compiler must not widen the scalar ones.
add_library(qplot_kernels OBJECT kernels.c)
target_include_directories(qplot_kernels PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/libqprof")
target_compile_options(qplot_kernels PRIVATE
  -O2 -fno-sanitize=all -fno-fast-math -ffp-contract=fast -fno-tree-vectorize -fno-tree-slp-vectorize
  -falign-loops=64)

target_sources(qplot_internal PRIVATE
  attempts.c ceilings.c excess.c host.c measure.c scale.c team.c $<TARGET_OBJECTS:qplot_kernels>)
