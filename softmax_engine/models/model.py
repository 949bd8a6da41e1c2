"""What the engine needs to know about a model, whichever rung computes it."""

from collections.abc import Callable
from dataclasses import dataclass

from softmax_engine.problem import Array


@dataclass(frozen=True)
class Model:
    name: str
    label: str
    formulas: dict[str, str]  # LaTeX for each timed function; the first one predicts
    has_temperature: bool
    error: Callable[[Array, Array], float]  # (X @ theta.T, targets) -> how wrong, as users count it
    steepest_curvature: float  # the most that a row's loss can bend along its score
    typical_curvature: Callable[[float, int], float]  # the same on average, at (cost, n_classes)

    @property
    def functions(self) -> tuple[str, ...]:
        return tuple(self.formulas)

    def tau(self, temperature: float) -> float:
        """What the scores are divided by."""
        return temperature if self.has_temperature else 1.0

    def tau_arguments(self, temperature: float) -> tuple[float, ...]:
        """What the model's functions take last: tau, or nothing."""
        return (temperature,) if self.has_temperature else ()
