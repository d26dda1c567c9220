qprof_add_sources(qprof_internal EXCEPT waiter.c)

if(QPROF_HAVE_TRACER)
  add_executable(qprof_waiter waiter.c)
  set_target_properties(qprof_waiter PROPERTIES
    OUTPUT_NAME qprof-waiter RUNTIME_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}/qprof")
  target_include_directories(qprof_waiter PRIVATE ..)
  target_compile_definitions(qprof_waiter PRIVATE QPROF_VERSION="${PROJECT_VERSION}")
  add_dependencies(qprof qprof_waiter)
  install(TARGETS qprof_waiter RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}/qprof")
endif()
