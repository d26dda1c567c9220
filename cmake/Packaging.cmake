install(TARGETS qprof qplot)
install(FILES include/qprof.h TYPE INCLUDE)
