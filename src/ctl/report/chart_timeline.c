#include "ctl/report/chart.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/document/document.h"
#include "ctl/output.h"
#include "ctl/report/timeline.h"

#include <inttypes.h>

/* In pixels. Memory is plotted above, and the waiting jobs and busy CPUs in strips below it. */
enum {
    COLUMN_WIDTH = 2,
    LEFT = 76,
    WIDTH = TIMELINE_COLUMNS * COLUMN_WIDTH,
    RIGHT = LEFT + WIDTH,
    TOP = 24,
    HEIGHT = 260,
    BOTTOM = TOP + HEIGHT,
    STRIP_HEIGHT = 36,
    WAITING_BOTTOM = BOTTOM + 20 + STRIP_HEIGHT,
    CPUS_BOTTOM = WAITING_BOTTOM + 14 + STRIP_HEIGHT,
    MAX_TICKS = 7,
};

/* A limit further above the build than this would flatten it, and is only named. */
#define MAX_LIMIT_OVER_PEAK 8

struct chart {
    FILE *out;
    const struct summary *summary;
    const struct timeline_column *columns;
    uint64_t top_bytes;
    int axis_y; /* of the time axis, which is under the last strip */
};

const char *chart_class(size_t rank)
{
    static const char *const CLASSES[] = {"job0", "job1", "job2", "job3", "job4", "job5",
                                          "job6", "job7", "job8", "job9", "rest"};
    _Static_assert(COUNT_OF(CLASSES) == HEAVIEST_SHOWN + 1, "each rank needs a colour");
    return CLASSES[rank];
}

static int height_of(uint64_t value, uint64_t top, int full_height)
{
    return (int)((double)min_u64(value, top) / (double)top * full_height + 0.5);
}

static int y_of(const struct chart *chart, uint64_t bytes)
{
    return BOTTOM - height_of(bytes, chart->top_bytes, HEIGHT);
}

/* Writes the outline of an area that stands on base. */
static void write_steps(FILE *out, const int y[TIMELINE_COLUMNS], int base)
{
    fprintf(out, "M%d %d", LEFT, base);
    for (int i = 0, previous = base; i < TIMELINE_COLUMNS; previous = y[i++]) {
        if (y[i] != previous)
            fprintf(out, "H%dV%d", LEFT + i * COLUMN_WIDTH, y[i]);
    }
    fprintf(out, "H%dV%dZ", RIGHT, base);
}

/* Each layer is drawn from the axis up, and the layers below it are drawn over it. */
static void write_layers(const struct chart *chart)
{
    const struct job_list *heaviest = &chart->summary->heaviest;
    for (size_t layer = heaviest->shown_count + 1; layer-- > 0;) {
        bool is_rest = layer == heaviest->shown_count;
        int y[TIMELINE_COLUMNS];
        for (size_t i = 0; i < TIMELINE_COLUMNS; i++) {
            uint64_t kib = is_rest ? chart->columns[i].total_kib : 0;
            for (size_t below = 0; !is_rest && below <= layer; below++)
                kib += chart->columns[i].heaviest_kib[below];
            y[i] = y_of(chart, mul_u64(kib, KIB));
        }
        fprintf(chart->out, "<path class='%s' d='", chart_class(is_rest ? HEAVIEST_SHOWN : layer));
        write_steps(chart->out, y, BOTTOM);
        fputs("'><title>", chart->out);
        html_write_text(chart->out,
                        is_rest ? "All other jobs" : heaviest->shown[layer]->short_file);
        fputs("</title></path>\n", chart->out);
    }
}

static void write_label(FILE *out, const char *class, int x, int y, const char *text)
{
    fprintf(out, "<text class='%s' x='%d' y='%d'>%s</text>\n", class, x, y, text);
}

static void write_memory_axis(const struct chart *chart)
{
    uint64_t step_bytes = MIB;
    while (chart->top_bytes / step_bytes >= MAX_TICKS)
        step_bytes *= 2;
    for (uint64_t tick = 0; tick <= chart->top_bytes / step_bytes; tick++) {
        int y = y_of(chart, tick * step_bytes);
        fprintf(chart->out, "<path class='grid' d='M%d %dH%d'/>", LEFT, y, RIGHT);
        /* One unit throughout, or 1280 MiB would be rounded to 1.2 GiB. */
        bool in_gib = step_bytes >= GIB;
        AUTO_FREE char *label = text_format(
            "%" PRIu64 " %s", tick * step_bytes / (in_gib ? GIB : MIB), in_gib ? "GiB" : "MiB");
        write_label(chart->out, "end", LEFT - 8, y + 4, tick ? label : "0");
    }
}

static void write_time_axis(const struct chart *chart)
{
    static const uint64_t STEPS_MS[] = {100,   200,   500,    1000,   2000,   5000,    10000,
                                        30000, 60000, 120000, 300000, 600000, 1800000, 3600000};
    const struct build *build = chart->summary->build;
    uint64_t length_ms = max_u64(build->end_ms - build->start_ms, 1), step_ms = STEPS_MS[0];
    for (size_t i = 1; length_ms / step_ms > MAX_TICKS; i++)
        step_ms = i < COUNT_OF(STEPS_MS) ? STEPS_MS[i] : 2 * step_ms;
    for (uint64_t tick = 0; tick <= length_ms / step_ms; tick++) {
        int x = LEFT + height_of(tick * step_ms, length_ms, WIDTH);
        fprintf(chart->out, "<path class='grid' d='M%d %dV%d'/>", x, TOP, chart->axis_y + 4);
        write_label(chart->out, "middle", x, chart->axis_y + 18,
                    tick ? DURATION_TEXT(tick * step_ms) : "0");
    }
}

static void write_limit(const struct chart *chart)
{
    uint64_t limit_bytes = chart->summary->build->limit_bytes;
    if (limit_bytes == UNKNOWN)
        return;
    bool is_in_sight = limit_bytes <= chart->top_bytes;
    int y = y_of(chart, limit_bytes);
    if (is_in_sight)
        fprintf(chart->out, "<path class='limit' d='M%d %dH%d'/>", LEFT, y, RIGHT);
    AUTO_FREE char *label =
        text_format("limit %s%s", SIZE_TEXT(limit_bytes), is_in_sight ? "" : ", far above");
    write_label(chart->out, "end alarm", RIGHT, y - 6, label);
}

/* The name is also its class. The values are in thousandths. */
static void write_strip(FILE *out, const uint64_t permilles[TIMELINE_COLUMNS], int base,
                        const char *name, uint64_t top)
{
    int y[TIMELINE_COLUMNS];
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++)
        y[i] = base - height_of(permilles[i], mul_u64(top, 1000), STRIP_HEIGHT);
    fprintf(out, "<path class='grid' d='M%d %dH%d'/><path class='%s' d='", LEFT, base, RIGHT, name);
    write_steps(out, y, base);
    fputs("'/>\n", out);
    write_label(out, "end", LEFT - 8, base - STRIP_HEIGHT + 6, COUNT_TEXT(top));
    write_label(out, "end", LEFT - 8, base - 6, name);
}

static void write_strips(const struct chart *chart, uint64_t cpus)
{
    uint64_t waiting[TIMELINE_COLUMNS], busy[TIMELINE_COLUMNS], most_waiting = 1;
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++) {
        most_waiting = max_u64(most_waiting, chart->columns[i].waiting_count);
        waiting[i] = 1000 * chart->columns[i].waiting_count;
        busy[i] = chart->columns[i].cpu_permille;
    }
    write_strip(chart->out, waiting, WAITING_BOTTOM, "waiting", most_waiting);
    if (cpus)
        write_strip(chart->out, busy, CPUS_BOTTOM, "CPUs", cpus);
}

static void write_restarts(const struct chart *chart)
{
    fputs("<path class='alarm' d='", chart->out);
    for (int i = 0; i < TIMELINE_COLUMNS; i++) {
        if (chart->columns[i].has_restart)
            fprintf(chart->out, "M%d %dl5 9h-10z", LEFT + i * COLUMN_WIDTH, BOTTOM + 3);
    }
    fputs("'><title>Restart</title></path>\n", chart->out);
}

/* The stack is cut off at a limit that the kernel enforces: what stands above it was on disk, or is
 * an error of the drawing. A job that runs alone may really exceed a stated limit. */
static uint64_t choose_top_bytes(const struct timeline_column *columns, const struct build *build)
{
    uint64_t peak_bytes = MIB;
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++)
        peak_bytes = max_u64(peak_bytes, mul_u64(columns[i].total_kib, KIB));
    if (build->limit_bytes / MAX_LIMIT_OVER_PEAK > peak_bytes)
        return add_u64(peak_bytes, peak_bytes / 10);
    bool is_stated = build->source && text_list_has("option slurm", " ", build->source);
    return max_u64(is_stated ? peak_bytes : MIB, build->limit_bytes);
}

void chart_write_timeline(FILE *out, const struct summary *summary)
{
    AUTO_FREE struct timeline_column *columns = timeline_make(summary);
    uint64_t cpus = known_or(summary->build->cpus, 0);
    const struct chart chart = {out, summary, columns, choose_top_bytes(columns, summary->build),
                                cpus ? CPUS_BOTTOM : WAITING_BOTTOM};
    fprintf(
        out,
        "<figure><svg viewBox='0 0 %d %d' role='img' aria-label='Memory of the jobs over time'>\n",
        RIGHT + 36, chart.axis_y + 26);
    write_memory_axis(&chart);
    write_time_axis(&chart);
    write_layers(&chart);
    write_limit(&chart);
    write_strips(&chart, cpus);
    write_restarts(&chart);
    fputs("</svg><figcaption>The jobs' memory, stacked: the heaviest in colour, the rest in grey. "
          "Triangles mark restarts. Each job is drawn from 16 readings, so the stack is "
          "approximate.</figcaption></figure>\n",
          out);
}
