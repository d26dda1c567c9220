/* A page keeps its own memory until the program gives it up by a system call, so the kernel is asked about it
 * once. A zero page may be written by the kernel or by code that is not counted, but only through a page
 * fault.
 */
#include "trace/runtime/zero_pages.h"

#include "trace/runtime/arena.h"
#include "trace/runtime/process.h"

enum {
    GROUP_PAGES = 64,
    TABLE_GROUPS = 4096,
    TABLE_PAGES = GROUP_PAGES * TABLE_GROUPS,
    TABLES = 1 << 17, /* for addresses of 47 bits */
    SCANNED_GROUPS = 64,

    /* In accesses. Past the limit, what the kernel said last stands, so that questions stay a small cost. */
    PRICE_OF_PAGE = 64,
    PRICE_OF_SCAN = 1 << 20,
    MOST_DEBT = 1 << 26,
};

/* A bit for each page. `backed` overrules the others. */
struct group {
    _Atomic uint64_t backed, zero;
    _Atomic uint64_t confirmed, faults; /* zero pages that were so at this count of faults */
};

static struct group *_Atomic tables[TABLES];
static atomic_bool asking_is_refused;

static struct group *add_table(uint64_t number)
{
    qprof_acquire(&qprof_process.lock);
    if (!tables[number] && qprof_arena_has_room())
        tables[number] = qprof_arena_take(TABLE_GROUPS * sizeof(struct group));
    qprof_release(&qprof_process.lock);
    return tables[number];
}

/* NULL if the page cannot be followed. */
static inline struct group *group_of(uint64_t page)
{
    if (page / TABLE_PAGES >= TABLES)
        return NULL;
    struct group *table = tables[page / TABLE_PAGES];
    if (!table && !(table = add_table(page / TABLE_PAGES)))
        return NULL;
    return &table[page / GROUP_PAGES % TABLE_GROUPS];
}

/* The pages from `first` to `last` that are in the first one's group. */
static uint64_t bits_of(uint64_t first, uint64_t last)
{
    uint64_t up_to_last =
        first / GROUP_PAGES < last / GROUP_PAGES ? UINT64_MAX : UINT64_MAX >> ~last % GROUP_PAGES;
    return UINT64_MAX << first % GROUP_PAGES & up_to_last;
}

static uint64_t next_group(uint64_t page)
{
    return (page | (GROUP_PAGES - 1)) + 1;
}

static uint64_t faults_now(struct qprof_page_inquiry *inquiry)
{
    if (inquiry->faults == 0)
        inquiry->faults = 1 + qprof_page_faults();
    return inquiry->faults;
}

/* Returns whether any zero page is news. */
static bool learn(struct qprof_page_inquiry *inquiry, struct group *group, struct qprof_page_kinds kinds)
{
    bool news = kinds.zero & ~group->zero;

    if (kinds.backed & ~group->backed)
        group->backed |= kinds.backed;
    if (!kinds.zero)
        return false;
    if (group->faults != faults_now(inquiry)) {
        group->confirmed = 0;
        group->faults = inquiry->faults;
    }
    group->zero |= kinds.zero;
    group->confirmed |= kinds.zero;
    return news;
}

static void scan_around(struct qprof_page_inquiry *inquiry, uint64_t page)
{
    struct qprof_page_kinds kinds[SCANNED_GROUPS];
    uint64_t first = page - page % ((uint64_t)SCANNED_GROUPS * GROUP_PAGES);
    bool news = false;

    qprof_scan_page_kinds(first, SCANNED_GROUPS, kinds);
    for (unsigned i = 0; i < SCANNED_GROUPS; i++)
        news |= learn(inquiry, group_of(first) + i, kinds[i]);
    inquiry->debt += news ? 0 : PRICE_OF_SCAN;
}

/* A page that was accessed and is absent now has been unmapped or swapped out, and counts as any other. */
static void ask(struct qprof_page_inquiry *inquiry, struct group *group, uint64_t page, uint64_t wanted)
{
    struct qprof_page_kinds kinds;

    if (!asking_is_refused && qprof_ask_page_kinds(page - page % GROUP_PAGES, wanted, &kinds)) {
        inquiry->debt += (int64_t)PRICE_OF_PAGE * __builtin_popcountll(wanted & group->zero);
        learn(inquiry, group, (struct qprof_page_kinds){wanted & ~kinds.zero, kinds.zero});
        return;
    }
    asking_is_refused = true;
    if (inquiry->debt < MOST_DEBT)
        scan_around(inquiry, page);
}

/* Of these pages of the group, those that the kernel should be asked about. */
static uint64_t in_doubt(struct qprof_page_inquiry *inquiry, const struct group *group, uint64_t bits)
{
    if (!(bits & group->zero) || inquiry->debt >= MOST_DEBT)
        return bits & ~group->zero;
    return group->faults == faults_now(inquiry) ? bits & ~group->confirmed : bits;
}

uint64_t qprof_find_zero_page(struct qprof_page_inquiry *inquiry, uint64_t first, uint64_t last)
{
    for (uint64_t page = first; page <= last; page = next_group(page)) {
        struct group *group = group_of(page);
        if (!group)
            return 0;
        uint64_t bits = bits_of(page, last) & ~group->backed;
        if (!bits)
            continue;
        uint64_t wanted = in_doubt(inquiry, group, bits);
        if (wanted)
            ask(inquiry, group, page, wanted);
        if ((bits &= group->zero & ~group->backed))
            return page - page % GROUP_PAGES + (unsigned)__builtin_ctzll(bits);
    }
    return 0;
}

void qprof_note_written_pages(uint64_t first, uint64_t last)
{
    struct group *group;

    for (uint64_t page = first; page <= last && (group = group_of(page)); page = next_group(page))
        if (bits_of(page, last) & ~group->backed)
            group->backed |= bits_of(page, last);
}

void qprof_forget_pages(uint64_t start, uint64_t length)
{
    uint64_t page = start / QPROF_PAGE_BYTES, last = (start + length - 1) / QPROF_PAGE_BYTES;

    while (length > 0 && page <= last && page / TABLE_PAGES < TABLES) {
        if (!tables[page / TABLE_PAGES]) {
            page = (page | (TABLE_PAGES - 1)) + 1;
            continue;
        }
        struct group *group = group_of(page);
        uint64_t bits = bits_of(page, last);
        if (bits & (group->backed | group->zero)) {
            group->confirmed &= ~bits;
            group->zero &= ~bits;
            group->backed &= ~bits;
        }
        page = next_group(page);
    }
}
