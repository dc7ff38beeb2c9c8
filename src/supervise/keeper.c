#include "supervise/keeper.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "probe/process.h"
#include "supervise/cancel.h"
#include "supervise/descendants.h"
#include "supervise/spawn.h"
#include "supervise/task_signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* The time that a job has to remove its temporary files and end, before it is killed. */
#define SIGNAL_GRACE_MS 2000

/* After a signal, output that its reader has not taken in this time is dropped. */
#define SLOW_READER_MS 200

/* An order is a signal's number, or this. */
#define ORDER_WAKE 0

struct keeping {
    const struct keeper *keeper;
    int order_fd; /* -1 once the supervisor has gone */
    pid_t supervisor;
    pid_t child;
    struct job_streams streams;
    struct task_signals signals;
    uint64_t deadline_ms; /* for a job that was told to end; else UNKNOWN */
    bool was_signalled;
    bool has_had_order; /* to send a signal, which for a task sets no deadline */
    bool has_reaped_child;
};

static void signal_job(struct keeping *self, int number)
{
    self->was_signalled = true;
    self->deadline_ms = min_u64(self->deadline_ms, monotonic_ms() + SIGNAL_GRACE_MS);
    if (!self->has_reaped_child && (number == SIGKILL || getsid(self->child) != getsid(0)))
        kill(self->child, number);
    descendants_signal(number);
}

/* A signal to the whole process group has reached the task already. A task would take a second
 * Ctrl-C for impatience. */
static void signal_task(struct keeping *self, int number)
{
    task_signals_read(&self->signals, self->child, self->supervisor);
    bool went_to_group = task_signals_went_to_group(&self->signals, number);
    if (!self->has_reaped_child && (!went_to_group || getpgid(self->child) != getpgid(0)))
        kill(self->child, number);
}

static void take_order(struct keeping *self)
{
    unsigned char order;
    bool is_task = self->keeper->job->is_task, has_order = read(self->order_fd, &order, 1) == 1;
    if (has_order && order == ORDER_WAKE)
        return;
    self->has_had_order = true;
    if (has_order && is_task) {
        signal_task(self, order);
    } else if (has_order) {
        signal_job(self, order);
    } else {
        /* The supervisor was killed, perhaps while it or the user had the job stopped. What the job
         * has printed may be all that shows why it took so long. */
        file_close(&self->order_fd);
        attempt_commit(self->keeper->shared, ATTEMPT_ORPHANED);
        signal_job(self, is_task ? SIGKILL : SIGTERM);
        descendants_signal(SIGCONT);
    }
}

static bool child_has_ended(const struct keeping *self)
{
    siginfo_t info = {0};
    return self->has_reaped_child ||
           (waitid(P_PID, (id_t)self->child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
            info.si_pid);
}

/* A reader that has stopped reading must not keep a signal from ending the job. */
static bool await_room(void *context, int fd)
{
    struct keeping *self = context;
    for (;;) {
        struct pollfd events[] = {{.fd = fd, .events = POLLOUT},
                                  {.fd = self->order_fd, .events = POLLIN}};
        int ready = poll(events, COUNT_OF(events), self->has_had_order ? SLOW_READER_MS : -1);
        if (events[1].revents)
            take_order(self);
        if (events[0].revents || ready < 0)
            return true;
        if (ready == 0 && (child_has_ended(self) || monotonic_ms() >= self->deadline_ms))
            return false;
    }
}

/* Sleeps until a child exits, an order or a stream needs us, or a deadline. */
static void serve(struct keeping *self)
{
    struct shared_attempt *shared = self->keeper->shared;
    struct job_streams *streams = &self->streams;
    uint64_t now_ms = monotonic_ms();
    uint64_t wake_ms = tokens_lend(&streams->tokens, shared->may_have_tokens, now_ms);
    wake_ms = min_u64(wake_ms, self->deadline_ms);
    struct pollfd events[3 + OUTPUT_POLL_COUNT] = {{.fd = self->order_fd, .events = POLLIN},
                                                   input_prepare_poll(&streams->input),
                                                   {.fd = self->signals.fd, .events = POLLIN}};
    output_prepare_poll(&streams->output, events + 3);
    sigset_t all_but_child;
    sigfillset(&all_but_child);
    sigdelset(&all_but_child, SIGCHLD);
    struct timespec timeout = timespec_from_ms(sub_u64(wake_ms, now_ms));
    if (ppoll(events, COUNT_OF(events), wake_ms == UNKNOWN ? NULL : &timeout, &all_but_child) <= 0)
        return;
    bool was_committed = attempt_is_committed(shared);
    if (events[0].revents)
        take_order(self);
    if (events[1].revents)
        input_relay(&streams->input);
    if (events[2].revents)
        task_signals_read(&self->signals, self->child, self->supervisor);
    output_flush(&streams->output);
    bool may_announce =
        output_relay(&streams->output, events + 3) && self->keeper->job->announcement;
    if (!was_committed && (attempt_is_committed(shared) || may_announce) &&
        getppid() == self->supervisor)
        kill(self->supervisor, SIGCHLD);
}

static bool reap_child(pid_t child, struct attempt_end *end)
{
    struct rusage usage;
    for (pid_t ended; (ended = wait4(-1, &end->wait_status, WNOHANG, &usage)) > 0;) {
        if (ended == child) {
            end->max_rss_bytes = (uint64_t)usage.ru_maxrss * KIB;
            end->cpu_us = (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                          (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
            return true;
        }
    }
    return false;
}

static void await_child(struct keeping *self)
{
    struct shared_attempt *shared = self->keeper->shared;
    while (!reap_child(self->child, &shared->end)) {
        /* The supervisor signals the job itself, since waking us first could take too long. */
        if (shared->state == ATTEMPT_EVICTED && self->deadline_ms == UNKNOWN)
            self->deadline_ms = monotonic_ms() + SIGNAL_GRACE_MS;
        if (monotonic_ms() >= self->deadline_ms) {
            shared->was_killed = true;
            signal_job(self, SIGKILL);
            self->deadline_ms = monotonic_ms() + SIGNAL_GRACE_MS;
        }
        serve(self);
    }
}

/* A daemon, or mold freeing its memory in the background, may print after the job has ended. */
static void relay_in_background(struct output *output)
{
    if (fork() != 0)
        return;
    static struct shared_attempt committed; /* an initializer would add its megabyte to the file */
    committed.state = ATTEMPT_WROTE_STDOUT;
    output->shared = &committed;
    output->await_room = NULL;
    int kept_fds[] = {output->data.read_fd, output->messages.read_fd, STDOUT_FILENO, STDERR_FILENO};
    file_close_all_but(kept_fds, COUNT_OF(kept_fds));
    if (output->data.read_fd < 0)
        close(STDOUT_FILENO);
    if (output->messages.read_fd < 0)
        close(STDERR_FILENO);
    while (output->data.read_fd >= 0 || output->messages.read_fd >= 0) {
        struct pollfd events[OUTPUT_POLL_COUNT];
        output_prepare_poll(output, events);
        if (poll(events, COUNT_OF(events), -1) > 0)
            output_relay(output, events);
    }
    _exit(0);
}

/* A job ends when its direct child does. What that leaves running is ended only if we ended it. */
static void clean_up(struct keeping *self)
{
    const struct keeper *keeper = self->keeper;
    struct shared_attempt *shared = keeper->shared;
    struct job_streams *streams = &self->streams;
    output_flush(&streams->output);
    output_drain(&streams->output);
    input_finish(&streams->input);
    attempt_leave_open_state(shared, ATTEMPT_ENDED);
    bool was_cut_short =
        shared->state == ATTEMPT_EVICTED ||
        (self->was_signalled && (shared->end.wait_status != 0 || self->order_fd < 0));
    if (was_cut_short)
        descendants_end(SIGNAL_GRACE_MS);
    shared->has_daemons = descendants_remain();
    if (was_cut_short)
        job_files_discard(&keeper->files, shared->has_daemons);
    tokens_return_all(&streams->tokens);
    if (shared->has_daemons)
        descendants_restore_oom_scores();
    else
        job_files_finish(&keeper->files, !was_cut_short && shared->end.wait_status == 0);
    if (output_drain(&streams->output))
        relay_in_background(&streams->output);
}

/* The supervisor's handler touches the ledger. With every other signal blocked, we would not
 * survive the SIGBUS from a ledger that was cut short. */
static void on_child(int number)
{
    (void)number;
}

static _Noreturn void keep(struct keeping *self)
{
    struct shared_attempt *shared = self->keeper->shared;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCONT); /* so that we clean up even if the job was stopped */
    prctl(PR_SET_NAME, KEEPER_NAME);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL);
    self->child = spawn_job(self->keeper, &self->streams);
    if (self->child < 0) {
        shared->end.start_error = -self->child;
        job_files_discard(&self->keeper->files, false);
    } else {
        shared->has_started = true;
        if (keeper_leaves_descriptors(self->keeper->job))
            file_close_inherited();
        uint64_t started_ms = monotonic_ms();
        self->streams.output.await_room = await_room;
        self->streams.output.context = self;
        task_signals_open(&self->signals, self->keeper->job->is_task);
        await_child(self);
        task_signals_read(&self->signals, self->child, self->supervisor);
        self->has_reaped_child = true;
        clean_up(self);
        /* Runners end a task with SIGKILL as a matter of course, which is no killed build. */
        if (self->order_fd < 0 && self->keeper->job->is_task)
            journal_end(self->keeper->setup.journal,
                        &(struct journal_attempt){.run_ms = monotonic_ms() - started_ms},
                        &(struct journal_ending){JOURNAL_OUTCOME_INTERRUPTED, .status = UNKNOWN});
    }
    shared->has_ended = true;
    _exit(0);
}

static int fork_keeper(struct keeper *keeper)
{
    int keepers_fd;
    int error = file_open_pipe(&keepers_fd, &keeper->order_fd);
    if (error)
        return error;
    /* The keeper takes orders from us alone, so it is born with every signal blocked. */
    sigset_t all, ours;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &ours);
    pid_t supervisor = getpid();
    keeper->pid = fork();
    if (keeper->pid == 0) {
        close(keeper->order_fd);
        keep(&(struct keeping){keeper, keepers_fd, supervisor, .deadline_ms = UNKNOWN});
    }
    error = keeper->pid < 0 ? -errno : 0;
    sigprocmask(SIG_SETMASK, &ours, NULL);
    close(keepers_fd);
    if (error)
        close(keeper->order_fd);
    return error;
}

int keeper_start(struct keeper *keeper, const struct attempt_setup *setup)
{
    keeper_forget(keeper);
    struct shared_attempt *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return -errno;
    shared->may_have_tokens = setup->may_have_tokens;
    if (!setup->is_restartable) /* it has the real streams, so all that it does is lasting */
        attempt_commit(shared, ATTEMPT_WROTE_STDOUT);
    keeper->setup = *setup;
    keeper->shared = shared;
    job_files_prepare(&keeper->files, keeper->job, keeper->call->environment);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* in case the keeper is killed */
    int error = fork_keeper(keeper);
    if (error)
        job_files_discard(&keeper->files, false);
    return error;
}

static void send_order(const struct keeper *keeper, unsigned char order)
{
    (void)!write(keeper->order_fd, &order, 1);
    kill(keeper->pid, SIGCONT);
}

void keeper_wake(const struct keeper *keeper)
{
    send_order(keeper, ORDER_WAKE);
}

bool keeper_poll(struct keeper *keeper)
{
    int keepers_status;
    if (waitpid(keeper->pid, &keepers_status, WNOHANG) != keeper->pid) {
        for (int number; (number = cancel_take_signal());)
            send_order(keeper, (unsigned char)number);
        return false;
    }
    if (!keeper->shared->has_ended) {
        /* It was killed, and the job's processes are now our children. */
        keeper->shared->end =
            (struct attempt_end){.wait_status = keepers_status ? keepers_status : SIGKILL};
        keeper->shared->has_daemons = descendants_remain();
        keeper_discard(keeper);
    }
    close(keeper->order_fd);
    return true;
}

void keeper_discard(const struct keeper *keeper)
{
    bool has_daemons = keeper->shared && keeper->shared->has_daemons;
    /* Stages that have outlived a failed driver must not go on writing beside the next attempt. */
    if (has_daemons)
        descendants_end(SIGNAL_GRACE_MS);
    job_files_discard(&keeper->files, has_daemons && descendants_remain());
}

void keeper_forget(struct keeper *keeper)
{
    if (!keeper->shared)
        return;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    munmap(keeper->shared, sizeof *keeper->shared);
    keeper->shared = NULL;
    job_files_free(&keeper->files);
}

bool keeper_is_above(pid_t pid)
{
    return process_find_ancestor(pid, KEEPER_NAME) != 0;
}
