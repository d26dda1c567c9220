/* Follows the part of DWARF's call frame information that compilers use. */
#include "isa/unwind.h"

#include <stdbool.h>
#include <string.h>

enum {
    WORD = 8,
    RED_ZONE = 128,
    MOST_REMEMBERED = 4,

    /* Operations, of which the first three hold an operand in their low bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
    NOP = 0,
    ADVANCE_1 = 2,
    ADVANCE_2 = 3,
    ADVANCE_4 = 4,
    UNDEFINED = 7,
    IN_REGISTER = 9,
    REMEMBER_STATE = 10,
    RESTORE_STATE = 11,
    DEFINE_BASE = 12,
    DEFINE_BASE_REGISTER = 13,
    DEFINE_BASE_OFFSET = 14,
    DEFINE_BASE_EXPRESSION = 15,
    EXPRESSION = 16,
    ARGUMENTS_SIZE = 0x2e,
    TOGGLE_SIGNED = 0x2d, /* whether the return address is */
    REGISTER_PLUS = 0x70, /* in an expression */
};

/* How to find the caller's frame. Its base is the stack pointer before the call. */
struct rule {
    uint64_t base_register;
    int64_t base_offset;
    bool base_is_stored; /* at that place, as in a frame that has been aligned for vectors */
    enum {
        KEPT,
        FROM_BASE,
        AT_FRAME_POINTER
    } frame_pointer;
    int64_t frame_offset;
    int64_t return_offset; /* from the base; 0 while the address is in the link register */
};

struct reader {
    const uint8_t *at, *end;
    uint64_t pc;
    int64_t code_factor, data_factor;
    struct rule rule, remembered[MOST_REMEMBERED];
    unsigned remembered_count;
};

static uint32_t take_bytes(struct reader *reader, size_t count)
{
    uint32_t value = 0;

    memcpy(&value, reader->at, count);
    reader->at += count;
    return value;
}

static uint64_t take_number(struct reader *reader)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        value |= (uint64_t)(*reader->at & 0x7f) << shift;
        if (!(*reader->at++ & 0x80))
            break;
    }
    return value;
}

/* Skip an expression. Returns whether it starts with the frame pointer plus a small constant. */
static bool take_expression(struct reader *reader, int64_t *offset)
{
    uint64_t length = take_number(reader);
    const uint8_t *expression = reader->at;

    reader->at += length;
    if (length < 2 || expression[0] != REGISTER_PLUS + qprof_dwarf.frame_pointer || expression[1] & 0x80)
        return false;
    *offset = expression[1] - (expression[1] & 0x40 ? 0x80 : 0);
    return true;
}

/* The other expression in use is the PLT's, whose entries have pushed nothing once they are bound. */
static void take_base_expression(struct reader *reader)
{
    struct rule *rule = &reader->rule;

    rule->base_offset = WORD;
    rule->base_is_stored = take_expression(reader, &rule->base_offset);
    rule->base_register = rule->base_is_stored ? qprof_dwarf.frame_pointer : qprof_dwarf.stack_pointer;
}

static void take_short_operation(struct reader *reader, unsigned operation, unsigned operand)
{
    int64_t offset = operation == OFFSET ? reader->data_factor * (int64_t)take_number(reader) : 0;

    if (operation == ADVANCE) {
        reader->pc += operand * (uint64_t)reader->code_factor;
    } else if (operand == qprof_dwarf.return_address) {
        reader->rule.return_offset = offset;
    } else if (operand == qprof_dwarf.frame_pointer) {
        reader->rule.frame_pointer = operation == OFFSET ? FROM_BASE : KEPT;
        reader->rule.frame_offset = offset;
    }
}

/* Returns false if the frame has no caller that can be found. */
static bool take_operation(struct reader *reader)
{
    struct rule *rule = &reader->rule;
    unsigned operation = *reader->at++;
    uint64_t reg;
    int64_t offset;

    switch (operation) {
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        reader->pc += take_bytes(reader, 1U << (operation - ADVANCE_1)) * (uint64_t)reader->code_factor;
        return true;
    case UNDEFINED:
        return take_number(reader) != qprof_dwarf.return_address;
    case IN_REGISTER:
        reg = take_number(reader);
        take_number(reader);
        return reg != qprof_dwarf.return_address && reg != qprof_dwarf.frame_pointer;
    case REMEMBER_STATE:
        reader->remembered[reader->remembered_count++ % MOST_REMEMBERED] = *rule;
        return true;
    case RESTORE_STATE:
        *rule = reader->remembered[--reader->remembered_count % MOST_REMEMBERED];
        return true;
    case DEFINE_BASE:
    case DEFINE_BASE_REGISTER:
        rule->base_register = take_number(reader);
        rule->base_is_stored = false;
        if (operation == DEFINE_BASE)
            rule->base_offset = (int64_t)take_number(reader);
        return true;
    case DEFINE_BASE_OFFSET:
        rule->base_offset = (int64_t)take_number(reader);
        return true;
    case DEFINE_BASE_EXPRESSION:
        take_base_expression(reader);
        return true;
    case EXPRESSION:
        reg = take_number(reader);
        if (take_expression(reader, &offset) && reg == qprof_dwarf.frame_pointer) {
            rule->frame_pointer = AT_FRAME_POINTER;
            rule->frame_offset = offset;
        }
        return reg != qprof_dwarf.return_address;
    case ARGUMENTS_SIZE:
        take_number(reader);
        return true;
    default:
        if (operation >= ADVANCE)
            take_short_operation(reader, operation & RESTORE, operation & ~RESTORE);
        return operation >= ADVANCE || operation == NOP || operation == TOGGLE_SIGNED;
    }
}

static bool run_up_to(struct reader *reader, uint64_t pc)
{
    while (reader->at < reader->end && reader->pc <= pc)
        if (!take_operation(reader))
            return false;
    return true;
}

/* The entry of the last function that starts at or before `pc`, and that start. */
static const uint8_t *find_entry(const uint8_t *table, uint64_t pc, uint64_t *start)
{
    static const uint8_t usual_encodings[] = {1, 0x1b, 0x03, 0x3b};
    const int32_t *words = (const int32_t *)table;

    if (!table || memcmp(table, usual_encodings, sizeof usual_encodings) != 0)
        return NULL;
    const int32_t *pairs = words + 3;
    size_t low = 0, high = (uint32_t)words[2];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uint64_t)(table + pairs[2 * middle]) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    *start = low ? (uint64_t)(table + pairs[2 * low - 2]) : 0;
    return low ? table + pairs[2 * low - 1] : NULL;
}

static void open_entry(struct reader *reader, const uint8_t *entry)
{
    reader->at = entry;
    reader->end = entry + sizeof(uint32_t) + take_bytes(reader, sizeof(uint32_t));
}

/* Run the part that many entries share. Its last byte of augmentation says how they give addresses. */
static bool read_common_entry(struct reader *reader, const uint8_t *entry)
{
    open_entry(reader, entry);
    const char *augmentation = (const char *)reader->at + sizeof(uint32_t) + 1;
    size_t length = strlen(augmentation);
    reader->at = (const uint8_t *)augmentation + length + 1;
    length -= length > 0 && augmentation[length - 1] == 'B'; /* which names a key, and has no data */
    reader->code_factor = take_bytes(reader, 1);
    reader->data_factor = (int64_t)take_bytes(reader, 1) - 0x80;
    if (augmentation[0] != 'z' || augmentation[length - 1] != 'R' ||
        take_bytes(reader, 1) != qprof_dwarf.return_address)
        return false;
    length = take_number(reader);
    reader->at += length;
    return reader->at[-1] == 0x1b && run_up_to(reader, UINT64_MAX);
}

static bool find_rule(const void *table, uint64_t pc, struct rule *rule)
{
    struct reader reader = {0};
    const uint8_t *entry = find_entry(table, pc, &reader.pc);
    uint32_t words[4]; /* its length, the way back to the common entry, the function's start and its size */

    if (!entry)
        return false;
    memcpy(words, entry, sizeof words);
    if (pc - reader.pc >= words[3] || !read_common_entry(&reader, entry + sizeof words[0] - words[1]))
        return false;
    open_entry(&reader, entry);
    reader.at = entry + sizeof words;
    uint64_t skipped = take_number(&reader);
    reader.at += skipped;
    bool found = run_up_to(&reader, pc);
    *rule = reader.rule;
    return found && (rule->base_register == qprof_dwarf.stack_pointer ||
                     rule->base_register == qprof_dwarf.frame_pointer);
}

static bool load(uint64_t address, uint64_t low, uint64_t high, uint64_t *value)
{
    if (address < low || address > high - WORD)
        return false;
    memcpy(value, (const void *)address, WORD);
    return true;
}

static bool step_out(struct qprof_frame *frame, const struct rule *rule, uint64_t stack_end)
{
    uint64_t low = frame->stack_pointer, *frame_pointer = &frame->frame_pointer;
    uint64_t base = (rule->base_register == qprof_dwarf.stack_pointer ? low : *frame_pointer) +
                    (uint64_t)rule->base_offset;

    frame->pc = frame->link;
    frame->link = 0;
    if ((rule->base_is_stored && !load(base, low - RED_ZONE, stack_end, &base)) ||
        (rule->return_offset && !load(base + (uint64_t)rule->return_offset, low, stack_end, &frame->pc)) ||
        !frame->pc)
        return false;
    frame->pc &= qprof_dwarf.address_bits;
    frame->stack_pointer = base;
    return rule->frame_pointer == KEPT ||
           load((rule->frame_pointer == AT_FRAME_POINTER ? *frame_pointer : base) +
                    (uint64_t)rule->frame_offset,
                low - RED_ZONE, stack_end, frame_pointer);
}

unsigned qprof_unwind(struct qprof_frame frame, uint64_t stack_end, qprof_unwind_table_finder *find_table,
                      uint64_t *return_addresses, unsigned most)
{
    unsigned count = 0;
    struct rule rule;

    /* A call may be the last instruction of its function, so its rule is that of the byte before its end. */
    for (uint64_t pc = frame.pc;
         count < most && find_rule(find_table(pc), pc, &rule) && step_out(&frame, &rule, stack_end);
         pc = frame.pc - 1)
        return_addresses[count++] = frame.pc;
    return count;
}
