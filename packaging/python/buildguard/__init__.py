"""buildguard for programs that compile at run time.

    import buildguard
    buildguard.install()  # compilers started from here on stay inside the memory limit

The functions ask the programs buildguard and buildguardctl. They take their options, one word
each, and those read the BUILDGUARD_* variables as usual. A bad option or variable raises
ValueError.
"""

from __future__ import annotations

import json
import os
import subprocess
from typing import Any, TypedDict, cast

__all__ = ["Job", "Memory", "Plan", "install", "plan", "report"]

_BIN = os.path.dirname(os.path.realpath(__file__)) + ".libs/bin/"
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


def _ask(program: str, *arguments: str) -> Any:
    done = subprocess.run(
        [_BIN + program, *arguments],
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
    return json.loads(done.stdout)


def plan(*arguments: str) -> Plan:
    """Return what `buildguard ARGUMENTS` would do, without doing it.

    The arguments are options, then optionally a command: plan("--job-memory=2G", "ninja").
    """
    return cast(Plan, _ask("buildguard", "--explain", "--json", *arguments))


def install(*options: str) -> dict[str, str]:
    """Apply the plan to os.environ, the preload included, and return the variables that it set.

    It covers the processes that are started afterwards. Calling it again plans afresh.
    """
    planned = plan(*options)
    for name in planned["unset"]:
        os.environ.pop(name, None)
    os.environ.update(planned["env"])
    return planned["env"]


def report(*options: str) -> dict[str, Any] | None:
    """Return the `build` of `buildguardctl report --json OPTIONS`, or None if none is recorded.

    That is the latest build. After a compile has failed, its "verdict" says whether memory was why.
    """
    answer = _ask("buildguardctl", "report", "--json", *options)
    if "build" not in answer:
        raise ValueError("report() describes one build, so it takes no --list")
    return cast("dict[str, Any] | None", answer["build"])
