#include "ctl/commands.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/number.h"
#include "ctl/builds/running.h"
#include "ctl/live/monitor.h"
#include "ctl/live/progress.h"
#include "ctl/live/view.h"
#include "ctl/output.h"

#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Frames are drawn over one another. No mode of the terminal is changed, so there is nothing to
 * undo at a signal, and the last frame stays to be read. */
#define CURSOR_HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"

static bool can_redraw(void)
{
    const char *terminal = environment_get(environ, "TERM");
    return isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* Some terminals, such as a container's just after it starts, have a size of 0. */
static size_t dimension(size_t measured, const char *variable, size_t fallback)
{
    uint64_t stated = number_parse(environment_get(environ, variable));
    return measured ? measured : (size_t)known_or(stated ? stated : UNKNOWN, fallback);
}

static void redraw(const struct reading *reading)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    struct screen screen = {
        .columns = dimension(size.ws_col, "COLUMNS", 80),
        .rows = max_u64(dimension(size.ws_row, "LINES", 24) - 1, 1), /* one is the cursor's */
        .colour = !environment_get(environ, "NO_COLOR"),
        .line_end = "\n" ERASE_LINE,
    };
    fputs(CURSOR_HOME ERASE_LINE, stdout);
    view_draw(stdout, &screen, reading);
    fputs(ERASE_BELOW, stdout);
}

int command_watch(const struct request *request)
{
    static const struct screen PIPE = {SCREEN_UNBOUNDED, SCREEN_UNBOUNDED, false, "\n"};
    static char frame[1 << 16];
    setvbuf(stdout, frame, _IOFBF, sizeof frame); /* a frame written at once does not flicker */
    setlocale(LC_CTYPE, "C.UTF-8");

    struct tracker tracker = {0};
    struct monitor monitor;
    monitor_open(&monitor, request, JOBS_UNDER_ANY_LIMIT);
    bool is_live = !request->json && can_redraw();
    if (is_live)
        redraw(&monitor.reading);
    for (uint64_t shown = 0; shown < request->count && fflush(stdout) == 0; shown++) {
        monitor_next(&monitor);
        monitor.reading.progress = tracker_read(&tracker, request, monitor.reading.job_count);
        if (request->json)
            output_json(stdout, reading_json(&monitor.reading));
        else if (is_live)
            redraw(&monitor.reading);
        else
            view_draw(stdout, &PIPE, &monitor.reading);
    }
    monitor_close(&monitor);
    tracker_free(&tracker);
    return 0;
}

/* The lines are for a build's log, so they say whose they are. */
int command_progress(const struct request *request)
{
    struct tracker tracker = {0};
    for (uint64_t shown = 0; shown < request->count && fflush(stdout) == 0; shown++) {
        sleep_ms(request->interval_ms);
        struct live_jobs jobs = {0};
        if (!request->build_id)
            live_jobs_add_all(&jobs, &request->settings);
        free(jobs.items);
        const struct progress *progress = tracker_read(&tracker, request, jobs.count);
        AUTO_FREE char *words = progress ? progress_describe(progress) : NULL;
        if (progress)
            printf("buildguard: %s; %" PRIu64 " running, %" PRIu64 " waiting\n", words,
                   progress->running_count, progress->waiting_count);
        else
            puts("buildguard: no running build is recorded");
    }
    tracker_free(&tracker);
    return 0;
}
