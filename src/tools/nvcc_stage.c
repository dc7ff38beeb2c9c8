/* A stage's command names temporary files, which differ from run to run and tell a user nothing. */
#include "base/cleanup.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/number.h"
#include "tools/grammar.h"
#include "tools/nvcc.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

/* nvcc's files are named as in tmpxft_00006a05_00000000-7_a.compute_80.ptx. */
#define TEMPORARY_PREFIX "tmpxft_"
/* sccache drops that prefix, and keeps the files of each compile in a directory with this one. */
#define SCCACHE_DIR "/sccache_nvcc"

static bool is_preprocessed(const char *path)
{
    return text_ends_with(path, ".cpp1.ii") || text_ends_with(path, ".cpp4.ii");
}

bool nvcc_stage_preprocesses(const struct command *command)
{
    return command->goal == GOAL_PREPROCESS && command->output && is_preprocessed(command->output);
}

static const char *find_value(const struct command *command, const char *options)
{
    const char *value = NULL;
    for (char *const *word = command->words; word && *word && !value; word++)
        value = option_value(word, options);
    return value;
}

/* What stands between prefix and the next of the ends, where the file first has prefix; or NULL. */
static char *find_in_file(const char *path, const char *prefix, const char *ends, size_t max_bytes)
{
    size_t size_bytes;
    char *text = file_map(path, &size_bytes);
    if (!text)
        return NULL;
    const char *found = memmem(text, min_u64(size_bytes, max_bytes), prefix, strlen(prefix));
    size_t start = found ? (size_t)(found - text) + strlen(prefix) : size_bytes, end = start;
    while (end < size_bytes && end - start < PATH_MAX && !strchr(ends, text[end]))
        end++;
    char *value = end > start ? must(strndup(text + start, end - start)) : NULL;
    munmap(text, size_bytes);
    return value;
}

/* A preprocessed file begins with a line such as: # 1 "a.cu" */
static char *read_line_marker(const char *path)
{
    return find_in_file(path, " \"", "\"\n", PATH_MAX);
}

static const char *without_prefix(const char *path)
{
    const char *name = text_basename(path), *dash = strchr(name, '-');
    const char *end = dash && text_starts_with(name, TEMPORARY_PREFIX) ? strchr(dash, '_') : NULL;
    return end ? end + 1 : name;
}

/* The length of the "a." in a.compute_80.cpp1.ii, a.cpp1.ii or a.ptx. */
static size_t stem_length(const char *name)
{
    const char *end = strstr(name, ".compute_");
    if (!end)
        end = name + strlen(name) - strlen(is_preprocessed(name) ? ".cpp1.ii" : ".ptx");
    return (size_t)(end + 1 - name);
}

/* PTX does not name its source, but the preprocessed files beside it do. One nvcc may compile
 * several sources, whose files begin with their names. sccache only takes commands with one. */
static char *find_source_beside(const char *ptx, bool is_from_sccache)
{
    AUTO_FREE char *dir = text_format("%.*s.", (int)(text_basename(ptx) - ptx), ptx);
    DIR *listing = opendir(dir);
    if (!listing)
        return NULL;
    const char *own = without_prefix(ptx);
    char *source = NULL;
    for (const struct dirent *entry; !source && (entry = readdir(listing));) {
        const char *name = without_prefix(entry->d_name);
        if (!is_preprocessed(name) ||
            (!is_from_sccache &&
             (stem_length(name) != stem_length(own) || strncmp(name, own, stem_length(own)) != 0)))
            continue;
        AUTO_FREE char *path = text_format("%s/%s", dir, entry->d_name);
        source = read_line_marker(path);
    }
    closedir(listing);
    return source;
}

/* Triton's temporary files, and XLA's. */
static bool is_from_jit(const char *input)
{
    const char *name = text_basename(input);
    return (text_starts_with(name, "tmp") && text_ends_with(name, ".ptx")) ||
           text_starts_with(name, "tempfile-");
}

/* What a stage works on. */
struct subject {
    char *source; /* NULL if the job is no stage */
    char *kernel; /* tells apart the kernels that a JIT makes from one source; or NULL */
    const char *sampled_path;
};

static struct subject find_subject(const struct command *command, const char *drivers_file)
{
    const char *input = command->inputs.count ? command->inputs.items[0] : "";
    const char *source = find_value(command, "--orig_src_file_name");
    const char *path = find_value(command, "--orig_src_path_name");
    struct subject subject = {.sampled_path = path ? path : input};
    bool is_from_sccache = command->output && strstr(command->output, SCCACHE_DIR);
    if (source || nvcc_stage_preprocesses(command)) {
        subject.source = must(strdup(source ? source : input));
    } else if (text_ends_with(input, ".cudafe1.cpp") && (drivers_file || input[0] == '/')) {
        subject.sampled_path = subject.source = read_line_marker(input);
    } else if (text_ends_with(input, ".ptx") && (drivers_file || is_from_sccache)) {
        subject.source = find_source_beside(input, is_from_sccache);
    } else if (is_from_jit(input)) {
        subject.kernel = find_in_file(input, ".entry ", "( \n", SIZE_MAX);
        subject.source = find_in_file(input, ".file\t1 \"", "\"\n", SIZE_MAX);
        if (!subject.source && subject.kernel)
            subject.source = must(strdup(subject.kernel));
    }
    if (!subject.source && drivers_file) { /* a source for the host alone, or a step of a link */
        subject.source = must(strdup(file_name_is_source(input) ? input : drivers_file));
        subject.sampled_path = input;
    }
    /* nvcc copies a source on its stdin to a temporary file. */
    if (drivers_file && text_starts_with(text_basename(subject.source), TEMPORARY_PREFIX)) {
        free(subject.source);
        subject.source = must(strdup(drivers_file));
        subject.sampled_path = input;
    }
    return subject;
}

/* Such as "cicc compute_90". */
static char *name_stage(const struct job *job, const struct command *command)
{
    const char *architecture = find_value(command, "-arch --arch --gpu-name");
    if (!nvcc_stage_preprocesses(command))
        return text_format("%s%s%s", job->compiler, architecture ? " " : "",
                           architecture ? architecture : "");
    const char *part = strstr(text_basename(command->output), ".compute_");
    return text_format("%s -E%s%.*s", job->compiler, part ? " " : "",
                       part ? (int)strcspn(part + 1, ".") : 0, part ? part + 1 : "");
}

void nvcc_stage_describe(struct job *job, const struct command *command, const char *from_driver)
{
    char *drivers_file = NULL;
    uint64_t drivers_key = from_driver ? strtoull(from_driver, &drivers_file, 16) : 0;
    uint64_t architecture_count = from_driver ? strtoull(drivers_file, &drivers_file, 10) : 1;
    if (drivers_file && *drivers_file == ' ')
        drivers_file++;
    struct subject subject = find_subject(command, drivers_file);
    if (!subject.source)
        return;
    job->source = subject.source;
    job->stage = name_stage(job, command);
    free(job->file);
    job->file = job_label(job->source, job->stage);

    /* The macros and the other options that a source was preprocessed with no longer show. */
    struct job_keys *keys = &job->keys;
    uint64_t own_key = hash_bytes(keys->family, &drivers_key, sizeof drivers_key);
    uint64_t named = hash_text(own_key, text_basename(job->source));
    named = hash_text(named, subject.kernel ? subject.kernel : "");
    /* All architectures are one family, since the first to finish is a good guide to the rest. */
    uint64_t kind = drivers_key + command->goal;
    keys->family = from_driver ? hash_bytes(keys->compiler, &kind, sizeof kind) : own_key;
    keys->family |= JOB_KEY_NONZERO;
    keys->named = named | JOB_KEY_NONZERO;
    keys->exact = job_keys_sample(named, subject.sampled_path) | JOB_KEY_NONZERO;
    job->hints.source_bytes = job_source_bytes(subject.sampled_path);
    job->hints.stage = nvcc_stage_preprocesses(command) ? STAGE_FIRST : STAGE_LATER;
    job->hints.architecture_count = (uint32_t)architecture_count;
    free(subject.kernel);
}

const struct grammar_rules NVCC_STAGE_RULES = {
    /* Each run writes the files that these options name from their start, or only reads them. */
    .syntax = {.separates_output = true,
               .places = "--orig_src_file_name --orig_src_path_name --gen_c_file_name "
                         "--stub_file_name --gen_device_file_name --module_id_file_name "
                         "--include_file_name -olto"},
    .has_options_files = true,
    .advice = "split the kernel, or lower its optimisation level",
};
