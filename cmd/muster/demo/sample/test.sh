# Usage: sh test.sh [FILE...]
for part in lib/*.sh; do . "./$part"; done
failures=0

# expect WANT COMMAND... passes if the command prints WANT.
expect() {
  want=$1
  shift
  got=$("$@" 2>&1)
  if [ "$got" = "$want" ]; then
    echo "ok    $*"
  else
    echo "FAIL  $*: got '$got', want '$want'"
    failures=$((failures + 1))
  fi
}

[ $# -gt 0 ] || set -- tests/*.sh
for file; do . "./$file"; done
[ "$failures" -eq 0 ]
