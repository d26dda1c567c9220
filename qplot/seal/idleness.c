#include "qplot/seal/idleness.h"

#include <math.h>

#define WORK_WEIGHT 4 /* a loop that only polls is at work for less than a fifth of the time */
#define NOTICEABLE_SECONDS 0.25
#define MOST_UNANSWERED_SECONDS 60 /* it may compute until a client tells it to stop */

/* A thread that sleeps may be about to call the command's own server. Even an endless wait may be for a
 * timer. */
static const struct {
    double without_client, with_client;
} patience_seconds[] = {
    [QPLOT_WAIT_GONE] = {60, 60},
    [QPLOT_WAIT_ENDLESS] = {0.5, 5},
    [QPLOT_WAIT_TIMED] = {2, 60},
    [QPLOT_WAIT_SLEEP] = {10, 60},
};

bool qplot_idleness_note(struct qplot_idleness *idleness, double seconds, enum qplot_wait_kind kind,
                         bool wants_input)
{
    if (idleness->has_asked && !idleness->has_had_client)
        idleness->unanswered_seconds += seconds;
    if (idleness->unanswered_seconds >= MOST_UNANSWERED_SECONDS)
        return true;
    if (kind >= QPLOT_WAIT_NONE) {
        idleness->seconds = fmax(0, idleness->seconds - WORK_WEIGHT * seconds);
        return false;
    }
    if (wants_input) /* someone may be about to type */
        kind = QPLOT_WAIT_SLEEP;
    if (idleness->seconds == 0 || kind > idleness->kind)
        idleness->kind = kind;
    idleness->seconds += seconds;
    idleness->has_waited |= idleness->seconds >= NOTICEABLE_SECONDS &&
                            (idleness->kind != QPLOT_WAIT_SLEEP || idleness->has_asked);
    return idleness->seconds >= (idleness->has_had_client || wants_input
                                     ? patience_seconds[idleness->kind].with_client
                                     : patience_seconds[idleness->kind].without_client);
}

bool qplot_idleness_was_in_vain(const struct qplot_idleness *idleness)
{
    return idleness->has_waited && !idleness->has_had_client;
}
