"""One HTML page about some runs. It holds its own pictures and font, and runs no script."""

import base64
import io
import logging
from collections.abc import Sequence
from itertools import islice
from typing import Any

import jinja2
from fontTools import subset
from fontTools.ttLib import TTFont

from unkmt.errors import UserError
from unkmt.experiments.comparison import Group, omissions
from unkmt.experiments.finished_runs import Run
from unkmt.report import drawing, figures
from unkmt.report.attention import attention_pictures, rare_words
from unkmt.report.breakdown import accuracy_by_frequency, bleu_by_length
from unkmt.report.checked import checked
from unkmt.report.in_training import Training
from unkmt.report.tables import group_tables
from unkmt.text import subwords
from unkmt.text.languages import ENGLISH_TO_JAPANESE, Languages, is_japanese, language_name
from unkmt.text.spacing import spaced_words
from unkmt.text.unknown import UNKNOWN_MARK, count_unknown

SHOWN_SENTENCES = 12
RARE_WORD_SENTENCES = 30
ATTENTION_SENTENCES = 2
READABLE_LENGTHS = range(5, 11)  # source words
MOST_DRAWN_TOKENS = 40  # a translation that loops would fill the page


def render_page(groups: Sequence[Group], training: Sequence[Training] = ()) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("unkmt.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("page.html")
    runs = [run for group in groups for run in group.runs]
    directions = ("-to-".join(map(language_name, _languages(run))) for run in runs)
    content = {
        "directions": " and ".join(dict.fromkeys(directions)),
        "training": training,
        "curves": _curves(training),
        "sections": list(map(_section, groups)),
        "notes": [*omissions(groups), *filter(None, (run.staleness() for run in runs))],
        "tanaka": any(run.result["corpus"]["pinned"] for run in runs),
        "signature": runs[0].scores["signature"] if runs else None,
    }
    return template.render(content, font=_font_for(template.render(content, font="")))


def _languages(run: Run) -> Languages:
    codes = run.result.get("languages", ENGLISH_TO_JAPANESE)
    return Languages(*checked(codes, tuple[str, str], f'{run.folder / "result.json"}, "languages"'))


def _curves(training: Sequence[Training]) -> str | None:
    if not any(run.epochs for run in training):
        return None
    with drawing.style():
        return _svg_address(drawing.svg(figures.training_curves(training)))


def _section(group: Group) -> dict[str, Any]:
    runs = group.shown
    languages = _languages(runs[0])
    if (counts := runs[0].training_counts) is None:
        raise UserError(f"{runs[0].training_text} is missing; run the recipe again")
    frequency = accuracy_by_frequency(runs, counts)
    with drawing.style():
        overview = drawing.svg(figures.overview(group))
        breakdowns = drawing.svg(figures.breakdowns(frequency, bleu_by_length(runs)))
    sentences = [_sentence(runs, line, languages) for line in range(len(runs[0].sources))]
    return {
        "title": group.title,
        "languages": languages,
        "of_patterns": group.of_patterns,
        "labels": [run.label for run in runs],
        "tables": group_tables(group),
        "overview": _svg_address(overview),
        "breakdowns": _svg_address(breakdowns),
        "sentences": sentences,
        "samples": [sentences[n] for n in _choose(runs, range(len(sentences)), SHOWN_SENTENCES)],
        "attention": _attention(runs, sentences, languages),
        "rare_words": [
            (run.label, [(sentences[line], words) for line, words in found])
            for run in runs
            if (found := list(islice(rare_words(run), RARE_WORD_SENTENCES)))
        ],
    }


def _sentence(runs: Sequence[Run], line: int, languages: Languages) -> dict[str, Any]:
    def text(tokens: Sequence[str]) -> str:
        return (
            subwords.join(tokens)
            if is_japanese(languages.target)
            else " ".join(spaced_words(tokens))
        )

    return {
        "number": line + 1,
        "source": runs[0].sources[line],
        "reference": runs[0].references[line],
        # The text between the UNKs, which the template marks: no markup is built here.
        "outputs": [UNKNOWN_MARK.split(text(run.outputs[line])) for run in runs],
    }


def _choose(runs: Sequence[Run], lines: Sequence[int], count: int) -> list[int]:
    """The first lines with an UNK for half, then the first others: never chosen by quality."""
    unknown = [n for n in lines if any(count_unknown("".join(run.outputs[n])) for run in runs)]
    others = sorted(set(lines) - set(unknown))
    return list(dict.fromkeys([*unknown[: count // 2], *others, *unknown]))[:count]


def _attention(
    runs: Sequence[Run], sentences: Sequence[dict[str, Any]], languages: Languages
) -> list[dict[str, Any]]:
    lengths = {  # a Japanese word has about two characters
        line: len(source) // 2 if is_japanese(languages.source) else len(source.split())
        for line, source in enumerate(runs[0].sources)
    }
    drawable = [
        line
        for line, length in lengths.items()
        if max(length, *(len(run.outputs[line]) for run in runs)) <= MOST_DRAWN_TOKENS
    ]
    readable = [line for line in drawable if lengths[line] in READABLE_LENGTHS]
    chosen = _choose(runs, readable or drawable, ATTENTION_SENTENCES)
    pictures: dict[int, list[tuple[str, str]]] = {line: [] for line in chosen}
    for run in runs:
        for line, svg in attention_pictures(run, chosen):
            pictures[line].append((run.label, _svg_address(svg)))
    return [sentences[line] | {"pictures": found} for line, found in pictures.items() if found]


def _font_for(text: str) -> str:
    """Only the glyphs that the page uses, for a computer with no Japanese font."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it lists the tables that it drops
    font = TTFont(drawing.FONT_FILE, recalcTimestamp=False)
    subsetter = subset.Subsetter(subset.Options(hinting=False, layout_features=[]))
    subsetter.populate(text="".join(set(text)))
    subsetter.subset(font)
    font.flavor = "woff"
    font.save(packed := io.BytesIO())
    return _address("font/woff", packed.getvalue())


def _svg_address(svg: str) -> str:
    # As an image, an SVG can neither run a script nor clash with another's ids.
    return _address("image/svg+xml", svg.encode())


def _address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
