/* Stands in for an MPI library whose MPI_Abort() calls exit(). With an argument, the program finalises. */
#include "scenario.h"

static int finalised;

int MPI_Initialized(int *flag)
{
    *flag = 1;
    return 0;
}

int MPI_Finalized(int *flag)
{
    *flag = finalised;
    return 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    flops_in("step", 10);
    finalised = argc > 1;
    return 0;
}
