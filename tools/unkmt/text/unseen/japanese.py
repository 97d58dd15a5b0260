"""Japanese: its words, its numerals, and how a slot's filling is conjugated.

The model knows a verb's slot only as a する verb, and an adjective's as a な adjective. One table
turns real forms into those for training, and turns them back in a translation.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, ClassVar

from unkmt.text.unseen.language import Date, Found, Language, Number, Span
from unkmt.text.unseen.lexicon import Entry

KATAKANA = re.compile("[ァ-ヺー・]+")
NUMERALS = "〇一二三四五六七八九十百千万億兆"
MISFIT = 0.05  # weighs an entry whose part of speech is not the one that the model wrote for


def _verb(a: str, i: str, u: str, e: str, o: str, past: str) -> dict[str, str]:
    """The endings of する, and those of a verb whose stems end as given."""
    is_ichidan, te = not a, past[:-1] + {"た": "て", "だ": "で"}[past[-1]]
    return {
        **{"した": past, "して": te, "する": u, "すれば": e + "ば", "しよう": o + "う", "し": i},
        **{"したい": i + "たい", "したく": i + "たく", "したかっ": i + "たかっ", "すべ": u + "べ"},
        **{"しな": a + "な", "しなさ": i + "なさ", "しながら": i + "ながら", "せず": a + "ず"},
        "され": (a or "ら") + "れ",
        "させ": (a or "さ") + "せ",
        "しろ": "ろ" if is_ichidan else e,
        "でき": "られ" if is_ichidan else e,
    }


_GODAN = {
    "k": "かきくけこいた",
    "g": "がぎぐげごいだ",
    "s": "さしすせそした",
    "t": "たちつてとった",
}
_GODAN |= {
    "n": "なにぬねのんだ",
    "b": "ばびぶべぼんだ",
    "m": "まみむめもんだ",
    "r": "らりるれろった",
}
_GODAN |= {"u": "わいうえおった", "k-s": "かきくけこった"}
# By word class: what the model writes after the slot, and what takes the place of the last kana.
ENDINGS = {f"v5{row}": _verb(k[0], k[1], k[2], k[3], k[4], k[5:]) for row, k in _GODAN.items()}
ENDINGS["v1"] = _verb("", "", "る", "れ", "よ", "た")
ENDINGS["adj-i"] = {
    **{"な": "い", "だ": "い", "の": "い", "である": "い", "です": "いです", "だろ": "いだろ"},
    **{f"だ{after}": f"い{after}" for after in ("。", "よ", "ね", "と", "が", "から", "け", "な")},
    **{"だった": "かった", "であった": "かった", "でした": "かったです", "でしょ": "いでしょ"},
    **{
        "に": "く",
        "で": "くて",
        "ではな": "くな",
        "じゃな": "くな",
        "でな": "くな",
        "なら": "いなら",
    },
    **{"ではあり": "くあり", "さ": "さ", "そう": "そう", "すぎ": "すぎ", "過ぎ": "過ぎ"},
}
_AS_VERB = re.compile("し|す[るれべ]|さ[れせ]|せず|でき")
_AS_NOUN = re.compile("[はがをもへと達]|から|まで|たち")
_CONJUGATIONS = dict(zip("カガサタナバマラワ", "kgstnbmru", strict=True))
_UNITS = {"$": "ドル", "£": "ポンド", "€": "ユーロ", "¥": "円", "°": "度", "°C": "℃"}
# What a filling says already, by its class.
_SAID = {"num-unit": "(ドル|円|ポンド|パーセント|[%％度])?", "num-time": "(時半?|分|歳)?"}
_SAID["num-date"] = "(日間|年代|[年月日時歳人](?![本曜々]))?"
_SAID["n-honoured"] = "(さん|様|君|くん|ちゃん|氏)?"
_WIDE = str.maketrans("0123456789", "０１２３４５６７８９")


@cache
def _tagger() -> Any:
    import ipadic
    import MeCab

    # Surface, part of speech, its kind, conjugation, dictionary form and reading.
    start = r"%m\\t%f[0]\\t%f[1]\\t"
    formats = rf'-F "{start}%f[4]\\t%f[6]\\t%f[7]\\n" -U "{start}\\t%m\\t\\n"'
    return MeCab.Tagger(f'{ipadic.MECAB_ARGS} -O "" {formats} -E ""')


def _tagged(text: str) -> list[list[str]]:
    return [line.split("\t") for line in _tagger().parse(text).split("\n") if line]


def _spans(text: str) -> Iterator[tuple[Span, str]]:
    end = 0
    for word, part_of_speech, *_ in _tagged(text):
        start = text.index(word, end)
        end = start + len(word)
        yield (start, end), part_of_speech


def proper_nouns(text: str) -> set[tuple[str, str]]:
    """With their readings. Any run of katakana may be one, however MeCab cuts it."""
    tagged = {
        (word, reading)
        for word, _, kind, *_, reading in _tagged(text)
        if kind == "固有名詞" and not KATAKANA.match(word) and not word.isupper()
    }
    return tagged | {(run, run) for run in re.findall("[ァ-ヺ][ァ-ヺー]+", text)}


def _word_class(part_of_speech: str, kind: str, conjugation: str) -> str:
    if kind in ("非自立", "接尾", "代名詞", "数"):
        return ""
    if part_of_speech == "名詞":
        return {"サ変接続": "n-vs", "形容動詞語幹": "adj-na", "固有名詞": "n-pr"}.get(kind, "n")
    if conjugation.startswith("五段"):
        return "v5k-s" if "カ行促音便" in conjugation else f"v5{_CONJUGATIONS[conjugation[3]]}"
    return (
        "v1"
        if conjugation == "一段"
        else {"形容詞": "adj-i", "副詞": "adv"}.get(part_of_speech, "")
    )


def _in_myriads(value: int) -> str:
    """3000000 is 300万."""
    groups = [(value // 10 ** (4 * n) % 10**4, unit) for n, unit in enumerate(("", *"万億兆"))]
    written = "".join(f"{count}{unit}" for count, unit in reversed(groups) if count)
    return written if 0 < value < 10**16 else str(value)


def _in_kanji(digits: str) -> str:
    """25 is 二十五."""

    def group(found: re.Match[str]) -> str:
        places = zip(map(int, found[0][::-1]), ("", *"十百千"), strict=False)
        parts = [NUMERALS[n] * (n > 1 or not unit) + unit for n, unit in places if n]
        return "".join(reversed(parts))

    return re.sub("[0-9]+", group, digits)


class Japanese(Language):
    code = "ja"
    honorifics: ClassVar = {"-san": "さん", "-sama": "様", "-kun": "君", "-chan": "ちゃん"}

    def words(self, text: str) -> list[Span]:
        return [span for span, _ in _spans(text) if text[slice(*span)].isalpha()]

    def lemmas(self, text: str) -> list[tuple[str, str]]:
        return [
            (base or word, _word_class(*tags) if word.isalpha() else "")
            for word, *tags, base, _ in _tagged(text)
        ]

    def edges(self, text: str) -> set[int]:
        """Not inside a number, or a run of katakana, which MeCab cuts at will."""
        whole = rf"[\d{NUMERALS}]+(?:[,.，．、:：]\d+)*|[ァ-ヺー]+"
        inside = {
            at for run in re.finditer(whole, text) for at in range(run.start() + 1, run.end())
        }
        counted = {run.end() for run in re.finditer(rf"[\d{NUMERALS}](?=[つ人日月])", text)}
        return ({at for span, _ in _spans(text) for at in span} | counted) - inside

    def find(self, entry: Entry, text: str, edges: set[int]) -> list[Found]:
        if entry.word_class.startswith("num"):
            return [
                found
                for spelling in self._spellings(entry.text)
                for found in Language.find(self, Entry(spelling), text, edges)
            ]
        if entry.word_class not in ENDINGS:
            return super().find(entry, text, edges)
        stem, found = entry.text[:-1], []
        for start in sorted(edges) if stem and stem in text else ():
            after = start + len(stem)
            endings = ENDINGS[entry.word_class].items() if text.startswith(stem, start) else ()
            if fitting := [pair for pair in endings if text.startswith(pair[1], after)]:
                written, real = max(fitting, key=lambda pair: len(pair[1]))
                if not edges.isdisjoint(range(after, after + len(real) + 1)):
                    regular = (
                        "重要" if entry.word_class == "adj-i" else "運動"
                    )  # as MeCab's context
                    found.append(Found(start, after + len(real), regular, written))
        return found

    @staticmethod
    def _spellings(number: str) -> set[str]:
        narrow = number.translate({wide: plain for plain, wide in _WIDE.items()})
        spellings = {narrow, narrow.replace(",", ""), narrow.replace("%", "パーセント")}
        if re.fullmatch("[0-9]{1,16}", bare := narrow.replace(",", "")):
            spellings |= {_in_myriads(int(bare)), _in_kanji(_in_myriads(int(bare))) or bare}
        marks = [str.maketrans(",.%", wide) for wide in (",.%", "，．％", "、．％")]
        return spellings | {s.translate(_WIDE).translate(m) for s in spellings for m in marks}

    def number(self, number: Number, typed: str, wide_digits: bool) -> Entry:
        digits = number.digits
        is_amount = re.fullmatch(r"[0-9]{1,3}(,?[0-9]{3}){0,4}(\.[0-9]{1,9})?", digits)
        if is_amount and (number.power or digits not in typed):
            value = Decimal(digits.replace(",", "")).scaleb(number.power)
            digits = _in_myriads(int(value)) if value == int(value) else str(value)
        elif number.power:  # as in `3-4 million`
            digits += _in_kanji(_in_myriads(10**number.power)).removeprefix("一")
        if wide_digits and re.fullmatch("[0-9万億兆]+", digits):
            digits = digits.translate(_WIDE)
        if number.context == "s" and re.fullmatch(r"\d{3}[0０]", digits):
            return Entry(f"{digits}年代", "num-date")
        if re.fullmatch(r"\d{4}([-/]\d\d?){2}|(\d\d?/){2}\d{4}", digits):
            return Entry(digits, "num-date")
        word_class = "num-unit" if number.unit else "num-time" if ":" in digits else "num"
        return Entry(digits + _UNITS.get(number.unit, number.unit), word_class)

    def date(self, date: Date, wide_digits: bool) -> Entry:
        parts = zip((date.year, date.month, date.day), "年月日", strict=True)
        text = "".join(f"{value}{unit}" for value, unit in parts if value)
        return Entry(text.translate(_WIDE) if wide_digits else text, "num-date")

    def fill(self, entries: Sequence[Entry], after: str) -> tuple[Entry, str, str]:
        def fit(entry: Entry) -> float:
            if _AS_VERB.match(after):
                fits = entry.part_of_speech == "verb" or entry.word_class == "n-vs"
            elif _AS_NOUN.match(after):
                fits = entry.part_of_speech == "noun"
            elif after.startswith("な"):
                fits = entry.part_of_speech == "adj"
            else:
                fits = entry.part_of_speech != "verb"
            return entry.probability * (1 if fits else MISFIT)

        entry = max(entries, key=fit)
        endings = ENDINGS.get(entry.word_class, {})
        if written := max(filter(after.startswith, endings), key=len, default=""):
            form = (entry.text[:-1] + endings[written]).removesuffix("。")
            return entry, form, after.removeprefix(written.removesuffix("。"))
        if entry.word_class in _SAID:
            after = re.sub(f"^{_SAID[entry.word_class]}", "", after)
        elif entry.word_class == "adv":
            after = after.removeprefix("に")
        elif entry.part_of_speech == "noun" or entry.word_class == "adj-no":
            after = re.sub("^な(?![らどんのいかくしり])", "の", after)
        return entry, entry.text + "こと" * bool(endings and _AS_NOUN.match(after)), after

    def full_name(self, parts: Sequence[str]) -> str | None:
        """A Japanese name has the family's first."""
        is_foreign = any(map(KATAKANA.fullmatch, parts))
        return "・".join(parts) if is_foreign else "".join(reversed(parts))

    def aside(self, texts: Sequence[str]) -> str:
        return f"（{'、'.join(texts)}）"
