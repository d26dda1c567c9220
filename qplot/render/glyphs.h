/* Which characters the installed fonts can draw. */
#ifndef QPLOT_RENDER_GLYPHS_H
#define QPLOT_RENDER_GLYPHS_H

#include <stdbool.h>

/* The first question about a character past Latin-1 asks fontconfig. Without it, all those are missing. */
bool qplot_has_glyph(unsigned code);

#endif
