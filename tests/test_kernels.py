"""The CPU's kernels against NumPy. They use raw addresses, so shapes and strides are random."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import chainer
import chainer.functions as F
import numpy as np
import pytest

from toy import DATA, SCRIPT, TRAINED, random_batch, random_model, training_flags
from unkmt import ops
from unkmt.ops import arrays, weight
from unkmt.ops.cpu import compiler, formulas, memory, products, rows, threads
from unkmt.system import cores

GUARD = 12345.0


@pytest.fixture(params=[(4, 32), (8, 16), (16, 32)], ids=["neon", "avx2", "avx512"])
def target(request):
    """Each instruction set's tiles. LLVM fits any vector to the processor at hand."""
    return compiler.processor()._replace(lanes=request.param[0], registers=request.param[1])


@cache
def pool_of(count):
    return threads.Pool(count)


def use_threads(monkeypatch, count):
    for module in formulas, products, rows, threads:
        monkeypatch.setattr(module, "pool", lambda: pool_of(count))


@pytest.fixture(autouse=True)
def _three_threads(monkeypatch):
    use_threads(monkeypatch, 3)


def size(rng, most):
    return int(most ** rng.random())


def view(rng, height, width, output=False):
    """Normal numbers amid guards: offset, padded, and unless an output, strided or transposed."""
    steps = [rng.choice([1, 1, 2, -1]), 1 if output else rng.choice([1, 1, 1, 2, -1])]
    turned = not output and rng.random() < 0.4
    shape = (width, height) if turned else (height, width)
    whole = np.full([2 * n + 5 for n in shape], GUARD if output else np.nan, np.float32)
    part = whole[1:-1, 1:-1][:: steps[0], :: steps[1]][: shape[0], : shape[1]]
    part[...] = rng.standard_normal(shape)
    return part.T if turned else part


def assert_guards_stand(output):
    assert (output.base == GUARD).sum() == output.base.size - output.size


def test_products(target):
    rng = np.random.default_rng(0)
    for _ in range(150):
        m, k, n = size(rng, 300), size(rng, 1200), size(rng, 300)
        a, b, out = view(rng, m, k), view(rng, k, n), view(rng, m, n, output=True)
        start = [None, out, view(rng, m, n), view(rng, 1, n)[0]][rng.integers(4)]
        expected = a.astype(float) @ b + (0 if start is None else start)
        assert products.multiply(a, products.Packed(b, target), start, out) is out
        np.testing.assert_allclose(out, expected, atol=1e-6 * k + 1e-6, equal_nan=False)
        assert_guards_stand(out)


def test_a_product_is_the_same_bits_in_parts_and_on_any_threads(monkeypatch):
    rng = np.random.default_rng(1)
    a, b = view(rng, 130, 700), view(rng, 700, 90)
    whole, parts = arrays.matmul(a, b), np.empty((130, 90), np.float32)
    for first in range(0, 700, 250):
        arrays.start_matmul(a[:, first : first + 250], b[first : first + 250], parts, first > 0)
    arrays.finish_matmuls(parts)
    assert (whole == parts).all()
    use_threads(monkeypatch, 1)
    assert (whole[5:6] == arrays.matmul(a[5:6], b)).all()


def mixture(xp, left, right, row, column, number, position, whole):
    odd = xp.where(position * whole < 0, left, -1)
    total = (left * row + column).sum(axis=1)
    return (
        xp.sqrt(xp.absolute(right)) / number,
        odd - 1 / number * right,
        total,
        (right - 9).max(axis=1),
    )


def test_formulas(target):
    rng = np.random.default_rng(2)
    for _ in range(100):
        m, n = size(rng, 700), size(rng, 150)
        both, row, column = view(rng, m, 2 * n), view(rng, 1, n)[0], view(rng, m, 1)
        out, per_row = view(rng, m, 2 * n, output=True), view(rng, m, 2, output=True)
        inputs = [both, row, column, 0.3, formulas.POSITIONS, np.int64(2**62 + 12345)]
        formulas.evaluate(mixture, (m, n), inputs, [out, *per_row.T], target)
        positions = np.arange(m * n).reshape(m, n)
        expected = mixture(np, both[:, :n], both[:, n:], row, column, 0.3, positions, inputs[-1])
        for found, wanted in zip([out[:, :n], out[:, n:], *per_row.T], expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-4, equal_nan=False)
        assert_guards_stand(out)
        assert_guards_stand(per_row)


def exp(xp, x):
    return [xp.exp(x)]


def tanh(xp, x):
    return [xp.tanh(x)]


@pytest.mark.parametrize("function", [exp, tanh])
def test_exp_and_tanh_are_within_three_units_in_the_last_place(function):
    bits = np.arange(0x00800000, np.float32(87).view(np.int32), 1009, dtype=np.int32)
    x = np.stack([bits.view(np.float32), -bits.view(np.float32)])
    (exact,) = function(np, x.astype(float))
    errors = abs(arrays.mapped(function, x) - exact) / np.spacing(abs(exact).astype(np.float32))
    assert errors.max() <= 3


def test_exp_and_tanh_at_the_ends():
    x = np.array([[0, 9.02, -1e30, np.inf, -np.inf, np.nan]], np.float32)
    np.testing.assert_array_equal(arrays.mapped(tanh, x)[0], [0, 1, -1, 1, -1, np.nan])
    np.testing.assert_array_equal(arrays.mapped(exp, x)[0, 2:], [0, np.inf, 0, np.nan])


def test_sums_of_rows(target):
    rng = np.random.default_rng(3)
    for _ in range(60):
        width = size(rng, 400)
        matrices = [view(rng, size(rng, 40), width) for _ in range(size(rng, 4))]
        stacked = np.concatenate(matrices)
        index = rng.integers(-len(stacked), len(stacked), size(rng, 500))
        bounds = np.sort(rng.integers(len(index) + 1, size=size(rng, 90) + 1))
        weights = view(rng, 1, len(index))[0] if rng.random() < 0.5 else None
        terms = stacked[index] * (1 if weights is None else weights[:, None])
        expected = [part.sum(axis=0) for part in np.split(terms, bounds)[1:-1]]
        found = rows.sums(matrices, index, bounds, weights, target)
        np.testing.assert_allclose(found, expected, atol=1e-3, equal_nan=False)


def test_products_with_memories(target):
    rng = np.random.default_rng(4)
    for _ in range(60):
        count, items, width, height = size(rng, 9), size(rng, 30), size(rng, 300), size(rng, 90)
        memories = view(rng, count * items, width).reshape(count, items, width)
        owners = rng.integers(count, size=height)
        for mixing, sums, given in (True, "ri,riw->rw", items), (False, "rw,riw->ri", width):
            x = view(rng, height, given)
            found = rows.memory_product(x, memories, owners, mixing, target)
            expected = np.einsum(sums, x, memories[owners])
            np.testing.assert_allclose(found, expected, atol=1e-3, equal_nan=False)


X = np.ones((3, 4), np.float32)


@pytest.mark.parametrize(
    "call",
    [
        lambda: arrays.matmul(X, X),
        lambda: arrays.matmul(X.astype(float), X.T),
        lambda: arrays.matmul(X, X.T, start=X),
        lambda: arrays.matmul(X, X.T, out=X.copy()),
        lambda: arrays.matmul(X.T, X, out=np.ones((4, 4), np.float32).T),
        lambda: arrays.mapped(arrays.plus, X, X[:2]),
        lambda: arrays.mapped(arrays.plus, X, X[:, :3]),
        lambda: arrays.mapped(arrays.plus, X, X.astype(float)),
        lambda: arrays.mapped(exp, X.T, out=X.copy().T),
        lambda: rows.sums([X], np.array([3]), np.array([0, 1])),
        lambda: rows.sums([X], np.array([2]), np.array([-1, 1])),
        lambda: rows.sums([X, X.T], np.array([2]), np.array([0, 1])),
        lambda: rows.memory_product(X, X[None], np.array([0, 0, 1]), False),
        lambda: rows.memory_product(X, X[None], np.array([0, 0, 0]), True),
    ],
)
def test_what_does_not_fit_never_reaches_a_kernel(call):
    with pytest.raises((ValueError, TypeError, IndexError)):
        call()


def test_address():
    for array in X, X[1:, 2:], X.T[::-1], np.arange(3):
        assert memory.address(array) == array.ctypes.data


@pytest.mark.parametrize(
    "other",
    [
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "", 4, 32),
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "", 16, 32),
    ],
)
def test_kernels_compile_for_other_processors(other):
    other = compiler.Processor(*other)
    machine = compiler.target_machine(other)
    modules = [products.product_code(other), products.packing_code(other), threads.help_code(2)]
    modules += [formulas.formula_code(tanh, [1], [1], other), rows.memory_code(False, other)]
    for module in modules:
        assert compiler.object_code(str(module), machine).startswith(b"\x7fELF")


def gradients(backward, **shape):
    model = random_model(**shape)
    parameters = ops.Parameters(model)
    with ops.fixed_weights():
        backward(F.sum(model.loss(*random_batch(0, size=40))[0]))
    parameters.gather()
    return parameters.gradients


@pytest.mark.parametrize("shape", [{}, {"attention": 2}, {"encoder": "forward+tree"}], ids=str)
def test_a_gradient_is_that_of_chainers_backward_in_float64(shape, monkeypatch):
    shape = {"embed": 21, "hidden": 21, "scale": 0.2} | shape
    monkeypatch.setattr(weight, "EARLY_ROWS", 50)
    monkeypatch.setattr(arrays, "LARGE", 100)
    found = gradients(ops.backward, **shape)
    with chainer.using_config("dtype", "float64"):
        exact = gradients(chainer.Variable.backward, **shape)
    np.testing.assert_allclose(found, exact, atol=1e-5 * abs(exact).max())
    use_threads(monkeypatch, 1)
    assert (gradients(ops.backward, **shape) == found).all()
    monkeypatch.setattr(arrays, "OWN_PRODUCTS", False)  # as with Apple's Accelerate
    np.testing.assert_allclose(
        gradients(ops.backward, **shape), exact, atol=1e-5 * abs(exact).max()
    )


def test_a_weight_that_changes_between_passes_is_packed_again():
    w, x = ops.Weight(2, 4), chainer.Variable(X)
    for value in 1, 2, 3:
        w.array[:] = value
        with ops.fixed_weights():
            assert [ops.linear([x], w).array[0, 0] for _ in range(3)] == [4 * value] * 3
        w.array[:] = -value
        assert ops.linear([x], w).array[0, 0] == -4 * value


def square(seed):
    a = np.random.default_rng(seed).standard_normal((200, 200), np.float32)
    return all(np.allclose(arrays.matmul(a, a), a @ a, atol=1e-3) for _ in range(20))


def test_callers_on_several_threads():
    with ThreadPoolExecutor(4) as executor:
        assert all(executor.map(square, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    threads.pool.cache_clear()
    assert square(0)
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(square, [1]).get(60)
    threads.pool.cache_clear()


def run(flags, **environment):
    command = [sys.executable, SCRIPT, *map(str, flags)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)


def test_compiled_code_is_cached_and_the_cache_may_be_damaged_or_unwritable(tmp_path):
    flags = ["-T", "test", *TRAINED, "--enc-data-file", DATA / "test.en"]
    expected = (DATA.parent / "thesis/beam1.txt").read_bytes()
    assert run(flags, XDG_CACHE_HOME=str(tmp_path)).stdout == expected
    damaged, *files = sorted((tmp_path / "unkmt/kernels").iterdir())
    good, times = damaged.read_bytes(), [file.stat().st_mtime_ns for file in files]
    damaged.write_bytes(good[:-100])
    assert run(flags, XDG_CACHE_HOME=str(tmp_path)).stdout == expected
    assert damaged.read_bytes() == good
    assert files and [file.stat().st_mtime_ns for file in files] == times
    assert run(flags, XDG_CACHE_HOME=str(damaged)).stdout == expected  # a file, so no folder


def test_training_gives_the_same_bytes_on_any_number_of_threads(tmp_path):
    for count in "12":
        flags = training_flags(tmp_path / count, "-H", 48, "-B", 64, "-E", 1, text="train")
        run(flags, OPENBLAS_NUM_THREADS=count)
    assert (tmp_path / "1.epoch1").read_bytes() == (tmp_path / "2.epoch1").read_bytes()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
    ],
)
def test_a_containers_quota_limits_the_cores(files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cores.usable_cores(tmp_path) == expected
