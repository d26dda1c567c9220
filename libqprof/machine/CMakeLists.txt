target_sources(qprof_internal PRIVATE
  allowance.c caches.c cpu.c csv_in.c ert.c json_in.c json_out.c load.c machine.c remembered.c
  roofs.c topology.c)
qprof_embed(qprof_internal qprof_presets "${PROJECT_SOURCE_DIR}/events/machines"
  haswell.json skylake.json knl.json)
