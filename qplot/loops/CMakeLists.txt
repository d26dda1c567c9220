target_sources(qplot_internal PRIVATE details.c)
