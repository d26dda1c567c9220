/* Reads a block of the program, unless the tracer cannot run it. */
#include <string.h>

#include "trace/aarch64/parts.h"

#define REMEDY "; use counters, or declare figures with QPROF_MODEL"

enum {
    MOST_RECORDS = 48, /* in a block, so that one store reaches any of its entries */
};

static const char *objection_to(uint32_t word)
{
    if ((word & 0x9e000000) == 0x80000000 || (word & 0xfffff9ff) == 0xd503417f)
        return "the program uses SME, which the tracer cannot count" REMEDY;
    if ((word & 0xff200000) == 0xd9200000)
        return "the program tags its memory (MTE), which the tracer cannot follow" REMEDY;
    return "the program has an instruction that is newer than the tracer, which knows Armv9 with SVE2; build "
           "it for an older CPU (-march)";
}

static const char *decode_next(struct qprof_decoded_block *source, const struct qprof_mapping *mapping)
{
    static struct qprof_encoding encodings[QPROF_MAX_STEPS];
    struct qprof_encoding *encoding = &encodings[source->step_count];
    struct qprof_step *step = &source->steps[source->step_count];
    uint32_t word;

    if (source->end + sizeof word > mapping->readable_end || source->end % sizeof word)
        return "the program runs code that cannot be read" REMEDY;
    /* From a copy, as another thread may be rewriting the code. */
    word = *(const volatile uint32_t *)source->end;
    memcpy(source->bytes + (source->end - source->pc), &word, sizeof word);
    if (!qprof_decode_aarch64(word, source->end, &step->instruction, encoding))
        return objection_to(word);
    if (qprof_is_sve(word) && !qprof_uses_sve)
        qprof_uses_sve = qprof_cpu_sizes()->has_sve;
    step->encoding = encoding;
    step->claims_lines = encoding->row->form == QPROF_FORM_ZERO_BLOCK;
    return NULL;
}

static bool is_unfinished_copy(uint32_t word)
{
    unsigned stage = qprof_bits(word, 23, 22) == 3 ? qprof_bits(word, 15, 14) : qprof_bits(word, 23, 22);

    return (word & 0xfb200c00) == 0x19000400 && stage < 2;
}

/* A prefix needs the next instruction right after it, and so do the first two of a copy or a fill. */
static bool needs_next(const struct qprof_step *step)
{
    return qprof_is_prefix(step->encoding->word) || is_unfinished_copy(step->encoding->word);
}

const char *qprof_read_source(uint64_t pc, const struct qprof_mapping *mapping,
                              struct qprof_decoded_block *source)
{
    const char *objection = NULL;
    unsigned records = 0;

    qprof_start_decoded_block(source, pc);
    for (bool goes_on = true; goes_on && !(objection = decode_next(source, mapping));) {
        const struct qprof_step *step = &source->steps[source->step_count];
        goes_on = qprof_add_step(source) && source->end < mapping->end &&
                  step->encoding->row->form != QPROF_FORM_REFETCH;
        records += step->needs_record && step->instruction.access_count;
        goes_on &= needs_next(step) || (records < MOST_RECORDS && source->step_count < QPROF_MAX_STEPS - 2);
    }
    return source->step_count == 0 ? objection : NULL;
}

/* An OpenMP run-time on Arm may poll with no hint: it loads from a fixed place, compares and goes back. */
bool qprof_polls_silently(const struct qprof_decoded_block *source)
{
    enum {
        LONGEST_POLL = 8 * QPROF_INSTRUCTION_BYTES
    };
    uint32_t written = 0, addresses = 0;

    if (source->ending != QPROF_FLOW_BRANCH || source->target > source->pc ||
        source->end - source->target > LONGEST_POLL || source->cost.value[QPROF_TRACE_STORE_BYTES])
        return false;
    for (uint64_t pc = source->target; pc < source->end; pc += QPROF_INSTRUCTION_BYTES) {
        struct qprof_instruction instruction;
        if (pc / QPROF_PAGE_BYTES != source->pc / QPROF_PAGE_BYTES ||
            !qprof_decode((const uint8_t *)pc, QPROF_INSTRUCTION_BYTES, pc, &instruction) ||
            instruction.locked)
            return false;
        written |= (uint32_t)instruction.writes;
        addresses |= (uint32_t)instruction.address_reads;
    }
    return addresses && !(addresses & written) && source->cost.value[QPROF_TRACE_L1_BYTES];
}
