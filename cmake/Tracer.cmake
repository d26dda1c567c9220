# Sets QPROF_HAVE_TRACER, and if that is off, QPROF_NO_TRACER: the cause and a remedy for this system. Set-up, the
# library and qplot all show that text.

# Sets QPROF_HAVE_zydis if the version is 4, and otherwise `zydis_trouble`. Version 5 describes operands otherwise.
function(qprof_find_zydis)
  find_path(QPROF_zydis_INCLUDE Zydis/Zydis.h)
  set(zydis_trouble "Zydis 4 was not found" PARENT_SCOPE)
  if(NOT QPROF_zydis_INCLUDE)
    return()
  endif()
  file(STRINGS "${QPROF_zydis_INCLUDE}/Zydis/Zydis.h" line REGEX "define +ZYDIS_VERSION .*0x")
  string(REGEX REPLACE ".*0x000(.).*" "\\1" major "${line}")
  if(major STREQUAL "4")
    qprof_find(zydis Zydis/Zydis.h libzydis-dev LIBRARY Zydis OPTIONAL)
    set(QPROF_HAVE_zydis ${QPROF_HAVE_zydis} PARENT_SCOPE)
  else()
    set(zydis_trouble "it needs Zydis 4 and ${QPROF_zydis_INCLUDE} has Zydis ${major}" PARENT_SCOPE)
    unset(QPROF_zydis_INCLUDE CACHE) # so that the next configuration looks again
  endif()
endfunction()

function(qprof_zydis_remedy result)
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env LC_ALL=C apt-cache policy libzydis-dev
                  OUTPUT_VARIABLE policy ERROR_QUIET)
  if(policy MATCHES "Installed: .none.*Candidate: 4[.]")
    set(${result} "install the package libzydis-dev and build again" PARENT_SCOPE)
  else()
    string(CONCAT text "use the binary release, which has it inside and needs no root, or build Zydis 4.1 as a shared "
                       "library (github.com/zyantific/zydis) and add its prefix to CMAKE_PREFIX_PATH")
    set(${result} "${text}" PARENT_SCOPE)
  endif()
endfunction()

if(QPROF_ARCH STREQUAL "x86" AND (QPROF_TRACER OR (QPROF_LOOP_ANALYSER AND NOT QPROF_LOOP_ANALYSER STREQUAL "AUTO")))
  qprof_find_zydis()
endif()

set(QPROF_HAVE_TRACER OFF)
set(QPROF_NO_TRACER "")
if(NOT IS_DIRECTORY "${PROJECT_SOURCE_DIR}/libqprof/trace/${QPROF_ARCH}")
  string(CONCAT QPROF_NO_TRACER "this build has no tracer, as there is none for ${CMAKE_SYSTEM_PROCESSOR}; "
                                "use counters, or declare flops and bytes with QPROF_MODEL")
elseif(NOT QPROF_TRACER)
  set(QPROF_NO_TRACER "this build has no tracer, as it was switched off; build again with -DQPROF_TRACER=ON")
elseif(QPROF_ARCH STREQUAL "x86" AND NOT QPROF_HAVE_zydis)
  qprof_zydis_remedy(remedy)
  set(QPROF_NO_TRACER "this build has no tracer, as ${zydis_trouble}; ${remedy}")
else()
  set(QPROF_HAVE_TRACER ON)
endif()

# The scripts and the installation show it last, where it is not lost in the output of the build.
file(REMOVE "${PROJECT_BINARY_DIR}/no-tracer.txt")
if(QPROF_NO_TRACER)
  file(WRITE "${PROJECT_BINARY_DIR}/no-tracer.txt" "qprof: ${QPROF_NO_TRACER}\n")
endif()
