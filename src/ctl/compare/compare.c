#include "ctl/commands.h"

#include "base/message.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/compare/comparison.h"
#include "ctl/compare/saved_report.h"
#include "ctl/document/document.h"
#include "ctl/output.h"

#define STATUS_OVER_BOUND 1
#define FILES_SHOWN 20

struct measure {
    const char *title;
    const char *old_member, *new_member;
    bool is_time;
};

static const struct measure PEAK = {"Peak memory", "old_peak_bytes", "new_peak_bytes", false};
static const struct measure CPU = {"CPU time", "old_cpu_ms", "new_cpu_ms", true};

static void write_table(const struct document *page, const struct growths *growths,
                        const struct measure *measure)
{
    static const struct column COLUMNS[] = {{"Before", true}, {"After", true}, {"Growth", true}};
    struct table table = {measure->title, "File", COLUMNS, COUNT_OF(COLUMNS),
                          .omitted_count = sub_u64(growths->count, FILES_SHOWN)};
    for (size_t i = 0; i < growths->count - table.omitted_count; i++) {
        const struct growth *growth = &growths->items[i];
        AUTO_FREE char *file = text_printable(growth->file);
        AUTO_FREE char *percent = text_format("%+.0f%%", growth_percent(growth));
        struct row *row = table_add_row(
            &table, file,
            (const char *[]){
                measure->is_time ? DURATION_TEXT(growth->before) : SIZE_TEXT(growth->before),
                measure->is_time ? DURATION_TEXT(growth->after) : SIZE_TEXT(growth->after),
                percent});
        row->note = growth->is_over_bound ? text_format("over --fail-above") : NULL;
    }
    document_table(page, &table);
}

static void write_words(const struct comparison *result, const struct request *request)
{
    const struct document page = {stdout, request->markdown ? &FORMAT_MARKDOWN : &FORMAT_TEXT};
    if (request->markdown)
        puts("### What grew");
    document_paragraph(&page, "The builds have %zu file%s in common, %zu new and %zu gone.",
                       result->common_count, text_plural(result->common_count), result->added_count,
                       result->removed_count);
    AUTO_FREE char *over = text_format(", and by more than %g%% in %zu",
                                       request->fail_above_percent, result->over_bound_count);
    if (result->common_count)
        document_paragraph(&page, "Peak memory grew in %zu of them%s.", result->peak_bytes.count,
                           result->over_bound_count ? over : "");
    if (result->old_cpu_ms != UNKNOWN)
        document_paragraph(&page, "CPU time grew in %zu; the total went from %s to %s.",
                           result->cpu_ms.count, DURATION_TEXT(result->old_cpu_ms),
                           DURATION_TEXT(result->new_cpu_ms));
    else if (result->common_count)
        document_paragraph(&page, "CPU time was not recorded for both builds.");
    write_table(&page, &result->peak_bytes, &PEAK);
    write_table(&page, &result->cpu_ms, &CPU);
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
