"""Kernels over chosen rows of a matrix, as in `cpu.rows`, and one that joins matrices."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from chainer.backends.cuda import cupy
from numpy.typing import NDArray

from unkmt.ops.gpu.kernels import FLOAT32, SIZE, Kernel, blocks_for, row_major, threads_for

SUMS = Kernel(
    "sums",
    ["const Index* bounds", "float** sources", "const float* weights", "float* out", "Index width"],
    """
  const Index row = blockIdx.x;
  EACH_COLUMN(p.width) {
    float sum = 0;
    for (Index e = p.bounds[row]; e < p.bounds[row + 1]; e++)
      sum += p.sources[e][column] * (p.weights ? p.weights[e] : 1);
    p.out[row * p.width + column] = sum;
  }""",
)

_MEMORY_FIELDS = [
    *("const float* memories", "const Index* owners", "const float* x", "float* out"),
    *("Index x_row", "Index items", "Index width"),
]
_OWN_MEMORY = """
  const Index row = blockIdx.x;
  const float* x = p.x + row * p.x_row;
  const float* memory = p.memories + (p.owners ? p.owners[row] : row) * p.items * p.width;"""
MIX = Kernel(
    "mix",
    _MEMORY_FIELDS,
    _OWN_MEMORY
    + """
  EACH_COLUMN(p.width) {
    float sum = 0;
    for (Index i = 0; i < p.items; i++) sum += x[i] * memory[i * p.width + column];
    p.out[row * p.width + column] = sum;
  }""",
)
DOTS = Kernel(
    "dots",
    _MEMORY_FIELDS,
    _OWN_MEMORY
    + """
  for (Index i = blockIdx.y; i < p.items; i += gridDim.y) {
    float sum = 0;
    for (Index k = threadIdx.x; k < p.width; k += blockDim.x) sum += x[k] * memory[i * p.width + k];
    sum = across<plus>(sum);
    if (!threadIdx.x) p.out[row * p.items + i] = sum;
  }""",
)

MOST_COPIES = 64  # in a launch, whose arguments may take 4 KB


@cache
def copies_kernel(count: int) -> Kernel:
    return Kernel(
        "copies",
        ["Index out_row", f"Index copies[{5 * count}]"],
        """
  const Index i = 5 * blockIdx.z, row = blockIdx.x, rows = p.copies[i + 3], width = p.copies[i + 4];
  const float* from = (const float*)p.copies[i] + row * p.copies[i + 1];
  float* to = (float*)p.copies[i + 2] + row * p.out_row;
  if (row < rows) EACH_COLUMN(width) to[column] = from[column];""",
    )


def joined(matrices: Sequence[Any], axis: int) -> Any:
    """`concatenate`."""
    matrices = [row_major(x) for x in matrices]
    shapes = [x.shape for x in matrices]
    heights, widths = zip(*shapes, strict=True)
    (common,) = set(heights if axis else widths)
    shape = (common, sum(widths)) if axis else (sum(heights), common)
    out = cupy.ndarray(shape, FLOAT32)
    to, step = out.data.ptr, SIZE if axis else SIZE * common
    fields: list[int] = []
    for x, size in zip(matrices, shapes, strict=True):
        fields += x.data.ptr, x.strides[0] // SIZE, to, *size
        to += step * size[axis]
    blocks, threads = blocks_for(max(heights), widest := max(widths)), threads_for(widest)
    for first in range(0, len(matrices), MOST_COPIES):
        count = min(len(matrices) - first, MOST_COPIES)
        room = 4 if count <= 4 else MOST_COPIES
        copies = fields[5 * first : 5 * (first + count)] + [0] * (5 * (room - count))
        copies_kernel(room).launch((*blocks, count), threads, shape[1], *copies)
    return out


def sums(
    matrices: Sequence[Any], index: NDArray[np.intp], bounds: NDArray[np.intp], weights: Any = None
) -> Any:
    """As `cpu.rows.sums`. Only `index` and `bounds` are on the host."""
    x = row_major(matrices[0]) if len(matrices) == 1 else joined(matrices, 0)
    sources = (np.arange(len(x), dtype=np.int64) * x.strides[0] + x.data.ptr)[index.ravel()]
    if bounds.min() < 0 or bounds.max() > len(sources):
        raise IndexError("a sum's bounds lie outside the index")
    if weights is not None:
        weights = row_major(weights.reshape(len(sources)))
    numbers = cupy.asarray(np.concatenate([bounds, sources], dtype=np.int64))  # one copy
    out = cupy.ndarray((len(bounds) - 1, width := x.shape[1]), FLOAT32)
    first, scales = numbers.data.ptr, 0 if weights is None else weights.data.ptr
    fields = first, first + 8 * len(bounds), scales, out.data.ptr, width
    SUMS.launch(blocks_for(*out.shape), threads_for(width), *fields)
    return out


def memory_product(x: Any, memories: Any, owners: NDArray[np.intp] | None, mixing: bool) -> Any:
    """As `cpu.rows.memory_product`. Without `owners`, row r reads memory r."""
    x, memories = row_major(x), cupy.ascontiguousarray(memories)
    (count, items, width), (rows, given) = memories.shape, x.shape
    if owners is None:
        fits = rows <= count
    else:
        fits = len(owners) == rows and 0 <= owners.min() <= owners.max() < count
    if not fits or given != (items if mixing else width):
        raise ValueError(f"{x.shape} and its owners do not fit {memories.shape}")
    chosen = None if owners is None else cupy.asarray(owners, np.int64)
    out = cupy.ndarray((rows, width if mixing else items), FLOAT32)
    kernel, blocks = (MIX, blocks_for(rows, width)) if mixing else (DOTS, (rows, min(items, 64)))
    addresses = (
        memories.data.ptr,
        0 if chosen is None else chosen.data.ptr,
        x.data.ptr,
        out.data.ptr,
    )
    kernel.launch(blocks, threads_for(width), *addresses, x.strides[0] // SIZE, items, width)
    return out
