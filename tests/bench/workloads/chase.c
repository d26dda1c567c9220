/* Pointer chasing through a random cycle of 64 MB. */
#define ROUNDS 2
#include "workload.h"

enum {
    N = 1000000
};
static struct node {
    struct node *next;
    char payload[56];
} * nodes;

static void set_up(void)
{
    nodes = allocate(N, sizeof *nodes);
    for (int i = 0; i < N; i++)
        nodes[i].next = &nodes[i];
    for (uint32_t i = N - 1; i > 0; i--) { /* Sattolo's shuffle leaves one cycle */
        struct node *other = &nodes[next_random() % i], *next = other->next;
        other->next = nodes[i].next;
        nodes[i].next = next;
    }
}

static double run_once(void)
{
    const struct node *at = nodes;

    for (int i = 1; i < N; i++)
        at = at->next;
    return (double)(at - nodes);
}
