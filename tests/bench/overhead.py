#!/usr/bin/env python3
"""Measures what buildguard costs when memory is plentiful. Exits with 1 if a target is missed."""

import argparse
import ctypes
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import CPUS, GOOGLETEST, Bench, alternate_walls_s, journal_ends, wall_s

TRUE, ENV, MAKE = (shutil.which(name) for name in ("true", "env", "make"))


def report_ratio(bench, label, target, walls_s):
    """Ratios are taken within each round, so that a drift in the machine's speed cancels."""
    base_ms, own_ms = (statistics.median(times_s) * 1000 for times_s in walls_s)
    ratios = [own_s / base_s for base_s, own_s in zip(*walls_s, strict=True)]
    detail = f"{own_ms:.2f} ms against {base_ms:.2f} ms"
    if len(ratios) > 1:
        low, _, high = statistics.quantiles(ratios)
        detail += f"; quartiles {low:.2f} and {high:.2f}"
    bench.report(label, statistics.median(ratios), target, detail=detail)


def start_up(bench):
    plain = bench.environment("start")
    walls_s = alternate_walls_s([([ENV, TRUE], plain), ([bench.buildguard, TRUE], plain)], 3000)
    report_ratio(bench, "buildguard true / env true", 1.5, walls_s)

    plan = json.loads(subprocess.check_output([bench.buildguard, "--explain", "--json"], env=plain))
    walls_s = alternate_walls_s([([TRUE], plain), ([TRUE], plain | plan["env"])], 3000)
    report_ratio(bench, "true with the shim / without", 1.15, walls_s)
    unplanned = plain | {"LD_PRELOAD": plan["env"]["LD_PRELOAD"]}
    walls_s = alternate_walls_s([([TRUE], plain), ([TRUE], unplanned)], 500)
    report_ratio(bench, "  in the one process that fetches the plan", None, walls_s)

    stripped = bench.scratch / "stripped"
    subprocess.run(["strip", "-o", stripped, bench.buildguard], check=True)
    bench.report("stripped wrapper", stripped.stat().st_size / 1024, None, " KiB")


def write_makefile(folder, recipe, sources):
    folder.mkdir(exist_ok=True)
    objects = [f"{Path(source).stem}.o" for source in sources]
    rules = [f"{o}: {s}\n\t{recipe} -c $< -o $@\n" for o, s in zip(objects, sources, strict=True)]
    (folder / "Makefile").write_text(f"all: {' '.join(objects)}\n" + "".join(rules))
    return [MAKE, "-B", "-C", str(folder)]


def compare_build(bench, label, target, make, rounds):
    environment = bench.environment(label.split()[-1])
    make = [*make, f"-j{CPUS}"]
    walls_s = alternate_walls_s(
        [(make, environment), ([bench.buildguard, *make], environment)], rounds
    )
    report_ratio(bench, f"{label}, guarded / not", target, walls_s)
    waiters = sum(job["wait_ms"] > 0 for job in journal_ends(environment))
    bench.report("  jobs that waited", waiters, 0, "")


def trivial(bench):
    folder = bench.scratch / "trivial"
    sources = [f"unit{number}.c" for number in range(100)]
    make = write_makefile(folder, "gcc -O2", sources)
    for number, source in enumerate(sources):
        (folder / source).write_text(f"int unit{number}(int x) {{ return x + {number}; }}\n")
    compare_build(bench, "100 trivial C files", 1.10, make, 31)


def googletest(bench):
    sources = sorted(set(GOOGLETEST.glob("src/gtest*.cc")) - {GOOGLETEST / "src/gtest-all.cc"})
    recipe = f"g++ -I{GOOGLETEST} -I{GOOGLETEST}/include"
    make = write_makefile(bench.scratch / "googletest", recipe, sources)
    compare_build(bench, "googletest", 1.02, make, 15)


def stand_in(bench, folder):
    folder.mkdir()
    return shutil.copy(bench.build_dir / "tests/lab/replay-cc", folder / "g++")


def cpu_s(pid):
    """Of the process alone, to the nanosecond; it works until the process has been reaped."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def private_kib(pid):
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return sum(map(int, re.findall(r"^Private_Dirty: +(\d+)", rollup, re.MULTILINE)))


def start_job(bench, compiler, source, environment):
    command = [bench.buildguard, compiler, "-c", source, "-o", f"{source}.o"]
    return subprocess.Popen(command, env=environment)


def final_cpu_s(job):
    os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    used_s = cpu_s(job.pid)
    if job.wait():
        sys.exit(f"{job.args} failed")
    return used_s


def supervisor(bench):
    folder, life_s = bench.scratch / "supervisor", 10
    compiler = stand_in(bench, folder)
    (folder / "unit.cpp").write_text("500\n" + "50000\n" * (life_s * 2))
    job = start_job(bench, compiler, folder / "unit.cpp", bench.environment("supervisor"))
    time.sleep(life_s / 2)
    keeper = int(subprocess.check_output(["pgrep", "-P", str(job.pid)]))
    held_kib = private_kib(job.pid) + private_kib(keeper)
    bench.report("supervisor and keeper, private memory", held_kib / 1024, 1, " MiB")
    bench.report("supervisor, share of a core", 100 * final_cpu_s(job) / life_s, 0.5, "%")


def history(bench):
    folder = bench.scratch / "history"
    compiler = stand_in(bench, folder)
    contenders = []
    for count in (1000, 10000):
        environment = bench.environment(f"history{count}")
        for number in range(count):
            source = folder / f"unit{number}.cpp"
            source.write_text("0\n0\n")
            command = [bench.buildguard, str(compiler), "-c", str(source), "-o", f"{folder}/unit.o"]
            wall_s(command, environment)
        contenders.append((command, environment))
    label = "a job with 10,000 jobs of history / with 1,000"
    report_ratio(bench, label, 1.1, alternate_walls_s(contenders, 500))


def crowd(bench):
    folder = bench.scratch / "crowd"
    compiler = stand_in(bench, folder)
    # Small enough that 320 jobs fit by the prior alone, so that none waits.
    small = {"BUILDGUARD_JOB_MEMORY": "16M"}
    costs_s = []
    for count in (32, 320):
        environment = bench.environment(f"crowd{count}") | small
        sources = [folder / f"unit{number}.cpp" for number in range(count)]
        for source in sources:
            source.write_text("1000\n" + "500\n" * 5)
        jobs = [start_job(bench, compiler, source, environment) for source in sources]
        costs_s.append([statistics.mean([final_cpu_s(job) for job in jobs])])
    report_ratio(bench, "supervisor's CPU among 320 jobs / among 32", 1.25, costs_s)


PARTS = {
    part.__name__: part for part in (start_up, trivial, googletest, supervisor, history, crowd)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir")
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="overhead.") as scratch:
        bench = Bench(options.build_dir, scratch)
        for name in options.parts or PARTS:
            PARTS[name](bench)
    return int(bool(bench.missed))


if __name__ == "__main__":
    sys.exit(main())
