#include "policy/pipelines.h"

#include "base/number.h"

#define MAX_STAGES 32

static uint64_t live_peak_bytes(const struct policy_view *view,
                                const struct policy_verdict *verdicts, size_t index)
{
    bool is_live =
        job_role(&view->jobs[index]) == ROLE_LIVE || verdicts[index].order == ORDER_START;
    return is_live ? verdicts[index].forecast_peak_bytes : 0;
}

/* What the running stages before the job, or those after it, are forecast to hold. */
static uint64_t sum_stages(const struct policy_view *view, const struct policy_verdict *verdicts,
                           const struct policy_job *job, bool upstream)
{
    uint64_t bytes = 0;
    for (int stage = 0; stage < MAX_STAGES && job; stage++) {
        uint64_t pipe = upstream ? job->input_pipe : job->output_pipe;
        job = NULL;
        for (size_t i = 0; pipe && !job && i < view->job_count; i++) {
            const struct policy_job *other = &view->jobs[i];
            if (other->state == JOB_RUNNING &&
                (upstream ? other->output_pipe : other->input_pipe) == pipe) {
                job = other;
                bytes = add_u64(bytes, live_peak_bytes(view, verdicts, i));
            }
        }
    }
    return bytes;
}

void pipelines_admit(const struct policy_view *view, struct policy_verdict *verdicts)
{
    uint64_t live_bytes = 0;
    size_t reader_count = 0;
    for (size_t i = 0; i < view->job_count; i++) {
        live_bytes = add_u64(live_bytes, live_peak_bytes(view, verdicts, i));
        reader_count += view->jobs[i].input_pipe != 0;
    }
    for (size_t i = 0; i < view->job_count && reader_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        if (!verdicts[i].wait_reason || verdicts[i].wait_reason == WAIT_PIDS || job->restart_count)
            continue;
        uint64_t own_bytes =
            add_u64(sum_stages(view, verdicts, job, true), sum_stages(view, verdicts, job, false));
        if (own_bytes && sub_u64(live_bytes, own_bytes) <= job->reserve_bytes) {
            verdicts[i].order = ORDER_START;
            verdicts[i].wait_reason = WAIT_NONE;
            return;
        }
    }
}
