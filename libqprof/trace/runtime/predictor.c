#include "trace/runtime/predictor.h"

enum {
    SUREST = 3,
    TAG_BITS = 14,
};

static const unsigned history_length[QPROF_PREDICTOR_TABLES] = {0, 7, 19, 45, 109};

static uint64_t scramble(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static uint64_t rotate(uint64_t value, unsigned bits)
{
    return value << bits % 64 | value >> -bits % 64;
}

static void remember(struct qprof_predictor *predictor, uint64_t step)
{
    for (int table = 1; table < QPROF_PREDICTOR_TABLES; table++) {
        unsigned length = history_length[table];
        uint64_t oldest = predictor->history[(predictor->position - length) % QPROF_PREDICTOR_HISTORY];
        predictor->context[table] = rotate(predictor->context[table], 1) ^ step ^ rotate(oldest, length);
    }
    predictor->history[predictor->position++ % QPROF_PREDICTOR_HISTORY] = step;
}

static void train(struct qprof_prediction *entry, uint16_t target)
{
    if (entry->target == target)
        entry->confidence += entry->confidence < SUREST;
    else if (entry->confidence > 0)
        entry->confidence--;
    else
        entry->target = target;
}

/* An entry that has been of use gives way only to several claims. */
static void claim(struct qprof_prediction *entry, uint16_t tag, uint16_t target)
{
    if (entry->confidence > 0)
        entry->confidence--;
    else
        *entry = (struct qprof_prediction){target, tag, 0};
}

enum qprof_branch_outcome qprof_predict(struct qprof_predictor *predictor, uint64_t address, uint64_t target)
{
    struct qprof_prediction *entries[QPROF_PREDICTOR_TABLES];
    uint16_t tags[QPROF_PREDICTOR_TABLES];
    uint64_t step = scramble(target ^ address << 16);
    uint16_t went = (uint16_t)(step >> 48);
    int decider = 0;

    for (int table = 0; table < QPROF_PREDICTOR_TABLES; table++) {
        uint64_t hash = scramble(predictor->context[table] ^ address);
        entries[table] = &predictor->tables[table][(hash >> 32) % QPROF_PREDICTOR_ENTRIES];
        tags[table] = (uint16_t)(hash >> (64 - TAG_BITS));
        if (entries[table]->tag == tags[table] && entries[table]->confidence > 0)
            decider = table;
    }
    bool known = decider > 0 || entries[0]->tag == tags[0], right = known && entries[decider]->target == went;
    for (int table = 0; table < QPROF_PREDICTOR_TABLES; table++) {
        if (entries[table]->tag == tags[table])
            train(entries[table], went);
        else if (known ? !right && table > decider : table == 0)
            claim(entries[table], tags[table], went);
    }
    remember(predictor, step);
    return right ? QPROF_BRANCH_PREDICTED : known ? QPROF_BRANCH_MISPREDICTED : QPROF_BRANCH_NEW;
}
