#include "run/reporter.h"

#include "base/cleanup.h"
#include "base/environment.h"
#include "base/exec.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/message.h"
#include "run/build_end.h"
#include "run/install.h"
#include "run/parent.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its output goes to stderr, since stdout is the command's. option may be NULL. */
static _Noreturn void become_ctl(const char *subcommand, const char *option,
                                 const struct settings *settings)
{
    AUTO_FREE char *self = install_find_self();
    AUTO_FREE char *path = text_format("%sctl", self ? self : "buildguard");
    AUTO_WORDS struct words argv = {0};
    words_add(&argv, access(path, X_OK) == 0 ? path : "buildguardctl");
    words_add(&argv, subcommand);
    words_take(&argv, text_format("--build=%s", environment_get(environ, VARIABLE_BUILD_ID)));
    if (settings->state_dir)
        words_take(&argv, text_format("--state-dir=%s", settings->state_dir));
    if (option)
        words_add(&argv, option);
    file_close_inherited();
    dup2(STDERR_FILENO, STDOUT_FILENO);
    _exit(exec_program(argv.items[0], argv.items));
}

static pid_t start_progress(struct parent parent, const struct settings *settings)
{
    AUTO_FREE char *interval = text_format("--interval=%" PRIu64, settings->progress_interval_s);
    pid_t pid = parent_fork(&parent);
    if (pid == 0)
        become_ctl("progress", interval, settings);
    return pid;
}

static void print_report(const struct settings *settings)
{
    pid_t pid = settings->report ? fork() : -1;
    if (pid == 0)
        become_ctl("report", NULL, settings);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

static _Noreturn void attend(struct parent *parent, const struct settings *settings)
{
    pid_t progress = settings->progress ? start_progress(*parent, settings) : -1;
    while (parent->command) {
        pid_t ended = parent_poll(parent);
        progress = ended == progress ? -1 : progress;
        if (!ended)
            poll(&(struct pollfd){.fd = parent->signal_fd, .events = POLLIN}, 1, -1);
    }
    if (progress > 0 && kill(progress, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(progress, NULL, 0));
    signal(SIGPIPE, SIG_IGN);
    parent_end(parent);
    if (build_end_is_ours())
        build_end((uint64_t)exit_status_of(parent->wait_status), settings, print_report);
    else
        print_report(settings);
    exit_like(parent->wait_status);
}

void reporter_start(const struct settings *settings)
{
    if (!reporter_is_wanted(settings) || !environment_get(environ, VARIABLE_BUILD_ID))
        return;
    struct parent parent;
    bool has_begun = parent_begin(&parent);
    pid_t child = has_begun ? parent_fork(&parent) : -1;
    if (child > 0)
        attend(&parent, settings);
    if (child == 0)
        return;
    message("carrying on without --report or --progress: %s", strerror(errno));
    if (has_begun)
        parent_end(&parent);
}
