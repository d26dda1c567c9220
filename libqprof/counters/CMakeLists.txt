qprof_add_sources(qprof_internal EXCEPT "papi.*")

# libpfm4 and PAPI are loaded on first use, not linked. QPROF_NAME_LIBRARY becomes the path of the soname,
# which outlasts an update of the library and needs no development package.
function(qprof_load_on_use name)
  execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${QPROF_${name}_LIBRARY}" OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "qprof needs ${QPROF_${name}_LIBRARY} as a shared library.")
  endif()
  get_filename_component(directory "${QPROF_${name}_LIBRARY}" DIRECTORY)
  string(TOUPPER ${name} upper)
  target_compile_definitions(qprof_internal PRIVATE QPROF_${upper}_LIBRARY="${directory}/${CMAKE_MATCH_1}")
  target_include_directories(qprof_internal SYSTEM PRIVATE "${QPROF_${name}_INCLUDE}")
endfunction()

qprof_load_on_use(pfm)
if(QPROF_HAVE_papi)
  qprof_load_on_use(papi)
  target_sources(qprof_internal PRIVATE papi.c papi_library.c papi_names.c)
else()
  target_sources(qprof_internal PRIVATE papi_absent.c)
endif()

file(GLOB tables CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/events" "${PROJECT_SOURCE_DIR}/events/*.events")
qprof_embed(qprof_internal qprof_event_tables "${PROJECT_SOURCE_DIR}/events" ${tables})
