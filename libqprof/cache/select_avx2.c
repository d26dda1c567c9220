/* Selection of 64 accesses at a time. Only an address's place in its page matters, so it takes 16 bits. */
#include <immintrin.h>

#include "cache/pilots.h"
#include "cache/select.h"

enum {
    LANES = 64,
    WORDS = 16, /* in a vector */
    VECTORS = LANES / WORDS,
    PAGE_MASK = 0xfff,
    FEW_ACCESSES = 24, /* fewer do not repay setting up vectors */
};

static inline __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

/* Pilots differ in their low four bits, so a slice is one if looking up those bits gives it back. */
static inline __m256i is_pilot(__m256i slices)
{
#define ENTRY(n) [QPROF_PILOT(n) % 16] = QPROF_PILOT(n)
    static const uint8_t table[16] = {[0] = UINT8_MAX, ENTRY(0), ENTRY(1), ENTRY(2), ENTRY(3)};
#undef ENTRY
    __m256i pilots = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(pilots, slices), slices);
}

/* 32 accesses as bytes, in the order that packing leaves them. */
struct places {
    __m256i slice, offset;
};

static inline struct places split(__m256i first, __m256i second)
{
    const __m256i low = _mm256_set1_epi16(QPROF_LINE_BYTES - 1);
    return (struct places){
        _mm256_packus_epi16(_mm256_and_si256(_mm256_srli_epi16(first, QPROF_LINE_BITS), low),
                            _mm256_and_si256(_mm256_srli_epi16(second, QPROF_LINE_BITS), low)),
        _mm256_packus_epi16(_mm256_and_si256(first, low), _mm256_and_si256(second, low)),
    };
}

/* `extra` is each access's size less one. The slice after the last is no pilot, so it need not wrap. */
static inline __m256i touches_pilot(struct places at, __m256i extra)
{
    __m256i crosses =
        _mm256_cmpgt_epi8(_mm256_add_epi8(at.offset, extra), _mm256_set1_epi8(QPROF_LINE_BYTES - 1));
    return _mm256_or_si256(is_pilot(at.slice), is_pilot(_mm256_sub_epi8(at.slice, crosses)));
}

static inline uint64_t bits_of(__m256i bytes)
{
    return (uint32_t)_mm256_movemask_epi8(bytes);
}

/* Masks are collected first and listed afterwards, all without branches, which would be mispredicted. */
struct masks {
    uint64_t bits[QPROF_CHUNK / (LANES / 2) + 1];
    uint16_t first[QPROF_CHUNK / (LANES / 2) + 1]; /* the place of bit 0 */
};

static inline size_t collect(struct masks *masks, size_t count, uint64_t bits, size_t first)
{
    masks->bits[count] = bits;
    masks->first[count] = (uint16_t)first;
    return count + (bits != 0);
}

/* The numbers of a byte's set bits, a byte each. */
#define BELOW(n, bit) __builtin_popcount((n) & ((1 << (bit)) - 1))
#define AT(n, bit) ((uint64_t)((n) >> (bit)&1 ? (bit) : 0) << 8 * BELOW(n, bit))
#define ONE(n) (AT(n, 1) | AT(n, 2) | AT(n, 3) | AT(n, 4) | AT(n, 5) | AT(n, 6) | AT(n, 7))
#define FOUR(n) ONE(n), ONE((n) + 1), ONE((n) + 2), ONE((n) + 3)
#define SIXTEEN(n) FOUR(n), FOUR((n) + 4), FOUR((n) + 8), FOUR((n) + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN((n) + 16), SIXTEEN((n) + 32), SIXTEEN((n) + 48)
static const uint64_t bits_in[256] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128), SIXTY_FOUR(192)};

static inline size_t list_places(const struct masks *masks, size_t count, uint16_t *places)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t mask = masks->bits[i];
        __m128i first = _mm_set1_epi16((short)masks->first[i]);
#pragma GCC unroll 8
        for (size_t byte = 0; byte < sizeof masks->bits[i]; byte++) {
            size_t bits = (uint8_t)(mask >> 8 * byte);
            __m128i numbers = _mm_cvtepu8_epi16(_mm_loadl_epi64((const __m128i *)&bits_in[bits]));
            _mm_storeu_si128((__m128i *)(places + found), _mm_add_epi16(first, numbers));
            found += (size_t)_mm_popcnt_u64(bits);
            first = _mm_add_epi16(first, _mm_set1_epi16(8));
        }
    }
    return found;
}

static inline __m256i low_halves(const uint64_t *address)
{
    __m256 mixed = _mm256_shuffle_ps(_mm256_castsi256_ps(load(address)),
                                     _mm256_castsi256_ps(load(address + 4)), _MM_SHUFFLE(2, 0, 2, 0));
    return _mm256_and_si256(_mm256_castps_si256(mixed), _mm256_set1_epi32(PAGE_MASK));
}

static inline __m256i page_offsets(const uint64_t *address)
{
    return _mm256_packus_epi32(low_halves(address), low_halves(address + 8));
}

/* Packing works within each half of a vector, which leaves the even pairs of accesses in the low half and
 * the odd pairs in the high one. */
static inline uint64_t select_32(const uint64_t *address, __m256i kinds)
{
    const __m256i even_pairs_first = _mm256_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15, 0,
                                                      1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
    const __m256i pairs_in_turn = _mm256_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15, 0, 1,
                                                   8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    __m256i extra = _mm256_and_si256(kinds, _mm256_set1_epi8(QPROF_ACCESS_SIZE_MASK));
    extra = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(extra, even_pairs_first), _MM_SHUFFLE(3, 1, 2, 0));
    __m256i chosen = touches_pilot(split(page_offsets(address), page_offsets(address + WORDS)), extra);
    return bits_of(
        _mm256_shuffle_epi8(_mm256_permute4x64_epi64(chosen, _MM_SHUFFLE(3, 1, 2, 0)), pairs_in_turn));
}

size_t qprof_select_batch_avx2(const uint64_t *address, const uint8_t *kind, size_t count, uint16_t *places,
                               bool *streaming)
{
    struct masks masks;
    size_t found = 0;
    __m256i highest = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i += LANES) {
        __m256i first = load(kind + i);
        __m256i second = load(kind + i + 32);
        highest = _mm256_max_epu8(highest, _mm256_max_epu8(first, second));
        uint64_t bits = select_32(address + i, first) | select_32(address + i + 32, second) << 32;
        if (count - i < LANES)
            bits = _bzhi_u64(bits, (unsigned)(count - i));
        found = collect(&masks, found, bits, i);
    }
    *streaming = bits_of(_mm256_and_si256(highest, _mm256_add_epi8(highest, highest))) != 0;
    return list_places(&masks, found, places);
}

/* As many whole trips as fit side by side, in program order. */
struct lanes {
    uint16_t address[LANES + WORDS], stride[LANES + WORDS], extra[LANES + WORDS];
    uint16_t reach[LANES + WORDS]; /* the size of the stride, up to a line */
};

static inline void spread(struct lanes *lanes, const struct qprof_sweep *sweep, unsigned trips)
{
    struct lanes one;
    unsigned count = sweep->stream_count;
    for (unsigned i = 0; i < count; i++) {
        const struct qprof_stream *stream = &sweep->streams[i];
        uint64_t size = stream->stride < 0 ? -(uint64_t)stream->stride : (uint64_t)stream->stride;
        one.address[i] = (uint16_t)stream->address;
        one.stride[i] = (uint16_t)stream->stride;
        one.extra[i] = stream->kind & QPROF_ACCESS_SIZE_MASK;
        one.reach[i] = size < QPROF_LINE_BYTES ? (uint16_t)size : QPROF_LINE_BYTES;
    }
    /* A vector that is not full spills into the next trip's lanes, so the last vector goes first. */
    for (unsigned first = (count - 1) & -(unsigned)WORDS; first < count; first -= WORDS) {
        __m256i address = load(one.address + first);
        __m256i stride = load(one.stride + first);
        __m256i extra = load(one.extra + first);
        __m256i reach = load(one.reach + first);
        for (unsigned lane = first; lane < trips * count; lane += count) {
            _mm256_storeu_si256((__m256i *)(lanes->address + lane), address);
            _mm256_storeu_si256((__m256i *)(lanes->stride + lane), stride);
            _mm256_storeu_si256((__m256i *)(lanes->extra + lane), extra);
            _mm256_storeu_si256((__m256i *)(lanes->reach + lane), reach);
            address = _mm256_add_epi16(address, stride);
        }
    }
}

/* 32 lanes, held so that packing puts them in order. */
struct half {
    __m256i address[2], step[2];
    __m256i extra, reach, limit;
};

static inline __m256i quarters(const uint16_t *words)
{
    return _mm256_loadu2_m128i((const __m128i *)(words + WORDS), (const __m128i *)words);
}

static inline struct half load_half(const struct lanes *lanes, unsigned first, unsigned trips)
{
    struct half half;
    for (unsigned i = 0; i < 2; i++) {
        half.address[i] = quarters(lanes->address + first + 8 * i);
        half.step[i] =
            _mm256_mullo_epi16(quarters(lanes->stride + first + 8 * i), _mm256_set1_epi16((short)trips));
    }
    half.extra = _mm256_packus_epi16(quarters(lanes->extra + first), quarters(lanes->extra + first + 8));
    half.reach = _mm256_packus_epi16(quarters(lanes->reach + first), quarters(lanes->reach + first + 8));
    half.limit =
        _mm256_sub_epi8(_mm256_set1_epi8(QPROF_LINE_BYTES - 1), _mm256_add_epi8(half.extra, half.reach));
    return half;
}

struct verdict {
    uint64_t pilot;
    uint64_t edge; /* the stream's access before or after this one reaches another line */
};

static inline struct verdict advance(struct half *half)
{
    struct places at = split(half->address[0], half->address[1]);
    half->address[0] = _mm256_add_epi16(half->address[0], half->step[0]);
    half->address[1] = _mm256_add_epi16(half->address[1], half->step[1]);
    return (struct verdict){
        bits_of(touches_pilot(at, half->extra)),
        bits_of(_mm256_or_si256(_mm256_cmpgt_epi8(half->reach, at.offset),
                                _mm256_cmpgt_epi8(at.offset, half->limit))),
    };
}

size_t qprof_select_sweep_avx2(const struct qprof_sweep *sweep, bool awake, unsigned horizon,
                               uint16_t *places)
{
    unsigned streams = sweep->stream_count;
    unsigned count = streams * (unsigned)sweep->trips;
    if (count < FEW_ACCESSES)
        return qprof_select_sweep(sweep, awake, horizon, places);
    unsigned trips = (unsigned)qprof_trip_of(LANES, streams);
    unsigned width = trips * streams;
    struct lanes lanes;
    spread(&lanes, sweep, trips);
    struct half low = load_half(&lanes, 0, trips);
    struct half high = load_half(&lanes, LANES / 2, trips);

    const uint64_t one_trip = _bzhi_u64(UINT64_MAX, streams);
    const uint64_t any_slice = awake ? UINT64_MAX : 0;
    const uint64_t any_access = horizon < trips ? UINT64_MAX : 0;
    uint64_t valid = _bzhi_u64(UINT64_MAX, width);
    struct masks masks;
    size_t found = 0;
    for (unsigned first = 0, waited = horizon; first < count; first += width) {
        struct verdict a = advance(&low);
        struct verdict b = advance(&high);
        uint64_t needed = a.edge | b.edge << 32 | any_access;
        waited += trips;
        if (waited > horizon) {
            needed |= one_trip;
            waited = trips;
        }
        if (count - first <= width) {
            needed |= one_trip << (count - first - streams);
            valid = _bzhi_u64(valid, count - first);
        }
        uint64_t bits = (a.pilot | b.pilot << 32 | any_slice) & needed & valid;
        found = collect(&masks, found, bits, first);
    }
    return list_places(&masks, found, places);
}
