#include "ctl/report/chart.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/estimate/words.h"
#include "ctl/output.h"

/* In pixels. */
enum {
    LEFT = 76,
    TOP = 22,
    CELL_WIDTH = 183,
    CELL_HEIGHT = 24,
    BAR_WIDTH = 100,
    BAR_HEIGHT = 16,
    BASELINE = 12,
};

static uint64_t find_longest_ms(const struct estimate *estimate)
{
    uint64_t longest_ms = 1;
    for (size_t row = 0; row < estimate->row_count; row++) {
        for (size_t column = 0; column < estimate->column_count; column++) {
            const struct prediction *cell = &estimate->table[row][column];
            longest_ms = max_u64(longest_ms, cell->unfit_count ? 0 : cell->wall_ms);
        }
    }
    return longest_ms;
}

static void write_cell(FILE *out, const struct estimate *estimate, size_t row, size_t column)
{
    const struct prediction *cell = &estimate->table[row][column];
    bool is_own =
        cell->memory_bytes == estimate->own.memory_bytes && cell->cpus == estimate->own.cpus;
    const char *class = cell == estimate->smallest ? "chosen" : is_own ? "own" : "rest";
    double share = (double)cell->wall_ms / (double)find_longest_ms(estimate);
    size_t width = cell->unfit_count ? 0 : 1 + (size_t)(share * BAR_WIDTH);
    size_t x = LEFT + column * CELL_WIDTH, y = TOP + row * CELL_HEIGHT;
    AUTO_FREE char *name = estimate_name_machine(cell), *text = estimate_describe_cell(cell);
    fprintf(out,
            "<rect class='%s' x='%zu' y='%zu' width='%zu' height='%d'><title>%s</title></rect>"
            "<text x='%zu' y='%zu'>%s</text>\n",
            class, x, y, width, BAR_HEIGHT, name, x + width + 4, y + BASELINE, text);
}

void chart_write_machines(FILE *out, const struct estimate *estimate)
{
    fprintf(out,
            "<figure><svg viewBox='0 0 %zu %zu' role='img' aria-label='Time on other machines'>\n",
            LEFT + estimate->column_count * CELL_WIDTH, TOP + estimate->row_count * CELL_HEIGHT);
    for (size_t column = 0; column < estimate->column_count; column++) {
        fprintf(out, "<text x='%zu' y='%d'>%s</text>\n", LEFT + column * CELL_WIDTH, BASELINE,
                CPUS_TEXT(estimate->table[0][column].cpus));
    }
    for (size_t row = 0; row < estimate->row_count; row++) {
        fprintf(out, "<text class='end' x='%d' y='%zu'>%s</text>\n", LEFT - 8,
                TOP + row * CELL_HEIGHT + BASELINE,
                SIZE_TEXT(estimate->table[row][0].memory_bytes));
        for (size_t column = 0; column < estimate->column_count; column++)
            write_cell(out, estimate, row, column);
    }
    fputs("</svg><figcaption>Green is the machine named below, and blue is the build's own, if "
          "that is another.</figcaption></figure>\n",
          out);
}
