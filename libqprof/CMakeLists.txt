# What the library, the tracer and qplot share. Each takes only the objects that it uses.
add_library(qprof_internal STATIC)
set_target_properties(qprof_internal PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(qprof_internal PUBLIC . "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/generated")
target_compile_definitions(qprof_internal PUBLIC QPROF_VERSION="${PROJECT_VERSION}" HASH_NONFATAL_OOM=1)
target_link_libraries(qprof_internal PUBLIC
  qprof_dep_csv qprof_dep_hwloc qprof_dep_jansson qprof_dep_uthash Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(qprof SHARED)
set_target_properties(qprof PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/qprof.map")
target_include_directories(qprof PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(qprof PRIVATE qprof_internal)
# initfirst: the tracer must take over before any other library's constructor starts a thread.
# nodelete: regions outlive a plug-in that is closed.
# now: no marker should be the one to look a function up.
# static-libgcc: its unwinder is seldom used, and not worth loading a library for.
target_compile_options(qprof PRIVATE -fno-plt)
target_link_options(qprof PRIVATE -static-libgcc
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/qprof.map" LINKER:-z,initfirst,-z,nodelete,-z,now)

qprof_add_sources(qprof_internal report join)
if(QPROF_HAVE_TRACER OR QPROF_HAVE_LOOP_ANALYSER)
  qprof_add_sources(qprof_internal isa isa/${QPROF_ARCH})
  target_link_libraries(qprof_internal PUBLIC $<TARGET_NAME_IF_EXISTS:qprof_dep_zydis>)
endif()
foreach(part base machine counters cache trace profile what_if replay region)
  add_subdirectory(${part})
endforeach()

# The static library is the same objects, less the loader of the tracer and with other entry points.
add_library(qprof_static STATIC region/entry_static.c $<TARGET_OBJECTS:qprof_internal>
  "$<FILTER:$<TARGET_OBJECTS:qprof>,EXCLUDE,/(region/binding|region/entry_shared|trace/.*)[.]c>")
set_target_properties(qprof_static PROPERTIES
  OUTPUT_NAME qprof EXPORT_NAME static C_VISIBILITY_PRESET hidden
  ARCHIVE_OUTPUT_DIRECTORY "${QPROF_BUILD_LIBDIR}")
add_dependencies(qprof_static qprof)
target_compile_definitions(qprof_static PRIVATE QPROF_SONAME="$<TARGET_SONAME_FILE_NAME:qprof>")
target_include_directories(qprof_static PRIVATE . PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")

add_library(qprof::qprof ALIAS qprof)
add_library(qprof::static ALIAS qprof_static)
