qprof_add_sources(qprof_internal . ${QPROF_ARCH})
qprof_embed(qprof_internal qprof_presets "${PROJECT_SOURCE_DIR}/events/machines"
  haswell.json skylake.json knl.json)
