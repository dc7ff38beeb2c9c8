/* The page's two figures, drawn as SVG. Its style sheet gives the colours. */
#pragma once

#include "ctl/report/summary.h"

#include <stdio.h>

/* The class for the job of this summary_rank. */
const char *chart_class(size_t rank);

void chart_write_timeline(FILE *out, const struct summary *summary);

/* An estimate's table of machines, with a bar for each time. */
void chart_write_machines(FILE *out, const struct estimate *estimate);
