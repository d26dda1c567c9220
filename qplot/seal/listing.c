#include "qplot/seal/supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "qplot/seal/history.h"
#include "qplot/support/memory.h"

/* How far a listing has got is kept as the descriptor's own offset, so that it follows dup() and starts
 * again after rewinddir(). Offsets from here up are ours; each listing has a range of its own. */
#define FIRST_OFFSET ((off_t)1 << 30)

/* A directory's entries at one moment, as getdents64 gives them. */
struct qplot_directory_listing {
    off_t first_offset;
    char *records; /* NULL once it has been read to the end */
    size_t size;
};

static bool is_dot(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static bool shows_real(const struct qplot_file_view *view, const char *directory, const char *name)
{
    struct statx status;
    char *path = qplot_format("%s/%s", directory, name);
    bool shown = qplot_file_status(path, &status) == 0 && !qplot_view_hides(view, path, &status);

    free(path);
    return shown;
}

/* Append the real entries that are in sight, or the private ones. Returns their number, dots aside. */
static size_t append_entries(const struct qplot_file_view *view, const char *directory, bool real,
                             FILE *records)
{
    char *path = qplot_format("%s%s/", real ? "" : qplot_view_copies(view, directory), directory);
    DIR *entries = opendir(path);
    size_t count = 0;

    for (const struct dirent64 *entry; entries && (entry = readdir64(entries));) {
        if ((is_dot(entry->d_name) || shows_real(view, directory, entry->d_name)) != real)
            continue;
        count += !is_dot(entry->d_name);
        if (records)
            fwrite(entry, entry->d_reclen, 1, records);
    }
    if (entries)
        closedir(entries);
    free(path);
    return count;
}

bool qplot_listing_is_empty(const struct qplot_file_view *view, const struct qplot_file_place *directory)
{
    return !append_entries(view, directory->path, true, NULL) &&
           !append_entries(view, directory->path, false, NULL);
}

static struct qplot_directory_listing *start_listing(struct qplot_file_view *view, const char *directory)
{
    view->listings = qplot_grow(view->listings, view->listing_count, sizeof *view->listings);
    struct qplot_directory_listing *listing = &view->listings[view->listing_count];
    struct qprof_buffer buffer;
    FILE *records = qplot_string_begin(&buffer);

    listing->first_offset =
        view->listing_count++ ? listing[-1].first_offset + (off_t)listing[-1].size + 1 : FIRST_OFFSET;
    append_entries(view, directory, true, records);
    append_entries(view, directory, false, records);
    listing->records = qplot_string_end(&buffer);
    listing->size = buffer.size;
    return listing;
}

static struct qplot_directory_listing *find_listing(const struct qplot_file_view *view, off_t offset)
{
    for (size_t i = view->listing_count; i-- > 0;) {
        struct qplot_directory_listing *listing = &view->listings[i];
        if (offset >= listing->first_offset)
            return offset <= listing->first_offset + (off_t)listing->size ? listing : NULL;
    }
    return NULL;
}

void qplot_listing_serve(struct qplot_file_view *view, const struct qplot_file_place *directory,
                         struct qplot_call *call)
{
    off_t offset = qplot_call_descriptor_offset(call, (int)call->argument[0]);
    struct qplot_directory_listing *listing =
        offset == 0 ? start_listing(view, directory->path) : find_listing(view, offset);

    if (!listing)
        return; /* it began before the directory changed, and the kernel carries on with it */
    size_t first = offset == 0 ? 0 : (size_t)(offset - listing->first_offset), end = first;
    while (listing->records && end < listing->size) {
        struct dirent64 *entry = (struct dirent64 *)(listing->records + end);
        if (end + entry->d_reclen - first > (uint32_t)call->argument[2])
            break;
        end += entry->d_reclen;
        entry->d_off = listing->first_offset + (off_t)end;
    }
    if (end == first) {
        qplot_call_answer(call, first == listing->size ? 0 : -EINVAL);
    } else if (qplot_call_write(call, call->argument[1], listing->records + first, end - first)) {
        call->number = SYS_lseek;
        call->argument[1] = (uint64_t)listing->first_offset + end;
        call->argument[2] = SEEK_SET;
        call->has_result = true;
        call->result = (long)(end - first);
    }
    if (end == listing->size) {
        free(listing->records);
        listing->records = NULL;
    }
}
