/* The words of all advice. In a text, {name} is that piece of evidence and {flags}, {subject}, {other} and
 * {place} are the suggestion's. [a?one|b?two|three] gives the first choice whose condition holds, if any;
 * choices do not nest. A condition names the cure, a truth value, a figure or text that has to be known, or
 * the language: fortran, rust, cpp, or c for both C and C++. */
#include <stdbool.h>
#include <string.h>

#include "base/geometry.h"
#include "qplot/advice/advice.h"
#include "qplot/support/quantity.h"

/* clang-format off */
static const struct {
    const char *name, *title, *text;
} wordings[QPLOT_CLASS_COUNT] = {
    [QPLOT_CLASS_NO_FLOPS] = {"no flops", NULL,
        "It does [has_flops?next to ]no flops, so judge it by bandwidth[level?: it moves {bytes} at "
        "{level}][ceiling_share?, at {ceiling_share} of that level's ceiling][is_in_core?. Its integer work "
        "and branches set the pace: vectorise them, remove branches, or skip work]."},
    [QPLOT_CLASS_UNUSED_LINES] = {"lines unused", NULL,
        "Cache lines [is_loaded?seem mostly unused: the code loads {ratio} what its flops can use|are "
        "mostly unused: {level} moves {bytes}, {ratio} the {l1_bytes} that the code loads and "
        "stores][fetch_count?, and each line crosses it about {fetch_count} times]. "
        "[interchange?Interchange the loops so that the innermost has unit stride, or tile (block) them "
        "where both directions are needed. For one field of a record use a structure of arrays; put|Keep "
        "the values in use next to each other, as in a structure of arrays, or interchange the loops so "
        "that the innermost has unit stride. Put] indexed or linked data in the order of its use."},
    [QPLOT_CLASS_LOST_REUSE] = {"reuse lost", NULL,
        "Reuse [is_inferred?seems|is] lost to [cache_level?{cache_level}|the last cache]'s capacity: "
        "{level} moves [is_inferred?{bytes}, yet only {needed_bytes} need come from farther out|{ratio} "
        "what one pass over its {footprint_bytes} of data needs]. [is_stream?If those passes can be "
        "reordered, tile them: do them all on one block that fits|Tile (block) or interchange the loops, so "
        "that data is used again while it is still in] [cache_level?{cache_level}|the last "
        "cache].[has_passes? If whole passes must stay apart, fuse them, use narrower types or work on "
        "several vectors at once.]"},
    [QPLOT_CLASS_WRITE_ALLOCATE] = {"write-allocate", NULL,
        "Write-allocate [is_inferred?may be|is] {ram_share} of the RAM traffic ({bytes}): lines are read "
        "only to be overwritten. Write that output with non-temporal stores, or update it in place."},
    [QPLOT_CLASS_STREAMING] = {"streaming", NULL,
        "It streams {bytes} through {level}[has_flops? at {intensity} flop/byte][is_unfiltered?, with no "
        "reuse in cache]. Do more with each byte: fuse loops that share this data, use narrower types, or "
        "work on several vectors at once.[is_reuse_unknown? If it visits data more than once, tile the "
        "loops.][has_surplus_loads? If it needs only some fields of each record, use a structure of "
        "arrays.]"},
    [QPLOT_CLASS_L1_TRAFFIC] = {"L1 traffic", NULL,
        "L1 traffic is heavy: {bytes_per_flop} bytes per flop[store_share?, {store_share} of them "
        "stores][ratio?, and {ratio} that of any farther level]. Unroll an outer loop and merge its copies "
        "(unroll and jam), so that values stay in registers."},
    [QPLOT_CLASS_SCALAR] = {"scalar", NULL,
        "[is_inferred?Its {gflops} GFLOP/s suggest scalar arithmetic|{scalar_share} of its flops are "
        "scalar][scalar_peak? (the scalar peak is {scalar_peak} of {peak} GFLOP/s)][vectorise?. Vectorise "
        "the inner loop: give it unit stride (interchange, structure of arrays) and no branches, add "
        "restrict or #pragma omp simd, and compile with {flags}|, but vectorising gains little until the "
        "traffic falls].[is_sum? A sum also needs a reduction clause, or -ffast-math.]"},
    [QPLOT_CLASS_LATENCY] = {"far below roofs", NULL,
        "It is far below every roof: the busiest, [level?{level}|is_scalar?the scalar peak|compute], is "
        "{busiest_share} used. [branchless?Look for unpredictable branches, calls, and the latency of loads "
        "that depend on each other|accumulators?Hide the latency of dependent operations with several "
        "accumulators, or several elements at once. Look also for divides, square roots, calls and "
        "unpredictable branches|Look for latency: loads that are irregular or wait for each other (prefetch "
        "them), ][has_stalled_flops?dependent operations (use several accumulators), ][prefetch?page "
        "faults (touch new memory beforehand), and unpredictable branches].[is_width_unknown? Check that "
        "its loops are vectorised.][has_threads? Between threads, look for imbalance and false sharing.]"},
    [QPLOT_CLASS_COMPUTE] = {"compute-heavy", NULL,
        "Arithmetic limits it, not traffic[gflops?: it reaches {gflops} of a peak of {peak} "
        "GFLOP/s|intensity?: it does {intensity} flops per byte even at L1][fused_share?. Only "
        "{fused_share} of its flops are fused multiply-adds]. To near the peak, [vectorise?vectorise with "
        "FMA|use the widest vectors and FMA] ({flags}), keep several independent chains in flight, and "
        "avoid divides."},
    [QPLOT_CLASS_AT_ROOF] = {"at the roof", NULL,
        "It is at the roof, with {roof_share} of the [level?bandwidth of {level}. Only moving fewer bytes "
        "there|peak of {peak} GFLOP/s. Only fewer flops][precision? or single precision] can make it "
        "faster."},
    [QPLOT_CLASS_IMBALANCE] = {"imbalance", NULL,
        "Its [has_threads?threads|ranks] are imbalanced: the slowest takes {ratio} the mean time. Share the "
        "work more evenly[has_threads?, for example with a dynamic schedule]."},
    [QPLOT_CLASS_UNOPTIMISED] = {"unoptimised", "Compile with -O3",
        "This code was not optimised: {stack_share} of its instructions load or store variables on the "
        "stack. Compile with {flags}, and measure again."},
    [QPLOT_CLASS_RECURRENCE] = {"recurrence", "Break the recurrence",
        "Each iteration waits {cycles} cycles for a result of the one before, and needs only {other_cycles} "
        "otherwise. Work on several independent rows or elements at once, by moving another loop inside."},
    [QPLOT_CLASS_MEMORY_RECURRENCE] = {"recurrence in memory", "Keep the running value in a register",
        "Each iteration waits {cycles} cycles for a value that goes through memory, and needs only "
        "{other_cycles} otherwise. Hold it in a local variable and store it afterwards, or declare the "
        "pointers restrict."},
    [QPLOT_CLASS_POINTER_CHASING] = {"pointer chasing", "Stop chasing pointers",
        "Each iteration waits {cycles} cycles for a load whose address came from the last one, and needs "
        "only {other_cycles} otherwise. Keep the items in an array, or follow several chains at once."},
    [QPLOT_CLASS_REDUCTION] = {"reduction", "Split the serial reduction",
        "Each iteration waits {cycles} cycles for one running result, and needs only {other_cycles} "
        "otherwise. [vectorise?The compiler may not reorder it unless told: add `#pragma omp simd "
        "reduction` and -fopenmp-simd, or -ffast-math; or keep several partial results.|Keep several "
        "partial results, and combine them after the loop.]"},
    [QPLOT_CLASS_DIVISION] = {"division", "Divide less",
        "Divides and square roots, {divides} an iteration, take {cycles} cycles. [reciprocal?Multiply by a "
        "reciprocal that is computed once, or use single precision.|Make the divisor a constant or a power "
        "of two, or count up and wrap around.]"},
    [QPLOT_CLASS_CALLS] = {"calls", "Inline the calls",
        "Calls, {calls} an iteration, stop vectorisation; what they call has its own row. Define those "
        "functions in this file or link with {flags}. For libm, -O3 -ffast-math uses vector versions."},
    [QPLOT_CLASS_BRANCHES] = {"branches", "Remove the branches",
        "An iteration takes one of [is_bound?up to ]{path_count} paths, which stops vectorisation and may "
        "be mispredicted. Compute both sides and select, move tests that never change out of the loop, or "
        "unroll it fully if the tests depend on its counter."},
    [QPLOT_CLASS_SPILLS] = {"spills", "Split the loop",
        "It needs more registers than there are: {stack_share} of its instructions, {spills} an iteration, "
        "use the stack. Split it in loops that each use fewer arrays and values, or unroll it less."},
    [QPLOT_CLASS_STRIDE] = {"stride", "Make the accesses contiguous",
        "{access_share} of the loads and stores are strided. Interchange the loops so that the innermost "
        "walks along memory, or store the data as a structure of arrays.[is_variable? If the stride is a "
        "variable that holds 1, tell the compiler (in Fortran, `contiguous`).]"},
    [QPLOT_CLASS_INDIRECT] = {"indirect access", "Use each index for more work",
        "{access_share} of the loads and stores go through an index or pointer, one element at a time. Let "
        "an index stand for a small dense block, or apply it to several vectors at once."},
    [QPLOT_CLASS_MIXED_PRECISION] = {"mixed precision", "Keep to one precision",
        "It converts between float and double {conversions} times an iteration. Look for constants such as "
        "0.5 and functions such as sqrt in code on floats, and write 0.5f and sqrtf."},
    [QPLOT_CLASS_LONG_DOUBLE] = {"long double", "Avoid long double",
        "{arithmetic_share} of the arithmetic uses the x87 unit, which has no vectors. Use double where it "
        "is precise enough."},
    [QPLOT_CLASS_VECTORISABLE] = {"vectorisable", "Vectorise",
        "The loop is scalar. [is_switched_off?Compile without "
        "-fno-tree-vectorize.|optimise?Compile with {flags}, without which GCC leaves most loops "
        "scalar.|-fopt-info-vec-missed (GCC) and "
        "-Rpass-analysis=loop-vectorize (Clang) say what is in the way.][has_square_roots? Square roots "
        "also need -fno-math-errno.]"},
    [QPLOT_CLASS_OLD_TARGET] = {"old target", "Compile with -march=native",
        "The code is limited to 128-bit SSE, and this CPU has {vector_bits}-bit vectors[is_fusable? and "
        "fused multiply-adds]."},
    [QPLOT_CLASS_UNFUSED] = {"unfused", "Allow fused multiply-adds",
        "It multiplies and adds separately, {pairs} times an iteration. Compile with {flags}; -std=c11 and "
        "the like turn contraction off."},
    [QPLOT_CLASS_NARROW_VECTORS] = {"narrow vectors", "Try 512-bit vectors",
        "The loop uses 256 bits of this CPU's {vector_bits}. Compile with {flags}, and time it, as some CPUs then "
        "lower their clock."},
    [QPLOT_CLASS_SHORT_LOOP] = {"short loop", "Unroll fully or lengthen the loop",
        "It runs only {trips} iterations each time, so starting and ending it weigh heavily. Give the "
        "compiler a constant trip count, or make a longer loop the innermost."},
};
/* clang-format on */

const char *qplot_cause_name(enum qplot_cause cause)
{
    static const char *const names[QPLOT_CAUSE_COUNT] = {
        [QPLOT_CAUSE_UNKNOWN] = "unknown",
        [QPLOT_CAUSE_BANDWIDTH] = "bandwidth",
        [QPLOT_CAUSE_CACHE_CAPACITY] = "cache capacity",
        [QPLOT_CAUSE_CACHE_CONFLICTS] = "cache conflicts",
        [QPLOT_CAUSE_STRIDE] = "stride",
        [QPLOT_CAUSE_MEMORY_LATENCY] = "memory latency",
        [QPLOT_CAUSE_TLB] = "tlb",
        [QPLOT_CAUSE_PAGE_FAULTS] = "page faults",
        [QPLOT_CAUSE_SYSTEM] = "system",
        [QPLOT_CAUSE_FALSE_SHARING] = "false sharing",
        [QPLOT_CAUSE_ATOMICS] = "atomics",
        [QPLOT_CAUSE_IMBALANCE] = "imbalance",
        [QPLOT_CAUSE_FORK_JOIN] = "fork-join",
        [QPLOT_CAUSE_WAITING] = "waiting",
        [QPLOT_CAUSE_SCALAR] = "scalar",
        [QPLOT_CAUSE_NARROW_VECTORS] = "narrow vectors",
        [QPLOT_CAUSE_DEPENDENCY] = "dependency",
        [QPLOT_CAUSE_DIVISION] = "division",
        [QPLOT_CAUSE_BRANCHES] = "branches",
        [QPLOT_CAUSE_CALLS] = "calls",
        [QPLOT_CAUSE_SPILLS] = "spills",
        [QPLOT_CAUSE_ARITHMETIC] = "arithmetic",
    };
    return names[cause];
}

const char *qplot_class_name(enum qplot_class class)
{
    return wordings[class].name;
}

const char *qplot_cure_name(enum qplot_cure cure)
{
    static const char *const names[QPLOT_CURE_COUNT] = {
        [QPLOT_CURE_NONE] = "",
        [QPLOT_CURE_OPTIMISE] = "optimise",
        [QPLOT_CURE_TARGET] = "target",
        [QPLOT_CURE_CONTRACT] = "contract",
        [QPLOT_CURE_VECTORISE] = "vectorise",
        [QPLOT_CURE_WIDEN] = "widen",
        [QPLOT_CURE_INLINE] = "inline",
        [QPLOT_CURE_INTERCHANGE] = "interchange",
        [QPLOT_CURE_TILE] = "tile",
        [QPLOT_CURE_FUSE] = "fuse",
        [QPLOT_CURE_DISTRIBUTE] = "distribute",
        [QPLOT_CURE_UNROLL] = "unroll",
        [QPLOT_CURE_UNROLL_AND_JAM] = "unroll_and_jam",
        [QPLOT_CURE_ACCUMULATORS] = "accumulators",
        [QPLOT_CURE_REGISTER] = "register",
        [QPLOT_CURE_BRANCHLESS] = "branchless",
        [QPLOT_CURE_RECIPROCAL] = "reciprocal",
        [QPLOT_CURE_CONSTANT_DIVISOR] = "constant_divisor",
        [QPLOT_CURE_PRECISION] = "precision",
        [QPLOT_CURE_LAYOUT] = "layout",
        [QPLOT_CURE_PREFETCH] = "prefetch",
        [QPLOT_CURE_STREAM] = "stream",
        [QPLOT_CURE_BALANCE] = "balance",
        [QPLOT_CURE_PAD] = "pad",
        [QPLOT_CURE_HUGE_PAGES] = "huge_pages",
        [QPLOT_CURE_REORDER] = "reorder",
        [QPLOT_CURE_PRIVATISE] = "privatise",
        [QPLOT_CURE_REUSE_MEMORY] = "reuse_memory",
        [QPLOT_CURE_BATCH] = "batch",
        [QPLOT_CURE_OVERLAP] = "overlap",
        [QPLOT_CURE_COARSEN] = "coarsen",
        [QPLOT_CURE_SERIALISE] = "serialise",
        [QPLOT_CURE_NO_SLEEP] = "no_sleep",
        [QPLOT_CURE_HOIST] = "hoist",
        [QPLOT_CURE_VECTOR_MATH] = "vector_math",
        [QPLOT_CURE_REPLACE_CALL] = "replace_call",
    };
    return names[cure];
}

static bool ends_with(const char *name, const char *ending)
{
    const char *underscore = strrchr(name, '_');
    return strcmp(underscore ? underscore + 1 : name, ending) == 0;
}

/* NAN if the finding has no such evidence, or if a level is none of the levels. */
static double value_of(const struct qplot_finding *finding, const char *name)
{
    double value = NAN;

    for (int i = 0; i < QPLOT_MAX_EVIDENCE && finding->evidence[i].name; i++)
        value = strcmp(finding->evidence[i].name, name) == 0 ? finding->evidence[i].value : value;
    return ends_with(name, "level") && !(value >= 0 && value < QPROF_LEVEL_COUNT) ? NAN : value;
}

static const char *text_of(const struct qplot_suggestion *suggestion, const char *name)
{
    return strcmp(name, "flags") == 0     ? suggestion->flags
           : strcmp(name, "subject") == 0 ? suggestion->subject
           : strcmp(name, "other") == 0   ? suggestion->other
           : strcmp(name, "place") == 0   ? suggestion->file
                                          : NULL;
}

/* Code of unknown language is taken for C, whose header the markers come from. */
static bool is_language(const struct qplot_suggestion *suggestion, const char *name)
{
    const char *language = suggestion->language ? suggestion->language : "c";

    if (strcmp(language, "c++") == 0)
        return strcmp(name, "cpp") == 0 || strcmp(name, "c") == 0;
    return strcmp(language, name) == 0;
}

static bool holds(const struct qplot_suggestion *suggestion, const char *condition)
{
    double value = value_of(&suggestion->finding, condition);

    if (strncmp(condition, "is_", 3) == 0 || strncmp(condition, "has_", 4) == 0)
        return value > 0;
    return isfinite(value) || text_of(suggestion, condition) || is_language(suggestion, condition) ||
           strcmp(condition, qplot_cure_name(suggestion->cure)) == 0;
}

static void write_value(FILE *out, const struct qplot_suggestion *suggestion, const char *name)
{
    double value = value_of(&suggestion->finding, name);
    enum qplot_unit unit = ends_with(name, "bytes")   ? QPLOT_BYTES
                           : ends_with(name, "share") ? QPLOT_PERCENT
                           : ends_with(name, "ratio") ? QPLOT_FACTOR
                           : ends_with(name, "count") ? QPLOT_COUNT
                                                      : QPLOT_NUMBER;
    const char *text = text_of(suggestion, name);

    if (text && strcmp(name, "place") == 0)
        fprintf(out, suggestion->line > 0 ? "%s:%d" : "%s",
                strrchr(text, '/') ? strrchr(text, '/') + 1 : text, suggestion->line);
    else if (text)
        fputs(text, out);
    else if (ends_with(name, "level") && !isnan(value))
        fputs(qprof_level_name((enum qprof_level)value), out);
    else
        fputs(qplot_quantity(value, unit).text, out);
}

const char *qplot_suggestion_title(const struct qplot_suggestion *suggestion)
{
    return suggestion->finding.class ? wordings[suggestion->finding.class].title : suggestion->title;
}

void qplot_write_template(FILE *out, const struct qplot_suggestion *suggestion, const char *text)
{
    bool shown = true, chosen = false;

    for (size_t plain; text[plain = strcspn(text, "{[|]")];) {
        fwrite(text, 1, shown ? plain : 0, out);
        char mark = text[plain], name[32] = "";
        text += plain + 1;
        size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (text[length] == (mark == '{' ? '}' : '?') && length < sizeof name) {
            memcpy(name, text, length);
            text += length + 1;
        }
        if (mark != '{') {
            chosen = mark == '|' && (chosen || shown);
            shown = !chosen && (!*name || holds(suggestion, name));
        } else if (shown) {
            write_value(out, suggestion, name);
        }
    }
    fputs(text, out);
}

void qplot_write_suggestion(FILE *out, const struct qplot_suggestion *suggestion)
{
    const struct qplot_wording *wording = suggestion->wording;
    const char *text = wording ? wording->evidence : wordings[suggestion->finding.class].text;

    if (text)
        qplot_write_template(out, suggestion, text);
    else
        fputs(suggestion->text, out);
    if (wording && wording->cure) {
        fputc(' ', out);
        qplot_write_template(out, suggestion, wording->cure);
    }
}
