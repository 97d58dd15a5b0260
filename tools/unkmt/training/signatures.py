"""How a network's code trains, as a few numbers from a tiny model of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from unkmt import ops
from unkmt.model.behaviour import training_numbers
from unkmt.model.files import Setting
from unkmt.text.vocabulary import Vocabulary

WIDTH, DROPOUT = 16, 0.3
VOCABULARY = Vocabulary(map(str, range(20)))
TOLERANCE = 1e-5  # relative; float32 and float64 agree in all seven digits
THESIS_SHAPE: dict[str, Any] = {
    "layers": 2,
    "attention": 1,
    "input_feed": True,
    "source_marks": False,
    "merge_directions": False,
    "encoder": "bidirectional",
    "reverse_source": False,
    "scale_embeddings": False,
    "tie_embeddings": False,
    "scale_attention": False,
}
THESIS_SIGNATURE = [180.3155, 179.8396, 44.19535]


def signature(setting: Setting) -> list[float] | None:
    """None if the network cannot be that small."""
    try:
        config = replace(setting.config, embed=WIDTH, hidden=WIDTH)
        tiny = replace(setting, config=config, source=VOCABULARY, target=VOCABULARY)
        with ops.blank_weights():
            model = tiny.build(DROPOUT)
        numbers = training_numbers(model, tiny.sizes)
    except Exception:
        return None
    return [float(f"{n:.7g}") for n in numbers] if np.isfinite(numbers).all() else None


def differ(first: list[float] | None, second: list[float] | None) -> bool:
    return bool(first and second and not np.allclose(first, second, rtol=TOLERANCE, atol=0))


def is_thesis(setting: Setting) -> bool:
    """Whether its code, in the thesis's shape, is the thesis's network.

    Fields that the user has added to Config stay as the setting has them.
    """
    shape = {k: v for k, v in THESIS_SHAPE.items() if k in setting.network.defaults}
    found = signature(replace(setting, config=replace(setting.config, **shape)))
    return found is not None and not differ(found, THESIS_SIGNATURE)
