#!/usr/bin/env bash
# The talk's five models of attention over phrase structure, in folders below --out. Try --help.
# tools/unkmt/experiments/presets.py has the network and training of each --scale.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit

source_side=parse # spaCy's words and trees
target_side=words # MeCab
threshold=2 # rarer words are unknown

find_parser
run tree --source "$source_side" --target "$target_side" \
  --source-threshold "$threshold" --threshold "$threshold" "$@"
