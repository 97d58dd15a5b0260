#!/usr/bin/env bash
# One run of `unkmt sweep`: any segmenter on either side, and other treatments of UNK. Try --help.
# shellcheck source=recipes/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh" || exit
own_options='
  --target NAME, --source NAME  segmenters, as for unkmt sweep; default: words
  --merges N, --threshold N     default: those of pattern 3
  --seed N                      default: 1
  --training pattern|best       train and search as the patterns (default) or run_best.sh
  --unknown LIST                also decode in these ways: suppress,copy,dictionary
  --name NAME                   default: variant
'
read_options "$@"
IFS=, read -r -a treatments <<<"${own_unknown:-}"
for treatment in ${treatments[@]+"${treatments[@]}"}; do
  [[ $treatment =~ ^(suppress|copy|dictionary)$ ]] || fail "--unknown has no $treatment"
  branches+=("${own_name:-variant}-$treatment")
done
begin variant "$@"
refuse_seed_flag
case ${own_training:-pattern} in
  pattern) choose_pattern_scale ;;
  best) choose_best_scale ;;
  *) fail "--training must be pattern or best" ;;
esac
merges=${own_merges:-$merges}

split_corpus ${selection[@]+"${selection[@]}"}
prepare en "${own_source:-words}" "$merges" "$threshold"
prepare ja "${own_target:-words}" "$merges" "${own_threshold:-$threshold}"
train "$epochs" "${network[@]}" --random-seed "${own_seed:-1}"
pack "${search[@]}"
translate "${search[@]}"
summarise

trained=$name
for treatment in ${treatments[@]+"${treatments[@]}"}; do
  enter_branch "$trained-$treatment" model
  case $treatment in
    suppress) translate "${search[@]}" --without-unk ;;
    copy) translate "${search[@]}" --copy-unk ;;
    dictionary)
      stage dictionary -- unkmt dictionary text/train.en text/train.ja -o dictionary.tsv
      translate "${search[@]}" --unk-dictionary dictionary.tsv
      ;;
  esac
  summarise
done
