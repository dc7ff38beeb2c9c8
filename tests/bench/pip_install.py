#!/usr/bin/env python3
"""Times `pip install` of a real package from source, under a limit that kills it unguarded.

The contenders are `unguarded` (pip with no settings), `guarded` (buildguard pip, with no options
and no history) and a number, which is given as MAX_JOBS and CMAKE_BUILD_PARALLEL_LEVEL. Needs root,
cgroup v1, python3-venv and, for the downloads that precede the timing, a package index.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CPUS, TESTS_DIR, Bench, journal_ends

PACKAGE = "llama-cpp-python==0.2.55"
BUILD_TOOLS = ["scikit-build-core", "cmake", "ninja"]
LIMIT = "640M"


def prepare(folder):
    """Returns the command that installs the package, with no need of a network."""
    pip = [folder / "venv/bin/pip", "--disable-pip-version-check"]
    downloads = folder / "downloads"
    if not downloads.exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        download = [*pip, "-q", "download", "-d", downloads]
        subprocess.run([*download, *BUILD_TOOLS], check=True)
        subprocess.run([*download, "--no-deps", PACKAGE], check=True)
    offline = ["--no-index", "--find-links", downloads, "--no-cache-dir", "--no-deps"]
    return [*pip, "install", *offline, "--target", folder / "site", PACKAGE]


def install(bench, folder, contender):
    command, environment = prepare(folder), bench.environment(contender)
    environment["CCACHE_DISABLE"] = "1"  # the package uses any ccache that it finds
    if contender == "guarded":
        command = [bench.buildguard, *command]
    elif contender != "unguarded":
        environment |= {"MAX_JOBS": contender, "CMAKE_BUILD_PARALLEL_LEVEL": contender}
    shutil.rmtree(folder / "site", ignore_errors=True)
    limited = [TESTS_DIR / "lab/limited", LIMIT, *command]
    done = subprocess.run(limited, env=environment, capture_output=True, text=True)
    figures = re.search(r"wall_ms=(\d+) .*oom_kills=(\d+)", done.stderr)
    if not figures:
        sys.exit(f"no memory limit could be set: {done.stderr}")
    passed = done.returncode == 0 and any((folder / "site").rglob("libllama.so"))
    line = f"{contender:10} {'passed' if passed else 'failed'} in {int(figures[1]) / 1000:.0f} s"
    line += f", {figures[2]} kernel kills"
    if contender == "guarded":
        jobs = journal_ends(environment)
        line += f", {sum(job['restarts'] for job in jobs)} restarts of {len(jobs)} jobs"
    print(line, flush=True)
    return contender != "guarded" or (passed and figures[2] == "0")


def main():
    every = ["unguarded", *map(str, range(1, CPUS + 1)), "guarded"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir")
    parser.add_argument("contenders", nargs="*", default=every, help=f"default: {' '.join(every)}")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the downloads here")
    options = parser.parse_args()
    print(f"pip install {PACKAGE} under {LIMIT}, on {CPUS} CPUs", flush=True)
    with tempfile.TemporaryDirectory(prefix="pip.") as scratch:
        bench, folder = Bench(options.build_dir, scratch), (options.keep or Path(scratch)).resolve()
        results = [install(bench, folder, contender) for contender in options.contenders]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
