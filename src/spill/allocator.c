/* How jemalloc is set up. */
#include "base/size.h"

#include <jemalloc/jemalloc.h>

/* What jemalloc maps takes disk blocks, used or not. Left alone, it grows by a fifth at a time. */
#define GROWTH_STEP_BYTES (4 * MIB)

/* With one arena, all threads reuse what any of them has freed. */
const char *malloc_conf = "narenas:1,oversize_threshold:0";

__attribute__((constructor)) static void limit_growth_step(void)
{
    size_t step_bytes = GROWTH_STEP_BYTES;
    mallctl("arena.0.retain_grow_limit", NULL, NULL, &step_bytes, sizeof step_bytes);
}
