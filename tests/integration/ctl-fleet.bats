#!/usr/bin/env bats
# What takes real time: Prometheus and its rules, and a rocm-smi that hangs.

load helpers
load ctl

@test "a rocm-smi that hangs is ended, with its children" {
  use_mock_nvml
  use_rocm_smi 'sleep 300 & echo $! >child; wait'
  run -0 --separate-stderr timeout 100 buildguardctl info --json
  assert_json "$output" '.gpus == []'
  assert_contains "$stderr" "rocm-smi gave no answer in 10 s"
  poll_until is_gone "$(cat child)"
}

@test "promtool accepts the metrics, and the rules pass their tests" {
  need promtool
  use_mock_nvml
  MOCK_NVML=odd-name buildguardctl metrics --interval 0.05 >out.prom
  grep -q '^buildguard_gpu_memory_used_bytes' out.prom
  promtool check metrics <out.prom
  promtool test rules "$SOURCE_DIR/packaging/prometheus/buildguard.rules.test.yml"
}
