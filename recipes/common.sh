# shellcheck shell=bash
# Finds a Python that has unkmt, or installs one. The recipes themselves are `unkmt run`.
set -euo pipefail

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
  echo "error: $*" >&2
  exit 2
}

# find_python EXTRAS MODULES: set $python to one that has the modules, installing .venv if need be.
find_python() {
  for python in "${UNKMT_PYTHON:-python3}" "$root/.venv/bin/python"; do
    if "$python" -P -c "import $2" 2>/dev/null; then return; fi
  done
  local version
  read -r version <"$root/.python-version"
  if [[ ! -x $root/.venv/bin/pip ]]; then
    (cd "$root" && "python$version" -c '' 2>/dev/null) ||
      fail "install python$version: unkmt needs it, and mecab-python3 has no build for a later one"
    (cd "$root" && "python$version" -m venv .venv) # there, pyenv reads .python-version too
  elif [[ ! -d $root/.venv/lib/python$version ]]; then
    fail "$root/.venv is not of Python $version; remove it, and run this again"
  fi
  echo "== installing unkmt into $root/.venv" >&2
  "$python" -m pip install --quiet --editable "$root$1" >&2
}

# The same, with spaCy and its English model.
find_parser() {
  find_python '[parse]' 'unkmt.cli.run, spacy'
  if [[ $python == "$root"/.venv/* ]] && ! "$python" -P -c 'import en_core_web_sm' 2>/dev/null; then
    echo "== downloading spaCy's English model" >&2
    "$python" -m spacy download en_core_web_sm >/dev/null 2>&1 ||
      fail "cannot download spaCy's en_core_web_sm from GitHub; get its wheel from" \
        "https://github.com/explosion/spacy-models/releases on another machine, and run" \
        "'$python -m pip install FILE.whl', or use conda-forge's spacy-model-en_core_web_sm"
  fi
}

# run NAME OPTIONS...: `unkmt run`, on this checkout's LSTMEncDecAttn.py.
run() {
  [[ ${python:-} ]] || find_python '' unkmt.cli.run
  PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} exec "$python" -P -m unkmt run "$@"
}
