#!/usr/bin/env bash
# One run of `unkmt sweep`: any segmenter on either side, and other treatments of UNK. Try --help.
# tools/unkmt/experiments/presets.py has the network and training of each --scale.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit

source_side=words
target_side=words
training=pattern # or best

run variant --source "$source_side" --target "$target_side" --training "$training" "$@"
