/* What the gate may do with a compiler's command, and why. This is all that the rest of the program
 * knows about any tool. A restart must never change the result. */
#pragma once

#include "base/text.h"
#include "tools/command.h"
#include "tools/table.h"

/* A compiler as someone asked for it to be run. The job gets exactly these. */
struct compiler_call {
    const char *path;
    char *const *argv;
    char *const *environment;
    const struct tool *tool;
};

/* From the least that the gate may do to the most. */
enum job_handling {
    HANDLING_PASS,    /* not a job: exec it at once */
    HANDLING_ADMIT,   /* it waits for room, but then runs once, to its end */
    HANDLING_RESTART, /* it may also be ended and run again, unless it does something lasting */
};

/* "pass", "admit" or "restart", as in the JSON. */
const char *job_handling_name(enum job_handling handling);

/* Each key has this bit set, so that none is 0. */
#define JOB_KEY_NONZERO (UINT64_C(1) << 63)

/* The keys under which history knows a job. None depends on where the tree or the compiler lies,
 * since pip builds in a new directory every time. */
struct job_keys {
    uint64_t compiler; /* its name, its size and the start of its content */
    uint64_t family;   /* and the options */
    uint64_t named;    /* and the inputs' names: it outlasts an edit */
    uint64_t exact;    /* and their content: it tells a/util.cpp from b/util.cpp */
};

enum job_weight {
    WEIGHT_USUAL, /* C++, Rust, Fortran and links */
    WEIGHT_LIGHT, /* C, assembly and Go, which have no templates to expand */
    WEIGHT_HEAVY, /* code for a GPU */
};

enum job_stage {
    STAGE_NONE,
    STAGE_FIRST, /* it begins the work on one of nvcc's sources */
    STAGE_LATER,
};

/* What a command shows of the memory that its job will need, before it has run. */
struct job_hints {
    enum job_weight weight;
    uint64_t source_bytes;   /* of the file that is compiled; 0 for a link */
    uint32_t parallel_count; /* how many GPU architectures are compiled at once; at least 1 */
    enum job_stage stage;
    uint32_t architecture_count; /* for a stage: those of its source, or 1 if that is not known */
};

#define JOB_MAX_LEANER 2

/* A way to run a job with fewer workers and the same output. Each adds to those before it. */
struct leaner_retry {
    struct words arguments; /* appended to the command */
    const char *variable;   /* if not NULL, this variable is extended... */
    const char *addition;   /* ...by these words */
    bool on_one_cpu;        /* for tools that start a worker for each CPU they may use */
    bool limits_nvcc;       /* the journal has a name of its own for this retry */
};

/* What an nvcc command says about compiling architectures side by side. */
struct nvcc_threads {
    uint64_t count;        /* 0 means one for each CPU, and UNKNOWN that it is no number */
    uint64_t option_count; /* how often the option is given, in variables and files too */
    uint64_t useful_count; /* more would gain nothing, or would change what nvcc does */
};

struct job {
    enum job_handling handling;
    const char *reason; /* for the handling: a clause such as "it only preprocesses" */
    bool starts_build;  /* it is passed through, and what it runs should stay guarded */

    /* The rest is not set for HANDLING_PASS. */
    char *compiler; /* its name */
    char *path;     /* of the compiler; NULL for a task */
    char *file;     /* the source, the output of a link, or a task's command */
    /* For a stage of nvcc, file is the label of these two. For other jobs these two are NULL. */
    char *source;
    char *stage; /* such as "cicc compute_90" */
    struct job_keys keys;
    struct job_keys former_keys; /* which earlier releases used, where they differ; else zeros */
    struct job_hints hints;
    bool is_cache;
    bool has_source_on_stdin; /* so it will read all that is there */
    bool uses_stream;         /* in any other way */
    bool is_task;             /* it is not used as a compiler is, and may do anything */
    bool is_idempotent;       /* whatever it has done, it may be run again */
    const char *advice;       /* what a user can change to make it need less memory */

    /* The one file that may be removed, if an attempt wrote it; or NULL. */
    char *output;
    /* Files that the command mentions and that a second run would not simply write again. They need
     * not exist. A job that has changed one cannot be restarted. */
    struct words watched_files;
    /* If the job prints this on stderr, the build tool can go on sooner for hearing it; or NULL. */
    const char *announcement;
    bool leaves_temporaries; /* when SIGTERM ends it; and it cannot read TMPDIR into its output */
    bool may_take_tokens;    /* from a jobserver */
    bool makes_own_tokens;   /* if no jobserver is offered */
    struct leaner_retry leaner[JOB_MAX_LEANER];
    size_t leaner_count;
    const char *spill_obstacle; /* why its heap cannot be put in a file, or NULL */

    /* Only for nvcc. */
    char *for_stages; /* the value of VARIABLE_NVCC */
    struct nvcc_threads threads;
};

/* In classify.c. Relative paths are taken from the working directory. */
void job_classify(struct job *job, const struct compiler_call *call);

/* Likewise: whether the tool is being used to run other programs, as in `mold -run make`. */
bool job_starts_build(const struct compiler_call *call);

void job_free(struct job *job);

/* How people are told of a job: "a.cu (cicc compute_90)", or the file alone if stage is NULL or
 * empty. The caller frees it. */
char *job_label(const char *file, const char *stage);

/* Lowers the handling to at most this. The first reason for the lowest handling is kept. */
void job_restrict(struct job *job, enum job_handling handling, const char *reason);

/* For programs whose name leaves it open: whether the arguments are those of a compiler. */
bool job_looks_like_compile(char *const *argv);

struct job_keys job_keys_make(const char *compiler_path, const struct command *command);

/* Adds the size and the start of a file to a hash. */
uint64_t job_keys_sample(uint64_t seed, const char *path);

/* The size of a source file, or 0 for any other. */
uint64_t job_source_bytes(const char *path);
