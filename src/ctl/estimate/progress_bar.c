#include "ctl/estimate/progress_bar.h"

#define PATIENCE_MS 2000
#define BAR_COLUMNS 30

void progress_bar_show(struct progress_bar *bar, size_t done_count, size_t total_count,
                       uint64_t now_ms)
{
    if (!bar->out || now_ms - bar->began_ms < PATIENCE_MS)
        return;
    char cells[BAR_COLUMNS + 1] = "";
    for (size_t i = 0; i < BAR_COLUMNS; i++)
        cells[i] = i < BAR_COLUMNS * done_count / total_count ? '#' : ' ';
    fprintf(bar->out, "\r[%s] %3zu%%", cells, 100 * done_count / total_count);
    bar->is_shown = true;
}

void progress_bar_erase(const struct progress_bar *bar)
{
    if (bar->is_shown)
        fprintf(bar->out, "\r%*s\r", BAR_COLUMNS + (int)sizeof "[] 100%" - 1, "");
}
