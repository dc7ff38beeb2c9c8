#!/usr/bin/env python3
"""Race buildguard on scale models of CUDA builds for several architectures, as wheels are built.

The scale is that of race.py, but each unit runs a stage for each architecture, $NVCC_THREADS at a
time, or 4 as flash-attn does. Needs root and cgroup v1. The contenders:

  best pair    the fastest MAX_JOBS and NVCC_THREADS that are safe, found with hindsight
  cold, warm   ninja -j"$MAX_JOBS" under buildguard, as pip runs it, without and with history
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import race  # noqa: E402

ARCHITECTURES = [80, 90, 100, 120, 86, 89]
ATTENTION = [("cutlass-sm90", 10, "nvcc", "-DBWD"), ("cutlass-sm80", 14, "nvcc", "-DFWD")]
# name: (workload, architectures, cores, GiB)
SCENARIOS = {
    "attention-server": (ATTENTION, 4, 64, 256),
    "attention-desktop": (ATTENTION, 4, 16, 16),
    "attention-runner": (ATTENTION[:1], 4, 4, 5),
    "fp4-few": ([("cutlass-fp4", 5, "nvcc", "-DFP4")], 3, 32, 48),
    "one-file": ([("cutlass-sm90", 1, "nvcc", "-DBWD")], 6, 16, 32),
}


def best_pair(jobs, architectures, cores, limit_kib):
    choices = []
    for threads in range(1, min(architectures, cores) + 1):
        waves = [min(threads, architectures - first) for first in range(0, architectures, threads)]
        units = [
            race.Job(
                "nvcc",
                "",
                [wave * (kib + race.JOB_OVERHEAD_KIB) for wave in waves for kib in job.kib],
            )
            for job in jobs
        ]
        count = race.best_count(units, cores // threads, limit_kib)
        choices.append((race.fixed_count_steps(units, count, limit_kib), count, threads))
    return min(choices)[1:]


def write_build(folder, jobs, architectures):
    stand_in = race.TESTS / "lab/replay-nvcc.c"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", folder / "nvcc", stand_in], check=True)
    shutil.copy(folder / "nvcc", folder / "cicc")
    targets = " ".join(
        f"-gencode arch=compute_{number},code=sm_{number}"
        for number in ARCHITECTURES[:architectures]
    )
    threads = "--threads $${NVCC_THREADS:-4}"
    lines = ["rule cc", f"  command = {folder}/nvcc $flag {targets} {threads} -c $in -o $out"]
    for number, job in enumerate(jobs):
        source = race.source_name(number, job)
        (folder / source).write_text("".join(f"{kib}\n" for kib in [race.STEP_MS, *job.kib]))
        lines += [f"build unit{number:03}.o: cc {source}", f"  flag = {job.flag}"]
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")


def contest(name, seed, guard):
    workload, architectures, cores, gib = SCENARIOS[name]
    jobs, limit_kib = race.make_jobs(workload, seed), gib * 1024 * 1024 // race.MEMORY_SCALE
    count, threads = best_pair(jobs, architectures, cores, limit_kib)
    print(
        f"{name}, seed {seed}: {len(jobs)} units x {architectures}, {cores} cores, {gib} GiB; "
        f"best -j{count} with {threads} threads"
    )
    guarded = [*guard, "--cpus", str(cores)]
    prefixes = {
        "best pair": [f"MAX_JOBS={count}", f"NVCC_THREADS={threads}"],
        "cold": guarded,
        "warm": guarded,
    }
    # What all the stages of a unit replay together.
    wholes = [race.Job(job.compiler, job.flag, job.kib * architectures) for job in jobs]
    results = {}
    with tempfile.TemporaryDirectory(prefix="race.") as scratch:
        write_build(Path(scratch), jobs, architectures)
        for label, prefix in prefixes.items():
            command = ["env", f"REPLAY_CORES={cores}", *prefix]
            command += ["sh", "-c", 'exec ninja -j"$MAX_JOBS"']
            result = results[label] = race.run_build(Path(scratch), wholes, limit_kib, command)
            if result.passed and results["best pair"].passed:
                result.ratio = result.seconds / results["best pair"].seconds
            print(f"  {label:12}{result}", flush=True)
    return results


def print_summary(contests):
    print("\nSeveral architectures: wall time over that of the best fixed pair\n")
    print("| Scenario | Cold | Warm | Worst | OOM kills |")
    print("|---|---|---|---|---|")
    names = dict.fromkeys(name for name, _ in contests)
    for row, included in [*((name, [name]) for name in names), ("Geometric mean", names)]:
        chosen = [results for (name, _), results in contests.items() if name in included]
        cold, warm = ([results[label] for results in chosen] for label in ("cold", "warm"))
        if not all(result.ratio for result in cold + warm):
            print(f"| {row} | failed | | | |")
            continue
        means = (statistics.geometric_mean(r.ratio for r in runs) for runs in (cold, warm))
        print(
            f"| {row} | {' | '.join(f'{mean:.2f}' for mean in means)} "
            f"| {max(result.ratio for result in cold + warm):.2f} "
            f"| {sum(result.oom_kills for result in cold + warm)} |"
        )


def main():
    keep = {"action": "store_true", "help": "with --nvcc-threads keep"}
    options = race.parse_options(__doc__, SCENARIOS, {"--keep": keep})
    guard = [options.buildguard, *(["--nvcc-threads", "keep"] if options.keep else [])]
    contests = {
        (name, seed): contest(name, seed, guard)
        for seed in options.seed or [1]
        for name in options.scenarios or SCENARIOS
    }
    print_summary(contests)
    results = [result for results in contests.values() for result in results.values()]
    return int(any(not result.passed or result.oom_kills for result in results))


if __name__ == "__main__":
    sys.exit(main())
