# Every file here is compiled; a new command needs only its line in list.h.
file(GLOB command_sources CONFIGURE_DEPENDS *.c framework/*.c)
target_sources(qplot_internal PRIVATE ${command_sources})
qprof_embed(qplot_internal qplot_framework_files "${CMAKE_CURRENT_SOURCE_DIR}/framework"
            completion.bash manual-end.roff)
