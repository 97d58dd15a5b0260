"""A comparison as tables of plain text, which both Markdown and the HTML report show."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from unkmt.experiments import published
from unkmt.experiments.against_baseline import Measure
from unkmt.experiments.audit import LEFT_IN, ONE_TOKEN, REMOVED, THREE_TOKENS
from unkmt.experiments.comparison import PATTERNS, TREE_MODELS, VARIANTS, Group
from unkmt.experiments.finished_runs import Run
from unkmt.experiments.regression import Check
from unkmt.experiments.seeds import by_experiment
from unkmt.metrics.rare_words import RARE_BELOW

_MARKUP = re.compile(r"[\\|*`\[$]|<(?! )")  # `p < 0.001` opens no tag


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        rows = [[escape(cell) for cell in row] for row in (self.header, *self.rows)]
        # The last column may hold long sentences, to which padding would wrap every line.
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        widths[-1] = len(self.header[-1])
        rows.insert(1, ["-" * width for width in widths])
        body = "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
        return "\n\n".join([f"### {self.title}", body, *map(escape, self.notes)])


def escape(text: str) -> str:
    """Keep a folder's name from being read as Markdown or HTML."""
    return _MARKUP.sub(r"\\\g<0>", text)


def group_tables(group: Group) -> list[Table]:
    tables = [
        {PATTERNS: _patterns, TREE_MODELS: _tree_models, VARIANTS: _variants}[group.kind](group)
    ]
    if group.differences:
        tables.append(_differences(group))
    if rows := [[v.claim, v.metric, v.verdict, v.evidence] for v in group.verdicts]:
        tables.append(Table("Claims", ["Claim", "By", "Verdict", "Evidence"], rows))
    if group.audit:
        tables += [_readings(group), _artefacts(group)]
    return tables


def checks_table(checks: Sequence[Check]) -> Table:
    rows = [[c.run, c.scale, c.against, c.status, c.detail] for c in checks]
    return Table("Checks", ["Run", "Scale", "Against", "Status", "Detail"], rows)


def _patterns(group: Group) -> Table:
    header = ["Run", "UNK", "Rare recall", "bleu", "bleu_thesis", "chrF", "RIBES"]
    header += ["Thesis UNK", "Thesis BLEU"]
    rows = [
        [
            run.label,
            str(run.scores["unk"]),
            _recall(run),
            *map(str, group.estimates[run.label].values()),
            *(f"{run.scores[metric]:.3f}" for metric in ("chrf", "ribes")),
            str(published.PATTERNS[run.name].unk),
            str(published.PATTERNS[run.name].bleu),
        ]
        for run in group.runs
    ]
    notes = [_interval_note(group), _recall_note(group)]
    if (scale := group.runs[0].scale) != "thesis":
        notes.append(
            f"At {scale} scale the figures are not comparable with the thesis's in absolute "
            "terms: read only how the patterns differ."
        )
    else:
        notes += [
            f"{run.label} is not comparable with the thesis: {'; '.join(run.differences)}."
            for run in group.runs
            if run.differences
        ]
    return Table("Scores", header, rows, notes)


def _tree_models(group: Group) -> Table:
    header = ["Model", "Dev log-likelihood per sentence", "bleu", "UNK", "Rare recall"]
    header += ["Slides (ASPEC)"]
    rows = [
        [
            run.label,
            "none" if (loss := run.result["dev_sentence_loss"]) is None else f"{-loss:.2f}",
            str(group.estimates[run.label]["bleu"]),
            str(run.scores["unk"]),
            _recall(run),
            str(published.TREE_MODELS[run.name]),
        ]
        for run in group.runs
    ]
    notes = [_interval_note(group), "Only the ranking is comparable with the slides."]
    return Table("Scores", header, rows, notes)


def _variants(group: Group) -> Table:
    def gain(measure: Measure) -> str:
        return f"{measure.gain.value:+z.3f} ± {measure.gain.margin:.3f}, {measure.verdict}"

    rows = [
        [
            v.label,
            str(len(v.runs)),
            f"{v.unk:.0f}",
            f"{v.rare_recall.mean:.3f}",
            "baseline" if v.is_baseline else gain(v.rare_recall),
            f"{v.bleu.mean:.3f}",
            "baseline" if v.is_baseline else gain(v.bleu),
        ]
        for v in group.variants
    ]
    note = (
        "Figures are means over seeds. ± is the gain's 95% interval, over "
        f"the choice of {len(group.runs[0].references):,} test sentences" + _seed_note(group)
    )
    header = ["Variant", "Seeds", "UNK", "Rare recall", "Gain", "bleu", "Gain"]
    return Table("Scores", header, rows, [note, _recall_note(group)])


def _seed_note(group: Group) -> str:
    repeated = any(len(seeds.runs) > 1 for seeds in by_experiment(group.runs))
    whose = "these seeds" if repeated else "our recorded seeds, as no run here has a second seed"
    return f" and of seeds. bleu's deviation is {group.seed_deviation:.4f} between {whose}."


def _recall(run: Run) -> str:
    return "none" if (recall := run.scores.get("rare_recall")) is None else f"{recall:.3f}"


def _recall_note(group: Group) -> str:
    if not (count := group.runs[0].scores.get("rare_words")):
        return "There are no rare reference words, or no training text to tell them by."
    return (
        f"Rare recall is the share produced of the {count:,} "
        f"reference words that the training text has under {RARE_BELOW} times."
    )


def _interval_note(group: Group) -> str:
    return f"± is the 95% bootstrap interval over {len(group.runs[0].references):,} test sentences."


def _differences(group: Group) -> Table:
    cells = defaultdict(list)
    for difference in group.differences:
        cells[difference.second, difference.first].append(str(difference))
    metrics = dict.fromkeys(difference.metric for difference in group.differences)
    rows = [[*runs, *figures] for runs, figures in cells.items()]
    note = "p is two-sided, from the paired bootstrap. It covers the choice of test sentences"
    note += _seed_note(group)
    return Table("Paired differences", ["Run", "Minus", *metrics], rows, [note])


def _readings(group: Group) -> Table:
    rows = [
        [r.unknown, r.markers, *(f"{value:.3f}" for value in r.bleu.values()), r.ranking]
        for r in group.audit
    ]
    note = (
        "The first row is bleu, the second bleu_thesis. Thesis 3.1 re-tokenises only patterns 2 "
        "and 3, which leaves UNK one token in pattern 1 and makes it three in the others."
    )
    header = ["UNK", "@@", *group.audit[0].bleu, "Ranking"]
    return Table("Audit: BLEU under each procedure", header, rows, [note])


def _artefacts(group: Group) -> Table:
    bleu = {(reading.unknown, reading.markers): reading.bleu for reading in group.audit}
    clean = bleu[ONE_TOKEN, REMOVED]
    rows = [
        [artefact, *(f"{bleu[reading][label] - value:+z.3f}" for label, value in clean.items())]
        for artefact, reading in (
            ("UNK cut in three", (THREE_TOKENS, REMOVED)),
            ("@@ left in", (ONE_TOKEN, LEFT_IN)),
        )
    ]
    return Table("Audit: what each artefact does to bleu", ["Artefact", *clean], rows)
