#!/usr/bin/env bats
# buildguardctl's command line, and what it shows of a machine: info, metrics, capture, clear.

load helpers
load ctl

@test "bad arguments get one line and status 125" {
  assert_refused "no command"
  assert_refused "'sizes'" sizes
  assert_refused "'--bogus'" info --bogus
  assert_refused "'-x'" -x info
  assert_refused "'extra'" info extra
  assert_refused "--count needs a value" watch --count
  assert_refused "--json takes no value" info --json=1
  assert_refused "--html is not an option of info" info --html x
  assert_refused "--json is not an option of clear" clear --json
  assert_refused "capture needs a directory" capture
  assert_refused "--output needs a value" metrics --output ''
  assert_refused "nowhere' is not a directory" info --sysroot nowhere
  assert_refused "--memory" info --memory 6
  assert_refused "--list cannot be combined" report --list --html x
  assert_refused '\x0a' $'two\nlines'
  for bad in 0 -1 nan inf 1,5 soon '' 1e9; do
    assert_refused "--interval: '$bad'" watch --interval "$bad"
  done
}

@test "options go before or after the command, and the last of two wins" {
  make_machine root
  run -0 buildguardctl --json --cpus 1 --sysroot root info --cpus=5
  assert_json "$output" '.cpus == 5'
  POSIXLY_CORRECT=1 BUILDGUARD_SYSROOT=root run -0 buildguardctl info --json
  assert_json "$output" '.cpus == 8'
}

@test "the help and the man page name the same commands and options" {
  local commands man=$SOURCE_DIR/man/buildguardctl.1
  mapfile -t commands < <(ctl_commands)
  assert_equal "$(grep -oE 'Fl -[a-z-]+' "$man" | sed 's/Fl /-/' | sort -u)" "$(ctl_flags "${commands[@]}")"
  assert_equal "$(sed -n 's/^\.It Cm \([a-z]*\).*/\1/p' "$man" | uniq)" "$(ctl_commands)"
  run -0 buildguardctl --version
  assert_equal "$output" "$(buildguard --version | sed 's/buildguard/&ctl/')"
}

@test "COMMAND --help explains that command and its own options, on one screen" {
  local command
  for command in $(ctl_commands); do
    run -0 --separate-stderr buildguardctl "$command" --help
    assert_equal "$stderr" ""
    assert_contains "${lines[0]}" "Usage: buildguardctl $command "
    (($(wc -l <<<"$output") <= 24 && $(wc -L <<<"$output") <= 80)) || fail "$output"
  done
  run -0 buildguardctl -h threads
  assert_contains "$output" "--per-cpu N          threads for each CPU (2)"
  assert_lacks "$output" --html
  assert_contains "$(buildguardctl compare --help)" "compare OLD NEW"
  assert_equal "$(buildguardctl nonsense --help)" "$(buildguardctl --help)"
}

@test "--output /dev/stdout adds to a log, and does not replace it" {
  echo earlier >log
  buildguardctl metrics --interval 0.01 --output /dev/stdout >>log
  assert_equal "$(head -n 1 log)" earlier
  grep -q ^buildguard_cpus log
}

@test "output that cannot be written is an error" {
  run -125 bash -c 'buildguardctl threads >/dev/full'
  assert_contains "$output" "cannot write the output"
  run -125 timeout 60 bash -c 'buildguardctl watch --interval 0.01 >/dev/full'
}

@test "info shows the host, the cgroup, swap and CPUs" {
  make_container root
  run -0 buildguardctl info --sysroot root --json
  assert_json "$output" ".memory == {limit_bytes: (4*$GIB), headroom_bytes: (3*$GIB), source: \"cgroup-v2\"}
    and .host == {memory_total_bytes: (16*$GIB), memory_available_bytes: (12*$GIB),
                  swap_total_bytes: (2*$GIB), swap_free_bytes: $GIB}
    and (.cgroups | map([.path, .usage_bytes])) == [[\"/sys/fs/cgroup/pod\", 2*$GIB]]
    and [.version, .cpus, .affinity_cpus, .quota_millicores, .gpus] == [1, 2, 8, 2500, []]"
  run -0 buildguardctl info --sysroot root
  assert_contains "$output" "3 GiB free under a limit of 4 GiB (cgroup-v2)"
  assert_contains "$output" "12 GiB available of 16 GiB"
  assert_contains "$output" "1 GiB free of 2 GiB"
  assert_contains "$output" "2 usable (affinity 8, quota 2.5)"
}

@test "what cannot be read is null, and has no metric" {
  mkdir root
  run -0 buildguardctl info --sysroot root --json
  assert_json "$output" '[.memory[], .host[], .affinity_cpus, .quota_millicores] | unique == [null]'
  run -0 buildguardctl watch --sysroot root --json --count 1 --interval 0.01
  assert_json "$output" '[.memory[], .cpu_percent, .jobs, .restarts, .oom_kills] | unique == [null]'
  run -0 buildguardctl metrics --sysroot root --interval 0.01
  assert_equal "$(grep -v '^#' <<<"$output")" "buildguard_cpus 1"
}

@test "watch measures against the quota and the binding limit" {
  make_container root
  run -0 buildguardctl watch --sysroot root --count 1 --interval 0.01
  assert_equal "$output" "CPU 0% of 2.5  RAM 1 GiB / 4 GiB (25%)"
}

@test "metrics are in base units, with a sample for each GPU that reports one" {
  make_container root
  make_card root card0 0x1002 mem_info_vram_total=$((8 * GIB)) mem_info_vram_used="$GIB" \
    gpu_busy_percent=45 'product_name=a"b\c'
  make_card root card1 0x1002 mem_info_vram_total="$GIB"
  run -0 buildguardctl metrics --sysroot root --interval 0.01
  assert_equal "$(grep -v '^#' <<<"$output")" 'buildguard_cpus 2
buildguard_cpu_utilization_ratio 0
buildguard_memory_limit_bytes 4294967296
buildguard_memory_used_bytes 1073741824
buildguard_memory_headroom_bytes 3221225472
buildguard_oom_kills_total 3
buildguard_gpu_utilization_ratio{gpu="0",vendor="amd",name="a\"b\\c"} 0.45
buildguard_gpu_memory_total_bytes{gpu="0",vendor="amd",name="a\"b\\c"} 8589934592
buildguard_gpu_memory_total_bytes{gpu="1",vendor="amd",name=""} 1073741824
buildguard_gpu_memory_used_bytes{gpu="0",vendor="amd",name="a\"b\\c"} 1073741824'
}

@test "metrics --output replaces the file in one step, readable by the collector" {
  umask 022
  write_lines out/buildguard.prom old
  ln out/buildguard.prom open-in-a-reader
  ln -s out/buildguard.prom link.prom
  run -0 buildguardctl metrics --interval 0.01 --output link.prom
  assert_equal "$output" ""
  assert_equal "$(cat open-in-a-reader)" old
  grep -qx 'buildguard_jobs_waiting 0' out/buildguard.prom
  assert_equal "$(stat -c '%n %a' out/*)" "out/buildguard.prom 644"
  assert_refused "cannot write missing/x.prom" metrics --interval 0.01 --output missing/x.prom
  buildguardctl metrics --interval 0.01 --output /dev/stdout | grep -c buildguard_cpus
  buildguardctl metrics --interval 0.01 --output - | grep -c buildguard_cpus
  [ ! -e ./- ]
}

@test "looking makes no file" {
  buildguardctl watch --count 1 --interval 0.01
  buildguardctl report
  buildguardctl clear
  assert_equal "$(find "$BATS_TEST_TMPDIR" -mindepth 2)" ""
  [ ! -e "$BUILDGUARD_STATE_DIR" ]
}

@test "a capture gives the same answers as its machine, and holds nothing private" {
  make_container root
  make_card root card1 0x1002 mem_info_vram_total="$GIB" gpu_busy_percent=4 serial_number=SECRET
  echo '40 27 0:40 / /mnt rw - cifs //server/share rw,username=SECRET' >>root/proc/self/mountinfo
  echo $'Name:\tSECRET' >>root/proc/self/status
  buildguardctl capture --sysroot root deep/copy
  for command in info "metrics --interval=0.01"; do
    # shellcheck disable=SC2086
    assert_equal "$(buildguardctl $command --sysroot deep/copy)" "$(buildguardctl $command --sysroot root)"
  done
  run -1 grep -r SECRET deep/copy
  assert_refused "not empty" capture deep/copy
  assert_refused "cannot capture into root/proc/meminfo" capture root/proc/meminfo
}

@test "a capture under a real limit keeps it" {
  need limited
  TOKEN=SECRET limited 300M buildguardctl capture copy
  run -0 buildguard --sysroot copy --explain --json
  assert_json "$output" ".memory.limit_bytes == 300 * $MIB and .cpus == $(buildguardctl info --json | jq .cpus)"
  run -1 grep -r SECRET copy
}

@test "clear removes history and journal, and nothing else" {
  echo 'int x;' >a.c
  buildguard cc -c a.c
  [ -s "$JOURNAL" ]
  write_lines "$BUILDGUARD_STATE_DIR/journal.jsonl.bak" mine
  write_lines ./elsewhere mine
  ln -s "$PWD/elsewhere" "$BUILDGUARD_STATE_DIR/journal.1.jsonl"
  run -0 buildguardctl clear
  assert_equal "$(ls -A "$BUILDGUARD_STATE_DIR")" journal.jsonl.bak
  assert_equal "$(cat elsewhere)" mine
}
