# Run by `cmake --install`. In a folder that the loader searches, a new library is found only once the
# loader's cache knows of it. In any other, programs need the run path that pkg-config gives.
if(NOT "$ENV{DESTDIR}" STREQUAL "" OR CMAKE_INSTALL_PREFIX MATCHES "/_CPack_Packages/")
  return()
endif()
get_filename_component(libdir "${libdir}" REALPATH BASE_DIR "${CMAKE_INSTALL_PREFIX}")

find_program(ldconfig ldconfig PATHS /sbin /usr/sbin)
execute_process(COMMAND "${ldconfig}" -v -N -X OUTPUT_VARIABLE listing ERROR_QUIET)
string(REGEX MATCHALL "\n/[^:\n]*" folders "\n${listing}")
foreach(folder IN LISTS folders)
  string(STRIP "${folder}" folder)
  get_filename_component(folder "${folder}" REALPATH)
  if(folder STREQUAL libdir)
    execute_process(COMMAND "${ldconfig}" RESULT_VARIABLE failed ERROR_QUIET)
    if(failed)
      message(STATUS "qprof: the loader's cache could not be updated; run: sudo ldconfig")
    endif()
    return()
  endif()
endforeach()

get_filename_component(bindir "${bindir}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
message(STATUS "qprof: to use this installation,\n"
  "     export PATH=\"${bindir}:$PATH\" PKG_CONFIG_PATH=\"${libdir}/pkgconfig:$PKG_CONFIG_PATH\"\n"
  "     cc app.c $(pkg-config --cflags --libs qprof)\n"
  "     export PYTHONPATH=\"$(pkg-config --variable=pythondir qprof)\"     # for import qprof")
