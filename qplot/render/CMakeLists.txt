qprof_add_sources(qplot_internal)
qprof_embed(qplot_internal qplot_page_files "${CMAKE_CURRENT_SOURCE_DIR}" page.css page.js links.js)
