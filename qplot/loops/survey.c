#include "qplot/loops/survey.h"

#include <math.h>

#include "base/array.h"
#include "qplot/support/memory.h"

/* Code is hot if it has such a share of the whole run's time, instructions, flops or traffic, or of a marked
 * region's. The floors keep a handful of samples, or a program that hardly computes, from making rows. */
#define SHARE_OF_RUN 0.005
#define SHARE_OF_REGION 0.05
#define LEAST_SAMPLES 5

static const struct {
    enum qprof_trace_count count;
    double floor;
} measures[] = {
    {QPROF_TRACE_INSTRUCTIONS, 1e3},
    {QPROF_TRACE_FLOPS, 1e3},
    {QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_L2, 1e6},
    {QPROF_TRACE_TRAFFIC + QPROF_TRAFFIC_RAM, 1e6},
};

static bool has_share(const struct qplot_tally *part, const struct qplot_tally *whole, double share)
{
    bool has = part->samples >= LEAST_SAMPLES && part->cpu_seconds >= share * whole->cpu_seconds;
    for (size_t i = 0; i < QPROF_COUNT_OF(measures); i++)
        has |= part->counts[measures[i].count] >=
               fmax(measures[i].floor, share * whole->counts[measures[i].count]);
    return has && part->counts[QPROF_TRACE_INSTRUCTIONS] > 0;
}

bool qplot_is_hot(const struct qplot_survey *survey, uint32_t region, const struct qplot_tally *tally)
{
    return survey->regions[region].wanted &&
           (has_share(tally, &survey->total, SHARE_OF_RUN) ||
            (region && has_share(tally, &survey->regions[region].total, SHARE_OF_REGION)));
}

bool qplot_is_too_cold_to_time(const struct qplot_survey *survey, uint32_t region,
                               const struct qplot_tally *tally)
{
    struct qplot_tally work = *tally;
    work.samples = 0; /* so few say nothing of its share */
    return tally->samples < QPLOT_ENOUGH_SAMPLES &&
           !has_share(&work, region ? &survey->regions[region].total : &survey->total, SHARE_OF_REGION);
}

/* Some code's total in each region, in time that does not grow with the number of regions. */
struct by_region {
    struct qplot_tally *tallies; /* by region */
    uint32_t *regions;           /* those that the code ran in */
    size_t count;
};

static void add_up(struct by_region *sums, const struct qplot_function *code)
{
    while (sums->count)
        sums->tallies[sums->regions[--sums->count]] = (struct qplot_tally){0};
    for (size_t i = 0; i < code->block_count + code->sample_count; i++) {
        bool is_block = i < code->block_count;
        uint32_t region = is_block ? code->blocks[i].region : code->samples[i - code->block_count].region;
        struct qplot_tally *tally = &sums->tallies[region];
        if (tally->executions++ == 0)
            sums->regions[sums->count++] = region;
        if (is_block)
            qplot_tally_add_block(tally, &code->blocks[i]);
        else
            qplot_tally_add_sample(tally, &code->samples[i - code->block_count]);
    }
}

/* Returns whether the code is hot in any region. */
static bool any_hot(const struct qplot_survey *survey, struct by_region *sums,
                    const struct qplot_function *code)
{
    add_up(sums, code);
    bool hot = false;
    for (size_t i = 0; i < sums->count; i++)
        hot |= qplot_is_hot(survey, sums->regions[i], &sums->tallies[sums->regions[i]]);
    return hot;
}

/* Give the code to the rest of each region in which it is cold. */
static void leave_cold(struct qplot_survey *survey, const struct by_region *sums,
                       const struct qplot_function *code)
{
    for (size_t i = 0; i < sums->count; i++) {
        uint32_t region = sums->regions[i];
        if (!qplot_is_hot(survey, region, &sums->tallies[region]))
            qplot_tally_add(&survey->regions[region].rest.total, &sums->tallies[region]);
    }
    for (size_t i = 0; i < code->sample_count; i++) {
        uint32_t region = code->samples[i].region;
        if (!qplot_is_hot(survey, region, &sums->tallies[region]))
            qplot_timing_add(&survey->regions[region].rest.timing, &code->samples[i]);
    }
}

static void survey_object(struct qplot_survey *survey, size_t object, struct by_region *sums)
{
    struct qplot_function all = qplot_all_code(&survey->recording->objects[object]);
    if (!any_hot(survey, sums, &all)) { /* as most libraries are, and their files need not be opened */
        leave_cold(survey, sums, &all);
        return;
    }
    struct qplot_object_index *index = qplot_index_object(survey->subjects, object);
    for (struct qplot_subject *subject = index->subjects; subject < index->subjects + index->subject_count;
         subject++) {
        if (any_hot(survey, sums, &subject->function))
            qplot_subject_open(subject);
        for (size_t i = 0; i < sums->count; i++)
            if (qplot_is_hot(survey, sums->regions[i], &sums->tallies[sums->regions[i]]))
                qplot_divide_into_rows(survey, subject, sums->regions[i]);
        leave_cold(survey, sums, &subject->function);
    }
}

void qplot_survey_start(struct qplot_survey *survey, const struct qplot_subjects *subjects)
{
    const struct qplot_recording *recording = subjects->recording;
    *survey =
        (struct qplot_survey){.recording = recording,
                              .subjects = subjects,
                              .regions = qplot_allocate(recording->region_count, sizeof *survey->regions)};
    for (size_t i = 0; i < recording->object_count; i++) {
        const struct qplot_object *object = &recording->objects[i];
        for (size_t at = 0; at < object->block_count; at++)
            qplot_tally_add_block(&survey->regions[object->blocks[at].region].total, &object->blocks[at]);
        for (size_t at = 0; at < object->sample_count; at++)
            qplot_tally_add_sample(&survey->regions[object->samples[at].region].total, &object->samples[at]);
    }
    for (size_t region = 0; region < recording->region_count; region++) {
        qplot_tally_add(&survey->total, &survey->regions[region].total);
        survey->regions[region].rest = (struct qplot_hot_spot){.region = region, .trips = {NAN, NAN}};
    }
}

void qplot_survey_run(struct qplot_survey *survey)
{
    const struct qplot_recording *recording = survey->recording;
    struct by_region sums = {qplot_allocate(recording->region_count, sizeof *sums.tallies),
                             qplot_allocate(recording->region_count, sizeof *sums.regions), 0};
    for (size_t i = 0; i < recording->object_count; i++)
        survey_object(survey, i, &sums);
    for (size_t region = 0; region < recording->region_count; region++)
        qplot_timing_finish(&survey->regions[region].rest.timing, recording);
    free(sums.tallies);
    free(sums.regions);
}

const struct qplot_hot_spot *qplot_spot_at(const struct qplot_survey *survey, struct qplot_code_address at,
                                           uint32_t region)
{
    const struct qplot_subject *subject = qplot_subject_at(&survey->subjects->objects[at.object], at.address);
    int instruction = subject ? qplot_instruction_holding(&subject->function, at.address) : -1;

    for (size_t i = 0; i < survey->spot_count && instruction >= 0; i++)
        if (survey->spots[i].subject == subject && survey->spots[i].region == region &&
            survey->spots[i].in_row[instruction])
            return &survey->spots[i];
    return &survey->regions[region].rest;
}

static void free_spot(struct qplot_hot_spot *spot)
{
    free(spot->row);
    free(spot->in_row);
    free(spot->name);
    free(spot->call_site);
    qplot_timing_free(&spot->timing);
    json_decref(spot->details);
    json_decref(spot->entry);
}

void qplot_survey_free(struct qplot_survey *survey)
{
    for (size_t i = 0; i < survey->spot_count; i++)
        free_spot(&survey->spots[i]);
    for (size_t region = 0; region < survey->recording->region_count; region++)
        free_spot(&survey->regions[region].rest);
    free(survey->spots);
    free(survey->regions);
}
