"""SentencePiece's unigram model with byte fallback: no text is unknown, and none is changed."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from test_segmenters import GOLDEN, LINES, PIECES, segment
from unkmt.errors import UserError
from unkmt.text import subwords
from unkmt.text.lines import read_lines, read_sentences, split_tokens
from unkmt.text.segmenters import load_segmenter
from unkmt.text.spacing import natural_text
from unkmt.text.subword_learning import learn_unigram, network_vocabulary
from unkmt.text.vocabulary import UNK, Vocabulary

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
ANY_LINE = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8", exclude_characters="\n"))


@seeded
@given(LINES, ANY_LINE.map("".join), st.integers(1, 3), st.booleans())
def test_any_text_has_known_tokens_that_join_to_it(training, line, threshold, over_words):
    unigram = learn_unigram(training, merges=20, threshold=threshold, over_words=over_words)
    vocabulary = Vocabulary(token for token, _ in network_vocabulary(unigram, training))
    for text in line, *training:
        tokens = unigram.segment(text)
        assert UNK not in vocabulary.encode(tokens)
        assert split_tokens(" ".join(tokens)) == tokens
        assert unigram.join(tokens) == "".join(split_tokens(text))


@seeded
@given(st.binary())
def test_any_bytes_join_to_one_line_of_valid_text(data):
    text = natural_text(["猫@@", *subwords.byte_tokens(data + b"\n\xff"), "。"], "", False)
    assert text.encode().decode() == text
    assert text[0] + text[-2:] == "猫\ufffd。"
    assert "\n" not in text


def test_rare_characters_become_bytes_and_nothing_is_normalised():
    unigram = learn_unigram(["Ａ猫だ"] * 3 + ["犬だ"] * 2, merges=5)
    assert unigram.segment("犬")[:3] == ["<0xE7>", "<0x8A>", "<0xAC>"]
    assert not any(map(subwords.BYTE.fullmatch, unigram.segment("Ａ猫だ")))
    assert subwords.words(unigram.segment("Ａ犬 New York")) == ["Ａ犬", "New", "York"]


def test_the_command_learns_segments_and_joins(tmp_path, capfd):
    model, vocabulary, out = (tmp_path / name for name in ("model", "vocabulary", "out"))
    learn = "unigram", "--learn", GOLDEN / "ja.txt", "--merges", 30, "--vocabulary", vocabulary
    segment(*learn, "--model", model)
    segment(*learn, "--model", tmp_path / "again")
    assert model.read_bytes() == (tmp_path / "again").read_bytes()
    segment("unigram", "--model", model, GOLDEN / "ja_new.txt", "-o", out)
    assert capfd.readouterr() == ("", "")
    assert all(UNK not in Vocabulary.read(vocabulary).encode(t) for t in read_sentences(out))
    segment("unigram", "--join", out)
    assert capfd.readouterr().out.splitlines() == list(read_lines(GOLDEN / "ja_new.txt"))
    with pytest.raises(SystemExit, match="two outputs"):
        segment(*learn, "--model", vocabulary)

    for damage in "", "AAAA", "not base64", 5:
        model.write_text(json.dumps(json.loads(model.read_bytes()) | {"model": damage}))
        with pytest.raises(UserError, match="damaged segmenter"):
            load_segmenter(model)
