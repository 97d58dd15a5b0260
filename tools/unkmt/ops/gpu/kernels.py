"""From the body of a CUDA function to its launch, with all the arguments in one struct.

CuPy converts each argument on its own, which for a dozen takes longer than the launch.
Every body strides by `blockDim.x`, so a block of one thread computes the same: tests rely on that.
"""

import struct
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from chainer.backends.cuda import cupy

SIZE = 4  # of a float
FLOAT32 = np.dtype(np.float32)
THREADS = 256

SHARED_CODE = f"""
typedef long long Index;
#define EACH_COLUMN(width) for (Index column = blockIdx.y * blockDim.x + threadIdx.x; \\
                                column < (width); column += gridDim.y * blockDim.x)
__device__ float plus(float a, float b) {{ return a + b; }}
__device__ float larger(float a, float b) {{ return fmaxf(a, b); }}

// Combines a number from each thread of the block, in a fixed order.
template <float combine(float, float)> __device__ float across(float own) {{
  __shared__ float all[{THREADS}];
  all[threadIdx.x] = own;
  for (int half = blockDim.x / 2; half; half /= 2) {{
    __syncthreads();
    if (threadIdx.x < half) all[threadIdx.x] = combine(all[threadIdx.x], all[threadIdx.x + half]);
  }}
  __syncthreads();
  own = all[0];
  __syncthreads();
  return own;
}}
"""


class _Struct(np.ndarray):
    __array_interface__: Any = None  # kept, as NumPy would build it anew for each launch


class _Buffer(threading.local):
    """A launch copies its arguments from here. CuPy passes a host array of size 1 by value."""

    def __init__(self, size: int) -> None:
        self.bytes = bytearray(size)
        plain = np.frombuffer(self.bytes, f"V{size}")
        self.arguments = (plain.view(_Struct),)
        self.arguments[0].__array_interface__ = plain.__array_interface__


class Kernel:
    """`fields` are declarations in C, each a `float` or 8 bytes wide. The body reads `p.name`."""

    def __init__(
        self,
        name: str,
        fields: Sequence[str],
        body: str,
        more_code: str = "",
        threads: int = THREADS,
    ) -> None:
        self.name = name
        self.source = (
            f"{SHARED_CODE}{more_code}\n"
            f"struct Arguments {{ {''.join(f'alignas(8) {field}; ' for field in fields)}}};\n"
            f'extern "C" __global__ void __launch_bounds__({threads})\n'
            f"{name}(const Arguments p) {{\n{body}\n}}\n"
        )
        packer = struct.Struct("".join(map(_format, fields)))
        self.pack_into, self.buffer = packer.pack_into, _Buffer(packer.size)

    @cached_property
    def function(self) -> Any:
        return cupy.RawKernel(self.source, self.name)

    def launch(self, blocks: tuple[int, ...], threads: int, *fields: Any) -> None:
        self.pack_into(self.buffer.bytes, 0, *fields)
        self.function(blocks, (threads,), self.buffer.arguments)


def _format(field: str) -> str:
    return "f4x" if field.startswith("float ") else "q" * int(field.partition("[")[2][:-1] or 1)


def threads_for(width: int) -> int:
    """A power of two, for `across`."""
    return min(THREADS, max(32, 1 << (width - 1).bit_length()))


def blocks_for(rows: int, width: int) -> tuple[int, int]:
    """For `EACH_COLUMN` of row `blockIdx.x`."""
    return rows, min(-(-width // THREADS), 64)


def row_major(array: Any) -> Any:
    """The array, or a copy if the floats of a row are not adjacent. Rows may lie anywhere."""
    if array.dtype != FLOAT32:
        raise TypeError(f"a kernel takes float32, not {array.dtype}")
    return array if array.strides[-1] == SIZE else array.copy()
