"""With fewer rows than features, gradient descent can run on a smaller, equivalent problem.

From zeros, the weights stay combinations of the rows. Rotating the features so that the rows use
only the first n axes changes no logit and no penalty, and leaves n features instead of d.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from softmax_engine.problem import Array, Features, Problem

_VALUES_A_BLOCK = 2_000_000


def _pays_off(problem: Problem, steps: int) -> bool:
    """Compares rough costs, in float32 multiplications, with and without the rotation."""
    features = problem.features
    n, d = features.n_samples, features.n_features
    stored = 30 * features.values.nnz if features.is_sparse else n * d
    n_classes = max(8, problem.n_classes or 1)  # fewer are no faster: memory sets the pace
    saved = steps * n_classes * (2 * (stored - n * n) + 400 * (d - n))
    gram = stored * stored / d if features.is_sparse else 1.5 * n * n * d + 100 * n * d
    return 1.5 * n < d and saved > gram + 40 * n**3


class RowSpace:
    """The problem and starting weights to descend on: rotated if that pays, else as given."""

    def __init__(self, problem: Problem, theta: Array, steps: int) -> None:
        self._features = problem.features
        self._row_mix: Array | None = None
        self.problem, self.theta, self.note = problem, theta, ""
        if _pays_off(problem, steps) and not theta.any():
            self._rotate()

    def _rotate(self) -> None:
        gram = np.zeros((self._features.n_samples,) * 2)
        for block in self._column_blocks():
            product = block @ block.T
            gram += product.toarray() if self._features.is_sparse else product
        if not 0 < gram.trace() < np.inf:
            return
        variances, axes = np.linalg.eigh(gram)
        real = variances > variances[-1] * np.finfo(np.float64).eps
        axes, lengths = axes[:, real], np.sqrt(variances[real])
        self._row_mix = (axes / lengths).T
        rotated = Features(np.ascontiguousarray(axes * lengths), self._features.divisor)
        self.problem = replace(self.problem, features=rotated)
        self.theta = np.zeros(self.problem.weights_shape)
        self.note = (
            "Gains by algebra: with fewer rows than features it forms XX' once, on the clock,"
            " and takes the same steps in the smaller space that the rows span."
        )

    def _column_blocks(self) -> Iterator[Any]:
        values = self._features.values
        if self._features.is_sparse:
            yield values.astype(np.float64)
            return
        step = max(256, _VALUES_A_BLOCK // len(values))
        for start in range(0, values.shape[1], step):
            yield values[:, start : start + step].astype(np.float64)

    def original_weights(self, theta: Array) -> Array:
        if self._row_mix is None:
            return theta
        mix = theta[..., 1:] @ self._row_mix
        blocks = (mix @ block for block in self._column_blocks())
        return np.concatenate([theta[..., :1], *blocks], axis=-1)
