#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/rank.h"
#include "base/text.h"
#include "join/job.h"
#include "join/join.h"
#include "join/live_file.h"
#include "join/merge.h"
#include "join/pass_file.h"
#include "report/contention.h"
#include "report/paths.h"

struct entry {
    struct qprof_process_facts origin;
    double job_started;
    char *name;
};

/* Only this list grows with the number of files. Their rows are read one file at a time. */
struct folder {
    const char *path;
    struct entry *entries;
    size_t count;
    size_t unreadable;
    bool attachments_read;
    struct qprof_error *error;
};

/* Files are merged from the inside out: a rank's processes, a node's ranks, a job's nodes, and the jobs
 * with the processes that are no ranks. */
enum depth {
    WHOLE_PASS,
    ONE_JOB,
    ONE_NODE,
    ONE_RANK,
};

static const enum qprof_arrangement arrangements[] = {
    [WHOLE_PASS] = QPROF_BY_START_TIME,
    [ONE_JOB] = QPROF_ON_OWN_NODES,
    [ONE_NODE] = QPROF_SHARING_A_NODE,
    [ONE_RANK] = QPROF_BY_START_TIME,
};

/* A process's live file, where it has one, speaks for its pass file too. */
static bool stands_for_a_process(const struct folder *folder, const char *name)
{
    char path[PATH_MAX];

    if (!qprof_has_file_suffix(name, QPROF_PASS_SUFFIX))
        return qprof_has_file_suffix(name, QPROF_LIVE_SUFFIX);
    int stem = (int)(strlen(name) - strlen(QPROF_PASS_SUFFIX));
    return qprof_format_path(path, "%s/%.*s" QPROF_LIVE_SUFFIX, folder->path, stem, name) < 0 ||
           access(path, F_OK) != 0;
}

static int add_entry(struct folder *folder, const char *name)
{
    struct entry entry = {0};
    char path[PATH_MAX];
    int status = qprof_format_path(path, "%s/%s", folder->path, name);

    if (status == 0)
        status = (qprof_has_file_suffix(name, QPROF_LIVE_SUFFIX) ? qprof_live_file_peek
                                                                 : qprof_pass_file_peek)(path, &entry.origin);
    if (status < 0) {
        folder->unreadable += status != -EAGAIN;
        return 0;
    }
    if (!QPROF_MAKE_ROOM(folder->entries, folder->count) || !(entry.name = strdup(name)))
        return -ENOMEM;
    folder->entries[folder->count++] = entry;
    return 0;
}

static int list_entries(struct folder *folder)
{
    DIR *listing = opendir(folder->path);
    int status = 0;

    if (!listing)
        return qprof_fail(folder->error, -errno, "cannot read %s: %s", folder->path, strerror(errno));
    for (const struct dirent *file; status == 0 && (file = readdir(listing));)
        if (stands_for_a_process(folder, file->d_name))
            status = add_entry(folder, file->d_name);
    closedir(listing);
    return status;
}

static void drop_entry(struct folder *folder, size_t index)
{
    char *name = folder->entries[index].name;

    folder->entries[index] = folder->entries[--folder->count];
    free(name);
}

/* Where the launcher does not name its jobs, a new one takes over the old one's folder, and a rank that
 * dies early leaves its predecessor's file: of an earlier generation, and ended before the new ones began. */
static void drop_leftovers(struct folder *folder)
{
    struct qprof_process_facts first = {.generation = -1};

    for (size_t i = 0; i < folder->count; i++) {
        const struct qprof_process_facts *origin = &folder->entries[i].origin;
        if (origin->generation > first.generation ||
            (origin->generation == first.generation && origin->started < first.started))
            first = *origin;
    }
    for (size_t i = folder->count; i-- > 0;) {
        const struct qprof_process_facts *origin = &folder->entries[i].origin;
        if (origin->generation < first.generation && origin->started + origin->run_seconds < first.started)
            drop_entry(folder, i);
    }
}

/* Wrapper scripts and launchers give way to the programs that have markers, and move past the end. */
static void set_unmarked_aside(struct folder *folder)
{
    bool any_marked = false;

    for (size_t i = 0; i < folder->count; i++)
        any_marked |= folder->entries[i].origin.marked;
    for (size_t i = folder->count; any_marked && i-- > 0;) {
        struct entry entry = folder->entries[i];
        if (entry.origin.marked)
            continue;
        folder->entries[i] = folder->entries[--folder->count];
        folder->entries[folder->count] = entry;
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *one = left, *other = right;
    const int orders[] = {
        QPROF_ORDER(one->job_started, other->job_started),
        QPROF_ORDER(one->origin.job, other->origin.job),
        QPROF_ORDER(one->origin.node, other->origin.node),
        QPROF_ORDER(one->origin.rank, other->origin.rank),
        QPROF_ORDER(one->origin.started, other->origin.started),
    };

    for (size_t i = 0; i < QPROF_COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return strcmp(one->name, other->name);
}

/* How many entries from `first` on make one part of what is merged at `depth`. */
static size_t part_length(const struct entry *first, size_t count, enum depth depth)
{
    size_t length = 1;

    for (; length < count && depth != ONE_RANK && first->origin.rank >= 0; length++) {
        const struct qprof_process_facts *next = &first[length].origin;
        if (next->rank < 0 || next->job != first->origin.job ||
            (depth >= ONE_JOB && next->node != first->origin.node) ||
            (depth >= ONE_NODE && next->rank != first->origin.rank))
            break;
    }
    return length;
}

/* The first sort brings each job's files together, and the second orders the jobs by their start. */
static void sort_entries(struct folder *folder)
{
    if (folder->count == 0)
        return;
    for (size_t i = 0; i < folder->count; i++)
        folder->entries[i].job_started = folder->entries[i].origin.rank < 0 ? 1 : 0;
    qsort(folder->entries, folder->count, sizeof *folder->entries, compare_entries);
    for (size_t first = 0, length; first < folder->count; first += length) {
        struct entry *job = &folder->entries[first];
        double started = INFINITY;
        length = part_length(job, folder->count - first, WHOLE_PASS);
        for (size_t i = 0; i < length; i++)
            started = fmin(started, job[i].origin.started);
        for (size_t i = 0; i < length; i++)
            job[i].job_started = started;
    }
    qsort(folder->entries, folder->count, sizeof *folder->entries, compare_entries);
}

static int note_missing_ranks(const struct folder *folder, char **note)
{
    int status = 0;

    for (size_t first = 0, length; first < folder->count && status == 0; first += length) {
        const struct entry *job = &folder->entries[first];
        struct qprof_present_ranks ranks = {0};
        length = part_length(job, folder->count - first, WHOLE_PASS);
        for (size_t i = 0; i < length && status == 0 && job->origin.rank >= 0; i++)
            status = qprof_ranks_add(&ranks, job[i].origin.rank, job[i].origin.size);
        if (status == 0)
            status = qprof_note_missing_ranks(&ranks, note);
        free(ranks.present);
    }
    if (status == 0 && folder->unreadable > 0)
        status = qprof_add_note(note, "%zu damaged file%s in %s left out", folder->unreadable,
                                folder->unreadable == 1 ? "" : "s", folder->path);
    return status;
}

static int read_process(struct folder *folder, const struct entry *entry, struct qprof_sum *out)
{
    char path[PATH_MAX];

    qprof_format_path(path, "%s/%s", folder->path, entry->name);
    int status = (qprof_has_file_suffix(entry->name, QPROF_LIVE_SUFFIX)
                      ? qprof_live_file_read
                      : qprof_pass_file_read)(path, !folder->attachments_read, &out->report, folder->error);
    folder->attachments_read |= out->report.description != NULL;
    out->process_seconds = entry->origin.run_seconds;
    out->cpu_seconds = entry->origin.cpu_seconds;
    for (size_t i = 0; i < out->report.row_count && entry->origin.rank >= 0; i++) {
        double *figure = out->report.rows[i].figure;
        figure[QPROF_RANKS] = figure[QPROF_NODES] = 1;
        figure[QPROF_BUSIEST_RANK_INSTRUCTIONS] = out->report.traced ? figure[QPROF_INSTRUCTIONS] : NAN;
        figure[QPROF_LEAST_SECONDS] = figure[QPROF_MEAN_SECONDS] = figure[QPROF_GREATEST_SECONDS] =
            figure[QPROF_SECONDS];
    }
    return status;
}

/* The caller frees *out in any case. */
static int merge_entries(struct folder *folder, const struct entry *first, size_t count, enum depth depth,
                         struct qprof_sum *out)
{
    struct qprof_merger merger = {.arrangement = arrangements[depth]};
    int status = 0;

    for (size_t length; count > 0 && status == 0; first += length, count -= length) {
        struct qprof_sum part = {0};
        length = part_length(first, count, depth);
        status = length == 1 ? read_process(folder, first, &part)
                             : merge_entries(folder, first, length, depth + 1, &part);
        if (status == 0 && length == count && merger.count == 0) {
            *out = part;
            return 0;
        }
        if (status == 0)
            status = qprof_merger_add(&merger, &part);
        qprof_report_free(&part.report);
    }
    qprof_merger_finish(&merger);
    *out = merger.sum;
    return status;
}

/* A live file does not describe the machine, so one of the processes that were set aside may have to. */
static void borrow_machine(struct folder *folder, size_t processes, struct qprof_report *report)
{
    for (size_t i = folder->count; i < processes && !report->description; i++) {
        struct qprof_sum other = {0};
        if (read_process(folder, &folder->entries[i], &other) == 0 && other.report.description &&
            qprof_set_text(&report->machine, other.report.machine) == 0) {
            report->description = other.report.description;
            other.report.description = NULL;
        }
        qprof_report_free(&other.report);
    }
}

/* The same whichever ranks have reported so far, so that a fuller report replaces its earlier self. */
static void name_job(const struct folder *folder, struct qprof_report *report)
{
    const struct qprof_process_facts *origin = &folder->entries[0].origin;
    int generation = 0;

    for (size_t i = 0; i < folder->count; i++)
        if (folder->entries[i].origin.generation > generation)
            generation = folder->entries[i].origin.generation;
    if (origin->job != 0)
        qprof_run_id_from(origin->job + (uint64_t)origin->size * QPROF_MAX_RANKS + (uint64_t)generation,
                          report->id);
}

static int gather(const char *directory, bool one_job, struct qprof_report *out, struct qprof_error *error)
{
    struct folder folder = {.path = directory, .error = error};
    struct qprof_sum sum = {0};
    char *missing = NULL;
    int status = list_entries(&folder);

    if (one_job)
        drop_leftovers(&folder);
    int processes = (int)folder.count;
    sort_entries(&folder);
    if (status == 0)
        status = note_missing_ranks(&folder, &missing);
    set_unmarked_aside(&folder);
    sort_entries(&folder);
    if (status == 0)
        status = merge_entries(&folder, folder.entries, folder.count, WHOLE_PASS, &sum);
    if (status == 0 && !one_job)
        borrow_machine(&folder, processes, &sum.report);
    if (status == 0 && missing)
        status = qprof_add_note(&sum.report.note, "%s", missing);
    if (one_job && folder.count > 0)
        name_job(&folder, &sum.report);
    if (status == 0 && one_job && folder.count > 0 && folder.entries[0].origin.size > 1)
        status = qprof_report_set_part(&sum.report, QPROF_JOB_SIZE_PART,
                                       json_integer(folder.entries[0].origin.size));
    *out = sum.report;
    out->cpu_seconds = sum.cpu_seconds;
    qprof_settle_contention(out);

    for (int i = 0; i < processes; i++)
        free(folder.entries[i].name);
    free(folder.entries);
    free(missing);
    return status == -ENOMEM ? qprof_fail_no_memory(error, directory) : status < 0 ? status : processes;
}

int qprof_pass_gather(const char *directory, struct qprof_report *out, struct qprof_error *error)
{
    return gather(directory, false, out, error);
}

int qprof_job_gather(const char *directory, struct qprof_report *out, struct qprof_error *error)
{
    return gather(directory, true, out, error);
}
