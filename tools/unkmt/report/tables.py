"""What the tables of a comparison hold, whether for a terminal, a paper or the HTML report."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from unkmt.experiments import published
from unkmt.experiments.against_baseline import Measure
from unkmt.experiments.audit import LEFT_IN, ONE_TOKEN, REMOVED, THREE_TOKENS
from unkmt.experiments.comparison import PATTERNS, TREE_MODELS, VARIANTS, Group
from unkmt.experiments.finished_runs import Run
from unkmt.experiments.regression import Check
from unkmt.experiments.seeds import by_experiment
from unkmt.metrics.rare_words import RARE_BELOW, RARE_METRICS
from unkmt.metrics.significance import Estimate
from unkmt.metrics.systems import COVERAGE, System
from unkmt.report.formats import Cell, Figure, Table

ABSENT = Figure("–")
RARE_HEADER = ["Rare recall", "Rare precision", "Rare F"]
UNSEEN_NOTE = "Unseen counts the words that training never had: right, out of all."


def group_tables(group: Group, number: int = 1) -> list[Table]:
    """The names of a later group's tables end in its `number`."""
    scores = {PATTERNS: _patterns, TREE_MODELS: _tree_models, VARIANTS: _variants}[group.kind]
    tables = [_with_unseen(scores(group), group)]
    if group.differences:
        tables.append(_differences(group))
    if rows := [[v.claim, v.metric, v.verdict, v.evidence] for v in group.verdicts]:
        tables.append(Table("claims", "Claims", ["Claim", "By", "Verdict", "Evidence"], rows))
    if group.audit:
        tables += [_readings(group), _artefacts(group)]
    suffix = f"-{number}" * (number > 1)
    return [replace(table, name=table.name + suffix, subject=group.title) for table in tables]


def checks_table(checks: Sequence[Check]) -> Table:
    rows = [[c.run, c.scale, c.against, c.status, c.detail] for c in checks]
    return Table("checks", "Checks", ["Run", "Scale", "Against", "Status", "Detail"], rows)


def systems_table(systems: Sequence[System]) -> Table:
    first = systems[0].scores
    has_rare = "rare_words" in first
    others = {"sacrebleu": "sacrebleu", "chrf": "chrF", "ribes": "RIBES"}
    header = ["File", "UNK", *RARE_HEADER * has_rare, "bleu", "Gain", "p", *others.values()]
    rows: list[list[Cell]] = [
        [
            system.name,
            _number(system.scores["unk"], "d"),
            *_rare([system.scores]) * has_rare,
            _estimate(system.bleu),
            _estimate(system.gain, "+z.3f") if system.gain else Figure("baseline"),
            _p_value(system.gain.p_value) if system.gain else ABSENT,
            *(_number(system.scores[metric]) for metric in others),
        ]
        for system in systems
    ]
    note = (
        f"± is the 95% bootstrap interval over {first['sentences']:,} test sentences. "
        f"Gain is in bleu, and p is two-sided, from the paired bootstrap. {COVERAGE}"
    )
    return Table("scores", "Scores", header, rows, [note, *[_rare_note(first)] * has_rare])


def _number(value: float | None, form: str = ".3f") -> Figure:
    return ABSENT if value is None else Figure(format(value, form), {"": value})


def _estimate(estimate: Estimate, form: str = ".3f") -> Figure:
    parts = {"": estimate.value, "margin": estimate.margin}
    return Figure(f"{estimate.value:{form}} ± {estimate.margin:.3f}", parts)


def _p_value(p: float) -> Figure:
    return Figure("< 0.001" if p < 0.001 else f"{p:.3f}", {"": p})


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _rare(seeds: Sequence[Mapping[str, Any]]) -> list[Figure]:
    return [_number(_mean(scores.get(metric) for scores in seeds)) for metric in RARE_METRICS]


def _with_unseen(table: Table, group: Group) -> Table:
    """A column beside UNK, if any run has the figure."""
    cells = list(map(_unseen, [v.runs for v in group.variants] or [[r] for r in group.runs]))
    if all(cell is ABSENT for cell in cells):
        return table
    at = table.header.index("UNK") + 1
    return replace(
        table,
        header=[*table.header[:at], "Unseen", *table.header[at:]],
        rows=[[*row[:at], cell, *row[at:]] for row, cell in zip(table.rows, cells, strict=True)],
        notes=[*table.notes, UNSEEN_NOTE],
    )


def _unseen(seeds: Sequence[Run]) -> Figure:
    tallies = [kinds for run in seeds if (kinds := run.result.get("unseen"))]
    if not tallies:
        return ABSENT
    right, total = (fmean(sum(pair[i] for pair in t.values()) for t in tallies) for i in (0, 1))
    return Figure(f"{round(right, 1):g}/{round(total, 1):g}", {"": right, "total": total})


def _patterns(group: Group) -> Table:
    header = ["Run", "UNK", *RARE_HEADER, "bleu", "bleu_thesis", "chrF", "RIBES"]
    header += ["Thesis UNK", "Thesis BLEU"]
    rows: list[list[Cell]] = [
        [
            run.label,
            _number(run.scores["unk"], "d"),
            *_rare([run.scores]),
            *map(_estimate, group.estimates[run.label].values()),
            *(_number(run.scores[metric]) for metric in ("chrf", "ribes")),
            _number(published.PATTERNS[run.name].unk, ""),
            _number(published.PATTERNS[run.name].bleu, ""),
        ]
        for run in group.runs
    ]
    notes = [_interval_note(group), _rare_note(group.runs[0].scores)]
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
    return Table("scores", "Scores", header, rows, notes)


def _tree_models(group: Group) -> Table:
    header = ["Model", "Dev log-likelihood per sentence", "bleu", "UNK", *RARE_HEADER]
    header += ["Slides (ASPEC)"]
    rows: list[list[Cell]] = [
        [
            run.label,
            ABSENT if (loss := run.result["dev_sentence_loss"]) is None else _number(-loss, ".2f"),
            _estimate(group.estimates[run.label]["bleu"]),
            _number(run.scores["unk"], "d"),
            *_rare([run.scores]),
            _number(published.TREE_MODELS[run.name], ""),
        ]
        for run in group.runs
    ]
    notes = [_interval_note(group), "Only the ranking is comparable with the slides."]
    return Table("scores", "Scores", header, rows, notes)


def _variants(group: Group) -> Table:
    def gain(measure: Measure) -> Figure:
        figure = _estimate(measure.gain, "+z.3f")
        more: dict[str, float | str] = {"p": measure.gain.p_value, "verdict": measure.verdict}
        return Figure(f"{figure}, {measure.verdict}", {**figure.parts, **more})

    baseline = Figure("baseline")
    rows: list[list[Cell]] = [
        [
            v.label,
            _number(len(v.runs), "d"),
            _number(v.unk, ".0f"),
            _number(v.rare_recall.mean),
            baseline if v.is_baseline else gain(v.rare_recall),
            *_rare([run.scores for run in v.runs])[1:],
            _number(v.bleu.mean),
            baseline if v.is_baseline else gain(v.bleu),
        ]
        for v in group.variants
    ]
    note = (
        "Figures are means over seeds. ± is the gain's 95% interval, over "
        f"the choice of {len(group.runs[0].references):,} test sentences" + _seed_note(group)
    )
    header = ["Variant", "Seeds", "UNK", "Rare recall", "Recall gain", *RARE_HEADER[1:]]
    header += ["bleu", "bleu gain"]
    return Table("scores", "Scores", header, rows, [note, _rare_note(group.runs[0].scores)])


def _seed_note(group: Group) -> str:
    repeated = any(len(seeds.runs) > 1 for seeds in by_experiment(group.runs))
    whose = "these seeds" if repeated else "our recorded seeds, as no run here has a second seed"
    return f" and of seeds. bleu's deviation is {group.seed_deviation:.4f} between {whose}."


def _rare_note(scores: Mapping[str, Any]) -> str:
    if not (count := scores.get("rare_words")):
        return "There are no rare reference words, or no training text to tell them by."
    return (
        f"Rare recall is the share produced of the {count:,} "
        f"reference words that the training text has under {RARE_BELOW} times. "
        "Precision is the share of such words produced that are right, and F their harmonic mean."
    )


def _interval_note(group: Group) -> str:
    return f"± is the 95% bootstrap interval over {len(group.runs[0].references):,} test sentences."


def _differences(group: Group) -> Table:
    cells = defaultdict(list)
    for difference in group.differences:
        figure = Figure(str(difference), {"": difference.gain, "p": difference.p_value})
        cells[difference.second, difference.first].append(figure)
    metrics = dict.fromkeys(difference.metric for difference in group.differences)
    rows: list[list[Cell]] = [[*runs, *figures] for runs, figures in cells.items()]
    note = "p is two-sided, from the paired bootstrap. It covers the choice of test sentences"
    note += _seed_note(group)
    return Table("differences", "Paired differences", ["Run", "Minus", *metrics], rows, [note])


def _readings(group: Group) -> Table:
    rows: list[list[Cell]] = [
        [r.unknown, r.markers, *map(_number, r.bleu.values()), r.ranking] for r in group.audit
    ]
    note = (
        "The first row is bleu, the second bleu_thesis. Thesis 3.1 re-tokenises only patterns 2 "
        "and 3, which leaves UNK one token in pattern 1 and makes it three in the others."
    )
    header = ["UNK", "@@", *group.audit[0].bleu, "Ranking"]
    return Table("audit", "Audit: BLEU under each procedure", header, rows, [note])


def _artefacts(group: Group) -> Table:
    bleu = {(reading.unknown, reading.markers): reading.bleu for reading in group.audit}
    clean = bleu[ONE_TOKEN, REMOVED]
    rows: list[list[Cell]] = [
        [
            artefact,
            *(_number(bleu[reading][label] - value, "+z.3f") for label, value in clean.items()),
        ]
        for artefact, reading in (
            ("UNK cut in three", (THREE_TOKENS, REMOVED)),
            ("@@ left in", (ONE_TOKEN, LEFT_IN)),
        )
    ]
    return Table("artefacts", "Audit: what each artefact does to bleu", ["Artefact", *clean], rows)
