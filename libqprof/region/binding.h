/* A marker that is called through the PLT, as Fortran's are, is looked up on first use: within a region. */
#ifndef QPROF_REGION_BINDING_H
#define QPROF_REGION_BINDING_H

/* Do those look-ups now, for every loaded object that links the library. Call it from a constructor, when the
 * loader's list of objects cannot change. */
void qprof_bind_markers(void);

#endif
