# shellcheck shell=bash disable=SC2016,SC2154 # the user's shell expands the lines; cluster.bash sets the rest
# The build in package/ needs 512 MiB with -j8, and 64 MiB with -j1.

# CLUSTER/NAME runs scenario_NAME on that kind of cluster.
SCENARIOS=(
  scaled/recipe
  cgroup/{around-srun,sbatch,around-sbatch,mem-per-cpu,ranks,two-jobs,shared-home}
  polling/{srun,around-srun,sbatch,around-sbatch,mem-per-cpu,ranks,two-jobs,shared-home,small-step,server,cpus}
)

# scenarios_named [NAME]...: a name is CLUSTER/NAME or either half, and none means all.
scenarios_named() {
  local scenario name
  for scenario in "${SCENARIOS[@]}"; do
    for name in "${@-$scenario}"; do
      [[ /$scenario/ != */"$name"/* ]] || { echo "$scenario" && break; }
    done
  done
}

# attempt LINE: runs it in a fresh copy of the package, with no history. Sets $status and $kills.
attempt() {
  local before
  before=$(count_kills)
  new_home
  as_user "cp -r '$(dirname "${BASH_SOURCE[0]}")/package' ."
  status=0
  as_user "cd package; $1" &>/tmp/output || status=$?
  await "the jobs to end" are_nodes_idle
  kills=$(($(count_kills) - before))
}

give_up_with_output() {
  give_up "$*"$'\n'"$(tail -n 20 /tmp/output)"
}

# jq refuses a line that is torn.
read_journal() {
  jq --slurp --raw-output "$1" "/disk$home/.cache/buildguard/journal.jsonl"
}

dies() {
  attempt "$1"
  ((status != 0 && kills > 0)) || give_up_with_output "the control had status $status and $kills kills: $1"
  echo "dies unguarded, with status $status: $1"
}

# passes LINE COMPILES
passes() {
  attempt "$1"
  ((status == 0 && kills == 0)) || give_up_with_output "status $status and $kills kills: $1"
  local ends source=cgroup-v2
  [ "$cluster" != polling ] || source=slurm
  ends=$(read_journal 'map(select(.event == "end") | "\(.outcome) under \(.source)") | "\(length) \(unique[])"')
  [ "$ends" = "$2 ok under $source" ] || give_up_with_output "the journal has $ends: $1"
  echo "passes guarded, with no kill and $(read_journal 'map(select(.event == "restart")) | length') restarts: $1"
}

# compare LINE [COMPILES]: the control is the line without the word `buildguard`.
compare() {
  dies "${1//buildguard /}"
  passes "$1" "${2:-8}"
}

# prints LINE OUTPUT
prints() {
  attempt "$1"
  [ "$status $(</tmp/output)" = "0 $2" ] || give_up_with_output "expected $2, but $1 had status $status and printed:"
  echo "prints $2: $1"
}

scenario_recipe() {
  compare "$(</opt/recipe)"
  grep -q 'Successfully installed kernels' /tmp/output || give_up_with_output "pip installed nothing"
}

scenario_srun() {
  compare 'srun --mem=256M -c8 buildguard make -j8'
}

scenario_around_srun() {
  compare 'buildguard srun --mem=256M -c8 make -j8'
}

scenario_sbatch() {
  compare 'sbatch --wait --mem=256M -c8 --wrap "buildguard make -j8"'
}

scenario_around_sbatch() {
  compare 'buildguard sbatch --wait --mem-per-cpu=32M -c8 --wrap "make -j8"'
}

scenario_mem_per_cpu() {
  compare 'srun --mem-per-cpu=32M -c8 buildguard make -j8'
}

# Each rank would fit by itself.
scenario_ranks() {
  compare 'srun -N1 -n4 -c2 --mem-per-cpu=32M buildguard sh -c "make -j2 FILES=2 OUT=\$SLURM_PROCID"'
}

scenario_two_jobs() {
  local job='srun -w node1 --mem=256M -c8 buildguard make -j8'
  compare "$job OUT=a & $job OUT=b; wait \$!" 16
  [ "$(read_journal 'map(select(.event == "start")) | group_by(.build) | map(map(.time_ms))
    | length == 2 and (map(min) | max) < (map(max) | min)')" = true ] || give_up "one job waited for the other"
}

# Two nodes write one journal at once, most densely in the second build, and the login node reads it.
scenario_shared_home() {
  compare 'srun -N2 --mem=256M -c8 buildguard sh -c "make -j8 OUT=\$SLURM_PROCID"' 16
  passes 'srun -N2 --mem=1G -c8 buildguard sh -c "make -j8 FILES=24 CURVE=1024 OUT=\$SLURM_PROCID"' 48
  local builds
  builds=$(as_user 'buildguardctl report --list --json' | jq -c '[.builds[] | .state, .outcomes.ok]')
  [ "$builds" = '["finished",24,"finished",24]' ] || give_up "the login node reports $builds"
}

# Slurm's variables give the job's memory, not the step's.
scenario_small_step() {
  compare 'salloc --mem=1G -c8 srun --mem=256M buildguard make -j8'
}

# The command itself holds 100 MiB while it compiles.
scenario_server() {
  compare 'srun --mem=320M -c8 buildguard perl -e "vec(\$weights, 100 << 20, 8) = 1; exit !!system qw(make -j8)"'
}

# Nothing binds a task on this cluster, so it sees both of the guest's CPUs.
scenario_cpus() {
  prints 'srun -c1 nproc' 2
  prints 'srun -c1 buildguard printenv MAX_JOBS' 1
  prints 'buildguard srun -c1 printenv MAX_JOBS' 1
  prints 'taskset 1 buildguard srun -c2 printenv MAX_JOBS' 2
  prints 'sbatch --wait -c1 -o said --wrap "buildguard printenv MAX_JOBS" >/dev/null; cat said' 1
}
