#!/bin/bash
# Runs clang-tidy on the .cu files of a build in their host form.
#
#   tidy.sh BUILD_FOLDER [WRAPPER...]     a wrapper is BUILD_FOLDER/host/TARGET/HASH/NAME.cu.cpp
#
# clang-tidy reads rewritten copies of the .cu and .cuh files under the current folder, in place of
# the originals. They keep their comments, macros and line numbers.
set -euo pipefail
build=$1
shift
copies=$(mktemp -d)
trap 'rm -r "$copies"' EXIT

count=0
{
  echo '{"version": 0, "use-external-names": false, "roots": ['
  while IFS= read -r file; do
    copy=$copies/$((count++))
    "$build/bin/warpcheck-host-compile" --print "$file" >"$copy"
    echo "{\"type\": \"file\", \"name\": \"$PWD/$file\", \"external-contents\": \"$copy\"},"
  done < <(git ls-files --cached --others --exclude-standard '*.cu' '*.cuh')
  echo ']}'
} >"$copies/overlay.yaml"

(($#)) || set -- "$build"/host/*/*/*.cu.cpp
printf '%s\0' "$@" | xargs -0 -n 1 -P "${JOBS:-$(nproc)}" clang-tidy --quiet -p "$build" \
  --vfsoverlay="$copies/overlay.yaml" --header-filter="^$PWD/.*\.(cu|cuh|hpp)$" \
  --extra-arg=-Wno-unknown-warning-option
