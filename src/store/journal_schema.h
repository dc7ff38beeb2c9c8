/* The names in the journal, for its writer and its readers. docs/formats.md says what they mean.
 * Journals outlive releases, so a name may be added but never changed. */
#pragma once

#define JOURNAL_VERSION 1

#define EVENT_QUEUE "queue"
#define EVENT_START "start"
#define EVENT_PROGRESS "progress"
#define EVENT_RESTART "restart"
#define EVENT_END "end"
/* These belong to a build, and have no job. */
#define EVENT_BEGIN "begin"
#define EVENT_UNWATCHED "unwatched"
#define EVENT_FINISH "finish"

/* Every line begins with these five, in this order. */
#define MEMBER_VERSION "v"
#define MEMBER_EVENT "event"
#define MEMBER_BUILD "build"
#define MEMBER_JOB "job"
#define MEMBER_TIME_MS "time_ms"

#define MEMBER_COMMAND "command"
#define MEMBER_COMPILER "compiler"
#define MEMBER_COMPILERS "compilers"
#define MEMBER_CPU_MS "cpu_ms"
#define MEMBER_CPUS "cpus"
#define MEMBER_CURVE_KIB "curve_kib"
#define MEMBER_DIAGNOSIS "diagnosis"
#define MEMBER_DIR "dir"
#define MEMBER_FILE "file"
#define MEMBER_HEADROOM_BYTES "headroom_bytes"
#define MEMBER_LIMIT_BYTES "limit_bytes"
#define MEMBER_OOM_KILLS "oom_kills"
#define MEMBER_OOM_KILLS_PATH "oom_kills_path"
#define MEMBER_OUTCOME "outcome"
#define MEMBER_OUTSIDE_KILLS "outside_kills"
#define MEMBER_PEAK_BYTES "peak_bytes"
#define MEMBER_PID "pid"
#define MEMBER_PROGRAM "program"
#define MEMBER_REASON "reason"
#define MEMBER_RESTARTABLE "restartable"
#define MEMBER_RESTARTS "restarts"
#define MEMBER_RUN_MS "run_ms"
#define MEMBER_SOURCE "source"
#define MEMBER_SPILL_BYTES "spill_bytes"
#define MEMBER_START_TICKS "start_ticks"
#define MEMBER_STATUS "status"
#define MEMBER_USED_BYTES "used_bytes"
#define MEMBER_WAIT_MS "wait_ms"
#define MEMBER_WORK_MS "work_ms"

/* How a job ended. */
#define JOURNAL_OUTCOME_OK "ok"
#define JOURNAL_OUTCOME_FAILED "failed"
#define JOURNAL_OUTCOME_OUT_OF_MEMORY "out-of-memory"
#define JOURNAL_OUTCOME_INTERRUPTED "interrupted"
#define JOURNAL_OUTCOME_UNGUARDED "unguarded"
#define JOURNAL_OUTCOME_UNKNOWN "unknown"

/* Why a job was run again. */
#define JOURNAL_REASON_EVICTED "evicted"
#define JOURNAL_REASON_KERNEL_KILL "kernel-kill"
#define JOURNAL_REASON_PIDS "pids"
#define JOURNAL_REASON_NVCC_THREADS "nvcc-threads"
#define JOURNAL_REASON_LEANER "leaner"
#define JOURNAL_REASON_LOW_MEMORY "low-memory"
#define JOURNAL_REASON_NO_SPACE "no-space"
#define JOURNAL_REASON_OTHER_MEMORY "other-memory"
#define JOURNAL_REASON_SPILL "spill"
#define JOURNAL_REASON_SPILL_FAILED "spill-failed"
