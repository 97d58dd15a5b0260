"""What the thesis and the slides report, and the settings behind the thesis's table."""

import re
from typing import NamedTuple

from unkmt.text.lines import MAX_TOKENS


class Pattern(NamedTuple):
    units: str
    unk: int
    bleu: float


# Thesis table 3.3.
PATTERNS = {
    "pattern1": Pattern("words", 623, 0.205),
    "pattern2": Pattern("characters", 7, 0.201),
    "pattern3": Pattern("BPE", 14, 0.189),
}

# The slides' mean development log-likelihood, on ASPEC.
TREE_MODELS = {
    "tree-a-1": -117.8,
    "tree-a-2": -121.7,
    "tree-b": -109.7,
    "tree-c-1": -115.0,
    "tree-c-2": -116.0,
}

NAMES = (*PATTERNS, *TREE_MODELS)
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]*")  # any other name is a variant's
SCALES = ("thesis", "medium", "quick")

# Appendix B's two commands, and the defaults that they rely on.
THESIS_TRAINING = {
    "embed_dim": 512,
    "hidden_dim": 512,
    "num_rnn_layers": 2,
    "optimizer": "SGD",
    "lrate": 1.0,
    "lrate_decay": 0.5,
    "lrate_decay_at": 9,
    "lrate_no_decay_to": 9,
    "batch_size": 32,
    "epoch": 13,
    "dropout_rate": 0.3,
    "attention_mode": 1,
    "gradient_clipping": 5.0,
    "initializer_scale": 0.1,
    "initializer_type": "uniform",
    "merge_encoder_fwbw": 0,
    "use_encoder_bos_eos": 0,
    "use_decoder_inputfeed": 1,
    "shuffle_data_mode": 0,
    "encoder": "bidirectional",
    "blackout": 0,
    "max_train_length": MAX_TOKENS,
}
# Off in the thesis. A record from before they existed lacks them.
EXTRA_TRAINING = (
    "scale_embeddings",
    "tie_embeddings",
    "scale_attention",
    "label_smoothing",
    "embedding_dropout",
    "weight_decay",
    "lrate_zero_at",
    "bpe_dropout",
)
EXTRA_SEARCH = {"copy_unk": False, "unk_dictionary": "", "ensemble": ""}
# Section 2.8 and appendix B, by the name of the recipes' stage.
THESIS_PREPARATION: dict[str, dict[str, int]] = {
    "learn-bpe": {"merges": 10000, "threshold": 3, "over_words": False},
    "vocabulary-en": {"threshold": 3},
    "vocabulary-ja": {"threshold": 3},
}
THESIS_SEARCH = {
    "beam_size": 5,
    "max_length": 150,
    "min_length": None,
    "without_unk": False,
    "without_repeat_words": False,
    "length_normalized": False,
}


def label(name: str) -> str:
    """`pattern2 (characters)`, or any other run's name."""
    return f"{name} ({PATTERNS[name].units})" if name in PATTERNS else name
