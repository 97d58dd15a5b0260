"""The report's charts. Call each inside `drawing.style()`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unkmt.experiments import published
from unkmt.experiments.against_baseline import Measure, Variant
from unkmt.experiments.comparison import Group
from unkmt.report import drawing
from unkmt.report.breakdown import Breakdown
from unkmt.report.in_training import Training

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^v"
WIDTH, HEIGHT = 10, 3.9  # inches
DEV_LOSS = "Development loss per sentence (nats)"
CELL = 0.22  # of a heat map


def overview(group: Group) -> Figure:
    """UNK against BLEU, beside the learning curves; or a row for each variant."""
    if group.variants:
        return _variants(group.variants)
    figure = Figure(figsize=(WIDTH, HEIGHT), layout="constrained")
    left, right = figure.subplots(1, 2)
    _unknown_against_bleu(left, group)
    _learning_curves(right, group)
    _legend(figure, left)
    return figure


def training_curves(runs: Sequence[Training]) -> Figure:
    """Both losses, since a run without development data has only one."""
    begun = [run for run in runs if run.epochs]
    figure = Figure(figsize=(WIDTH, HEIGHT + 0.1 * len(begun)), layout="constrained")
    if not begun:
        figure.text(0.5, 0.5, "No epoch has finished yet.", ha="center")
        return figure
    dev, train = figure.subplots(1, 2)
    for index, run in enumerate(begun):
        numbers, label = [e.epoch for e in run.epochs], drawing.printable(run.label)
        for axes, name in (dev, "dev_sentence_loss"), (train, "train_loss"):
            losses = np.array([getattr(e, name) for e in run.epochs], float)  # None leaves a gap
            axes.plot(numbers, losses, ms=4, label=label, **_look(index))
    _by_epoch(dev, DEV_LOSS)
    _by_epoch(train, "Training loss per token (nats)")
    figure.legend(handles=dev.lines, loc="outside lower center", ncols=2)
    return figure


def breakdowns(frequency: Breakdown, length: Breakdown) -> Figure:
    figure = Figure(figsize=(WIDTH, HEIGHT), layout="constrained")
    left, right = figure.subplots(1, 2)
    _bars(left, frequency)
    left.set(
        title="Accuracy by word frequency",
        xlabel="Times seen in training (n = reference words)",
        ylabel="Share of reference words produced",
    )
    _bars(right, length)
    right.set(
        title="BLEU by sentence length",
        xlabel="Words in the reference (n = sentences)",
        ylabel="BLEU",
    )
    _legend(figure, left)
    return figure


def heat_map(source: Sequence[str], output: Sequence[str], weights: np.ndarray) -> Figure:
    """One row per output token. Cells are the same size in every map."""
    left, top = (0.25 + 0.13 * max(map(len, output)), 0.25 + 0.075 * max(map(len, source)))
    across, down, rim = CELL * len(source), CELL * len(output), 0.05
    width, height = left + across + rim, top + down + rim
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((left / width, rim / height, across / width, down / height))
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(source)), source, rotation=90, size=9)
    axes.set_yticks(range(len(output)), output, size=9)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure


def _variants(variants: Sequence[Variant]) -> Figure:
    figure = Figure(figsize=(WIDTH, 1.3 + 0.26 * len(variants)), layout="constrained")
    counts, recall, bleu = figure.subplots(1, 3, sharey=True, width_ratios=(3, 4, 5))
    rows = range(len(variants))
    bars = counts.barh(rows, [variant.unk for variant in variants], 0.6, color="#bbbbbb")
    counts.bar_label(bars, fmt="{:.0f}", padding=3, size=9)
    counts.set_yticks(rows, [drawing.printable(variant.label) for variant in variants])
    counts.set(title="UNKs", ylim=(len(variants) - 0.4, -0.6))
    counts.margins(x=0.25)
    _gains(recall, "Recall of rare words", variants, [v.rare_recall for v in variants])
    _gains(bleu, "BLEU", variants, [v.bleu for v in variants])
    figure.supxlabel(
        "Dots: means. Ticks: seeds. Dashes: the baseline. A bar that crosses them is within noise.",
        size=9,
    )
    return figure


def _gains(
    axes: Axes, title: str, variants: Sequence[Variant], measures: Sequence[Measure]
) -> None:
    colours = {"higher": COLOURS[0], "lower": COLOURS[1]}
    for row, (variant, measure) in enumerate(zip(variants, measures, strict=True)):
        colour = colours.get(measure.verdict, "grey")
        axes.errorbar(measure.mean, row, xerr=measure.gain.margin, fmt="o", ms=5, color=colour)
        axes.plot(measure.by_seed, [row] * len(measure.by_seed), "k|", ms=7, zorder=3)
        if variant.is_baseline:
            axes.axvline(measure.mean, color="grey", ls="--", lw=1)
    axes.grid(alpha=0.25)
    axes.set(title=title)


def _unknown_against_bleu(axes: Axes, group: Group) -> None:
    counts = [run.scores["unk"] for run in group.shown]
    for index, run in enumerate(group.shown):
        bleu, look = group.estimates[run.label]["bleu"], _look(index)
        axes.errorbar(
            counts[index], bleu.value, bleu.margin, capsize=4, ls="", label=run.label, **look
        )
    # Each comparable run's counterpart in the thesis, hollow.
    comparable = [(i, run) for i, run in enumerate(group.shown) if not run.differences]
    for index, run in comparable:
        thesis = published.PATTERNS[run.name]
        axes.plot(thesis.unk, thesis.bleu, fillstyle="none", ms=8, **_look(index))
        counts.append(thesis.unk)
    if comparable:
        axes.plot([], [], "o", color="grey", fillstyle="none", label="hollow: the thesis's")
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)  # a count of 0 has a place too
    ticks = [0, *(10**power for power in range(len(str(max(counts))) + 1))]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set_xlim(-0.4, ticks[-1] * 1.2)
    axes.margins(y=0.2)
    axes.grid(alpha=0.25)
    axes.set(
        title=group.title,
        xlabel=f"UNKs in {len(group.runs[0].references):,} translations",
        ylabel="BLEU, with 95% interval",
    )


def _learning_curves(axes: Axes, group: Group) -> None:
    for index, run in enumerate(group.shown):
        # Epoch 0, before any training, would flatten the rest.
        curve = {
            entry["epoch"]: entry["dev_sentence_loss"]
            for entry in run.epochs
            if entry["epoch"] > 0 and entry.get("dev_sentence_loss") is not None
        }
        axes.plot(list(curve), list(curve.values()), ms=4, **_look(index))
    _by_epoch(axes, DEV_LOSS)


def _by_epoch(axes: Axes, loss: str) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.25)
    axes.set(title="Learning curves", xlabel="Epoch", ylabel=loss)


def _bars(axes: Axes, breakdown: Breakdown) -> None:
    places, count = np.arange(len(breakdown.sizes)), len(breakdown.values)
    for index, (label, values) in enumerate(breakdown.values.items()):
        shift = (index - (count - 1) / 2) * 0.8 / count
        axes.bar(places + shift, values, 0.75 / count, label=label, color=_look(index)["color"])
    axes.set_xticks(places, [f"{name}\nn = {size:,}" for name, size in breakdown.sizes.items()])
    axes.set_axisbelow(True)
    axes.grid(axis="y", alpha=0.25)


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)


def _look(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
