#!/usr/bin/env bash
# Pattern 3 of the thesis: English words to Japanese subwords. Try --help.
# tools/unkmt/experiments/presets.py has the network and training of each --scale.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit

source_side=words # MeCab, as in section 2.7
target_side=bpe # subword-nmt, as in section 2.8
threshold=3 # appendix B: rarer tokens are unknown

run pattern3 --source "$source_side" --target "$target_side" \
  --source-threshold "$threshold" --threshold "$threshold" "$@"
