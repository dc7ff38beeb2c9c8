#!/usr/bin/env python3
"""Switch off each rule of the policy in turn, and print what that costs in the simulator.

A rule is switched off by an edit to a copy of src/policy. It earns its place if, without it, the
kernel kills a job, tests/sim/properties fails, or one kind of build takes 2% longer. The run fails
if a rule earns nothing and is not in KEPT, or if a constant is in none of the tables below.
Run it with `make bench-ablation`, which supplies the commands to compile and link.
"""

import argparse
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[2]
POLICY_DIR = SOURCE_DIR / "src" / "policy"
LEAST_COST = 1.02

HELD_OUT = [
    f"random-{kind}"
    for kind in ("model", "real", "stages", "spare", "small", "light", "flags", "late", "flat")
]
# Each of these two counts as one kind of build.
GROUPS = {
    "architectures": [
        "attention-server",
        "attention-desktop",
        "attention-runner",
        "fp4-few",
        "one-file",
    ],
    "scale models": ["fp4-server", "fp4-desktop", "fp4-small", "kernels", "mixed-cxx"],
}

# A constant, and a value at which it has no effect.
CONSTANTS = {
    "LIMIT_SHARE": "1",
    "LEAST_SHARE": "0",
    "RECORD_WEIGHT": "1",
    "GUESS_WEIGHT": "1",
    "TOLERANCE": "1000",
    "UNSEEN_GROWTH": "1",
    "DEVIATIONS": "0",
    "GAIN_FACTOR": "0",
    "NEGLIGIBLE_SHARE": "0",
    "SPARE_FACTOR": "AMPLE_FACTOR",
    "AMPLE_FACTOR": "1",
    "ARRIVAL_MS": "0",
    "IDLE_CPU": "0",
    "FLAT_UNEVENNESS": "-1",
    "EXEMPT_GAPS": "1e9F",
    "GROWING_FACTOR": "0",
    "REACTION_MS": "0",
    "WAKEUPS_TO_EVICT": "0",
    "SUSTAINED_MS": "1",
    "EXIT_BYTES_PER_MS": "GIB",
    "LATE_EXIT_FACTOR": "0",
}

# A rule with no such constant: a piece of its code, and what takes its place.
RULES = {
    "Curves, not peaks alone": ("RESTARTABLE) {\n        fore", "RESTARTABLE & 0) {\n        fore"),
    "Finished siblings": ("if (siblings->family) {", "if (0) {"),
    "The furthest running sibling": ("if (siblings->furthest) {", "if (0) {"),
    "An evicted attempt": ("progress_ms[i] < (float)job->attempted.duration_ms", "weight < 0"),
    "Siblings lower the guess": ("count = (float)siblings->finished_count", "count = 0"),
    "So do jobs of the same compiler": ("view->families[i].compiler_key == compiler_key", "0"),
    "Longest first": ("count > 0 && is_longer", "0 && is_longer"),
    "Largest source first": ("a->source_bytes > b->source_bytes", "0"),
    "No start on busy CPUs": ("return is_risky &&", "return 0 &&"),
    "Gaps between starts": ("? (uint64_t)area : 0", "? 0 : 0"),
    "A first job's head start": ("else if (awaits_sibling(", "else if (0 && awaits_sibling("),
    "Doubt of freed memory": ("= bytes - capacity->confirmed_bytes", "= 0"),
    "The last to start is evicted": ("&& may_restart_oldest(oldest)", "&& 0"),
}

# Any change sends a build down another path. This one shows how much that alone can seem to cost.
NOISE = ("Nothing (noise)", "#define TOLERANCE .*", r"\g<0> * 1.01F")

# Rules that stay though they earn too little here, and why.
KEPT = {
    "An evicted attempt": "it is the only record of a job that outgrew its history",
    "Longest first": "without it a long job that comes last runs alone",
    "Largest source first": "the scale models lose most without it on a first build",
    "The last to start is evicted": "it keeps repeated work down when jobs grow fast",
    "LEAST_SHARE": "tiny files would let any number of heavy ones start",
    "RECORD_WEIGHT": "the guess would outweigh the records of tiny jobs",
    "NEGLIGIBLE_SHARE": "another build's quick jobs would wait for a later shortage",
    "AMPLE_FACTOR": "the scale models lose most without it on a first build",
    "FLAT_UNEVENNESS": "links and tasks would be paced for nothing",
    "EXIT_BYTES_PER_MS": "a job of many GiB exits more slowly than these do",
}

# Constants that the simulator cannot judge, by the reason.
NOT_JUDGED = {
    "they describe real compilers": "HEAVY_SHARE USUAL_SHARE LIGHT_SHARE BYTES_PER_SOURCE_BYTE",
    "they bound the gate's own cost": """FORECAST_MOMENTS MAX_CANDIDATES MIN_ADMISSION_MS
        MAX_ADMISSION_MS ADMISSION_INTERVAL_DIVISOR MIN_INTERVAL_MS MAX_INTERVAL_MS
        MAX_SAMPLES_PER_MS MAX_PROBES SIBLING_SLOTS POLICY_MAX_JOBS POLICY_MAX_FAMILIES
        POLICY_MAX_BUDGETS MACHINE_BUDGET""",
    "they are part of a rule above": """LEAD_FACTOR LEAST_GROWTH_MS LEAST_LIMIT_SHARE MAX_LAG_MS
        LAG_MEMORY_MS GROWTH_WINDOW_MS SUSTAINED_WINDOW_MS""",
    "they are promises, which tests/sim/properties checks": "MAX_PASSES",
    "it has no tasks or sleeping jobs": """UNRESTARTABLE_FACTOR TASK_LIMIT_SHARE TASK_REST_MS
        TASK_SETTLE_MS TASK_LIKENESS_FACTOR TASK_TRUSTED_SIBLINGS RESTING_LIMIT_SHARE
        TASK_ROOM_DIVISOR PATIENCE_MS LAST_RESERVE_DIVISOR""",
    "it has no process ids or memory pressure": """JOB_PIDS HEAVY_JOB_PIDS STALL_SHARE
        STALL_WINDOW_MS INFERRED_LIMIT_SHARE INFERRED_LIMIT_PERIOD_MS INFERRED_LIMIT_PERIODS""",
}
SIMULATED = [
    "admission",
    "budget",
    "eviction",
    "forecast",
    "guess",
    "pacing",
    "policy",
    "siblings",
    "trends",
]


def list_edits():
    """Each rule's name, a pattern that matches once in src/policy, and its replacement."""
    rules = [(name, re.escape(old), new) for name, (old, new) in RULES.items()]
    return rules + [
        (name, rf"#define {name} .*", f"#define {name} ({value})")
        for name, value in CONSTANTS.items()
    ]


def check_tables(edits):
    texts = {path: path.read_text() for path in POLICY_DIR.glob("*.[ch]")}
    for name, pattern, _ in edits:
        if sum(len(re.findall(pattern, text)) for text in texts.values()) != 1:
            sys.exit(f"{name}: its code is not in src/policy exactly once")
    listed = set(CONSTANTS).union(*(names.split() for names in NOT_JUDGED.values()))
    for path, text in texts.items():
        unlisted = set(re.findall(r"#define (\w+)", text)) - listed
        if unlisted and path.stem in SIMULATED:
            sys.exit(f"{path.name}: add to this script's tables: {', '.join(sorted(unlisted))}")


def build(options, scratch, pattern, replacement):
    policy_dir = shutil.copytree(POLICY_DIR, scratch / "policy")
    for path in policy_dir.glob("*.[ch]"):
        path.write_text(re.sub(pattern, replacement, path.read_text()))
    compiler = shlex.split(options.compile)
    sources = [f"-iquote{scratch}", *policy_dir.glob("*.c")]
    subprocess.run([*compiler, *sources, "-w", "-r", "-o", scratch / "policy.o"], check=True)
    for program in ("simulate", "properties"):
        objects = [f"tests/sim/{program}.o", scratch / "policy.o", *shlex.split(options.link)]
        subprocess.run([*compiler, *objects, "-o", scratch / program], check=True)


def measure(options, pattern, replacement):
    """Each scenario's times (cold, warm, stale), and whether the policy is unsafe."""
    scenarios = HELD_OUT + [name for names in GROUPS.values() for name in names]
    how = {"cwd": SOURCE_DIR, "capture_output": True, "text": True}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        build(options, scratch, pattern, replacement)
        flags = ["--over-bound", f"--seeds={options.seeds}"]
        table = subprocess.run([scratch / "simulate", *flags, *scenarios], **how).stdout
        properties = subprocess.run([scratch / "properties"], **how)
    rows = [[cell.split()[0] for cell in line.split("|")] for line in table.splitlines()[2:]]
    kills = sum(int(row[4]) for row in rows)
    harm = f"{kills} kills" if kills else "properties fails" if properties.returncode else ""
    return {row[0]: [float(cell) for cell in row[1:4]] for row in rows}, harm


def cost(times, usual, scenarios, histories=range(3)):
    return statistics.geometric_mean(
        times[name][i] / usual[name][i] for name in scenarios for i in histories
    )


def report(name, times, harm, usual):
    """Prints a row, and returns whether the rule may stay."""
    kinds = {name: [name] for name in HELD_OUT} | GROUPS
    costs = {kind: cost(times, usual, scenarios) for kind, scenarios in kinds.items()}
    worst = max(costs, key=costs.get)
    verdict = harm
    if not harm and costs[worst] < LEAST_COST and name != NOISE[0]:
        verdict = f"earns little; kept, as {KEPT[name]}" if name in KEPT else "EARNS NOTHING"
    cold, warm = (cost(times, usual, HELD_OUT, [i]) - 1 for i in (0, 1))
    most = f"{costs[worst] - 1:+.1%} on {worst}"
    print(f"| {name} | {cold:+.1%} | {warm:+.1%} | {most} | {verdict} |", flush=True)
    return verdict != "EARNS NOTHING"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--compile", required=True, help="the compiler and its flags")
    parser.add_argument("--link", required=True, help="what a unit test is linked with")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("names", nargs="*", help="only the rules whose names contain one of these")
    options = parser.parse_args()
    edits = list_edits()
    check_tables(edits)
    edits = [edit for edit in edits if any(name in edit[0] for name in options.names or [""])]
    usual, harm = measure(options, "^", "")
    if harm:
        sys.exit(f"with every rule on: {harm}")
    print("| Without | Held out, cold | Warm | Most | Note |\n|---|---|---|---|---|", flush=True)
    report(NOISE[0], *measure(options, *NOISE[1:]), usual)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(lambda edit: measure(options, *edit[1:]), edits)
        earned = [
            report(edit[0], *result, usual) for edit, result in zip(edits, results, strict=True)
        ]
    sys.exit(not all(earned))


if __name__ == "__main__":
    main()
