"""Coarse Chainer functions, each written once against `xp`. They know nothing of translation.

They mix freely with ordinary Chainer functions. Their weights' gradients are formed after the
backward pass, in one product per weight: when `grad` is read, or by `Parameters.gather`.
"""

from unkmt.ops.arrays import Array, Index
from unkmt.ops.attention import Owners, Shared, attend, dot_scores, weighted_read
from unkmt.ops.dense import dropout, embed, gather, head, linear, seed_dropout, split, stack
from unkmt.ops.graph import backward
from unkmt.ops.losses import BlackOut, log_softmax, softmax_loss
from unkmt.ops.lstm import LSTMState, lstm_layer, lstm_step, tree_lstm
from unkmt.ops.packing import Forest, Packing
from unkmt.ops.parameters import Parameters
from unkmt.ops.weight import Weight, blank_weights, fixed_weights

__all__ = [
    "Array",
    "BlackOut",
    "Forest",
    "Index",
    "LSTMState",
    "Owners",
    "Packing",
    "Parameters",
    "Shared",
    "Weight",
    "attend",
    "backward",
    "blank_weights",
    "dot_scores",
    "dropout",
    "embed",
    "fixed_weights",
    "gather",
    "head",
    "linear",
    "log_softmax",
    "lstm_layer",
    "lstm_step",
    "seed_dropout",
    "softmax_loss",
    "split",
    "stack",
    "tree_lstm",
    "weighted_read",
]
