"""How the model's parameters appear in a model file, and their first values.

Names and orders are mlpnlp-nmt's. A parameter that it does not have goes by its Chainer path.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from chainer import Link, Parameter
from numpy.typing import NDArray

from LSTMEncDecAttn import EncoderDecoder
from unkmt.errors import UserError
from unkmt.ops import Weight
from unkmt.ops.arrays import Array, module_of, to_host

RENAMED = {
    "encoder/embeddings": "encoderEmbed/W",
    "decoder/embeddings": "decoderEmbed/W",
    "decoder/output": "decOutputL/W",
    "decoder/output_bias": "decOutputL/b",
    "decoder/combine": "attnOut_L2/W",
    "decoder/attentions/0/vector": "attnSum/W",
}
ENCODER_PARTS = {
    "upward": ("w", 0),
    "lateral": ("w", 4),
    "bias": ("b", 0),
    "lateral_bias": ("b", 4),
}
ENCODER_GATES = (1, 2, 0, 3)  # where the file's input, forget, candidate and output gates are


@dataclass
class Stored:
    """One array of a file: views of parameters, side by side along the last axis."""

    shape: tuple[int, ...]
    views: list[Array]

    def get(self) -> NDArray[Any]:
        joined = np.concatenate([to_host(view) for view in self.views], axis=-1)
        return np.ascontiguousarray(joined).reshape(self.shape)

    def set(self, array: NDArray[Any]) -> None:
        array, start = array.reshape(*self.views[0].shape[:-1], -1), 0
        for view in self.views:
            view[...] = module_of(view).asarray(array[..., start : start + view.shape[-1]])
            start += view.shape[-1]


@dataclass
class Persistent:
    """What a link keeps besides parameters, such as a running mean. The link may replace it."""

    link: Link
    name: str

    @property
    def shape(self) -> tuple[int, ...]:
        return self.get().shape

    def get(self) -> NDArray[Any]:
        value = getattr(self.link, self.name)
        return np.array(value.get() if hasattr(value, "get") else value)  # CuPy's has `get`

    def set(self, array: NDArray[Any]) -> None:
        old = getattr(self.link, self.name)
        if isinstance(old, int | float | np.generic):
            setattr(self.link, self.name, array.item())
        else:
            old[...] = module_of(old).asarray(array)


Layout = dict[str, Stored | Persistent]


def _plain(array: Array) -> Stored:
    return Stored(array.shape, [array if array.ndim else array.reshape(1)])


def _interleaved(*arrays: Array) -> Stored:
    """The decoder's: row 4k + g is gate g of unit k."""
    rows = len(arrays[0])
    views = [array.reshape(4, rows // 4, -1).transpose(1, 0, 2) for array in arrays]
    columns = sum(view.shape[-1] for view in views)
    return Stored((rows, columns) if arrays[0].ndim == 2 else (rows,), views)


def layout_of(model: EncoderDecoder) -> Layout:
    """Every array of a model file."""
    return parameter_layout(model, lambda parameter: parameter.array) | persistent_layout(model)


def persistent_layout(model: EncoderDecoder) -> Layout:
    return {
        f"{path}/{name}".lstrip("/"): Persistent(link, name)
        for path, link in model.namedlinks()
        for name in sorted(link._persistent)
        if getattr(link, name) is not None
    }


def parameter_layout(model: EncoderDecoder, array_of: Callable[[Parameter], Array]) -> Layout:
    """`array_of` gives a parameter's values, or another array of that shape."""
    rest = {path[1:]: array_of(parameter) for path, parameter in sorted(model.namedparams())}
    for path, array in rest.items():
        if array is None:
            raise UserError(f"{path} is unused, and so has no shape; give its link an input size")
    layout: Layout = {name: _plain(rest.pop(p)) for p, name in RENAMED.items() if p in rest}

    key, query = "decoder/attentions/0/key", "decoder/attentions/0/query"
    if key in rest and query in rest:
        layout |= {"attnM/W": _plain(rest.pop(key)), "attnIn_L1/W": _plain(rest.pop(query))}
    elif key in rest:
        layout["attnIn_L1/W"] = _plain(rest.pop(key).T)

    for layer in range(model.config.layers):
        ours, theirs = f"decoder/lstm/{layer}", f"decLSTM/{layer}"
        # An edited network may have other layers in these places.
        if all(f"{ours}/{part}" in rest for part in ("upward", "bias", "lateral")):
            feedback = [rest.pop("decoder/feedback")] if "decoder/feedback" in rest else []
            layout[f"{theirs}/upward/W"] = _interleaved(*feedback, rest.pop(f"{ours}/upward"))
            layout[f"{theirs}/upward/b"] = _interleaved(rest.pop(f"{ours}/bias"))
            layout[f"{theirs}/lateral/W"] = _interleaved(rest.pop(f"{ours}/lateral"))
        if model.config.encoder != "bidirectional":
            continue
        for stack, letter, direction in [("ahead", "f", "fw"), ("behind", "b", "bk")]:
            theirs = f"encLSTM_{letter}/{layer}/encBiLSTMpp_{direction}"
            if model.config.merge_directions:
                theirs = f"encLSTM_{letter}/{layer}/0/encBiLSTM_{direction}_L{layer + 1}"
            for part, (kind, first) in ENCODER_PARTS.items():
                if (array := rest.pop(f"encoder/{stack}/{layer}/{part}", None)) is None:
                    continue
                gates = array.reshape(4, -1, *array.shape[1:])
                for number, gate in enumerate(ENCODER_GATES, first):
                    layout[f"{theirs}_{kind}{number}"] = _plain(gates[gate])
    return layout | {path: _plain(array) for path, array in rest.items()}


def initialise(model: EncoderDecoder, kind: str, scale: float, seed: int) -> None:
    """Fill every `Weight`. Other parameters keep what their own initialisers gave them."""
    generator = np.random.default_rng(seed)
    scaled = vars(model.config).get("scale_embeddings")  # an edited network may have no such field
    layout = parameter_layout(model, lambda p: p.array if isinstance(p, Weight) else p.array.copy())
    for name, stored in layout.items():
        if kind == "uniform":
            values = 2 * generator.random(stored.shape, np.float32) - 1
        else:
            values = generator.standard_normal(stored.shape, np.float32)
        if kind == "chainer_default" and len(stored.shape) <= 1:
            values[...] = 0
            if name.startswith("decLSTM"):
                values[2::4] = 1  # L.LSTM opens its forget gates
        elif kind == "chainer_default" and (scaled or "Embed" not in name):
            values /= np.sqrt(stored.shape[-1])
        stored.set(values * scale)
