"""Where the network runs."""

import ctypes
import importlib.util
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import chainer
import numpy as np

from unkmt.errors import UserError, reported
from unkmt.ops import fixed_weights


def choose_gpu(encoder: int, decoder: int, host_embeddings: bool = False) -> int | None:
    """Make the GPU that the flags ask for the current one. None is the CPU."""
    if encoder < 0 and decoder < 0:
        return None
    if encoder < 0 or decoder < 0:
        raise UserError("give --gpu-enc and --gpu-dec both a GPU, or both -1 for the CPU")
    if not chainer.cuda.available and importlib.util.find_spec("cupy"):
        failure = chainer.cuda._resolution_error  # CuPy wraps the cause in a page of advice
        cause = " ".join(str(failure.__cause__ or failure).split())[:200]
        raise UserError(f"CuPy cannot load the CUDA libraries that a GPU needs ({cause})")
    if not chainer.cuda.available:
        raise UserError('a GPU needs CuPy: install it with pip install ".[cuda12]" (or cuda13)')
    try:
        count = chainer.cuda.cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise UserError(f"no GPU was found ({error})") from None
    if max(encoder, decoder) >= count:
        raise UserError(f"there is no GPU {max(encoder, decoder)}; this machine has {count}")
    if encoder != decoder or host_embeddings:
        print(f"note: the whole network runs on GPU {decoder}", file=sys.stderr)
    chainer.cuda.get_device_from_id(decoder).use()
    return decoder


def keep_freed_memory() -> None:
    """Stop glibc from returning each batch's arrays to the system, to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


@contextmanager
def computing(train: bool) -> Iterator[None]:
    """Chainer's switches for training or for inference, over one pass with the same weights.

    Callers test results for NaN themselves.
    """
    with (
        chainer.using_config("train", train),
        chainer.using_config("enable_backprop", train),
        chainer.using_config("type_check", False),
        np.errstate(all="ignore"),
        fixed_weights(),
    ):
        yield


if __name__ == "__main__":  # a recipe checks its --gpu before any other work
    with reported():
        choose_gpu(int(sys.argv[1]), int(sys.argv[1]))
