"""What the benchmarks share: a clean environment, timing and verdicts."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

TESTS_DIR = Path(__file__).resolve().parents[1]
CPUS = len(os.sched_getaffinity(0))
GOOGLETEST = Path("/usr/src/googletest/googletest")


class Bench:
    """A build tree to measure, a scratch directory, and the targets that were missed."""

    def __init__(self, build_dir, scratch):
        self.build_dir = Path(build_dir).resolve()
        self.scratch = Path(scratch)
        self.buildguard = str(self.build_dir / "bin" / "buildguard")
        self.missed = []

    def environment(self, name):
        """One with a history and a ledger of its own, shared by all calls with this name."""
        inherited = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("BUILDGUARD_", "MAKE", "MFLAGS", "LD_PRELOAD", "MAX_JOBS"))
        }
        return inherited | {
            "BUILDGUARD_STATE_DIR": str(self.scratch / f"state-{name}"),
            "BUILDGUARD_RUNTIME_DIR": str(self.scratch / f"run-{name}"),
        }

    def report(self, label, figure, target, unit="x", detail=""):
        """Prints a figure beside the most that it may be; None for one that has no target."""
        verdict = "" if target is None else f"target {target:g}{unit}"
        if target is not None and figure > target:
            self.missed.append(label)
            verdict += " MISSED"
        print(f"{label:<52}{figure:8.3f}{unit:<5}{verdict:<22}{detail}", flush=True)


def journal_ends(environment):
    path = Path(environment["BUILDGUARD_STATE_DIR"]) / "journal.jsonl"
    records = map(json.loads, path.read_text().splitlines())
    return [record for record in records if record["event"] == "end"]


def wall_s(command, environment):
    """Spawned directly, since subprocess would cost more than the shortest commands do."""
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment, file_actions=quiet), 0)
    elapsed_s = time.perf_counter() - start
    if status:
        sys.exit(f"{' '.join(command)} failed with wait status {status}")
    return elapsed_s


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def wall_and_cpu_s(command, **options):
    """CPU time still means something on a busy machine."""
    before_cpu_s, start = children_cpu_s(), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    return time.perf_counter() - start, children_cpu_s() - before_cpu_s


def alternate_walls_s(contenders, rounds):
    """Each round's times. The contenders, each a command and its environment, take turns."""
    walls_s = [[] for _ in contenders]
    for round_number in range(rounds):
        turn = list(zip(contenders, walls_s, strict=True))
        for contender, own_s in turn if round_number % 2 else reversed(turn):
            own_s.append(wall_s(*contender))
    return walls_s
