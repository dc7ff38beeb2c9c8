#include "confine/systemd.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

/* Recent releases would expand dollars in the command. Those before 254 lack the option. */
#define NO_EXPANSION "--expand-environment=no"

static void build_command(struct words *words, const char *extra_option, char *const *command)
{
    static const char *const START[] = {"systemd-run",       "--scope",
                                        "--quiet",           "--collect",
                                        "--no-ask-password", "--property=Delegate=yes"};
    for (size_t i = 0; i < COUNT_OF(START); i++)
        words_add(words, START[i]);
    if (geteuid() != 0)
        words_add(words, "--user");
    if (extra_option)
        words_add(words, extra_option);
    words_add(words, "--");
    words_add_all(words, command);
}

static char *first_line(int fd)
{
    char line[256];
    ssize_t length = read(fd, line, sizeof line - 1);
    line[length > 0 ? length : 0] = '\0';
    return text_format("systemd-run failed: %.*s", (int)strcspn(line, "\n"), line);
}

/* A failure of systemd-run looks like one of its command, so it is tried on `true` first. */
static char *rehearse(const char *extra_option)
{
    AUTO_WORDS struct words words = {0};
    build_command(&words, extra_option, (char *[]){"true", NULL});
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return text_format("cannot run systemd-run: %s", strerror(errno));
    AUTO_CLOSE int errors_fd = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    sighandler_t callers_action = signal(SIGCHLD, SIG_DFL);
    pid_t child;
    int error = posix_spawnp(&child, words.items[0], &actions, NULL, words.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!error)
        waitpid(child, &status, 0);
    signal(SIGCHLD, callers_action);
    if (error)
        return text_format("cannot run systemd-run: %s", strerror(error));
    return status == 0 ? NULL : first_line(errors_fd);
}

char *systemd_exec_in_scope(char *const *argv)
{
    AUTO_FREE char *refused_option = rehearse(NO_EXPANSION);
    char *failure = refused_option ? rehearse(NULL) : NULL;
    if (failure)
        return failure;
    AUTO_WORDS struct words words = {0};
    build_command(&words, refused_option ? NULL : NO_EXPANSION, argv);
    execvp(words.items[0], words.items);
    return text_format("cannot run systemd-run: %s", strerror(errno));
}
