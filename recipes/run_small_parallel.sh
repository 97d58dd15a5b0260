#!/usr/bin/env bash
# run_best.sh's training on Yusuke Oda's small_parallel_enja, as an ensemble. Try --help.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
own_options='
  --data DIR                    train, dev and test, each as tokenised .en and .ja
  --models N                    in the ensemble; default: 4
  Of the options below, only --out, --gpu and --overwrite apply.
'
read_options "$@"
refuse_seed_flag
[[ ${own_data:-} ]] || fail "name the corpus's folder with --data DIR"
[[ ${own_models:-4} =~ ^[1-9][0-9]*$ ]] || fail "--models must be a number from 1"
[[ -z ${corpus_flags[*]:-} ]] || fail "${corpus_flags[0]} does not apply here; the data are --data"
segmented_data=$(absolute "$own_data")
begin small_parallel_enja --out runs/small_parallel_enja "$@"

claim "$out" --copy
build_vocabularies 2

network=(-D 192 -H 192 --batch-size 256 --lrate 0.008 --weight-decay 0.4 --dropout-rate 0.2
  --embedding-dropout 0.1)
add_best_training
ensemble=()
for ((n = 1; n < ${own_models:-4}; n++)); do
  member=-$n train 8 "${network[@]}" --random-seed "$n"
  ensemble+=("model/model-$n.epoch$epochs")
done
train 8 "${network[@]}"
translate "${search[@]}" ${ensemble[@]+--ensemble "${ensemble[@]}"}
unkmt score --tokenised test.out text/test.ja
