"""Matrix products: by cuBLAS, or for the few rows of one step by a kernel that also adds."""

from functools import cached_property
from typing import Any

from chainer.backends.cuda import cupy

from unkmt.ops.gpu.kernels import FLOAT32, SIZE, Kernel, row_major

FEW_ROWS = 64
ROWS, COLUMNS = 8, 32  # of a block's tile
SLICES = 32  # of the depth, each summed by its own threads


PRODUCT = Kernel(
    "product",
    [
        *("const float* a", "const float* b", "const float* start", "float* out"),
        *("Index a_row", "Index start_row", "Index out_row"),
        *("Index rows", "Index columns", "Index depth"),
    ],
    """
  __shared__ float parts[SLICES][ROWS][COLUMNS];
  const int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;
  const int rows = p.rows, columns = p.columns, depth = p.depth, a_row = p.a_row;
  for (int t = threadIdx.x; t < SLICES * COLUMNS; t += blockDim.x) {
    const int slice = t / COLUMNS, lane = t % COLUMNS;
    float sums[ROWS] = {};
#pragma unroll 2
    for (int k = 4 * slice; k < depth; k += 4 * SLICES) {
      // Past the edge, the last row and column are computed again, and not stored.
      const float* b = p.b + k * p.columns + min(left + lane, columns - 1);
      const float4 w = {b[0], b[p.columns], b[2 * p.columns], b[3 * p.columns]};
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        const float4 x = *(const float4*)(p.a + (min(top + r, rows - 1) * a_row + k));
        sums[r] += x.x * w.x + x.y * w.y + x.z * w.z + x.w * w.w;
      }
    }
    for (int r = 0; r < ROWS; r++) parts[slice][r][lane] = sums[r];
  }
  __syncthreads();
  for (int t = threadIdx.x; t < ROWS * COLUMNS; t += blockDim.x) {
    const int r = t / COLUMNS, lane = t % COLUMNS, row = top + r, column = left + lane;
    if (row >= rows || column >= columns) continue;
    float sum = 0;
    for (int slice = 0; slice < SLICES; slice++) sum += parts[slice][r][lane];
    p.out[row * p.out_row + column] = p.start ? sum + p.start[row * p.start_row + column] : sum;
  }""",
    f"const int ROWS = {ROWS}, COLUMNS = {COLUMNS}, SLICES = {SLICES};",
    SLICES * COLUMNS,
)


class Operand:
    """The right operand of `multiply`. The matrix must not change while this is in use."""

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape = matrix, matrix.shape

    @cached_property
    def address(self) -> int:
        self.by_rows = cupy.ascontiguousarray(self.matrix)
        return self.by_rows.data.ptr


def multiply(a: Any, b: Operand, start: Any = None, out: Any = None) -> Any:
    """`start + a @ b`. `start` may be one row for all, or be `out`. `a` may not be."""
    (rows, depth), (a_row, a_column), address = a.shape, a.strides, a.data.ptr
    shape = rows, (columns := b.shape[1])
    by_fours = a_column == SIZE and not (address | a_row | depth * SIZE) % (4 * SIZE)
    if not (0 < rows <= FEW_ROWS and by_fours and a.dtype == FLOAT32):
        if start is None and (out is None or out.flags.c_contiguous):
            return cupy.dot(a, b.matrix, out=out)
        return cupy.add(cupy.dot(a, b.matrix), 0 if start is None else start, out=out)
    if out is None:
        out, out_row = cupy.ndarray(shape, FLOAT32), columns
    elif out.shape == shape and row_major(out) is out:
        out_row = out.strides[0] // SIZE
    else:
        raise ValueError(f"the product needs row-major {shape}, not {out.shape}")
    to, given, start_row = out.data.ptr, 0, 0
    if start is out:
        given, start_row = to, out_row
    elif start is not None:
        start = row_major(start)
        if start.shape == shape:
            start_row = start.strides[0] // SIZE
        elif start.shape != shape[1:]:
            raise ValueError(f"{start.shape} cannot be added to a product of {shape}")
        given = start.data.ptr
    if depth != b.shape[0]:
        raise ValueError(f"the shapes of a product do not fit {a.shape} by {b.shape}")
    blocks = -(-columns // COLUMNS), -(-rows // ROWS)
    sizes = a_row // SIZE, start_row, out_row, rows, columns, depth
    PRODUCT.launch(blocks, SLICES * COLUMNS, address, b.address, given, to, *sizes)
    return out
