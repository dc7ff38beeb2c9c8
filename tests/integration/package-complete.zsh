# zsh package-complete.zsh DIR LINE...: prints what DIR's functions offer at the end of each line.
# Completion runs only in the line editor, so each line is typed into a shell on a terminal.

zmodload zsh/zpty
export COMPLETION_DIR=$1 OFFERS=$PWD/offers TERM=dumb
shift

cat >setup.zsh <<'SETUP'
fpath=($COMPLETION_DIR $fpath)
autoload -U compinit && compinit -u -D
compadd() {
  local -a matches
  if (( ${@[(I)-[ADO]]} )); then builtin compadd "$@"; return; fi
  builtin compadd -O matches "$@"
  print -rn -- " $matches" >>$OFFERS
  (( $#matches ))
}
offer() { zle complete-word; print >>$OFFERS; BUFFER= }
zle -N offer
bindkey '^T' offer
print 'is''-ready'
SETUP

: >$OFFERS
zpty shell zsh -f -i
zpty -w shell 'source ./setup.zsh'
zpty -r shell screen '*is-ready*'
zpty -w shell "${(pj:\C-t:)@}"$'\C-t'exit
zpty -r shell >/dev/null
cat $OFFERS
