/* The reasons for each step's figures. A sentence is chosen by what was measured, never by what is expected,
 * and where the two differ it says so. */
#include <math.h>
#include <stdlib.h>

#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"
#include "qplot/walkthrough/lesson.h"

#define FLOPS_PER_POINT 7.0

static const double real_speed_up = 1.1;  /* less may be noise, with one sweep of each version */
static const double real_saving = 1.08;   /* of traffic */
static const double near_the_roof = 0.65; /* of RAM's bandwidth */

/* Bytes per point past a cache: 8 for each read of the old grid, and 16 to allocate and write back the new.
 */
static const double reads_once = 24, reads_thrice = 40;

static const enum qprof_level past_l1[] = {QPROF_L2, QPROF_L3, QPROF_RAM};

/* One version's figures, in the lesson's terms. */
struct step {
    FILE *out;
    const struct qplot_stencil_run *run; /* the one with counts */
    const struct qplot_codelet *now, *before;
    const struct qplot_codelet *timed, *timed_before;
    double speed_up; /* NAN where the times are disturbed, or of another machine than the caches */
};

static double per_point(const struct qplot_codelet *codelet, enum qprof_level level)
{
    return FLOPS_PER_POINT / codelet->level[level].intensity;
}

static double saving(const struct step *step, enum qprof_level level)
{
    return per_point(step->before, level) / per_point(step->now, level);
}

static double row_bytes(const struct qplot_grid *grid)
{
    return (double)(grid->size + 2) * sizeof(double);
}

/* Three planes of the old grid and one of the new, `rows` wide, lie between two uses of a point. */
static double reach(const struct qplot_grid *grid, long rows)
{
    return 4 * (double)((rows < grid->size ? rows : grid->size) + 2) * row_bytes(grid);
}

/* The cache whose misses are the traffic at `level`. */
static enum qprof_level cache_before(const struct step *step, enum qprof_level level)
{
    if (level != QPROF_RAM)
        return level - 1;
    return isnan(step->now->level[QPROF_L3].bytes) ? QPROF_L2 : QPROF_L3;
}

/* Print "L3 (2.62 MB for each thread)". Threads take the modelled cores in order. */
static void name_cache(const struct step *step, enum qprof_level cache)
{
    const struct qprof_geometry *geometry = &step->run->ceilings.machine->geometry;

    fputs(qprof_level_name(cache), step->out);
    if (!geometry->core_count)
        return;
    struct qprof_cache_group group = qprof_cache_group_at(geometry, 0, cache);
    double sharers = fmin((double)step->run->grid.threads, group.sharers);
    fprintf(step->out, " (%s%s)", QPLOT_SIZE((double)group.shape.bytes / sharers),
            sharers > 1 ? " for each thread" : "");
}

static void explain_untiled_level(const struct step *step, enum qprof_level level)
{
    double bytes = per_point(step->now, level);

    fprintf(step->out, "%s moves %s bytes a point: ", qprof_level_name(level), QPLOT_FIGURE(bytes));
    name_cache(step, cache_before(step, level));
    fputs(bytes < reads_once - 4     ? " holds much of so small a grid from one sweep to the next.\n"
          : bytes < reads_once + 4   ? " holds those planes, so the old grid is read once.\n"
          : bytes < reads_thrice - 4 ? " holds them only in part, so the old grid is read about twice.\n"
          : bytes < reads_thrice + 4
              ? " cannot hold those planes, so the old grid is read three times.\n"
              : " cannot even hold the rows at j - 1, j and j + 1, so those are read again too.\n",
          step->out);
}

static void explain_scalar(const struct step *step)
{
    const struct qplot_grid *grid = &step->run->grid;

    if (step->now->vector_share < 0.05)
        fputs("ver0 is scalar: none of its flops are in vector instructions. ", step->out);
    else
        fprintf(step->out,
                "ver0 should be scalar, but this compiler put %s of its flops in vectors all the same. ",
                QPLOT_SHARE(step->now->vector_share));
    fprintf(step->out, "A point takes 7 flops, 7 loads and a store: 64 bytes at L1, or 0.109 flop/byte");
    if (fabs(per_point(step->now, QPROF_L1) / 64 - 1) > 0.05)
        fprintf(step->out, ". Here it is %s bytes, as the compiler %s",
                QPLOT_FIGURE(per_point(step->now, QPROF_L1)),
                per_point(step->now, QPROF_L1) < 64 ? "keeps neighbours in registers"
                                                    : "adds loads of its own for each row");
    fprintf(step->out,
            ".\nFarther out, the store costs 16 bytes, since its line is read before it is written, and each "
            "read of the old grid costs 8. A point is needed for three planes in turn, and between those "
            "uses lie %s of planes.\n",
            QPLOT_SIZE(reach(grid, grid->size)));
    for (size_t i = 0; i < 3; i++)
        if (!isnan(step->now->level[past_l1[i]].bytes))
            explain_untiled_level(step, past_l1[i]);
    if (grid->depth < 8 * grid->threads)
        fputs("Each thread has few planes of its own, so the two around them, which its neighbours also "
              "read, weigh on these figures too.\n",
              step->out);
}

static void explain_vectors(const struct step *step)
{
    double scalar_peak = step->now->roofs.value[QPROF_PEAK_DP_SCALAR];

    fprintf(step->out, "Now %s of the flops are in vectors. ", QPLOT_SHARE(step->now->vector_share));
    if (fabs(saving(step, QPROF_L1) - 1) < 0.05)
        fputs("The same operands are loaded, only several at a time, so no intensity moves: a point can only "
              "rise.\n",
              step->out);
    else
        fprintf(step->out,
                "Vectors load the same operands, but this compiler also changed what it keeps in registers "
                "or loads for each row, so L1 moves %s bytes a point.\n",
                QPLOT_FIGURE(per_point(step->now, QPROF_L1)));

    if (step->speed_up >= real_speed_up)
        fprintf(step->out,
                "It is %s as fast, so scalar instructions were holding ver0 back: it drew only %s of RAM's "
                "bandwidth.\n",
                QPLOT_TIMES(step->speed_up), QPLOT_SHARE(step->timed_before->level[QPROF_RAM].saturation));
    else if (!isnan(step->speed_up))
        fputs("It is no faster to speak of: ver0 was waiting for data, and not for arithmetic.\n", step->out);
    else if (scalar_peak > step->now->roof_gflops)
        fprintf(step->out,
                "Vectors cannot lift the %s roof of %s GFLOP/s, which is below even the scalar peak of %s. "
                "They gain only as far as ver0 fell short of that roof.\n",
                qplot_bound_name(step->now->bound), QPLOT_FIGURE(step->now->roof_gflops),
                QPLOT_FIGURE(scalar_peak));
}

static void explain_tiled_level(const struct step *step, enum qprof_level level)
{
    const struct qplot_codelet *now = step->now, *before = step->before;
    bool rose = saving(step, level) >= real_saving, fell = saving(step, level) <= 1 / real_saving;
    bool already_held = per_point(before, level) < reads_once + 4;

    fprintf(step->out, "At %s the intensity %s, from %s to %s: ", qprof_level_name(level),
            rose   ? "rises"
            : fell ? "falls"
                   : "hardly moves",
            QPLOT_FIGURE(before->level[level].intensity), QPLOT_FIGURE(now->level[level].intensity));
    name_cache(step, cache_before(step, level));
    if (rose)
        fputs(per_point(now, level) < reads_once + 8
                  ? " holds a tile's planes, so a point is used again before it leaves"
                  : " holds a tile's planes, but only in part",
              step->out);
    else if (already_held)
        fputs(" already held whole planes, so tiles have nothing to save there", step->out);
    else if (per_point(now, level) < reads_thrice - 4)
        fputs(" already kept part of the planes, and tiles keep no more", step->out);
    else
        fputs(step->run->grid.tile < 3 ? " gains nothing from tiles so thin"
                                       : " cannot hold a tile's planes either",
              step->out);
    fputs(fell ? ", and the rows around each tile are read twice" : "", step->out);
    fputs(level == QPROF_RAM && already_held && !rose
              ? ". This differs from the original class, whose 16 threads overflowed their L3; --machine "
                "haswell shows that.\n"
              : ".\n",
          step->out);
}

static void explain_tiles(const struct step *step)
{
    const struct qplot_grid *grid = &step->run->grid;

    fprintf(step->out,
            "Tiles of %ld x %ld rows change only the order of the work. Between two uses of a point there "
            "now lie %s, in place of %s.\n",
            grid->tile, grid->tile, QPLOT_SIZE(reach(grid, grid->tile)), QPLOT_SIZE(reach(grid, grid->size)));
    for (size_t i = 0; i < 3; i++)
        if (!isnan(step->now->level[past_l1[i]].bytes))
            explain_tiled_level(step, past_l1[i]);
    if (step->speed_up >= real_speed_up)
        fprintf(step->out, "On this machine tiles make it %s as fast.\n", QPLOT_TIMES(step->speed_up));
    else if (!isnan(step->speed_up))
        fprintf(step->out,
                "On this machine tiles make it %s. Less traffic pays only at a level that was the limit, and "
                "tiles have a cost that a roofline does not show: they cut long streams into pieces of %s, "
                "on each of which the hardware prefetchers start again. Try a larger --tile.\n",
                step->speed_up <= 1 / real_speed_up ? "slower" : "no faster",
                QPLOT_SIZE((double)step->run->grid.tile * row_bytes(grid)));
}

static void explain_padding(const struct step *step)
{
    long plain = step->run->grid.size + 2, padded = (plain + 7) / 8 * 8;
    double growth = 1 / saving(step, QPROF_RAM) - 1;

    fprintf(step->out,
            "Rows grow from %ld to %ld doubles, and the point i = 1 of each now begins a cache line. That "
            "costs %.1f%% more memory, and RAM traffic changes by %+.1f%%.\n",
            plain, padded, 100.0 * (double)(padded - plain) / (double)plain, 100 * growth);
    if (step->speed_up >= real_speed_up)
        fprintf(step->out, "It is %s as fast, likely since fewer loads and stores straddle two lines. ",
                QPLOT_TIMES(step->speed_up));
    else if (step->speed_up <= 1 / real_speed_up)
        fputs("It was slower, which the traffic does not explain; another program may have disturbed it. ",
              step->out);
    fputs("Its purpose is the next step: non-temporal stores need aligned addresses, and pay only on whole "
          "lines.\n",
          step->out);
}

static void explain_final_rate(const struct step *step)
{
    const struct qplot_traffic *ram = &step->timed->level[QPROF_RAM];
    double less_traffic = step->timed_before->level[QPROF_RAM].bytes / ram->bytes;

    if (isnan(step->speed_up)) {
        if (step->now->bound == (enum qplot_bound)QPROF_RAM)
            fprintf(step->out,
                    "Once enough threads keep memory busy, performance follows memory bandwidth: %s "
                    "flop/byte x %s GB/s allows %s "
                    "GFLOP/s, where ver0's traffic allowed %s.\n",
                    QPLOT_FIGURE(step->now->level[QPROF_RAM].intensity),
                    QPLOT_FIGURE(step->now->roofs.value[QPROF_BANDWIDTH + QPROF_RAM]),
                    QPLOT_FIGURE(step->now->roof_gflops), QPLOT_FIGURE(step->run->version[0]->roof_gflops));
        return;
    }
    fprintf(
        step->out,
        "With %s less RAM traffic it runs at %s the speed of ver3, and draws %s GB/s, %s of RAM's ceiling. ",
        QPLOT_TIMES(less_traffic), QPLOT_TIMES(step->speed_up), QPLOT_FIGURE(ram->rate),
        QPLOT_SHARE(ram->saturation));
    if (ram->saturation >= near_the_roof)
        fputs("Performance now follows memory bandwidth: it is the intensity times the GB/s, and with almost "
              "no bytes left to save, only faster memory or fusing several sweeps can raise it.\n",
              step->out);
    else if (!isnan(ram->saturation))
        fputs(
            "So here performance does not yet follow memory bandwidth, as it does on a full socket. A core "
            "can wait for only so many lines at once: it takes more threads, or the longer streams of a "
            "larger --tile, to keep memory busy. Other programs that use the machine have the same effect.\n",
            step->out);
    else
        fputs("\n", step->out);
}

static void explain_streaming(const struct step *step)
{
    double intensity = step->now->level[QPROF_RAM].intensity, ideal = FLOPS_PER_POINT / 16;

    fprintf(step->out,
            "Non-temporal stores go to memory without reading the line first, which removes the "
            "write-allocate. RAM moves %s bytes a point in place of %s, which is %s flop/byte. One read and "
            "one write would give the ideal %.2f, ",
            QPLOT_FIGURE(per_point(step->now, QPROF_RAM)), QPLOT_FIGURE(per_point(step->before, QPROF_RAM)),
            QPLOT_FIGURE(intensity), ideal);
    fputs(intensity > 1.02 * ideal
              ? "which this passes only because part of so small a grid stays in cache.\n"
          : intensity > 0.95 * ideal ? "so almost nothing is left to save.\n"
          : intensity > 0.75 * ideal
              ? "and what still separates the two is the rows around each tile, which are read twice.\n"
              : "but these tiles leave much of the old grid to be read more than once.\n",
          step->out);
    fprintf(step->out,
            "The stores pass by the other caches, so the intensity at L2 rises too, from %s to %s. At L1 "
            "they still count, like any store: its intensity, %s, %s.\n",
            QPLOT_FIGURE(step->before->level[QPROF_L2].intensity),
            QPLOT_FIGURE(step->now->level[QPROF_L2].intensity),
            QPLOT_FIGURE(step->now->level[QPROF_L1].intensity),
            fabs(per_point(step->now, QPROF_L1) / per_point(step->run->version[0], QPROF_L1) - 1) < 0.05
                ? "has never moved"
                : "differs from ver0's only by what the compiler keeps in registers or loads for each row");
    if (step->now->level[QPROF_L3].intensity > 1.02 * fmax(intensity, ideal))
        fprintf(step->out, "L3's intensity, %s, is above that ideal because L3 now carries only the reads.\n",
                QPLOT_FIGURE(step->now->level[QPROF_L3].intensity));
    explain_final_rate(step);
}

char *qplot_lesson_reasons(const struct qplot_lesson *lesson, int version)
{
    static void (*const explain[QPLOT_VERSIONS])(const struct step *) = {
        explain_scalar, explain_vectors, explain_tiles, explain_padding, explain_streaming,
    };
    int before = version ? version - 1 : 0;
    struct qprof_buffer text;
    struct step step = {
        .out = qplot_string_begin(&text),
        .run = lesson->counted,
        .now = lesson->counted->version[version],
        .before = lesson->counted->version[before],
        .timed = lesson->own.version[version],
        .timed_before = lesson->own.version[before],
        .speed_up = lesson->disturbed
                        ? NAN
                        : lesson->own.version[before]->seconds / lesson->own.version[version]->seconds,
    };

    explain[version](&step);
    return qplot_string_end(&text);
}

enum qprof_level qplot_lesson_level(const struct qplot_lesson *lesson, int version)
{
    struct step step = {.now = lesson->counted->version[version],
                        .before = lesson->counted->version[version ? version - 1 : 0]};

    for (size_t i = 3; i-- > 0;)
        if (saving(&step, past_l1[i]) >= real_saving)
            return past_l1[i];
    return QPROF_RAM;
}

static void print_intensities(FILE *out, const char *label, const struct qplot_codelet *codelet)
{
    const char *separator = "";

    fputs(label, out);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        if (isnan(codelet->level[level].bytes))
            continue;
        fprintf(out, "%s %s%s at %s", separator, codelet->level[level].estimated ? "about " : "",
                QPLOT_FIGURE(codelet->level[level].intensity), qprof_level_name(level));
        separator = ",";
    }
    fputs(".\n", out);
}

char *qplot_lesson_result(const struct qplot_lesson *lesson, int version)
{
    const struct qplot_codelet *own = lesson->own.version[version];
    bool recorded = lesson->counted != &lesson->own;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    if (!isnan(own->gflops)) {
        fprintf(out, "%s GFLOP/s in %s", QPLOT_FIGURE(own->gflops),
                qplot_quantity(own->seconds, QPLOT_SECONDS).text);
        if (version)
            fprintf(out, ", %s ver%d's rate",
                    QPLOT_TIMES(own->gflops / lesson->own.version[version - 1]->gflops), version - 1);
        if (!isnan(own->roof_fraction))
            fprintf(out, ": %s of the %s roof", QPLOT_SHARE(own->roof_fraction),
                    qplot_bound_name(own->bound));
        fputs(".\n", out);
        char *cautions = qplot_cautions(own);
        fputs(cautions, out);
        free(cautions);
    } else if (!isnan(own->roof_gflops)) {
        fprintf(out, "At most %s GFLOP/s, under the %s roof.\n", QPLOT_FIGURE(own->roof_gflops),
                qplot_bound_name(own->bound));
    }
    print_intensities(out, recorded ? "Flop/byte, declared:" : "Flop/byte:", own);
    if (recorded)
        print_intensities(out, "Flop/byte, recorded on haswell:", lesson->recorded.version[version]);
    return qplot_string_end(&text);
}

char *qplot_lesson_opening(const struct qplot_lesson *lesson)
{
    const struct qplot_grid *grid = &lesson->own.grid;
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    fprintf(out,
            "A 7-point stencil on %ld x %ld x %ld doubles, with %ld thread%s, on %s. Each version is checked "
            "at every point.\n",
            grid->size, grid->size, grid->depth, grid->threads, grid->threads == 1 ? "" : "s",
            lesson->own.ceilings.machine->name);
    if (lesson->shortened)
        fputs("Memory is short, so the grid has fewer planes along k. They keep their size, on which the "
              "lesson rests.\n",
              out);
    if (lesson->own.ceilings.foreign)
        fputs("Those caches are modelled, and the program did not run there. So there are intensities and "
              "upper bounds, and no rates.\n",
              out);
    else if (lesson->disturbed)
        fputs("Other programs kept this machine busy, so the times are unreliable and no reason below rests "
              "on them. The intensities are not affected.\n",
              out);
    if (lesson->counted != &lesson->own)
        fprintf(out,
                "Nothing was counted here. The times are this machine's, with the flops and RAM bytes that "
                "the program declares. The reasons quote a recorded trace, of %ld^3 points in %ld x %ld "
                "tiles with %ld threads on haswell's caches, which may behave unlike these.\n",
                lesson->recorded.grid.size, lesson->recorded.grid.tile, lesson->recorded.grid.tile,
                lesson->recorded.grid.threads);
    return qplot_string_end(&text);
}
