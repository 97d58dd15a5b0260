import pytest

from unkmt.errors import UserError
from unkmt.text.vocabulary import BOS, EOS, UNK, Vocabulary


def read(tmp_path, text):
    path = tmp_path / "vocab.tsv"
    path.write_bytes(text.encode())
    return Vocabulary.read(path)


def test_specials_come_first_and_nothing_comes_twice():
    vocabulary = Vocabulary(["猫", "</s>", "犬", "猫", "<unk>"])
    assert vocabulary.tokens == ["<unk>", "<s>", "</s>", "猫", "犬"]
    assert len(vocabulary) == 5
    assert vocabulary == Vocabulary(vocabulary.tokens)
    assert vocabulary != Vocabulary(["犬", "猫"])


def test_literal_specials_are_unknown_words():
    vocabulary = Vocabulary(["猫"])
    assert vocabulary.encode(["猫", "鯨", "<s>", "</s>", "<unk>"]) == [3, UNK, UNK, UNK, UNK]
    assert vocabulary.decode([BOS, 3, UNK, EOS]) == ["<s>", "猫", "$UNK$", "</s>"]


@pytest.mark.parametrize(
    "text",
    [
        "猫\t5\n\u3000\t4\n\u2028\t3\n",
        "\ufeff猫\t5\r\n\u3000\t4\r\n\u2028\t3",
        "猫 5 \n\n\u3000\t4\t\n<s>\t4\n\u2028\t3\n\n",
    ],
)
def test_resaved_files_give_the_same_vocabulary(tmp_path, text):
    assert read(tmp_path, text) == Vocabulary(["猫", "\u3000", "\u2028"])


@pytest.mark.parametrize("line", ["犬", "犬 が 好き", "犬\tmany", "\t3", "犬\t-1", "犬\t²", "犬,3"])
def test_a_malformed_line_is_named(tmp_path, line):
    with pytest.raises(UserError, match=r"vocab\.tsv, line 2: expected a token, a tab and a count"):
        read(tmp_path, f"猫\t5\n{line}\n")


@pytest.mark.parametrize("text", ["", "\n", "<unk>\t9\n"])
def test_an_empty_vocabulary_is_refused(tmp_path, text):
    with pytest.raises(UserError, match="is empty"):
        read(tmp_path, text)
