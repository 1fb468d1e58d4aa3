#!/usr/bin/env bash
# Optimizes and runs the example model, and measures the gain. `./dev demo` builds first.
set -euo pipefail
export LC_ALL=C

if [[ $# -ne 1 ]]; then
  echo "usage: $0 GRAPHOPT_BINARY" >&2
  exit 2
fi
graphopt=$1
examples=$(dirname "$0")
run=("$examples/model.pb" "--feed=image=$examples/image.npy" --fetch=scores)

show() {
  printf '\n== %s\n$ graphopt %s\n' "$1" "${*:2}"
  "$graphopt" "${@:2}"
}

median() { sed -E 's/.*"median_us": ([0-9.]+).*/\1/' <<<"${1##*$'\n'}"; }

show "What the optimizer changes" optimize "$examples/model.pb" --fetch=scores
show "What executes" run "${run[@]}" --labels

plain=$(show "Speed as written" bench "${run[@]}" --seconds=1 --json --no-optimize)
echo "$plain"
optimized=$(show "Speed when optimized" bench "${run[@]}" --seconds=1 --json)
echo "$optimized"

awk -v plain="$(median "$plain")" -v optimized="$(median "$optimized")" 'BEGIN {
  printf "\nSpeed-up: %.2fx (%.0f us as written, %.0f us optimized)\n",
    plain / optimized, plain, optimized
}'
