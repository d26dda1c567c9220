/* How much more memory this process could use. */
#ifndef QPLOT_PASSES_HEADROOM_H
#define QPLOT_PASSES_HEADROOM_H

/* The least of what the machine has available and what each control group above the process has left, in
 * bytes; infinite if none of them says. `root` is prefixed to /proc and /sys, and is normally "". */
double qplot_memory_headroom(const char *root);

#endif
