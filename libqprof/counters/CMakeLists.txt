qprof_add_sources(qprof_internal EXCEPT "papi.*")

# libpfm4 and PAPI are loaded on first use, not linked: by soname, and failing that from the folder in which the
# build found them. libpfm4 need not be there yet; PAPI's structures and soname change with each version.
if(QPROF_HAVE_pfm)
  get_filename_component(folder "${QPROF_pfm_LIBRARY}" DIRECTORY)
  target_compile_definitions(qprof_internal PRIVATE QPROF_PFM_FOLDER="${folder}")
endif()
if(QPROF_HAVE_papi)
  execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${QPROF_papi_LIBRARY}" OUTPUT_VARIABLE headers)
endif()
if(QPROF_HAVE_papi AND headers MATCHES "SONAME +([^\n]+)")
  get_filename_component(folder "${QPROF_papi_LIBRARY}" DIRECTORY)
  target_compile_definitions(qprof_internal PRIVATE QPROF_PAPI_FOLDER="${folder}" QPROF_PAPI_SONAME="${CMAKE_MATCH_1}")
  target_include_directories(qprof_internal SYSTEM PRIVATE "${QPROF_papi_INCLUDE}")
  target_sources(qprof_internal PRIVATE papi.c papi_library.c papi_names.c)
else()
  target_sources(qprof_internal PRIVATE papi_absent.c)
endif()

file(GLOB tables CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/events" "${PROJECT_SOURCE_DIR}/events/*.events")
qprof_embed(qprof_internal qprof_event_tables "${PROJECT_SOURCE_DIR}/events" ${tables})
