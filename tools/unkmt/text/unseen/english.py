"""English as a source: its inflections, and its ways to write numbers."""

import re
from collections.abc import Iterable, Iterator

import regex

from unkmt.text.sentences import TITLES
from unkmt.text.unseen.language import DIGITS, Base, Date, Language, Number

_COMMONEST = re.compile(r"\b(the|a|is|are|to|of|i|you|he|she|it|we|they|this|that|my)\b", re.I)
_FUNCTION_WORDS = """
    a an the this that these those i you he she it we they me him her us them my your his its our
    their am is are was were be been do does did have has had will would can could shall should
    must not no and or but if as so to of in on at by for from with about up out off what who how
    when where why there here very too some any all
"""
_PERSONAL_TITLES = "Mr", "Mrs", "Ms", "Miss", "Dr", "Prof"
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
            (rf"(.)\1{suffix}", ""),  # but the group stays
        ]
        for suffix in ("ed", "ing", "er", "est")
    },
}
_SUFFIXES = tuple(_SPELLINGS)
_ENDINGS = [
    (suffix, re.compile(f"{ending}$"), restored)
    for suffix, spellings in _SPELLINGS.items()
    for ending, restored in spellings
]
# A noun that takes する translates the verb too, but is glossed only as `hibernation`.
_ACTIONS = [
    (re.compile(f"{ending}$"), new)
    for ending, new in [
        ("e?", "ion"),
        ("e?", "ation"),
        ("y", "ication"),
        ("", "ment"),
        ("e?", "ing"),
    ]
]
_RESPELLINGS = [("men$", "man"), ("our", "or"), ("is(?=e|ing|ation)", "iz"), ("tre$", "ter")]
_LATIN_PLURALS = [("i$", "us"), ("ae$", "a"), ("a$", "um"), ("ses$", "sis"), ("ices$", "ex")]
# An adjective may be glossed only as its quality: `corrosiveness`.
_QUALITIES = [("$", "ness"), ("e?$", "ity"), ("ble$", "bility"), ("ive$", "ion"), ("(ic|al)$", "e")]
_RELATED_LENGTHS = range(5, 25)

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
_NTH = {re.sub("y$", "ie", word) + "th": value for word, value in _VALUES.items() if value > 12}
_VALUES |= _NTH
_MONTHS = "January February March April May June July August September October November December"
_FULL_MONTHS = {month: n for n, month in enumerate(_MONTHS.split(), 1)}
_SHORT_MONTHS = {month[:3]: n for month, n in _FULL_MONTHS.items() if month != "May"} | {"Sept": 9}
_MONTH_NUMBERS = _FULL_MONTHS | _SHORT_MONTHS
_SAYS = {word: value for word, value in _VALUES.items() if value <= 12}
_SAYS |= {"tenth": 10, "eleventh": 11, "twelfth": 12, "once": 1, "twice": 2, "decade": 10}
_SAYS |= _MONTH_NUMBERS
_FROM_10 = rf"(?!(?:zero|{_UNITS})\b){_BELOW_100}(?!-| {_POWER})"  # not `two ten-yen coins`
_BEFORE_TIMES = "at|by|is|was|s|till|until|before|after|around|about"
_SPELT = (
    rf"(?i)\b(?:(?P<ordinal>(?:{'|'.join(_TENS.split())})-(?:{'|'.join(_ORDINALS)})\b"
    rf"|(?:{'|'.join(_NTH)})\b)"
    rf"|(?:(?P<hour>(?<=\b(?:{_BEFORE_TIMES}) )(?:{_UNITS}|ten|eleven|twelve))"  # `at six thirty`
    rf"|(?P<century>(?:six|seven|eigh|nine)teen|twenty))[- ](?P<rest>{_FROM_10})"
    rf"|(?:{_BELOW_100}|a(?= {_POWER}))(?: {_POWER}(?:(?: and)? {_BELOW_100})?){{0,9}})"
)
_NUMBER = (
    rf"(?P<sign>[$£€¥])?(?P<digits>(?:(?<![^ (])[-+.])?{DIGITS})"
    rf"(?:[ -](?P<power>(?i:{_POWER}))|(?(sign)(?P<short>(?i:k|m|bn))\b|(?!)))?"
    r"(?: ?(?P<unit>%|°[CF]\b|°)|(?P<suffix>st|nd|rd|th|'?s)\b)?"
)
_MONTH = rf"\b(?P<month>{'|'.join(_MONTH_NUMBERS)})\b"
_DOT = rf"(?:(?<={'|'.join(_SHORT_MONTHS)})\.)?"
_WHOLE = r"(?!\w|[-.,:/]\d| ?%)"
_DAY = rf"(?<![\w.,:/$-])(?P<day>[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?{_WHOLE}"
_YEAR = rf"{_DOT},? (?:of )?(?P<year>1\d{{3}}|20\d\d){_WHOLE}"
_DATE = (
    rf"(?<!\b[Ii]n ){_MONTH}{_DOT} {_DAY}(?:{_YEAR})?"  # not `In May 3 men died`
    rf"|{_DAY} (?:of )?{_MONTH}(?:{_YEAR})?|{_MONTH}{_YEAR}"
)
_READ_AS = {"$": "dollars", "£": "dollars", "€": "dollars", "¥": "yen", "%": "percent"}
_READ_AS |= dict.fromkeys(["°", "°C", "°F"], "degrees")


def small_numbers(words: Iterable[str]) -> list[int]:
    """Those that these say, which a model translates itself, and perhaps in digits."""
    return [value for word in words if (value := _SAYS.get(word) or _SAYS.get(word.lower()))]


class English(Language):
    code = "en"
    capitals_mark_names = True
    articles = (" the ", "The ")
    titles = tuple(f"{title}{end} " for title in _PERSONAL_TITLES for end in ("", "."))
    particles = frozenset(["van", "von", "der", "den", "de", "la", "da", "di", "del", "du", "bin"])
    commonest = _COMMONEST
    function_words = frozenset(f"{_FUNCTION_WORDS} {TITLES} miss sir".split())
    # Without either half of `needn't` or the ending of `Olga's`, but with the whole of `O'Brien`.
    word = regex.compile(r"(?<![\p{L}\p{M}]|\w['’])(?:[OD]['’])?\p{L}[\p{L}\p{M}]*+(?!['’]t\b)")

    def bases(self, word: str) -> list[Base]:
        bases = [Base(word), *filter(None, [_IRREGULAR.get(word)])]
        for suffix, ending, restored in _ENDINGS if word.endswith(_SUFFIXES) else ():
            if word.endswith(suffix) and (found := ending.search(word)):
                base = word[: found.start()] + (found[1] if found.lastindex else restored)
                bases += [Base(base, suffix, _CLASSES[suffix])] * (len(base) > 2)
        is_verb = " " not in word and word.islower()
        for key, suffix, classes in bases[:] if is_verb else ():
            if classes[-1] in ("", "v"):
                nouns = [ending.sub(new, key, 1) for ending, new in _ACTIONS]
                bases += [
                    Base(noun, suffix, ("n-vs",))
                    for noun in nouns + [key] * (key != word)
                    if noun not in (word, word + "ing") or not suffix
                ]
        return list(dict.fromkeys(bases))

    def relatives(self, word: str) -> list[Base]:
        if not (word.isalpha() and word.islower() and len(word) in _RELATED_LENGTHS):
            return []
        closed = [base for base in self.bases(word) if base.classes != ("n-vs",)]
        found = [  # `stomachache` is listed as `stomach ache`
            Base(f"{key[:at]} {key[at:]}", suffix, classes)
            for key, suffix, classes in closed
            for at in range(3, len(key) - 2)
        ]
        for respelt in dict.fromkeys(re.sub(*change, word) for change in _RESPELLINGS):
            found += self.bases(respelt) if respelt != word else ()
        found += [Base(re.sub(*change, word), "s", ("n",)) for change in _LATIN_PLURALS]
        if word.endswith(("ive", "ble", "ous", "ic", "al")):
            found += [Base(re.sub(*change, word, count=1), "", ("n",)) for change in _QUALITIES]
        return [*found, Base(f"{word}s", "", ("n",))]

    def numbers(self, text: str) -> Iterator[Number]:
        for found in re.finditer(_NUMBER, text):
            power = (found["power"] or found["short"] or "").lower()
            unit = found["sign"] or found["unit"] or ""
            suffix = found["suffix"] and ("s" if found["suffix"].endswith("s") else "th")
            context = _READ_AS.get(unit) or suffix or ""
            exponent = (_POWERS | _SHORT_POWERS).get(power, 0)
            yield Number(*found.span(), found["digits"], exponent, unit, context)

    def dates(self, text: str) -> Iterator[Date]:
        for found in regex.finditer(_DATE, text) if re.search(_MONTH, text) else ():
            year, day = (int(found[part] or 0) for part in ("year", "day"))
            yield Date(*found.span(), year, _MONTH_NUMBERS[found["month"]], day, "th" * bool(day))

    def spelt_numbers(self, text: str) -> Iterator[Number]:
        for found in regex.finditer(_SPELT, text):
            if first := found["hour"] or found["century"]:
                digits = f"{_value(first)}{':' * bool(found['hour'])}{_value(found['rest'])}"
                yield Number(*found.span(), digits)
            else:
                context = "th" * bool(found["ordinal"])
                yield Number(*found.span(), str(_value(found[0])), context=context)


def _value(spelt: str) -> int:
    total = group = 0
    for word in re.split("[- ]", spelt.lower()):
        if word == "hundred":
            group *= 100
        elif word in _POWERS:
            total, group = total + (group or 1) * 10 ** _POWERS[word], 0
        else:
            group += _VALUES.get(word, word == "a")
    return total + group
