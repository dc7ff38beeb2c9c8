"""What a seed stands for: the limits, the builds and the faults. The same on every machine."""

import random
from dataclasses import dataclass

# What the player, make and the waiting supervisors hold, which no unit may count on.
OVERHEAD_MIB = 32
GCC_MIB = 24
# After these a build may fail, as it would at -j1, but running make again must complete it.
INTERRUPTIONS = ["ctrl-c", "term-make", "term-supervisor", "kill-supervisor"]
DISTURBANCES = [
    "ctrl-z",
    "stall-supervisor",
    "intruder",
    "cut-ledger",
    "scramble-ledger",
    "cut-history",
    "scramble-history",
    "remove-state",
]
BLINDING = ["stall-supervisor", "cut-ledger", "scramble-ledger"]


@dataclass
class Unit:
    name: str
    kind: str  # "good" or "gcc"; "error"; or "oversized", which passes only if it is spilled
    steps: list[str]
    flags: str
    via_shell: bool


@dataclass
class Build:
    units: list[Unit]
    jobs: int
    way_in: str
    settings: dict[str, str]


@dataclass
class Scenario:
    limit_mib: int
    max_pids: int | None
    intruder_mib: int
    disk_mib: int | None  # the size of a file system of its own to spill to
    # Played in turn, under the same file names, so that a second round finds misleading history.
    rounds: list[list[Build]]
    faults: list[tuple[float, str]]  # each after so many seconds of the last round


def make_curve(rng, peak_mib):
    shares = [rng.random() for _ in range(rng.randint(0, 4))] + [1]
    rng.choice([shares.sort, lambda: rng.shuffle(shares)])()
    steps = []
    for share in shares:
        steps += [f"hold {int(peak_mib * share)}", f"work {rng.choice([0, 20, 50, 120])}"]
    return steps


def make_unit(rng, name, room_mib, limit_mib):
    kind = rng.choices(["good", "gcc", "error", "oversized"], [82, 10, 3, 5])[0]
    peak_mib = int(room_mib * rng.choice([0.1, 0.4, 0.7, 1]) * rng.uniform(0.6, 1))
    steps = [f"warn said by {name}."]
    steps += [f"write head of {name}"] * (kind != "error")
    steps += ["temp 1"] * rng.randint(0, 1)
    steps += make_curve(rng, limit_mib + 16 if kind == "oversized" else peak_mib)
    steps.append("check")
    steps.append("exit 3" if kind == "error" else f"write tail of {name}")
    return Unit(name, kind, steps, rng.choice(["-O0", "-O2", "-O2"]), via_shell=rng.random() < 0.2)


def make_build(rng, room_mib, limit_mib):
    choices = {
        "BUILDGUARD_JOB_MEMORY": [None, "8M", f"{limit_mib}M", f"{limit_mib * 3}M"],
        "BUILDGUARD_MEMORY": [None, None, None, f"{rng.randint(16, limit_mib * 2)}M"],
        "BUILDGUARD_RESERVE": [None, None, None, "0%", "20%", "8M"],
        "BUILDGUARD_SPILL": [None, None, None, None, "0", "32M"],
        "BUILDGUARD_CPUS": [None, "1", "64", "64"],
    }
    settings = {name: rng.choice(values) for name, values in choices.items()}
    return Build(
        units=[make_unit(rng, f"u{i}", room_mib, limit_mib) for i in range(rng.randint(2, 8))],
        jobs=rng.choice([2, 3, 4, 8, 16]),
        way_in=rng.choice(["shim", "launcher", "both"]),
        settings={name: value for name, value in settings.items() if value},
    )


def count_processes(build):
    return 1 + min(build.jobs, len(build.units)) + sum(unit.via_shell for unit in build.units)


def make_scenario(seed):
    rng = random.Random(seed)
    limit_mib = rng.randint(96, 224)
    faults = rng.sample(INTERRUPTIONS + DISTURBANCES, rng.choice([0, 1, 1, 2, 3]))
    disk_mib = rng.choice([None, None, None, 48, 512])
    if disk_mib == 512:
        faults.append("fill-disk")
    intruder_mib = (limit_mib - OVERHEAD_MIB) // 2 if "intruder" in faults else 0
    room_mib = limit_mib - OVERHEAD_MIB - intruder_mib
    assert room_mib >= GCC_MIB
    build_count = rng.choice([1, 1, 1, 2])
    rounds = [
        [make_build(rng, room_mib, limit_mib) for _ in range(build_count)]
        for _ in range(rng.choice([1, 1, 1, 2]))
    ]
    # make's own processes, and the queued jobs, must fit in the half that the gate leaves them.
    queued = max(sum(count_processes(b) for b in builds) for builds in rounds)
    return Scenario(
        limit_mib=limit_mib,
        max_pids=rng.choice([None, None, None, 2 * queued + rng.randint(4, 12)]),
        intruder_mib=intruder_mib,
        disk_mib=disk_mib,
        rounds=rounds,
        faults=[(rng.uniform(0, 0.4), fault) for fault in faults],
    )


def must_spill(build, scenario):
    settings = {"BUILDGUARD_SPILL", "BUILDGUARD_MEMORY"} & build.settings.keys()
    return not (settings or scenario.disk_mib or scenario.faults or scenario.max_pids)


def may_be_killed(scenario):
    """Whether the gate is blinded or has no reserve, or a job can neither fit nor be spilled."""
    builds = [build for builds in scenario.rounds for build in builds]
    return any(fault in BLINDING for _, fault in scenario.faults) or any(
        build.settings.get("BUILDGUARD_RESERVE") == "0%"
        or (any(u.kind == "oversized" for u in build.units) and not must_spill(build, scenario))
        for build in builds
    )
