# All of qplot but main(), so that unit tests can link it.
add_library(qplot_internal STATIC)
target_include_directories(qplot_internal PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(qplot_internal PUBLIC qprof_internal)

add_executable(qplot main.c)
set_target_properties(qplot PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${QPROF_BUILD_BINDIR}")
target_link_libraries(qplot PRIVATE qplot_internal)

qprof_add_sources(qplot_internal advice analysis analysis/causes compare events import present support sweep trial)
foreach(part commands ceilings render passes loops tune walkthrough)
  add_subdirectory(${part})
endforeach()
add_subdirectory(rewrite)

# qplot writes its own manual page and completion, so a cross build has them only with an emulator.
function(qplot_describe command file destination)
  set(output "${PROJECT_BINARY_DIR}/${file}")
  add_custom_command(OUTPUT "${output}" COMMAND qplot ${command} > "${output}" DEPENDS qplot)
  add_custom_target(qplot_${command} ALL DEPENDS "${output}")
  get_filename_component(name "${destination}" NAME)
  get_filename_component(directory "${destination}" DIRECTORY)
  install(FILES "${output}" DESTINATION "${directory}" RENAME "${name}")
endfunction()
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  qplot_describe(manual qplot.1 "${CMAKE_INSTALL_MANDIR}/man1/qplot.1")
  qplot_describe(completion qplot.bash "${CMAKE_INSTALL_DATADIR}/bash-completion/completions/qplot")
endif()
