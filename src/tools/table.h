/* The one table of programs that the gate knows. docs/development.md says how to add a row. */
#pragma once

/* How a tool's command line is read. grammar.h lists the rules for each. */
enum grammar {
    GRAMMAR_CACHE, /* it starts a compiler, and that compiler is the job */
    GRAMMAR_GCC,
    GRAMMAR_ZIG,
    GRAMMAR_CLANG_TIDY,
    GRAMMAR_NVCC,
    GRAMMAR_NVCC_STAGE,
    GRAMMAR_RUSTC,
    GRAMMAR_RUSTDOC,
    GRAMMAR_LINKER,
    GRAMMAR_GO,
    GRAMMAR_GENERIC, /* named by --compiler, so nothing is known about it */
    GRAMMAR_TASK,    /* no compiler at all; see task.h */
    /* Many of the rest have a plain word for a name, so only a whole target counts as a prefix.
     * Little is known of them, so --compiler overrides their rows. */
    GRAMMAR_TRANSLATOR, /* it turns its inputs into -o OUTPUT, and does nothing else */
    GRAMMAR_D,
    GRAMMAR_LANGUAGE,   /* it may skip what an earlier run has done, so it is only admitted */
    GRAMMAR_SUBCOMMAND, /* likewise, and only as `NAME build` */
};

enum tool_trait {
    TOOL_HEAVY = 1 << 0,      /* its jobs take gigabytes until shown otherwise */
    TOOL_GCC_LTO = 1 << 1,    /* its links may run gcc's LTO workers, which take jobserver tokens */
    TOOL_IN_GO_TREE = 1 << 2, /* the name is a common word, so it counts only under pkg/tool */
    TOOL_STATIC = 1 << 3,     /* it is statically linked, so it cannot be spilled */
};

/* A row holds no pointer, so the loader has nothing to relocate in the shim. */
struct tool {
    char name[24];
    unsigned char grammar; /* enum grammar */
    unsigned char traits;  /* enum tool_trait */
};
