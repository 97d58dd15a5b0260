"""What the model reads of English as people type it."""

import unicodedata

import pytest

from unkmt.text.segmenters import Characters, SpacedWords, Words
from unkmt.text.sentences import split_sentences
from unkmt.text.typed import ForeignSpeller, Speller, plain_characters
from unkmt.text.vocabulary import Vocabulary

# By falling frequency, as in a vocabulary file.
TOKENS = (
    ". I the ' He t ? like you Tom s can Do cats he do saw swim in Japan us U S TV really It it is "
    f'at a m " - , café Cats {" ".join(map(str, range(400)))} i japan'
).split()


def read(line, tokens=TOKENS, segmenter=None):
    speller = Speller(segmenter or Words(), Vocabulary(tokens))
    text = plain_characters(line)
    return " ".join(speller.tokens(text + speller.missing_stop(text)))


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("I can’t swim.\u200b", "I can't swim."),
        ("I can´t, I canʼt, I can`t", "I can't, I can't, I can't"),
        ("\ufeffI\xa0like\u3000ca\xadts\u2060．\u200e", "I like cats."),
        ("Ｉ ｌｉｋｅ ｃａｔｓ、 ｔｏｏ。", "I like cats, too."),
        ("“Wi‑Fi” — «ﬁne»…", '"Wi-Fi" - "fine"...'),
        (unicodedata.normalize("NFD", "a café"), "a café"),
        ("a\tb\u2028c\x00d\r", "a b c d"),
        ("\x1b[32mGo.\x1b[0m", "Go."),
        ("\u3000\xa0\u200b", ""),
    ],
)
def test_plain_characters(typed, plain):
    assert plain_characters(typed) == plain


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        ("I LIKE CATS.", "I like cats ."),
        ("i like cats", "I like cats ."),
        ("I Like Cats.", "I like cats ."),
        ("I like cats", "I like cats ."),
        ("I REALLY like cats.", "I really like cats ."),
        ("Tom, i can swim.", "Tom , I can swim ."),
        ("do you like tom", "Do you like Tom ?"),
        ("HE CAN'T SWIM IN JAPAN.", "He can ' t swim in Japan ."),
        ("it's tv in the u.s. at 5 A.M.", "It ' s TV in the U . S . at 5 a . m ."),
        ("I SAW KOALAS.", "I saw KOALAS ."),
        # Ordinary case is kept.
        ("He saw Cats in the US.", "He saw Cats in the US ."),
        ("Swim, i.e. like us.", "Swim , i . e . like us ."),
    ],
)
def test_case_and_final_stop(typed, tokens):
    assert read(typed) == tokens


def test_the_models_own_spelling_wins():
    curly = ["’", "I", "can", "t", "“", "”", "'", '"']
    assert read('"I can\'t"', curly) == read("“I can’t”", curly) == "“ I can ’ t ”"
    assert read("I LIKE CATS", ["i", "like", "cats"]) == "i like cats"
    assert read("I SAT", list("iastI"), Characters()) == "I s a t"


@pytest.mark.parametrize(
    "sentences",
    [
        "I like cats.|It is raining.",
        "i like cats.|it is raining",
        "MR. SMITH LEFT AT 5 P.M. ON MONDAY.|HE WAS LATE.",
        "Mr. Smith came to the U.S. in 1990.|He paid 3.5 dollars.",
        "I live in the U.S.|It is big.",
        "The U.S. Army left at 5 a.m. on Monday.",
        "J. K. Rowling met Dr. Who and John F. Kennedy.",
        "So do I.|It is fun.",
        "Take bus No. 5 to St. Paul.|No.|Why?!|Stop!",
        '"Is it raining?" she asked.|"Yes," I said.',
        '"Is it raining?" Tom asked.',
        'He asked, "Why?"|I left.',
        "1. See www.example.com, e.g. today.",
        "I don't know... maybe not. :)",
    ],
)
def test_sentences(sentences):
    assert split_sentences(sentences.replace("|", " ")) == sentences.split("|")


def test_a_stop_without_a_space_ends_a_sentence():
    assert split_sentences("I like cats.It is hot!Go.") == ["I like cats.", "It is hot!", "Go."]


def test_a_quotation_is_closed_in_each_sentence():
    assert split_sentences('He said, "Go. Run." I ran.') == ['He said, "Go."', '"Run."', "I ran."]


def test_german_keeps_its_punctuation_and_its_ordinals():
    speller = ForeignSpeller(SpacedWords(), Vocabulary([".", "“", "„"]))
    line = "Am 3. Oktober sagte er z. B. „Hallo“ und verschwand. Wohin? Nach Hause."
    assert speller.characters(speller.plain(line)) == line
    assert speller.sentences(line) == [line[: line.index(" Wohin")], "Wohin?", "Nach Hause."]
