"""A corpus as two files that match line for line."""

import re

from unkmt.errors import UserError, note
from unkmt.text.languages import Languages, header_name, is_japanese, language_name, language_suffix
from unkmt.text.lines import display_name, line_error, require_same_length
from unkmt.text.pairs import JAPANESE, Corpus, Pair, mostly, tidy

# `12<TAB>`, `s-12<TAB>`, `12. `, `12,`, `[12] ` and their like; not `1,000` or `3.5`.
_ID = re.compile(r"^ *[(\[]?(?P<id>[A-Za-z_#-]*\d[\w-]*)(?:[.)\]]?\t|[.,;:|)\]](?!\d))", re.ASCII)
_BARE_ID = re.compile(r"^ *(?P<id>[A-Za-z_#-]*\d[\w-]*) ", re.ASCII)
_INNER_TAB = re.compile(r"\S *\t\s*\S")


def read_parallel(names: list[str], texts: list[list[str]], languages: Languages) -> Corpus:
    shorter = min(map(len, texts))
    if not any(line.strip() for lines in texts for line in lines[shorter:]):
        texts = [lines[:shorter] for lines in texts]  # an editor's blank lines at the end
    require_same_length(names[0], len(texts[0]), names[1], len(texts[1]))
    if _are_swapped(names, texts, languages):
        names, texts = names[::-1], texts[::-1]
        note(f"swapped the files: {_roles(names, languages)}")
    first = 1
    if _has_header(texts, languages):
        note(f"{names[0]} and {names[1]}: left out line 1, a header")
        first, texts = 2, [lines[1:] for lines in texts]
    sides = []
    for name, lines in zip(names, _without_ids(names, texts, first), strict=True):
        if mostly(_INNER_TAB, lines):
            number = next(n for n, line in enumerate(lines, first) if _INNER_TAB.search(line))
            remedy = "keep the sentences alone, or `paste` both files into one table"
            raise line_error(name, number, f"most lines have several columns; {remedy}")
        sides.append([tidy(line, name, number) for number, line in enumerate(lines, first)])
    return Corpus(Pair(*names), dict(enumerate(map(Pair, *sides, strict=True), first)))


def _are_swapped(names: list[str], texts: list[list[str]], languages: Languages) -> bool:
    """By their script; failing that by their suffixes or headers; or else as they were given."""
    japanese = [mostly(JAPANESE, lines) for lines in texts]
    if any(texts[0]) and (texts[0] == texts[1] or all(japanese)):
        raise UserError(
            f"{display_name(names[0])} and {display_name(names[1])} are in the same language; "
            f"give one file in {' and one in '.join(map(language_name, languages))}"
        )
    if any(japanese):
        if not languages.has_japanese:
            name = display_name(names[japanese.index(True)])
            raise UserError(f"{name} is Japanese, but --languages is {' '.join(languages)}")
        return japanese[0] != is_japanese(languages.source)
    if languages.has_japanese:
        name = display_name(names[1 - languages.spaced_side])
        if all(map(any, texts)):
            note(f"{name} does not look Japanese; --languages names other languages")
        return False
    source, target = map(language_suffix, names)
    if (
        source == languages.target
        or target == languages.source
        or _has_header(texts[::-1], languages)
    ):
        return True
    if (source, target) != languages:
        note(f"took the files in order: {_roles(names, languages)}")
    return False


def _roles(names: list[str], languages: Languages) -> str:
    source, target = map(language_name, languages)
    return f"{display_name(names[0])} is the {source}, and {display_name(names[1])} the {target}"


def _has_header(texts: list[list[str]], languages: Languages) -> bool:
    return all(
        lines and header_name(language).fullmatch(lines[0].strip().rpartition("\t")[2])
        for lines, language in zip(texts, languages, strict=True)
    )


def _without_ids(names: list[str], texts: list[list[str]], first: int) -> list[list[str]]:
    # `3 cats` begins with no id, so one before a mere space must stand in both files.
    pattern = _BARE_ID if all(mostly(_BARE_ID, lines) for lines in texts) else _ID
    sentences, ids = [], []
    for name, lines in zip(names, texts, strict=True):
        if not mostly(pattern, lines):
            sentences.append(lines)
            continue
        found = [pattern.match(line) for line in lines]
        for number, (line, match) in enumerate(zip(lines, found, strict=True), first):
            if line.strip() and not match:
                cause = "no id, though most lines begin with one; give one to all lines or to none"
                raise line_error(name, number, cause)
        note(f"{name}: left out the id that begins each line, as {next(filter(None, found))[0]!r}")
        sentences.append([match.string[match.end() :] if match else "" for match in found])
        ids.append([match and match["id"] for match in found])
    for number, (one, other) in enumerate(zip(*ids, strict=True) if len(ids) == 2 else (), first):
        if one and other and re.findall(r"\d+", one) != re.findall(r"\d+", other):
            raise line_error(
                names[0],
                number,
                f"the id is {one}, but {other} in {names[1]}; "
                "put both files in the same order, or remove the ids if the lines do match",
            )
    return sentences
