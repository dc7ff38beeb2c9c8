#include "ctl/estimate/order.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

/* A tool refills a slot within a moment: this many times its usual delay, and no less than a shell
 * or libtool may need on a busy machine. */
#define MOMENT_OVER_DELAY 4
#define LEAST_MOMENT_MS 100
/* Some slots are always between two jobs, so they count as full above this share. */
#define FULL_PERCENT 75

struct command {
    struct replay_job *first_job;
    uint64_t arrived_ms, left_ms;
    size_t ended_count; /* of the commands that had ended when it arrived */
};

struct order {
    struct replay_job *jobs;
    struct command *commands;
    struct command **by_end;
    size_t count;
    size_t slots;
    uint64_t moment_ms;
};

static uint32_t gap_ms(uint64_t from_ms, uint64_t to_ms)
{
    return (uint32_t)min_u64(sub_u64(to_ms, from_ms), UINT32_MAX);
}

/* A stage may have waited for one of nvcc's threads, and so for a stage on any branch. */
static void add_stage(struct command *command, struct replay_job *stage,
                      const struct listed_job *listed)
{
    uint64_t ready_ms = command->arrived_ms;
    for (ptrdiff_t back = stage - command->first_job; back > 0; back--) {
        if (listed[-back].job->left_ms <= listed->job->arrived_ms)
            ready_ms = max_u64(ready_ms, listed[-back].job->left_ms);
    }
    stage->setup_ms = gap_ms(ready_ms, listed->job->arrived_ms);
    command->left_ms = max_u64(command->left_ms, listed->job->left_ms);
}

static int by_left(const void *a, const void *b)
{
    const struct command *first = *(struct command *const *)a,
                         *second = *(struct command *const *)b;
    if (first->left_ms != second->left_ms)
        return first->left_ms < second->left_ms ? -1 : 1;
    return first < second ? -1 : 1;
}

static int by_value(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

uint64_t order_nth(uint64_t *values, size_t count, size_t place)
{
    qsort(values, count, sizeof *values, by_value);
    return values[place];
}

static uint64_t last_end_ms(const struct order *order, const struct command *command)
{
    return command->ended_count ? order->by_end[command->ended_count - 1]->left_ms : 0;
}

/* How many slots were in use once the command had arrived. */
static size_t busy_slots(const struct order *order, size_t index)
{
    return index + 1 - order->commands[index].ended_count;
}

static void measure_tool(struct order *order)
{
    AUTO_FREE uint64_t *delays_ms = must(calloc(order->count, sizeof *delays_ms));
    for (size_t i = 0, ended_count = 0; i < order->count; i++) {
        struct command *command = &order->commands[i];
        while (order->by_end[ended_count] < command &&
               order->by_end[ended_count]->left_ms <= command->arrived_ms)
            ended_count++;
        command->ended_count = ended_count;
        order->slots = max_u64(order->slots, busy_slots(order, i));
        uint64_t event_ms = max_u64(last_end_ms(order, command), i ? command[-1].arrived_ms : 0);
        delays_ms[i] = i ? gap_ms(event_ms, command->arrived_ms) : 0;
    }
    order->moment_ms =
        max_u64(LEAST_MOMENT_MS,
                MOMENT_OVER_DELAY * order_nth(delays_ms, order->count, (order->count - 1) / 2));
}

/* Whether the slots were full a moment before the command arrived, and a moment after. */
static bool waited_for_slot(const struct order *order, size_t index)
{
    const struct command *commands = order->commands;
    uint64_t arrived_ms = commands[index].arrived_ms;
    size_t full_slots = order->slots * FULL_PERCENT / 100 + 1;
    /* The slots were last full when this command ended, if not later. */
    bool was_full = index >= order->slots && order->slots > 1 &&
                    (index - full_slots >= commands[index].ended_count ||
                     order->by_end[index - full_slots]->left_ms + order->moment_ms >= arrived_ms);
    for (size_t i = index; was_full && i < min_u64(order->count, index + order->slots) &&
                           commands[i].arrived_ms <= arrived_ms + order->moment_ms;
         i++) {
        if (busy_slots(order, i) >= full_slots)
            return true;
    }
    return false;
}

/* A command that had a slot to spare was waiting for something else: the tool itself, if that had
 * just started another, and otherwise the commands that had ended. Which of those it needed is not
 * known, so it waits for them all. */
static void explain_arrivals(const struct order *order)
{
    uint64_t started_ms = order->commands[0].arrived_ms; /* when the tool last started a command */
    size_t needed_count = 0;
    for (size_t i = 0; i < order->count; i++) {
        const struct command *command = &order->commands[i];
        uint64_t arrived_ms = command->arrived_ms;
        if (waited_for_slot(order, i)) {
            started_ms = max_u64(started_ms, order->by_end[i - order->slots]->left_ms);
            command->first_job->setup_ms = gap_ms(started_ms, arrived_ms);
            continue;
        }
        bool follows_start = i && command[-1].left_ms > arrived_ms &&
                             command[-1].arrived_ms + order->moment_ms >= arrived_ms;
        for (; !follows_start && needed_count < command->ended_count; needed_count++)
            order->by_end[needed_count]->first_job->needed_by =
                (uint32_t)(command->first_job - order->jobs);
        if (!follows_start)
            started_ms = max_u64(started_ms, last_end_ms(order, command));
        command->first_job->pause_ms = gap_ms(started_ms, arrived_ms);
        started_ms = arrived_ms;
    }
}

uint32_t order_infer(struct replay_job *jobs, const struct listed_job *list, size_t job_count)
{
    if (!job_count)
        return 1;
    AUTO_FREE struct command *commands = must(calloc(job_count, sizeof *commands));
    AUTO_FREE struct command **by_end = must(calloc(job_count, sizeof(struct command *)));
    struct order order = {jobs, commands, by_end, .count = 0};
    for (size_t i = 0; i < job_count; i++) {
        if (jobs[i].is_stage) {
            add_stage(&commands[order.count - 1], &jobs[i], &list[i]);
            continue;
        }
        by_end[order.count] = &commands[order.count];
        commands[order.count++] =
            (struct command){&jobs[i], list[i].job->arrived_ms, list[i].job->left_ms, 0};
    }
    qsort(by_end, order.count, sizeof(struct command *), by_left);
    measure_tool(&order);
    explain_arrivals(&order);
    return (uint32_t)min_u64(order.slots, UINT32_MAX);
}
