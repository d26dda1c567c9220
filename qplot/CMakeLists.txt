# All of qplot but main(), so that unit tests can link it.
add_library(qplot_internal STATIC)
target_include_directories(qplot_internal PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(qplot_internal PUBLIC qprof_internal)

add_executable(qplot main.c)
set_target_properties(qplot PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${QPROF_BUILD_BINDIR}")
target_link_libraries(qplot PRIVATE qplot_internal)

foreach(part support commands analysis ceilings render passes loops)
  add_subdirectory(${part})
endforeach()
