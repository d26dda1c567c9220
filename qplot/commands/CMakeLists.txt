# Every file here is compiled; a new command needs only its line in list.h.
qprof_add_sources(qplot_internal . framework)
qprof_embed(qplot_internal qplot_framework_files "${CMAKE_CURRENT_SOURCE_DIR}/framework"
            completion.bash manual-end.roff)
