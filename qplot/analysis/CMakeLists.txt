target_sources(qplot_internal PRIVATE
  advice.c analysis.c cautions.c classify.c cost.c findings.c gains.c ranking.c relevance.c timing.c)
