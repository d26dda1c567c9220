# The kernels are built the same way whatever the build type, or a debug build would draw low roofs.
# Their vector widths are spelt out, so the compiler must not widen the scalar ones.
add_library(qplot_kernels OBJECT kernels.c cost_kernels.c ${QPROF_ARCH}/kernel_sets.c
  ${QPROF_ARCH}/core_kernels.c)
target_include_directories(qplot_kernels PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/libqprof")
target_compile_options(qplot_kernels PRIVATE
  -O2 -fno-sanitize=all -fno-fast-math -ffp-contract=fast -fno-tree-vectorize -fno-tree-slp-vectorize
  -falign-loops=64)

qprof_add_sources(qplot_internal EXCEPT kernels.c cost_kernels.c)
target_sources(qplot_internal PRIVATE $<TARGET_OBJECTS:qplot_kernels>)
