"""Runs one command unguarded, guarded, and guarded with evictions, and compares the results."""

import fnmatch
import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

CLOSING_LINE = re.compile(rb"buildguard: ((held back|restarted) \d+ job|the build failed).*\n")
HANG_S = 900
# An order to evict can come too late, so it is tried again, each time earlier in the job.
EVICTION_TRIES = 5
# The names that compilers make up for temporary files.
RANDOM_NAMES = re.compile(
    rb"\bcc[A-Za-z0-9]{6}(?=\.)|tmpxft_[0-9a-f]{8}_[0-9a-f]{8}|(?<=unit-)[0-9a-f]{6}\b"
)
# nvcc and others that would leave files behind when evicted get a directory inside TMPDIR.
PRIVATE_TMPDIR = re.compile(rb"/buildguard\.[A-Za-z0-9]{6}\b")
NUMBERS = re.compile(rb"(0x)?[0-9a-f]*[0-9][0-9a-f]*|\s+")


def likenesses(content, kind):
    """What may be compared of a file or stream, the strictest first."""
    content = RANDOM_NAMES.sub(b"NAME", PRIVATE_TMPDIR.sub(b"", content))
    rough = b"\n".join(sorted(NUMBERS.sub(b"", line) for line in content.splitlines()))
    return [(kind, hashlib.sha256(form).digest()) for form in (content, rough)] + [kind]


def describe_file(path):
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return likenesses(os.fsencode(path.readlink()), mode)
    return likenesses(path.read_bytes() if stat.S_ISREG(mode) else b"", mode)


@dataclass
class Result:
    status: int
    seconds: float
    parts: dict  # the status, each stream and each file, with its likenesses
    counts: Counter  # of jobs and evictions, by the journal


@dataclass
class Verdict:
    counts: Counter
    differences: list = field(default_factory=list)


class Trial:
    """Every run starts from a fresh copy of `seed_dir` at the same path, with an empty home and
    TMPDIR, which are compared too. `ignored` holds patterns of files that are not."""

    def __init__(self, scratch, seed_dir, environment, ignored=()):
        self.scratch, self.seed_dir, self.ignored = Path(scratch), seed_dir, ignored
        self.root = self.scratch / "root"
        self.environment = environment | {
            "HOME": str(self.root / "home"),
            "TMPDIR": str(self.root / "tmp"),
            "BUILDGUARD_STATE_DIR": str(self.scratch / "state"),
            "BUILDGUARD_RUNTIME_DIR": str(self.scratch / "ledger"),
        }

    def reset(self):
        for name in ("root", "state", "ledger"):
            shutil.rmtree(self.scratch / name, ignore_errors=True)
        shutil.copytree(self.seed_dir, self.root / "work", symlinks=True)
        for directory in (self.root / "home", self.root / "tmp", self.scratch / "ledger"):
            directory.mkdir(mode=0o700)

    @contextmanager
    def evictor(self, seed, within_ms):
        command = ["evict-at-random", str(seed), str(max(round(within_ms), 1))]
        with subprocess.Popen(command, env=self.environment, stdin=subprocess.PIPE) as process:
            yield
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)

    def count_journal(self):
        journal = self.scratch / "state/journal.jsonl"
        lines = map(json.loads, journal.read_text().splitlines()) if journal.exists() else []
        events = Counter(line.get("reason", line["event"]) for line in lines)
        return Counter(jobs=events["end"], evictions=events["evicted"])

    def run(self, command, evictor=None):
        self.reset()
        with evictor or nullcontext():
            start_s = time.monotonic()
            done = subprocess.run(
                command,
                cwd=self.root / "work",
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=HANG_S,
            )
            seconds = time.monotonic() - start_s
        (self.root / "stdout").write_bytes(done.stdout)
        (self.root / "stderr").write_bytes(CLOSING_LINE.sub(b"", done.stderr))
        parts, counts = {"status": [done.returncode]}, self.count_journal()
        # gcc creates a temporary file a moment before it lists it for removal. A signal in between,
        # such as an eviction or Ctrl-C, leaves it behind. That is counted, but fails no run.
        for path in (self.root / "tmp").glob("cc*") if counts["evictions"] else []:
            if path.stat().st_size == 0:
                counts["empty files left by gcc"] += 1
                path.unlink()
        for path in self.root.rglob("*"):
            name = os.fsdecode(RANDOM_NAMES.sub(b"NAME", bytes(path.relative_to(self.root))))
            if not any(fnmatch.fnmatch(name, pattern) for pattern in self.ignored):
                parts[name] = describe_file(path)
        return Result(done.returncode, seconds, parts, counts)

    def keep(self, label):
        """Saves what the last run left, for whoever looks into a difference."""
        shutil.rmtree(self.scratch / label, ignore_errors=True)
        self.root.rename(self.scratch / label)

    def is_restartable(self, command):
        explain = ["buildguard", "--explain", "--json", *command]
        plan = subprocess.check_output(explain, cwd=self.seed_dir, env=self.environment)
        return (json.loads(plan).get("job") or {}).get("handling") == "restart"

    def compare(self, command, plain, guard, seed, within_ms, must_evict):
        """`plain` is the result of the last run, which was of `command`. `guard` prefixes it."""
        self.keep("unguarded")
        guarded = self.run([*guard, *command])
        self.keep("guarded")
        for tries in range(EVICTION_TRIES):
            evicted = self.run([*guard, *command], self.evictor(seed + tries, within_ms / 3**tries))
            if evicted.counts["evictions"] or not must_evict:
                break
        self.keep("evicted")

        results = {"guarded": guarded, "evicted": evicted}
        references = [plain]
        # What differs between unguarded runs too is no fault of the guard's.
        while len(references) < 4 and any(differences(references, r) for r in results.values()):
            references.append(self.run(command))
        verdict = Verdict(evicted.counts + Counter(compared=1))
        verdict.counts["evicted at least once"] = int(evicted.counts["evictions"] > 0)
        verdict.counts["parts that vary unguarded"] = sum(
            any(other.parts.get(name) != forms for other in references)
            for name, forms in plain.parts.items()
        )
        for label, result in results.items():
            verdict.differences += [f"{label} {name}" for name in differences(references, result)]
        if must_evict and not evicted.counts["evictions"]:
            verdict.counts["ended before each eviction"] = 1
        return verdict


def differences(references, result):
    """The parts that differ, each by the strictest likeness on which all references agree."""
    found = []
    for name in sorted(references[0].parts.keys() | result.parts.keys()):
        expected = [reference.parts.get(name) for reference in references]
        actual = result.parts.get(name)
        if actual in expected:
            continue
        if not all(expected):
            found += [name] * (not any(expected))
            continue
        agreed = [i for i, forms in enumerate(zip(*expected, strict=True)) if len(set(forms)) == 1]
        if agreed and (not actual or actual[agreed[0]] != expected[0][agreed[0]]):
            found.append(name)
    return found
