"""Handing NumPy's arrays to kernels, which check nothing themselves."""

from ctypes import c_void_p
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unkmt.ops.cpu.code import SIZE

Floats: TypeAlias = NDArray[np.float32]
FLOAT32 = np.dtype(np.float32)


def address(array: NDArray[Any]) -> int:
    """`array.ctypes.data`, ten times as fast: NumPy's C interface fixes it as the first field."""
    return c_void_p.from_address(id(array) + object.__basicsize__).value or 0


def row_major(array: Floats) -> Floats:
    """The array, or a copy if the floats of a row are not adjacent. Rows may lie anywhere."""
    if array.dtype != FLOAT32:
        raise TypeError(f"a kernel takes float32, not {array.dtype}")
    return array if array.strides[-1] == SIZE or array.shape[-1] == 1 else array.copy()
