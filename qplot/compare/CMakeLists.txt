target_sources(qplot_internal PRIVATE arrows.c changes.c gate.c table.c)
