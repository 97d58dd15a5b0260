"""Other languages, given splits, and corpora that come by URL or through a pipe."""

import base64
import gzip
import io
import json
import os
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from unkmt.cli import main
from unkmt.system.guard import guarded
from unkmt.text.corpus import PARTS
from unkmt.text.corpus_files import local_copy
from unkmt.text.lines import read_lines, write_lines

PAIRS = [(f"Ich habe {n} alte Karten.", f"I have {n} old maps.") for n in range(20)]
GERMAN = "--languages de en"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corpus(arguments):
    main(["corpus", "--out", "out", *arguments.split()])
    return json.loads(Path("out/corpus.json").read_bytes())


def part(name, languages=("de", "en")):
    return list(zip(*(read_lines(f"out/{name}.{code}") for code in languages), strict=True))


def written():
    return {pair for name in PARTS for pair in part(name)}


def write(path, row, header=None):
    rows = [row.format(n=n, de=de, en=en) for n, (de, en) in enumerate(PAIRS)]
    write_lines(path, [header] * bool(header) + rows)


@pytest.mark.parametrize(
    ("header", "row", "options", "announced"),
    [
        (None, "{de}\t{en}", "", "German is column 1 and English column 2"),
        ("English,Deutsch", "{en},{de}", "", "German is column 2 and English column 1"),
        ("id;en;fr;de", "{n};{en};J'ai {n} cartes.;{de}", "", "German is column 4"),
        ("Translation\tGerman", "{en}\t{de}", "", "German is column 2"),
        (None, "{n}\tdeu\t{de}\teng\t{en}", "", "German is column 3 and English column 5"),
        (None, "{en}\t{de}", "--columns 2 1", ""),
    ],
)
def test_a_table_in_two_spaced_languages(header, row, options, announced, capsys):
    write("table", row, header)
    record = corpus(f"--corpus table {GERMAN} {options}")
    assert written() == set(PAIRS) and announced in capsys.readouterr().err
    assert record["languages"] == ["de", "en"] and not record["pinned"]


@pytest.mark.parametrize(
    ("files", "announced"),
    [
        ("a.de a.en", ""),
        ("a.en a.de", "note: swapped the files: a.de is the German, and a.en the English\n"),
        ("one two", "note: took the files in order: one is the German, and two the English\n"),
    ],
)
def test_two_files_go_by_their_suffixes_or_their_order(files, announced, capsys):
    for name, row in {"a.de": "{de}", "a.en": "{en}", "one": "{de}", "two": "{en}"}.items():
        write(name, row)
    corpus(f"--corpus {files} {GERMAN}")
    assert written() == set(PAIRS) and capsys.readouterr().err == announced


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--languages ../de en", "not a language code"),
        ("--languages en trees", "not a language code"),
        ("--languages en gz", "not a language code"),
        ("--languages en en", "two different languages"),
        ("--languages ja jpn", "two different languages"),
        ("--languages zh-TW en", "zh-TW is written without spaces"),
        ("--languages en th", "th is written without spaces"),
        (GERMAN, "the Tanaka Corpus is in en and ja; for de and en"),
        (f"{GERMAN} --corpus a.de a.ja", "a.ja is Japanese, but --languages is de en"),
        (f"{GERMAN} --corpus a.de a.de", "one file in German and one in English"),
        (f"{GERMAN} --corpus three", r"\(German: 1 or 2 or 3; English: 1 or 2 or 3\)"),
        (f"{GERMAN} --corpus headed", "line 1: is 'Satz', 'Meaning' a header"),
        (f"{GERMAN} --corpus headed --skip-lines 1 --max-words 2", "no German sentence"),
        ("--corpus headed", "Japanese: none.*--languages"),
    ],
)
def test_what_does_not_fit_the_languages_is_refused(arguments, message):
    write("a.de", "{de}")
    write("a.ja", "地図が{n}枚ある。")
    write("three", "{de}\t{en}\tJ'ai {n} cartes.")
    write("headed", "{de}\t{en}", "Satz\tMeaning")
    with pytest.raises(SystemExit, match=message):
        corpus(arguments)
    assert not Path("out").exists()


def test_a_comma_in_every_sentence_is_no_separator():
    write("table", "Ja, {de};Yes, {en}")
    corpus(f"--corpus table {GERMAN}")
    assert written() == {(f"Ja, {de}", f"Yes, {en}") for de, en in PAIRS}


def test_no_japanese_test_source_is_in_training():
    rows = (f"Way {way} to say {n}.\t言い方{n}。" for n in range(20) for way in range(3))
    write_lines("table", rows)
    corpus("--corpus table --languages ja en --test-size 9")
    train, test = (set(read_lines(f"out/{name}.ja")) for name in ("train", "test"))
    assert len(test) == 3 and not train & test


def test_a_folder_holds_one_split_and_keeps_the_users_files():
    write("table", "{de}\t{en}")
    corpus(f"--corpus table {GERMAN}")
    with pytest.raises(SystemExit, match="part of a split corpus"):
        main(["segment", "tokens", "table", "-o", "out/train.de"])
    for _ in range(2):
        main(["segment", "tokens", "table", "-o", "out/train.tok"])
    corpus("--corpus table --languages nl en")
    assert {path.suffix for path in Path("out").iterdir()} == {".nl", ".en", ".tok", ".json"}
    write_lines("out/dev.de", ["mine"])
    with pytest.raises(SystemExit, match=r"dev\.de would be overwritten"):
        corpus(f"--corpus table {GERMAN}")


@pytest.fixture
def given():
    parts = {
        "train": [*PAIRS[9:1:-1], ("", "Alone."), PAIRS[9]],
        "dev": [("Er sagt : „ ja “ .", "he says : &quot; yes &quot; ."), ("", ""), PAIRS[1]],
        "test": [PAIRS[0], PAIRS[2]],
    }
    for name, pairs in parts.items():
        write_lines(f"given/{name}.de.gz", (de for de, _ in pairs))
        write_lines(f"given/{name}.en", (en for _, en in pairs))
    return {name: [pair for pair in pairs if all(pair)] for name, pairs in parts.items()}


def test_a_given_split_is_kept_in_order(given, capsys):
    record = corpus(f"--splits given {GERMAN}")
    assert {name: part(name) for name in PARTS} == given
    assert record["counts"] == {"pairs": 13, "empty": 2, "train": 9, "dev": 2, "test": 2}
    notes = capsys.readouterr().err
    assert "train.de.gz: pairs left out with no German: 1, from line 9" in notes
    assert "dev.en: pairs left out with no English: 1, from line 2" in notes
    assert (
        "test.de.gz: sources that are also in training, and flatter the scores: 1, from line 2"
        in notes
    )
    corpus(f"--splits given {GERMAN} --train-size 3")
    assert (part("train"), part("test")) == (given["train"][:3], given["test"])
    assert "also in training" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--test-size 1", "--test-size does not go with --splits"),
        ("--skip-lines 0", "--skip-lines does not go"),
        ("--max-words 9", "--max-words does not go"),
        ("--corpus given/dev.en", "--corpus does not go"),
        ("--languages en ja", "given has no train.ja"),
        ("--out given", "train.en is an input"),
        (
            "--splits https://me:secret@example.invalid/a",
            "^error: --splits takes a folder, not a URL",
        ),
    ],
)
def test_what_contradicts_a_given_split_is_refused(given, arguments, message):
    with pytest.raises(SystemExit, match=message):
        corpus(f"--splits given {GERMAN} {arguments}")


@pytest.fixture
def server():
    class Private(BaseHTTPRequestHandler):
        def do_GET(self):
            login = f"Basic {base64.b64encode(b'me:se/cret').decode()}"
            name = self.path.removesuffix("?key=secret").lstrip("/")
            if self.headers["Authorization"] != login or not Path(name).is_file():
                return self.send_error(403, f"not {self.path}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(Path(name).read_bytes())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Private) as server:
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_credentials_are_used_and_never_shown(server, capsys):
    write("table.gz", "{de}\t{en}")
    record = corpus(f"{GERMAN} --corpus http://me:se%2Fcret@{server}/table.gz?key=secret")
    assert written() == set(PAIRS) and record["source"] == "table.gz"
    assert "cret" not in str(record) + str(capsys.readouterr())


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("http://me:secret@{}/table?key=secret", "cannot download table .HTTP 403"),
        ("http://me:se%2Fcret@{}/table?key=\x01secret", "cannot download table"),
        ("http://me:se/cret@{}", "cannot download corpus"),
        ("s3://me:secret@{}/table", "cannot download table"),
        ("http://me:se%2Fcret@{}/halves?key=secret", "halves: no sentence pairs"),
        ("http://me:se%2Fcret@{}/binary?key=secret", "error: binary, line 1: not utf-8"),
    ],
)
def test_errors_show_no_credentials(server, url, message):
    write_lines("halves", ["Allein.\t"])
    Path("binary").write_bytes(b"\xff\n")
    with pytest.raises(SystemExit, match=message) as stop:
        corpus(f"{GERMAN} --columns 1 2 --corpus {url.format(server)}")
    assert "cret" not in str(stop.value)


def test_local_copies(tmp_path, monkeypatch):
    folder, packed = Path("saved"), gzip.compress(b"piped\n")
    for language in "de", "en":
        write_lines(f"{language}/a.gz", [language])
    os.mkfifo("pipe.gz")
    threading.Thread(target=Path("pipe.gz").write_bytes, args=[packed], daemon=True).start()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"typed\n")))
    urls = [(tmp_path / language / "a.gz").as_uri() for language in ("de", "en")]
    with guarded():
        copies = [local_copy(source, folder) for source in (*urls, "pipe.gz", "-", "de/a.gz")]
    assert {str(path): next(read_lines(path)) for path in copies} == {
        "saved/a.gz": "de",
        "saved/2/a.gz": "en",
        "saved/pipe.gz": "piped",
        "saved/stdin": "typed",
        "de/a.gz": "de",
    }
