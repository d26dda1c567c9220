target_sources(qplot_internal PRIVATE memory.c)
