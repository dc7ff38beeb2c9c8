#include "tools/job_hints.h"

#include "base/number.h"
#include "tools/grammar.h"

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
    uint64_t count = 0, threads = nvcc_thread_count(command);
    for (char *const *word = command->words; word && *word; word++)
        count += option_matches(*word, "-gencode* --generate-code*");
    return (uint32_t)max_u64(1, threads ? min_u64(count, threads) : count);
}

struct job_hints job_hints_make(const struct tool *tool, const struct command *command,
                                const char *file)
{
    struct stat status;
    bool has_source = file_name_is_source(file) && stat(file, &status) == 0;
    return (struct job_hints){
        .weight = weigh(tool, command, file),
        .source_bytes = has_source ? (uint64_t)status.st_size : 0,
        .parallel_count = tool->grammar == GRAMMAR_NVCC ? count_parallel_architectures(command) : 1,
    };
}
