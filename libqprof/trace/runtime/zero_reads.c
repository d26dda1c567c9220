#include "trace/runtime/zero_reads.h"

#include "base/system.h"

enum {
    ZERO_PAGE_ADDRESS = QPROF_LARGEST_PAGE_BYTES, /* Linux maps nothing there */
    LOOK_BITS = 10,                               /* of the random distance between two looks, in accesses */
    ACCESSES_PER_STREAM = 1024,                   /* that pass after a look at an affine loop */
    ALERT_ACCESSES = 1 << 17,
    BYTES_AHEAD = 64 * QPROF_LARGEST_PAGE_BYTES,
};

static uint64_t page_of(uint64_t address)
{
    return address / QPROF_PAGE_BYTES;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool is_load(uint8_t kind)
{
    return (kind & QPROF_ACCESS_TYPE_MASK) == QPROF_ACCESS_LOAD;
}

static int64_t next_look(struct qprof_zero_reads *reads)
{
    reads->random = reads->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return 1 + (int64_t)(reads->random >> (64 - LOOK_BITS));
}

static void meet(struct qprof_zero_reads *reads, uint64_t page)
{
    for (unsigned i = 0; i < QPROF_RECENT_ZERO_PAGES; i++)
        if (reads->recent[i] == page)
            return;
    reads->recent[reads->recent_count++ % QPROF_RECENT_ZERO_PAGES] = page;
    reads->alert_for = ALERT_ACCESSES;
}

/* Returns whether such an access to each of these pages loads from a zero page. */
static bool follow(struct qprof_zero_reads *reads, uint64_t first, uint64_t last, uint8_t kind)
{
    if (!is_load(kind)) {
        qprof_note_written_pages(first, last);
        return false;
    }
    uint64_t zero_page = qprof_find_zero_page(&reads->inquiry, first, last);
    if (zero_page)
        meet(reads, zero_page);
    if (zero_page && last - zero_page >= QPROF_RECENT_ZERO_PAGES)
        reads->alert_for = ALERT_ACCESSES;
    return zero_page != 0;
}

static uint64_t redirected(struct qprof_zero_reads *reads, uint64_t address, uint8_t kind)
{
    bool is_zero = follow(reads, page_of(address), page_of(address), kind);
    return is_zero ? ZERO_PAGE_ADDRESS + address % QPROF_PAGE_BYTES : address;
}

static void pay_debt(struct qprof_zero_reads *reads, int64_t accesses)
{
    reads->inquiry.debt = reads->inquiry.debt > accesses ? reads->inquiry.debt - accesses : 0;
}

void qprof_redirect_batch(struct qprof_zero_reads *reads, uint64_t *address, const uint8_t *kind,
                          size_t count)
{
    int64_t at = reads->until_look > 0 ? reads->until_look : 0;

    for (; reads->alert_for <= 0 && at < (int64_t)count; at += next_look(reads))
        if (is_load(kind[at]))
            follow(reads, page_of(address[at]), page_of(address[at]), kind[at]);
    reads->until_look = at - (int64_t)count;
    pay_debt(reads, (int64_t)count);
    if (reads->alert_for <= 0)
        return;
    reads->until_look = 0;
    reads->alert_for -= (int64_t)count;
    for (size_t i = 0; i < count; i++)
        address[i] = redirected(reads, address[i], kind[i]);
}

static uint64_t address_in(const struct qprof_stream *stream, uint64_t trip)
{
    return stream->address + trip * (uint64_t)stream->stride;
}

static uint64_t step_of(const struct qprof_stream *stream)
{
    return stream->stride < 0 ? -(uint64_t)stream->stride : (uint64_t)stream->stride;
}

/* Returns false if the stream is sure to load from no zero page. */
static bool look_at_stream(struct qprof_zero_reads *reads, const struct qprof_stream *stream, uint64_t trips)
{
    uint64_t first = page_of(stream->address), last = page_of(address_in(stream, trips - 1));

    if (step_of(stream) <= QPROF_PAGE_BYTES)
        return follow(reads, first < last ? first : last, first < last ? last : first, stream->kind);
    for (uint64_t look = 0; is_load(stream->kind) && look < 1 + trips / ACCESSES_PER_STREAM; look++)
        redirected(reads, address_in(stream, (uint64_t)(next_look(reads) - 1) * trips >> LOOK_BITS),
                   stream->kind);
    return true;
}

bool qprof_look_at_affine_loop(struct qprof_zero_reads *reads, const struct qprof_affine_loop *affine)
{
    int64_t accesses = (int64_t)(affine->trips * affine->stream_count);
    int64_t gap = next_look(reads) + (int64_t)ACCESSES_PER_STREAM * affine->stream_count;
    bool may_read = false;

    for (unsigned i = 0; i < affine->stream_count; i++)
        may_read |= look_at_stream(reads, &affine->streams[i], affine->trips);
    bool is_alert = reads->alert_for > 0;
    reads->until_look = is_alert ? 0 : gap;
    reads->alert_for -= is_alert ? accesses : 0;
    pay_debt(reads, accesses + reads->until_look);
    return may_read && is_alert;
}

/* Returns for how many of these trips, at least one, the stream stays as it has been left. */
static uint64_t redirect_stream(struct qprof_zero_reads *reads, struct qprof_stream *stream, uint64_t trips)
{
    uint64_t address = stream->address, offset = address % QPROF_PAGE_BYTES, step = step_of(stream);

    stream->address = redirected(reads, address, stream->kind);
    if (step == 0 || (step <= QPROF_PAGE_BYTES && !is_load(stream->kind)))
        return trips;
    if (step <= QPROF_PAGE_BYTES && stream->address == address) {
        uint64_t ahead = smaller(trips, BYTES_AHEAD / step);
        if (!look_at_stream(reads, stream, ahead))
            return ahead;
    }
    return smaller(trips, 1 + (stream->stride > 0 ? QPROF_PAGE_BYTES - 1 - offset : offset) / step);
}

uint64_t qprof_redirect_trips(struct qprof_zero_reads *reads, const struct qprof_affine_loop *affine,
                              uint64_t first, struct qprof_stream *streams)
{
    uint64_t trips = affine->trips - first;

    for (unsigned i = 0; i < affine->stream_count; i++) {
        streams[i] = affine->streams[i];
        streams[i].address = address_in(&streams[i], first);
        trips = redirect_stream(reads, &streams[i], trips);
    }
    return trips;
}
