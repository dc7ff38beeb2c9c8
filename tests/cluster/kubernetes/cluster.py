"""A Kubernetes cluster of one node. The kubelet and containerd run in the guest. The control plane,
which would take most of an emulated CPU, runs on the host's loopback."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE_DIR = HERE.parents[2]
NODE_MIB = 2560
# The API server reaches the kubelet by the node's name, through a port that QEMU forwards.
NODE_NAME = "localhost"


class Failure(Exception):
    pass


def wait_for(what, probe, timeout_s=600):
    """Returns the first true result of probe()."""
    deadline = time.monotonic() + timeout_s
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise Failure(f"waited {timeout_s} s for {what}")
        time.sleep(3)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def install_tools():
    """Returns their directory. They are only unpacked, since the packages would start daemons."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    tools = Path(os.environ.get("VM_CACHE", cache / "buildguard-lab")) / "kubernetes-1"
    if (tools / "complete").exists():
        return tools
    tools.mkdir(parents=True, exist_ok=True)
    conda = [f"kubernetes-{part}=1.34" for part in ("node", "server", "client")] + ["etcd"]
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", tools / "conda"]
    subprocess.run([*create, "--override-channels", "--channel=conda-forge", *conda], check=True)
    # Debian 12's containerd is older than this kubelet supports. Debian 13's runs on its libraries.
    packages = {
        "trixie": ["containerd"],
        "bookworm": ["runc", "containernetworking-plugins", "prometheus-node-exporter"],
    }
    for suite, names in packages.items():
        fetch = [SOURCE_DIR / "packaging/apt-fetch", suite, "amd64", *names]
        subprocess.run(fetch, cwd=tools, check=True)
    for package in tools.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, tools / "debian"], check=True)
        package.unlink()
    (tools / "complete").touch()
    return tools


class Cluster:
    def __init__(self, tools, work):
        self.tools = tools
        self.work = work
        self.guest = None

    def kubectl_command(self, *arguments):
        options = [f"--kubeconfig={self.work}/kubeconfig", f"--cache-dir={self.work}/kubectl"]
        return [self.tools / "conda/bin/kubectl", *options, *arguments]

    def kubectl(self, *arguments, text="", check=True):
        if self.guest and self.guest.poll() is not None:
            raise Failure("the guest has ended")
        command = self.kubectl_command(*arguments)
        result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=600)
        if check and result.returncode != 0:
            raise Failure(f"kubectl {' '.join(arguments)}: {result.stdout}{result.stderr}")
        return result.stdout

    def get(self, kind, name):
        """An empty dictionary if there is no such object."""
        return json.loads(self.kubectl("get", kind, name, "-o=json", "--ignore-not-found") or "{}")

    def apply(self, *objects):
        listing = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "-f", "-", text=json.dumps(listing))

    def node_condition(self, name):
        conditions = self.get("node", NODE_NAME).get("status", {}).get("conditions", [])
        return any(item["type"] == name and item["status"] == "True" for item in conditions)

    def spawn(self, stack, name, command, **options):
        with open(self.work / f"{name}.log", "w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    def start(self, stack):
        """work/images.tar must exist. Everything ends when the stack is closed."""
        api_port, kubelet_port = free_port(), free_port()
        self._write_credentials(api_port)
        self._start_node(stack, api_port, kubelet_port)
        self._start_control_plane(stack, api_port)
        wait_for("the node", lambda: self.node_condition("Ready"))

    def _write_credentials(self, api_port):
        """One certificate serves as the authority, every server's and every client's."""
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem"
        names = f"subjectAltName=DNS:{NODE_NAME},IP:127.0.0.1,IP:10.0.2.100"
        command = [*request.split(), "-subj", "/CN=admin/O=system:masters", "-addext", names]
        subprocess.run(command, cwd=self.work, check=True, capture_output=True)
        for name, address in ("kubeconfig", "127.0.0.1"), ("node.kubeconfig", "10.0.2.100"):
            server = {
                "server": f"https://{address}:{api_port}",
                "certificate-authority": "cert.pem",
            }
            user = {"client-certificate": "cert.pem", "client-key": "key.pem"}
            config = {
                "clusters": [{"name": "test", "cluster": server}],
                "users": [{"name": "test", "user": user}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "current-context": "test",
            }
            (self.work / name).write_text(json.dumps(config))

    def _start_control_plane(self, stack, api_port):
        def start(name, *options):
            self.spawn(stack, name, [self.tools / "conda/bin" / name, *options], cwd=self.work)

        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        start(
            "etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            f"--secure-port={api_port}",
            "--advertise-address=10.0.2.100",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--anonymous-auth=false",
            "--tls-cert-file=cert.pem",
            "--tls-private-key-file=key.pem",
            "--client-ca-file=cert.pem",
            "--kubelet-client-certificate=cert.pem",
            "--kubelet-client-key=key.pem",
            "--kubelet-preferred-address-types=Hostname",
            "--service-account-issuer=test",
            "--service-account-key-file=cert.pem",
            "--service-account-signing-key-file=key.pem",
            # Each needs controllers that would only add to the load.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        wait_for("the API server", lambda: self.kubectl("get", "--raw=/readyz", check=False))
        client = ["--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"]
        start("kube-scheduler", *client)
        controllers = "persistentvolume-binder,pvc-protection,pv-protection"
        start("kube-controller-manager", *client, f"--controllers={controllers}")

    def _start_node(self, stack, api_port, kubelet_port):
        config = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "port": kubelet_port,
            "tlsCertFile": "cert.pem",
            "tlsPrivateKeyFile": "key.pem",
            "authentication": {"x509": {"clientCAFile": "cert.pem"}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            "runtimeRequestTimeout": "10m",
            # The kubelet counts the kernel's own memory as available, and that is more than the
            # default threshold of 100Mi. The kernel would always act first.
            "evictionHard": {"memory.available": "750Mi"},
            "mergeDefaultEvictionSettings": True,
            # After an eviction, the node would refuse pods for five minutes.
            "evictionPressureTransitionPeriod": "1s",
        }
        (self.work / "kubelet.json").write_text(json.dumps(config))
        settings = {
            "VM_RAM": NODE_MIB,
            # Go reads the clock all the time, and any other clock is very slow to emulate.
            "VM_BOOT_OPTIONS": "tsc=reliable",
            "VM_DISK": 8192,
            "VM_CGROUP": "none",
            "VM_TIMEOUT": 3 * 3600,
            "VM_OUT": self.work,
            "VM_LOG": self.work / "kernel.log",
            "VM_PORTS_IN": kubelet_port,
            "VM_PORTS_OUT": api_port,
        }
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        command = [SOURCE_DIR / "tests/lab/in-vm", HERE / "node.sh", self.tools]
        self.guest = self.spawn(stack, "guest", command, env=environment)
        stack.callback(self.guest.wait, 120)
        stack.callback((self.work / "stop").touch)
