"""The faults, each of which acts on one running make or on the files of its scenario alone."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path


def group_members(group):
    """The PID and parent of each live process in a process group."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            state, parent, process_group = stat.read_text().rpartition(")")[2].split()[:3]
            if int(process_group) == group and state != "Z":
                yield int(stat.parent.name), int(parent)


class Faults:
    def __init__(self, rng, scenario):
        self.rng = rng
        self.scenario = scenario
        self.intruders = []

    def inject(self, fault, make):
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            getattr(self, fault.replace("-", "_"))(make)

    def supervisor_of(self, make):
        children = [pid for pid, parent in group_members(make.pid) if parent == make.pid]
        if not children:
            raise ProcessLookupError
        return self.rng.choice(children)

    def ctrl_c(self, make):
        os.killpg(make.pid, signal.SIGINT)

    def term_make(self, make):
        make.terminate()

    def term_supervisor(self, make):
        os.kill(self.supervisor_of(make), signal.SIGTERM)

    def kill_supervisor(self, make):
        os.kill(self.supervisor_of(make), signal.SIGKILL)

    def ctrl_z(self, make):
        os.killpg(make.pid, signal.SIGTSTP)
        time.sleep(self.rng.choice([0.05, 0.5, 3]))
        os.killpg(make.pid, signal.SIGCONT)

    def stall_supervisor(self, make):
        supervisor = self.supervisor_of(make)
        os.kill(supervisor, signal.SIGSTOP)
        time.sleep(self.rng.choice([0.05, 0.5, 3]))
        os.kill(supervisor, signal.SIGCONT)

    def intruder(self, _make):
        Path("server.c").write_text(f"hold {self.scenario.intruder_mib}\nwork 600\n")
        with contextlib.suppress(BlockingIOError):  # pids.max
            self.intruders.append(subprocess.Popen(["./server", "server.c"]))

    def fill_disk(self, make):
        """Waits until a job has begun to spill, and takes the rest of its disk."""
        deadline = time.monotonic() + 5
        first_free_bytes = shutil.disk_usage("disk").free
        while make.poll() is None and time.monotonic() < deadline:
            if shutil.disk_usage("disk").free < first_free_bytes - (1 << 20):
                break
            time.sleep(0.01)
        with Path("disk/filler").open("w") as filler, contextlib.suppress(OSError):
            os.posix_fallocate(filler.fileno(), 0, self.scenario.disk_mib << 20)

    def cut(self, pattern):
        for path in Path().glob(pattern):
            os.truncate(path, self.rng.randint(0, path.stat().st_size))

    def scramble(self, pattern):
        for path in Path().glob(pattern):
            with path.open("r+b") as file:
                for _ in range(64):
                    file.seek(self.rng.randint(0, min(path.stat().st_size, 32768)))
                    file.write(self.rng.randbytes(self.rng.choice([1, 8, 256])))

    def cut_ledger(self, _make):
        self.cut("run/*/ledger-*")

    def scramble_ledger(self, _make):
        self.scramble("run/*/ledger-*")

    def cut_history(self, _make):
        self.cut("state/history*")

    def scramble_history(self, _make):
        self.scramble("state/history*")

    def remove_state(self, _make):
        shutil.rmtree("state", ignore_errors=True)
