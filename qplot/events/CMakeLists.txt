target_sources(qplot_internal PRIVATE check.c flop_kernels.c listing.c whole_run.c)
