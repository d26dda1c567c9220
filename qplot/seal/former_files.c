#include "qplot/seal/former_files.h"

#include <dirent.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/array.h"
#include "qplot/seal/history.h"

#define LOADER_SIZE (UINT64_C(512) << 10) /* at most */

enum {
    GUESSED_SIZE = 1 << 20, /* of a file that is empty now */
    MOST_POLLS = 8,
};

/* On these, writing through a shared mapping need not change any time stamp. */
static const long unstamped_systems[] = {TMPFS_MAGIC, RAMFS_MAGIC, HUGETLBFS_MAGIC};

static const struct qprof_start *earlier_run(const struct qplot_path_use *use)
{
    return use->supervisor->rules->earlier_run;
}

static bool takes_other_guess(struct qplot_path_use *use)
{
    use->supervisor->verdict->guessed = true;
    return use->supervisor->rules->guess_otherwise;
}

/* A temporary file is often named for its process, and the earlier run had other numbers. */
static bool is_named_for_own_process(const struct qplot_path_use *use)
{
    char *rest = basename(use->place.path);

    while (*(rest += strcspn(rest, "0123456789"))) {
        long number = strtol(rest, &rest, 10);
        if (number >= 100 && number <= INT_MAX && qplot_supervisor_owns(use->supervisor, (pid_t)number))
            return true;
    }
    return false;
}

static enum qplot_presence first_presence(const struct qplot_path_use *use)
{
    const struct qplot_file_place *place = &use->place;
    struct statx status;

    if (place->layer == QPLOT_LAYER_REAL)
        return qplot_history_presence(earlier_run(use), place->path, &place->status);

    enum qplot_presence presence = qplot_history_presence(earlier_run(use), place->path, NULL);
    /* What is there and yet out of sight is the earlier run's own work. */
    if (presence == QPLOT_PRESENCE_UNKNOWN &&
        (qplot_file_status(place->path, &status) == 0 || is_named_for_own_process(use)))
        return QPLOT_WAS_ABSENT;
    return presence;
}

/* Whether the place is as the earlier run left it, rather than as the replay has made it. */
static bool is_left_over(const struct qplot_path_use *use)
{
    return earlier_run(use) && !use->place.hidden &&
           (use->place.layer == QPLOT_LAYER_REAL || use->place.layer == QPLOT_LAYER_ABSENT);
}

/* The dynamic loader tries many places for each library, and fails if it finds none. */
static bool is_loaders_search(const struct qplot_path_use *use)
{
    return use->call->pc - use->supervisor->loader < LOADER_SIZE;
}

/* What the earlier run did to the place, or NULL. */
static const char *find_change(const struct qplot_path_use *use)
{
    const struct qplot_file_place *place = &use->place;
    struct statx status;

    if (place->replaced)
        return "created or replaced";
    if (place->layer == QPLOT_LAYER_REAL)
        return !S_ISDIR(place->status.stx_mode) &&
                       qplot_history_changed(earlier_run(use), place->path, &place->status)
                   ? "created or changed"
                   : NULL;
    if (is_loaders_search(use))
        return NULL;

    enum qplot_presence presence = first_presence(use);
    if (presence != QPLOT_WAS_ABSENT)
        return presence == QPLOT_WAS_PRESENT ? "removed" : "may have removed";
    return qplot_file_status(place->path, &status) == 0 && !S_ISDIR(status.stx_mode) ? "created" : NULL;
}

void qplot_rewind_check(struct qplot_path_use *use)
{
    const char *change = is_left_over(use) ? find_change(use) : NULL;

    if (change)
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_DIVERGED, "looks at %s, which this run %s",
                              use->place.path, change);
}

static bool may_be_rewound(const struct qplot_path_use *use)
{
    return is_left_over(use) && !use->place.error &&
           !(use->place.layer == QPLOT_LAYER_REAL && S_ISDIR(use->place.status.stx_mode));
}

/* No guess is made, as a program that finds its lock taken would only wait or give up. */
bool qplot_rewind_frees_name(struct qplot_path_use *use)
{
    if (!may_be_rewound(use))
        return false;
    if (first_presence(use) != QPLOT_WAS_PRESENT)
        return use->place.layer == QPLOT_LAYER_REAL;
    if (!S_ISLNK(use->place.status.stx_mode) || use->place.layer == QPLOT_LAYER_ABSENT)
        qplot_rewind_check(use);
    return false;
}

bool qplot_rewind_changes_presence(struct qplot_path_use *use)
{
    if (!may_be_rewound(use))
        return false;

    enum qplot_presence presence = first_presence(use);
    if (presence == QPLOT_PRESENCE_UNKNOWN)
        return takes_other_guess(use);
    return (use->place.layer == QPLOT_LAYER_REAL) != (presence == QPLOT_WAS_PRESENT);
}

/* Even a file that was absent calls for a guess, as another process may have made it before the run looked.
 */
bool qplot_rewind_hides_status(struct qplot_path_use *use)
{
    struct qplot_file_view *view = &use->supervisor->view;
    enum qplot_presence presence = first_presence(use);

    stpcpy(view->awaited, use->place.path);
    view->polls = 1;
    return presence != QPLOT_WAS_PRESENT && takes_other_guess(use) != (presence == QPLOT_WAS_ABSENT);
}

void qplot_rewind_note_use(struct qplot_path_use *use, bool writes)
{
    struct qplot_file_view *view = &use->supervisor->view;

    if (!view->polls || strcmp(view->awaited, use->place.path) != 0)
        return;
    view->polls = writes ? 0 : view->polls + 1;
    if (view->polls > MOST_POLLS)
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_DIVERGED,
                              "waits for %s, which changed during this run", use->place.path);
}

static bool may_have_changed_unstamped(const struct qplot_file_place *place)
{
    struct statfs system;

    if (statfs(place->path, &system) != 0)
        return false;
    for (size_t i = 0; i < QPROF_COUNT_OF(unstamped_systems); i++)
        if (system.f_type == unstamped_systems[i])
            return true;
    return false;
}

/* A descriptor shows a file's size unsupervised, and a restart may count its records by that. The size of
 * a file that has only grown lay between the two guesses. */
enum qplot_contents qplot_rewind_contents(struct qplot_path_use *use, enum qplot_contents contents)
{
    struct qplot_file_place *place = &use->place;

    if (!earlier_run(use))
        return contents;
    if (place->layer == QPLOT_LAYER_REAL &&
        !qplot_history_changed(earlier_run(use), place->path, &place->status))
        return contents == QPLOT_CONTENTS_WHOLE && may_have_changed_unstamped(place)
                   ? QPLOT_CONTENTS_UNMAPPABLE
                   : contents;

    const struct qprof_start_entry *entry = qplot_history_entry(earlier_run(use), place->path);
    if (S_ISLNK(place->status.stx_mode) || (entry && entry->type != DT_REG))
        qplot_rewind_check(use); /* only a regular file can be stood in for */
    if (entry && entry->size >= 0) {
        place->status.stx_mode = entry->mode;
        place->status.stx_size = (uint64_t)entry->size;
        place->status.stx_mtime = entry->modified;
    } else if (takes_other_guess(use)) {
        place->status.stx_size = place->status.stx_size ? 0 : GUESSED_SIZE;
        place->status.stx_mtime = (struct statx_timestamp){0};
    } else {
        return QPLOT_CONTENTS_SPARSE;
    }
    return place->status.stx_size ? QPLOT_CONTENTS_SPARSE : QPLOT_CONTENTS_NONE;
}
