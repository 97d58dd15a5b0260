"""Edited copies of LSTMEncDecAttn.py: they train and search, and a model knows its own."""

import ast
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

import edits
from edits import new_field, normalised, write_copy
from toy import DATA, ROOT, SCRIPT, random_batch, random_model, training_flags
from unkmt.cli import main as unkmt_main
from unkmt.cli.network import main
from unkmt.decoding.batching import sentence_losses
from unkmt.decoding.search import SearchOptions, search
from unkmt.errors import UserError
from unkmt.model import behaviour
from unkmt.model.examples import Example
from unkmt.model.files import Setting, load_model, read_setting
from unkmt.model.networks import load_network
from unkmt.model.syntax import syntax_sha256
from unkmt.training.signatures import VOCABULARY, is_thesis

PINNED = "cb0dfbdd721eb30b9c18737768bf64c5b3c9f3cfc12734ba1f1f774efd12ff6e"
ADAM = ["--optimizer", "Adam", "--lrate", 0.03]
TEST = ["-T", "test", "--enc-data-file", DATA / "batch.en", "--max-length", 9, "-M"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mine(tmp_path):
    return tmp_path / "mine.py"


@pytest.fixture
def under(capfd):
    """Run the command line under a network's file, and return its output or its refusal."""

    def run(path, *flags):
        capfd.readouterr()
        try:
            main(list(map(str, flags)), load_network(path))
        except SystemExit as stop:
            return stop.code
        return capfd.readouterr().out

    return run


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    flags = training_flags(folder / "m", *ADAM, "-B", 32, "-D", 16, "-H", 16, text="train")
    main(list(map(str, flags)))
    return folder


def history(prefix="m"):
    with open(f"{prefix}.history.json") as file:  # noqa: PTH123
        return json.load(file)


def as_script(path, *flags):
    done = subprocess.run([sys.executable, path, *map(str, flags)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def loaded(path, weights):
    return load_model(read_setting("m.setting", load_network(path)), weights)


def assert_search_agrees_with_the_loss(model):
    sources, _ = random_batch(3, 6)
    beams = search([model], sources, SearchOptions(4, 7, min_length=3), count=4)
    pairs = [Example(s, h.words) for s, beam in zip(sources, beams, strict=True) for h in beam]
    costs = [h.cost for beam in beams for h in beam]
    assert costs == pytest.approx(sentence_losses([model], pairs), abs=1e-3)


@pytest.mark.parametrize(
    ("addition", "weight"),
    [(edits.DISTANCE, "aim/W"), (edits.COVERAGE, "penalty")],
    ids=["distance", "coverage"],
)
def test_the_manuals_attentions_train_and_search(addition, weight, mine, under):
    write_copy(mine, addition)
    more = ["--attention-mode", 4, "-E", 3, "--out-each", 1, *ADAM, "-B", 32]
    under(mine, *training_flags("m", *more, text="train"))
    epochs = history()["epochs"]
    assert epochs[-1]["dev_loss"] < 0.7 * epochs[0]["dev_loss"]
    first, last = (np.load(f"m.epoch{e}")[f"decoder/attentions/0/{weight}"] for e in (1, 3))
    assert abs(last - first).max() > 0.01
    assert_search_agrees_with_the_loss(loaded(mine, "m.epoch3"))
    output = under(mine, *TEST, "m.epoch3", "--beam-size", 3, "--attention-file", "a")
    assert [bool(line) for line in output.splitlines()] == [True] * 9
    assert "--network m.network.py" in under(None, *TEST, "m.epoch3")


def test_a_copy_gate_copies_words_that_it_was_never_trained_on(mine, under, tmp_path):
    write_copy(mine, edits.COPY_GATE)
    rng, words = np.random.default_rng(0), [f"w{i}" for i in range(40)]
    lines = [" ".join(rng.choice(words[:36], 2)) + "\n" for _ in range(400)]
    (tmp_path / "text").write_text("".join(lines))
    (tmp_path / "new").write_text("w36 w3\nw5 w37\nw38 w39\n")
    for name, order in ("source", words), ("target", words[::-1]):
        (tmp_path / name).write_text("".join(f"{word}\t3\n" for word in order))
    under(
        *(mine, "--enc-vocab-file", "source", "--dec-vocab-file", "target", "-O", "m", "-E", 5),
        *("--enc-data-file", "text", "--dec-data-file", "text", "-D", 16, "-H", 16, "-N", 1),
        *("-B", 16, "--dropout-rate", 0, *ADAM),
    )
    output = under(mine, *TEST, "m.epoch5", "--enc-data-file", "new", "--beam-size", 3)
    assert output == "w36 w3\nw5 w37\nw38 w39\n"
    assert_search_agrees_with_the_loss(loaded(mine, "m.epoch5"))


def test_an_added_link_keeps_its_initialiser_which_follows_the_seed(mine, under):
    write_copy(mine, "", *normalised("Sequential(L.Linear(hidden), L.LayerNormalization())"))
    mine.write_text(mine.read_text().replace("import Chain,", "import Sequential, Chain,"))
    for prefix, seed in ("a", 1), ("b", 1), ("c", 2):
        under(mine, *training_flags(prefix, "--lrate", 0, "-E", 1, "--random-seed", seed))
    a, b, c = (np.load(f"{prefix}.epoch1") for prefix in "abc")
    assert (a["decoder/norm/1/gamma"] == 1).all()
    matrix = "decoder/norm/0/W"
    assert abs(a[matrix]).max() > 0.3
    assert (a[matrix] == b[matrix]).all()
    assert (a[matrix] != c[matrix]).all()


@pytest.mark.filterwarnings("ignore:A batch with no more than one sample")
@pytest.mark.parametrize("size", ["hidden", "axis=0"])
def test_running_statistics_are_saved_and_resumed(size, mine, under, tmp_path):
    write_copy(mine, "", *normalised(f"L.BatchNormalization({size})"))
    under(mine, *training_flags("m", *ADAM))
    under(mine, *training_flags("cut", *ADAM, "-E", 1))
    assert "Resuming" in under(mine, *training_flags("cut", *ADAM))
    assert (tmp_path / "cut.epoch2").read_bytes() == (tmp_path / "m.epoch2").read_bytes()
    mean = np.load("m.epoch2")["decoder/norm/avg_mean"]
    assert mean.any()
    assert (loaded(mine, "m.epoch2").decoder.norm.avg_mean == mean).all()


def test_a_new_field_gets_a_flag(mine, under):
    scaled = (
        "self.key_scale = hidden",
        "self.key_scale = config.sharpness if config.sharp else hidden",
    )
    write_copy(mine, "", new_field("sharp: bool = False\n    sharpness: float = 2"), scaled)
    under(mine, *training_flags("off"))
    under(mine, *training_flags("m", "--sharp", "--sharpness", 2.5))
    assert loaded(mine, "m.epoch2").decoder.key_scale == 2.5
    assert history()["settings"].items() >= {"sharp": 1, "sharpness": 2.5}.items()
    assert [history(p)["network"]["is_thesis"] for p in ("off", "m")] == [True, False]
    assert "sharpness was 2.5" in under(mine, *training_flags("m", "--sharp"))
    for flags in [*TEST, "m.epoch2"], training_flags("m"):
        assert "--network m.network.py" in under(None, *flags)


def test_a_field_added_later_leaves_the_setting_as_it_was(mine, under, tmp_path):
    under(None, *training_flags("m", "-E", 1))
    before = (tmp_path / "m.setting").read_bytes()
    assert "Resuming" in under(write_copy(mine, "", new_field("x: int = 1")), *training_flags("m"))
    assert (tmp_path / "m.setting").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = (\n", "mine.py, line 1: SyntaxError"),
        ("\nimport absent\n", "mine.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("\0", "null bytes"),
        ("", "has no Config"),
        (new_field("epoch: int = 1"), "--epoch is taken"),
        (new_field("sizes: tuple = ()"), "Config.sizes needs a default"),
    ],
)
def test_a_broken_network_gets_one_line(text, cause, mine):
    from unkmt.cli.network_flags import parser

    mine.write_text(text) if isinstance(text, str) else write_copy(mine, "", text)
    with pytest.raises(UserError, match=cause) as error:
        parser(load_network(mine))
    assert "\n" not in str(error.value)


def test_a_copy_of_release_020s_file_trains_the_same_weights(mine, under):
    shutil.copyfile(ROOT / "tests/data/LSTMEncDecAttn-0.2.0.txt", mine)
    as_script(mine, *training_flags("m"))
    under(None, *training_flags("stock"))
    np.testing.assert_equal(dict(np.load("m.epoch2")), dict(np.load("stock.epoch2")))
    assert history()["network"]["is_thesis"]
    test = [*TEST, "m.epoch2", "--beam-size", 3, "--attention-file", "a", "--min-length", 2]
    assert as_script(mine, *test) == under(None, *test)


def test_the_hash_is_of_the_syntax_alone():
    def of(code):
        return syntax_sha256(ast.parse(code))

    code = 'class A:\n  def f(s, x=0, *, y=None):\n    return f"{x!r:>{y}} é{s:{y}}" "z", 1.0, b""'
    assert of(code) == PINNED  # as Python 3.11 to 3.14 give it
    assert of(
        code.replace(":\n", ':  # note\n    "Text."\n').replace('    "Text."', '  "T"', 1)
    ) == of(code)
    assert (
        len({of(code.replace("x=0", f"x={x}")) for x in ["0", "None", "''", "False", "0.0"]}) == 5
    )


@pytest.mark.parametrize(
    ("addition", "replacements", "expected"),
    [
        ("", [], True),
        (edits.COVERAGE, [], True),
        ("", [edits.REFACTORED], True),
        ("", [edits.NEGATED_SCORES], False),
        ("", [edits.NO_OUTPUT_DROPOUT], False),
        ("", [("self.feedback, state.feed)", "self.feedback, Variable(state.feed.array))")], False),
    ],
    ids=["stock", "unused class", "refactored", "scores", "dropout only", "gradient only"],
)
def test_being_the_thesis_goes_by_behaviour(addition, replacements, expected, mine):
    network = load_network(write_copy(mine, addition, *replacements))
    config = network.module.Config(layers=1, scale_attention=True)
    assert is_thesis(Setting(config, VOCABULARY, VOCABULARY, network)) is expected


def test_the_history_and_the_copy_name_the_code(trained):
    record = history(trained / "m")
    network = {"file": SCRIPT.name, "sha256": load_network().sha256, "is_thesis": True}
    assert (record["network"], record["initial_model"]) == (network, None)
    assert (trained / "m.network.py").read_bytes() == SCRIPT.read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        edits.NEGATED_SCORES,
        ("ops.log_softmax(state.feed.array,", "ops.log_softmax(state.feed.array * 1.1,"),
        ("self.xp.asarray(mask))", "self.xp.asarray(mask & (np.arange(items) < 20)))"),
        normalised("L.LayerNormalization()"),
    ],
    ids=["scores", "search only", "long sentences only", "more weights"],
)
def test_code_that_computes_something_else_is_refused(change, trained, mine, under):
    write_copy(mine, "", *(change if isinstance(change, list) else [change]))
    for weights in "m.epoch2", "m.checkpoint":
        assert f"--network {trained}/m.network.py" in under(mine, *TEST, trained / weights)


def test_a_refactoring_loads(trained, mine, under):
    test = [*TEST, trained / "m.epoch2"]
    assert under(write_copy(mine, "", edits.REFACTORED), *test) == under(None, *test)


def test_a_changed_neighbour_is_other_code(mine, under, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my_constants.py").write_text("SIGN = 1")
    signed = edits.NEGATED_SCORES[0], "return my_constants.SIGN * ops.dot_scores(s, keys"
    under(write_copy(mine, "import my_constants", signed), *training_flags("m", *ADAM))
    assert under(mine, *TEST, "m.epoch2").count("\n") == 9
    sys.modules.pop("my_constants").SIGN = -20
    assert "other network code" in under(mine, *TEST, "m.epoch2")


def test_rounding_is_not_refused_where_the_network_magnifies_it(request):
    model, sizes = random_model(scale=2.5, embed=64, hidden=64), (11, 11)
    stored = behaviour.outputs(model, sizes)
    request.getfixturevalue("float64")
    exact = random_model(embed=64, hidden=64)
    for ours, theirs in zip(exact.params(), model.params(), strict=True):
        ours.array[...] = theirs.array
    assert abs(np.subtract(behaviour.outputs(exact, sizes)[2], stored[2])).max() > 1
    assert behaviour.gives(exact, sizes, stored)


def test_the_kept_copy_runs_only_when_named(mine, under, tmp_path):
    write_copy(mine, "open('ran', 'w').close()", edits.NEGATED_SCORES)
    as_script(mine, *training_flags("m", *ADAM, "-E", 1))
    kept, code = tmp_path / "m.network.py", mine.read_bytes()
    (tmp_path / "ran").unlink()
    for flags in (
        [*TEST, "m.epoch1"],
        training_flags("m", *ADAM),
        training_flags("x", "-M", "m.epoch1"),
    ):
        assert "--network m.network.py" in under(None, *flags)
    with pytest.raises(SystemExit, match="copy of its network"):
        unkmt_main(["segment", "chars", str(DATA / "dev.ja"), "-o", str(kept)])
    assert not (tmp_path / "ran").exists()
    assert "Resuming" in as_script(kept, *training_flags("m", *ADAM))
    assert "Resuming" in under(kept, *training_flags("m", *ADAM, "-E", 3))
    assert "Train END Epoch:   1" in under(kept, *training_flags("m", "--overwrite"))
    assert kept.read_bytes() == code
    under(None, *training_flags("m", *ADAM, "--overwrite"))
    assert kept.read_bytes() == SCRIPT.read_bytes()


def test_a_users_file_is_not_taken_for_a_kept_copy(under, tmp_path):
    (tmp_path / "m.network.py").write_text("precious = 1")
    assert "no part of a model" in under(None, *training_flags("m", "--overwrite"))
    assert (tmp_path / "m.network.py").read_text() == "precious = 1"


def test_code_that_only_trains_otherwise_translates_but_does_not_resume(mine, under):
    under(None, *training_flags("m"))
    write_copy(mine, "", edits.NO_OUTPUT_DROPOUT)
    assert under(mine, *TEST, "m.epoch2") == under(None, *TEST, "m.epoch2")
    assert "other network code" in under(mine, *training_flags("m"))
    assert "Resuming" in under(write_copy(mine, "", edits.REFACTORED), *training_flags("m"))


def test_a_setting_takes_its_network_to_another_process(mine):
    network = load_network(write_copy(mine, "", new_field("x: int = 1")))
    setting = Setting(network.module.Config(4, x=7, hidden=4), VOCABULARY, VOCABULARY, network)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).build().config.x)"
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, input=pickle.dumps(setting)) == b"7\n"
