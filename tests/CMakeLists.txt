# Each unit/test_*.c and e2e/test_*.py is one test. Exit status 77 means that this machine cannot run it.
qprof_find(cmocka cmocka.h libcmocka-dev LIBRARY cmocka)
find_program(QPROF_PYTHON python3 REQUIRED)

function(qprof_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment
    "QPROF_TEST_SOURCE=${PROJECT_SOURCE_DIR}" "QPROF_TEST_BUILD=${PROJECT_BINARY_DIR}"
    "QPROF_TEST_LIBDIR=${QPROF_BUILD_LIBDIR}" "QPROF_TEST_SHARED=${PROJECT_SOURCE_DIR}/../shared"
    "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache" PYTHONDONTWRITEBYTECODE=1)
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

# Code that several unit tests share.
file(GLOB helpers CONFIGURE_DEPENDS unit/helpers/*.c)
add_library(test_helpers STATIC ${helpers})
target_include_directories(test_helpers PUBLIC unit)
target_link_libraries(test_helpers PUBLIC $<TARGET_NAME_IF_EXISTS:qprof_tracer> qplot_internal qprof_dep_cmocka)

add_custom_target(unit_tests)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(part TRACER:trace LOOP_ANALYSER:loops SEAL:seal)
  string(REGEX MATCH "(.*):(.*)" part ${part})
  if(NOT QPROF_HAVE_${CMAKE_MATCH_1})
    list(FILTER unit_sources EXCLUDE REGEX "/test_${CMAKE_MATCH_2}[^/]*$")
  endif()
endforeach()
if(NOT QPROF_ARCH STREQUAL "x86")
  list(FILTER unit_sources EXCLUDE REGEX "/test_trace_(instruction|translate)[.]c$")
endif()
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_helpers)
  add_dependencies(unit_tests ${name})
  string(REPLACE "test_" "unit." title ${name})
  qprof_test(${title} unit ${name})
endforeach()

add_executable(cache_accuracy bench/cache_accuracy.c)
target_link_libraries(cache_accuracy PRIVATE test_helpers)

file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  string(REPLACE "test_" "e2e." title ${name})
  qprof_test(${title} e2e ${QPROF_PYTHON} ${script})
endforeach()

add_subdirectory(fuzz)
