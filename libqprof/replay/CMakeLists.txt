target_sources(qprof_internal PRIVATE descriptors.c note.c replay.c)
