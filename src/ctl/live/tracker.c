#include "ctl/live/tracker.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/number.h"

#include <string.h>
#include <unistd.h>

/* A large build's journal is slow to read, so this many times as long passes between readings. */
#define REST_FACTOR 20

static void read_build(struct tracker *tracker, const char *state_dir, bool is_known_to_run)
{
    struct builds builds = {0};
    const char *failed_file;
    journal_read(state_dir, tracker->build_id, builds_add_record, &builds, &failed_file);
    builds_finish(&builds);
    for (size_t i = 0; i < builds.count; i++) {
        const struct build *build = &builds.items[i];
        if (strcmp(build->id, tracker->build_id) != 0 || build->command.has_finished)
            continue;
        tracker->is_running = is_known_to_run || build_command_is_alive(&build->command);
        tracker->progress = progress_make(build, &tracker->past, epoch_ms());
    }
    builds_free(&builds);
}

const struct progress *tracker_read(struct tracker *tracker, const struct request *request,
                                    bool has_live_jobs)
{
    AUTO_FREE char *state_dir = settings_state_dir(&request->settings, environ);
    if (!state_dir || request->settings.sysroot || monotonic_ms() < tracker->due_ms)
        return tracker->is_running ? &tracker->progress : NULL;
    AUTO_FREE char *id =
        request->build_id ? must(strdup(request->build_id)) : journal_latest_build(state_dir);
    bool is_known_to_run = has_live_jobs || request->build_id;
    bool is_new = id && (!tracker->build_id || strcmp(id, tracker->build_id) != 0);
    tracker->is_running = false;
    if (!id || (is_new && !is_known_to_run))
        return NULL;
    if (is_new) {
        tracker_free(tracker);
        tracker->build_id = must(strdup(id));
        past_builds_load(&tracker->past, state_dir, id);
    }
    uint64_t began_ms = monotonic_ms();
    read_build(tracker, state_dir, is_known_to_run);
    tracker->due_ms = began_ms + REST_FACTOR * (monotonic_ms() - began_ms);
    return tracker->is_running ? &tracker->progress : NULL;
}

void tracker_free(struct tracker *tracker)
{
    free(tracker->build_id);
    past_builds_free(&tracker->past);
    *tracker = (struct tracker){0};
}
