#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/builds/choice.h"
#include "ctl/estimate/words.h"
#include "ctl/output.h"

#include <string.h>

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

static void print_json(const struct estimate *estimate)
{
    json_t *root = output_json_document(), *cells = json_array();
    for (size_t row = 0; row < estimate->row_count; row++) {
        for (size_t column = 0; column < estimate->column_count; column++)
            json_array_append_new(cells, prediction_json(&estimate->table[row][column]));
    }
    AUTO_WORDS struct words gaps = {0};
    estimate_list_gaps(estimate, &gaps);
    json_put_text(root, "build", estimate->build->id);
    json_object_set_new(root, "estimates", cells);
    json_object_set_new(root, "smallest", prediction_json(estimate->smallest));
    json_put_figure(root, "least_memory_bytes", estimate->least_bytes);
    json_put_figure(root, "enough_memory_bytes", estimate->enough.memory_bytes);
    json_object_set_new(root, "notes", json_words(&gaps));
    output_json(stdout, root);
}

static void write_table(const struct document *page, const struct estimate *estimate)
{
    struct short_text headings[ESTIMATE_MAX_SIZES];
    struct column columns[1 + ESTIMATE_MAX_SIZES] = {{"", true}};
    for (size_t i = 0; i < estimate->column_count; i++) {
        headings[i] = cpus_format(estimate->table[0][i].cpus);
        columns[1 + i] = (struct column){headings[i].text, true};
    }
    struct table table = {"Time on other machines", NULL, columns,
                          .column_count = 1 + estimate->column_count};
    for (size_t row = 0; row < estimate->row_count; row++) {
        AUTO_WORDS struct words cells = {0};
        words_add(&cells, SIZE_TEXT(estimate->table[row][0].memory_bytes));
        for (size_t i = 0; i < estimate->column_count; i++)
            words_take(&cells, estimate_describe_cell(&estimate->table[row][i]));
        table_add_row(&table, NULL, (const char *const *)cells.items);
    }
    document_table(page, &table);
}

static void print_text(const struct estimate *estimate)
{
    const struct document page = {stdout, &FORMAT_TEXT};
    const struct build *build = estimate->build;
    AUTO_FREE char *own = estimate_name_machine(
        &(struct prediction){.memory_bytes = build->limit_bytes, .cpus = estimate->own.cpus});
    document_paragraph(&page, "Build %s took %s with %s.", build->id,
                       DURATION_TEXT(build->end_ms - build->start_ms), own);
    write_table(&page, estimate);
    putchar('\n');
    estimate_write_findings(&page, estimate);
}

/* Adds one --memory or --cpus to its list. Returns NULL, or what is wrong for the caller to free.
 */
static char *add_size(struct machine_sizes *sizes, const char *flag, const char *value,
                      uint64_t limit_bytes)
{
    struct setting_flags flags = {0};
    struct settings given;
    setting_flags_add(&flags, setting_find(flag), value);
    char *fault = settings_load(&given, &flags, (char *[]){NULL});
    setting_flags_free(&flags);
    settings_free(&given);
    if (fault)
        return fault;
    if (given.memory_share > 0 && limit_bytes == UNKNOWN)
        return text_format(
            "--memory: the build's limit is not known, so give a size and not a percentage");
    uint64_t size = given.memory_share > 0
                        ? max_u64((uint64_t)((double)limit_bytes * given.memory_share), MIB)
                        : known_or(given.cpus, given.memory_bytes);
    struct size_list *list = given.cpus == UNKNOWN ? &sizes->memory_bytes : &sizes->cpus;
    if (size == UNKNOWN)
        return text_format("--%s needs a value", flag);
    if (list->count == ESTIMATE_MAX_SIZES)
        return text_format("estimate takes --memory and --cpus at most %d times each",
                           ESTIMATE_MAX_SIZES);
    list->items[list->count++] = size;
    return NULL;
}

static int show(const struct request *request, const struct build *build)
{
    const struct words *given = &request->sizes;
    struct machine_sizes sizes = {.is_around_own = !given->count};
    for (size_t i = 0; i < given->count; i += 2) {
        AUTO_FREE char *fault =
            add_size(&sizes, given->items[i], given->items[i + 1], build->limit_bytes);
        if (fault) {
            message("%s", fault);
            return STATUS_OWN_FAILURE;
        }
    }
    AUTO_FREE struct estimate *estimate =
        estimate_make(build, &request->settings.reserve, &sizes, !request->settings.quiet);
    (request->json ? print_json : print_text)(estimate);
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
    struct builds builds = {0};
    AUTO_FREE char *state_dir = choice_load(&builds, request);
    int status = state_dir ? show_chosen(request, &builds, state_dir) : STATUS_OWN_FAILURE;
    builds_free(&builds);
    return status;
}
