"""`PREFIX.setting` and `PREFIX.epochN`, ours and mlpnlp-nmt's. Reading one never runs code."""

import io
import json
import pickle
import pickletools
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from LSTMEncDecAttn import Config, EncoderDecoder
from unkmt import ops
from unkmt.errors import UserError
from unkmt.model import behaviour
from unkmt.model.devices import computing
from unkmt.model.layout import Layout, Persistent, layout_of
from unkmt.model.networks import Network, load_network
from unkmt.system import guard
from unkmt.system.files import atomic_write, open_input, write_json
from unkmt.text.vocabulary import Vocabulary

FORMAT_VERSION = 1
FLOAT32_MAX = np.finfo(np.float32).max
MAX_WIDTH = 16384
MAX_LAYERS = 64
MAX_SETTING_BYTES = 1 << 27
TRAINING = "training/"  # a checkpoint is a model file with more arrays under this prefix
# Left out of a setting while off, so that releases from before them can read it.
SAVED_IF_SET = ("scale_embeddings", "tie_embeddings", "scale_attention")


@dataclass(frozen=True)
class Setting:
    """All that a model needs besides its weights."""

    config: Config
    source: Vocabulary
    target: Vocabulary
    network: Network = field(default_factory=load_network, compare=False)

    @property
    def sizes(self) -> behaviour.Sizes:
        return len(self.source), len(self.target)

    @property
    def needs_trees(self) -> bool:
        return self.network.module.ENCODERS[self.config.encoder].needs_trees

    def build(self, dropout: float = 0) -> EncoderDecoder:
        model = self.network.module.EncoderDecoder(self.config, *self.sizes, dropout)
        if hasattr(model, "read_vocabularies"):  # copies of 0.2.0's file have none
            model.read_vocabularies(self.source, self.target)
        if any(parameter.array is None for parameter in model.params()):
            with computing(train=False):  # links take their sizes from their first input
                model.loss(*behaviour.sentences(self.sizes))
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        """The network comes first: in another process, Config exists only once that has run."""
        return _setting, (self.network, asdict(self.config), self.source, self.target)

    def as_json(self) -> dict[str, Any]:
        network = {k: v for k, v in asdict(self.config).items() if v or k not in SAVED_IF_SET}
        return {
            "format_version": FORMAT_VERSION,
            "network": network,
            "source_vocabulary": self.source.tokens,
            "target_vocabulary": self.target.tokens,
        }


def _setting(network: Network, shape: dict[str, Any], *vocabularies: Vocabulary) -> Setting:
    source, target = vocabularies
    return Setting(network.module.Config(**network.defaults | shape), source, target, network)


class _SettingFile(msgspec.Struct):
    network: dict[str, bool | int | float | str]
    source_vocabulary: list[str]
    target_vocabulary: list[str]


class CodeRecord(msgspec.Struct):
    """What a model file knows of the code that made it: JSON in the comment of its archive."""

    network_sha256: str
    outputs: behaviour.Outputs | None  # with these weights
    training: list[float] | None = None  # see `training.signatures`


class Misfit(UserError):
    """A file's arrays are not those of the model that is to take them."""


def config_fault(config: Config, network: Network | None = None) -> str | None:
    """Why the network cannot have this shape, if it cannot."""
    network = network or load_network()
    for name, default in network.defaults.items():
        if type(getattr(config, name)) is not type(default):
            return f"{name} must be of type {type(default).__name__}"
    if not (0 < config.embed <= MAX_WIDTH and 0 < config.hidden <= MAX_WIDTH):
        return f"-D and -H must be from 1 to {MAX_WIDTH}"
    if not 0 < config.layers <= MAX_LAYERS:
        return f"-N must be from 1 to {MAX_LAYERS}"
    if lacking := _lacking(network, asdict(config)):
        return f"{network.path.name} has no {lacking}"
    if config.encoder != "bidirectional" and (config.source_marks or config.merge_directions):
        return "--use-encoder-bos-eos and --merge-encoder-fwbw need --encoder bidirectional"
    if config.reverse_source and "forward" not in config.encoder:
        return "--reverse-source needs --encoder forward or forward+tree"
    if network.module.ENCODERS[config.encoder].needs_trees and config.embed != config.hidden:
        return "a tree's leaves are embeddings, so -D must equal -H"
    if vars(config).get("tie_embeddings") and config.embed != config.hidden:
        return "with --tie-embeddings, -D must equal -H"
    return None


def _lacking(network: Network, shape: Mapping[str, Any]) -> str | None:
    """What a setting asks for, and this code does not have."""
    if unknown := shape.keys() - network.defaults.keys():
        return f"Config field {min(unknown)[:40]!r}"
    for name, known in (
        ("attention", network.module.ATTENTIONS),
        ("encoder", network.module.ENCODERS),
    ):
        if name in shape and shape[name] not in known:
            return f"{name} {repr(shape[name])[:40]}"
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
        except UserError, MemoryError:
            raise
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:120]
            raise UserError(f"{path} is damaged, or is not {what} ({cause})") from None


def _beside(part: str | Path, suffix: str) -> Path:
    return Path(re.sub(r"\.(epoch\d+|checkpoint|setting)$", "", str(part)) + suffix)


def setting_beside(weights: Path) -> Path:
    return _beside(weights, ".setting")


def code_beside(part: str | Path) -> Path:
    """Where the code of this setting or these weights is kept. Only the user may have it run."""
    return _beside(part, ".network.py")


def code_remedy(part: str | Path) -> str:
    if (kept := code_beside(part)).exists():
        return f"its own code is kept: if you trust it, give --network {kept}, or run that file"
    return "give the file of its own code as --network FILE, or run that file"


def write_setting(path: str | Path, setting: Setting) -> None:
    if guard.is_input(Path(path)) and read_setting(path, setting.network) == setting:
        return
    write_json(path, setting.as_json())


def read_setting(path: str | Path, network: Network | None = None) -> Setting:
    network = network or load_network()
    with reading(path, "a setting file") as file:
        content = file.read(MAX_SETTING_BYTES)
        if content.decode("utf-8-sig", "ignore").lstrip().startswith("{"):
            record = json.loads(content)
            require_known_version(path, record)
            shape, *lists = msgspec.structs.astuple(msgspec.convert(record, _SettingFile))
        else:
            shape, lists = _read_pickle(path, content)
        if lacking := _lacking(network, shape):
            raise UserError(
                f"{path} needs the {lacking}, which {network.path.name} lacks; {code_remedy(path)}"
            )
        off = {name: False for name in SAVED_IF_SET if name in network.defaults}
        vocabularies = [Vocabulary(tokens) for tokens in lists]
        setting = _setting(network, off | shape, *vocabularies)
        if fault := config_fault(setting.config, network):
            raise UserError(f"{path}: {fault}")
        for tokens, vocabulary in zip(lists, vocabularies, strict=True):
            if tokens != vocabulary.tokens or b"\n" in "".join(tokens).encode():
                raise ValueError("a vocabulary must be <unk>, <s>, </s> and then distinct tokens")
        return setting


def _read_pickle(path: str | Path, content: bytes) -> tuple[dict[str, Any], list[list[str]]]:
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
    shape = {
        "embed": record["eDim"],
        "hidden": record["hDim"],
        "layers": record["n_layers"],
        "attention": record["attn_mode"],
        "input_feed": bool(record["flag_dec_ifeed"]),
        "source_marks": bool(record["flag_enc_boseos"]),
        "merge_directions": bool(record["flag_merge_encfwbw"]),
    }
    lists = []
    for ids in (record["encoderVocab"], record["decoderVocab"]):
        tokens = {index: token for token, index in ids.items()}
        lists.append([tokens[index] for index in range(len(ids))])
    return shape, lists


def write_arrays(
    path: str | Path,
    layout: Layout,
    extra: Mapping[str, bytes] = {},
    code: CodeRecord | None = None,
) -> None:
    """An npz archive, written an array at a time to need little memory."""
    with atomic_write(path, guard.Kind.WEIGHTS) as file, zipfile.ZipFile(file, "w") as archive:
        for name, stored in layout.items():  # ZipInfo's fixed date: equal weights, equal files
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, stored.get(), allow_pickle=False)
        for name, content in extra.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        if code:  # a member would show among the arrays, to np.load and to mlpnlp-nmt
            archive.comment = msgspec.json.encode(code)


def read_arrays(
    path: str | Path,
    layout: Layout,
    wanted: Callable[[str], bool] = lambda name: not name.startswith(TRAINING),
) -> None:
    """Fill `layout` from an archive whose `wanted` arrays are exactly those."""
    misfit = f"{path} does not fit the network's setting"
    with reading(path, "a model file") as file, zipfile.ZipFile(file) as archive:
        names = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
        # Release 0.2.0 saved no persistent values.
        layout = {k: v for k, v in layout.items() if k in names or not isinstance(v, Persistent)}
        if odd := set(filter(wanted, names)) ^ set(layout):
            verb = "lacks" if min(odd) in layout else "also has"
            raise Misfit(f"{misfit}: it {verb} {min(odd)!r}")
        for name, stored in layout.items():
            persistent = isinstance(stored, Persistent)
            with archive.open(f"{name}.npy") as member:
                np.lib.format.read_magic(member)
                shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                if shape != stored.shape or dtype.kind not in ("biuf" if persistent else "f"):
                    raise Misfit(f"{misfit}: {name} is {dtype} {shape}, not {stored.shape}")
                member.seek(0)
                array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
            if not (persistent or -FLOAT32_MAX <= array.min() <= array.max() <= FLOAT32_MAX):
                raise UserError(f"{path}: {name} holds NaN or infinity")
            stored.set(array)


def code_record(model: EncoderDecoder, setting: Setting) -> CodeRecord:
    record = CodeRecord(setting.network.sha256, None)
    with suppress(Exception):  # a network that cannot search yet, say, may still be trained
        record.outputs = behaviour.outputs(model, setting.sizes)
    return record


def read_code_record(path: str | Path) -> CodeRecord | None:
    """None for a file of release 0.2.0, or of another program."""
    with reading(path, "a model file") as file, zipfile.ZipFile(file) as archive:
        if not archive.comment.startswith(b'{"network_sha256"'):
            return None
        return msgspec.json.decode(archive.comment, type=CodeRecord)


def is_other_code(model: EncoderDecoder, setting: Setting, record: CodeRecord | None) -> bool:
    """Whether a model, given a file's weights, computes something else than the file's maker."""
    if record is None or record.outputs is None:
        return False
    if record.network_sha256 == setting.network.sha256 and setting.network.stands_alone:
        return False
    try:
        return not behaviour.gives(model, setting.sizes, record.outputs)
    except MemoryError:
        raise
    except Exception:  # its maker got through these sentences
        return True


def load_model(setting: Setting, path: str | Path, dropout: float = 0) -> EncoderDecoder:
    with ops.blank_weights():
        model = setting.build(dropout)
    record = read_code_record(path)
    try:
        read_arrays(path, layout_of(model))
    except Misfit as misfit:
        if record and record.network_sha256 != setting.network.sha256:
            raise UserError(f"{misfit}; {code_remedy(path)}") from None
        raise
    if is_other_code(model, setting, record):
        raise UserError(
            f"{path} was trained by other network code than {setting.network.path}, "
            f"which computes something else; {code_remedy(path)}"
        )
    return model


def load_partners(setting: Setting, paths: Iterable[Path]) -> list[EncoderDecoder]:
    """The other models of an ensemble. Their widths may differ, but not what they read or write."""
    models = []
    for path in paths:
        own = read_setting(setting_beside(path), setting.network)
        if (own.source, own.target) != (setting.source, setting.target):
            raise UserError(f"{path} has other vocabularies than the first model of the ensemble")
        if own.config.encoder != setting.config.encoder:
            raise UserError(f"{path} has another encoder than the first model of the ensemble")
        models.append(load_model(own, path))
    return models
