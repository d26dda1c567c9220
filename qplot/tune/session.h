/* What the parts of a tuning session share. Paths are canonical, and as the program sees them. */
#pragma once

#include "qplot/advice/advice.h"
#include "qplot/import/values.h"
#include "qplot/passes/input.h"
#include "qplot/tune/tune.h"

/* With this, no flag or edit that is tried unasked changes a bit of any result. */
#define QPLOT_NO_CONTRACTION "-ffp-contract=off"

enum qplot_failure {
    QPLOT_SOUND,
    QPLOT_BROKEN, /* it does not build, fails or hangs */
    QPLOT_WRONG,
    QPLOT_UNFINISHED, /* for want of time, or by an interrupt */
};

/* The program with some steps taken. The session owns it. */
struct qplot_version {
    struct qplot_version *parent; /* which lacks the last step; NULL for the original */
    char *flags;                  /* parted by spaces */
    json_t *environment;
    json_t *
        rewrites; /* {file, unit, edits} for each piece of code that is changed; `unit` is what compiles it */
    json_t *step; /* {change, place, gain}, as results show it */
    bool reorders;    /* some step may take sums in another order */
    bool is_twin;     /* of its parent, to compare results without fused multiply-adds */
    bool touches_all; /* its flags do nothing unless every file has them */

    char *layer; /* where it is built; NULL until it is */
    bool owns_layer;
    bool partial; /* only the hot files have its flags */

    enum qplot_failure failure;
    char *reason;         /* for that; or NULL */
    bool rounded;         /* its results differ from the original's, by no more than rounding might explain */
    double seconds, wall; /* of its fastest run, on a core and as it took from the budget */
    double speedup;       /* over the original */
    bool recalled;        /* that is from the store */
    struct qplot_version *next; /* in the session's list */
};

/* A loop of the source with the code in it but for inner loops; or a function's code outside its loops. */
struct qplot_hot_loop {
    char *function, *file;
    char *unit;   /* the file whose compile holds it; NULL if unknown */
    char *region; /* the marked one in which it ran, or NULL */
    int line, last_line;
    int nest_line;    /* of the outermost loop around it; 0 for a function */
    int hottest_line; /* of a function, which may have loops that its layout hides; for a loop, its first */
    double hottest_seconds;
    uint64_t hash; /* of its text */
    double share;
    enum qplot_cause cause;
    double trips;               /* its iterations each time, on average; 0 if unknown */
    json_t *remarks, *refusals; /* arrays of the compiler's words and the rewriter's */
};

struct qplot_session {
    const struct qplot_tune_options *options;
    char *root; /* the working directory */
    double start;
    json_t *recipe; /* the lines of each section */
    struct qplot_overlay overlay;
    struct qplot_input input;

    struct qplot_version *versions, *original, *best;
    char *unbuilt;                         /* a layer in which whatever was built before is out of date */
    bool incremental;                      /* the build is known to work on top of an earlier one */
    bool from_scratch;                     /* it is known not to */
    double build_seconds, rebuild_seconds; /* of everything, and of the last trial or 0 */

    /* What the original showed. */
    json_t *compiles; /* {compiler, directory, arguments, number of sources} for each source file */
    char *messages;   /* of its build */
    char *read_list;  /* a file: what its build and its run read */
    struct qplot_results expected;
    struct qplot_results unfused; /* the same with QPLOT_NO_CONTRACTION, once that is needed */
    double slowest_run;
    double resident_bytes, faulted_bytes;  /* at most, and in all */
    double threads;                        /* that were busy, on average */
    double cause_share[QPLOT_CAUSE_COUNT]; /* of its time */
    struct qplot_hot_loop *loops;          /* the hottest first */
    size_t loop_count;
    json_t *hot_units; /* as keys: the files worth compiling for a trial; empty if that is unknown */

    json_t *sources;    /* the text of each file that may be edited, as it was built */
    char *nest_flags;   /* that rewritten loops need, beyond the original's */
    json_t *remembered; /* entries of the store that this session adds to, by their keys */
    bool recalled_settings;
    bool avoids_fusing; /* fused multiply-adds have changed the output too much */
    json_t *rejected, *notes;
    bool out_of_time; /* something was left untried */
};

/* session.c */

/* The signal that has asked the session to stop, or 0. */
int qplot_interrupt(void);
void qplot_catch_interrupts(void);

double qplot_seconds_left(const struct qplot_session *session);

/* The same, less what timing the winner again will take. */
double qplot_search_seconds_left(const struct qplot_session *session);

/* Whether a trial with a build of that length fits in the search. If not, the session is `out_of_time`. */
bool qplot_can_afford(struct qplot_session *session, double build_seconds);

/* A line of progress on standard error, and a sentence for the result. */
void qplot_announce(const struct qplot_session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void qplot_add_note(struct qplot_session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Run a pass on the overlay, within the budget and its own time limit. Returns whether it succeeded, and
 * otherwise gives the version its failure, with `what` ("the build") as the subject. */
bool qplot_run_guarded(struct qplot_session *session, struct qplot_pass *pass, struct qplot_version *version,
                       const char *what);

void qplot_hot_loop_free(struct qplot_hot_loop *loop);

/* A path as the user would type it. */
const char *qplot_relative(const struct qplot_session *session, const char *path);

/* Any bytes as a JSON string that can be shown. */
json_t *qplot_json_text(const char *text);

/* version.c */

/* A version like `parent`, which is NULL for the original. `change` and `place` (or NULL) name its step. */
struct qplot_version *qplot_version_new(struct qplot_session *session, struct qplot_version *parent,
                                        const char *change, const char *place);
void qplot_versions_free(struct qplot_session *session);

/* Append those that it does not have yet. */
void qplot_version_add_flags(struct qplot_version *version, const char *flags);
bool qplot_has_flag(const char *flags, const char *flag);

/* Add QPLOT_NO_CONTRACTION to its flags, and to the name of its step. */
void qplot_version_unfuse(struct qplot_version *version);

/* Takes over `reason`. Returns false. */
bool qplot_version_fail(struct qplot_version *version, enum qplot_failure failure, char *reason);

/* Give back the room that its build takes. */
void qplot_version_discard(struct qplot_version *version);

/* build.c. Functions here and below that return bool for a version say whether it is still sound. */

bool qplot_build_original(struct qplot_session *session);

/* Build it unless that is done. Unless `whole`, new flags may go to the hot files alone. */
bool qplot_build(struct qplot_session *session, struct qplot_version *version, bool whole);

/* How long a build with other flags, or an edit, is likely to take. */
double qplot_rebuild_seconds(const struct qplot_session *session);

/* Whether the budget allows the winner a whole build, where trials compile the hot files alone. */
bool qplot_affords_whole_build(const struct qplot_session *session);

/* compiles.c */

bool qplot_is_source(const char *path);

/* The wrapper's log in `folder`, in the form of the session's `compiles`. */
json_t *qplot_compiles_read(const struct qplot_overlay *overlay, const char *folder);

/* The last argument that starts with `prefix` in the compile of the hottest file, or NULL. */
const char *qplot_original_flag(const struct qplot_session *session, const char *prefix);

/* Of what decides the machine code, but for the sources: the compilers, and the hottest file's flags. */
uint64_t qplot_hash_toolchain(const struct qplot_session *session, uint64_t (*hash_file)(const char *path));

/* Whether the version may be built for a CPU with fused multiply-adds. */
bool qplot_may_fuse(const struct qplot_session *session, const struct qplot_version *version);

/* Whether GCC made every compile. */
bool qplot_only_gcc(const struct qplot_session *session);

/* Give the hot loops what the build's messages say of their vectorisation. */
void qplot_join_remarks(struct qplot_session *session);

/* Drop such remarks from a compiler's messages. */
void qplot_strip_remarks(char *messages);

/* run.c */

/* Set up a pass of the version's program, with the library if it is `studied`. Free the pass in either case.
 */
bool qplot_prepare_run(struct qplot_session *session, struct qplot_version *version, const char *name,
                       bool studied, struct qplot_pass *pass);

/* Run the original a few times, for its results, its time and its hot loops. */
bool qplot_study_original(struct qplot_session *session);

/* Build it, run it once and check its results. Returns its time, or NAN if it is not sound. */
double qplot_time_version(struct qplot_session *session, struct qplot_version *version);

/* For a version that is `rounded`: whether fused multiply-adds explain all of the difference. */
bool qplot_check_rounding(struct qplot_session *session, struct qplot_version *version);

/* race.c */

/* Build a version, check it, and time it against another in turns, setting its speed-up. Returns whether it
 * is the faster. It may be given QPLOT_NO_CONTRACTION, to keep its output. */
bool qplot_race(struct qplot_session *session, struct qplot_version *version, struct qplot_version *rival);

/* Announce how its step fared, and list it in the result unless it is `kept`. */
void qplot_record_trial(struct qplot_session *session, struct qplot_version *version, bool kept);

/* Time the best against the original. It stays the best only if it wins. Returns whether there was time. */
bool qplot_confirm(struct qplot_session *session);

/* profile/, which needs the loop analyser. Both take the folder of a run of the original that was sampled. */

void qplot_find_hot_loops(struct qplot_session *session, const char *sampled);
void qplot_find_causes(struct qplot_session *session, const char *sampled);

/* settings.c: first those that the evidence calls for, and after the loops all others. */

void qplot_try_first_settings(struct qplot_session *session);
void qplot_try_other_settings(struct qplot_session *session);

/* rewrites.c */

void qplot_try_rewrites(struct qplot_session *session);

/* patch.c. Those that return int give 0 or a negative errno. */

/* Add a file to the session's `sources`. Returns false if the original was not built from the user's own
 * text. */
bool qplot_keep_source(struct qplot_session *session, const char *file);

/* Write a file into the overlay as the version has it. */
int qplot_write_edited(const struct qplot_session *session, const struct qplot_version *version,
                       const char *file);

/* Set *patch, which the caller frees, to all the version's edits as a unified diff. */
int qplot_make_patch(struct qplot_session *session, const struct qplot_version *version, char **patch,
                     struct qprof_error *error);
