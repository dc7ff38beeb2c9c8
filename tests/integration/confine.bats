#!/usr/bin/env bats
# --confine on this machine's cgroup v1. For v2 and systemd, see confine-guest.bats.
# shellcheck disable=SC2016 # the inner shells expand

load helpers

setup() {
  common_setup
  [ -x "$BUILD_DIR/lib/buildguard/buildguard-confine" ] || lacking "built without libcgroup"
  need limited
}

# Prints the directory of the memory cgroup that a process is in.
cgroup_dir() {
  find /sys/fs/cgroup/memory/ -type d -name "$(sed -n 's|.*:memory:.*/||p' "/proc/$1/cgroup")" \
    2>/dev/null || true # other cgroups may vanish meanwhile
}

# start_confined SCRIPT: runs it in the background under a limit that outlasts buildguard. SCRIPT
# writes a PID to `pid`. Sets $guard (buildguard's PID), $inner (that PID) and $dir (its cgroup).
start_confined() {
  background limited 512M env --default-signal=INT,QUIT bash -c '
    sh -c "echo \$\$ >guard; exec buildguard --confine 200M sh -c \"\$0\"" "$0" 2>&1 | cat >output
    echo "${PIPESTATUS[0]}" >status; exec sleep 600' "$1"
  poll_until test -s pid
  guard=$(<guard) inner=$(<pid)
  dir=$(cgroup_dir "$inner")
  assert_contains "$dir" /buildguard-
}

@test "a hog inside is killed and a larger process outside lives" {
  write_curve server.c 600000 120
  run -0 limited 400M bash -c '
    "$REPLAY_CC" -c server.c -o server.o >/dev/null 2>&1 3>&- &
    until [ -s server.o.steps ]; do sleep 0.02; done
    buildguard --confine 100M tail /dev/zero
    echo "hog: $?"
    kill -0 $! && echo "server: alive"'
  assert_contains "$output" "hog: 137"
  assert_contains "$output" "server: alive"
  assert_contains "$output" "the kernel killed 1 process for memory under the limit of 100 MiB"
  assert_no_kills "$output"
}

@test "the plan sees the new limit, and other flags still count" {
  run -0 --separate-stderr limited 1G \
    buildguard --confine 350M --no-preload --cpus 16 --job-memory 128M printenv MAX_JOBS
  assert_equal "$output" 2
  BUILDGUARD_CONFINE=200M run -0 --separate-stderr limited 1G buildguard buildguard --explain --json
  assert_json "$output" '.memory.limit_bytes == 200 * 1024 * 1024'
}

@test "the cgroup lies beneath the caller's, only tightens, and is gone on return" {
  run -0 limited 300M bash -ec '
    own=$(sed -n "s/.*:memory://p" /proc/self/cgroup)
    inner=$(buildguard --confine 8G sed -n "s/.*:memory://p" /proc/self/cgroup)
    [[ $inner == "$own"/buildguard-* ]]
    [ -z "$(find /sys/fs/cgroup/memory/ -name "${inner##*/}" 2>/dev/null)" ]
    buildguard --confine 8G buildguard --explain --json >plan.json'
  assert_json "$(<plan.json)" '.memory.limit_bytes == 300 * 1024 * 1024'
}

@test "status, input and output are the command's" {
  run -7 --separate-stderr limited --report report 512M \
    buildguard --confine 200M sh -c 'cat; exit 7' <<<in
  assert_equal "$output" in
  # shellcheck disable=SC2154 # run sets it
  assert_equal "$stderr" ""
  run -127 limited 512M buildguard --confine 200M no-such-program
  run -0 limited 512M env --ignore-signal=CHLD,HUP bash -c '
    show=(grep -E "^Sig(Ign|Blk)" /proc/self/status)
    diff <(env --ignore-signal=CHLD "${show[@]}") \
      <(env --ignore-signal=CHLD buildguard --confine 200M "${show[@]}")'
}

@test "TERM reaches the command, and the cgroup is gone when buildguard ends" {
  start_confined 'trap "exit 9" TERM; echo $$ >pid; while :; do sleep 0.02; done'
  kill -TERM "$guard"
  poll_until test -s status
  assert_equal "$(<status)" 9
  [ ! -e "$dir" ]
}

@test "KILL of buildguard ends the command and removes the cgroup" {
  start_confined 'echo $$ >pid; exec sleep 600'
  kill -KILL "$guard"
  poll_until is_gone "$inner"
  poll_until test ! -e "$dir"
}

@test "a daemon stays confined without holding the caller up, and its end removes the cgroup" {
  start_confined 'setsid sleep 600 </dev/null >/dev/null 2>&1 & echo $! >pid'
  poll_until test -s status
  assert_equal "$(<status)" 0
  assert_equal "$(cgroup_dir "$inner")" "$dir"
  kill "$inner"
  poll_until test ! -e "$dir"
}

@test "one --confine works inside another" {
  run -0 --separate-stderr limited 1G \
    buildguard --confine 400M buildguard --confine 200M buildguard --explain --json
  assert_json "$output" '.memory.limit_bytes == 200 * 1024 * 1024'
}

@test "without the right to make a cgroup, nothing runs" {
  need setpriv
  run -125 limited 512M setpriv --reuid 65534 --inh-caps +dac_read_search \
    --ambient-caps +dac_read_search "$BUILD_DIR/lib/buildguard/buildguard-confine" 209715200 echo ran
  assert_contains "$output" "Permission denied"
  assert_contains "$output" --memory
  assert_lacks "$output" ran
}

@test "without a cgroup mount, nothing runs" {
  need namespaces
  run -125 limited 512M unshare --mount sh -c '
    umount /sys/fs/cgroup/memory && exec buildguard --confine 200M touch ran'
  assert_contains "$output" "not mounted"
  [ ! -e ran ]
}
