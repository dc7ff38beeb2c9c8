#!/usr/bin/env python3
"""Race buildguard against other ways to fit a build into memory, on scale models of large builds.

Each job replays a recorded compiler's memory under a real kernel limit and real ninja, with memory
divided by 32 and time by 15. Jobs sleep instead of computing, so -j stands for cores. Needs root
and cgroup v1. The contenders:

  best -j      the fastest count below the first unsafe one, found with hindsight
  no guard     one job for each core
  formula      one job for each 6 GiB, at most 8
  peaks        every job reserves its true peak while it runs; the first that fits starts
  cold, warm   ninja -j"$MAX_JOBS" under buildguard, as pip runs it, without and with history
  clairvoyant  computed: a schedule that knows every curve and costs no time itself
"""

import argparse
import itertools
import json
import math
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
MEMORY_SCALE, STEP_MS, SAMPLES_PER_STEP = 32, 50, 3
JOB_OVERHEAD_KIB = 1024  # a shell, a driver and their page tables
NINJA_KIB = 4096
RESERVE_SHARE = 0.05
CONTENDERS = ["best -j", "no guard", "formula", "peaks", "cold", "warm", "clairvoyant"]

# (curve, copies, compiler, flag). Jobs that share a flag look like one target.
FP4 = [("flashinfer-fp4-sm120", 18, "nvcc", "-DFP4")]
KERNELS = [
    ("cutlass-fp4", 4, "nvcc", "-DFP4"),
    ("flashinfer-fp4-sm100", 4, "nvcc", "-DFP4"),
    ("cutlass-sm90", 16, "nvcc", "-DGEMM"),
    ("cutlass-sm80", 40, "nvcc", "-DGEMM"),
]
MIXED = [
    ("cgal-mesh", 4, "g++", "-DGEO"),
    ("cgal-union", 6, "g++", "-DGEO"),
    ("cgal-offset", 6, "g++", "-DGEO"),
    ("cgal-hull", 16, "g++", "-DGEO"),
    ("eigen-svd", 8, "g++", "-DMATH"),
    ("gtest-death", 60, "g++", "-DTEST"),
    ("gtest-port", 50, "g++", "-DTEST"),
    ("gtest-sample", 50, "g++", "-DTEST"),
]
# name: (workload, cores, GiB)
SCENARIOS = {
    "fp4-server": (FP4, 96, 85),
    "fp4-desktop": (FP4, 16, 32),
    "fp4-small": (FP4, 16, 16),
    "kernels": (KERNELS, 32, 16),
    "mixed-cxx": (MIXED, 32, 12),
}


@dataclass
class Job:
    compiler: str
    flag: str
    kib: list[int]


@dataclass
class Result:
    passed: bool
    seconds: float
    oom_kills: int = 0
    repeated: float = 0.0
    ratio: float | None = None  # to the best -j

    def __str__(self):
        if not self.passed:
            return f"failed, {self.oom_kills} OOM kills"
        ratio = "" if self.ratio is None else f", {self.ratio:.2f}x"
        return (
            f"{self.seconds:5.1f} s, {self.oom_kills} OOM kills, "
            f"{self.repeated:.0%} repeated{ratio}"
        )


def make_jobs(workload, seed):
    """Copies of each curve, varied in size and length as sibling sources are, and shuffled."""
    rng, jobs = random.Random(seed), []
    for curve, copies, compiler, flag in workload:
        mib = [int(word) for word in (TESTS / "sim/curves" / f"{curve}.txt").read_text().split()]
        for _ in range(copies):
            size = rng.uniform(0.9, 1.05) * 1024 / MEMORY_SCALE
            steps = max(1, round(len(mib) / SAMPLES_PER_STEP * rng.uniform(0.85, 1.15)))
            edges = [len(mib) * i // steps for i in range(steps + 1)]
            spans = zip(edges, edges[1:], strict=False)
            kib = [round(size * max(mib[a : max(b, a + 1)])) for a, b in spans]
            jobs.append(Job(compiler, flag, kib))
    rng.shuffle(jobs)
    return jobs


def fixed_count_steps(jobs, count, limit_kib):
    """The steps that `ninja -jCOUNT` would take, or infinity if it would pass the limit."""
    queue, running, steps = [list(job.kib) for job in jobs], [], 0
    while queue or running:
        while queue and len(running) < count:
            running.append(queue.pop(0))
        if NINJA_KIB + sum(curve.pop(0) + JOB_OVERHEAD_KIB for curve in running) > limit_kib:
            return math.inf
        running = [curve for curve in running if curve]
        steps += 1
    return steps


def best_count(jobs, cores, limit_kib):
    safe = {}
    for count in range(1, cores + 1):
        steps = fixed_count_steps(jobs, count, limit_kib)
        if steps == math.inf:
            break
        safe[count] = steps
    return min(safe, key=safe.get, default=1)


def reserve_peaks(jobs, cores, limit_kib):
    """For each job, those that end before it starts when every job reserves its peak.

    As dependencies they make plain ninja follow that schedule, at no cost for a scheduler.
    """
    peak_kib = [max(job.kib) + JOB_OVERHEAD_KIB for job in jobs]
    queue, ends, ended, after, now = list(range(len(jobs))), {}, [], {}, 0
    while queue:
        for number in queue[: cores - len(ends)]:
            if not ends or NINJA_KIB + sum(peak_kib[n] for n in [*ends, number]) <= limit_kib:
                queue.remove(number)
                ends[number], after[number] = now + len(jobs[number].kib), list(ended)
        first = min(ends, key=ends.get)
        now = ends.pop(first)
        ended.append(first)
    return after


def clairvoyant_steps(jobs, cores, limit_kib):
    """At each step, starts the longest jobs whose true curves fit beside those already started.

    Like the gate, it keeps the reserve free and sees only the jobs that ninja has handed out. A
    cleverer order can do better, so this is a schedule to compare with, not a bound.
    """
    room_kib = limit_kib * (1 - RESERVE_SHARE) - NINJA_KIB
    coming = [[kib + JOB_OVERHEAD_KIB for kib in job.kib] for job in jobs]
    waiting, running, steps = [], [], 0
    while coming or waiting or running:
        while coming and len(waiting) + len(running) < cores:
            waiting.append(coming.pop(0))
        for curve in sorted(waiting, key=len, reverse=True):
            moments = itertools.zip_longest(curve, *running, fillvalue=0)
            if not running or all(sum(moment) <= room_kib for moment in moments):
                waiting.remove(curve)
                running.append(curve)
        running = [curve[1:] for curve in running if len(curve) > 1]
        steps += 1
    return steps


def source_name(number, job):
    return f"unit{number:03}" + (".cu" if job.compiler == "nvcc" else ".cpp")


def write_ninja_file(path, jobs, after):
    lines = ["rule cc", "  command = $cc -O2 $flag -c $in -o $out"]
    for number, job in enumerate(jobs):
        earlier = "".join(f" unit{n:03}.o" for n in after.get(number, []))
        lines += [
            f"build unit{number:03}.o: cc {source_name(number, job)} ||{earlier}",
            f"  cc = {path.parent / job.compiler}",
            f"  flag = {job.flag}",
        ]
    path.write_text("\n".join(lines) + "\n")


def write_sources(folder, jobs):
    stand_in = TESTS / "lab/replay-cc.c"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", folder / "nvcc", stand_in], check=True)
    shutil.copy(folder / "nvcc", folder / "g++")
    for number, job in enumerate(jobs):
        text = "".join(f"{figure}\n" for figure in [STEP_MS, *job.kib])
        (folder / source_name(number, job)).write_text(text)


def run_build(folder, jobs, limit_kib, command):
    for stale in [*folder.glob("unit*.o"), *folder.glob("*.steps"), *folder.glob(".ninja_*")]:
        stale.unlink()
    env = dict(
        os.environ,
        BUILDGUARD_STATE_DIR=str(folder / "state"),
        BUILDGUARD_JOB_MEMORY=f"{6144 // MEMORY_SCALE}M",
    )
    limited = [TESTS / "lab/limited", f"{limit_kib}K", "timeout", "600", *command]
    run = subprocess.run(limited, cwd=folder, env=env, capture_output=True, text=True)
    figures = re.search(r"wall_ms=(\d+) .*oom_kills=(\d+)", run.stderr)
    if not figures:
        sys.exit(f"race: no memory limit could be set: {run.stderr.strip()}")
    objects = [folder / f"unit{number:03}.o" for number in range(len(jobs))]
    correct = all(
        path.exists() and path.read_text() == f"{sum(job.kib)}\n"
        for path, job in zip(objects, jobs, strict=True)
    )
    steps = sum(path.stat().st_size for path in folder.glob("*.steps"))
    repeated = max(0, steps / sum(len(job.kib) for job in jobs) - 1)
    return Result(
        run.returncode == 0 and correct, int(figures[1]) / 1000, int(figures[2]), repeated
    )


def race(name, seed, options):
    workload, cores, gib = SCENARIOS[name]
    jobs, limit_kib = make_jobs(workload, seed), gib * 1024 * 1024 // MEMORY_SCALE
    best, formula = best_count(jobs, cores, limit_kib), max(1, min(cores, gib // 6, 8))
    planned = [options.buildguard, "--cpus", str(cores), "sh", "-c", 'exec ninja -j"$MAX_JOBS"']
    commands = {
        "best -j": ["ninja", f"-j{best}"],
        "no guard": ["ninja", f"-j{cores}"],
        "formula": ["ninja", f"-j{formula}"],
        "peaks": ["ninja", f"-j{cores}", "-f", "peaks.ninja"],
        "cold": planned,
        "warm": planned,
    }
    if options.quick:
        commands = {label: commands[label] for label in ("best -j", "cold", "warm")}
    print(f"{name}, seed {seed}: {len(jobs)} jobs, {cores} cores, {gib} GiB; best -j{best}")
    results = {}
    with tempfile.TemporaryDirectory(prefix="race.") as scratch:
        folder = Path(scratch)
        write_sources(folder, jobs)
        write_ninja_file(folder / "build.ninja", jobs, {})
        write_ninja_file(folder / "peaks.ninja", jobs, reserve_peaks(jobs, cores, limit_kib))
        for label, command in commands.items():
            result = run_build(folder, jobs, limit_kib, command)
            results[label] = result
            if result.passed and results["best -j"].passed:
                result.ratio = result.seconds / results["best -j"].seconds
            print(f"  {label:12}{result}", flush=True)
    # Over the best -j's computed time, since neither then includes the cost of real processes.
    steps = clairvoyant_steps(jobs, cores, limit_kib)
    ratio = steps / fixed_count_steps(jobs, best, limit_kib)
    results["clairvoyant"] = Result(True, steps * STEP_MS / 1000, ratio=ratio)
    print(f"  clairvoyant {results['clairvoyant']}", flush=True)
    return results


def print_summary(races):
    print("\nScale models: wall time over that of the best fixed -j\n")
    print("| Contender | Geometric mean | Worst | Most repeated work | Failed builds | OOM kills |")
    print("|---|---|---|---|---|---|")
    for label in CONTENDERS:
        results = [results[label] for results in races.values() if label in results]
        ratios = [result.ratio for result in results if result.ratio]
        figures = "| |"
        if ratios:
            most = max(result.repeated for result in results)
            figures = f"{statistics.geometric_mean(ratios):.2f} | {max(ratios):.2f} | {most:.0%}"
        if results:
            failed = sum(not result.passed for result in results)
            kills = sum(result.oom_kills for result in results)
            print(f"| {label} | {figures} | {failed} of {len(results)} | {kills} |")


def parse_options(description, scenarios, own_options):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenarios", nargs="*", help=f"default: {' '.join(scenarios)}")
    parser.add_argument("--buildguard", default="buildguard", help="a name on PATH, or a path")
    parser.add_argument("--seed", type=int, action="append", help="repeatable; default: 1")
    for flag, details in own_options.items():
        parser.add_argument(flag, **details)
    options = parser.parse_args()
    for name in options.scenarios:
        if name not in scenarios:
            parser.error(f"no scenario is named {name}")
    program = shutil.which(options.buildguard)
    if not program:
        parser.error(f"cannot run {options.buildguard}")
    options.buildguard = os.path.abspath(program)
    return options


def main():
    own_options = {
        "--quick": {"action": "store_true", "help": "only the best -j, cold and warm"},
        "--json": {"type": Path, "metavar": "FILE", "help": "also write every result here"},
    }
    options = parse_options(__doc__, SCENARIOS, own_options)
    races = {
        (name, seed): race(name, seed, options)
        for seed in options.seed or [1]
        for name in options.scenarios or SCENARIOS
    }
    print_summary(races)
    if options.json:
        rows = [
            {"scenario": name, "seed": seed, "contender": label, **asdict(result)}
            for (name, seed), results in races.items()
            for label, result in results.items()
        ]
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
    guarded = [results[label] for results in races.values() for label in ("cold", "warm")]
    return int(any(not result.passed or result.oom_kills for result in guarded))


if __name__ == "__main__":
    sys.exit(main())
