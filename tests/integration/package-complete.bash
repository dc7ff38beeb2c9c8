# bash package-complete.bash DIR LINE...: prints what DIR's scripts offer at the end of each line.

# shellcheck source=/dev/null
for script in "$1"/*.bash; do source "$script"; done
for line in "${@:2}"; do
  read -ra COMP_WORDS <<<"${line//=/ = }"
  [[ $line != *' ' ]] || COMP_WORDS+=('')
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
  read -r _ _ function _ < <(complete -p "${COMP_WORDS[0]}")
  "$function" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}"
  echo "${COMPREPLY[*]}"
done
