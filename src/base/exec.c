#include "base/exec.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* glibc's execvp gives a script with no #! line to the shell by itself, but musl's does not. */
static void exec_as_script(const char *path, char *const *argv)
{
    AUTO_FREE char *script = file_find_program(path);
    if (!script)
        return;
    AUTO_WORDS struct words words = {0};
    words_add_all(&words, (char *[]){"/bin/sh", script, NULL});
    words_add_all(&words, argv + 1);
    execv(words.items[0], words.items);
}

int exec_program(const char *path, char *const *argv)
{
    execvp(path, argv);
    int error = errno;
    if (error == ENOEXEC)
        exec_as_script(path, argv);
    message("cannot run '%s': %s", argv[0], strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int exit_status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

void exit_like(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        int number = WTERMSIG(wait_status);
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, number);
        prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the child's */
        signal(number, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(number);
    }
    _exit(exit_status_of(wait_status));
}
