/* An estimate's table of machines, drawn as SVG with a bar for each time. */
#pragma once

#include "ctl/estimate/estimate.h"

#include <stdio.h>

/* The page gives the colours: a bar has the class own, chosen or rest. */
void machines_write(FILE *out, const struct estimate *estimate);
