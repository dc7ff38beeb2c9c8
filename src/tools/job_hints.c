#include "tools/job_hints.h"

#include "base/number.h"
#include "tools/nvcc.h"

#include <string.h>
#include <sys/stat.h>

/* As an extension, or as the word after -x. */
static const char *language_of(const struct command *command, const char *file)
{
    char *const *option = option_find(command->words, "-x* --x");
    const char *extension = strrchr(file, '.');
    if (option && option_matches(*option, "-x --x") && option[1])
        return option[1];
    return option ? *option + strlen("-x") : extension ? extension + 1 : "";
}

static enum job_weight weigh(const struct tool *tool, const struct command *command,
                             const char *file)
{
    if (command->goal == GOAL_PREPROCESS)
        return WEIGHT_LIGHT;
    const char *language = language_of(command, file);
    if (text_list_has("cu cuda hip", " ", language))
        return WEIGHT_HEAVY;
    /* g++ and its kind compile a .c file as C++. */
    if (text_list_has("c i s S go assembler assembler-with-cpp", " ", language) &&
        !strstr(tool->name, "++"))
        return tool->traits & TOOL_HEAVY ? WEIGHT_USUAL : WEIGHT_LIGHT;
    bool is_for_host = text_list_has("cc cpp cxx c++", " ", language);
    return tool->traits & TOOL_HEAVY && !is_for_host ? WEIGHT_HEAVY : WEIGHT_USUAL;
}

static uint32_t count_parallel_architectures(const struct command *command)
{
    uint64_t count = nvcc_count_architectures(command), threads = nvcc_threads_read(command).count;
    return (uint32_t)(threads ? min_u64(count, threads) : count);
}

static uint64_t source_size_bytes(const char *file)
{
    struct stat status;
    return file_name_is_source(file) && stat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
}

struct job_hints job_hints_make(const struct tool *tool, const struct command *command,
                                const char *file)
{
    return (struct job_hints){
        .weight = weigh(tool, command, file),
        .source_bytes = source_size_bytes(file),
        .parallel_count = tool->grammar == GRAMMAR_NVCC ? count_parallel_architectures(command) : 1,
    };
}

void job_hints_adapt_to_stage(struct job_hints *hints, const struct command *command,
                              const char *source)
{
    hints->source_bytes = source_size_bytes(source);
    hints->stage = nvcc_stage_preprocesses(command) ? STAGE_FIRST : STAGE_LATER;
}
