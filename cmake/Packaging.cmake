# What is installed, how other builds find it, and the Debian package. Every file finds the others by a
# relative path, so a prefix can be chosen at installation or moved afterwards.
include(CMakePackageConfigHelpers)

# What a program needs besides the static library: those of the library's dependencies that are linked.
get_target_property(linked qprof LINK_LIBRARIES)
get_target_property(linked_too qprof_internal LINK_LIBRARIES)
set(QPROF_PRIVATE_FLAGS "")
string(REGEX MATCHALL "qprof_dep_[a-z]+" dependencies "${linked};${linked_too}")
list(REMOVE_DUPLICATES dependencies)
list(REMOVE_ITEM dependencies qprof_dep_zydis) # only the tracer and qplot decode instructions
foreach(dependency IN LISTS dependencies)
  get_target_property(library ${dependency} INTERFACE_LINK_LIBRARIES)
  if(library)
    target_link_libraries(qprof_static INTERFACE ${library})
    get_filename_component(folder "${library}" DIRECTORY)
    string(REPLACE "qprof_dep_" "" name ${dependency})
    string(APPEND QPROF_PRIVATE_FLAGS "-L${folder} -l${name} ") # not its path, which -static would refuse
  endif()
endforeach()
target_link_libraries(qprof_static INTERFACE pthread dl m)
string(APPEND QPROF_PRIVATE_FLAGS "-lpthread -ldl -lm")

add_library(qprof_likwid INTERFACE)
add_library(qprof::likwid ALIAS qprof_likwid)
set_target_properties(qprof_likwid PROPERTIES EXPORT_NAME likwid)
target_link_libraries(qprof_likwid INTERFACE qprof)
target_compile_definitions(qprof_likwid INTERFACE LIKWID_PERFMON)
target_include_directories(qprof_likwid INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/qprof-likwid>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/qprof-likwid>")

# A Fortran module has no code, so gfortran need only check it, and the project need not enable Fortran.
find_program(QPROF_GFORTRAN gfortran)
function(qprof_fortran_module name folder target)
  set(source "${PROJECT_SOURCE_DIR}/include/${folder}/${name}.f90")
  get_filename_component(modules "${PROJECT_BINARY_DIR}/include/${folder}" ABSOLUTE)
  file(MAKE_DIRECTORY "${modules}")
  add_custom_command(OUTPUT "${modules}/${name}.mod" DEPENDS "${source}"
    COMMAND "${QPROF_GFORTRAN}" -fsyntax-only -J "${modules}" "${source}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${modules}/${name}.mod" VERBATIM)
  add_custom_target(${name}_fortran DEPENDS "${modules}/${name}.mod")
  add_dependencies(qprof ${name}_fortran)
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${modules}>")
  install(FILES "${modules}/${name}.mod" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/${folder}")
endfunction()
if(QPROF_GFORTRAN)
  qprof_fortran_module(qprof . qprof)
  qprof_fortran_module(likwid qprof-likwid qprof_likwid)
endif()

# Debian's Python looks in this folder under /usr.
set(QPROF_PYTHONDIR lib/python3/dist-packages)
file(RELATIVE_PATH QPROF_PYTHON_TO_LIB "${CMAKE_INSTALL_PREFIX}/${QPROF_PYTHONDIR}/qprof" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH QPROF_LIB_TO_PYTHON "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_PREFIX}/${QPROF_PYTHONDIR}")
foreach(file __init__.py py.typed)
  configure_file(python/qprof/${file} "${PROJECT_BINARY_DIR}/${QPROF_PYTHONDIR}/qprof/${file}" @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${QPROF_PYTHONDIR}/qprof/${file}" DESTINATION "${QPROF_PYTHONDIR}/qprof")
endforeach()

# Dependencies from a module or a home directory must be found again when the installed files run.
set_target_properties(qprof qplot PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(QPROF_HAVE_TRACER)
  set_target_properties(qprof-trace PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
if(QPROF_HAVE_WHAT_IF)
  set_target_properties(qprof-what-if PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

install(TARGETS qplot)
install(DIRECTORY events/ DESTINATION "${CMAKE_INSTALL_DATADIR}/qprof/events" FILES_MATCHING
        PATTERN "*.events" PATTERN machines EXCLUDE)
install(TARGETS qprof qprof_static qprof_likwid EXPORT qprof INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES docs/qprof.3 DESTINATION "${CMAKE_INSTALL_MANDIR}/man3")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/qprof" RENAME copyright)

set(generated "${PROJECT_BINARY_DIR}/packaging")
file(RELATIVE_PATH QPROF_LIB_TO_INCLUDE "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(package qprof qprof-likwid)
  configure_file(cmake/${package}.pc.in "${generated}/${package}.pc" @ONLY)
  install(FILES "${generated}/${package}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

write_basic_package_version_file("${generated}/qprof-config-version.cmake" COMPATIBILITY SameMajorVersion)
install(EXPORT qprof NAMESPACE qprof:: FILE qprof-config.cmake DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/qprof")
install(FILES "${generated}/qprof-config-version.cmake" DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/qprof")

set(modules "${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/qprof")
file(RELATIVE_PATH QPROF_MODULE_TO_PREFIX "${modules}" "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH QPROF_INCLUDEDIR "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/modulefile.in "${generated}/modulefile" @ONLY)
install(FILES "${generated}/modulefile" DESTINATION "${CMAKE_INSTALL_DATADIR}/modulefiles/qprof" RENAME ${PROJECT_VERSION})

if(QPROF_NO_TRACER)
  message(STATUS "qprof: ${QPROF_NO_TRACER}")
endif()
if(NOT QPROF_TOP_LEVEL)
  return()
endif()

install(CODE "set(libdir \"${CMAKE_INSTALL_LIBDIR}\")
  set(bindir \"${CMAKE_INSTALL_BINDIR}\")
  include(\"${PROJECT_SOURCE_DIR}/cmake/AfterInstall.cmake\")")
if(QPROF_NO_TRACER)
  install(CODE "message(STATUS [[qprof: ${QPROF_NO_TRACER}]])")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The qprof maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Mark loops with QPROF_BEGIN and QPROF_END, link with -lqprof and run. qplot then
draws each region on a hierarchical roofline, and says what limits it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps finds what is linked, but libpfm4 and PAPI are loaded on first use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gnuplot-nox | gnuplot, libpfm4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fonts-dejavu-core, pkg-config")
if(QPROF_HAVE_papi)
  get_filename_component(papi_file "${QPROF_papi_LIBRARY}" REALPATH)
  execute_process(COMMAND dpkg-query --search "${papi_file}" OUTPUT_VARIABLE papi_owner ERROR_QUIET)
  if(papi_owner MATCHES "^([^:]+):") # its name changes with each version
    string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", ${CMAKE_MATCH_1}")
  endif()
endif()
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # also has the package run ldconfig
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
