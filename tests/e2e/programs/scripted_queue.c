/* The scripted kernel's groups get the counters as in Linux: pinned ones first, and then those of a queue, up
 * to the first that does not fit. A new group joins the queue last, and if any was left out, each tick sends
 * the first to the back. The file "held" in SCRIPTED_ROOT has a byte for each counter that PAPI holds. */
#include "scripted_pmu.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct needs {
    long general, low, instructions, reference_cycles;
};

static struct needs needs_of(int leader)
{
    struct needs needs = {.general = leader >= MOST_DESCRIPTORS ? script.counters - script.pinned : 0};
    for (int each = 0; each < MOST_DESCRIPTORS; each++) {
        __u64 config = events[each].attr.config, code = config & 0xff;
        bool raw = events[each].attr.type == PERF_TYPE_RAW, intel = raw && !script.amd;
        if (!is_member(each, leader))
            continue;
        if (intel && config == 0xc0)
            needs.instructions++;
        else if (intel && config == 0x300)
            needs.reference_cycles++;
        else
            needs.general += raw && script.amd && code == 3 ? 2 : 1;
        needs.low += intel && code && (code == 0xd0 || (code < 0x90 && code != 0x2e && code != 0x3c));
    }
    return needs;
}

/* Instructions may also take a general counter, and reference cycles may not. */
static bool fits(struct needs needs, long counters)
{
    return needs.general + (needs.instructions > 1 ? needs.instructions - 1 : 0) <= counters &&
           needs.low <= script.low && needs.reference_cycles <= 1;
}

bool fits_alone(int leader)
{
    return fits(needs_of(leader), script.counters);
}

static long free_counters(void)
{
    char path[PATH_MAX];
    struct stat held = {0};
    snprintf(path, sizeof path, "%s/held", getenv("SCRIPTED_ROOT"));
    stat(path, &held);
    return script.counters - script.pinned - held.st_size;
}

/* What the first thread opens with `inherit` stands for the whole process. */
static bool sees_work(int leader, pid_t thread)
{
    const struct event *event = &events[leader];
    return is_member(leader, leader) &&
           (event->cpu >= 0 || event->thread == (event->attr.inherit ? getpid() : thread));
}

/* The groups that compete for one set of counters, in the order in which they are offered them. */
struct queue {
    int count, pinned, leaders[MOST_DESCRIPTORS + MOST_RIVALS];
    struct needs needs[MOST_DESCRIPTORS + MOST_RIVALS]; /* by leader */
    long counters;
};

static int by_turn(const void *one, const void *other)
{
    const struct event *a = &events[*(const int *)one], *b = &events[*(const int *)other];
    return a->attr.pinned != b->attr.pinned ? b->attr.pinned - a->attr.pinned : (int)(a->place - b->place);
}

static void find_queue(struct queue *queue, int leader, pid_t thread)
{
    const struct event *own = &events[leader];
    queue->count = queue->pinned = 0;
    queue->counters = own->cpu >= 0 ? UNCORE_COUNTERS : free_counters();
    for (int each = 0; each < MOST_DESCRIPTORS + script.rivals; each++) {
        bool competes = each >= MOST_DESCRIPTORS
                            ? own->cpu < 0
                            : each == leader || (sees_work(each, thread) && events[each].cpu == own->cpu &&
                                                 (own->cpu < 0 || events[each].attr.type == own->attr.type));
        if (!competes)
            continue;
        queue->leaders[queue->count++] = each;
        queue->pinned += events[each].attr.pinned;
        queue->needs[each] = needs_of(each);
    }
    qsort(queue->leaders, queue->count, sizeof *queue->leaders, by_turn);
}

/* Returns whether any group is left out. */
static bool give_counters(const struct queue *queue, bool away)
{
    struct needs used = {0};
    bool room = !away;
    for (int i = 0; i < queue->count; i++) {
        struct needs more = queue->needs[queue->leaders[i]];
        used = (struct needs){used.general + more.general, used.low + more.low,
                              used.instructions + more.instructions,
                              used.reference_cycles + more.reference_cycles};
        room &= fits(used, queue->counters);
        events[queue->leaders[i]].live = room;
    }
    return !room && !away;
}

static void rotate(struct queue *queue)
{
    int *waiting = queue->leaders + queue->pinned, count = queue->count - queue->pinned, first = *waiting;
    memmove(waiting, waiting + 1, (count - 1) * sizeof *waiting);
    waiting[count - 1] = first;
    events[first].place = ++last_place;
}

/* A pinned group that does not fit is in error, and reads as empty. */
void enable(int leader)
{
    static struct queue queue;
    pthread_mutex_lock(&lock);
    find_queue(&queue, leader, gettid());
    give_counters(&queue, events[leader].cpu < 0 && script.away == 100);
    events[leader].enabled = 1000;
    events[leader].running = events[leader].live ? 1000 : 0;
    if (events[leader].live || !events[leader].attr.pinned)
        publish(leader);
    pthread_mutex_unlock(&lock);
}

static void add_time(int leader, long milliseconds, long ran)
{
    events[leader].enabled += (uint64_t)milliseconds * MILLISECOND;
    events[leader].running += (uint64_t)ran * MILLISECOND;
    for (int each = 0; each < MOST_DESCRIPTORS; each++)
        if (is_member(each, leader))
            events[each].count += events[each].rate * ran + 1e-6;
    publish(leader);
}

static void run_queue(struct queue *queue, bool on_core, long first, long milliseconds)
{
    long ran[MOST_DESCRIPTORS + MOST_RIVALS] = {0};
    if (on_core && script.sibling_limit < queue->counters)
        queue->counters = script.sibling_limit;
    for (long now = first; now < first + milliseconds; now++) {
        bool left_out = give_counters(queue, on_core && now % 100 < script.away);
        for (int i = 0; i < queue->count; i++)
            ran[queue->leaders[i]] += events[queue->leaders[i]].live;
        if (left_out && queue->count > queue->pinned && (now + 1) % TURN_MILLISECONDS == 0)
            rotate(queue);
    }
    for (int i = 0; i < queue->count; i++)
        if (queue->leaders[i] < MOST_DESCRIPTORS)
            add_time(queue->leaders[i], milliseconds, ran[queue->leaders[i]]);
}

void scripted_work(long milliseconds)
{
    static _Thread_local long done;
    static struct queue queue;
    bool served[MOST_DESCRIPTORS + MOST_RIVALS] = {0};
    pid_t thread = gettid();
    pthread_mutex_lock(&lock);
    for (int leader = 0; leader < MOST_DESCRIPTORS; leader++) {
        if (served[leader] || !sees_work(leader, thread))
            continue;
        find_queue(&queue, leader, thread);
        run_queue(&queue, events[leader].cpu < 0, done, milliseconds);
        for (int i = 0; i < queue.count; i++)
            served[queue.leaders[i]] = true;
    }
    done += milliseconds;
    worked += (uint64_t)milliseconds * MILLISECOND;
    pthread_mutex_unlock(&lock);
}
