"""Gradient descent on packed data, in float32 for as long as float32 gives float64's answer."""

import numpy as np

from softmax_engine.descent import Descent
from softmax_engine.kernels.packed import Packed
from softmax_engine.kernels.row_space import RowSpace
from softmax_engine.kernels.sweep import FusedSweep, descend_alone
from softmax_engine.problem import Array, Problem

_ROUNDING_OF_A_COST = 1e-6


class SoftmaxDescent(Descent):
    def __init__(
        self,
        problem: Problem,
        theta: Array,
        learning_rate: float,
        steps: int,
        l2: float,
        tau: float,
    ) -> None:
        self._space = RowSpace(problem, theta, steps)
        self._X = Packed(self._space.problem)
        objective = (self._X.arrange_labels(problem.targets), l2, tau)
        super().__init__(self._evaluate, objective, self._space.theta, learning_rate, steps)
        self._began_in_float32 = self._X.precision is np.float32
        self.note = self._space.note

    @property
    def precision(self) -> str:
        return np.dtype(self._X.precision).name

    def _evaluate(self, objective: tuple[Array, float, float], theta: Array, out: Array) -> float:
        y, l2, tau = objective
        return self._X.evaluate(y, theta, l2, tau, out)

    def run(self, costs: Array) -> int:
        sweep = self._X.sweep
        if isinstance(sweep, FusedSweep) and sweep.n_threads == 1:
            objective = (sweep.work, *self.objective)
            return descend_alone(objective, self.theta, self.gradient, self.learning_rate, costs)
        return super().run(costs)

    def advance(self, at_most: int) -> None:
        first = max(0, self.n_costs - 1)
        super().advance(at_most)
        if not self._began_in_float32:
            return
        recent = self.costs[first : self.n_costs]
        # A cost that rises means steps that overshoot, and those magnify every earlier rounding.
        if self.overflowed or (recent[1:] > recent[:-1] * (1 + _ROUNDING_OF_A_COST)).any():
            self._X.use_float64()
            self._began_in_float32 = self.overflowed = False
            self.theta[:], self.gradient[:], self.n_costs = self._space.theta, 0, 0
            self.note += (
                " Started again in float64, because these settings would magnify float32's"
                " rounding. Both attempts are on the clock."
            )

    def weights(self) -> Array:
        return self._space.original_weights(self.theta)
