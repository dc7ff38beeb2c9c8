#include "supervise/spawn.h"

#include "base/environment.h"
#include "base/number.h"
#include "supervise/cancel.h"
#include "supervise/oom_score.h"
#include "supervise/spill.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    struct words argv;
    struct words environment;
    bool on_one_cpu;
};

static void apply_leaner_retry(struct launch *launch, const struct leaner_retry *retry)
{
    if (retry->arguments.count)
        words_add_all(&launch->argv, retry->arguments.items);
    if (retry->variable) {
        const char *earlier = environment_get(launch->environment.items, retry->variable);
        words_set_variable(&launch->environment,
                           text_format("%s=%s%s%s", retry->variable, earlier ? earlier : "",
                                       earlier ? " " : "", retry->addition));
    }
    launch->on_one_cpu |= retry->on_one_cpu;
}

static void keep_to_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

static pid_t start_child(const struct keeper *keeper, const struct launch *launch,
                         const struct job_streams *streams)
{
    static volatile int exec_error;
    /* posix_spawn could neither set the OOM score nor restore an ignored SIGCHLD, and a second fork
     * would add a twentieth to a trivial compile. */
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        // NOLINTBEGIN(clang-analyzer-unix.Vfork)
        if (keeper->setup.raises_oom_score)
            oom_score_raise();
        if (launch->on_one_cpu)
            keep_to_one_cpu();
        input_redirect(&streams->input);
        output_redirect(&streams->output);
        tokens_redirect(&streams->tokens);
        cancel_restore_signals();
        execve(keeper->call->path, launch->argv.items,
               launch->environment.count ? launch->environment.items : (char *[]){NULL});
        exec_error = errno;
        _exit(EXIT_FAILURE);
        // NOLINTEND(clang-analyzer-unix.Vfork)
    }
    if (child < 0)
        return -errno;
    if (exec_error)
        waitpid(child, NULL, 0);
    return exec_error ? -exec_error : child;
}

pid_t spawn_job(const struct keeper *keeper, struct job_streams *streams)
{
    bool is_relayed = keeper->setup.is_restartable;
    int error = input_open(&streams->input, keeper->shared, is_relayed, keeper->saved_input);
    error = error ? error : output_open(&streams->output, keeper->shared, is_relayed);
    error = error ? error : tokens_open(&streams->tokens, keeper->jobserver);
    if (error)
        return error;
    streams->output.holds_data = keeper->job->is_idempotent;

    struct launch launch = {0};
    words_add_all(&launch.argv, keeper->call->argv);
    if (keeper->call->environment)
        words_add_all(&launch.environment, keeper->call->environment);
    for (size_t i = 0; i < keeper->setup.leaner_count; i++)
        apply_leaner_retry(&launch, &keeper->job->leaner[i]);
    if (keeper->files.temp_dir)
        words_set_variable(&launch.environment, text_format("TMPDIR=%s", keeper->files.temp_dir));
    if (keeper->setup.spill)
        spill_edit_environment(keeper->setup.spill, &launch.environment);
    tokens_edit_environment(&streams->tokens, &launch.environment);

    pid_t child = start_child(keeper, &launch, streams);
    output_close_write_ends(&streams->output);
    words_free(&launch.argv);
    words_free(&launch.environment);
    return child;
}
