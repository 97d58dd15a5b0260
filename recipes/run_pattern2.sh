#!/usr/bin/env bash
# Pattern 2 of the thesis: English words to Japanese characters. Try --help.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
begin pattern2 "$@"
choose_pattern_scale

split_corpus ${selection[@]+"${selection[@]}"}
segment en words
segment ja chars
build_vocabularies "$threshold"
train "$epochs" "${network[@]}"
target_segmenter=chars pack "${search[@]}"
translate "${search[@]}"
summarise
