"""The settings behind every recipe. Flags are named as LSTMEncDecAttn.py names them."""

from dataclasses import replace

from unkmt.experiments.description import TREATMENTS, Experiment, Options

# fmt: off
SELECTION: dict[str, Options] = {
    "thesis": {},
    "medium": {},
    "quick": {"max_words": 7, "train_size": 40_000},
}
MERGES = {"thesis": 10_000, "medium": 10_000, "quick": 2000}  # the first is section 2.8's

# The thesis's three patterns

PATTERN_TARGETS = {"pattern1": "words", "pattern2": "chars", "pattern3": "bpe"}
THESIS_SEARCH = {"beam_size": 5, "max_length": 150}
_SMALL = {
    "num_rnn_layers": 1, "initializer_type": "chainer_default", "initializer_scale": 1,
    "shuffle_data_mode": 1,
    "scale_attention": True,  # or under Adam, most attention lands on the last token
}
PATTERN_TRAINING: dict[str, Options] = {
    "thesis": {  # appendix B
        "embed_dim": 512, "hidden_dim": 512, "num_rnn_layers": 2, "optimizer": "SGD", "lrate": 1.0,
        "batch_size": 32, "out_each": 0, "epoch": 13, "eval_accuracy": 0, "dropout_rate": 0.3,
        "attention_mode": 1, "gradient_clipping": 5, "initializer_scale": 0.1,
        "initializer_type": "uniform", "merge_encoder_fwbw": 0, "use_encoder_bos_eos": 0,
        "use_decoder_inputfeed": 1,
    },
    "medium": {
        "embed_dim": 256, "hidden_dim": 256, **_SMALL, "optimizer": "Adam", "lrate": 0.002,
        "lrate_decay_at": 4, "batch_size": 64, "epoch": 6, "dropout_rate": 0.2,
    },
    "quick": {
        "embed_dim": 160, "hidden_dim": 160, **_SMALL, "optimizer": "Adam", "lrate": 0.003,
        "lrate_decay_at": 4, "batch_size": 64, "epoch": 6, "dropout_rate": 0.1,
    },
}

# The same kind of network, trained as well as we can in a pattern's time: docs/best.md

BEST_SEARCH = THESIS_SEARCH | {"length_normalized": True}
_BEST = {**_SMALL, "optimizer": "Muon", "scale_embeddings": True}
BEST_TRAINING: dict[str, Options] = {
    "thesis": {
        "embed_dim": 512, "hidden_dim": 512, **_BEST, "lrate": 0.004, "weight_decay": 0.2,
        "batch_size": 256, "epoch": 18, "dropout_rate": 0.3, "embedding_dropout": 0.2,
    },
    "medium": {
        "embed_dim": 224, "hidden_dim": 224, **_BEST, "lrate": 0.006, "weight_decay": 0.25,
        "batch_size": 256, "epoch": 6, "dropout_rate": 0.1,
    },
    "quick": {
        "embed_dim": 160, "hidden_dim": 160, **_BEST, "lrate": 0.008, "weight_decay": 0.5,
        "batch_size": 192, "epoch": 5, "dropout_rate": 0.1,
    },
}
SMALL_PARALLEL_TRAINING = {
    "embed_dim": 256, "hidden_dim": 256, **_BEST, "lrate": 0.007, "weight_decay": 0.4,
    "batch_size": 256, "epoch": 12, "dropout_rate": 0.25, "embedding_dropout": 0.15,
}

# The talk's five models. Its slides give the width, batch, length limit, clipping, beam, SGD and
# BlackOut; for the rest, see docs/trees.md.

TREE_ENCODERS: dict[str, Options] = {
    "tree-a-1": {"encoder": "forward"},
    "tree-a-2": {"encoder": "forward", "reverse_source": True},
    "tree-b": {"encoder": "tree"},
    "tree-c-1": {"encoder": "forward+tree"},
    "tree-c-2": {"encoder": "forward+tree", "reverse_source": True},
}
TREE_TRAINING = {
    "embed_dim": 200, "hidden_dim": 200, "num_rnn_layers": 1, "attention_mode": 3,
    "use_decoder_inputfeed": 0, "dropout_rate": 0, "batch_size": 50, "max_train_length": 20,
    "gradient_clipping": 5, "optimizer": "SGD", "lrate": 1.0, "blackout": 200,
    "blackout_alpha": 0.4, "shuffle_data_mode": 1,
}
TREE_SCHEDULE = {
    "thesis": {"epoch": 8, "lrate_decay_at": 5},
    "medium": {"epoch": 4, "lrate_decay_at": 2},
    "quick": {"epoch": 3, "lrate_decay_at": 2},
}
TREE_SEARCH = {"beam_size": 50, "max_length": 50}

# Where the presets of the last release differ

EARLIER_RELEASE = "0.2.0"
_EARLIER_BEST = {"tie_embeddings": True, "label_smoothing": 0.1}
CHANGED_SINCE = ("scale_attention", *_EARLIER_BEST)  # switched on or off
_EARLIER_TREE_RATE = 0.4
_EARLIER_SIZES = {
    "best": {
        "embed_dim": 320, "hidden_dim": 320, "lrate": 0.005, "epoch": 11, "dropout_rate": 0.2,
        "embedding_dropout": 0.1,
    },
    "small_parallel": {
        "embed_dim": 192, "hidden_dim": 192, "lrate": 0.008, "epoch": 8, "dropout_rate": 0.2,
        "embedding_dropout": 0.1,
    },
}
# fmt: on


def variant(scale: str, style: str = "pattern") -> Experiment:
    """Words on both sides, trained and searched as the patterns are, or as `best` is."""
    best, merges = style == "best", {"merges": MERGES[scale]}
    return Experiment("variant", scale, style, SELECTION[scale], rate_to_zero=best).changed(
        source=merges,
        target=merges,
        training=(BEST_TRAINING if best else PATTERN_TRAINING)[scale],
        search=BEST_SEARCH if best else THESIS_SEARCH,
    )


def pattern(name: str, scale: str) -> Experiment:
    return variant(scale).changed(name=name, target={"segmenter": PATTERN_TARGETS[name]})


def best(scale: str) -> Experiment:
    target = {"segmenter": "bpe-words", "merges": 2000}
    return variant(scale, "best").changed(name="best", target=target, unseen="dictionary")


def small_parallel(scale: str) -> Experiment:
    side = {"segmenter": "tokens", "threshold": 2}
    return Experiment("small_parallel_enja", scale, "small_parallel", rate_to_zero=True).changed(
        source=side,
        target=side,
        training=SMALL_PARALLEL_TRAINING,
        search={**BEST_SEARCH, **TREATMENTS["dictionary"]},
        learns_dictionary=True,
        models=4,
    )


def tree(name: str, scale: str) -> Experiment:
    selection = {"max_words": 7, "train_size": 20_000} if scale == "quick" else {}
    return Experiment(name, scale, "tree", selection).changed(
        source={"segmenter": "parse", "threshold": 2},
        target={"threshold": 2},
        training={**TREE_TRAINING, **TREE_SCHEDULE[scale], **TREE_ENCODERS[name]},
        search=TREE_SEARCH,
    )


def recipe(name: str, scale: str, style: str = "pattern") -> list[Experiment]:
    """The experiments of `unkmt run NAME`."""
    match name:
        case "all":
            return [pattern(each, scale) for each in PATTERN_TARGETS]
        case "tree":
            return [tree(each, scale) for each in TREE_ENCODERS]
        case "best":
            return [best(scale)]
        case "variant":
            return [variant(scale, style).changed(training={"random_seed": 1})]
        case "small_parallel":
            return [small_parallel(scale)]
    return [tree(name, scale) if name in TREE_ENCODERS else pattern(name, scale)]


RECIPES = (*PATTERN_TARGETS, "all", "best", "tree", *TREE_ENCODERS, "variant", "small_parallel")


def differing_by_release(name: str, ours: Options, theirs: Options) -> list[str]:
    """The settings that only one of two runs of this name has as EARLIER_RELEASE had them."""
    differing = [key for key in CHANGED_SINCE if bool(ours.get(key)) != bool(theirs.get(key))]
    rates = [ours.get("lrate"), theirs.get("lrate")]
    return differing + ["lrate"] * (name in TREE_ENCODERS and rates.count(_EARLIER_TREE_RATE) == 1)


def as_released(experiment: Experiment) -> Experiment:
    """With its preset as EARLIER_RELEASE had it, to carry on a run that was begun there."""
    style, scale = experiment.style, experiment.scale
    if style == "tree":
        return experiment.changed(training={"lrate": _EARLIER_TREE_RATE})
    if style == "pattern":
        return experiment.changed(training={"scale_attention": None})
    resized = style == "small_parallel" or scale == "thesis"
    earlier = experiment.changed(
        training=_EARLIER_BEST | (_EARLIER_SIZES[style] if resized else {})
    )
    if style == "small_parallel":
        return replace(earlier, search=BEST_SEARCH, learns_dictionary=False)
    if experiment.name != "best":
        return earlier
    merges = {"merges": 1000} if scale == "quick" else {}
    return earlier.changed(target=merges, search={"without_unk": True}, unseen="off")
