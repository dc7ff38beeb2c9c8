# BG_RELATIVE_PATH(VARIABLE, FROM, TO)
# Sets VARIABLE to the way from directory FROM to directory TO. The programs and the shim find one
# another by such paths, which is what lets an installed tree be moved.
AC_DEFUN([BG_RELATIVE_PATH], [
$1=$(
  test "x$prefix" = xNONE && prefix=$ac_default_prefix
  test "x$exec_prefix" = xNONE && exec_prefix=$prefix
  bg_from="$2" bg_to="$3" bg_up=
  eval "bg_from=\"$bg_from\" bg_to=\"$bg_to\""
  eval "bg_from=\"$bg_from\" bg_to=\"$bg_to\""
  bg_from=$(printf '%s/' "$bg_from" | tr -s /)
  bg_to=$(printf '%s/' "$bg_to" | tr -s /)
  while test "${bg_to@%:@"$bg_from"}" = "$bg_to"; do
    bg_from=${bg_from%/*/}/
    bg_up=../$bg_up
  done
  bg_way=$bg_up${bg_to@%:@"$bg_from"}
  printf '%s' "${bg_way%/}"
)])
