# Rules for the metrics of `buildguardctl metrics`. Give each worker a `cluster` label in the scrape
# configuration, and `state="provisioning"` while it should not count.
#
# CPU and RAM are means over workers. GPU and VRAM are means over devices, and a device that
# reports nothing has no sample to count. The overall figures are not means of the clusters' means.
groups:
  - name: buildguard-means
    rules:
      - record: cluster:buildguard_cpu_utilization_ratio:avg
        expr: avg by (cluster) (buildguard_cpu_utilization_ratio{state!="provisioning"})
      - record: fleet:buildguard_cpu_utilization_ratio:avg
        expr: avg(buildguard_cpu_utilization_ratio{state!="provisioning"})

      - record: cluster:buildguard_memory_used_ratio:avg
        expr: >-
          avg by (cluster)
          (buildguard_memory_used_bytes{state!="provisioning"} / (buildguard_memory_limit_bytes > 0))
      - record: fleet:buildguard_memory_used_ratio:avg
        expr: >-
          avg
          (buildguard_memory_used_bytes{state!="provisioning"} / (buildguard_memory_limit_bytes > 0))

      - record: cluster:buildguard_gpu_utilization_ratio:avg
        expr: avg by (cluster) (buildguard_gpu_utilization_ratio{state!="provisioning"})
      - record: fleet:buildguard_gpu_utilization_ratio:avg
        expr: avg(buildguard_gpu_utilization_ratio{state!="provisioning"})

      - record: cluster:buildguard_gpu_memory_used_ratio:avg
        expr: >-
          avg by (cluster)
          (buildguard_gpu_memory_used_bytes{state!="provisioning"} / buildguard_gpu_memory_total_bytes)
      - record: fleet:buildguard_gpu_memory_used_ratio:avg
        expr: >-
          avg
          (buildguard_gpu_memory_used_bytes{state!="provisioning"} / buildguard_gpu_memory_total_bytes)

  # Little headroom is no cause for alarm, since the gate fills memory on purpose. A kill is.
  - name: buildguard-alerts
    rules:
      - alert: BuildguardKernelKill
        expr: >-
          increase(buildguard_oom_kills_total{state!="provisioning"}[15m]) > 0
          or increase(buildguard_kernel_kills_total{state!="provisioning"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The kernel killed a process for memory on {{ $labels.instance }}
          description: Run `buildguardctl report` there. A larger --reserve makes the gate act sooner.
