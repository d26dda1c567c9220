/* Any store between an exclusive load and its store may make that fail for ever, and instrumentation is full
 * of stores. So the load's address and value are kept, and the store becomes a pair of its own, with no
 * access inside, that compares and swaps. It cannot tell if others changed the value and changed it back. */
#include "trace/aarch64/parts.h"

enum {
    LOADS = 1 << 22,
    ACQUIRES = 1 << 15,
    DATA_REGISTERS = 0x1f7c1f,
};

static bool is_pair(uint32_t word)
{
    return qprof_bit(word, 21);
}

/* An exclusive load with the size, base and ordering of `word`. */
static void emit_load(struct qprof_translation *translation, uint32_t word, int first, int second)
{
    qprof_add_site(translation, false);
    qprof_emit(&translation->hot, (word & ~(uint32_t)DATA_REGISTERS) | LOADS |
                                      (uint32_t)(QPROF_ZERO << 16 | second << 10 | first));
}

/* An atomic store of 16 bytes loads into the zero register, but its value is needed here. */
static int loaded_register(struct qprof_translation *translation, uint32_t field, enum qprof_use spare)
{
    return field % 32 == QPROF_ZERO ? qprof_scratch(translation, spare) : (int)(field % 32);
}

static void copy_load(struct qprof_translation *translation, uint32_t word)
{
    int first = loaded_register(translation, word, QPROF_SECOND_SCRATCH);
    int second = is_pair(word) ? loaded_register(translation, word >> 10, QPROF_THIRD_SCRATCH) : QPROF_ZERO;
    int base = qprof_program_value(translation, (int)qprof_bits(word, 9, 5), QPROF_SCRATCH);

    qprof_emit_field(translation, QPROF_STORE, base, QPROF_AT(cpu.exclusive.address));
    emit_load(translation, word, first, second);
    qprof_emit_field(translation, QPROF_STORE, first, QPROF_AT(cpu.exclusive.value[0]));
    if (is_pair(word))
        qprof_emit_field(translation, QPROF_STORE, second, QPROF_AT(cpu.exclusive.value[1]));
}

static uint8_t *skip_unless_equal(uint8_t **at, int spoilt, int other)
{
    qprof_emit_registers(at, QPROF_EXCLUSIVE_OR, spoilt, spoilt, other, 0);
    return qprof_emit_skip(at, qprof_opposite(qprof_if_zero(spoilt)));
}

/* A pair needs a fourth register, and has the one that is about to get the store's status. */
static void copy_store(struct qprof_translation *translation, uint32_t word)
{
    int status = (int)qprof_bits(word, 20, 16), expected = qprof_scratch(translation, QPROF_SECOND_SCRATCH);
    int second = is_pair(word) ? qprof_scratch(translation, QPROF_THIRD_SCRATCH) : QPROF_ZERO;
    int first = qprof_scratch(translation, QPROF_SCRATCH);
    int base = qprof_program_value(translation, (int)qprof_bits(word, 9, 5), QPROF_SCRATCH);
    uint8_t **hot = &translation->hot, *failures[3];
    unsigned count = 0;

    qprof_emit_field(translation, QPROF_LOAD, expected, QPROF_AT(cpu.exclusive.address));
    qprof_emit_field(translation, QPROF_STORE, QPROF_ZERO, QPROF_AT(cpu.exclusive.address));
    failures[count++] = skip_unless_equal(hot, expected, base);

    const uint8_t *again = *hot;
    qprof_emit_field(translation, QPROF_LOAD, expected, QPROF_AT(cpu.exclusive.value[0]));
    if (is_pair(word))
        qprof_emit_field(translation, QPROF_LOAD, status, QPROF_AT(cpu.exclusive.value[1]));
    emit_load(translation, word | ACQUIRES, first, second);
    failures[count++] = skip_unless_equal(hot, first, expected);
    if (is_pair(word))
        failures[count++] = skip_unless_equal(hot, second, status);
    qprof_emit(hot, word);
    qprof_emit_branch(hot, qprof_opposite(qprof_if_zero(status)), again);
    uint8_t *done = qprof_emit_skip(hot, QPROF_ALWAYS);

    while (count)
        qprof_land(failures[--count], *hot);
    qprof_emit_constant(hot, status, 1);
    qprof_land(done, *hot);
}

void qprof_copy_exclusive(struct qprof_translation *translation)
{
    uint32_t word = qprof_present_step(translation)->encoding->word;

    (word & LOADS ? copy_load : copy_store)(translation, word);
}
