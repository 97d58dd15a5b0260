#!/usr/bin/env bash
# An ensemble on Yusuke Oda's small_parallel_enja, whose folder --data names. Try --help.
# tools/unkmt/experiments/presets.py has the network and training of each --scale.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit

segmenter=tokens # the corpus comes tokenised, and is scored so
models=4

run small_parallel --source "$segmenter" --target "$segmenter" --models "$models" "$@"
