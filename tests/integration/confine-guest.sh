#!/bin/bash
# Runs as root in the guest, for confine-guest.bats. Each line of output is "CASE: what was seen".
# shellcheck disable=SC2016 # the inner shells expand
pod=/sys/fs/cgroup/pod
as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
# The hog never stops by itself. Before it come the limits that the command finds itself under.
hog='own=$(cut -d: -f3 /proc/self/cgroup); read -r max </sys/fs/cgroup$own/memory.max
  echo "cgroup=$own max=$max word=$0"; exec tail /dev/zero'

label() {
  sed "s/^/$1: /"
}

# in_cgroup DIR COMMAND...
in_cgroup() (
  echo 0 >"$1/cgroup.procs" && shift && exec "$@"
)

delegate() {
  mkdir "$1"
  chown 65534 "$1" "$1"/cgroup.{procs,subtree_control,threads}
}

# confine_hog DIR [PREFIX]...
confine_hog() {
  in_cgroup "$@" buildguard --quiet --confine 40M sh -c "$hog" '$HOME'
  echo "status=$? left=$(find "$1" -name 'buildguard-*' | wc -l) control=[$(<"$1/cgroup.subtree_control")]"
}

# A real user manager, though with no system manager above it, and a busy cgroup as a terminal has.
start_user_session() {
  export XDG_RUNTIME_DIR=/run/user/65534 HOME=/run/user/65534
  mount -t tmpfs run /run
  mkdir -p /run/systemd/system "$XDG_RUNTIME_DIR"
  chown 65534 "$XDG_RUNTIME_DIR"
  delegate $pod/user
  in_cgroup $pod/user "${as_user[@]}" env SYSTEMD_GENERATOR_PATH=/none \
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none /lib/systemd/systemd --user --unit dbus.socket &
  until [ -S "$XDG_RUNTIME_DIR/bus" ]; do sleep 0.2; done
  delegate $pod/user/terminal
  in_cgroup $pod/user/terminal sleep 600 &
}

# The user must be able to reach the programs, wherever they were built.
mkdir -p /opt/built
mount --bind "$1" /opt/built
PATH=/opt/built/bin:/usr/bin:/bin
cd / || exit

# Left to choose within the pod, the kernel would kill this one.
(echo 1000 >/proc/self/oom_score_adj && exec sleep 600) &
server=$!

mkdir $pod/root
confine_hog $pod/root 2>&1 | label root
delegate $pod/delegated
confine_hog $pod/delegated "${as_user[@]}" 2>&1 | label delegated
confine_hog $pod/job 2>&1 | label crowded
start_user_session >/dev/null 2>&1
confine_hog $pod/user/terminal "${as_user[@]}" 2>&1 | label systemd
kill -0 $server && echo "server: alive"
