# shellcheck shell=bash
# What the recipes share: their options, set-up, and the stages that do not differ between them.
set -euo pipefail

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
own_options='' # a recipe's help on its own options: --NAME VALUE sets $own_NAME
branches=() # the runs that the recipe is going to make with enter_branch
segmented_data='' # a folder that stands for text/, in a recipe that splits no corpus
source_segmenter=words target_segmenter=words bpe_dropout=()

fail() {
  echo "error: $*" >&2
  exit 2
}

usage() {
  cat <<TEXT
usage: bash $0 [options] [-- flags of LSTMEncDecAttn.py]
$own_options
  --scale thesis|medium|quick   default: thesis
  --out DIR                     default: runs/SCALE/NAME, below the current folder
  --corpus PATH_OR_URL [FILE]   default: the pinned Tanaka Corpus
  --gpu N                       default: -1, the CPU
  --overwrite                   replace a trained model that other data or settings made

These go to 'unkmt corpus': --encoding, --columns, --skip-lines, --quotes, --max-words,
--train-size, --dev-size, --test-size.
TEXT
}

absolute() {
  case $1 in
    /* | *://*) printf '%s\n' "$1" ;;
    *) printf '%s\n' "$PWD/$1" ;;
  esac
}

read_options() {
  scale=thesis out='' gpu=-1 corpus_flags=() corpus_sources=() extra_flags=()
  while (($#)); do
    case $1 in
      -h | --help) usage && exit ;;
      --) extra_flags+=("${@:2}") && break ;;
      --overwrite) extra_flags+=("$1") && shift && continue ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
      --scale | --out | --gpu | --corpus | --encoding | --columns | --skip-lines | --quotes) ;;
      --max-words | --train-size | --dev-size | --test-size) ;;
      *) [[ $1 =~ ^--[a-z]+$ && $own_options == *" $1 "* ]] || fail "unknown option $1 (see --help)" ;;
    esac
    (($# > 1)) || fail "$1 needs a value"
    local option=$1 values=("$2")
    shift 2
    if [[ ($option == --corpus || $option == --columns) && ${1:--} != -* ]]; then
      values+=("$1") && shift
    fi
    case $option in
      --scale) scale=${values[0]} ;;
      --out)
        [[ ${values[0]} ]] || fail "--out is empty; name a folder"
        out=$(absolute "${values[0]}")
        ;;
      --gpu) gpu=${values[0]} ;;
      --corpus)
        corpus_sources=(--corpus)
        for path in "${values[@]}"; do corpus_sources+=("$(absolute "$path")"); done
        corpus_flags+=("${corpus_sources[@]}")
        ;;
      *)
        if [[ $own_options == *" $option "* ]]; then
          printf -v "own_${option#--}" %s "${values[0]}"
        else
          corpus_flags+=("$option" "${values[@]}")
        fi
        ;;
    esac
  done
  [[ $scale =~ ^(thesis|medium|quick)$ ]] || fail "--scale must be thesis, medium or quick"
  [[ $gpu =~ ^-?[0-9]+$ ]] || fail "--gpu must be a number"
}

# find_python EXTRAS MODULES: set $python to one that has the modules, installing .venv if need be.
find_python() {
  local target=$1 imports=$2
  for python in "${UNKMT_PYTHON:-python3}" "$root/.venv/bin/python"; do
    if "$python" -c "import $imports" 2>/dev/null; then
      python=$(absolute "$(command -v "$python")")
      return
    fi
  done
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "python3 must be 3.11 or later"
  echo "== installing unkmt into $root/.venv"
  [[ -x $root/.venv/bin/pip ]] || python3 -m venv "$root/.venv"
  "$python" -m pip install --quiet --editable "$root$target"
}

unkmt() { "$python" -m unkmt "$@"; }

# claim FOLDER...: stop if a run in any of them would destroy an input or someone else's file.
# It runs in the user's folder, and -P keeps that folder's modules out of the way.
claim() {
  "$python" -P -m unkmt claim "$@" ${corpus_sources[@]+"${corpus_sources[@]}"} \
    ${segmented_data:+--data "$segmented_data"}
}

# begin NAME OPTIONS...: read the options, set up, and enter the run's folder.
begin() {
  read_options "${@:2}"
  name=${own_name:-$1}
  [[ $name =~ ^[A-Za-z0-9][A-Za-z0-9._+-]*$ ]] || fail "--name takes letters, digits and ._+-"
  find_python '' unkmt.cli
  ((gpu < 0)) || "$python" -m unkmt.model.devices "$gpu"
  out=${out:-$PWD/runs/$scale/$name}
  local folders=("$out")
  for branch in ${branches[@]+"${branches[@]}"}; do folders+=("$out/$branch"); done
  claim "${folders[@]}"
  mkdir -p "$out"
  cd "$out"
  exec 9>>.lock
  unkmt lock <&9
}

# For a recipe that trains with several seeds.
refuse_seed_flag() {
  [[ " ${extra_flags[*]:-}" != *' --ra'* ]] || fail "--random-seed would make every seed the same"
}

find_parser() {
  find_python '[parse]' 'unkmt.cli, spacy'
  if [[ $python == "$root"/.venv/* ]] && ! "$python" -c 'import en_core_web_sm' 2>/dev/null; then
    echo "== downloading spaCy's English model"
    "$python" -m spacy download en_core_web_sm >/dev/null 2>&1 ||
      fail "cannot download spaCy's en_core_web_sm from GitHub; get its wheel from" \
        "https://github.com/explosion/spacy-models/releases on another machine, and run" \
        "'$python -m pip install FILE.whl', or use conda-forge's spacy-model-en_core_web_sm"
  fi
}

# enter_branch NAME [FOLDER]: a run of its own below $out, which shares corpus, text and FOLDER.
enter_branch() {
  name=$1
  claim "$out/$name"
  mkdir -p "$out/$name"
  cd "$out/$name"
  for shared in corpus text "${@:2}"; do [[ -e $shared ]] || ln -s "../$shared" "$shared"; done
}

# Run a command in the background, so that a signal to this script reaches it at once.
forwarding_signals() {
  "$@" &
  local child=$!
  trap 'kill "$child" 2>/dev/null; wait "$child" || true; exit 143' TERM
  trap 'kill "$child" 2>/dev/null; wait "$child" || true; exit 130' INT
  trap 'kill "$child" 2>/dev/null; wait "$child" || true; exit 129' HUP
  wait "$child"
  trap - HUP INT TERM
}

stage() { forwarding_signals "$python" -m unkmt stage "$@"; }

# In the stages below, ${a[@]+"${a[@]}"} is "${a[@]}" for macOS's bash 3, where empty is unset.

split_corpus() {
  stage corpus --makes corpus/{train,dev,test}.{en,ja} corpus/corpus.json -- \
    unkmt corpus --out corpus "$@" ${corpus_flags[@]+"${corpus_flags[@]}"}
}

# segment LANGUAGE METHOD...
segment() {
  for part in train dev test; do
    stage "segment-$part-$1" -- unkmt segment "${@:2}" "corpus/$part.$1" -o "text/$part.$1"
  done
}

# build_vocabulary LANGUAGE THRESHOLD
build_vocabulary() {
  stage "vocabulary-$1" -- python "$root/appendix/build_vocab.py" \
    --threshold "$2" "text/train.$1" -o "text/vocab.$1"
}

build_vocabularies() {
  build_vocabulary en "$1"
  build_vocabulary ja "$1"
}

# prepare LANGUAGE SEGMENTER MERGES THRESHOLD: one side's text and vocabulary.
prepare() {
  local language=$1 kind=${2%%-*} model=$2 other=en side=dec flags=() vocabulary=()
  [[ $language == ja ]] || other=ja side=enc
  case $2 in
    words | chars | unigram) ;;
    bpe | bpe-dropout) flags=("corpus/train.$other") ;; # learnt on both languages, as in the thesis
    bpe-words | unigram-words) flags=(--over-words) ;;
    *) fail "there is no segmenter $2 (see unkmt sweep --help)" ;;
  esac
  [[ $kind != unigram ]] || find_python '' 'unkmt.cli, sentencepiece'
  if [[ $kind == words || $kind == chars ]]; then
    segment "$language" "$kind"
  else
    model=text/segmenter.$language.json
    # Bytes and BPE-dropout need tokens that the training text may lack.
    [[ $kind == bpe && $2 != *dropout ]] || vocabulary=("text/vocab.$language")
    [[ $2 != *dropout ]] || bpe_dropout+=(--bpe-dropout 0.1 "--$side-bpe-model" "$model")
    stage "learn-$language" --makes "$model" ${vocabulary[@]+"${vocabulary[@]}"} -- \
      unkmt segment "$kind" --learn "corpus/train.$language" ${flags[@]+"${flags[@]}"} \
      --merges "$3" --threshold "$4" --model "$model" ${vocabulary[@]+--vocabulary "${vocabulary[@]}"}
    segment "$language" "$kind" --model "$model"
  fi
  [[ ${vocabulary[0]:-} ]] || build_vocabulary "$language" "$4"
  if [[ $language == ja ]]; then target_segmenter=$model; else source_segmenter=$model; fi
}

# train EPOCHS FLAGS...: the user's own flags come later, and so win. $member ends the
# model's name, for an ensemble; $to_zero lowers the rate to 0 at the last epoch.
train() {
  epochs=$1
  local previous='' ramp=()
  for flag in ${extra_flags[@]+"${extra_flags[@]}"}; do
    if [[ $previous$flag =~ ^(-E|--ep[och]*)=?([0-9]+)$ || $flag =~ ^(-E|--ep[och]*)=?([0-9]+)$ ]]; then
      epochs=$((10#${BASH_REMATCH[2]}))
    fi
    previous=$flag
  done
  # The recipe's rate is for its own optimiser. Adam and Muon take the same rates.
  if [[ " ${extra_flags[*]:-}" =~ .*\ --op[a-z]*[\ =]([A-Za-z]+) ]]; then
    [[ " ${*//Muon/Adam} " == *" ${BASH_REMATCH[1]/Muon/Adam} "* ]] || set -- "$@" --lrate auto
  fi
  [[ -z ${to_zero:-} ]] || ramp=(--lrate-zero-at "$epochs")
  stage "train${member:-}" --makes "model/model${member:-}".{setting,history.json,"epoch$epochs"} -- \
    python "$root/LSTMEncDecAttn.py" -V2 -T train --gpu-enc "$gpu" --gpu-dec "$gpu" \
    --enc-vocab-file text/vocab.en --dec-vocab-file text/vocab.ja \
    --enc-data-file text/train.en --dec-data-file text/train.ja \
    --enc-devel-data-file text/dev.en --dec-devel-data-file text/dev.ja \
    ${bpe_dropout[@]+"${bpe_dropout[@]}"} ${ramp[@]+"${ramp[@]}"} \
    "${@:2}" ${extra_flags[@]+"${extra_flags[@]}"} --epoch "$epochs" -O "model/model${member:-}"
}

# pack SEARCH_FLAGS...: let model/ translate raw text, wherever it is moved.
pack() {
  stage pack --reads model/model.setting --makes model/translator.json -- \
    unkmt pack "model/model.epoch$epochs" --source "$source_segmenter" --target "$target_segmenter" "$@"
}

translate() {
  stage translate --makes test.out test.attention.jsonl -- \
    python "$root/LSTMEncDecAttn.py" -T test --gpu-enc "$gpu" --gpu-dec "$gpu" \
    --enc-data-file text/test.en "$@" ${extra_flags[@]+"${extra_flags[@]}"} \
    --init-model "model/model.epoch$epochs" --setting model/model.setting \
    -O test.out --attention-file test.attention.jsonl
}

summarise() {
  unkmt result "$PWD" --name "$name" --scale "$scale"
}

# The three patterns' settings at each scale. The thesis's are those of its appendix B.
# shellcheck disable=SC2034 # the recipes use them
choose_pattern_scale() {
  threshold=3 merges=10000 selection=()
  search=(--beam-size 5 --max-length 150)
  # Under Adam, attention that is not scaled saturates: most of it lands on the last token.
  local short_schedule=(--scale-attention --initializer-type chainer_default --initializer-scale 1
    --lrate-decay-at 4 --shuffle-data-mode 1)
  case $scale in
    thesis)
      epochs=13
      network=(-D 512 -H 512 -N 2 --optimizer SGD --lrate 1.0 --batch-size 32 --dropout-rate 0.3
        --attention-mode 1 --gradient-clipping 5 --initializer-scale 0.1 --initializer-type uniform
        --merge-encoder-fwbw 0 --use-encoder-bos-eos 0 --use-decoder-inputfeed 1)
      echo "Thesis scale: about 3 to 5 hours a pattern on two CPU cores. It resumes if stopped."
      echo "Quicker: --scale medium (under an hour) or --scale quick (under 5 minutes)."
      ;;
    medium)
      epochs=6
      network=(-D 256 -H 256 -N 1 --optimizer Adam --lrate 0.002 --batch-size 64 --dropout-rate 0.2
        "${short_schedule[@]}")
      echo "Medium scale: under an hour a pattern on two CPU cores."
      ;;
    quick)
      epochs=6 merges=2000 selection=(--max-words 7 --train-size 40000)
      network=(-D 160 -H 160 -N 1 --optimizer Adam --lrate 0.003 --batch-size 64 --dropout-rate 0.1
        "${short_schedule[@]}")
      echo "Quick scale: 40,000 short pairs, under 5 minutes a pattern on two CPU cores."
      ;;
  esac
}

# run_best.sh's settings: the patterns' data, and no more than their time. See docs/best.md.
# shellcheck disable=SC2034 # the recipes use them
choose_best_scale() {
  choose_pattern_scale >/dev/null
  case $scale in
    thesis)
      epochs=11 best_merges=2000
      network=(-D 320 -H 320 --batch-size 256 --lrate 0.005 --weight-decay 0.2 --dropout-rate 0.2
        --embedding-dropout 0.1)
      echo "Thesis scale: 1 to 2 hours on two CPU cores. It resumes if stopped."
      echo "Quicker: --scale medium (about half an hour) or --scale quick (under 5 minutes)."
      ;;
    medium)
      epochs=6 best_merges=2000
      network=(-D 224 -H 224 --batch-size 256 --lrate 0.006 --weight-decay 0.25 --dropout-rate 0.1)
      ;;
    quick)
      epochs=5 best_merges=1000
      network=(-D 160 -H 160 --batch-size 192 --lrate 0.008 --weight-decay 0.5 --dropout-rate 0.1)
      ;;
  esac
  add_best_training
}

# shellcheck disable=SC2034 # the recipes use it
add_best_training() {
  to_zero=1 search=(--beam-size 5 --max-length 150 --length-normalized)
  network+=(-N 1 --optimizer Muon --scale-embeddings --tie-embeddings --scale-attention
    --label-smoothing 0.1 --initializer-type chainer_default --initializer-scale 1
    --shuffle-data-mode 1)
}
