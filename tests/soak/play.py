"""play.py SEED: plays one scenario in the current directory, inside its limit, and checks it."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from faults import Faults, group_members
from scenario import INTERRUPTIONS, make_scenario, must_spill

HANG_S = 120
GCC_SOURCE = "#warning said by {name}.\nint {name}(int n) {{ return n * {name}(n - 1); }}\n"


def check(condition, complaint):
    if not condition:
        sys.exit(complaint)


def command_for(unit, output):
    compiler = "gcc -fno-diagnostics-show-caret" if unit.kind == "gcc" else "../gcc"
    return f"{compiler} {unit.flags} -c {unit.name}.c -o {output}"


def write_tree(tree, build):
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir()
    launcher = "" if build.way_in == "shim" else "buildguard "
    rules = ["all: " + " ".join(f"{unit.name}.o" for unit in build.units)]
    for unit in build.units:
        source = "".join(step + "\n" for step in unit.steps)
        (tree / f"{unit.name}.c").write_text(
            GCC_SOURCE.format(name=unit.name) if unit.kind == "gcc" else source
        )
        rules.append(f"{unit.name}.o: {unit.name}.c\n\t@{launcher}{command_for(unit, '$@')}")
        if unit.via_shell:
            rules[-1] += " || exit"
    (tree / "Makefile").write_text("\n".join(rules) + "\n")


def right_object(tree, unit):
    if unit.kind != "gcc":
        return f"head of {unit.name}\ntail of {unit.name}\n".encode()
    subprocess.run(command_for(unit, "plain").split(), cwd=tree, check=True, capture_output=True)
    return (tree / "plain").read_bytes()


def enter_own_group():
    os.setpgrp()
    for number in (signal.SIGINT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)


def start_make(tree, build):
    prefix = [] if build.way_in == "launcher" else ["buildguard"]
    with (tree / "said").open("w") as said:
        return subprocess.Popen(
            [*prefix, "make", "-k", f"-j{build.jobs}"],
            cwd=tree,
            env=os.environ | build.settings,
            stdout=said,
            stderr=said,
            preexec_fn=enter_own_group,
        )


def finish_make(make):
    deadline = time.monotonic() + HANG_S
    while make.poll() is None or any(group_members(make.pid)):
        check(time.monotonic() < deadline, "an orphan is left" if make.returncode else "a hang")
        time.sleep(0.02)
    return make.returncode


def check_tree(tree, build, status, was_interrupted, scenario):
    said = (tree / "said").read_text()
    doomed = [unit for unit in build.units if unit.kind == "error"]
    if not must_spill(build, scenario):
        oversized = [unit for unit in build.units if unit.kind == "oversized"]
        doomed += [unit for unit in oversized if f"{unit.name}.o] Error" in said]
    for unit in build.units:
        path = tree / f"{unit.name}.o"
        if unit in doomed:
            check(not path.exists(), f"{path} is left by a failed job")
        else:
            check(path.exists(), f"{path} was not built:\n{said}")
            check(path.read_bytes() == right_object(tree, unit), f"{path} is wrong")
        count = said.count(f"said by {unit.name}.")
        check(count == 1 or (was_interrupted and count == 0), f"{path} warned {count} times")
    check(status == (2 if doomed else 0), f"make's status in {tree} is {status}:\n{said}")
    heard = re.findall(r"(?m)^(?!.*(?:spilled|`buildguardctl report)).*buildguard.*", said)
    check(doomed or not heard, f"a passing build heard from us:\n{said}")


def play_round(builds, faults, injector):
    trees = [Path(f"tree{i}") for i in range(len(builds))]
    for tree, build in zip(trees, builds, strict=True):
        write_tree(tree, build)
    makes = [start_make(tree, build) for tree, build in zip(trees, builds, strict=True)]
    for delay_s, fault in faults:
        time.sleep(delay_s)
        injector.inject(fault, makes[0])
    statuses = [finish_make(make) for make in makes]
    was_interrupted = any(fault in INTERRUPTIONS for _, fault in faults)
    if was_interrupted:
        statuses[0] = finish_make(start_make(trees[0], builds[0]))
    for intruder in injector.intruders:
        intruder.wait()
    for tree, build, status in zip(trees, builds, statuses, strict=True):
        check_tree(tree, build, status, was_interrupted and tree == trees[0], injector.scenario)


def main():
    seed = int(sys.argv[1])
    scenario = make_scenario(seed)
    for name in ("gcc", "server"):
        shutil.copy(shutil.which("puppet-cc"), name)
    for variable, name in [
        ("TMPDIR", "tmp"),
        ("BUILDGUARD_STATE_DIR", "state"),
        ("BUILDGUARD_RUNTIME_DIR", "run"),
        ("BUILDGUARD_SPILL_DIR", "disk"),
    ]:
        os.makedirs(name, exist_ok=True)
        os.environ[variable] = os.path.abspath(name)
    injector = Faults(random.Random(seed), scenario)
    for builds in scenario.rounds:
        play_round(builds, scenario.faults if builds is scenario.rounds[-1] else [], injector)
    check(not os.listdir("tmp"), f"temporary files are left: {os.listdir('tmp')}")
    check(set(os.listdir("disk")) <= {"filler", "lost+found"}, "a spilled heap is left")
    check(not subprocess.check_output("ledger-jobs"), "a slot is leaked")


if __name__ == "__main__":
    main()
