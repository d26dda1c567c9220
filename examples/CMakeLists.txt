find_package(OpenMP COMPONENTS C QUIET)
if(NOT OpenMP_C_FOUND)
  message(STATUS "qprof: the compiler has no OpenMP, so the examples and the walkthrough use one thread")
endif()

# An example is optimised in any build, since its figures are the point. It is never sanitized: the tracer
# cannot follow such a program.
function(qprof_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE qprof m)
  target_compile_options(${name} PRIVATE -O2 -g -fno-sanitize=all ${ARGN})
  if(OpenMP_C_FOUND)
    target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C)
  else()
    target_compile_options(${name} PRIVATE -fopenmp-simd -Wno-unknown-pragmas)
  endif()
endfunction()

# `qplot walkthrough` runs this copy, beside the tracer.
qprof_example(qprof_stencil stencil/stencil.c)
set_target_properties(qprof_stencil PROPERTIES
  OUTPUT_NAME stencil RUNTIME_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof" INSTALL_RPATH "$ORIGIN/..")
add_dependencies(qplot qprof_stencil)
install(TARGETS qprof_stencil DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")

if(NOT QPROF_TOP_LEVEL)
  return()
endif()
install(DIRECTORY ../docs DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/qprof" PATTERN qprof.3 EXCLUDE)
install(DIRECTORY . DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/qprof/examples"
        PATTERN CMakeLists.txt EXCLUDE PATTERN demo.sh EXCLUDE)

file(CREATE_LINK "${QPROF_BUILD_LIBDIR}/qprof/stencil" "${CMAKE_CURRENT_BINARY_DIR}/stencil" SYMBOLIC)

# The case studies stay in the build tree, so they can use all of this CPU.
include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native QPROF_HAVE_MARCH_NATIVE)
set(case_flags -fno-math-errno $<$<BOOL:${QPROF_HAVE_MARCH_NATIVE}>:-march=native>)
foreach(case distances filter matmul reshape spline spline_offload spmm stream transpose)
  qprof_example(${case} cases/${case}.c ${case_flags})
endforeach()
qprof_example(spline-mixed cases/spline.c ${case_flags} -DMIXED)
