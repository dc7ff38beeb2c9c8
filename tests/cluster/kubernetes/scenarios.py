"""Each scenario takes a Node with no pods and no history, and raises Failure if it finds a fault.

The build is eight compiles of 200 MiB each, all started at once, under a limit of 1 GiB."""

import json

from cluster import wait_for
from pods import VOLUME_DIR, add_volume, container_of, expect, named, set_variables, unguarded

MIB = 1 << 20
IN_MEMORY = {"emptyDir": {"medium": "Memory"}}
# Where the manifest mounts its claim.
CACHE = "/var/cache/buildguard"


def limits_of(pod):
    return container_of(pod)["resources"]["limits"]


def recipe(node):
    """The manual's pod, under memory.oom.group."""
    control = node.expect_death(unguarded(node.recipe()))
    expect("Error" not in control.log, "make outlived the kill, so memory.oom.group is not set")
    with node.no_kills():
        node.cluster.kubectl("apply", "-f", "-", text=node.recipe_text)
        node.outcome().expect_built()


def manifest(node):
    """The shipped manifest, on an image without buildguard. The history outlasts the pod."""
    node.expect_death(unguarded(node.manifest()))
    with node.no_kills():
        node.cluster.kubectl("apply", "-f", "-", text=node.manifest_text)
        node.outcome().expect_built()
    node.delete_pods()
    reader = node.manifest()
    container_of(reader)["command"] = ["/opt/buildguard/bin/buildguardctl", "history", "--export=-"]
    log = node.run(reader).log
    # Each of the eight compiles is stored under an exact key and a looser one.
    expect(log.count('"job":') == 16, f"the next pod's history: {log}")


def pod_limit(node):
    """A limit on the pod only."""
    pod = node.manifest()
    pod["spec"]["resources"] = {"limits": {"memory": limits_of(pod).pop("memory")}}
    node.expect_rescue(pod)


def sidecar(node):
    """A sidecar takes part of the pod's limit. That cannot be seen, so the rest is stated."""
    pod = node.manifest()
    pod["spec"]["resources"] = {"limits": {"memory": limits_of(pod).pop("memory")}}
    hold = "dd if=/dev/zero of=/scratch/held bs=1M count=400; trap exit TERM; sleep 1d & wait"
    holder = {"name": "holder", "image": "buildguard-busybox:1", "command": ["sh", "-c", hold]}
    pod["spec"]["volumes"].append({"name": "scratch", **IN_MEMORY})
    holder["volumeMounts"] = [{"name": "scratch", "mountPath": "/scratch"}]
    pod["spec"]["containers"].append(holder)
    set_variables(pod, BUILDGUARD_MEMORY="550Mi")
    node.expect_rescue(pod)


def tmpfs(node):
    """An emptyDir in memory and /dev/shm fill up during the build, and leave room for two jobs."""
    pod = node.manifest()
    add_volume(pod, "/scratch", IN_MEMORY)
    add_volume(pod, "/dev/shm", IN_MEMORY)
    fill = "dd if=/dev/zero bs=1M count=250 of="
    script = f"{fill}/scratch/data; {fill}/dev/shm/data & make -j16 && wait $!"
    container_of(pod)["command"] = ["sh", "-c", script]
    # These four would fit without the files.
    set_variables(pod, OUT="/scratch", COUNT="4")
    node.expect_rescue(pod, count=4)


def lock_down(pod):
    pod["spec"]["securityContext"] |= {
        "runAsUser": 12345,
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    container_of(pod)["securityContext"] = {
        "readOnlyRootFilesystem": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
    }
    add_volume(pod, "/objects", {"emptyDir": {}})
    set_variables(pod, OUT="/objects")
    return pod


def restricted(node):
    """A read-only root, and a user with no name, no home and no capabilities."""
    node.expect_rescue(lock_down(node.manifest()))
    expect(node.report()["outcomes"]["ok"] == 8, "the volume has no record of the build")


def spill(node):
    """One compile of 200 MiB under 144, with a read-only root, within the ephemeral storage."""

    def pod_with(storage_mib):
        pod = lock_down(node.manifest())
        limits_of(pod).update({"memory": "144Mi", "ephemeral-storage": f"{storage_mib}Mi"})
        set_variables(pod, TARGETS="heap.o")
        return pod

    node.expect_rescue(pod_with(256), count=1)
    spilled_bytes = node.report()["heaviest"][0]["spill_bytes"]
    expect(0 < spilled_bytes <= 256 * MIB, f"{spilled_bytes} bytes were spilled")

    # With too little storage the compile cannot pass. It must not take more, even so.
    node.reset()
    outcome = node.run(pod_with(48))
    expect(outcome.reason != "Evicted", outcome.message)
    expect("48 MiB of disk" in outcome.log, f"no message names the storage: {outcome.log}")


def expect_evictions(node, *pods):
    """The kubelet must act, and not the kernel."""
    with node.no_kills():
        node.start(*map(unguarded, pods))
        outcomes = [node.outcome(pod["metadata"]["name"]) for pod in pods]
    is_evicted = any("low on resource: memory" in outcome.message for outcome in outcomes)
    expect(is_evicted, f"no control was evicted: {outcomes}")
    node.delete_pods()
    wait_for("the node to recover", lambda: not node.cluster.node_condition("MemoryPressure"))


def no_limit(node):
    """The build would fit in the node's memory, but not above the kubelet's threshold."""
    pod = node.manifest()
    del limits_of(pod)["memory"]
    set_variables(pod, CURVE="long")
    expect_evictions(node, pod)
    node.expect_built(pod)


def two_pods(node):
    """Two pods without limits share the node and the volume. Either would fit alone."""
    pod = node.manifest()
    del limits_of(pod)["memory"]
    set_variables(pod, CURVE="long", COUNT="4")
    # They begin together, however long the kubelet takes to start each.
    meet = f"touch {CACHE}/$(hostname); until [ -e {CACHE}/a -a -e {CACHE}/b ]; do sleep 1; done"
    container_of(pod)["command"] = ["sh", "-c", f"{meet}; exec make -j16"]
    pods = [named(name, pod) for name in "ab"]
    expect_evictions(node, *pods)
    node.reset()
    with node.no_kills():
        node.start(*pods)
        for name in "ab":
            node.outcome(name).expect_built(4)


def resize(node):
    """Four compiles start under a limit that holds them all. It is halved, and later restored."""
    pod = node.manifest()
    set_variables(pod, CURVE="late", COUNT="4")
    container_of(pod)["command"] = ["sh", "-c", "make -j16 && cat /sys/fs/cgroup/memory.peak"]

    def set_limit(size):
        resources = {"limits": {"memory": size}, "requests": {"memory": size}}
        patch = json.dumps({"spec": {"containers": [{"name": "build", "resources": resources}]}})
        node.cluster.kubectl("patch", "pod", "build", "--subresource=resize", "--patch", patch)

    node.start(unguarded(pod))
    set_limit("512Mi")
    control = node.outcome()
    expect(control.reason == "OOMKilled", f"the control was not killed: {control}")
    node.delete_pods()

    with node.no_kills():
        node.start(pod)
        set_limit("512Mi")
        # By then, all four would have reached their peaks.
        is_full = f"[ $(cat /sys/fs/cgroup/memory.current) -gt {400 * MIB} ]"
        script = f"until {is_full}; do sleep 1; done; sleep 5; cat /sys/fs/cgroup/memory.max"
        expect(int(node.shell(script, "build")) == 512 * MIB, "the limit was not lowered in time")
        set_limit("1Gi")
        outcome = node.outcome()
    outcome.expect_built(4)
    expect(int(outcome.log.split()[-1]) > 512 * MIB, "the build did not use the raised limit")


def sigterm(node):
    """A pod that is deleted ends within its grace period, and the next finishes the build."""
    pod = node.manifest()
    set_variables(pod, OUT=CACHE)
    node.expect_death(unguarded(pod))
    node.reset()

    doomed = node.manifest()
    set_variables(doomed, OUT=CACHE, CURVE="long")
    # This keeps its status for us to read.
    doomed["metadata"]["finalizers"] = ["buildguard.test/status"]
    with node.no_kills():
        node.start(doomed)
        node.shell(f"until ls {VOLUME_DIR}/*.o; do sleep 1; done; sleep 5")
        node.cluster.kubectl("delete", "pod", "build", "--wait=false")
        try:
            outcome = node.outcome()
        finally:
            patch = json.dumps({"metadata": {"finalizers": None}})
            node.cluster.kubectl("patch", "pod", "build", "--type=merge", "--patch", patch)
    expect(outcome.exit_status not in (0, 128 + 9), f"it did not end by SIGTERM: {outcome}")
    partial = node.shell(f"find {VOLUME_DIR} -name '*.o' -size 0")
    expect(not partial, f"make would take these for finished: {partial}")
    counts = node.report()["outcomes"]
    expect(counts["interrupted"] > 0 and not counts["unfinished"], f"the report has {counts}")
    node.delete_pods()
    node.expect_built(pod)
