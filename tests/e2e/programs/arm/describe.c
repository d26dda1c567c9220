/* Prints, a line of JSON for each, what the A64 decoder makes of the words on standard input, which lie in a
 * row from address 0. It runs on any host. The argument is the length of SVE's vectors. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "isa/aarch64/encoding.h"

struct qprof_cpu_sizes *qprof_cpu_sizes(void)
{
    static struct qprof_cpu_sizes sizes = {.zero_block_bytes = 64};
    return &sizes;
}

static void print_set(const char *name, qprof_register_set set)
{
    printf("\"%s\":[", name);
    for (int reg = 0, count = 0; reg < QPROF_REG_COUNT; reg++)
        if (set & qprof_register_bit(reg))
            printf("%s%d", count++ ? "," : "", reg);
    printf("],");
}

static void print_address(const char *name, const struct qprof_address *address)
{
    printf("\"%s\":[%d,%d,%d,%d,%" PRId64 "],", name, address->base, address->index, address->scale,
           address->index_part, address->displacement);
}

static void print_operand(const char *name, const struct qprof_operand *operand)
{
    printf("\"%s\":[%d,%d,%" PRIu64 "],", name, operand->kind, operand->reg, operand->constant);
}

static void print(const struct qprof_instruction *it, const struct qprof_encoding *encoding)
{
    const struct qprof_access *access = it->access;
    struct qprof_classification kind = qprof_classify(it, (const uint8_t *)&encoding->word);

    printf("{");
    print_set("reads", it->reads | it->address_reads);
    print_set("writes", it->writes);
    print_set("factors", kind.factors);
    print_address("address", &access->address);
    print_address("sum", &it->arithmetic.address);
    print_operand("left", &it->arithmetic.left);
    print_operand("right", &it->arithmetic.right);
    printf("\"arithmetic\":[%d,%d,%d],\"zeroes\":%d,", it->arithmetic.operation, it->arithmetic.result,
           it->arithmetic.bytes, kind.zeroes);
    printf("\"flops\":[%d,%d,%d],\"accesses\":%u,\"access\":[%d,%d,%d],", it->flops.lanes, it->flops.per_lane,
           it->flops.element_bytes, it->access_count, access->lanes, access->lane_bytes, access->type);
    printf("\"step\":[%d,%d,%d],\"predicate\":[%d,%u],", it->base_step.moves, it->base_step.by_register,
           it->base_step.by_constant, encoding->predicate, encoding->predicate_step);
    printf("\"flags\":[%d,%d],\"flow\":%d,\"target\":%" PRIu64 "}\n", !!it->flags.read, !!it->flags.changed,
           it->flow, it->target);
}

int main(int argc, char **argv)
{
    struct qprof_instruction instruction;
    struct qprof_encoding encoding;
    char line[16];

    qprof_cpu_sizes()->vector_bytes = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 16;
    for (uint64_t address = 0; fgets(line, sizeof line, stdin); address += 4) {
        if (qprof_decode_aarch64((uint32_t)strtoul(line, NULL, 16), address, &instruction, &encoding))
            print(&instruction, &encoding);
        else
            puts("null");
    }
    return 0;
}
