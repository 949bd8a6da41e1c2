"""Least squares in one pass: a row's residual is used while the row is still in cache."""

from collections.abc import Callable

import numpy as np

from softmax_engine.kernels.arguments import for_numba
from softmax_engine.kernels.jit import helper, kernel
from softmax_engine.kernels.sparse_rows import SparseRows, pack_sparse_rows
from softmax_engine.kernels.threads import claim, run_on_threads, threads_for
from softmax_engine.problem import Array, Features

_MOST_CHUNKS = 32
_ROWS_AT_ONCE = 4  # they share each load of the weights and each store of the gradient


@helper
def _four_rows(values: Array, first: int, end: int) -> tuple[Array, Array, Array, Array]:
    """Past the end, the last row stands in."""
    last = end - 1
    return (
        values[first],
        values[min(first + 1, last)],
        values[min(first + 2, last)],
        values[min(first + 3, last)],
    )


@kernel
def _sweep_dense(
    _thread: int,
    counter: Array,
    values: Array,
    bounds: Array,
    theta: Array,
    residuals: Array,
    sums: Array,
) -> None:
    """residuals += X @ theta. Unless `sums` has no columns, sums[chunk] += residuals @ X."""
    weights = theta[1:]
    for chunk in range(len(sums)):
        if not claim(counter, chunk):
            continue
        slopes, end = sums[chunk], bounds[chunk + 1]
        for first in range(bounds[chunk], end, _ROWS_AT_ONCE):
            a, b, c, d = _four_rows(values, first, end)
            ra = rb = rc = rd = theta[0]
            for j in range(len(weights)):
                ra, rb = ra + a[j] * weights[j], rb + b[j] * weights[j]
                rc, rd = rc + c[j] * weights[j], rd + d[j] * weights[j]
            ra, rb = _add(residuals, first, end, ra), _add(residuals, first + 1, end, rb)
            rc, rd = _add(residuals, first + 2, end, rc), _add(residuals, first + 3, end, rd)
            for j in range(len(slopes)):
                slopes[j] += ra * a[j] + rb * b[j] + rc * c[j] + rd * d[j]


@helper
def _add(residuals: Array, row: int, end: int, score: float) -> float:
    if row >= end:
        return 0.0
    residuals[row] += score
    return float(residuals[row])


@kernel
def _sweep_sparse(
    _thread: int,
    counter: Array,
    rows: SparseRows,
    bounds: Array,
    theta: Array,
    residuals: Array,
    sums: Array,
) -> None:
    for chunk in range(len(sums)):
        if not claim(counter, chunk):
            continue
        for row in range(bounds[chunk], bounds[chunk + 1]):
            score = theta[0]
            for i in range(rows.starts[row], rows.starts[row + 1]):
                score += rows.values[i] * theta[rows.features[i] + 1]
            residuals[row] += score
            if sums.shape[1]:
                for i in range(rows.starts[row], rows.starts[row + 1]):
                    sums[chunk, rows.features[i]] += residuals[row] * rows.values[i]


@kernel
def sum_and_squares(vector: Array) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(vector)):
        total, squares = total + vector[i], squares + vector[i] * vector[i]
    return total, squares


class Rows:
    """A regression problem's features, read where they lie whenever their order allows."""

    def __init__(self, features: Features) -> None:
        self.features = features
        self._sweep: Callable[..., None]
        self._layout: SparseRows | Array
        if features.is_sparse:
            self._sweep, self._layout = _sweep_sparse, pack_sparse_rows(features.values, float)[0]
        else:
            self._sweep = _sweep_dense
            self._layout = np.ascontiguousarray(for_numba(features.values))
        n_values = features.values.size
        # Fixed by the data alone, so that the result never depends on the cores.
        worth_its_sums = max(2, n_values // (100 * (1 + features.n_features)) // 2 * 2)
        n_chunks = min(_MOST_CHUNKS, 1 + n_values // 200_000, worth_its_sums)
        self._bounds = np.arange(n_chunks + 1) * features.n_samples // n_chunks
        self._n_threads = min(n_chunks, threads_for(n_values))

    def add_scores(self, theta: Array, residuals: Array, with_sums: bool = False) -> Array:
        """residuals += X @ theta. Returns residuals @ X without the ones, if asked for it."""
        scaled = theta / self.features.divisor
        scaled[0] = theta[0]
        sums = np.zeros((len(self._bounds) - 1, with_sums * self.features.n_features))
        arguments = (self._layout, self._bounds, scaled, residuals, sums)
        run_on_threads(self._n_threads, self._sweep, *arguments)
        return np.asarray(sums.sum(axis=0) / self.features.divisor)

    def evaluate(self, y: Array, theta: Array, l2: float, gradient: Array | None) -> float:
        """The cost. Also fills in the gradient, if given one."""
        residuals = -y
        sums = self.add_scores(theta, residuals, gradient is not None)
        total, squares = sum_and_squares(residuals)
        if gradient is not None:
            gradient[0], gradient[1:] = total, sums
            gradient /= len(y)
            gradient += l2 * theta
        return squares / (2 * len(y)) + l2 / 2 * sum_and_squares(theta)[1]
