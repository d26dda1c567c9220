cmake_minimum_required(VERSION 3.16)
project(qprof VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Rooflines of marked regions, with or without hardware counters")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" QPROF_TOP_LEVEL)
if(QPROF_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(QPROF_TRACER "Build the tracer where it can run (aarch64, or x86-64 with Zydis)" ON)
set(QPROF_SEAL AUTO CACHE STRING "Build the seal: ON, OFF, or AUTO to follow the tracer")
set(QPROF_LOOP_ANALYSER AUTO CACHE STRING "Build the loop analyser: ON, OFF, or AUTO to follow the tracer")
set(QPROF_TIME_SAMPLER AUTO CACHE STRING "Build the time sampler: ON, OFF, or AUTO to follow the tracer")
set(QPROF_WHAT_IF AUTO CACHE STRING "Build the what-if pass: ON, OFF, or AUTO to follow the four parts above")
option(QPROF_TESTS "Build the tests and benchmarks" OFF)
option(QPROF_WERROR "Treat compiler warnings as errors" OFF)
option(QPROF_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

add_subdirectory(libqprof)
add_subdirectory(qplot)
add_subdirectory(examples)
include(cmake/Packaging.cmake)

if(QPROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
