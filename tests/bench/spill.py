#!/usr/bin/env python3
"""Times single compiles under limits below their peaks, against the same compile with no limit.

Needs root, cgroup v1 and `./bootstrap packages bench real`. `cutlass` needs nvcc, and
CUTLASS_INCLUDE naming the headers of CUTLASS 4.3. Exits with 1 if a target is missed.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from harness import TESTS_DIR, Bench, journal_ends

TARGETS = {75: None, 60: 2.0, 50: 3.0}
HULL = "examples/Convex_hull_2/array_convex_hull_2.cpp"
GEMM = TESTS_DIR / "bench/workloads/cutlass/gemm.cu"
NVCC = "nvcc -std=c++17 -O3 -DNDEBUG -w --expt-relaxed-constexpr -isystem $CUTLASS_INCLUDE"
LLVM = " ".join(map(str, sorted(Path("/usr/lib").glob("llvm-*/lib/libLLVM[A-C]*.a"))))
CRATE = next(Path("/usr/share/cargo/registry").glob("regex-syntax-*/src/lib.rs"), None)
# Without a seed and --keep, nvcc's objects hold the names of its temporary files. With more than
# one codegen unit, a leaner retry would be enough for rustc.
COMMANDS = {
    "cgal": f"g++ -std=c++17 -O0 -g -w -c {HULL} -o out",
    "cutlass": f"{NVCC} -DTN=128 -gencode=arch=compute_80,code=sm_80 -frandom-seed=1 "
    f"--keep -c {GEMM} -o out",
    "clang": f"clang++ -std=c++17 -O0 -g -w -c {HULL} -o out",
    "rustc": f"rustc --edition 2018 --crate-type lib -g -O -Ccodegen-units=1 --cap-lints allow "
    f"{CRATE} -o out",
    "link": f"ld.bfd -r --whole-archive {LLVM} -o out",
}


def compile_once(bench, command, limit_mib, environment):
    """Returns the wall time, the kernel's kills and the output."""
    output = bench.scratch / "out"
    output.unlink(missing_ok=True)
    limited = [TESTS_DIR / "lab/limited", f"{limit_mib}M", bench.buildguard, *command]
    done = subprocess.run(
        limited, cwd=bench.scratch, env=environment, capture_output=True, text=True
    )
    figures = re.search(r"wall_ms=(\d+) .*oom_kills=(\d+)", done.stderr)
    if done.returncode or not figures:
        sys.exit(f"{shlex.join(command)} failed under {limit_mib} MiB:\n{done.stderr}")
    return int(figures[1]) / 1000, int(figures[2]), output.read_bytes()


def measure(bench, name, percents):
    command = shlex.split(os.path.expandvars(COMMANDS[name]))
    environment = bench.environment(name)
    plain_s, _, plain_output = compile_once(bench, command, 1 << 20, environment)
    peak_mib = journal_ends(environment)[-1]["peak_bytes"] >> 20
    print(f"{name}: {plain_s:.1f} s and {peak_mib} MiB with no limit", flush=True)
    for percent in percents:
        environment = bench.environment(f"{name}-{percent}")
        limit_mib = peak_mib * percent // 100
        wall_s, kills, output = compile_once(bench, command, limit_mib, environment)
        job = journal_ends(environment)[-1]
        detail = (
            f"{wall_s / plain_s:.2f}x with the attempts before it; "
            f"{job.get('spill_bytes', 0) >> 20} MiB of disk"
        )
        spilled_ratio = job["run_ms"] / 1000 / plain_s
        bench.report(f"  spilled at {percent}%", spilled_ratio, TARGETS.get(percent), "x", detail)
        bench.report("    kernel kills", kills, 0, "")
        bench.report("    outputs that differ", output != plain_output, 0, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir")
    parser.add_argument("workloads", nargs="*", help=f"default: {' '.join(COMMANDS)}")
    parser.add_argument("--percent", type=int, action="append", help="of the peak (75, 60, 50)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="spill.") as scratch:
        with tarfile.open("/usr/share/doc/libcgal-dev/examples.tar.gz") as examples:
            examples.extract(HULL, scratch)
        bench = Bench(options.build_dir, scratch)
        for name in options.workloads or COMMANDS:
            measure(bench, name, options.percent or TARGETS)
    return int(bool(bench.missed))


if __name__ == "__main__":
    sys.exit(main())
