target_sources(qplot_internal PRIVATE descendants.c memory.c process.c scratch.c)
target_sources(qplot_internal PRIVATE quantity.c stream.c)
