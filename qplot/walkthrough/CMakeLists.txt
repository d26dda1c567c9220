qprof_add_sources(qplot_internal)
qprof_embed(qplot_internal qplot_lesson_files "${PROJECT_SOURCE_DIR}/examples/stencil" stencil.c haswell.csv)
