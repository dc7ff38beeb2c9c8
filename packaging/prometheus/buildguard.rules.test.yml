# promtool test rules buildguard.rules.test.yml
rule_files:
  - buildguard.rules.yml
evaluation_interval: 1m

tests:
  - name: CPU and RAM are means over workers, without those that are provisioning
    interval: 1m
    input_series:
      - {series: 'buildguard_cpu_utilization_ratio{cluster="a",instance="1"}', values: 0.25}
      - {series: 'buildguard_cpu_utilization_ratio{cluster="a",instance="2",state="ready"}', values: 0.5}
      - {series: 'buildguard_cpu_utilization_ratio{cluster="b",instance="3"}', values: 0.75}
      - {series: 'buildguard_cpu_utilization_ratio{cluster="b",instance="4",state="provisioning"}', values: 0}
      - {series: 'buildguard_memory_used_bytes{cluster="a",instance="1"}', values: 1}
      - {series: 'buildguard_memory_limit_bytes{cluster="a",instance="1"}', values: 4}
      - {series: 'buildguard_memory_used_bytes{cluster="a",instance="2"}', values: 32}
      - {series: 'buildguard_memory_limit_bytes{cluster="a",instance="2"}', values: 64}
      - {series: 'buildguard_memory_used_bytes{cluster="b",instance="3"}', values: 6}
      - {series: 'buildguard_memory_limit_bytes{cluster="b",instance="3"}', values: 8}
      - {series: 'buildguard_memory_used_bytes{cluster="b",instance="4",state="provisioning"}', values: 0}
      - {series: 'buildguard_memory_limit_bytes{cluster="b",instance="4",state="provisioning"}', values: 8}
      - {series: 'buildguard_memory_used_bytes{cluster="b",instance="5"}', values: 0}
      - {series: 'buildguard_memory_limit_bytes{cluster="b",instance="5"}', values: 0}
    promql_expr_test:
      - expr: '{__name__=~"(cluster|fleet):.*"}'
        eval_time: 1m
        exp_samples:
          - {labels: 'cluster:buildguard_cpu_utilization_ratio:avg{cluster="a"}', value: 0.375}
          - {labels: 'cluster:buildguard_cpu_utilization_ratio:avg{cluster="b"}', value: 0.75}
          - {labels: 'fleet:buildguard_cpu_utilization_ratio:avg', value: 0.5}
          - {labels: 'cluster:buildguard_memory_used_ratio:avg{cluster="a"}', value: 0.375}
          - {labels: 'cluster:buildguard_memory_used_ratio:avg{cluster="b"}', value: 0.75}
          - {labels: 'fleet:buildguard_memory_used_ratio:avg', value: 0.5}

  - name: GPU and VRAM are means over the devices that report them
    interval: 1m
    input_series:
      - {series: 'buildguard_gpu_utilization_ratio{cluster="a",instance="1",gpu="0"}', values: 1}
      - {series: 'buildguard_gpu_utilization_ratio{cluster="a",instance="1",gpu="1"}', values: 0.5}
      - {series: 'buildguard_gpu_utilization_ratio{cluster="a",instance="2",gpu="0"}', values: 0}
      - {series: 'buildguard_gpu_utilization_ratio{cluster="b",instance="3",gpu="0"}', values: 1}
      - {series: 'buildguard_gpu_utilization_ratio{cluster="b",instance="4",gpu="0",state="provisioning"}', values: 0}
      - {series: 'buildguard_gpu_memory_used_bytes{cluster="a",instance="1",gpu="0"}', values: 20}
      - {series: 'buildguard_gpu_memory_total_bytes{cluster="a",instance="1",gpu="0"}', values: 80}
      - {series: 'buildguard_gpu_memory_used_bytes{cluster="a",instance="1",gpu="1"}', values: 12}
      - {series: 'buildguard_gpu_memory_total_bytes{cluster="a",instance="1",gpu="1"}', values: 24}
      - {series: 'buildguard_gpu_memory_total_bytes{cluster="a",instance="2",gpu="0"}', values: 24}
      - {series: 'buildguard_gpu_memory_used_bytes{cluster="b",instance="3",gpu="0"}', values: 6}
      - {series: 'buildguard_gpu_memory_total_bytes{cluster="b",instance="3",gpu="0"}', values: 8}
      - {series: 'buildguard_gpu_memory_used_bytes{cluster="b",instance="4",gpu="0",state="provisioning"}', values: 0}
      - {series: 'buildguard_gpu_memory_total_bytes{cluster="b",instance="4",gpu="0",state="provisioning"}', values: 8}
    promql_expr_test:
      - expr: '{__name__=~"(cluster|fleet):.*"}'
        eval_time: 1m
        exp_samples:
          - {labels: 'cluster:buildguard_gpu_utilization_ratio:avg{cluster="a"}', value: 0.5}
          - {labels: 'cluster:buildguard_gpu_utilization_ratio:avg{cluster="b"}', value: 1}
          - {labels: 'fleet:buildguard_gpu_utilization_ratio:avg', value: 0.625}
          - {labels: 'cluster:buildguard_gpu_memory_used_ratio:avg{cluster="a"}', value: 0.375}
          - {labels: 'cluster:buildguard_gpu_memory_used_ratio:avg{cluster="b"}', value: 0.75}
          - {labels: 'fleet:buildguard_gpu_memory_used_ratio:avg', value: 0.5}

  - name: a new kill alerts once per worker, and an old one not at all
    interval: 1m
    input_series:
      - {series: 'buildguard_oom_kills_total{instance="both"}', values: 0 0 1+0x30}
      - {series: 'buildguard_kernel_kills_total{instance="both"}', values: 0 0 1+0x30}
      - {series: 'buildguard_kernel_kills_total{instance="job"}', values: 0 0 1+0x30}
      - {series: 'buildguard_oom_kills_total{instance="old"}', values: 7+0x32}
      - {series: 'buildguard_oom_kills_total{instance="new",state="provisioning"}', values: 0 0 1+0x30}
    alert_rule_test:
      - alertname: BuildguardKernelKill
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: both, severity: warning}
            exp_annotations:
              summary: The kernel killed a process for memory on both
              description: &advice Run `buildguardctl report` there. A larger --reserve makes the gate act sooner.
          - exp_labels: {instance: job, severity: warning}
            exp_annotations:
              summary: The kernel killed a process for memory on job
              description: *advice
      - alertname: BuildguardKernelKill
        eval_time: 25m
        exp_alerts: []
