#include "qplot/commands/framework/framework.h"

int main(int argc, char **argv)
{
    return qplot_main(argc, argv);
}
