/* A bar on a terminal, for work that turns out to take a while. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct progress_bar {
    FILE *out; /* NULL draws nothing */
    uint64_t began_ms;
    bool is_shown;
};

void progress_bar_show(struct progress_bar *bar, size_t done_count, size_t total_count,
                       uint64_t now_ms);
void progress_bar_erase(const struct progress_bar *bar);
