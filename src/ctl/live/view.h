/* A reading as lines of text that fit a screen. */
#pragma once

#include "ctl/live/reading.h"

#include <stdio.h>

#define SCREEN_UNBOUNDED SIZE_MAX

struct screen {
    size_t columns;
    size_t rows;
    bool colour;
    const char *line_end;
};

/* Widths follow LC_CTYPE, which should be UTF-8. */
void view_draw(FILE *out, const struct screen *screen, const struct reading *reading);
