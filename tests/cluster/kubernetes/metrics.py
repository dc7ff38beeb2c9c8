"""The manual's loop in two pods, each with a node_exporter beside it, under a real Prometheus."""

import contextlib
import json
import math
import urllib.parse
import urllib.request

from cluster import SOURCE_DIR, free_port, wait_for
from pods import add_volume, container_of, expect, manual_block, named, set_variables

MIB = 1 << 20
LIMIT_MIB = 512
# What each pod keeps in /dev/shm after its build, so that the means have known answers.
HELD_MIB = {"a": 64, "b": 192}
TEXTFILE_DIR = "/var/lib/prometheus/node-exporter"
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def make_pod(node, name):
    pod = named(name, node.recipe())
    loop = manual_block("monitoring.md", "A fleet", r"(while buildguardctl metrics.*?done)")
    container_of(pod)["command"] = ["sh", "-c", f"trap exit TERM; {loop} & wait"]
    container_of(pod)["resources"]["limits"] |= {"memory": f"{LIMIT_MIB}Mi", "cpu": "1"}
    container_of(pod)["resources"]["requests"] = {"cpu": "100m", "ephemeral-storage": "1Mi"}
    set_variables(pod, CURVE="long", COUNT="3")
    add_volume(pod, TEXTFILE_DIR, {"emptyDir": {}})
    exporter = {
        "name": "exporter",
        "image": "node-exporter:1",
        "command": [
            "prometheus-node-exporter",
            "--collector.disable-defaults",
            "--collector.textfile",
            f"--collector.textfile.directory={TEXTFILE_DIR}",
        ],
        "volumeMounts": list(container_of(pod)["volumeMounts"]),
    }
    pod["spec"]["containers"].append(exporter)
    add_volume(pod, "/dev/shm", {"emptyDir": {"medium": "Memory"}})
    return pod


class Prometheus:
    """It runs on the host's loopback, and reaches the pods by `kubectl port-forward`."""

    def __init__(self, cluster, stack):
        targets = []
        for name in HELD_MIB:
            port = free_port()
            forward = cluster.kubectl_command(
                "port-forward", "--address=127.0.0.1", name, f"{port}:9100"
            )
            cluster.spawn(stack, f"forward-{name}", forward)
            targets.append({"targets": [f"127.0.0.1:{port}"], "labels": {"cluster": name}})
        config = {
            "global": {"scrape_interval": "10s", "evaluation_interval": "5s"},
            "rule_files": [str(SOURCE_DIR / "packaging/prometheus/buildguard.rules.yml")],
            "scrape_configs": [{"job_name": "pods", "static_configs": targets}],
        }
        (cluster.work / "prometheus.yml").write_text(json.dumps(config))
        self.address = f"127.0.0.1:{free_port()}"
        paths = ["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus"]
        command = ["prometheus", *paths, f"--web.listen-address={self.address}"]
        cluster.spawn(stack, "prometheus", command, cwd=cluster.work)

    def query(self, expression):
        """The values by cluster; "fleet" stands for none."""
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        try:
            with LOOPBACK.open(url, timeout=30) as answer:
                result = json.load(answer)["data"]["result"]
        except OSError:
            return {}
        return {item["metric"].get("cluster", "fleet"): float(item["value"][1]) for item in result}

    def expect_values(self, expression, expected, tolerance=0):
        def matches():
            found = self.query(expression)
            return found.keys() == expected.keys() and all(
                math.isclose(found[key], expected[key], abs_tol=tolerance) for key in found
            )

        wait_for(f"{expression} to be {expected}", matches, 180)


def means_of(name):
    return f'{{__name__=~"(cluster|fleet):buildguard_{name}:avg"}}'


def shows_busy_pod(server):
    """How busy it can be depends on what the kubelet leaves of the node's one CPU."""
    means = server.query(means_of("cpu_utilization_ratio"))
    return (
        means.keys() == {"a", "b", "fleet"}
        and means["a"] < 0.05
        and means["b"] > 0.1
        and math.isclose(means["fleet"], (means["a"] + means["b"]) / 2)
    )


def prometheus(node):
    """The shipped rules, on metrics that are scraped from pods."""
    node.start(*(make_pod(node, name) for name in HELD_MIB))
    # A forward ends at the first connection that is refused.
    for name in HELD_MIB:
        logs = ["logs", name, "--container=exporter"]
        wait_for(name, lambda logs=logs: "Listening" in node.cluster.kubectl(*logs, check=False))
    with contextlib.ExitStack() as stack:
        server = Prometheus(node.cluster, stack)
        server.expect_values("buildguard_memory_limit_bytes", dict.fromkeys("ab", LIMIT_MIB * MIB))

        with node.no_kills():
            log = node.shell("buildguard make -j16", "a")
        expect("built 3" in log, log)
        for state in "running", "waiting":
            was_seen = f"max_over_time(buildguard_jobs_{state}[1h]) > bool 0"
            server.expect_values(was_seen, {"a": 1, "b": 0})

        for name, mib in HELD_MIB.items():
            node.shell(f"dd if=/dev/zero of=/dev/shm/held bs=1M count={mib}", name)
        shares = {name: mib / LIMIT_MIB for name, mib in HELD_MIB.items()}
        shares["fleet"] = sum(shares.values()) / len(shares)
        server.expect_values(means_of("memory_used_ratio"), shares, 0.02)

        node.shell("(while [ ! -e rest ]; do :; done) >/dev/null 2>&1 &", "b")
        wait_for("the means to show one busy pod", lambda: shows_busy_pod(server), 180)
        node.shell("touch rest", "b")

        alerts = 'ALERTS{alertname="BuildguardKernelKill",alertstate="firing"}'
        expect(not server.query(alerts), "the alert fires without a kill")
        # A kill would take the loop too. This is what the kubelet's singleProcessOOMKill does.
        uid = node.cluster.get("pod", "b")["metadata"]["uid"]
        files = f"/cgroup/kubepods/*/pod{uid}/*/memory.oom.group"
        node.shell(f"for file in {files}; do echo 0 >$file; done")
        log = node.shell("make -j16 CURVE=fast 2>&1 || echo failed", "b")
        expect("signal 9" in log and "failed" in log, f"the control was not killed: {log}")
        server.expect_values(alerts, {"b": 1})
