import argparse
import gzip
import io
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unkmt.cli.options import add_encoding_option
from unkmt.errors import UserError
from unkmt.text.lines import (
    MAX_LINE_CHARACTERS,
    MAX_TOKENS,
    read_lines,
    read_sentences,
    require_same_length,
    split_tokens,
    write_lines,
)

TEXT = "猫 だ\n\nA dog .\n"
SENTENCES = [["猫", "だ"], [], ["A", "dog", "."]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="私の text.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r\r\n"),
        TEXT.removesuffix("\n"),
        TEXT.replace(" ", "  ").replace("\n", " \n"),
        TEXT.replace(" ", "\t"),
    ],
)
def test_resaved_text_gives_the_clean_sentences(saved, text):
    assert list(read_sentences(saved(text))) == SENTENCES
    assert list(read_sentences(saved(gzip.compress(text.encode()), "a.gz"))) == SENTENCES


@pytest.mark.parametrize("character", "\u2028\u2029\x85\f\v\x1c\u3000\xa0\0\r\ufeff")
def test_only_ascii_separators_separate(saved, character):
    assert list(read_lines(saved(f"a{character}b\nc\n"))) == [f"a{character}b", "c"]
    assert split_tokens(f"a {character} b") == ["a", character, "b"]


@pytest.mark.parametrize(
    ("encoding", "line"),
    # Without a byte-order mark, the first two lines happen to be valid UTF-8.
    [("shift_jis", 1), ("euc-jp", 1), ("utf-16", 1), ("utf-16-le", 3), ("utf-16-be", 3)],
)
def test_other_encodings_are_refused_until_named(saved, encoding, line):
    path = saved(TEXT.encode(encoding))
    with pytest.raises(UserError, match=rf"text\.txt, line {line}: .*--encoding"):
        list(read_lines(path))
    assert list(read_sentences(path, encoding)) == SENTENCES


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_english_in_utf16_is_refused_though_it_is_valid_utf8(saved, encoding):
    with pytest.raises(UserError, match=r"line 1: .*--encoding"):
        list(read_lines(saved("Hello.\nBye.\n".encode(encoding))))


@pytest.mark.parametrize(
    ("content", "name", "encoding", "message"),
    [
        (b"a\n" * 9000 + b"\xff\n", "a", "utf-8", "line 9001: not utf-8"),
        ("a\n猫".encode()[:-1], "a", "utf-8", "line 2: not utf-8"),
        ("a\nb".encode("utf-16")[:-1], "a", "utf-16", "line 2: not utf-16"),
        (b"plain text\n", "a", "utf-16", "line 1: not utf-16"),
        (b"a\rb\r", "a", "utf-8", "line 1: lines end in CR alone"),
        (b"plain text\n", "a.gz", "utf-8", "damaged gzip"),
        (gzip.compress(b"a\n" * 99)[:-9], "a.gz", "utf-8", "damaged gzip"),
        (b"\n" + b"a" * (MAX_LINE_CHARACTERS + 1), "a", "utf-8", "line 2: over"),
        (b"a " * MAX_TOKENS + b"\n" + b"a " * (MAX_TOKENS + 1), "a", "utf-8", "line 2: 1001 tok"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_text_is_refused_with_its_line(saved, content, name, encoding, message):
    with pytest.raises(UserError, match=message):
        list(read_sentences(saved(content, name), encoding))


def test_a_line_arrives_before_the_pipe_closes_and_stdin_stays_open(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # reading ahead would fail, not hang
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        lines = read_lines("-")
        for line in ("猫", "犬"):
            pipe.write(f"{line}\n".encode())
            assert next(lines) == line
        lines.close()
        assert not stdin.closed


def test_standard_output_is_utf8_whatever_the_locale(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    write_lines("-", ["猫", ""])
    assert sys.stdout.buffer.getvalue() == "猫\n\n".encode()


def test_a_failed_write_leaves_the_old_file(saved):
    path = saved("old\n")
    with pytest.raises(UserError):
        write_lines(path, read_lines(saved(b"new\n\xff", "bad")))
    assert path.read_text() == "old\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    lines=st.lists(st.text("a猫 \t\u2028\x85\f\u3000\0\u3099😀", max_size=7)),
    name=st.sampled_from(["lines.txt", "lines.gz"]),
)
def test_written_lines_are_read_back(tmp_path_factory, lines, name):
    path = tmp_path_factory.getbasetemp() / name
    write_lines(path, lines)
    assert list(read_lines(path)) == lines


def test_unequal_lengths_give_both_counts():
    require_same_length("a", 3, "b", 3)
    with pytest.raises(UserError, match="a has 3 lines but standard input has 4"):
        require_same_length("a", 3, "-", 4)


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_the_encoding_option_takes_only_text_encodings(name):
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_encoding_option(parser)
    assert parser.parse_args(["--encoding", "sjis"]).encoding == "sjis"
    with pytest.raises(argparse.ArgumentError, match="not a text encoding"):
        parser.parse_args(["--encoding", name])
