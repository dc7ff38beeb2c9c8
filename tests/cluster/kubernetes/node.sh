#!/bin/bash
# node.sh TOOLS_DIR: what the guest runs. /out holds the kubelet's configuration and the images, and
# receives the logs. The guest ends when /out/stop appears, or when a server dies.
set -eu

mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup
mount -t tmpfs run /run
mount --make-rshared /
hostname localhost

# The guest's root keeps its writes in memory, and rereads its programs very slowly.
mkdir -p /disk/{bin,log,volume} /var/log /etc/cni/net.d
mount --bind /disk/log /var/log
cp "$1"/conda/bin/kubelet "$1"/debian/usr/{bin/{containerd,containerd-shim-runc-v2},sbin/runc} \
  "$1"/debian/usr/lib/cni/{ptp,host-local,loopback} /disk/bin
export PATH=/disk/bin:/usr/sbin:/usr/bin

cat >/etc/cni/net.d/pods.conf <<JSON
{"cniVersion": "1.0.0", "name": "pods", "type": "ptp",
 "ipam": {"type": "host-local", "subnet": "10.88.0.0/16"}}
JSON
cat >/run/containerd.toml <<TOML
version = 2
root = "/disk/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause"
cni.bin_dir = "/disk/bin"
TOML

containerd --config /run/containerd.toml >/out/containerd.log 2>&1 &
containerd=$!
until [ -S /run/containerd/containerd.sock ]; do
  kill -0 $containerd
  sleep 1
done
"$1"/debian/usr/bin/ctr --namespace k8s.io images import /out/images.tar

kubelet --config /out/kubelet.json --kubeconfig /out/node.kubeconfig --root-dir /disk/kubelet \
  --node-ip 10.0.2.15 >/out/kubelet.log 2>&1 &
kubelet=$!
until [ -e /out/stop ]; do
  kill -0 $containerd
  kill -0 $kubelet
  sleep 3
done
