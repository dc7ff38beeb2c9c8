# Bash completion for buildguardctl(1).

_buildguardctl() {
  local commands='info watch progress report estimate compare threads batch metrics capture history clear'
  local options='--sysroot --state-dir --runtime-dir --memory --reserve --cpus --quiet --help
    --version'
  local current=${2-} command='' option='' word
  COMPREPLY=()
  # Bash splits --option=value into three words. $option is one that still lacks its value.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $option ]]; then
      [[ $word == = ]] || option=
      continue
    fi
    case $word in
      --json | --list | --all | --markdown | --quiet | --help | --version | -h | --) ;;
      -*) option=$word ;;
      *) command=${command:-$word} ;;
    esac
  done
  case $command in
    '' | info) options+=' --json' ;;
    watch) options+=' --json --interval --count' ;;
    estimate) options+=' --json --build' ;;
    report) options+=' --json --list --all --build --markdown --html --trace' ;;
    compare) options+=' --json --markdown --fail-above' ;;
    progress) options+=' --build --interval --count' ;;
    threads) options+=' --json --size --per-cpu --max --env' ;;
    batch) options+=' --json --seq-len --dtype-bytes --bytes-per-token' ;;
    metrics) options+=' --json --output --interval' ;;
    history) options+=' --export --import' ;;
  esac
  case $option:$command:$current in
    --*-dir:* | --sysroot:*) compopt -o dirnames 2>/dev/null ;;
    --html:* | --trace:* | --output:* | --export:* | --import:*) compopt -o default 2>/dev/null ;;
    --env:*) mapfile -t COMPREPLY < <(compgen -e -- "$current") ;;
    -*) ;;
    ::[!-]* | ::) mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current") ;;
    :compare:[!-]* | :compare:) compopt -o default 2>/dev/null ;;
    :capture:[!-]* | :capture:) compopt -o dirnames 2>/dev/null ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current") ;;
  esac
  return 0
}

complete -F _buildguardctl buildguardctl
