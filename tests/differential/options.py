"""Commands that try each option in a compiler's --help on a small input."""

import re
import subprocess

GCC_CLASSES = ["common", "optimizers", "params", "target", "warnings", "undocumented", "c"]
# Tried in turn for an option that takes a value. "other" is an empty file, and "dir" a directory.
VALUES = ["1", "other", "dir", "all", "none", "c"]
# Values for the options that accept none of those, and that bear on files or streams.
OWN_VALUES = {
    "-Wa,": ["-al"],
    "-Wp,": ["-MD,deps"],
    "-Wl,": ["-Map=map"],
    "-Xassembler": ["-al=listing"],
    "-Xpreprocessor": ["-H"],
    "-Xlinker": ["--verbose"],
    "-save-temps=": ["obj"],
    "-std=": ["c11"],
    "--compiler-options": ["-save-temps"],
    "--ptxas-options": ["-v"],
    "--gpu-architecture": ["sm_90"],
    "--generate-code": ["arch=compute_90,code=sm_90"],
    "--optimization-info": ["inline"],
}
SOURCE = """#include <stdio.h>
#warning said once
int main(void) { return puts("hello") < 0; }
"""
KERNEL = "__global__ void kernel(int *out) { *out = 1; }\n"


def write_inputs(directory):
    (directory / "dir").mkdir(parents=True)
    (directory / "other").touch()
    (directory / "unit.c").write_text(SOURCE)
    (directory / "unit.cu").write_text(SOURCE + KERNEL)


def help_lines(compiler):
    flags = ["--help"] + [f"--help={name}" for name in GCC_CLASSES if compiler == "gcc"]
    text = "".join(subprocess.check_output([compiler, f], text=True) for f in flags)
    return re.findall(r"^(--\S.*?) +\(-" if compiler == "nvcc" else r"^  (-\S.*)", text, re.M)


def spellings(line):
    """The option's name, and the ways to give it that are worth trying, as lists of words."""
    name, rest = re.match(r"(-[^\s<\[{=,]*[=,]?(?:[\w-]+=)?)(.*)", line).groups()
    separate = re.match(r" (<[^>]*>|\{[^}]*\}|\[[^]]*\]|entry)", rest)
    joined = re.match(r"\S+", rest)
    hint = (separate or joined or [""])[0]
    listed = re.findall(r"[\w+-]+", hint) if re.search(r"[|{]|\w,\w", hint) else []
    values = OWN_VALUES.get(name, []) + listed[::-1][:3] + VALUES
    if separate:
        return name, [[name, value] for value in values]
    if joined or name[-1] in "=,":
        return name, [[name + value] for value in values]
    return name, [[name]] + [[name, value] for value in VALUES[1:3]]


def cases(compiler):
    """Yields (option, commands). The first of the commands that succeeds is the one to compare."""
    options = {}
    for name, ways in map(spellings, help_lines(compiler)):
        options.setdefault(name, ways)
    for name, ways in options.items():
        if compiler == "nvcc":  # it is slow, so each option gets only one kind of command
            tails = [["-c", "unit.cu", "-o", "unit.o"], ["unit.cu"]]
            yield name, [[compiler, *way, *tail] for tail in tails for way in ways]
            continue
        for tail in (["-c", "unit.c", "-o", "unit.o"], ["unit.c"]):
            yield name, [[compiler, *way, *tail] for way in ways]
