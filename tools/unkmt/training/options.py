"""What decides a training run's result, besides its data and its network."""

from dataclasses import dataclass

from unkmt.text.lines import MAX_TOKENS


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
