"""Where a run starts: from random weights, or from a parent's, matched by token."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from LSTMEncDecAttn import EncoderDecoder
from unkmt import ops
from unkmt.errors import UserError
from unkmt.model.files import Setting, load_model
from unkmt.model.layout import initialise, layout_of
from unkmt.text.vocabulary import Vocabulary
from unkmt.training.options import TrainingOptions

SIDES = ("source", "target")
Axes = dict[str, dict[int, str]]  # per array: the side that each of its vocabulary axes runs over


def random_model(setting: Setting, options: TrainingOptions) -> EncoderDecoder:
    np.random.seed(options.random_seed)  # Chainer's initialisers draw from it
    with ops.blank_weights():
        model = setting.build(options.dropout_rate)
    initialise(model, options.initializer_type, options.initializer_scale, options.random_seed)
    return model


def inherited_model(
    setting: Setting, options: TrainingOptions, weights: Path, parent: Setting
) -> EncoderDecoder:
    """`weights` belong to `parent`. A token that it lacks keeps its random rows."""
    if parent == setting:
        return load_model(setting, weights, options.dropout_rate)
    theirs = layout_of(load_model(parent, weights))
    model = random_model(setting, options)
    ours, misfit = layout_of(model), f"{weights} does not fit the network's setting"
    if odd := ours.keys() ^ theirs.keys():
        raise UserError(f"{misfit}: it {'lacks' if min(odd) in ours else 'also has'} {min(odd)!r}")
    axes = _vocabulary_axes(setting, parent)
    shared = {side: _shared(getattr(setting, side), getattr(parent, side)) for side in SIDES}
    for name, stored in ours.items():
        new, old, sides = stored.get(), theirs[name].get(), axes.get(name, {})
        wanted = tuple(
            len(getattr(parent, sides[axis])) if axis in sides else size
            for axis, size in enumerate(new.shape)
        )
        if old.shape != wanted:
            raise UserError(f"{misfit}: {name} is {old.shape}, not {wanted}")
        if sides:
            places = [
                shared[sides[a]] if a in sides else [range(n)] * 2 for a, n in enumerate(wanted)
            ]
            new_places, old_places = zip(*places, strict=True)
            new[np.ix_(*new_places)] = old[np.ix_(*old_places)]
        stored.set(new if sides else old)
    return model


def _shared(ours: Vocabulary, theirs: Vocabulary) -> tuple[list[int], list[int]]:
    """The ids that each gives to the tokens of both."""
    old = {token: index for index, token in enumerate(theirs.tokens)}
    both = [index for index, token in enumerate(ours.tokens) if token in old]
    return both, [old[ours.tokens[index]] for index in both]


def _vocabulary_axes(setting: Setting, parent: Setting) -> Axes:
    """Those that grow when the network is built with one more token, on a side that differs."""

    def shapes(built: Setting) -> dict[str, tuple[int, ...]]:
        with ops.blank_weights():
            return {name: stored.shape for name, stored in layout_of(built.build()).items()}

    axes: Axes = {}
    before = shapes(setting)
    for side in SIDES:
        if (vocabulary := getattr(setting, side)) == getattr(parent, side):
            continue
        larger = {side: Vocabulary([*vocabulary.tokens, "\n"])}  # no real token is a line end
        for name, shape in shapes(replace(setting, **larger)).items():  # type: ignore[arg-type]
            for axis in np.flatnonzero(np.subtract(shape, before[name])).tolist():
                if before[name][axis] != len(vocabulary):
                    raise UserError(
                        f"{name} grows with the {side} vocabulary, but not by a row per token; "
                        "keep the parent's vocabulary"
                    )
                axes.setdefault(name, {})[axis] = side
    return axes
