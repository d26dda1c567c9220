/* The functions of a program or library: where each starts, and what it is called. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "qplot/loops/demangle.h"

struct qplot_function_start {
    uint64_t address;
    const char *symbol; /* NULL if only the unwind table, which stripping leaves, tells of it */
    bool global;
};

struct qplot_symbols {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if the file could not be read */
    /* The C library's code is not the user's to change, and its lines take long to unpack. */
    bool c_library;
    bool run_time;                       /* it is that, or another library that comes with a language */
    bool installed;                      /* it belongs to the system, so its user does not compile it */
    struct qplot_function_start *starts; /* by address, and then with the best name last */
    size_t start_count;
};

/* A file that cannot be read has one nameless function that spans every address. */
void qplot_symbols_open(struct qplot_symbols *symbols, const char *path);
void qplot_symbols_close(struct qplot_symbols *symbols);

/* The last function start at or before `address`, and the next one. */
void qplot_function_bounds(const struct qplot_symbols *symbols, uint64_t address, uint64_t *start,
                           uint64_t *end);

/* The readable name of the function that holds `address`, and its start; or NULL. The caller frees it. */
char *qplot_symbol_name(const struct qplot_symbols *symbols, uint64_t address, uint64_t *start);

/* The same for the function whose address the dynamic linker stores at `slot`. */
char *qplot_imported_name(const struct qplot_symbols *symbols, uint64_t slot);

/* The linker's own name for the function that holds `address`, or NULL. */
const char *qplot_linker_name(const struct qplot_symbols *symbols, uint64_t address);

/* Set *value to the number at `address`, if that is in a part of the file that cannot be written. */
void qplot_read_constant(const struct qplot_symbols *symbols, uint64_t address, double *value);

/* Whether `address` is among the jumps through which the file calls shared libraries. */
bool qplot_in_linkage_table(const struct qplot_symbols *symbols, uint64_t address);

/* The compiler's name and version, which a file holds even with no debug information; or NULL. */
const char *qplot_compiler_of(const struct qplot_symbols *symbols);
