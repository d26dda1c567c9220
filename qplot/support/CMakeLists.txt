target_sources(qplot_internal PRIVATE busy.c descendants.c memory.c process.c scratch.c)
target_sources(qplot_internal PRIVATE quantity.c stream.c)
