target_sources(qprof_internal PRIVATE
  cache.c feed.c footprint.c forecast.c hierarchy.c layout.c longrun.c model.c owners.c pace.c profile.c sampler.c
  select.c system.c wake.c watch.c window.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Called only where the CPU has these extensions.
  add_library(qprof_cache_avx2 OBJECT cache_avx2.c select_avx2.c)
  set_target_properties(qprof_cache_avx2 PROPERTIES C_VISIBILITY_PRESET hidden)
  target_include_directories(qprof_cache_avx2 PRIVATE ..)
  target_compile_options(qprof_cache_avx2 PRIVATE -mavx2 -mbmi -mbmi2 -mpopcnt)
  target_sources(qprof_internal PRIVATE $<TARGET_OBJECTS:qprof_cache_avx2>)
endif()
