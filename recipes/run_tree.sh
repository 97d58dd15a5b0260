#!/usr/bin/env bash
# The talk's five models of attention over phrase structure, in folders below --out. Try --help.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
branches=(tree-{a-1,a-2,b,c-1,c-2})
begin tree "$@"
find_parser

# The slides give the width, batch, length limit, clipping, beam, SGD and BlackOut. For the rest,
# see docs/trees.md.
max_words=20 threshold=2 selection=()
network=(-D 200 -H 200 -N 1 --attention-mode 3 --use-decoder-inputfeed 0 --dropout-rate 0
  --batch-size 50 --max-train-length "$max_words" --gradient-clipping 5 --optimizer SGD --lrate 0.4
  --blackout 200 --blackout-alpha 0.4 --shuffle-data-mode 1)
search=(--beam-size 50 --max-length 50)
case $scale in
  thesis)
    epochs=8 decay_at=5
    echo "The slides' settings: 1 to 1.5 hours on two CPU cores. It resumes if stopped."
    echo "Quicker: --scale medium (half the epochs) or --scale quick (a small sample)."
    ;;
  medium) epochs=4 decay_at=2 ;;
  quick) epochs=3 decay_at=2 selection=(--max-words 7 --train-size 20000) ;;
esac

split_corpus ${selection[@]+"${selection[@]}"}
for part in train dev test; do
  stage "parse-$part" --makes "text/$part.en" -- \
    unkmt parse "corpus/$part.en" --tokens "text/$part.en" -o "text/$part.trees"
done
segment ja words
build_vocabularies "$threshold"

# model NAME ENCODER FLAGS...
model() {
  local train_trees=() test_trees=()
  if [[ $2 == *tree ]]; then
    train_trees=(--enc-tree-file text/train.trees --enc-devel-tree-file text/dev.trees)
    test_trees=(--enc-tree-file text/test.trees)
  fi
  enter_branch "$1"
  train "$epochs" "${network[@]}" --lrate-decay-at "$decay_at" --encoder "${@:2}" \
    ${train_trees[@]+"${train_trees[@]}"}
  translate "${search[@]}" ${test_trees[@]+"${test_trees[@]}"}
  summarise
}

model tree-a-1 forward
model tree-a-2 forward --reverse-source
model tree-b tree
model tree-c-1 forward+tree
model tree-c-2 forward+tree --reverse-source
unkmt compare "$out"/tree-* --recorded "$root/recipes/results"
