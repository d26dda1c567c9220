qprof_add_sources(qplot_internal . ${QPROF_ARCH})
if(QPROF_HAVE_LOOP_ANALYSER)
  qprof_add_sources(qplot_internal profile)
endif()

add_library(qplot_wrapper MODULE wrapper/wrapper.c)
set_target_properties(qplot_wrapper PROPERTIES
  PREFIX "" OUTPUT_NAME qplot-wrapper LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
target_include_directories(qplot_wrapper PRIVATE "${PROJECT_SOURCE_DIR}")
add_dependencies(qplot qplot_wrapper)
install(TARGETS qplot_wrapper LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
