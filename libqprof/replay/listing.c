#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "replay/replay.h"

/* Every run pays for these, and on a file server each is a round trip. */
enum {
    MOST_DIRECTORIES = 16,
    MOST_SIZES = 128,
    LISTING_SIZE_WITH_SUBDIRECTORIES = 64 * 1024,
    LISTING_STEP = 16384,
};

struct lister {
    struct qprof_start *start;
    size_t size_limit;
    int sizes_left, directories_left;
    struct statx top;
};

static bool examine(int directory, const char *name, struct statx *status)
{
    int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC; /* ask no file server */
    return statx(directory, name, flags, STATX_BASIC_STATS, status) == 0;
}

/* NULL if there is no room. */
static struct qprof_start_entry *add_entry(struct lister *lister, const char *folder, const char *name)
{
    struct qprof_start *start = lister->start;
    struct qprof_start_entry *entry = (void *)(start->listing + start->listing_size);
    size_t unit = _Alignof(struct qprof_start_entry);
    size_t length = (sizeof *entry + strlen(folder) + strlen(name) + 2 + unit - 1) / unit * unit;

    if (length > PATH_MAX || start->listing_size + length > lister->size_limit)
        return NULL;
    entry->length = (uint16_t)length;
    entry->size = -1;
    if (*name)
        stpcpy(stpcpy(stpcpy(entry->path, folder), "/"), name);
    start->listing_size += length;
    return entry;
}

static bool add_file(struct lister *lister, const char *folder, int directory, const struct dirent64 *file)
{
    struct statx status;

    if (strcmp(file->d_name, ".") == 0 || strcmp(file->d_name, "..") == 0)
        return true;

    struct qprof_start_entry *entry = add_entry(lister, folder, file->d_name);
    if (!entry)
        return false;
    entry->type = file->d_type;
    if ((entry->type == DT_REG || entry->type == DT_UNKNOWN) && lister->sizes_left-- > 0 &&
        examine(directory, file->d_name, &status)) {
        entry->type = IFTODT(status.stx_mode);
        entry->size = entry->type == DT_REG ? (off_t)status.stx_size : -1;
        entry->inode = status.stx_ino;
        entry->mode = status.stx_mode;
        entry->modified = status.stx_mtime;
    }
    return true;
}

/* Another file system might be slow to answer, or not yet mounted. */
static bool is_near(const struct lister *lister, const struct statx *status)
{
    return status->stx_dev_major == lister->top.stx_dev_major &&
           status->stx_dev_minor == lister->top.stx_dev_minor &&
           !(status->stx_attributes & STATX_ATTR_AUTOMOUNT);
}

static void list_directory(struct lister *lister, struct qprof_start_entry *folder)
{
    _Alignas(struct dirent64) char records[LISTING_STEP];
    const char *path = *folder->path ? folder->path + 1 : ".";
    struct statx status;
    bool has_room = true;
    long size = -1;

    if (!examine(AT_FDCWD, path, &status) || !is_near(lister, &status))
        return;
    folder->inode = status.stx_ino;

    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    while (has_room && (size = syscall(SYS_getdents64, directory, records, sizeof records)) > 0)
        for (long at = 0; has_room && at < size; at += ((struct dirent64 *)(records + at))->d_reclen)
            has_room = add_file(lister, folder->path, directory, (struct dirent64 *)(records + at));
    folder->listed = size == 0;
    close(directory);
}

/* Programs seldom write to hidden directories, and .git would use up the allowance. */
static bool is_worth_listing(const struct qprof_start_entry *entry)
{
    return entry->type == DT_DIR && !strstr(entry->path, "/.");
}

void qprof_note_listing(struct qprof_start *start)
{
    struct lister lister = {start, sizeof start->listing, MOST_SIZES, .directories_left = MOST_DIRECTORIES};

    if (!examine(AT_FDCWD, ".", &lister.top))
        return;
    add_entry(&lister, "", "")->type = DT_DIR;
    for (size_t at = 0; at < start->listing_size && start->listing_size < lister.size_limit;) {
        struct qprof_start_entry *entry = (void *)(start->listing + at);
        if (is_worth_listing(entry) && lister.directories_left-- > 0)
            list_directory(&lister, entry);
        lister.size_limit = LISTING_SIZE_WITH_SUBDIRECTORIES;
        at += entry->length;
    }
}
