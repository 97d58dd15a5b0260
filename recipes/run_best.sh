#!/usr/bin/env bash
# The best that we can get from the thesis's network in the time of one pattern. Try --help.
# tools/unkmt/experiments/presets.py has the network and training of each --scale.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit

source_side=words # MeCab
target_side=bpe-words # subwords within MeCab's words
unseen=dictionary # numbers, names and rare words go through slots, filled from JMdict and the corpus

run best --source "$source_side" --target "$target_side" --unseen "$unseen" "$@"
