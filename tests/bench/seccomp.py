#!/usr/bin/env python3
"""Measures --seccomp against the preload alone, on a real C++ build and on bare execs.

    tests/bench/seccomp.py [BUILD_DIR]

The build is Debian's googletest sources under ninja, one job for each CPU, with no memory pressure.
Each way of running it starts without history, and the order is rotated between rounds.
Target: within 1.05x of the preload. Exits with 1 if that is missed.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from harness import CPUS, GOOGLETEST, TESTS_DIR, wall_and_cpu_s

UNITS = ["gtest-port", "gtest-death-test", "gtest-filepath", "gtest-matchers"]
UNITS += ["gtest-printers", "gtest-test-part", "gtest-typed-test", "gtest_main"]
EXECS = 1000
TARGET = 1.05
WAYS = {
    "preload": [],
    "--seccomp, jobs gated by the shim": ["--seccomp"],
    "--seccomp, jobs gated by the listener": ["--seccomp", "env", "-i", "PATH=" + os.defpath],
}


def write_manifest(work):
    lines = ["rule cxx", f"  command = g++ -I{GOOGLETEST} -I{GOOGLETEST}/include -c $in -o $out"]
    lines += [f"build {unit}.o: cxx {GOOGLETEST}/src/{unit}.cc" for unit in UNITS]
    (work / "build.ninja").write_text("\n".join(lines) + "\n")


def timed(command, work):
    wall_s, cpu_s = wall_and_cpu_s(command, cwd=work)
    return {"wall": wall_s, "CPU": cpu_s}


def time_build(buildguard, way):
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        write_manifest(work)
        guard = [buildguard, "--quiet", "--state-dir", work, "--runtime-dir", work]
        seconds = timed([*guard, *way, "ninja", f"-j{CPUS}"], work)
        lines = (work / "journal.jsonl").read_text().splitlines()
        gated = sum(json.loads(line)["event"] == "start" for line in lines)
        if gated != len(UNITS):
            sys.exit(f"{gated} jobs were gated, not {len(UNITS)}")
        return seconds


def exec_cost_us(buildguard):
    loop = ["sh", "-c", f"for i in $(seq {EXECS}); do /bin/true; done"]
    costs = [
        timed([buildguard, "--quiet", "--seccomp", *loop], "/")["wall"]
        - timed([buildguard, "--quiet", *loop], "/")["wall"]
        for _ in range(3)
    ]
    return statistics.median(costs) / EXECS * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build_dir", nargs="?", type=Path, default=TESTS_DIR.parent / "build")
    parser.add_argument("--rounds", type=int, default=6)
    arguments = parser.parse_args()
    if not GOOGLETEST.is_dir():
        sys.exit(f"{GOOGLETEST} is missing (Debian: googletest)")
    buildguard = arguments.build_dir.resolve() / "bin/buildguard"

    time_build(buildguard, [])  # warms the page cache
    names = list(WAYS)
    seconds = {name: [] for name in names}
    for _ in range(arguments.rounds):
        for name in names:
            seconds[name].append(time_build(buildguard, WAYS[name]))
        names.append(names.pop(0))

    medians = {}
    for clock in ("wall", "CPU"):
        for name, runs in seconds.items():
            pairs = zip(runs, seconds["preload"], strict=True)
            ratios = [run[clock] / base[clock] for run, base in pairs]
            medians[name, clock] = statistics.median(ratios)
            print(
                f"{clock:4} {name:38} {statistics.median(run[clock] for run in runs):5.2f} s"
                f"  {medians[name, clock]:.3f}x ({min(ratios):.2f} to {max(ratios):.2f})"
            )
    print(f"each exec takes {exec_cost_us(buildguard):.0f} microseconds longer")
    return any(medians[name, "wall"] > TARGET for name in WAYS)


if __name__ == "__main__":
    sys.exit(main())
