target_sources(qprof_internal PRIVATE
  # the exact model
  cache.c feed.c footprint.c hierarchy.c layout.c model.c neighbours.c owners.c pace.c unpack.c
  # sampling
  budget.c catchup.c evidence.c forecast.c guess.c journal.c ledger.c site.c sampler.c survey.c wake.c watch.c window.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Called only where the CPU has these extensions.
  add_library(qprof_cache_avx2 OBJECT cache_avx2.c batch_avx2.c affine_loop_avx2.c)
  set_target_properties(qprof_cache_avx2 PROPERTIES C_VISIBILITY_PRESET hidden)
  target_include_directories(qprof_cache_avx2 PRIVATE ..)
  target_compile_options(qprof_cache_avx2 PRIVATE -mavx2 -mbmi -mbmi2 -mpopcnt -mprfchw -fno-tree-slp-vectorize)
  target_sources(qprof_internal PRIVATE $<TARGET_OBJECTS:qprof_cache_avx2>)
endif()
