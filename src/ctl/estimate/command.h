/* What `estimate` shares with `report`. */
#pragma once

#include "ctl/estimate/estimate.h"
#include "ctl/request.h"

/* estimate_make, with a progress bar if stderr is a terminal. */
struct estimate *estimate_with_progress(const struct request *request, const struct build *build,
                                        const struct machine_sizes *sizes);
