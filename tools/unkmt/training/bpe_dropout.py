"""BPE-dropout (Provilkov et al., 2020): the training text is segmented anew for every epoch."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from LSTMEncDecAttn import Source
from unkmt.errors import UserError
from unkmt.model.examples import Example
from unkmt.text import subwords
from unkmt.text.segmenters import BPE, load_segmenter
from unkmt.text.unseen.slots import RESERVED_TOKENS
from unkmt.text.vocabulary import UNK, Vocabulary
from unkmt.training.options import TrainingOptions

CHECKED_SENTENCES = 200
_WHOLE = frozenset(RESERVED_TOKENS)


@dataclass(frozen=True)
class Resegmenter:
    """For one side."""

    bpe: BPE
    vocabulary: Vocabulary

    @classmethod
    def load(
        cls, path: Path, vocabulary: Vocabulary, sentences: Sequence[Sequence[int]]
    ) -> Resegmenter:
        if not isinstance(bpe := load_segmenter(path), BPE):
            raise UserError(f"{path} segments into {bpe.kind}; BPE-dropout needs bpe")
        side = cls(bpe, vocabulary)
        known = [ids for ids in sentences[:CHECKED_SENTENCES] if UNK not in ids]
        if sum(side.sample(ids, 0) != ids for ids in known) > len(known) / 2:
            raise UserError(f"{path} is not the segmenter of this side's training text")
        return side

    def sample(self, ids: Sequence[int], dropout: float) -> Sequence[int]:
        tokens = []
        for word in subwords.words(self.vocabulary.decode(ids)):
            tokens += [word] if word in _WHOLE else self.bpe.segment_word(word, dropout)
        return self.vocabulary.encode(tokens)


def resampled(
    examples: Sequence[Example],
    source: Resegmenter | None,
    target: Resegmenter | None,
    options: TrainingOptions,
    epoch: int,
) -> list[Example]:
    """A function of the seed and the epoch, so that a run resumes exactly."""

    def sample(side: Resegmenter | None, ids: Sequence[int]) -> Sequence[int]:
        if side is None or UNK in ids:  # its text is lost
            return ids
        new = side.sample(ids, options.bpe_dropout)
        return new if 0 < len(new) <= options.max_train_length and UNK not in new else ids

    state = random.getstate()  # subword-nmt draws from the global generator
    random.seed(f"{options.random_seed} {epoch}")
    try:
        return [
            Example(Source(sample(source, words), tree), sample(target, translation))
            for (words, tree), translation in examples
        ]
    finally:
        random.setstate(state)
