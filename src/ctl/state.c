/* The commands that change the state directory: history and clear. */
#include "ctl/commands.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/number.h"
#include "base/text.h"
#include "ctl/files.h"
#include "store/files.h"
#include "store/history_export.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static int report_table_failure(const char *action, const char *state_dir, enum history_kind kind,
                                int result)
{
    message("cannot %s %s/%s: %s", action, state_dir, history_table_file(kind), strerror(-result));
    return STATUS_OWN_FAILURE;
}

static void write_text(FILE *out, const void *subject)
{
    const struct file_text *text = subject;
    fwrite(text->bytes, 1, text->length, out);
}

static int export_table(const char *state_dir, enum history_kind kind,
                        struct history_export *export)
{
    AUTO_TABLE struct history_table table;
    int result = history_table_open(&table, state_dir, kind, false);
    if (result == 0)
        result = history_table_each(&table, history_export_add, export);
    return result < 0 ? report_table_failure("read", state_dir, kind, result) : 0;
}

/* It is put together in memory, so that a history that cannot be read replaces no good export. */
static int export_history(const char *state_dir, const char *path)
{
    struct file_text text = {0};
    struct history_export export =
        history_export_begin(must(open_memstream(&text.bytes, &text.length)));
    int status = 0;
    for (enum history_kind kind = 0; !status && kind < HISTORY_KIND_TOTAL; kind++)
        status = export_table(state_dir, kind, &export);
    history_export_end(&export);
    bool is_whole = !ferror(export.out);
    must(fclose(export.out) == 0 && is_whole ? text.bytes : NULL);
    if (!status)
        status = output_to_file(path, write_text, &text);
    free(text.bytes);
    return status;
}

struct merge {
    struct history_table tables[HISTORY_KIND_TOTAL];
    uint64_t now_ms;
    size_t read_count;
    size_t taken_count;
    int status;
};

static void merge_record(void *context, enum history_kind kind, const struct history_record *record)
{
    struct merge *merge = context;
    if (merge->status)
        return;
    /* A record from a clock that ran ahead would otherwise outlast all that is learned here. */
    struct history_record dated = *record;
    dated.stored_ms = min_u64(record->stored_ms, merge->now_ms);
    int result = history_table_merge(&merge->tables[kind], &dated);
    if (result < 0)
        merge->status = report_table_failure("write", merge->tables[kind].state_dir, kind, result);
    merge->read_count++;
    merge->taken_count += result > 0;
}

static int merge_text(const char *state_dir, const struct file_text *text, bool is_quiet)
{
    struct merge merge = {.now_ms = epoch_ms()};
    for (enum history_kind kind = 0; kind < HISTORY_KIND_TOTAL; kind++) {
        int result = history_table_open(&merge.tables[kind], state_dir, kind, true);
        if (result < 0 && !merge.status)
            merge.status = report_table_failure("write", state_dir, kind, result);
    }
    free(history_export_scan(text->bytes, text->length, merge_record, &merge));
    for (enum history_kind kind = 0; kind < HISTORY_KIND_TOTAL; kind++)
        history_table_close(&merge.tables[kind]);
    if (!merge.status && !is_quiet)
        message("imported %zu of %zu record%s%s", merge.taken_count, merge.read_count,
                text_plural(merge.read_count),
                merge.taken_count < merge.read_count ? "; the rest were no newer than those here"
                                                     : "");
    return merge.status;
}

static int import_history(const char *state_dir, const char *path, bool is_quiet)
{
    struct file_text text;
    AUTO_FREE char *fault = input_from_file(path, HISTORY_EXPORT_MAX_BYTES, "export", &text);
    if (!fault)
        fault = history_export_scan(text.bytes, text.length, NULL, NULL);
    if (fault)
        message("cannot import %s: %s", path, fault);
    int status = fault ? STATUS_OWN_FAILURE : merge_text(state_dir, &text, is_quiet);
    free(text.bytes);
    return status;
}

int command_history(const struct request *request)
{
    if (!request->export_path == !request->import_path) {
        message("history needs either --export FILE or --import FILE");
        return STATUS_OWN_FAILURE;
    }
    AUTO_FREE char *state_dir = request->import_path
                                    ? settings_own_state_dir(&request->settings, environ)
                                    : settings_state_dir(&request->settings, environ);
    if (!state_dir) {
        message("there is no home directory of your own to keep the history in; give --state-dir");
        return STATUS_OWN_FAILURE;
    }
    signal(SIGXFSZ, SIG_IGN); /* under `ulimit -f`, a write then fails and is reported */
    if (request->export_path)
        return export_history(state_dir, request->export_path);
    return import_history(state_dir, request->import_path, request->settings.quiet);
}

/* By name, because the state directory may be one that holds the user's own files too. */
static const char *const STATE_FILES[] = {JOURNAL_FILE,      JOURNAL_OLDER_FILE,
                                          BUILDS_FILE,       BUILDS_OLDER_FILE,
                                          HISTORY_JOBS_FILE, HISTORY_FAMILIES_FILE};

int command_clear(const struct request *request)
{
    AUTO_FREE char *dir = settings_state_dir(&request->settings, environ);
    int status = 0;
    for (size_t i = 0; dir && i < COUNT_OF(STATE_FILES); i++) {
        AUTO_FREE char *path = text_format("%s/%s", dir, STATE_FILES[i]);
        if (unlink(path) == 0 || errno == ENOENT)
            continue;
        if (!status)
            message("cannot remove %s: %s", path, strerror(errno));
        status = STATUS_OWN_FAILURE;
    }
    return status;
}
