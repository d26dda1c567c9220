# Compiler settings, and a build tree laid out like an installed one, so that each part finds the others
# by the same relative paths in both.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

file(RELATIVE_PATH QPROF_BINDIR "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_BINDIR}")
file(RELATIVE_PATH QPROF_LIBDIR "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH QPROF_BIN_TO_LIB "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH QPROF_LIB_TO_BIN "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
set(QPROF_BUILD_BINDIR "${PROJECT_BINARY_DIR}/${QPROF_BINDIR}")
set(QPROF_BUILD_LIBDIR "${PROJECT_BINARY_DIR}/${QPROF_LIBDIR}")

# What knows an instruction set is in folders named for it. Neutral code reaches those through the headers
# named here, and through functions whose files each folder's list picks.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(QPROF_ARCH x86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(QPROF_ARCH aarch64)
else()
  set(QPROF_ARCH generic)
endif()
if(NOT QPROF_ARCH STREQUAL "generic")
  add_compile_definitions(
    QPROF_ARCH_BASE="base/${QPROF_ARCH}/arch.h" QPROF_ARCH_REGISTERS="trace/${QPROF_ARCH}/registers.h")
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wundef>")
add_link_options(LINKER:--as-needed)
if(QPROF_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(QPROF_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

# Add every C and assembly file of the current folder, or of those named, to a target; EXCEPT lists exceptions.
function(qprof_add_sources target)
  cmake_parse_arguments(ARG "" "" "EXCEPT" ${ARGN})
  set(folders ${ARG_UNPARSED_ARGUMENTS})
  if(NOT folders)
    set(folders .)
  endif()
  list(TRANSFORM folders APPEND "/*.[cS]")
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  foreach(name IN LISTS ARG_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/${name}$")
  endforeach()
  target_sources(${target} PRIVATE ${sources})
endfunction()
