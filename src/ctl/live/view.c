#include "ctl/live/view.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/output.h"
#include "tools/job.h"

#include <inttypes.h>
#include <string.h>
#include <wchar.h>

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"
#define GAP "  "

/* The screen widths from which a table has these parts, leaving about 20 columns for the file. */
enum {
    COLUMNS_FOR_FORECAST = 50,
    COLUMNS_FOR_AGE = 64,
    COLUMNS_FOR_PHRASES = 76,
    COLUMNS_FOR_COMPILER = 100,
};

struct canvas {
    FILE *out;
    const struct screen *screen;
    size_t rows_left;
};

/* Moves past one character, and returns the columns that it takes. */
static size_t step(const char **text)
{
    wchar_t character;
    size_t length = mbrtowc(&character, *text, strnlen(*text, MB_CUR_MAX), &(mbstate_t){0});
    bool valid = length > 0 && length <= MB_CUR_MAX;
    *text += valid ? length : 1;
    int width = valid ? wcwidth(character) : 1;
    return width < 0 ? 1 : (size_t)width;
}

static size_t text_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += step(&text);
    return columns;
}

static void draw_line(struct canvas *canvas, const char *style, const char *text)
{
    if (!canvas->rows_left)
        return;
    canvas->rows_left--;
    const char *end = text, *next = text;
    for (size_t columns = 0; *next && (columns += step(&next)) <= canvas->screen->columns;)
        end = next;
    bool styled = style && canvas->screen->colour;
    fprintf(canvas->out, "%s%.*s%s%s", styled ? style : "", (int)(end - text), text,
            styled ? PLAIN : "", canvas->screen->line_end);
}

static struct size_text size_or_dash(uint64_t bytes)
{
    return bytes == UNKNOWN ? (struct size_text){"-"} : size_format(bytes);
}

static uint64_t percent_of(uint64_t part, uint64_t whole)
{
    if (part == UNKNOWN || whole == UNKNOWN || whole == 0)
        return UNKNOWN;
    return (uint64_t)(100 * (double)min_u64(part, whole) / (double)whole + 0.5);
}

static void list_gauges(const struct reading *reading, struct words *gauges)
{
    words_take(gauges,
               text_format("CPU %s of %g", PERCENT_TEXT(percent_of(reading->cpu_permille, 1000)),
                           (double)reading->capacity_millicores / 1000));
    words_take(gauges,
               text_format("RAM %s / %s (%s)", size_or_dash(reading->used_bytes).text,
                           size_or_dash(reading->limit_bytes).text,
                           PERCENT_TEXT(percent_of(reading->used_bytes, reading->limit_bytes))));
    for (size_t i = 0; i < reading->gpus->count; i++) {
        const struct gpu *gpu = &reading->gpus->items[i];
        words_take(gauges,
                   text_format("GPU%zu %s %s / %s", i, PERCENT_TEXT(gpu->utilization_percent),
                               size_or_dash(gpu->memory_used_bytes).text,
                               size_or_dash(gpu->memory_total_bytes).text));
    }
    if (reading->job_count)
        words_take(gauges, text_format("%" PRIu64 " running, %" PRIu64 " waiting",
                                       reading->running_count, reading->waiting_count));
}

/* One line where it fits; otherwise it breaks between gauges. */
static void draw_gauges(struct canvas *canvas, const struct reading *reading)
{
    AUTO_WORDS struct words gauges = {0};
    list_gauges(reading, &gauges);
    AUTO_FREE char *line = must(strdup(gauges.items[0]));
    for (size_t i = 1; i < gauges.count; i++) {
        char *longer = text_format("%s" GAP "%s", line, gauges.items[i]);
        if (strlen(longer) > canvas->screen->columns) {
            draw_line(canvas, BOLD, line);
            free(longer);
            longer = must(strdup(gauges.items[i]));
        }
        free(line);
        line = longer;
    }
    draw_line(canvas, BOLD, line);
}

struct row {
    const char *state, *memory, *forecast, *age, *compiler, *file;
};

/* A path that is too long loses its start, because its end tells files apart. */
static void draw_row(struct canvas *canvas, const char *style, struct row row)
{
    size_t columns = canvas->screen->columns;
    AUTO_FREE char *forecast = text_format(" %9s", row.forecast);
    AUTO_FREE char *age = text_format(" %11s", row.age);
    AUTO_FREE char *compiler = text_format(GAP "%-8s", row.compiler);
    AUTO_FREE char *start = text_format(
        "%-*s %8s%s%s%s" GAP, columns >= COLUMNS_FOR_PHRASES ? 26 : 12, row.state, row.memory,
        columns >= COLUMNS_FOR_FORECAST ? forecast : "", columns >= COLUMNS_FOR_AGE ? age : "",
        columns >= COLUMNS_FOR_COMPILER ? compiler : "");
    size_t room = sub_u64(columns, text_columns(start)), needed = text_columns(row.file);
    const char *ellipsis = needed > room ? "..." : "";
    while (*row.file && needed + strlen(ellipsis) > room)
        needed -= step(&row.file);
    AUTO_FREE char *line = text_format("%s%s%s", start, ellipsis, row.file);
    draw_line(canvas, style, line);
}

static char *state_text(const struct ledger_entry *entry, size_t columns)
{
    struct wait_words why = job_wait_words(entry);
    if (why.name)
        return text_format("wait: %s", columns >= COLUMNS_FOR_PHRASES ? why.phrase : why.name);
    if (job_is_spilled(entry))
        return text_format("%s (spilled)", job_state_name(entry));
    if (entry->job.restart_count && columns >= COLUMNS_FOR_PHRASES)
        return text_format("%s (try %" PRIu64 ")", job_state_name(entry),
                           (uint64_t)entry->job.restart_count + 1);
    return must(strdup(job_state_name(entry)));
}

static void draw_job(struct canvas *canvas, const struct reading *reading,
                     const struct ledger_entry *entry)
{
    AUTO_FREE char *state = state_text(entry, canvas->screen->columns);
    AUTO_FREE char *compiler = text_printable(entry->compiler);
    AUTO_FREE char *label = job_label(entry->file, entry->stage);
    AUTO_FREE char *file = text_printable(label);
    bool waits = job_is_waiting(entry);
    draw_row(canvas, waits ? YELLOW : NULL,
             (struct row){state, size_or_dash(waits ? UNKNOWN : entry->job.held_bytes).text,
                          size_or_dash(job_forecast_bytes(entry)).text,
                          DURATION_TEXT(job_age_ms(reading, entry)), compiler, file});
}

/* Running jobs come first, so that a short screen loses the back of the queue. */
static void draw_jobs(struct canvas *canvas, const struct reading *reading)
{
    draw_row(canvas, DIM, (struct row){"STATE", "MEMORY", "FORECAST", "AGE", "COMPILER", "FILE"});
    size_t undrawn_count = reading->job_count;
    for (int waiting = 0; waiting <= 1; waiting++) {
        for (size_t i = 0; i < reading->job_count; i++) {
            bool has_room = canvas->rows_left > 1 || undrawn_count == 1;
            if (has_room && job_is_waiting(&reading->jobs[i]) == waiting) {
                draw_job(canvas, reading, &reading->jobs[i]);
                undrawn_count--;
            }
        }
    }
    AUTO_FREE char *rest = text_format("and %zu more", undrawn_count);
    if (undrawn_count)
        draw_line(canvas, DIM, rest);
}

void view_draw(FILE *out, const struct screen *screen, const struct reading *reading)
{
    struct canvas canvas = {out, screen, screen->rows};
    draw_gauges(&canvas, reading);
    AUTO_FREE char *progress = reading->progress && reading->progress->total_count != UNKNOWN
                                   ? progress_describe(reading->progress)
                                   : NULL;
    if (progress)
        draw_line(&canvas, BOLD, progress);
    if (reading->job_count)
        draw_jobs(&canvas, reading);
    else if (screen->rows != SCREEN_UNBOUNDED && reading->running_count != UNKNOWN)
        draw_line(&canvas, DIM, "None of your compiles is running or waiting.");
}
