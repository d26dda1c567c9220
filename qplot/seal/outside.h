/* What is known of the devices and programs through which a command can reach past its files. */
#ifndef QPLOT_SEAL_OUTSIDE_H
#define QPLOT_SEAL_OUTSIDE_H

#include <stdbool.h>

enum qplot_device {
    QPLOT_DEVICE_OTHER,
    QPLOT_DEVICE_HARMLESS,
    QPLOT_DEVICE_TERMINAL,
    QPLOT_DEVICE_FOR_LAUNCHERS, /* new pseudo-terminals, interconnects and accelerators */
};

/* Paths are canonical. */
enum qplot_device qplot_device_kind(const char *path);

/* Whether the program has a daemon or another host run its commands, which so escape the seal. */
bool qplot_starts_programs_elsewhere(const char *path);

/* Whether the socket is that of a daemon that only looks up users, groups or hosts. */
bool qplot_serves_look_ups(const char *path);

#endif
