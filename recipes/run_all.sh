#!/usr/bin/env bash
# The thesis's whole table: the three patterns, in folders below --out, and their comparison.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
read_options "$@"
find_python '' unkmt.cli
out=${out:-$PWD/runs/$scale}
claim "$out"/pattern{1,2,3}

for pattern in pattern1 pattern2 pattern3; do
  forwarding_signals bash "$root/recipes/run_$pattern.sh" \
    --scale "$scale" --gpu "$gpu" --out "$out/$pattern" ${corpus_flags[@]+"${corpus_flags[@]}"} \
    -- ${extra_flags[@]+"${extra_flags[@]}"}
done
unkmt compare "$out"/pattern{1,2,3} --recorded "$root/recipes/results"
