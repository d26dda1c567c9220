target_sources(qplot_internal PRIVATE explain.c lesson.c show.c source.c)
qprof_embed(qplot_internal qplot_lesson_files "${PROJECT_SOURCE_DIR}/examples/stencil" stencil.c haswell.csv)
