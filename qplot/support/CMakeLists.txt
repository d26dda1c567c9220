target_sources(qplot_internal PRIVATE busy.c descendants.c memory.c process.c quantity.c scratch.c stream.c)
