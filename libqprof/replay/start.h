/* How a run began: what the library hands to `qplot replay`, besides arguments and environment. */
#pragma once

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

enum {
    QPROF_START_DESCRIPTOR = 3, /* where qplot finds the structure below */
    QPROF_START_LISTING_SIZE = 512 * 1024,
    QPROF_DESCRIPTORS_NOTED = 64, /* shells hand out numbers up to 63 */
};

/* The descriptors that a program inherits besides the standard three. Bit n stands for descriptor n. */
struct qprof_descriptors {
    uint64_t readable, write_only;
};

/* Those that are open now and would survive exec. Changes errno. */
struct qprof_descriptors qprof_inherited_descriptors(void);

/* A file in or below the working directory. */
struct qprof_start_entry {
    ino_t inode; /* 0 if unknown */
    off_t size;  /* of a regular file; -1 if unknown, and then so are the next two */
    struct statx_timestamp modified;
    uint16_t mode;
    uint16_t length; /* of this record */
    uint8_t type;    /* DT_REG and the like, or DT_UNKNOWN */
    bool listed;     /* a directory, all of whose files have entries too */
    char path[];     /* from the working directory, whose own is "": "/out/log" */
};

struct qprof_start {
    char version[16];     /* QPROF_VERSION: both sides must be of one release */
    struct timespec time; /* a file changed before the run has an earlier stamp, and any other has not */
    char directory[PATH_MAX];
    cpu_set_t cpus;
    struct qprof_descriptors inherited;
    sigset_t ignored;
    bool had_children;      /* a shell's, such as that of `> >(tee log)` */
    char preload[PATH_MAX]; /* LD_PRELOAD, which is left out of qplot's environment */
    struct stat errors;     /* standard error */

    struct stat input; /* standard input; zeroed if it was closed */
    off_t input_offset;
    char input_path[PATH_MAX];

    /* Noted at exit. */
    pid_t process;
    char program[PATH_MAX];
    ino_t program_inode;
    bool left_children; /* that it started, and that are still running */
    int status;
    long peak_kilobytes;
    double peak_threads;
    char report_path[PATH_MAX];

    size_t listing_size;
    _Alignas(struct qprof_start_entry) char listing[QPROF_START_LISTING_SIZE];
};
