#!/usr/bin/env python3
"""Races buildguard against -j1 on real compilers, under limits at which only -j1 is safe.

Needs root and cgroup v1. `cxx` needs `./bootstrap packages bench`; `cutlass` needs nvcc, and
CUTLASS_INCLUDE naming the headers of CUTLASS 4.3. Exits with 1 if a target is missed.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import TESTS_DIR, Bench, journal_ends

WORKLOADS_DIR = TESTS_DIR / "bench" / "workloads"
LIMITS = {"cutlass": "2G", "cxx": "4G"}


@dataclass
class Run:
    passed: bool
    wall_s: float
    oom_kills: int
    digests: dict[Path, str]


def prepare(name, folder):
    if name == "cutlass":
        shutil.copytree(WORKLOADS_DIR / name, folder)
    else:
        configure = ["cmake", "-GNinja", "-S", WORKLOADS_DIR / name, "-B", folder]
        subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)


def build(folder, limit, command, environment):
    # ninja's log goes too, since later versions order their jobs by it.
    for stale in [*folder.rglob("*.o"), *folder.glob(".ninja_*")]:
        stale.unlink()
    limited = [TESTS_DIR / "lab" / "limited", limit, *command]
    done = subprocess.run(limited, cwd=folder, env=environment, capture_output=True, text=True)
    figures = re.search(r"wall_ms=(\d+) .*oom_kills=(\d+)", done.stderr)
    if not figures:
        sys.exit(f"no memory limit could be set: {done.stderr}")
    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.rglob("*.o")}
    return Run(done.returncode == 0, int(figures[1]) / 1000, int(figures[2]), digests)


def race(bench, name):
    folder, limit, environment = bench.scratch / name, LIMITS[name], bench.environment(name)
    prepare(name, folder)
    unguarded = build(folder, limit, ["ninja", "-j8"], environment)
    outcome = "passed" if unguarded.passed else f"failed, with {unguarded.oom_kills} kernel kills"
    serial = build(folder, limit, ["ninja", "-j1"], environment)
    if not serial.passed:
        sys.exit(f"{name} does not build even with -j1")
    print(f"{name} at {limit}: unguarded -j8 {outcome}; -j1 took {serial.wall_s:.1f} s", flush=True)
    earlier_count = 0
    for label, target in (("cold", 1.0), ("warm", 0.9)):
        # As between real builds, only the history carries over.
        shutil.rmtree(environment["BUILDGUARD_RUNTIME_DIR"], ignore_errors=True)
        run = build(folder, limit, [bench.buildguard, "ninja", "-j8"], environment)
        if not run.passed:
            sys.exit(f"{name} failed under buildguard")
        jobs = journal_ends(environment)[earlier_count:]
        earlier_count += len(jobs)
        detail = f"{run.wall_s:.1f} s, {sum(job['restarts'] for job in jobs)} restarts"
        bench.report(
            f"  guarded -j8, {label} / -j1", run.wall_s / serial.wall_s, target, "x", detail
        )
        bench.report("    kernel kills", run.oom_kills, 0, "")
        if name != "cutlass":  # nvcc's objects differ from run to run anyway
            differing = sum(run.digests.get(path) != d for path, d in serial.digests.items())
            bench.report("    objects that differ from -j1's", differing, 0, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir")
    parser.add_argument("workloads", nargs="*", help=f"default: {' '.join(LIMITS)}")
    options = parser.parse_args()
    names = options.workloads or list(LIMITS)
    if "cutlass" in names and not (shutil.which("nvcc") and os.environ.get("CUTLASS_INCLUDE")):
        parser.error("cutlass needs nvcc on PATH, and CUTLASS_INCLUDE")
    with tempfile.TemporaryDirectory(prefix="real.") as scratch:
        bench = Bench(options.build_dir, scratch)
        for name in names:
            race(bench, name)
    return int(bool(bench.missed))


if __name__ == "__main__":
    sys.exit(main())
