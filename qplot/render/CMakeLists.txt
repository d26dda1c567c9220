target_sources(qplot_internal PRIVATE chart.c gallery.c labels.c page.c script.c table.c text.c)
qprof_embed(qplot_internal qplot_page_files "${CMAKE_CURRENT_SOURCE_DIR}" page.css page.js)
