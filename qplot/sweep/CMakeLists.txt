target_sources(qplot_internal PRIVATE
  outputs.c parameter.c ranking.c ranking_plots.c scaling.c scaling_plots.c search.c show.c substitute.c
  sweep.c trial.c)
