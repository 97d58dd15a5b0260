#!/usr/bin/env bash
# The best that we can get from the thesis's network in the time of one pattern. Try --help.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
begin best "$@"
choose_best_scale
search+=(--without-unk) # only a character seen under three times is unknown

split_corpus ${selection[@]+"${selection[@]}"}
prepare en words "$best_merges" "$threshold"
prepare ja bpe-words "$best_merges" "$threshold"
train "$epochs" "${network[@]}"
pack "${search[@]}"
translate "${search[@]}"
summarise
