#!/usr/bin/env bats
# GPUs, from a mock NVML, made-up sysfs trees and a stand-in rocm-smi.

load helpers
load ctl

setup() {
  common_setup
  use_mock_nvml
}

# assert_gpus EXPECTED [OPTION]...: EXPECTED lists [name, total, used, utilisation] for each.
assert_gpus() {
  run -0 --separate-stderr buildguardctl info --json "${@:2}"
  assert_json "$output" \
    "(.gpus | map([.name, .memory_total_bytes, .memory_used_bytes, .utilization_percent])) == $1"
}

@test "NVIDIA GPUs are listed, but not under a sysroot" {
  export MOCK_NVML=two
  assert_gpus "[[\"NVIDIA H100\", 80*$GIB, 8*$GIB, 35], [\"NVIDIA L4\", 24*$GIB, 12*$GIB, 100]]"
  run -0 buildguardctl info
  assert_contains "$output" "NVIDIA L4: 12 GiB used of 24 GiB, 100% busy"
  use_rocm_smi 'touch asked'
  assert_gpus '[]' --sysroot .
  [ ! -e asked ]
}

@test "no driver is no error, and a driver of another version is named" {
  assert_gpus '[]'
  assert_equal "$stderr" ""
  MOCK_NVML=mismatch assert_gpus '[]'
  assert_contains "$stderr" "the kernel driver differ"
}

@test "hidden and lost GPUs are skipped, and unknown figures are null" {
  MOCK_NVML=troubled assert_gpus "[[\"no total\", null, null, 1], [null, 16*$GIB, 0, null]]"
  MOCK_NVML=gb10 assert_gpus '[["NVIDIA GB10", null, null, 7]]'
  MOCK_NVML=falling-off run -0 buildguardctl watch --json --count 2 --interval 0.01
  assert_json "${lines[1]}" '.gpus | map([.memory_used_bytes, .utilization_percent]) == [[null, null]]'
}

@test "MIG shows the card on its host, and the instances in a container" {
  MOCK_NVML=mig-host assert_gpus '[["A100", 42505273344, 14987362304, null]]'
  export MOCK_NVML=mig-container
  assert_gpus "[[\"A100 MIG 3g.20gb\", 20*$GIB, $GIB, null], [\"A100\", 5*$GIB, 0, null]]"
  use_mock_nvml -DWITHOUT_MIG
  assert_gpus '[["A100", null, null, null]]'
}

@test "a long name with odd bytes stays text" {
  MOCK_NVML=odd-name run -0 buildguardctl info --json
  assert_json "$output" '.gpus[0].name | startswith("a\"b\\c\\x0ad\\xff") and endswith("the name")'
}

@test "watch averages utilisation over the interval" {
  MOCK_NVML=flickering run -0 buildguardctl watch --count 2 --interval 0.02
  assert_equal "$(grep -c 'GPU0 50% 0 MiB / 1 GiB' <<<"$output")" 2
}

@test "AMD cards are found among other chips and connectors, in order" {
  make_card root card0 0x1a03
  make_card root card10 0x1002 mem_info_vram_total=0 mem_info_vram_used=0
  make_card root card2 0x1002 mem_info_vram_total=8573157376 mem_info_vram_used=1490378752 \
    gpu_busy_percent=4 product_name=
  make_card root card2-DP-1 0x1002
  make_card root renderD128 0x1002
  assert_gpus '[[null, 8573157376, 1490378752, 4], [null, null, null, null]]' --sysroot root
}

@test "an APU whose utilisation cannot be read is kept, with GTT apart from VRAM and from RAM" {
  make_machine root
  make_card root card0 0x1002 mem_info_vram_total=$((512 * MIB)) mem_info_vram_used=0 \
    mem_info_gtt_total=$((124 * GIB)) mem_info_gtt_used="$GIB" 'product_name=Radeon 8060S '
  mkdir root/sys/class/drm/card0/device/gpu_busy_percent # it opens, and reading fails
  assert_gpus "[[\"Radeon 8060S\", 512*$MIB, 0, null]]" --sysroot root
  assert_json "$output" "[.gpus[0].gtt_total_bytes, .gpus[0].gtt_used_bytes, .memory.limit_bytes]
    == [124*$GIB, $GIB, 16*$GIB]"
}

@test "rocm-smi is read past its warnings, look-alike keys and changes of case" {
  cat >answer <<'JSON'
WARNING: AMD GPU device(s) is/are in a low-power state.
{"card0": {"GFX Activity": "2147483999", "GPU memory use (%)": "9", "GPU use (%)": "3",
           "VIS_VRAM Total Memory (B)": "268435456", "VRAM Total Memory (B)": "12868124672",
           "VRAM Total Used Memory (B)": "1572745216", "Card Series": "N/A", "Device Name": "Navi 22"},
 "card1": {"GPU Use (%)": "N/A", "vram Total Memory (B)": "34342961152", "Card series": "MI100"},
 "card2": {},
 "system": {"Driver version": "6.3.6"}}
End of the log
JSON
  use_rocm_smi 'echo "$@" >arguments; echo noise >&2; cat answer'
  assert_gpus '[["Navi 22", 12868124672, 1572745216, 3], ["MI100", 34342961152, null, null],
    [null, null, null, null]]'
  assert_equal "$stderr" ""
  assert_contains "$(cat arguments)" --json
}

@test "rocm-smi with nothing to say is no GPU, and is asked only once" {
  for script in 'echo WARNING: no driver' 'echo "{\"card0\": {"' 'exit 2' 'kill -9 $$'; do
    use_rocm_smi "$script"
    assert_gpus '[]'
  done
  use_rocm_smi 'echo >>asked'
  buildguardctl watch --count 3 --interval 0.01
  assert_equal "$(wc -l <asked)" 1
}

@test "watch asks rocm-smi once per interval" {
  use_rocm_smi 'echo >>asked; echo "{\"card0\": {\"GPU use (%)\": \"$(wc -l <asked)0\"}}"'
  run -0 buildguardctl watch --count 2 --interval 0.01 --json
  assert_equal "$(jq '.gpus[0].utilization_percent' <<<"$output" | xargs)" "20 30"
}

@test "the wrapper holds no GPU code" {
  grep -q libnvidia-ml "$BUILD_DIR/bin/buildguardctl"
  run -1 grep -qE 'libnvidia-ml|rocm-smi' "$BUILD_DIR/bin/buildguard"
}
