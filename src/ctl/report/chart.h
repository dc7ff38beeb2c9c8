/* The timeline of a build, drawn as SVG. */
#pragma once

#include "ctl/report/summary.h"

#include <stdio.h>

/* The page gives the colours: the heaviest jobs have the classes job0, job1 and so on. */
void chart_write(FILE *out, const struct summary *summary);
