/* The C library's calls after which it would be too late to write down a library or a process. */
#ifndef QPROF_PROFILE_WRAPPERS_H
#define QPROF_PROFILE_WRAPPERS_H

#define EXPORTED __attribute__((visibility("default")))

/* Unless they are NULL, these are called before dlclose(), and before _exit() or any exec. */
extern void (*qprof_before_unload)(void), (*qprof_before_end)(void);

#endif
