"""The flags of LSTMEncDecAttn.py: all of mlpnlp-nmt's, and ours, which are off by default."""

import argparse
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from LSTMEncDecAttn import Config
from unkmt.cli import Parser
from unkmt.cli.options import add_encoding_option, text_encoding, within
from unkmt.cli.search_flags import add_search_flags
from unkmt.decoding.search import SearchOptions
from unkmt.errors import UserError
from unkmt.model.files import MAX_LAYERS, MAX_WIDTH, SAVED_IF_SET
from unkmt.model.networks import Network, load_network
from unkmt.text.lines import MAX_TOKENS
from unkmt.training.optimizers import OPTIMIZERS
from unkmt.training.options import CONFIG_FLAGS, EPOCHS, TrainingOptions, as_flags

NAMED_AS_FLAGS = {"encoder", "reverse_source", *SAVED_IF_SET}


def rate(text: str) -> float | None:
    return None if text == "auto" else within(0, kind=float)(text)


def options_from[T](args: argparse.Namespace, kind: type[T]) -> T:
    return kind(**{field.name: getattr(args, field.name) for field in fields(kind)})  # type: ignore[arg-type]


def config_from(args: argparse.Namespace, network: Network | None = None) -> Config:
    network = network or load_network()
    defaults = network.defaults
    for name in SAVED_IF_SET:
        if getattr(args, name) and name not in defaults:
            raise UserError(f"this copy of the network has no {name} in its Config")
    return network.module.Config(
        **{k: type(v)(getattr(args, CONFIG_FLAGS.get(k, k))) for k, v in defaults.items()}
    )


def flags_of(config: Config) -> dict[str, Any]:
    return as_flags(asdict(config))


def _add_new_fields(parser: argparse.ArgumentParser, network: Network) -> None:
    """A flag for each field that the user has added to Config."""
    add = parser.add_argument_group(f"added by {network.path.name}").add_argument
    for name, default in network.defaults.items():
        if name in CONFIG_FLAGS or name in NAMED_AS_FLAGS:
            continue
        flag, kind = f"--{name.replace('_', '-')}", type(default)
        how: Any = {"action": argparse.BooleanOptionalAction} if kind is bool else {"type": kind}
        try:
            add(flag, **how, help=f"Config.{name} (default: {default})".replace("%", "%%"))
        except argparse.ArgumentError, ValueError:
            raise UserError(f"{network.path}: rename Config.{name}, as {flag} is taken") from None


class _Defaults(argparse.ArgumentDefaultsHelpFormatter):
    def _get_help_string(self, action: argparse.Action) -> str | None:
        quiet = (
            action.default in (None, []) or action.nargs == 0 or "default" in (action.help or "")
        )
        return action.help if quiet else super()._get_help_string(action)


def training_options_from(args: argparse.Namespace) -> TrainingOptions:
    options = options_from(args, TrainingOptions)
    if args.lrate is None:
        options = replace(options, lrate=OPTIMIZERS[options.optimizer].default_rate)
    if options.optimizer == "AdaDelta":
        if options.lrate >= 1:
            raise UserError("AdaDelta takes --lrate as its rho, which must be below 1; try 0.95")
        if options.lrate_zero_at or options.weight_decay:
            raise UserError("AdaDelta has no rate for --lrate-zero-at or --weight-decay to use")
    if 0 < options.lrate_zero_at < args.epoch:
        raise UserError(f"--lrate-zero-at must be at least the {args.epoch} epochs of -E")
    if options.blackout and options.label_smoothing:
        raise UserError("--label-smoothing needs the full softmax, not --blackout")
    if bool(options.bpe_dropout) != bool(args.enc_bpe_model or args.dec_bpe_model):
        raise UserError("--bpe-dropout goes with --enc-bpe-model, --dec-bpe-model or both")
    if args.enc_bpe_model and args.enc_tree_file:
        raise UserError("--enc-bpe-model would change the tokens under the trees")
    return options


def parser(network: Network | None = None) -> argparse.ArgumentParser:
    network = network or load_network()
    attentions, encoders = network.module.ATTENTIONS, network.module.ENCODERS
    top = Parser(
        description="Train an attentional LSTM translation model, or translate with one.",
        formatter_class=_Defaults,
    )
    switch: dict[str, Any] = {"action": "store_true"}
    bit: dict[str, Any] = {"type": int, "choices": [0, 1]}
    path: dict[str, Any] = {"type": Path, "metavar": "FILE"}

    # fmt: off
    add = top.add_argument
    add("-T", "--train-test-mode", choices=["train", "test"], default="train", help="what to do")
    add("-V", "--verbose", type=int, choices=range(4), default=1,
        help="0: epoch summaries; 1: also a line per 100 batches; 2, 3: a bar in place of those")
    add("--gpu-enc", type=int, default=-1, metavar="N", help="the encoder's GPU; negative is CPU")
    add("--gpu-dec", type=int, default=-1, metavar="N", help="the decoder's GPU; negative is CPU")
    add("--embeddings-always-cpu", **switch, help="accepted; the network stays on one device")

    add = top.add_argument_group("files").add_argument
    add("--enc-vocab-file", **path, help="source vocabulary: token<TAB>count lines")
    add("--dec-vocab-file", **path, help="target vocabulary")
    add("--enc-data-file", **path, help="source text to train on or translate; - is standard input")
    add("--dec-data-file", **path, help="target text to train on")
    add("--enc-devel-data-file", **path, help="development source text")
    add("--dec-devel-data-file", **path, help="development target text")
    add("--enc-tree-file", **path, help="trees of --enc-data-file, for a tree encoder")
    add("--enc-devel-tree-file", **path, help="trees of --enc-devel-data-file")
    add("-S", "--setting", **path,
        help="a shape, in place of the flags, and vocabularies, which vocabulary files extend")
    add("-M", "--init-model", **path, help="weights to start from, or to translate with")
    add("--ensemble", **path, nargs="+", default=[],
        help="test: more weights, each beside its setting, that translate together with -M")
    add("-O", "--output", metavar="PATH",
        help="train: prefix of .setting and .epochN (default: model); test: file of translations")
    add("--attention-file", **path, help="test: also write attention weights, as JSON lines")
    add("--overwrite", **switch, help="delete a different run that is at the prefix")
    add_encoding_option(top)
    add("--vocab-encoding", type=text_encoding, metavar="ENCODING",
        help="of the vocabularies, if not --encoding; build_vocab.py writes utf-8")

    add = top.add_argument_group("network").add_argument
    add("-D", "--embed-dim", type=within(1, MAX_WIDTH), metavar="N", help="embedding width")
    add("-H", "--hidden-dim", type=within(1, MAX_WIDTH), metavar="N", help="LSTM width")
    add("-N", "--num-rnn-layers", type=within(1, MAX_LAYERS), metavar="N", help="LSTM layers")
    add("--attention-mode", type=int, choices=attentions, help="0 none, 1 bilinear, 2 MLP, 3 dot")
    add("--use-decoder-inputfeed", **bit, help="feed the attentional state back to the decoder")
    add("--use-encoder-bos-eos", **bit, help="wrap the source in <s> and </s>")
    add("--merge-encoder-fwbw", **bit, help="upper encoder layers read both directions")
    add("--encoder", choices=encoders, help="the thesis's, or the talk's a, b and c")
    add("--reverse-source", **switch, help="a forward encoder reads the words last to first")
    add("--scale-embeddings", **switch, help="multiply them by the root of -D: they learn faster")
    add("--tie-embeddings", **switch, help="the target embeddings are the output layer's weights")
    add("--scale-attention", action=argparse.BooleanOptionalAction,
        help="divide attention's keys by the root of -H")

    add = top.add_argument_group("training").add_argument
    add("-E", "--epoch", type=within(1), default=EPOCHS, metavar="N", help="epochs in all")
    add("-B", "--batch-size", type=within(1), metavar="N", help="sentences per update")
    add("--out-each", type=within(0), default=0, metavar="N", help="also save every N epochs")
    add("--checkpoint-seconds", type=within(0, kind=float), default=180, metavar="S",
        help="time between checkpoints")
    add("--optimizer", choices=OPTIMIZERS, help="Chainer's four, or Muon")
    rates = ", ".join(f"{name} {rule.default_rate}" for name, rule in OPTIMIZERS.items())
    add("--lrate", type=rate, metavar="X", help=f"rate; AdaDelta's rho (default, or auto: {rates})")
    add("--lrate-decay", type=within(0, 1, float), metavar="X", help="factor of one decay")
    add("--lrate-decay-at", type=within(0), metavar="N", help="always decay after N epochs")
    add("--lrate-no-decay-to", type=within(0), metavar="N",
        help="after N epochs, decay when development scores worsen")
    add("--lrate-zero-at", type=within(0), metavar="N",
        help="in place of decays: warm up, then fall in a line to 0 after N epochs")
    add("--weight-decay", type=within(0, 1, float), metavar="X",
        help="shrink the matrices by rate times X at each update")
    add("--gradient-clipping", type=within(0, kind=float), metavar="X", help="largest norm; 0: any")
    add("--dropout-rate", type=within(0, 0.999, float), metavar="X", help="share of units dropped")
    add("--embedding-dropout", type=within(0, 0.999, float), metavar="X", help="and of embeddings")
    add("--label-smoothing", type=within(0, 0.999, float), metavar="X",
        help="share of each target spread over the vocabulary")
    add("--initializer-type", choices=["uniform", "normal", "chainer_default"], help="of weights")
    add("--initializer-scale", type=within(0, kind=float), metavar="X", help="their scale")
    add("--eval-accuracy", **bit, default=0, help="also log token accuracy while training")
    add("--shuffle-data-mode", type=int, choices=range(3),
        help="0: shuffle fixed batches; 1: remake them each epoch; 2: as 1, the first unshuffled")
    add("--random-seed", type=within(0, 2**32 - 1), metavar="N", help="decides the whole run")
    add("--max-train-length", type=within(1, MAX_TOKENS), metavar="N",
        help="skip training pairs with a longer side")
    add("--bpe-dropout", type=within(0, 1, float), metavar="X",
        help="segment the training text anew each epoch, passing over this share of merges")
    add("--enc-bpe-model", **path, help="for --bpe-dropout: the segmenter of --enc-data-file")
    add("--dec-bpe-model", **path, help="for --bpe-dropout: the segmenter of --dec-data-file")
    add("--blackout", type=within(0, 100_000), metavar="K", help="train by BlackOut on K negatives")
    add("--blackout-alpha", type=within(0, 1, float), metavar="X", help="draw them by count^X")
    # fmt: on

    add_search_flags(top)
    _add_new_fields(top, network)
    top.set_defaults(**as_flags(network.defaults))
    top.set_defaults(**asdict(TrainingOptions()), **asdict(SearchOptions()))
    top.set_defaults(lrate=None)
    return top
