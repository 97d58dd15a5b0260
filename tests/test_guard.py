"""No command destroys an input, a part of a model, or a file in a folder that is not ours."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from made_up_runs import PAIRS, SPLIT, make_run, unkmt
from toy import DATA, PARITY, ROOT, SCRIPT, training_flags
from unkmt.cli import main
from unkmt.cli.network import main as network_main
from unkmt.errors import UserError
from unkmt.experiments import finished_runs as runs
from unkmt.report import drawing
from unkmt.system import guard
from unkmt.system.files import remove, write_json
from unkmt.text.lines import read_lines, write_lines

MODEL_PARTS = ["epoch2", "setting", "checkpoint", "history.json"]
TEST = "network -T test -M r/model/model.epoch2 --enc-data-file in.en"


def snapshot(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith(".lock")}


def run(command):
    program, *words = shlex.split(command)
    if program == "train":
        network_main(list(map(str, training_flags("m", *words))))
    elif program == "network":
        network_main(words)
    else:
        main([program, *words])


def assert_refused(command, cause):
    before = snapshot()
    with pytest.raises(SystemExit, match=re.escape(cause)):
        run(command)
    assert snapshot() == before


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        make_run(Path("r"))
        write_json(
            "r/stages/corpus.json", {"command": [], "inputs": {}, "outputs": {}, "seconds": 1}
        )
        run("train -O r/model/model --overwrite")
        run("pack r/model/model.epoch2 --source words --target words")
        for name, source in {"in.en": "batch.en", "in.ja": "batch.ja", "vocab": "vocab.ja"}.items():
            shutil.copyfile(DATA / source, name)
        write_lines("pairs.tsv", map("\t".join, PAIRS))
        write_lines("r/text/vocab.ja", ["猫\t3"])
        run("segment bpe --learn in.ja --merges 5 --model bpe.json")
        shutil.copyfile("bpe.json", "r/text/bpe.json")
        shutil.copyfile(PARITY / "thesis/model.setting", "pickled")
        shutil.copyfile(PARITY / "thesis-py27/model.setting", "pickled-py27")
        shutil.copyfile(PARITY / "thesis/model.epoch20", "compressed")
    return folder


@pytest.fixture
def here(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "here"))


@pytest.mark.parametrize(
    "command",
    [
        "segment chars in.ja -o {}",
        "segment bpe --learn in.ja --model {}",
        "segment bpe --learn in.ja --model new --vocabulary {}",
        "dictionary in.en in.ja -o {}",
        "parse in.en --tokenised -o {}",
        "parse in.en --tokens {} -o new",
        "report r -o {}",
        "report r -o new --picture {}",
        "draw-tree r/test.attention.jsonl -o {}",
        "translate r in.en -o {}",
        "translate r in.en --picture {}",
        f"{TEST} -O {{}}",
        f"{TEST} --attention-file {{}}",
    ],
)
def test_no_output_flag_replaces_renamed_weights(command, here):
    shutil.copyfile("r/model/model.epoch2", "best")
    assert_refused(command.format("best"), "best is part of a model")


@pytest.mark.parametrize("reach", [shutil.copyfile, os.link, os.symlink])
@pytest.mark.parametrize(
    "part",
    [
        *(f"r/model/model.{part}" for part in MODEL_PARTS),
        *("r/model/translator.json", "bpe.json", "pickled", "pickled-py27", "compressed"),
    ],
)
def test_a_part_of_a_model_is_known_under_any_name(part, reach, here):
    reach(part, "alias")
    assert_refused("segment chars in.ja -o alias", "alias is part of a model")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("segment chars in.ja -o in.ja", "is an input"),
        ("segment chars in.ja -o hard", "is an input"),
        ("segment chars soft -o hard", "is an input"),
        ("segment bpe --model bpe.json in.ja -o bpe.json", "is an input"),
        ("segment bpe --learn in.ja --model new in.en -o new", "two outputs"),
        ("segment bpe --learn in.ja --model new in.en -o soft", "is an input"),
        ("segment bpe --learn in.en --model r/text/bpe.json", "part of a run"),
        ("segment chars in.ja -o r/text/vocab.ja", "part of a run"),
        ("segment chars in.ja -o r/result.json", "result of a run"),
        ("segment chars in.ja -o r/stages/corpus.json", "a recipe's stage"),
        ("segment chars in.ja -o r/model/model.epoch9", "name of a part of a model"),
        ("segment chars in.ja -o in.en/below", "not a folder"),
        ("report r -o r/result.json", "result of a run"),
        ("report r -o r/corpus/test.ja", "part of a run"),
        ("report r -o page --picture page", "two outputs"),
        ("translate r in.en -o r/model/translator.json", "part of a model"),
        ("translate r in.en -o r/test.out", "test output of a run"),
        ("translate r in.en --score in.ja -o hard", "is an input"),
        (f"{TEST} -S r/model/model.setting --dec-vocab-file vocab -O vocab", "is an input"),
        (f"{TEST} --attention-file in.en", "is an input"),
        ("corpus --corpus pairs.tsv --out r/corpus", "part of a run"),
        ("train -O r/model/model -M r/model/model.epoch2 --overwrite", "is an input"),
    ],
)
def test_inputs_and_runs_are_kept(command, cause, here):
    os.link("in.ja", "hard")
    Path("soft").symlink_to("in.ja")
    assert_refused(command, cause)


@pytest.mark.parametrize("overwrite", ["", "--overwrite"])
@pytest.mark.parametrize("part", MODEL_PARTS)
def test_training_keeps_other_files_at_its_prefix(part, overwrite, here):
    shutil.copyfile(DATA / "dev.ja", f"m.{part}")
    assert_refused(f"train --dec-data-file m.{part} {overwrite}", "is an input")
    assert_refused(f"train {overwrite}", "no part of a model")


def test_training_again_keeps_the_setting_that_it_is_given(here):
    shutil.copyfile("pickled", "m.setting")
    run("train -S m.setting --overwrite -E 1")
    run("train -S m.setting -E 2")
    assert Path("m.epoch2").exists()
    assert Path("m.setting").read_bytes() == Path("pickled").read_bytes()


def test_pack_replaces_only_its_own_file(here):
    command = "pack r/model/model.epoch2 --source words --target chars"
    run(command)
    assert '"chars"' in Path("r/model/translator.json").read_text()
    Path("r/model/translator.json").write_text('{"name": "Hanako"}')
    assert_refused(command, "unkmt did not write it")


@pytest.mark.parametrize(
    "command",
    [
        "segment chars in.ja -o out",
        "segment chars in.ja -o hyp.epoch3",
        "segment bpe --learn in.ja --model out --vocabulary v in.en -o words",
        "translate r in.en -o out --picture p.png",
        f"{TEST} -O out --attention-file a.jsonl",
        f"{TEST} -O r/test.out",
        "corpus --corpus pairs.tsv --out data",
        "result r --name pattern1 --scale quick",
    ],
)
def test_a_command_runs_again_onto_its_own_output(command, here):
    run(command)
    first = snapshot()
    run(command)
    assert snapshot() == first


def test_a_corpus_goes_only_where_its_names_are_free_or_ours(here):
    write_lines("data/notes.txt", ["mine"])
    write_lines("data/test.ja", ["mine"])
    assert_refused("corpus --corpus pairs.tsv --out data", "data/test.ja would be overwritten")
    Path("data/test.ja").unlink()
    run("corpus --corpus pairs.tsv --out data")
    assert_refused("segment chars in.ja -o data/test.ja", "part of a split corpus")
    url = Path("data/train.ja").absolute().as_uri()
    assert_refused(f"corpus --corpus in.en {url} --out data", "is an input")


def test_an_interrupted_corpus_is_made_again(here, monkeypatch):
    def interrupt(self, folder):
        write_lines(folder / "train.en", ["half"])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(type(SPLIT), "write", interrupt)
        run("corpus --corpus pairs.tsv --out data")
    run("corpus --corpus pairs.tsv --out data")
    assert len(list(read_lines("data/train.en"))) == 64


def test_a_record_replaces_only_a_record(here, monkeypatch, capsys):
    monkeypatch.setattr(runs, "_pinned_split", lambda **options: SPLIT)
    for cached in "_pinned_test_set", "_pinned_counts":
        monkeypatch.setattr(runs, cached, getattr(runs, cached).__wrapped__)
    new = make_run(Path("new"), wrong=5)
    make_run(Path("live/quick/pattern1"))
    write_lines("mine/quick/pattern1/test.out", ["mine"])
    for source, to in ("new", "live"), ("live", "live"), ("new", "mine"):
        assert_refused(f"record {source} --to {to}", "not a record")
    for source in "live", "new", "records":
        assert unkmt(capsys, "record", source, "--to", "records")[0] is None
    assert Path("records/quick/pattern1/test.out").read_bytes() == (new / "test.out").read_bytes()
    assert_refused(f"{TEST} -O records/quick/pattern1/test.out", "a recorded run")


def shell(line):
    programs = f'unkmt() {{ "$0" -m unkmt "$@"; }}; script() {{ "$0" "{ROOT}/appendix/$@"; }}'
    command = ["bash", "-c", f"{programs}; {line}", sys.executable]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("script build_vocab.py in.ja -o in.ja", "is an input"),
        ("script count_unk.py -o in.ja < in.ja", "is an input"),
        ("script remove_spaces.py in.ja >> in.ja", "is an input"),
        ("script split_chars.py in.ja -o r/model/model.epoch2", "part of a model"),
        ("unkmt segment chars < in.ja >> in.ja", "is an input"),
        ("unkmt segment chars /dev/stdin -o in.ja < in.ja", "is an input"),
        ("unkmt score in.ja r/corpus/dev.ja >> in.ja", "is an input"),
        pytest.param(
            "unkmt segment chars in.ja >> compressed",
            "part of a model",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux names the file"),
        ),
    ],
)
def test_scripts_and_redirections(line, cause, here):
    before = snapshot()
    done = shell(line)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
    assert snapshot() == before


def test_naming_standard_output_appends_where_the_shell_does(here):
    shell("echo first > log; echo ab | unkmt segment chars -o /dev/stdout >> log")
    assert Path("log").read_text() == "first\na b\n"


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_mode_and_its_link(mode, tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch()
    file.chmod(mode)
    link.symlink_to(file)
    write_lines(link, ["new"])
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new\n", mode)


def test_a_program_cannot_write_over_a_model_either(here):
    before = snapshot()
    for write in (
        lambda path: write_lines(path, ["text"]),
        lambda path: write_json(path, {}),
        lambda path: drawing.save(Figure(), path),
        remove,
    ):
        with pytest.raises(UserError, match="part of a model"):
            write(Path("compressed"))
    assert snapshot() == before


def test_a_command_that_plans_nothing_is_guarded_all_the_same(here):
    before = snapshot()
    with pytest.raises(SystemExit, match="is an input"), guard.guarded():
        write_lines("in.en", map(str.upper, read_lines("in.en")))
    assert snapshot() == before


# The one writing path, and our own caches.
MAY_WRITE = {"system/files.py", "ops/cpu/compiler.py", "text/tanaka.py", "text/package_index.py"}
WRITING_CALL = re.compile(
    r"(\w+\.)*(write_text|write_bytes|unlink|rmdir|rename|renames|touch|truncate|symlink_to"
    r"|hardlink_to|tofile|savez|savez_compressed|savetxt|save_npz|to_disk|FileLock|FileIO)"
    r"|os\.(remove|removedirs|replace|open|link|symlink)|shutil\.(copy2?|copyfile|copytree|move|rmtree)|np\.save"
)
OPENING_CALL = re.compile(r"(\w+\.)*(open|fdopen|ZipFile|GzipFile|savefig)")
# These write into a file that atomic_write opened, or into memory.
WRAPPERS = {
    "zipfile.ZipFile(file, 'w')",
    "archive.open(zipfile.ZipInfo(f'{name}.npy'), 'w', force_zip64=True)",
    "gzip.GzipFile('', 'wb', fileobj=file, mtime=0)",
    "os.open(os.devnull, os.O_WRONLY)",
}


def unguarded_writes(source):
    for call in ast.walk(ast.parse(source)):
        if not isinstance(call, ast.Call) or ast.unparse(call) in WRAPPERS:
            continue
        name = re.sub(r".*[^\w.]\.?", "x.", ast.unparse(call.func))
        words = [ast.unparse(word) for word in (*call.args, *(k.value for k in call.keywords))]
        if name.endswith("savefig"):
            opens = words[0] not in ("file", "text", "picture")
        else:
            opens = any(re.fullmatch(r"'[rbt]*[wax+][bt+]*'", word) for word in words)
        renames = name.endswith(".replace") and len(call.args) == 1 and not call.keywords
        if renames or WRITING_CALL.fullmatch(name) or (opens and OPENING_CALL.fullmatch(name)):
            yield ast.unparse(call)


@pytest.mark.parametrize(
    "call",
    [
        "open(p, 'w')",
        "(a / b).open(mode='ab')",
        "Path(p).replace(q)",
        "f.savefig(path)",
        "p.unlink()",
    ],
)
def test_the_search_for_writes_finds_them(call):
    assert list(unguarded_writes(f"{call}; open(p); text.replace('a', 'b')")) == [call]


def test_no_other_code_writes_deletes_or_renames():
    package = ROOT / "tools/unkmt"
    modules = [path for path in package.rglob("*.py") if "_vendor" not in path.parts]
    modules = [path for path in modules if str(path.relative_to(package)) not in MAY_WRITE]
    scripts = list(ROOT.glob("appendix/*.py"))
    sources = {path: path.read_text(encoding="utf-8") for path in (SCRIPT, *scripts, *modules)}
    assert [(path, w) for path, text in sources.items() for w in unguarded_writes(text)] == []
    assert [path for path in scripts if "with guarded():" not in sources[path]] == []


def test_no_recipe_writes_by_itself():
    command = r"(?:^|[;&|{(]|\b(?:then|do|else))\s*(?:rm|mv|cp|install|tee|touch|sed -i|ln -s?f)\s"
    redirection = r"\s\d?>>?\s*(?!/dev/null|&)[\"$\w./]*[$./][^)]*$"
    for path in ROOT.glob("recipes/*.sh"):
        lines = path.read_text(encoding="utf-8").splitlines()
        assert [line for line in lines if re.search(f"{command}|{redirection}", line)] == []
