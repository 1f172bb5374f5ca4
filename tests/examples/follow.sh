#!/bin/bash
# Follows a page of the manual in the current folder: follow.sh PAGE
#
#   ```cpp FILE     is added to the end of that file, as is any other block that names one
#   ```diff FILE    replaces the lines that it removes
#   ```console      runs each line after "$ ". The other lines must be in that command's output,
#                   apart from their numbers, which count only in a finding's `case` and `needs`.
set -uo pipefail

fail() {
  echo "follow.sh: $*" >&2
  exit 1
}

blur() { sed -E '/^  (case|needs) /! s/-[0-9a-f]{8}\.json/.json/g; /^  (case|needs) /! s/[0-9][0-9.]*/0/g'; }

# `$?` is that of the command before, as in a terminal.
run_command() {
  echo "\$ $1"
  output=$(
    (exit "$status")
    eval "$1" 2>&1
  )
  status=$?
  echo "$output"
  commands=$((commands + 1))
}

expect_line() {
  [[ $'\n'$(blur <<<"$output")$'\n' == *$'\n'"$(blur <<<"$1")"$'\n'* ]] ||
    fail "the output has no line like: $1"
}

apply_diff() {
  local content
  content=$(<"$file")
  [[ $content == *"$removed"* ]] || fail "$file does not hold: $removed"
  echo "${content/"$removed"/"$added"}" >"$file"
}

kind='' file='' status=0 commands=0
while IFS= read -r -u 3 line; do
  if [[ $line == '```'* ]]; then
    if [[ $kind == diff ]]; then apply_diff; fi
    read -r kind file <<<"${line:3}"
    [[ -z $kind || $kind == console || -n $file ]] || fail "a block of $kind names no file"
    removed='' added=''
  elif [[ $kind == console && $line == '$ '* ]]; then
    run_command "${line:2}"
  elif [[ $kind == console ]]; then
    expect_line "$line"
  elif [[ $kind == diff ]]; then
    [[ $line == +* ]] || removed+=${line:1}$'\n'
    [[ $line == -* ]] || added+=${line:1}$'\n'
  elif [[ -n $kind ]]; then
    printf '%s\n' "$line" >>"$file"
  fi
done 3<"$1"
((commands > 0)) || fail "$1 has no command"
