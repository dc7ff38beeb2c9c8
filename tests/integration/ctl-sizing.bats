#!/usr/bin/env bats
# buildguardctl threads and batch, and buildguard --pools.

load helpers
load ctl

threads() {
  buildguardctl threads "$@"
}

@test "threads is usable CPUs times per-cpu, up to max" {
  make_container root
  assert_equal "$(threads --sysroot root)" 4
  assert_equal "$(threads --sysroot root --per-cpu 3)" 6
  assert_equal "$(threads --cpus 96)" 32
  assert_equal "$(threads --cpus 96 --max 100)" 100
  assert_equal "$(threads --cpus 96 --per-cpu 9000000000000000000)" 32
  assert_json "$(threads --cpus 3 --json)" '. == {version: 1, threads: 6, source: "cpus"}'
}

@test "--size beats the variable, which beats the default and its max" {
  export TOKENIZER_THREAD_POOL_SIZE=$' 50\r\n' OTHER=+7
  assert_equal "$(threads)" 50
  assert_equal "$(threads --env OTHER)" 7
  assert_equal "$(threads --env UNSET --cpus 1)" 2
  assert_equal "$(TOKENIZER_THREAD_POOL_SIZE='' threads --cpus 1)" 2
  assert_equal "$(TOKENIZER_THREAD_POOL_SIZE=$'\r' threads --cpus 1)" 2
  assert_equal "$(TOKENIZER_THREAD_POOL_SIZE='"8"' threads)" 8
  assert_equal "$(TOKENIZER_THREAD_POOL_SIZE=junk threads --size 64)" 64
}

@test "a size that is no integer or under 1 is an error that names its source" {
  for bad in 0 -3 2.5 4x 0x10 '1 2' 99999999999999999999; do
    assert_refused "--size: '$bad'" threads --size "$bad"
    TOKENIZER_THREAD_POOL_SIZE=$bad assert_refused "TOKENIZER_THREAD_POOL_SIZE: '$bad'" threads
  done
  assert_refused "--size: ' '" threads --size ' '
  OTHER=0 assert_refused "OTHER: '0'" threads --env OTHER
  assert_refused "--per-cpu" threads --per-cpu 0
  assert_refused "--max" threads --max 0
}

pools() {
  buildguard "$@" env | grep -E '_THREADS=|_POOL_SIZE=' | grep -v -e ^NVCC -e ^BUILDGUARD | sort | xargs
}

@test "--pools sizes each pool that is unset, as threads would" {
  assert_equal "$(pools --cpus 40)" ""
  assert_equal "$(pools --cpus 40 --pools)" "MKL_NUM_THREADS=40 OMP_NUM_THREADS=40 \
OPENBLAS_NUM_THREADS=40 RAYON_NUM_THREADS=40 TOKENIZER_THREAD_POOL_SIZE=32 \
TORCHINDUCTOR_COMPILE_THREADS=32"
  assert_equal "$(OMP_NUM_THREADS=9 TOKENIZER_THREAD_POOL_SIZE=1 pools --cpus 3 --pools)" \
    "OMP_NUM_THREADS=9 RAYON_NUM_THREADS=3 \
TOKENIZER_THREAD_POOL_SIZE=1 TORCHINDUCTOR_COMPILE_THREADS=3"
  assert_equal "$(buildguard --pools printenv TOKENIZER_THREAD_POOL_SIZE)" "$(threads)"
}

@test "batch fills 70% of the smallest GPU, and warns of its default" {
  use_mock_nvml
  export MOCK_NVML=two
  run -0 --separate-stderr buildguardctl batch --seq-len 2048
  assert_equal "$output" 275251
  assert_contains "$stderr" "loose upper bound"
  assert_equal "$(buildguardctl batch --seq-len 2048 --dtype-bytes 4 --quiet 2>&1)" 137625
  assert_equal "$(buildguardctl batch --seq-len 2048 --bytes-per-token 1048576 2>&1)" 8
  assert_equal "$(buildguardctl batch --seq-len 2048 --bytes-per-token 1048576B 2>&1)" 8
  assert_json "$(buildguardctl batch --seq-len 2048 --bytes-per-token '0.5 MiB' --json)" \
    ". == {version: 1, batch_size: 16, gpu_memory_bytes: (24*$GIB), bytes_per_token: 524288}"
  assert_equal "$(buildguardctl batch --seq-len 4294967296 --bytes-per-token 4294967296)" 1
}

@test "batch takes a MIG instance for the GPU, leaves out unknown memory, and gives 1 with none" {
  use_mock_nvml
  local batch=(buildguardctl batch --seq-len 1024 --bytes-per-token 1M)
  assert_equal "$(MOCK_NVML=mig-host "${batch[@]}")" 3
  assert_equal "$(MOCK_NVML=mig-container "${batch[@]}")" 3
  assert_equal "$(MOCK_NVML=troubled "${batch[@]}")" 11
  assert_equal "$(MOCK_NVML=gb10 "${batch[@]}")" 1
  assert_json "$("${batch[@]}" --json)" '.batch_size == 1 and .gpu_memory_bytes == null'
}

@test "an integrated AMD GPU sets the batch size only where there is no card" {
  local batch=(buildguardctl batch --seq-len 1024 --bytes-per-token 64K)
  make_card root card0 0x1002 mem_info_vram_total=$((512 * MIB)) mem_info_gtt_total=$((32 * GIB))
  assert_equal "$("${batch[@]}" --sysroot root 2>&1)" 5
  # A large share of RAM is told from a card's memory by its sensor.
  make_card root card1 0x1002 mem_info_vram_total=$((8 * GIB)) mem_info_gtt_total=$((32 * GIB)) \
    hwmon/hwmon4/in1_label=vddnb
  make_card root card2 0x1002 mem_info_vram_total=$((20 * GIB)) mem_info_gtt_total=$((32 * GIB))
  run -0 --separate-stderr "${batch[@]}" --sysroot root
  assert_equal "$output" 224
  assert_contains "$stderr" "GPU 1 is integrated"
  make_card root card3 0x1002 mem_info_vram_total=$((10 * GIB)) mem_info_gtt_total=$((32 * GIB)) \
    hwmon/hwmon5/in0_label=vddgfx
  assert_equal "$("${batch[@]}" --sysroot root --quiet 2>&1)" 112
}

@test "nor does one that rocm-smi shows beside NVIDIA's cards" {
  use_mock_nvml
  echo '{"card0": {"VRAM Total Memory (B)": "2147483648", "GTT Total Memory (B)": "33285996544"}}' >answer
  use_rocm_smi 'cat answer'
  assert_json "$(MOCK_NVML=two buildguardctl batch --seq-len 1 --json)" ".gpu_memory_bytes == 24 * $GIB"
}

@test "batch refuses missing and impossible figures" {
  assert_refused "--seq-len" batch
  assert_refused "--seq-len: '0'" batch --seq-len 0
  assert_refused "--dtype-bytes: '-2'" batch --seq-len 1 --dtype-bytes -2
  assert_refused "--bytes-per-token: '0K'" batch --seq-len 1 --bytes-per-token 0K
  assert_refused "--bytes-per-token: 'many'" batch --seq-len 1 --bytes-per-token many
}
