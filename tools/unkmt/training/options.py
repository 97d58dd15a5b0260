"""What decides a training run's result, besides its data and its network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unkmt.text.lines import MAX_TOKENS

EPOCHS = 13
CONFIG_FLAGS = {
    "embed": "embed_dim",
    "hidden": "hidden_dim",
    "layers": "num_rnn_layers",
    "attention": "attention_mode",
    "input_feed": "use_decoder_inputfeed",
    "source_marks": "use_encoder_bos_eos",
    "merge_directions": "merge_encoder_fwbw",
}  # the other fields of Config are named as their flags


def as_flags(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Fields of Config and TrainingOptions, with the names and values of their flags."""
    return {
        CONFIG_FLAGS.get(name, name): int(value) if isinstance(value, bool) else value
        for name, value in fields.items()
    }


@dataclass(frozen=True)
class TrainingOptions:
    """Named as the flags are. A run resumes only with the options that it began with."""

    batch_size: int = 128
    optimizer: str = "SGD"
    lrate: float = 1.0
    lrate_decay: float = 0.5
    lrate_decay_at: int = 9
    lrate_no_decay_to: int = 9
    gradient_clipping: float = 5.0
    dropout_rate: float = 0.3
    initializer_type: str = "uniform"
    initializer_scale: float = 0.1
    shuffle_data_mode: int = 0
    random_seed: int = 2723
    max_train_length: int = MAX_TOKENS
    blackout: int = 0
    blackout_alpha: float = 0.4
    label_smoothing: float = 0.0
    embedding_dropout: float = 0.0
    weight_decay: float = 0.0
    lrate_zero_at: int = 0
    bpe_dropout: float = 0.0
