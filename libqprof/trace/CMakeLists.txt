target_sources(qprof PRIVATE loader.c)
