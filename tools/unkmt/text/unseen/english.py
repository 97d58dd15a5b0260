"""English as a source: its inflections, and its ways to write numbers."""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from unkmt.text.sentences import TITLES
from unkmt.text.unseen.language import DIGITS, Base, Language, Number

_COMMONEST = re.compile(r"\b(the|a|is|are|to|of|i|you|he|she|it|we|they|this|that|my)\b", re.I)
_FUNCTION_WORDS = """
    a an the this that these those i you he she it we they me him her us them my your his its our
    their am is are was were be been do does did have has had will would can could shall should
    must not no and or but if as so to of in on at by for from with about up out off what who how
    when where why there here very too some any all
"""
_CLASSES = {"s": ("n", "v"), "ed": ("v",), "ing": ("v",), "er": ("adj",), "est": ("adj",)}
_CLASSES["ly"] = ("adj",)
_PLURALS = "men:man children:child feet:foot teeth:tooth geese:goose mice:mouse lice:louse oxen:ox"
_PASTS = """
    arose,arisen:arise awoke,awoken:awake bore,borne:bear beaten:beat bent:bend bound:bind
    bit,bitten:bite bled:bleed blew,blown:blow broke,broken:break bred:breed burnt:burn
    chose,chosen:choose clung:cling crept:creep dealt:deal dug:dig drew,drawn:draw dreamt:dream
    drank,drunk:drink drove,driven:drive dwelt:dwell fed:feed fought:fight fled:flee flung:fling
    flew,flown:fly forbade,forbidden:forbid forgave,forgiven:forgive foresaw,foreseen:foresee
    forsook,forsaken:forsake froze,frozen:freeze grew,grown:grow hung:hang hid,hidden:hide
    knelt:kneel laid:lay leapt:leap lent:lend lit:light misled:mislead overcame:overcome
    overtook,overtaken:overtake overthrew,overthrown:overthrow rode,ridden:ride rang,rung:ring
    rose,risen:rise sought:seek sewn:sew shook,shaken:shake shone:shine shot:shoot
    shrank,shrunk:shrink sang,sung:sing sank,sunk:sink slew,slain:slay slid:slide sown:sow
    sped:speed spilt:spill spun:spin spat:spit sprang,sprung:spring stole,stolen:steal stuck:stick
    stung:sting stank:stink strode:stride struck:strike strove,striven:strive swore,sworn:swear
    swept:sweep swollen:swell swam,swum:swim swung:swing tore,torn:tear threw,thrown:throw
    trod,trodden:tread underwent,undergone:undergo undertook,undertaken:undertake woke,woken:wake
    wore,worn:wear wove,woven:weave wept:weep withdrew,withdrawn:withdraw withheld:withhold
    withstood:withstand wrung:wring
"""
_IRREGULAR = {
    form: Base(pair.split(":")[1], suffix, classes)
    for table, suffix, classes in ((_PLURALS, "s", ("n",)), (_PASTS, "ed", ("v",)))
    for pair in table.split()
    for form in pair.split(":")[0].split(",")
}
# Each suffix's spellings: what ends the word, and what its base has there.
_SPELLINGS = {
    "s": [("(?<!s)s", ""), ("(?<=[sxzho])es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe")],
    "ly": [("ly", ""), ("ily", "y"), ("(?<=b)ly", "le"), ("(?<=ic)ally", "")],
    **{
        suffix: [
            (f"(?<![^aeiou][aeiou][bdgkmpvz]){suffix}", ""),  # `hoped` is not of `hop`
            (suffix, "e"),
            (f"i{suffix}", "y"),
            (rf"(.)\1{suffix}", r"\1"),
        ]
        for suffix in ("ed", "ing", "er", "est")
    },
}
# A noun that takes する translates the verb too, but is glossed only as `hibernation`.
_ACTIONS = [("e?$", "ion"), ("e?$", "ation"), ("y$", "ication"), ("$", "ment"), ("e?$", "ing")]

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_POWERS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SHORT_POWERS = {"k": 3, "m": 6, "bn": 9}  # after a currency's sign: `5m` alone is metres
_UNITS = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[- ](?:{_UNITS}))?|{'|'.join(_SMALL.split())})\b"
_POWER = rf"(?:{'|'.join(_POWERS)})\b"
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"]
_VALUES |= {word: value for value, word in enumerate(_ORDINALS, 1)}
_SPELT = (
    rf"(?i)\b(?:(?P<ordinal>(?:{'|'.join(_TENS.split())})-(?:{'|'.join(_ORDINALS)})\b)"
    rf"|(?:{_BELOW_100}|a(?= {_POWER}))(?: {_POWER}(?:(?: and)? {_BELOW_100})?){{0,9}})"
)
_NUMBER = (
    rf"(?P<sign>[$£€¥])?(?P<digits>(?:(?<![^ (])[-+.])?{DIGITS})"
    rf"(?:[ -](?P<power>(?i:{_POWER}))|(?(sign)(?P<short>(?i:k|m|bn))\b|(?!)))?"
    r"(?:(?P<percent> ?%)|(?P<suffix>st|nd|rd|th|'?s)\b)?"
)
_READ_AS = {"$": "dollars", "£": "dollars", "€": "dollars", "¥": "yen", "%": "percent"}


class English(Language):
    code = "en"
    capitals_mark_names = True
    articles = (" the ", "The ")
    commonest = _COMMONEST
    function_words = frozenset(f"{_FUNCTION_WORDS} {TITLES} miss sir".split())
    # Without either half of `needn't` or the ending of `Olga's`, but with the whole of `O'Brien`.
    word = regex.compile(r"(?<![\p{L}\p{M}]|\w['’])(?:[OD]['’])?\p{L}[\p{L}\p{M}]*+(?!['’]t\b)")

    def bases(self, word: str) -> list[Base]:
        return _bases(word)

    def numbers(self, text: str) -> Iterator[Number]:
        for found in re.finditer(_NUMBER, text):
            power = (found["power"] or found["short"] or "").lower()
            unit = found["sign"] or "%" * bool(found["percent"])
            suffix = found["suffix"] and ("s" if found["suffix"].endswith("s") else "th")
            context = _READ_AS.get(unit) or suffix or ""
            exponent = (_POWERS | _SHORT_POWERS).get(power, 0)
            yield Number(*found.span(), found["digits"], exponent, unit, context)

    def spelt_numbers(self, text: str) -> Iterator[Number]:
        for found in re.finditer(_SPELT, text):
            total = group = 0
            for word in re.split("[- ]", found[0].lower()):
                if word == "hundred":
                    group *= 100
                elif word in _POWERS:
                    total, group = total + (group or 1) * 10 ** _POWERS[word], 0
                else:
                    group += _VALUES.get(word, word == "a")
            yield Number(*found.span(), str(total + group), context="th" * bool(found["ordinal"]))


@lru_cache(50_000)
def _bases(word: str) -> list[Base]:
    bases = [Base(word), *filter(None, [_IRREGULAR.get(word)])]
    for suffix, spellings in _SPELLINGS.items():
        for ending, restored in spellings if word.endswith(suffix) else ():
            base, is_changed = re.subn(f"{ending}$", restored, word)
            if is_changed and len(base) > 2:
                bases.append(Base(base, suffix, _CLASSES[suffix]))
    verbs = [
        base for base in bases if " " not in word and base.classes in (("",), ("v",), ("n", "v"))
    ]
    for key, suffix, _ in verbs:
        nouns = [re.sub(*action, key, count=1) for action in _ACTIONS] + [key] * (key != word)
        bases += [
            Base(noun, suffix, ("n-vs",))
            for noun in nouns
            if noun not in (word, word + "ing") or not suffix
        ]
    return list(dict.fromkeys(bases))
