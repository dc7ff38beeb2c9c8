/* Go's compiler and linker, which the go command starts from pkg/tool. */
#include "tools/grammar.h"

const struct grammar_rules GO_RULES = {
    .syntax = {.separates_output = true,
               .places = "-p -buildid -trimpath -importcfg -embedcfg -asmhdr -symabis -linkobj"},
    .advice = "split the package",
};
