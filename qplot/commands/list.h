/* COMMAND(NAME) for each qplot_NAME_command, in the order that help lists them. */

/* Reading reports */
COMMAND(report)

/* Measuring a program */
COMMAND(run)

/* Comparing runs */
COMMAND(compare)

/* Searching for the best variant */
COMMAND(sweep)
COMMAND(tune)

/* The machine */
COMMAND(machine)

/* Its counters */
COMMAND(events)

/* Learning */
COMMAND(walkthrough)

/* Help */
COMMAND(help)
COMMAND(completion)
COMMAND(manual)

/* For qprof's own use */
COMMAND(replay)
COMMAND(node)
