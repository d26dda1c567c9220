target_sources(qplot_internal PRIVATE
  bars.c chart.c columns.c describe.c gallery.c glyphs.c labels.c page.c plots.c present.c qplot_chart.c
  report_page.c roofline.c roofs.c script.c series.c side_tables.c speedup.c table.c table_layout.c
  terminal.c text.c)
qprof_embed(qplot_internal qplot_page_files "${CMAKE_CURRENT_SOURCE_DIR}" page.css page.js)
