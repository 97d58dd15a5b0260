"""Replay what mlpnlp-nmt itself computed, on the CPU and, if there is one, on a GPU."""

import json
import re

import numpy as np
import pytest

from toy import DATA, PARITY
from unkmt.errors import UserError
from unkmt.model.devices import choose_gpu

LOGGED = {
    "dev_ll": r"^# Dev\.Data \| Epoch: +\d+ \| LL: +(\S+) PPL: +\S+ \| acc: +\S+",
    "train_ll": r"^# Train END Epoch: +\d+ \| LL: +(\S+) PPL:",
    "gradient_norm": r"^# Train END .* \| gN: +(\S+) +\S+",
    "learning_rate": r"^SGD Learning Rate: (\S+)  \(initial: ",
}


def recorded(kind):
    return [
        pytest.param(path.parent, case, id=f"{path.parent.name} {case['flags']}")
        for path in sorted(PARITY.glob("*/expected.json"))
        for case in json.loads(path.read_text())[kind]
    ]


@pytest.fixture(params=[-1, 0], ids=["cpu", "gpu"])
def replay(request, network, folder, case):
    try:
        choose_gpu(request.param, request.param)
    except UserError as error:
        pytest.skip(str(error))
    flags = ["-S", folder / "model.setting", "-M", folder / "model.epoch20", *case["flags"].split()]
    return lambda *more: network(
        *flags, "--gpu-enc", request.param, "--gpu-dec", request.param, *more
    )


def test_all_28_cases_are_here():
    assert len(recorded("updates") + recorded("translations")) == 28


@pytest.mark.parametrize(("folder", "case"), recorded("updates"))
def test_training(replay, folder, case, tmp_path):
    log = replay(
        *("--dropout-rate", 0, "-B", 32, "-O", tmp_path / "m"),
        *("--enc-data-file", DATA / "batch.en", "--dec-data-file", DATA / "batch.ja"),
        *("--enc-devel-data-file", DATA / "dev.en", "--dec-devel-data-file", DATA / "dev.ja"),
    )
    for name, pattern in LOGGED.items():
        values = [float(value) for value in re.findall(pattern, log, re.MULTILINE)]
        assert values[: len(case[name])] == pytest.approx(case[name], rel=5e-4)
    ours = np.load(tmp_path / f"m.epoch{len(case['train_ll'])}")
    before, after = np.load(folder / "model.epoch20"), np.load(folder / case["weights"])
    assert set(ours) == set(after)
    for name in after:
        change, size = (np.linalg.norm(a) for a in (after[name] - before[name], after[name]))
        assert ours[name].shape == after[name].shape
        assert np.linalg.norm(ours[name] - after[name]) <= 2e-3 * change + 2e-7 * size, name


@pytest.mark.parametrize(("folder", "case"), recorded("translations"))
def test_translation(replay, folder, case):
    output = replay("-T", "test", "--enc-data-file", DATA / "test.en")
    assert output == (folder / case["output"]).read_text(encoding="utf-8")
