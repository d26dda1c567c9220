/* Before LIKWID 5, the markers came from this header. The rest of LIKWID's library is not here. */
#include "likwid-marker.h"
