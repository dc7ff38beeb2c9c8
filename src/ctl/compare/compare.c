#include "ctl/commands.h"

#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/compare/comparison.h"
#include "ctl/compare/saved_report.h"
#include "ctl/output.h"
#include "ctl/report/formats.h"

#define STATUS_OVER_BOUND 1
#define FILES_SHOWN 20

struct measure {
    const char *title;
    const char *old_member, *new_member;
    bool is_time;
};

static const struct measure PEAK = {"Peak memory", "old_peak_bytes", "new_peak_bytes", false};
static const struct measure CPU = {"CPU time", "old_cpu_ms", "new_cpu_ms", true};

static void write_row(const struct growth *growth, const struct measure *measure, bool is_markdown)
{
    AUTO_FREE char *file = text_printable(growth->file);
    printf(is_markdown ? "| %s | %s | %+.0f%% | " : "  %11s %11s %+7.0f%%  ",
           measure->is_time ? DURATION_TEXT(growth->before) : SIZE_TEXT(growth->before),
           measure->is_time ? DURATION_TEXT(growth->after) : SIZE_TEXT(growth->after),
           growth_percent(growth));
    if (is_markdown)
        markdown_write_code(stdout, file, true);
    else
        fputs(file, stdout);
    printf("%s%s\n", growth->is_over_bound ? " (over --fail-above)" : "", is_markdown ? " |" : "");
}

static void write_table(const struct growths *growths, const struct measure *measure,
                        bool is_markdown)
{
    if (!growths->count)
        return;
    if (is_markdown)
        printf("\n#### %s\n\n| Before | After | Growth | File |\n|--:|--:|--:|---|\n",
               measure->title);
    else
        printf("\n%s\n  %11s %11s %8s  FILE\n", measure->title, "BEFORE", "AFTER", "GROWTH");
    for (size_t i = 0; i < min_u64(growths->count, FILES_SHOWN); i++)
        write_row(&growths->items[i], measure, is_markdown);
    if (growths->count > FILES_SHOWN)
        printf("%sand %zu more\n", is_markdown ? "\n" : "  ", growths->count - FILES_SHOWN);
}

static void write_words(const struct comparison *result, const struct request *request)
{
    if (request->markdown)
        puts("### What grew\n");
    printf("The builds have %zu file%s in common, %zu new and %zu gone.\n", result->common_count,
           text_plural(result->common_count), result->added_count, result->removed_count);
    if (result->common_count)
        printf("Peak memory grew in %zu of them", result->peak_bytes.count);
    if (result->over_bound_count)
        printf(", and by more than %g%% in %zu", request->fail_above_percent,
               result->over_bound_count);
    if (result->old_cpu_ms != UNKNOWN)
        printf(".\nCPU time grew in %zu; the total went from %s to %s.\n", result->cpu_ms.count,
               DURATION_TEXT(result->old_cpu_ms), DURATION_TEXT(result->new_cpu_ms));
    else if (result->common_count)
        puts(".\nCPU time was not recorded for both builds.");
    write_table(&result->peak_bytes, &PEAK, request->markdown);
    write_table(&result->cpu_ms, &CPU, request->markdown);
    if (request->markdown)
        putchar('\n');
}

static json_t *growths_json(const struct growths *growths, const struct measure *measure)
{
    json_t *list = json_array();
    for (const struct growth *at = growths->items; at < growths->items + growths->count; at++) {
        json_t *item = json_object();
        json_put_text(item, "file", at->file);
        json_put_figure(item, measure->old_member, at->before);
        json_put_figure(item, measure->new_member, at->after);
        json_object_set_new(item, "growth_percent", json_real(growth_percent(at)));
        if (!measure->is_time)
            json_object_set_new(item, "over_bound", json_boolean(at->is_over_bound));
        json_array_append_new(list, item);
    }
    return list;
}

static void write_json(const struct comparison *result)
{
    json_t *root = output_json_document();
    json_put_figure(root, "files_in_common", result->common_count);
    json_put_figure(root, "files_added", result->added_count);
    json_put_figure(root, "files_removed", result->removed_count);
    json_put_figure(root, CPU.old_member, result->old_cpu_ms);
    json_put_figure(root, CPU.new_member, result->new_cpu_ms);
    json_object_set_new(root, "peak_grew", growths_json(&result->peak_bytes, &PEAK));
    json_object_set_new(root, "cpu_grew", growths_json(&result->cpu_ms, &CPU));
    output_json(stdout, root);
}

int command_compare(const struct request *request)
{
    if (request->markdown && request->json) {
        message("--markdown cannot be combined with --json");
        return STATUS_OWN_FAILURE;
    }
    char *const *names = request->operands.items;
    json_auto_t *old_jobs = saved_report_load_jobs(names[0], &request->settings);
    json_auto_t *new_jobs = old_jobs ? saved_report_load_jobs(names[1], &request->settings) : NULL;
    if (!new_jobs)
        return STATUS_OWN_FAILURE;
    struct comparison result = comparison_make(old_jobs, new_jobs, request->fail_above_percent);
    if (request->json)
        write_json(&result);
    else
        write_words(&result, request);
    int status = result.over_bound_count ? STATUS_OVER_BOUND : 0;
    comparison_free(&result);
    return status;
}
