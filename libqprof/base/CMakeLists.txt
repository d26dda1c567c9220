qprof_add_sources(qprof_internal)
target_compile_definitions(qprof_internal PRIVATE
  QPROF_BIN_TO_LIB="${QPROF_BIN_TO_LIB}" QPROF_LIB_TO_BIN="${QPROF_LIB_TO_BIN}"
  QPROF_CONFIGURED_BINDIR="${CMAKE_INSTALL_FULL_BINDIR}" QPROF_SONAME="libqprof.so.${PROJECT_VERSION_MAJOR}")
