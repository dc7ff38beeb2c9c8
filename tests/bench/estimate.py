#!/usr/bin/env python3
"""Compares `buildguardctl estimate` with real reruns, and times it on a large build.

    tests/bench/estimate.py BUILD_DIR [PART]...

Each build runs once with no history, and is estimated from that journal. It then runs again, with
that history, on half and three times the memory and on half and twice the CPUs. Needs root and
cgroup v1. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import race
from harness import CPUS, GOOGLETEST, TESTS_DIR, Bench, wall_and_cpu_s

MODEL_TARGET_PERCENT, REAL_TARGET_PERCENT, TABLE_TARGET_S = 15, 20, 10
LARGE_JOBS = 10_000


def run_limited(command, limit_kib, folder, environment):
    limited = [TESTS_DIR / "lab/limited", f"{limit_kib}K", *command]
    run = subprocess.run(limited, cwd=folder, env=environment, capture_output=True, text=True)
    if run.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
    return int(re.findall(r"wall_ms=(\d+)", run.stderr)[-1])


def estimate_ms(bench, state_dir, limit_kib, cpus):
    command = [bench.build_dir / "bin/buildguardctl", "estimate", f"--state-dir={state_dir}"]
    sizes = [f"--memory={limit_kib}K", f"--cpus={cpus}"]
    answer = subprocess.check_output([*command, *sizes, "--json"])
    return json.loads(answer)["estimates"][0]["wall_ms"]


def compare(bench, name, build, own, others, target_percent):
    """build takes KiB, CPUs and an environment, and gives the wall time."""
    first = bench.environment(f"{name}-{own[1]}")
    first_state = first["BUILDGUARD_STATE_DIR"]
    build(*own, first)
    for label, machine in others.items():
        again = bench.environment(f"{name}-{label.replace(' ', '-')}")
        subprocess.run(["cp", "-r", first_state, again["BUILDGUARD_STATE_DIR"]], check=True)
        real_ms, estimated_ms = build(*machine, again), estimate_ms(bench, first_state, *machine)
        error_percent = 100 * (estimated_ms / real_ms - 1)
        detail = (
            f"{error_percent:+.0f}%: {estimated_ms / 1000:.1f} s for {real_ms / 1000:.1f} s, "
            f"load {os.getloadavg()[0]:.1f}"
        )
        bench.report(f"{name}, {label}", abs(error_percent), target_percent, "%", detail)


def other_memory(limit_kib, cpus):
    return {"half the memory": (limit_kib // 2, cpus), "3x the memory": (limit_kib * 3, cpus)}


def measure_model(bench, name):
    workload, cores, gib = race.SCENARIOS[name]
    jobs, limit_kib = race.make_jobs(workload, 1), (gib << 20) // race.MEMORY_SCALE
    folder = bench.scratch / name
    folder.mkdir()
    race.write_sources(folder, jobs)
    race.write_ninja_file(folder / "build.ninja", jobs, {})

    def build(kib, cpus, environment):
        for stale in [*folder.glob("unit*.o*"), *folder.glob(".ninja_*")]:
            stale.unlink()
        settings = [f"--cpus={cpus}", f"--job-memory={6144 // race.MEMORY_SCALE}M"]
        command = [bench.buildguard, *settings, "sh", "-c", 'exec ninja -j"$MAX_JOBS"']
        return run_limited(command, kib, folder, environment)

    others = other_memory(limit_kib, cores) | {
        "half the CPUs": (limit_kib, cores // 2),
        "2x the CPUs": (limit_kib, cores * 2),
    }
    compare(bench, name, build, (limit_kib, cores), others, MODEL_TARGET_PERCENT)


def measure_real(bench, name, script, limit_mib):
    """There may be no more CPUs to try, so twice the CPUs is estimated from a build on half."""
    folder = bench.scratch / name

    def build(kib, cpus, environment):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cpus]))
        command = ["taskset", "-c", allowed, bench.buildguard, "sh", "-ec", script]
        return run_limited(command, kib, folder, environment)

    whole, half = (limit_mib << 10, CPUS), (limit_mib << 10, CPUS // 2)
    others = other_memory(*whole) | {"half the CPUs": half}
    compare(bench, name, build, whole, others, REAL_TARGET_PERCENT)
    compare(bench, name, build, half, {"2x the CPUs": whole}, REAL_TARGET_PERCENT)


def measure_googletest(bench):
    script = f"cmake -G Ninja {GOOGLETEST.parent} -DBUILD_GMOCK=0 -Dgtest_build_samples=1"
    measure_real(bench, "googletest", f"{script}; ninja", 640)


def measure_buildguard(bench):
    """This project: a configure script, a hundred small C files, and links."""
    source = bench.scratch / "source"
    distdir = ["make", "-s", "-C", bench.build_dir, "distdir", f"distdir={source}"]
    subprocess.run(distdir, check=True, stdout=subprocess.DEVNULL)
    measure_real(bench, "buildguard", f'{source}/configure; make -j"$(($(nproc) + 1))"', 256)


def write_large_journal(state_dir, cpus):
    """C++ files of very unequal sizes under ninja, and a link after every thousand."""
    rng, records = random.Random(1), []
    free_ms = [1_800_000_000_000] * (cpus + 2)
    for job in range(LARGE_JOBS):
        is_link = job % 1000 == 999
        work_ms = int(rng.lognormvariate(8, 1)) + 50
        peak_kib = int(min(work_ms, 40_000) * rng.uniform(40, 100)) + 30_000
        start_ms = (max if is_link else min)(free_ms) + 5
        end_ms = start_ms + work_ms
        free_ms[free_ms.index(min(free_ms))] = end_ms
        free_ms = [end_ms] * len(free_ms) if is_link else free_ms
        head = {"v": 1, "event": "end", "build": "large", "job": str(job), "time_ms": end_ms}
        records.append(
            head
            | {"file": f"unit{job}.cpp", "outcome": "ok", "limit_bytes": cpus << 29, "cpus": cpus}
            | {"run_ms": work_ms, "work_ms": work_ms, "cpu_ms": work_ms * 9 // 10}
            | {"curve_kib": " ".join(str(peak_kib * (i + 4) // 19) for i in range(16))}
        )
    state_dir.mkdir()
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    (state_dir / "journal.jsonl").write_text("".join(lines))


def measure_table(bench):
    for cpus in (4, 16, 64):
        state_dir = bench.scratch / f"large-{cpus}"
        write_large_journal(state_dir, cpus)
        command = [bench.build_dir / "bin/buildguardctl", "estimate", "--state-dir", state_dir]
        wall_s, cpu_s = wall_and_cpu_s(command)
        label = f"25 machines for {LARGE_JOBS} jobs, around {cpus} CPUs"
        bench.report(label, wall_s, TABLE_TARGET_S, " s", f"CPU time {cpu_s:.1f} s")


PARTS = {name: lambda bench, name=name: measure_model(bench, name) for name in race.SCENARIOS} | {
    "googletest": measure_googletest,
    "buildguard": measure_buildguard,
    "table": measure_table,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build_dir")
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    parser.add_argument("--keep", metavar="DIR", help="work in this new directory, and leave it")
    options = parser.parse_args()
    for name in set(options.parts) - set(PARTS):
        parser.error(f"no part is named {name}")
    with tempfile.TemporaryDirectory(prefix="estimate.") as scratch:
        bench = Bench(options.build_dir, Path(options.keep or scratch).resolve())
        bench.scratch.mkdir(exist_ok=not options.keep)
        for name in options.parts or PARTS:
            PARTS[name](bench)
    return bool(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
