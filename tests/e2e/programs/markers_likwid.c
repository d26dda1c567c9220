/* Marked for LIKWID, with no word of qprof. */
#include <likwid-marker.h>

int main(void)
{
    int event_count = 4, calls = 0;
    double events[4] = {0}, seconds = 0;

    LIKWID_MARKER_INIT;
#pragma omp parallel num_threads(2)
    {
        LIKWID_MARKER_THREADINIT;
        LIKWID_MARKER_REGISTER("kernel");
        LIKWID_MARKER_START("kernel");
        LIKWID_MARKER_STOP("kernel");
    }
    LIKWID_MARKER_SWITCH;
    LIKWID_MARKER_GET("kernel", &event_count, events, &seconds, &calls);
    LIKWID_MARKER_CLOSE;
    return event_count || calls != 1 || !(seconds > 0) || events[0] > 0;
}
