qprof_add_sources(qprof_internal . ${QPROF_ARCH})
qprof_embed(qprof_internal qprof_presets "${PROJECT_SOURCE_DIR}/events/machines"
  haswell.json skylake.json knl.json v100.json a100.json a100-80gb.json h100.json mi250x.json mi300a.json)
