#!/usr/bin/env python3
"""Measures buildguardctl: how long `report` takes on large journals, and what `watch` costs.

    tests/bench/ctl.py [BUILD_DIR]

Targets: under 2 s for one build of 100,000 jobs, growing linearly; under 1% of a core for `watch`.
Exits with 1 if one is missed.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import TESTS_DIR, Bench, children_cpu_s, wall_and_cpu_s

RUNS = 5
WATCH_SECONDS = 20
WATCHED_JOBS = 64


def journal_records(job_count):
    """One build on 64 slots, in which a third of the jobs wait."""
    rng = random.Random(1)
    free_ms = [1_800_000_000_000] * 64
    for job in range(job_count):
        wait_ms = rng.randrange(3000) if job % 3 == 0 else 0
        run_ms, peak_kib = rng.randrange(200, 9000), rng.randrange(20_000, 900_000)
        start_ms = free_ms[job % 64] + wait_ms
        free_ms[job % 64] = start_ms + run_ms
        common = {
            "compiler": "g++",
            "file": f"../src/module{job % 400}/unit{job}.cpp",
            "wait_ms": wait_ms,
            "limit_bytes": 32 << 30,
            "source": "cgroup-v2",
        }
        ending = {
            "outcome": "ok",
            "status": 0,
            "restarts": 0,
            "run_ms": run_ms,
            "peak_bytes": peak_kib << 10,
            "curve_kib": " ".join(str(peak_kib * (i + 1) // 16) for i in range(16)),
        }
        for event, time_ms, members in (
            ("start", start_ms, {"dir": "/src/project/build"}),
            ("end", start_ms + run_ms, ending),
        ):
            head = {"v": 1, "event": event, "build": "bench", "job": f"{job:08x}"}
            yield head | {"time_ms": time_ms} | common | members


def write_journal(state_dir, job_count):
    records = sorted(journal_records(job_count), key=lambda record: record["time_ms"])
    with open(state_dir / "journal.jsonl", "w") as journal:
        journal.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def median_seconds(command):
    walls, cpus = zip(*(wall_and_cpu_s(command) for _ in range(RUNS)), strict=True)
    return statistics.median(walls), statistics.median(cpus)


def measure_report(ctl, scratch):
    report = [ctl, "report", "--state-dir", scratch]
    page = scratch / "report.html"
    slowest = {}
    for job_count in (25_000, 100_000, 200_000):
        write_journal(scratch, job_count)
        build = json.loads(subprocess.check_output([*report, "--json"]))["build"]
        assert build["outcomes"]["ok"] == job_count
        text, text_cpu = median_seconds(report)
        html, html_cpu = median_seconds([*report, "--html", page])
        slowest[job_count] = max(text, html)
        print(
            f"report, {job_count:6} jobs ({(scratch / 'journal.jsonl').stat().st_size >> 20} MiB): "
            f"{text:.2f} s (CPU {text_cpu:.2f}), with --html {html:.2f} s (CPU {html_cpu:.2f}) "
            f"for a page of {page.stat().st_size >> 10} KiB"
        )
    growth = (slowest[200_000] / 200_000) / (slowest[25_000] / 25_000)
    print(f"report, time per job at 200,000 over that at 25,000: {growth:.2f}")
    return slowest[100_000] < 2 and growth < 1.5


def measure_watch(ctl, label, expected, environment):
    command = [ctl, "watch", "--count", str(WATCH_SECONDS)]
    cpu, start = children_cpu_s(), time.perf_counter()
    output = subprocess.check_output(command, env=environment, text=True)
    percent = 100 * (children_cpu_s() - cpu) / (time.perf_counter() - start)
    assert expected in output, output
    print(f"watch, {label}: {percent:.2f}% of a core")
    return percent < 1


def start_sleeping_jobs(build_dir, scratch, environment):
    compiler = scratch / "sleepy-cc"
    compiler.write_text("#!/bin/sh\nexec sleep 600\n")
    compiler.chmod(0o755)
    (scratch / "unit.c").touch()
    gated = [build_dir / "bin/buildguard", "--job-memory=8M", "--compiler=sleepy-cc", compiler]
    return [
        subprocess.Popen([*gated, "-c", "unit.c", "-o", f"{job}.o"], cwd=scratch, env=environment)
        for job in range(WATCHED_JOBS)
    ]


def measure_busy_watch(build_dir, scratch, environment):
    mock = TESTS_DIR / "lab/mock-nvml.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", mock, "-o", scratch / "libnvidia-ml.so.1"], check=True
    )
    jobs = start_sleeping_jobs(build_dir, scratch, environment)
    try:
        return measure_watch(
            build_dir / "bin/buildguardctl",
            f"{WATCHED_JOBS} jobs and 2 mock GPUs",
            f"{WATCHED_JOBS} running",
            environment | {"LD_LIBRARY_PATH": str(scratch), "MOCK_NVML": "two"},
        )
    finally:
        for job in jobs:
            job.terminate()
        for job in jobs:
            job.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build_dir", nargs="?", type=Path, default=TESTS_DIR.parent / "build")
    build_dir = parser.parse_args().build_dir.resolve()
    ctl = build_dir / "bin/buildguardctl"
    with tempfile.TemporaryDirectory() as name:
        environment = Bench(build_dir, name).environment("watch")
        met = [
            measure_report(ctl, Path(name)),
            measure_watch(ctl, "idle", "RAM", environment),
            measure_busy_watch(build_dir, Path(name), environment),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
