#!/usr/bin/env bash
# Run the tests, installing what they need into .venv first. Arguments go to pytest.
# shellcheck source=recipes/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../recipes/common.sh"
find_python '[test]' 'unkmt.cli.run, hypothesis, pytest, xdist'
cd "$root"
"$python" -m pytest --numprocesses 2 "$@"
