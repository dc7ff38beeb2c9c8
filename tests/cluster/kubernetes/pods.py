"""The pods that the manual and the manifest describe, and what became of them on the node."""

import contextlib
import copy
import json
import re
import time
from dataclasses import dataclass

from cluster import NODE_NAME, SOURCE_DIR, Failure, wait_for

# The volume behind the manifest's claim, on the node.
VOLUME_DIR = "/disk/volume"


def expect(condition, message):
    if not condition:
        raise Failure(message)


def manual_block(page, heading, pattern):
    """The first match of the pattern's group under that heading."""
    text = (SOURCE_DIR / "docs" / page).read_text().split(f"\n## {heading}\n")[1]
    return re.search(pattern, text.split("\n## ")[0], re.DOTALL).group(1)


def container_of(pod):
    return pod["spec"]["containers"][0]


def set_variables(pod, **variables):
    container_of(pod).setdefault("env", []).extend(
        {"name": name, "value": value} for name, value in variables.items()
    )


def add_volume(pod, path, source):
    name = f"volume-{len(pod['spec'].setdefault('volumes', []))}"
    pod["spec"]["volumes"].append({"name": name, **source})
    container_of(pod).setdefault("volumeMounts", []).append({"name": name, "mountPath": path})


def named(name, pod):
    return copy.deepcopy(pod) | {"metadata": {"name": name}}


def unguarded(pod):
    pod = copy.deepcopy(pod)
    container = container_of(pod)
    pod["spec"].pop("initContainers", None)
    container["env"] = [item for item in container.get("env", []) if item["name"] != "LD_PRELOAD"]
    if container.get("command", [])[:2] == ["buildguard", "--"]:
        del container["command"][:2]
    return pod


@dataclass
class Outcome:
    reason: str  # Completed, Error, OOMKilled or Evicted
    exit_status: int
    message: str
    log: str

    def expect_built(self, count=8):
        """The last line gives each different content of the objects, so there must be one."""
        is_whole = re.search(rf"^built {count}: \w+$", self.log, re.MULTILINE)
        expect(self.reason == "Completed" and is_whole, f"the guarded build failed: {self}")


class Node:
    """Runs pods. One more, the observer, looks at the node's files for us."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.recipe_text = manual_block("recipes.md", "Kubernetes", r"```yaml\n(.*?)```")
        self.manifest_text = (SOURCE_DIR / "packaging/kubernetes/buildguard.yaml").read_text()

    def prepare(self):
        term = {"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE_NAME]}
        volume = {
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": VOLUME_DIR},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [term]}]}},
        }
        container = {
            "name": "observer",
            "image": "buildguard-busybox:1",
            "command": ["sleep", "1d"],
        }
        observer = {
            "spec": {"containers": [container], "priorityClassName": "system-node-critical"}
        }
        add_volume(observer, "/disk", {"hostPath": {"path": "/disk"}})
        add_volume(observer, "/cgroup", {"hostPath": {"path": "/sys/fs/cgroup"}})
        self.cluster.apply(
            named("history", {"apiVersion": "v1", "kind": "PersistentVolume", "spec": volume}),
            self._parse(self.manifest_text, "PersistentVolumeClaim"),
        )
        self.start(named("observer", {"apiVersion": "v1", "kind": "Pod", **observer}))

    def _parse(self, text, kind):
        document = next(part for part in text.split("\n---\n") if f"\nkind: {kind}\n" in part)
        options = ["--dry-run=client", "--validate=false", "-o=json", "-f", "-"]
        return json.loads(self.cluster.kubectl("create", *options, text=document))

    def recipe(self):
        return self._parse(self.recipe_text, "Pod")

    def manifest(self):
        return self._parse(self.manifest_text, "Pod")

    def shell(self, script, pod="observer"):
        return self.cluster.kubectl("exec", pod, "--", "sh", "-c", script)

    def kill_count(self):
        return int(self.shell("grep oom_kill /proc/vmstat").split()[1])

    def report(self):
        """Of the last build whose history is on the volume."""
        return json.loads(self.shell(f"buildguardctl report --json --state-dir {VOLUME_DIR}"))[
            "build"
        ]

    def delete_pods(self):
        self.cluster.kubectl("delete", "pods", "--field-selector=metadata.name!=observer")

    def reset(self):
        self.delete_pods()
        self.shell(f"rm -rf {VOLUME_DIR}/*")

    def state(self, name):
        """Of the pod's first container."""
        statuses = self.cluster.get("pod", name).get("status", {}).get("containerStatuses", [])
        return next((item["state"] for item in statuses if item["name"] in (name, "build")), {})

    def start(self, *pods):
        self.cluster.apply(*pods)
        for name in (pod["metadata"]["name"] for pod in pods):
            wait_for(name, lambda name=name: self.state(name).keys() & {"running", "terminated"})

    def outcome(self, name="build"):
        """Waits for the build to end."""
        end = wait_for(f"the end of {name}", lambda: self.state(name).get("terminated"), 1200)
        log = self.cluster.kubectl("logs", name, "--container=build", check=False)
        with open(self.cluster.work / "pods.log", "a") as logs:
            print(time.ctime(), name, end, log, sep="\n", file=logs)
        status = self.cluster.get("pod", name)["status"]
        reason = status.get("reason", end["reason"])
        return Outcome(reason, end["exitCode"], status.get("message", ""), log)

    def run(self, pod):
        self.start(pod)
        outcome = self.outcome()
        self.delete_pods()
        return outcome

    @contextlib.contextmanager
    def no_kills(self):
        before = self.kill_count()
        yield
        expect(self.kill_count() == before, "the kernel killed a process")

    def expect_death(self, pod, reason="OOMKilled"):
        outcome = self.run(pod)
        expect(outcome.reason == reason, f"the control was not {reason}: {outcome}")
        return outcome

    def expect_built(self, pod, count=8):
        with self.no_kills():
            self.run(pod).expect_built(count)

    def expect_rescue(self, pod, count=8):
        self.expect_death(unguarded(pod))
        self.expect_built(pod, count)
