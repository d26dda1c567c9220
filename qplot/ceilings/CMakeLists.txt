target_sources(qplot_internal PRIVATE scale.c)
