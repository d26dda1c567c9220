#include "base/heading.h"

#include <string.h>

#include "base/array.h"

enum {
    LONGEST_HEADING = 96
};

enum word_kind {
    FILLER,
    ROLE,    /* the value is a meaning that is no quantity */
    NAME,    /* the value is a rank */
    SUBJECT, /* the value is a quantity */
    RATE,    /* likewise, or 0; per second */
    COUNT,
    LEVEL,
    PART,
    PEAK,
    PER,
    POWER, /* of ten */
};

static const struct word {
    const char *spellings;
    enum word_kind kind;
    int value;
} words[] = {
    {"region regions", NAME, 1},
    {"kernel kernels", NAME, 2},
    {"name names label labels", NAME, 3},
    {"function loop routine benchmark codelet", NAME, 4},
    {"version variant implementation impl method algorithm application app program code case test operation "
     "operator op workload",
     NAME, 5},
    {"threads thread nthreads cores ncores cpus ncpus", ROLE, QPROF_MEANS_THREADS},
    {"value values", ROLE, QPROF_MEANS_VALUE},
    {"unit units", ROLE, QPROF_MEANS_UNIT},
    {"ceiling ceilings roof level resource", ROLE, QPROF_MEANS_CEILING},
    {"time runtime walltime elapsed duration latency", SUBJECT, QPROF_MEANS_SECONDS},
    {"work floating fp", SUBJECT, QPROF_MEANS_FLOPS},
    {"traffic volume moved movement transferred", SUBJECT, QPROF_MEANS_BYTES},
    {"intensity ai oi", SUBJECT, QPROF_MEANS_INTENSITY},
    {"balance", SUBJECT, QPROF_MEANS_BYTES_PER_FLOP},
    {"bandwidth bw", RATE, QPROF_MEANS_BYTES},
    {"performance perf", RATE, QPROF_MEANS_FLOPS},
    {"rate throughput speed", RATE, 0},
    {"total count number num", COUNT, 0},
    {"l1 l1d", LEVEL, QPROF_L1},
    {"l2", LEVEL, QPROF_L2},
    {"l3 llc", LEVEL, QPROF_L3},
    {"l4 mcdram hbm", LEVEL, QPROF_L4},
    {"ram dram ddr mem memory", LEVEL, QPROF_RAM},
    {"dp fp64 double", PART, QPROF_PART_DP},
    {"sp fp32 single", PART, QPROF_PART_SP},
    {"read reads loaded", PART, QPROF_PART_READ},
    {"write writes written stored", PART, QPROF_PART_WRITTEN},
    {"peak", PEAK, 0},
    {"per", PER, 0},
    {"million millions 1e6", POWER, 6},
    {"billion billions g 1e9", POWER, 9},
    {"achieved attained measured sustained effective avg average mean median wall clock execution exec run "
     "cpu gpu arithmetic arith operational computational compute point operations ops precision data main "
     "cache accessed omp used in of at n no t taken best "
     "actual observed real",
     FILLER, 0},
};

enum base {
    NO_BASE,
    SECOND,
    FLOP,
    BYTE,
    EVENT,
};

static const struct unit {
    const char *spellings;
    enum base base;
    enum {
        PLAIN,
        PLURAL,
        EACH_SECOND,
    } form;
    bool needs_prefix;
} units[] = {
    {"s sec secs second seconds", SECOND, PLAIN, false},
    {"flop", FLOP, PLAIN, false},
    {"flops", FLOP, PLURAL, false},
    {"f", FLOP, PLURAL, true},
    {"b byte bytes", BYTE, PLAIN, false},
    {"bs bps", BYTE, EACH_SECOND, true},
    {"cycle inst sector", EVENT, PLAIN, false},
    {"hz", EVENT, EACH_SECOND, false},
};

static const struct prefix {
    const char *spellings;
    double scale;
    bool of_time;
} prefixes[] = {
    {"m milli", 1e-3, true}, {"u \u00b5 \u03bc micro", 1e-6, true},
    {"n nano", 1e-9, true},  {"k kilo", 1e3, false},
    {"m mega", 1e6, false},  {"g giga", 1e9, false},
    {"t tera", 1e12, false}, {"ki", 0x1p10, false},
    {"mi", 0x1p20, false},   {"gi", 0x1p30, false},
    {"ti", 0x1p40, false},
};

/* The word or unit with which some text begins. */
struct match {
    size_t length;
    const struct word *word;
    const struct unit *unit;
    double scale;
};

struct parser {
    struct qprof_heading heading;
    enum qprof_meaning role, subject;
    enum base above, below; /* the unit's line of division */
    double scale, divisor;
    bool dividing, rate, count, plural, has_words, broken;
};

/* The length of the longest of `spellings` that begins `text`, or 0. */
static size_t longest_spelling(const char *spellings, const char *text)
{
    size_t longest = 0;

    for (const char *at = spellings; *text && (at = strchr(at, *text)); at++) {
        size_t length = at == spellings || at[-1] == ' ' ? strcspn(at, " ") : 0;
        if (length > longest && strncmp(at, text, length) == 0)
            longest = length;
    }
    return longest;
}

static void match_unit(const char *text, const struct prefix *prefix, struct match *best)
{
    size_t skipped = prefix ? longest_spelling(prefix->spellings, text) : 0;

    for (const struct unit *unit = units; (skipped || !prefix) && unit < units + QPROF_COUNT_OF(units);
         unit++) {
        size_t length = longest_spelling(unit->spellings, text + skipped);
        bool fits = prefix ? prefix->of_time == (unit->base == SECOND) : !unit->needs_prefix;
        if (fits && length && skipped + length > best->length)
            *best = (struct match){skipped + length, .unit = unit, .scale = prefix ? prefix->scale : 1};
    }
}

static struct match longest_match(const char *text)
{
    struct match best = {0};

    for (size_t i = 0; i < QPROF_COUNT_OF(words); i++) {
        size_t length = longest_spelling(words[i].spellings, text);
        if (length > best.length)
            best = (struct match){length, .word = &words[i]};
    }
    match_unit(text, NULL, &best);
    for (size_t i = 0; i < QPROF_COUNT_OF(prefixes); i++)
        match_unit(text, &prefixes[i], &best);
    return best;
}

static void take_unit(struct parser *parser, const struct unit *unit, double scale)
{
    /* Where a heading cannot hold a slash, people write "gb_s". */
    if (parser->dividing || (unit->base == SECOND && parser->above > SECOND)) {
        parser->broken |= parser->below && parser->below != unit->base;
        parser->below = unit->base;
        parser->divisor = scale;
    } else {
        /* In "Bytes (GB)" only one of the two gives the size. */
        parser->broken |= parser->above && parser->above != unit->base;
        parser->broken |= scale != 1 && parser->scale != 1 && scale != parser->scale;
        parser->above = unit->base;
        parser->scale = scale == 1 ? parser->scale : scale;
        parser->plural = unit->form == PLURAL;
        parser->below = unit->form == EACH_SECOND ? SECOND : parser->below;
    }
    parser->dividing = false;
}

static void take_subject(struct parser *parser, enum qprof_meaning subject)
{
    parser->broken |= subject && parser->subject && parser->subject != subject;
    parser->subject = subject ? subject : parser->subject;
}

static void take_word(struct parser *parser, const struct word *word)
{
    struct qprof_heading *heading = &parser->heading;

    parser->broken |= parser->dividing;
    parser->has_words |= word->kind != PER;
    parser->rate |= word->kind == RATE;
    parser->count |= word->kind == COUNT;
    heading->peak |= word->kind == PEAK;
    if (word->kind == SUBJECT || word->kind == RATE) {
        take_subject(parser, word->value);
    } else if (word->kind == ROLE) {
        parser->role = word->value;
    } else if (word->kind == NAME && !heading->name_rank) {
        heading->name_rank = word->value;
    } else if (word->kind == LEVEL) {
        /* "HBM memory" is one level, and "L1 to L2" two. */
        parser->broken |= heading->level >= 0 && word->value != QPROF_RAM;
        heading->level = heading->level >= 0 ? heading->level : word->value;
    } else if (word->kind == PART) {
        parser->broken |= heading->part != QPROF_PART_WHOLE;
        heading->part = word->value;
    } else if (word->kind == PER) {
        parser->dividing = parser->above; /* "Time / ms" divides nothing */
        parser->broken |= !parser->above && parser->subject != QPROF_MEANS_SECONDS;
    } else if (word->kind == POWER) {
        parser->scale *= word->value == 6 ? 1e6 : 1e9;
    }
}

/* Words may run together, as in "NumThreads", but a single letter must stand alone. */
static void take_token(struct parser *parser, const char *token)
{
    for (const char *rest = token; *rest && !parser->broken;) {
        struct match match = longest_match(rest);
        if (match.length == 0 || (match.length == 1 && token[1]))
            parser->broken = true;
        else if (match.word)
            take_word(parser, match.word);
        else
            take_unit(parser, match.unit, match.scale);
        rest += match.length;
    }
}

static void take_text(struct parser *parser, const char *text)
{
    char token[LONGEST_HEADING + 1];
    size_t length = 0;

    parser->broken |= strnlen(text, LONGEST_HEADING) == LONGEST_HEADING;
    for (; !parser->broken; text++) {
        size_t wide_gap =
            longest_spelling("\xc2\xa0 \uff08 \uff09", text); /* no-break space, wide brackets */
        if (!wide_gap && !strchr(" \r\n_-.,:#*`()[]/", *text)) {
            token[length++] = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
            continue;
        }
        token[length] = '\0';
        length = 0;
        take_token(parser, token);
        if (*text == '/')
            take_token(parser, "per");
        if (!*text)
            return;
        text += wide_gap ? wide_gap - 1 : 0;
    }
}

static enum qprof_meaning meaning_of_unit(const struct parser *parser)
{
    static const enum qprof_meaning meanings[EVENT + 1][EVENT + 1] = {
        [SECOND][NO_BASE] = QPROF_MEANS_SECONDS,   [FLOP][NO_BASE] = QPROF_MEANS_FLOPS,
        [FLOP][SECOND] = QPROF_MEANS_FLOP_RATE,    [FLOP][BYTE] = QPROF_MEANS_INTENSITY,
        [BYTE][NO_BASE] = QPROF_MEANS_BYTES,       [BYTE][SECOND] = QPROF_MEANS_BYTE_RATE,
        [BYTE][FLOP] = QPROF_MEANS_BYTES_PER_FLOP,
    };
    enum qprof_meaning meaning = meanings[parser->above][parser->below];

    return meaning ? meaning : QPROF_MEANS_OTHER_UNIT;
}

static enum qprof_meaning per_second(enum qprof_meaning amount)
{
    return amount == QPROF_MEANS_FLOPS   ? QPROF_MEANS_FLOP_RATE
           : amount == QPROF_MEANS_BYTES ? QPROF_MEANS_BYTE_RATE
                                         : QPROF_MEANS_NOTHING;
}

static enum qprof_meaning quantity_of(const struct parser *parser)
{
    if (!parser->above)
        return parser->rate ? per_second(parser->subject) : parser->subject;

    enum qprof_meaning unit = meaning_of_unit(parser);
    if (parser->subject && parser->subject != unit && per_second(parser->subject) != unit)
        return QPROF_MEANS_NOTHING;
    if (!parser->rate || parser->below == SECOND)
        return unit;
    return unit == QPROF_MEANS_FLOPS ? QPROF_MEANS_FLOP_RATE : QPROF_MEANS_NOTHING;
}

static bool part_suits(enum qprof_heading_part part, enum qprof_meaning meaning)
{
    bool of_bytes = meaning == QPROF_MEANS_BYTES || meaning == QPROF_MEANS_BYTE_RATE;

    return part == QPROF_PART_WHOLE || of_bytes == (part >= QPROF_PART_READ);
}

static enum qprof_meaning meaning_of(const struct parser *parser)
{
    const struct qprof_heading *heading = &parser->heading;

    if (parser->above || parser->subject) {
        enum qprof_meaning meaning = quantity_of(parser);
        return parser->role != QPROF_MEANS_THREADS && part_suits(heading->part, meaning)
                   ? meaning
                   : QPROF_MEANS_NOTHING;
    }
    if (parser->role)
        return parser->role;
    if (heading->level >= 0 || heading->peak || heading->part == QPROF_PART_DP ||
        heading->part == QPROF_PART_SP)
        return QPROF_MEANS_CEILING;
    return heading->name_rank && !parser->count ? QPROF_MEANS_NAME : QPROF_MEANS_NOTHING;
}

struct qprof_heading qprof_parse_heading_with(const char *text, const char *unit)
{
    struct parser parser = {.heading.level = -1, .scale = 1, .divisor = 1};
    struct qprof_heading *heading = &parser.heading;

    take_text(&parser, text);
    take_text(&parser, unit);
    if (parser.broken || parser.dividing)
        return (struct qprof_heading){.level = -1};
    heading->meaning = meaning_of(&parser);
    heading->scale = parser.above || parser.scale != 1 ? parser.scale / parser.divisor : 0;
    heading->may_be_rate =
        heading->meaning == QPROF_MEANS_FLOPS && parser.plural && !parser.count && !parser.subject;
    heading->only_unit = parser.above && !parser.has_words;
    return *heading;
}

struct qprof_heading qprof_parse_heading(const char *text)
{
    return qprof_parse_heading_with(text, "");
}
