/* The one table of programs that the gate knows. docs/development.md says how to add a row. */
#pragma once

/* How a tool's command line is read. Each has a file in this folder. */
enum grammar {
    GRAMMAR_CACHE, /* it starts a compiler, and that compiler is the job */
    GRAMMAR_GCC,
    GRAMMAR_NVCC,
    GRAMMAR_RUSTC,
    GRAMMAR_LINKER,
    GRAMMAR_GENERIC, /* nothing is known about it */
};

enum tool_trait {
    TOOL_HEAVY = 1 << 0, /* its jobs take gigabytes until shown otherwise */
};

/* A row holds no pointer, so the loader has nothing to relocate in the shim. */
struct tool {
    char name[16];
    unsigned char grammar; /* enum grammar */
    unsigned char traits;  /* enum tool_trait */
};
