#!/usr/bin/env bash
# The thesis's whole table: the three patterns, in folders below --out, compared. Try --help.
# tools/unkmt/experiments/presets.py has the network and training of each --scale.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit

source_side=words # MeCab; the targets are words, characters and BPE
threshold=3 # appendix B: rarer tokens are unknown

run all --source "$source_side" --source-threshold "$threshold" --threshold "$threshold" "$@"
