"""`PREFIX.setting` and `PREFIX.epochN`, ours and mlpnlp-nmt's. Reading one never runs code."""

import io
import json
import pickle
import pickletools
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from LSTMEncDecAttn import ATTENTIONS, ENCODERS, Config, EncoderDecoder
from unkmt.errors import UserError
from unkmt.model.layout import Layout, layout_of
from unkmt.system import guard
from unkmt.system.files import atomic_write, open_input, write_json
from unkmt.text.vocabulary import Vocabulary

FORMAT_VERSION = 1
FLOAT32_MAX = np.finfo(np.float32).max
MAX_WIDTH = 16384
MAX_LAYERS = 64
MAX_SETTING_BYTES = 1 << 27
TRAINING = "training/"  # a checkpoint is a model file with more arrays under this prefix
# Resuming rewrites a setting, and translator.json holds its hash: older files must stay the same.
SAVED_IF_SET = ("scale_embeddings", "tie_embeddings", "scale_attention")


@dataclass(frozen=True)
class Setting:
    """All that a model needs besides its weights."""

    config: Config
    source: Vocabulary
    target: Vocabulary

    def build(self, dropout: float = 0) -> EncoderDecoder:
        return EncoderDecoder(self.config, len(self.source), len(self.target), dropout)

    def as_json(self) -> dict[str, Any]:
        network = {k: v for k, v in asdict(self.config).items() if v or k not in SAVED_IF_SET}
        return {
            "format_version": FORMAT_VERSION,
            "network": network,
            "source_vocabulary": self.source.tokens,
            "target_vocabulary": self.target.tokens,
        }


def config_fault(config: Config) -> str | None:
    """Why no network has this shape, if none has."""
    for name, default in asdict(Config()).items():
        if type(getattr(config, name)) is not type(default):
            return f"{name} must be of type {type(default).__name__}"
    if not (0 < config.embed <= MAX_WIDTH and 0 < config.hidden <= MAX_WIDTH):
        return f"-D and -H must be from 1 to {MAX_WIDTH}"
    if not 0 < config.layers <= MAX_LAYERS:
        return f"-N must be from 1 to {MAX_LAYERS}"
    if config.attention not in ATTENTIONS or config.encoder not in ENCODERS:
        return "unknown attention mode or encoder"
    if config.encoder != "bidirectional" and (config.source_marks or config.merge_directions):
        return "--use-encoder-bos-eos and --merge-encoder-fwbw need --encoder bidirectional"
    if config.reverse_source and "forward" not in config.encoder:
        return "--reverse-source needs --encoder forward or forward+tree"
    if ENCODERS[config.encoder].needs_trees and config.embed != config.hidden:
        return "a tree's leaves are embeddings, so -D must equal -H"
    if vars(config).get("tie_embeddings") and config.embed != config.hidden:
        return "with --tie-embeddings, -D must equal -H"
    return None


def require_known_version(path: str | Path, record: Mapping[str, Any]) -> None:
    if record["format_version"] != FORMAT_VERSION:
        version = repr(record["format_version"])[:20]
        raise UserError(f"{path} has format version {version}; upgrade unkmt to read it")


@contextmanager
def reading(path: str | Path, what: str) -> Iterator[Any]:
    """Open a file. A damaged one can make a parser raise nearly anything: report that in a line."""
    with open_input(path) as file:
        try:
            yield file
        except (UserError, MemoryError):
            raise
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:120]
            raise UserError(f"{path} is damaged, or is not {what} ({cause})") from None


def setting_beside(weights: Path) -> Path:
    return Path(re.sub(r"\.(epoch\d+|checkpoint)$", "", str(weights)) + ".setting")


def write_setting(path: str | Path, setting: Setting) -> None:
    if guard.is_input(Path(path)) and read_setting(path) == setting:  # as with `-S m.setting -O m`
        return
    write_json(path, setting.as_json())


def read_setting(path: str | Path) -> Setting:
    with reading(path, "a setting file") as file:
        content = file.read(MAX_SETTING_BYTES)
        if content.decode("utf-8-sig", "ignore").lstrip().startswith("{"):
            record = json.loads(content)
            require_known_version(path, record)
            config = Config(**record["network"])
            lists = [record["source_vocabulary"], record["target_vocabulary"]]
        else:
            config, lists = _read_pickle(path, content)
        if fault := config_fault(config):
            raise UserError(f"{path}: {fault}")
        vocabularies = [Vocabulary(tokens) for tokens in lists]
        for tokens, vocabulary in zip(lists, vocabularies, strict=True):
            if tokens != vocabulary.tokens or b"\n" in "".join(tokens).encode():
                raise ValueError("a vocabulary must be <unk>, <s>, </s> and then distinct tokens")
        return Setting(config, *vocabularies)


def _read_pickle(path: str | Path, content: bytes) -> tuple[Config, list[list[str]]]:
    class Record:
        pass

    class OneName(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> type:
            if (module, name) != ("__main__", "EncoderDecoderAttention"):
                named = f"{module}.{name}"[:80]
                raise UserError(f"{path} names the Python object {named!r}; a setting may not")
            return Record

    # The unpickler allocates whatever sizes a file claims, so walk through the claims first.
    for operation, argument, _ in pickletools.genops(content):
        if "PUT" in operation.name and argument > len(content):  # type: ignore[operator]
            raise ValueError("memo index out of range")
    record = vars(OneName(io.BytesIO(content), encoding="utf-8").load())
    config = Config(
        embed=record["eDim"],
        hidden=record["hDim"],
        layers=record["n_layers"],
        attention=record["attn_mode"],
        input_feed=bool(record["flag_dec_ifeed"]),
        source_marks=bool(record["flag_enc_boseos"]),
        merge_directions=bool(record["flag_merge_encfwbw"]),
    )
    lists = []
    for ids in (record["encoderVocab"], record["decoderVocab"]):
        tokens = {index: token for token, index in ids.items()}
        lists.append([tokens[index] for index in range(len(ids))])
    return config, lists


def write_arrays(path: str | Path, layout: Layout, extra: Mapping[str, bytes] = {}) -> None:
    """An npz archive, written an array at a time to need little memory."""
    with atomic_write(path, guard.Kind.WEIGHTS) as file, zipfile.ZipFile(file, "w") as archive:
        for name, stored in layout.items():  # ZipInfo's fixed date: equal weights, equal files
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, stored.get(), allow_pickle=False)
        for name, content in extra.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def read_arrays(
    path: str | Path,
    layout: Layout,
    wanted: Callable[[str], bool] = lambda name: not name.startswith(TRAINING),
) -> None:
    """Fill `layout` from an archive whose `wanted` arrays are exactly those."""
    misfit = f"{path} does not fit the network's setting"
    with reading(path, "a model file") as file, zipfile.ZipFile(file) as archive:
        names = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
        if odd := set(filter(wanted, names)) ^ set(layout):
            verb = "lacks" if min(odd) in layout else "also has"
            raise UserError(f"{misfit}: it {verb} {min(odd)!r}")
        for name, stored in layout.items():
            with archive.open(f"{name}.npy") as member:
                np.lib.format.read_magic(member)
                shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                if shape != stored.shape or dtype.kind != "f":
                    raise UserError(f"{misfit}: {name} is {dtype} {shape}, not {stored.shape}")
                member.seek(0)
                array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
            if not -FLOAT32_MAX <= array.min() <= array.max() <= FLOAT32_MAX:
                raise UserError(f"{path}: {name} holds NaN or infinity")
            stored.set(array)


def load_model(setting: Setting, path: str | Path, dropout: float = 0) -> EncoderDecoder:
    model = setting.build(dropout)
    read_arrays(path, layout_of(model))
    return model


def load_partners(setting: Setting, paths: Iterable[Path]) -> list[EncoderDecoder]:
    """The other models of an ensemble. Their widths may differ, but not what they read or write."""
    models = []
    for path in paths:
        own = read_setting(setting_beside(path))
        if (own.source, own.target) != (setting.source, setting.target):
            raise UserError(f"{path} has other vocabularies than the first model of the ensemble")
        if own.config.encoder != setting.config.encoder:
            raise UserError(f"{path} has another encoder than the first model of the ensemble")
        models.append(load_model(own, path))
    return models
