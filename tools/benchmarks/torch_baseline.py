"""The thesis's network and update in idiomatic PyTorch: a yardstick, run by the peers' Python.

It has the same layers, batches, loss, clipping and optimiser, so sentences a second compare.
"""

import argparse
import collections
import random
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

BOS, EOS, PAD = 1, 2, -1
LAYERS, DROPOUT = 2, 0.3

Batch = tuple[Tensor, Tensor]  # (time, batch) each
State = list[tuple[Tensor, Tensor]]


class Network(nn.Module):
    def __init__(self, source_words: int, target_words: int, size: int) -> None:
        super().__init__()
        self.source_embed = nn.Embedding(source_words, size)
        self.target_embed = nn.Embedding(target_words, size)
        self.forward_lstm = nn.LSTM(size, size, LAYERS, dropout=DROPOUT)
        self.backward_lstm = nn.LSTM(size, size, LAYERS, dropout=DROPOUT)
        self.cells = nn.ModuleList(
            nn.LSTMCell(size if i else 2 * size, size) for i in range(LAYERS)
        )
        self.query = nn.Linear(size, size, bias=False)
        self.combine = nn.Linear(2 * size, size, bias=False)
        self.output = nn.Linear(size, target_words)
        self.dropout = nn.Dropout(DROPOUT)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)

    def step(
        self, word: Tensor, feed: Tensor, state: State, memory: Tensor
    ) -> tuple[Tensor, State]:
        x, following = torch.cat([feed, word], 1), []
        for i, cell in enumerate(self.cells):
            x, c = cell(self.dropout(x) if i else x, state[i])
            following.append((x, c))
        weights = torch.bmm(memory, self.query(x)[:, :, None]).softmax(1)
        context = torch.bmm(weights.transpose(1, 2), memory)[:, 0]
        return self.combine(torch.cat([x, context], 1)).tanh(), following

    def loss(self, feeds: Tensor, wanted: Tensor) -> Tensor:
        return nn.functional.cross_entropy(
            self.output(self.dropout(feeds)), wanted, reduction="sum"
        )

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        embedded = self.source_embed(source)
        ahead, (h_ahead, c_ahead) = self.forward_lstm(embedded)
        behind, (h_behind, c_behind) = self.backward_lstm(embedded.flip(0))
        memory = (ahead + behind.flip(0)).transpose(0, 1).contiguous()
        state = list(zip(h_ahead + h_behind, c_ahead + c_behind, strict=True))
        feed, feeds = torch.zeros_like(ahead[0]), []
        for word in self.target_embed(target[:-1].clamp(min=0)):
            feed, state = self.step(word, feed, state, memory)
            feeds.append(feed)
        real = target[1:] != PAD
        return self.loss(torch.stack(feeds)[real], target[1:][real]) / source.shape[1]


def read_ids(corpus: Path, vocabulary: Path) -> tuple[list[list[int]], int]:
    with vocabulary.open(encoding="utf-8") as lines:
        ids = {line.split("\t")[0]: i for i, line in enumerate(lines, 3)}
    with corpus.open(encoding="utf-8") as lines:
        return [[ids.get(word, 0) for word in line.split()] for line in lines], len(ids) + 3


def make_batches(sources: list[list[int]], targets: list[list[int]], size: int) -> list[Batch]:
    by_length = collections.defaultdict(list)
    for source, target in zip(sources, targets, strict=True):
        by_length[len(source)].append((source, torch.tensor([BOS, *target, EOS])))
    batches = []
    for pairs in by_length.values():
        random.shuffle(pairs)
        for start in range(0, len(pairs), size):
            words, wanted = zip(*pairs[start : start + size], strict=True)
            padded = nn.utils.rnn.pad_sequence(wanted, padding_value=PAD)
            batches.append((torch.tensor(words).T.contiguous(), padded))
    random.shuffle(batches)
    return batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "enc-data-file", "dec-data-file", "enc-vocab-file", "dec-vocab-file":
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--compile", action="store_true", help="the decoder's step and the loss")
    args = parser.parse_args()

    random.seed(0)
    sources, source_words = read_ids(args.enc_data_file, args.enc_vocab_file)
    targets, target_words = read_ids(args.dec_data_file, args.dec_vocab_file)
    batches = make_batches(sources, targets, args.batch_size)
    network = Network(source_words, target_words, args.size).to(args.device)
    optimizer = torch.optim.SGD(network.parameters(), lr=1.0)

    def train(some: Sequence[Batch]) -> float:
        for source, target in some:
            optimizer.zero_grad()
            loss = network(source.to(args.device), target.to(args.device))
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
        return loss.item()  # waits for the device

    if args.compile:  # nn.LSTM is one fused call already, and the whole loop has no fixed length
        for name in "step", "loss":
            setattr(network, name, torch.compile(getattr(network, name), dynamic=True))
    train(batches[: 4 if args.compile else 2])
    torch.compiler.set_stance("eager_on_recompile")  # so that no compilation is timed
    start = time.perf_counter()
    train(batches)
    print(f"{len(sources) / (time.perf_counter() - start):.1f} sentences/s")


if __name__ == "__main__":
    main()
