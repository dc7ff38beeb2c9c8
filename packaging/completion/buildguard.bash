# Bash completion for buildguard(1).

# Completes the command that starts at word $1, by its own rules if bash-completion is loaded.
_buildguard_command() {
  if declare -F _command_offset >/dev/null; then
    _command_offset "$1"
  elif (($1 == COMP_CWORD)); then
    mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[$1]}")
  else
    compopt -o default 2>/dev/null
  fi
}

_buildguard() {
  local switches='--explain --json --print-env --no-preload --task --each --idempotent --pools --seccomp --quiet --verbose
    --report --progress --help --version'
  local valued='--job-memory --memory --reserve --max-jobs --cpus --nvcc-threads --compiler
    --confine --spill --spill-dir --state-dir --runtime-dir --sysroot --log'
  local current=${2-} option='' word i
  COMPREPLY=()
  # Bash splits --option=value into three words. $option is one that still lacks its value.
  for ((i = 1; i <= COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]-}
    if [[ $option ]]; then
      [[ $word == = ]] || ((i == COMP_CWORD)) || option=
    elif [[ $word != -* ]]; then
      _buildguard_command "$i"
      return
    elif ((i == COMP_CWORD)); then
      break
    elif [[ $word == -- ]]; then
      _buildguard_command $((i + 1))
      return
    elif [[ " $valued " == *[[:space:]]"$word"[[:space:]]* ]]; then
      option=$word
    elif [[ $word == --print-env && ${COMP_WORDS[i + 1]-} == = ]]; then
      option=$word
    fi
  done
  case $option in
    '') mapfile -t COMPREPLY < <(compgen -W "$switches $valued" -- "$current") ;;
    --compiler) mapfile -t COMPREPLY < <(compgen -c -- "$current") ;;
    --print-env) mapfile -t COMPREPLY < <(compgen -W 'sh fish github docker' -- "${current#=}") ;;
    --log) compopt -o default 2>/dev/null ;;
    --*-dir | --sysroot) compopt -o dirnames 2>/dev/null ;;
  esac
  return 0
}

complete -F _buildguard buildguard
