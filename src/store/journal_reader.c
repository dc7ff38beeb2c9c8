#include "store/journal_reader.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"
#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <string.h>

/* It cannot occur inside a string, where the quotes would be escaped. */
#define RECORD_START "{\"" MEMBER_VERSION "\""
#define TAIL_BYTES (64 * KIB)

static const char *const EVENT_NAMES[] = {
    [JOURNAL_START] = EVENT_START,         [JOURNAL_PROGRESS] = EVENT_PROGRESS,
    [JOURNAL_RESTART] = EVENT_RESTART,     [JOURNAL_END] = EVENT_END,
    [JOURNAL_QUEUE] = EVENT_QUEUE,         [JOURNAL_BEGIN] = EVENT_BEGIN,
    [JOURNAL_UNWATCHED] = EVENT_UNWATCHED, [JOURNAL_FINISH] = EVENT_FINISH,
    [JOURNAL_KILLS] = EVENT_KILLS,
};

static const char *text_of(const json_t *object, const char *member)
{
    return json_string_value(json_object_get(object, member));
}

static uint64_t figure_of(const json_t *object, const char *member)
{
    const json_t *value = json_object_get(object, member);
    bool is_figure = json_is_integer(value) && json_integer_value(value) >= 0;
    return is_figure ? (uint64_t)json_integer_value(value) : UNKNOWN;
}

static bool find_event(const char *name, enum journal_event *event)
{
    for (*event = 0; name && *event < COUNT_OF(EVENT_NAMES); ++*event) {
        if (strcmp(name, EVENT_NAMES[*event]) == 0)
            return true;
    }
    return false;
}

static void read_build_members(const json_t *object, struct record *record)
{
    record->job = NULL;
    record->command = text_of(object, MEMBER_COMMAND);
    record->compilers = text_of(object, MEMBER_COMPILERS);
    record->oom_kills_path = text_of(object, MEMBER_OOM_KILLS_PATH);
    record->pid = figure_of(object, MEMBER_PID);
    record->start_ticks = figure_of(object, MEMBER_START_TICKS);
    record->oom_kills = figure_of(object, MEMBER_OOM_KILLS);
    record->oom_kills_inode = figure_of(object, MEMBER_OOM_KILLS_INODE);
    record->outside_kills = figure_of(object, MEMBER_OUTSIDE_KILLS);
}

static bool read_record(const json_t *object, struct record *record)
{
    *record = (struct record){
        .build = text_of(object, MEMBER_BUILD),
        .job = text_of(object, MEMBER_JOB),
        .compiler = text_of(object, MEMBER_COMPILER),
        .program = text_of(object, MEMBER_PROGRAM),
        .file = text_of(object, MEMBER_FILE),
        .stage = text_of(object, MEMBER_STAGE),
        .dir = text_of(object, MEMBER_DIR),
        .source = text_of(object, MEMBER_SOURCE),
        .reason = text_of(object, MEMBER_REASON),
        .outcome = text_of(object, MEMBER_OUTCOME),
        .diagnosis = text_of(object, MEMBER_DIAGNOSIS),
        .advice = text_of(object, MEMBER_ADVICE),
        .kernel_kills = figure_of(object, MEMBER_KERNEL_KILLS),
        .curve_kib = text_of(object, MEMBER_CURVE_KIB),
        .time_ms = figure_of(object, MEMBER_TIME_MS),
        .wait_ms = figure_of(object, MEMBER_WAIT_MS),
        .run_ms = figure_of(object, MEMBER_RUN_MS),
        .limit_bytes = figure_of(object, MEMBER_LIMIT_BYTES),
        .peak_bytes = figure_of(object, MEMBER_PEAK_BYTES),
        .headroom_bytes = figure_of(object, MEMBER_HEADROOM_BYTES),
        .status = figure_of(object, MEMBER_STATUS),
        .spill_bytes = figure_of(object, MEMBER_SPILL_BYTES),
        .restarts = figure_of(object, MEMBER_RESTARTS),
        .cpu_ms = figure_of(object, MEMBER_CPU_MS),
        .work_ms = figure_of(object, MEMBER_WORK_MS),
        .cpus = figure_of(object, MEMBER_CPUS),
        .used_bytes = figure_of(object, MEMBER_USED_BYTES),
        .is_restartable = !json_is_false(json_object_get(object, MEMBER_RESTARTABLE)),
    };
    if (figure_of(object, MEMBER_VERSION) != JOURNAL_VERSION || !record->build ||
        record->time_ms == UNKNOWN || !find_event(text_of(object, MEMBER_EVENT), &record->event))
        return false;
    if (record->event < JOURNAL_BEGIN)
        return record->job != NULL;
    read_build_members(object, record);
    return true;
}

void records_scan(const char *line, size_t length, record_visitor *visit, void *context)
{
    const char *end = line + length;
    for (const char *start = line; start && start < end;) {
        json_error_t where;
        json_auto_t *object =
            json_loadb(start, (size_t)(end - start), JSON_DISABLE_EOF_CHECK, &where);
        struct record record;
        if (object && read_record(object, &record))
            visit(context, &record);
        const char *rest = start + (object && where.position > 0 ? where.position : 1);
        start = memmem(rest, (size_t)(end - rest), RECORD_START, strlen(RECORD_START));
    }
}

struct selection {
    const char *build_id; /* or NULL for all */
    const char *sign;     /* what a line must hold to be worth parsing, or NULL */
    off_t tail_bytes;     /* how much of the file's end to read, or 0 for all of it */
    record_visitor *visit;
    void *context;
};

static void visit_if_selected(void *context, const struct record *record)
{
    const struct selection *selection = context;
    if (!selection->build_id || strcmp(record->build, selection->build_id) == 0)
        selection->visit(selection->context, record);
}

static int read_file(const char *state_dir, const char *name, struct selection *selection)
{
    int fd = file_open_in(state_dir, name, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT ? 0 : -errno;
    if (selection->tail_bytes) /* this fails on a shorter file, which is then read whole */
        lseek(fd, -selection->tail_bytes, SEEK_END);
    FILE *file = must(fdopen(fd, "r"));
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    const char *sign = selection->sign;
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;) {
        if (!sign || memmem(line, (size_t)length, sign, strlen(sign)))
            records_scan(line, (size_t)length, visit_if_selected, selection);
    }
    int result = ferror(file) ? -errno : 0;
    fclose(file);
    return result;
}

/* Whether JSON spells it as it is. Every id that buildguard makes is plain. */
static bool is_plain(const char *id)
{
    return id && !id[strspn(id, "-0123456789abcdefghijklmnopqrstuvwxyz")];
}

int journal_read(const char *state_dir, const char *build_id, record_visitor *visit, void *context,
                 const char **failed_file)
{
    struct selection selection = {build_id, is_plain(build_id) ? build_id : NULL, 0, visit,
                                  context};
    struct selection all = {.visit = visit, .context = context};
    const struct {
        const char *name;
        struct selection *selection;
    } files[] = {
        {BUILDS_OLDER_FILE, &all},
        {BUILDS_FILE, &all},
        {JOURNAL_OLDER_FILE, &selection},
        {JOURNAL_FILE, &selection},
    };
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(files) && result == 0; i++) {
        *failed_file = files[i].name;
        result = read_file(state_dir, files[i].name, files[i].selection);
    }
    return result;
}

static void keep_build_id(void *context, const struct record *record)
{
    char **id = context;
    free(*id);
    *id = must(strdup(record->build));
}

char *journal_latest_build(const char *state_dir)
{
    char *id = NULL;
    struct selection tail = {.tail_bytes = TAIL_BYTES, .visit = keep_build_id, .context = &id};
    read_file(state_dir, JOURNAL_FILE, &tail); /* journal_read reports what is wrong with it */
    return id;
}
