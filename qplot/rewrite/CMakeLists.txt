# Distributions keep libclang under LLVM's own prefix. Take the newest whose headers are there.
file(GLOB headers /usr/lib/llvm-*/include/clang-c/Index.h)
list(SORT headers ORDER DESCENDING)
list(TRANSFORM headers REPLACE "/include/clang-c/Index.h$" "")
if(NOT CMAKE_CROSSCOMPILING)
  list(APPEND CMAKE_PREFIX_PATH ${headers})
endif()
qprof_find(clang clang-c/Index.h libclang-dev LIBRARY clang OPTIONAL)
qprof_find(isl isl/set.h libisl-dev LIBRARY isl OPTIONAL)
if(NOT QPROF_HAVE_clang OR NOT QPROF_HAVE_isl)
  return()
endif()

# A program of its own, so that libclang is loaded only when loops are rewritten.
add_executable(qplot-rewrite ../support/memory.c)
qprof_add_sources(qplot-rewrite)
set_target_properties(qplot-rewrite PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof" INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(qplot-rewrite PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(qplot-rewrite PRIVATE qprof_internal qprof_dep_jansson qprof_dep_clang qprof_dep_isl)
add_dependencies(qplot qplot-rewrite)
install(TARGETS qplot-rewrite RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
