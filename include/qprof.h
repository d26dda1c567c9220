#ifndef QPROF_H
#define QPROF_H

void qprof_begin(const char *name);
void qprof_end(const char *name);
void qprof_iterations(long long trips);
void qprof_model(double flops, double ram_bytes);

#define QPROF_BEGIN(name) qprof_begin(name)
#define QPROF_END(name) qprof_end(name)
#define QPROF_ITERATIONS(trips) qprof_iterations(trips)
#define QPROF_MODEL(flops, ram_bytes) qprof_model(flops, ram_bytes)

#endif
