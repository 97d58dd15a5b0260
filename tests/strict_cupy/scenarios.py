"""What needs the stand-in's counts, or its two cards. `test_gpu_path.py` runs this."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import cupy

from toy import DATA, PARITY, training_flags
from unkmt import Translator
from unkmt.cli import main
from unkmt.training.trainer import Trainer

GPU = ["--gpu-enc", 0, "--gpu-dec", 0]


def test_an_update_seeds_no_generator_and_copies_nothing_at_each_step(
    network, tmp_path, monkeypatch
):
    update, counts = Trainer.update, []

    def counted(*arguments):
        cupy.COUNTS.clear()
        norm = update(*arguments)
        counts.append(cupy.COUNTS.copy())
        return norm

    monkeypatch.setattr(Trainer, "update", counted)
    for times in 1, 5:
        for side in "en", "ja":
            lines = (DATA / f"batch.{side}").read_text().splitlines()
            (tmp_path / side).write_text("".join(" ".join([x] * times) + "\n" for x in lines))
        text = ["--enc-data-file", tmp_path / "en", "--dec-data-file", tmp_path / "ja"]
        network(*training_flags(tmp_path / str(times), *GPU, *text, "-B", 32, "-E", 1))
    short, long = counts
    assert long["kernel"] > 3 * short["kernel"]
    assert (long["to device"], long["to host"]) == (short["to device"], short["to host"])
    assert not long["curand_init"]


def test_a_translator_keeps_its_gpu_in_any_thread_and_when_pickled(tmp_path):
    for name in "model.setting", "model.epoch20":
        shutil.copy(PARITY / "thesis" / name, tmp_path)
    main(["pack", str(tmp_path / "model.epoch20"), "--source", "words", "--target", "chars"])
    lines = (DATA / "test.en").read_text().splitlines()[:5]
    expected = Translator.load(tmp_path).translate(lines)
    translator = Translator.load(tmp_path, gpu=1)
    with ThreadPoolExecutor(1) as executor:
        for copy in translator, pickle.loads(pickle.dumps(translator)):
            assert copy.model.decoder.output.array.device.id == 1
            assert executor.submit(copy.translate, lines).result() == expected
