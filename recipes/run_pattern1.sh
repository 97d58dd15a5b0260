#!/usr/bin/env bash
# Pattern 1 of the thesis: English words to Japanese words. Try --help.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
begin pattern1 "$@"
choose_pattern_scale

split_corpus ${selection[@]+"${selection[@]}"}
segment en words
segment ja words
build_vocabularies "$threshold"
train "$epochs" "${network[@]}"
pack "${search[@]}"
translate "${search[@]}"
summarise
