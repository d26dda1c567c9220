qprof_add_sources(qprof_internal . ${QPROF_ARCH} EXCEPT no_emulator.c)
if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${QPROF_ARCH}/emulator.c")
  target_sources(qprof_internal PRIVATE no_emulator.c)
endif()
qprof_embed(qprof_internal qprof_presets "${PROJECT_SOURCE_DIR}/events/machines"
  haswell.json skylake.json knl.json v100.json a100.json a100-80gb.json h100.json mi250x.json mi300a.json)
