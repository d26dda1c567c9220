# What the library, the tracer and qplot share. Each takes only the objects that it uses.
add_library(qprof_internal STATIC)
set_target_properties(qprof_internal PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(qprof_internal PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(qprof_internal PUBLIC
  QPROF_VERSION="${PROJECT_VERSION}" QPROF_HAVE_TRACER=$<BOOL:${QPROF_HAVE_TRACER}> HASH_NONFATAL_OOM=1)
target_link_libraries(qprof_internal PUBLIC
  qprof_dep_csv qprof_dep_hwloc qprof_dep_jansson qprof_dep_uthash Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(qprof SHARED)
set_target_properties(qprof PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/qprof.map")
target_include_directories(qprof PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(qprof PRIVATE qprof_internal)
# initfirst: the tracer must take over before any other library's constructor starts a thread.
# nodelete: regions outlive a plug-in that is closed.
target_link_options(qprof PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/qprof.map" LINKER:-z,initfirst,-z,nodelete)

foreach(part support report machine counters cache trace profile replay region)
  add_subdirectory(${part})
endforeach()
