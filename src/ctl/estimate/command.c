#include "ctl/estimate/command.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/commands.h"
#include "ctl/estimate/words.h"
#include "ctl/output.h"
#include "ctl/progress_bar.h"

#include <inttypes.h>
#include <string.h>

#define CELL "%13s"

static void show_progress(void *bar, size_t done_count, size_t total_count)
{
    progress_bar_show(bar, done_count, total_count, monotonic_ms());
}

struct estimate *estimate_with_progress(const struct request *request, const struct build *build,
                                        const struct machine_sizes *sizes)
{
    struct progress_bar bar = {
        .out = isatty(STDERR_FILENO) && !request->settings.quiet ? stderr : NULL,
        .began_ms = monotonic_ms(),
    };
    struct estimate *estimate = estimate_make(build, &request->settings.reserve, sizes,
                                              &(struct estimate_progress){&bar, show_progress});
    progress_bar_erase(&bar);
    return estimate;
}

static json_t *prediction_json(const struct prediction *prediction)
{
    if (!prediction)
        return json_null();
    json_t *item = json_object();
    json_put_figure(item, "memory_bytes", prediction->memory_bytes);
    json_put_figure(item, "cpus", prediction->cpus);
    json_put_figure(item, "wall_ms", prediction->wall_ms);
    json_put_figure(item, "spilled_jobs", prediction->spilled_count);
    json_put_figure(item, "unfit_jobs", prediction->unfit_count);
    return item;
}

static void print_json(const struct estimate *estimate, const struct words *gaps)
{
    json_t *root = output_json_document(), *cells = json_array(), *notes = json_array();
    for (size_t row = 0; row < estimate->row_count; row++) {
        for (size_t column = 0; column < estimate->column_count; column++)
            json_array_append_new(cells, prediction_json(&estimate->table[row][column]));
    }
    for (size_t i = 0; i < gaps->count; i++)
        json_array_append_new(notes, json_text(gaps->items[i]));
    json_put_text(root, "build", estimate->build->id);
    json_object_set_new(root, "estimates", cells);
    json_object_set_new(root, "smallest", prediction_json(estimate->smallest));
    json_put_figure(root, "least_memory_bytes", estimate->least_bytes);
    json_put_figure(root, "enough_memory_bytes", estimate->enough.memory_bytes);
    json_object_set_new(root, "notes", notes);
    output_json(stdout, root);
}

static void print_table(const struct estimate *estimate)
{
    printf("\n%10s", "");
    for (size_t column = 0; column < estimate->column_count; column++) {
        uint64_t cpus = estimate->table[0][column].cpus;
        AUTO_FREE char *heading = text_format("%" PRIu64 " CPU%s", cpus, text_plural(cpus));
        printf(" " CELL, heading);
    }
    for (size_t row = 0; row < estimate->row_count; row++) {
        printf("\n%10s", SIZE_TEXT(estimate->table[row][0].memory_bytes));
        for (size_t column = 0; column < estimate->column_count; column++) {
            AUTO_FREE char *cell = estimate_describe_cell(&estimate->table[row][column]);
            printf(" " CELL, cell);
        }
    }
    puts("\n");
}

static void print_text(const struct estimate *estimate, const struct words *gaps)
{
    const struct build *build = estimate->build;
    AUTO_FREE char *own = estimate_name_machine(
        &(struct prediction){.memory_bytes = build->limit_bytes, .cpus = estimate->own.cpus});
    printf("Build %s took %s with %s.\n", build->id, DURATION_TEXT(build->end_ms - build->start_ms),
           own);
    print_table(estimate);
    AUTO_FREE char *choice = estimate_describe_choice(estimate);
    puts(choice);
    printf("Below %s, the largest job spills to disk.\nWith %" PRIu64
           " CPU%s, memory beyond %s saves under 5%% of the time.\n\n",
           SIZE_TEXT(estimate->least_bytes), estimate->own.cpus, text_plural(estimate->own.cpus),
           SIZE_TEXT(estimate->enough.memory_bytes));
    AUTO_FREE char *explanation = estimate_explain(estimate);
    output_wrapped(stdout, "", 0, explanation);
    for (size_t i = 0; i < gaps->count; i++)
        output_wrapped(stdout, "", 0, gaps->items[i]);
}

/* Returns false once it has said what is wrong. */
static bool list_sizes(const struct request *request, const struct build *build,
                       struct machine_sizes *sizes)
{
    *sizes = (struct machine_sizes){.is_around_own = !request->machine_count};
    for (size_t i = 0; i < request->machine_count; i++) {
        const struct machine_request *wanted = &request->machines[i];
        struct size_list *list = wanted->cpus == UNKNOWN ? &sizes->memory_bytes : &sizes->cpus;
        uint64_t size = known_or(wanted->cpus, wanted->memory_bytes);
        if (wanted->memory_share > 0 && build->limit_bytes == UNKNOWN) {
            message(
                "--memory: the build's limit is not known, so give a size and not a percentage");
            return false;
        }
        if (wanted->memory_share > 0)
            size = max_u64((uint64_t)((double)build->limit_bytes * wanted->memory_share), MIB);
        if (list->count == ESTIMATE_MAX_SIZES) {
            message("estimate takes --memory and --cpus at most %d times each", ESTIMATE_MAX_SIZES);
            return false;
        }
        list->items[list->count++] = size;
    }
    return true;
}

static int show(const struct request *request, const struct build *build)
{
    struct machine_sizes sizes;
    if (!list_sizes(request, build, &sizes))
        return STATUS_OWN_FAILURE;
    AUTO_FREE struct estimate *estimate = estimate_with_progress(request, build, &sizes);
    AUTO_WORDS struct words gaps = {0};
    estimate_list_gaps(estimate, &gaps);
    if (request->json)
        print_json(estimate, &gaps);
    else
        print_text(estimate, &gaps);
    return 0;
}

static int show_chosen(const struct request *request, const struct builds *builds,
                       const char *state_dir)
{
    const char *id = request->build_id;
    for (size_t i = builds->count; i-- > 0;) {
        const struct build *build = &builds->items[i];
        if (build->job_count && (!id || strcmp(build->id, id) == 0))
            return show(request, build);
    }
    if (id)
        message("no job of a build '%s' is recorded in %s; see report --list", id, state_dir);
    else
        message("no build with a job is recorded in %s; run one under buildguard first", state_dir);
    return STATUS_OWN_FAILURE;
}

int command_estimate(const struct request *request)
{
    AUTO_FREE char *state_dir = settings_state_dir(&request->settings, environ);
    if (!state_dir) {
        message("there is no home directory to find the journal in; give --state-dir");
        return STATUS_OWN_FAILURE;
    }
    AUTO_FREE char *latest_id = request->build_id ? NULL : journal_latest_build(state_dir);
    struct builds builds = {0};
    int status = builds_load(&builds, state_dir, latest_id ? latest_id : request->build_id)
                     ? show_chosen(request, &builds, state_dir)
                     : STATUS_OWN_FAILURE;
    builds_free(&builds);
    return status;
}
