#!/usr/bin/env bash
# Pattern 3 of the thesis: English words to Japanese subwords (BPE). Try --help.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
begin pattern3 "$@"
choose_pattern_scale

split_corpus ${selection[@]+"${selection[@]}"}
segment en words
stage learn-bpe --makes text/bpe.json -- unkmt segment bpe \
  --learn corpus/train.ja corpus/train.en --merges "$merges" --threshold "$threshold" \
  --model text/bpe.json
segment ja bpe --model text/bpe.json
build_vocabularies "$threshold"
train "$epochs" "${network[@]}"
target_segmenter=text/bpe.json pack "${search[@]}"
translate "${search[@]}"
summarise
