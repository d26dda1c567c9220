#ifndef QPROF_BASE_LEVEL_H
#define QPROF_BASE_LEVEL_H

/* Memory levels, nearest first. L4 is MCDRAM or HBM, which only counters see. */
enum qprof_level {
    QPROF_L1,
    QPROF_L2,
    QPROF_L3,
    QPROF_L4,
    QPROF_RAM,
    QPROF_LEVEL_COUNT,
};

/* As shown to people: "L1", "RAM". */
static inline const char *qprof_level_name(enum qprof_level level)
{
    static const char *const names[] = {"L1", "L2", "L3", "L4", "RAM"};
    return names[level];
}

/* As spelt in columns and keys: "l1", "ram". */
static inline const char *qprof_level_key(enum qprof_level level)
{
    static const char *const keys[] = {"l1", "l2", "l3", "l4", "ram"};
    return keys[level];
}

#endif
