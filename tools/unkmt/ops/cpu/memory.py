"""Handing NumPy's arrays to kernels, which check nothing themselves."""

from ctypes import c_int64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unkmt.ops.cpu.code import SIZE

type Floats = NDArray[np.float32]
FLOAT32 = np.dtype(np.float32)

_HEADER, _read_pointer = object.__basicsize__, c_int64.from_address


def address(array: NDArray[Any]) -> int:
    """`array.ctypes.data`, ten times as fast: NumPy's C interface fixes it as the first field."""
    return _read_pointer(id(array) + _HEADER).value


def row_major(array: Floats) -> Floats:
    """The array, or a copy if the floats of a row are not adjacent. Rows may lie anywhere."""
    if array.dtype != FLOAT32:
        raise TypeError(f"a kernel takes float32, not {array.dtype}")
    return array if array.strides[-1] == SIZE or array.shape[-1] == 1 else array.copy()
