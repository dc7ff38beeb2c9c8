#!/bin/bash
# image-guest.sh podman|docker: what image.bats runs in the guest. It prints a line for each case.
# The guest has no systemd and no network. Its root is an overlay, which cannot hold another, so
# the images are kept on its disk.
set -u
engine=$1
limit=(--memory 144m)
container=("${limit[@]}" --pull never --cap-drop all --network host)

start_podman() {
  export CONTAINERS_CONF=/run/containers.conf CONTAINERS_STORAGE_CONF=/run/storage.conf
  printf '%s\n' '[engine]' 'cgroup_manager = "cgroupfs"' 'events_logger = "none"' 'runtime = "crun"' \
    >$CONTAINERS_CONF
  printf '%s\n' '[storage]' 'driver = "overlay"' 'graphroot = "/disk/images"' 'runroot = "/run/images"' \
    >$CONTAINERS_STORAGE_CONF
  # As in Kubernetes, one kill ends the whole container.
  container+=(--cgroup-conf memory.oom.group=1)
}

start_docker() {
  export PATH=$PWD/docker/usr/sbin:$PWD/docker/usr/bin:$PATH DOCKER_BUILDKIT=1
  dockerd --data-root /disk/images --bridge none --iptables=false >/run/dockerd.log 2>&1 &
  until docker info >/dev/null 2>&1; do
    kill -0 $! || { cat /run/dockerd.log && exit 1; }
    sleep 2
  done
}

build() {
  "$engine" build --quiet --network=host "$@" >/dev/null
}

# describe IMAGE: an image without a command needs one to be made up before its files can be had.
describe() {
  "$engine" export --output "$1.tar" "$("$engine" create --pull never --network host "$1" none)"
  tar -xf "$1.tar" -O usr/local/bin/buildguard >program
  echo "$1: $(readelf -h program | sed -n 's/ *Machine: *//p')"
  # Docker adds a few empty files to every container.
  echo "$1 outside /usr/local: $(tar -tvf "$1.tar" | awk '$3 > 0 && $6 !~ /^usr\/local\//' | wc -l)"
}

# try NAME ENGINE_ARGUMENT...
try() {
  "$engine" "${@:2}"
  echo "$1: status=$?"
}

mount -t tmpfs run /run
mount -t tmpfs tmp /var/tmp
"start_$engine"
"$engine" --version
"$engine" import base.tar base >/dev/null 2>&1

build --tag buildguard buildguard
describe buildguard
# Podman's cache would hand over the layers of the other platform.
build --no-cache --platform linux/arm64 --tag for-arm buildguard
describe for-arm

try 'build step' build --network=host "${limit[@]}" --tag user user
try 'unguarded build step' build --network=host "${limit[@]}" --file user/unguarded user
build --tag plain --file user/plain user

try unguarded run "${container[@]}" plain make -Bj
try entrypoint run "${container[@]}" --env LD_PRELOAD= user make -Bj
try spill run "${container[@]}" user sh -c 'g++ -c a.c -o heap.o && grep intact heap.o'
"$engine" run "${container[@]}" plain buildguard --print-env=docker >variables
try env-file run "${container[@]}" --env-file variables plain make -Bj

"$engine" run "${container[@]}" --detach --name server user sleep 1000 >/dev/null
try exec exec server make -Bj
"$engine" exec server buildguard --explain
try 'exec without the preload' exec --env LD_PRELOAD= server make -Bj
