#!/usr/bin/env bats
# Containers as a careful operator runs them: a cgroup namespace, an unprivileged user, no
# capabilities, a read-only root and no home. The host's /usr stands in for an image.

load helpers
load tools

setup() {
  common_setup
  need shim
  make_public_dir
}

teardown() {
  common_teardown
  remove_public_dir
}

@test "bubblewrap on cgroup v1: the entrypoint finds the limit and rescues the build" {
  need limited namespaces bwrap setpriv gcc python3
  write_make_project "$PUBLIC/work"
  chmod -R a+rwX "$PUBLIC/work"
  # As Docker does, it shows the container's own cgroup at the controller's mount point.
  cat >contain <<CONTAIN
exec setpriv --reuid 65534 --regid 65534 --clear-groups bwrap --unshare-all --as-pid-1 \
  --ro-bind /usr /usr --ro-bind /etc /etc --symlink usr/bin /bin --symlink usr/lib /lib \
  --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp \
  --ro-bind "/sys/fs/cgroup/memory\$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)" \
  /sys/fs/cgroup/memory --ro-bind $PUBLIC/buildguard /opt/buildguard --bind $PUBLIC/work /work \
  --remount-ro / --chdir /work --clearenv --setenv PATH /opt/buildguard/bin:/usr/bin "\$@"
CONTAIN
  sh contain true || lacking "needs unprivileged user namespaces"

  run -0 limited --report report 110M sh contain buildguard --explain --json
  assert_json "$output" '.gate and .memory.limit_bytes == 110 * 1048576'
  is_killed 110M sh contain make -j --always-make
  run -0 limited 110M sh contain buildguard make -j --always-make
  assert_no_kills "$output"
  # It has no warning to give, only its account of the build.
  assert_lacks "${output/buildguard: held back/}" buildguard:
  assert_units "$PUBLIC/work/units.so"
}

# write_bundle NAME VARIABLE=VALUE COMMAND...: as in Kubernetes, one kill ends the whole container.
write_bundle() {
  mkdir -p "$1/rootfs"
  ln -s usr/bin usr/lib usr/lib64 "$1/rootfs"
  jq -n --arg public "$PUBLIC" --arg name "$1" --arg variable "$2" '
    def bind($from; $to; $mode): {source: $from, destination: $to, options: ["bind", $mode]};
    def fresh($type; $to): {source: $type, type: $type, destination: $to};
    {
      ociVersion: "1.0.0",
      root: {path: "rootfs", readonly: true},
      process: {
        args: $ARGS.positional, cwd: "/work", user: {uid: 65534, gid: 65534}, noNewPrivileges: true,
        env: ["PATH=/opt/buildguard/bin:/usr/bin", "HOME=/nonexistent", $variable]
      },
      linux: {
        namespaces: [{type: ("pid", "mount", "ipc", "network", "cgroup")}],
        cgroupsPath: ("/" + $name),
        resources: {memory: {limit: (144 * 1048576)}, unified: {"memory.oom.group": "1"}}
      },
      mounts: [
        fresh("proc"; "/proc"), fresh("tmpfs"; "/dev", "/dev/shm", "/tmp"),
        (fresh("sysfs"; "/sys"), fresh("cgroup"; "/sys/fs/cgroup") | .options = ["ro"]),
        bind("/usr"; "/usr"; "ro"), bind($public + "/buildguard"; "/opt/buildguard"; "ro"),
        bind($public + "/work"; "/work"; "rw")
      ]
    }' --args -- "${@:3}" >"$1/config.json"
}

# `docker exec` and `kubectl exec` skip the entrypoint, but not the image's variables.
@test "crun on cgroup v2: both the entrypoint and a later exec survive memory.oom.group" {
  need vm crun
  install_stand_in "$PUBLIC/work/gcc"
  # shellcheck disable=SC2046 # a list of numbers
  write_curve "$PUBLIC/work/a.c" 50 $(seq 2 2 56) $(yes 56 | head -n 12)
  printf 'all: a.o b.o c.o\n%%.o:\n\t./gcc -c a.c -o $@\n' >"$PUBLIC/work/Makefile"
  chmod -R a+rwX "$PUBLIC/work"
  write_bundle unguarded NONE= make -rsBj
  write_bundle entrypoint NONE= buildguard make -rsBj
  write_bundle server "LD_PRELOAD=/opt/buildguard/lib/buildguard/${SHIM_LINK##*/}" sleep 600
  # shellcheck disable=SC2016 # the guest's shell expands them
  run -0 in-vm sh -c 'for name in unguarded entrypoint; do
      crun run --bundle $name $name; echo "$name: $?"
    done
    crun run --detach --bundle server server
    crun exec server buildguard --explain | grep -F "144 MiB"
    crun exec --user 65534:65534 --cwd /work server make -rsBj; echo "exec: $?"'
  assert_contains "$output" "unguarded: 137"
  assert_contains "$output" "entrypoint: 0"
  assert_contains "$output" "144 MiB"
  assert_contains "$output" "exec: 0"
}
