"""buildguard for programs that compile at run time.

    import buildguard
    buildguard.install()  # compilers started from here on stay inside the memory limit

Both functions ask the buildguard program. They take its options, one word each, and it reads
the BUILDGUARD_* variables as usual. A bad option or variable raises ValueError.
"""

from __future__ import annotations

import json
import os
import subprocess
from typing import TypedDict, cast

__all__ = ["Job", "Memory", "Plan", "install", "plan"]

_PROGRAM = os.path.dirname(os.path.realpath(__file__)) + ".libs/bin/buildguard"
_STATUS_BAD_SETTING = 125


class Memory(TypedDict):
    """The limit that leaves the least headroom. What is unknown is None."""

    limit_bytes: int | None
    headroom_bytes: int | None
    source: str | None


class Job(TypedDict):
    """How the gate would treat the command itself, and why."""

    handling: str
    reason: str


class Plan(TypedDict):
    """What `buildguard --explain --json` prints. Later versions may add members."""

    version: int
    cpus: int
    jobs: int | None
    gate: bool
    gap: str | None
    memory: Memory
    env: dict[str, str]
    unset: list[str]
    command: list[str]
    job: Job | None


def plan(*arguments: str) -> Plan:
    """Return what `buildguard ARGUMENTS` would do, without doing it.

    The arguments are options, then optionally a command: plan("--job-memory=2G", "ninja").
    """
    done = subprocess.run(
        [_PROGRAM, "--explain", "--json", *arguments],
        env=os.environ,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode == _STATUS_BAD_SETTING:
        raise ValueError(done.stderr.strip())
    done.check_returncode()
    return cast(Plan, json.loads(done.stdout))


def install(*options: str) -> dict[str, str]:
    """Apply the plan to os.environ, the preload included, and return the variables that it set.

    It covers the processes that are started afterwards. Calling it again plans afresh.
    """
    planned = plan(*options)
    for name in planned["unset"]:
        os.environ.pop(name, None)
    os.environ.update(planned["env"])
    return planned["env"]
