"""Linear regression."""

from softmax_engine.models.model import Model

MODEL = Model(
    name="linear",
    label="Linear regression",
    formulas={
        "hypothesis": r"h = X \theta",
        "cost": r"J = \frac{1}{2n} \sum_i (h_i - y_i)^2 + \frac{\lambda}{2} \sum \theta^2",
        "gradient": r"\nabla J = \frac{X^\top (h - y)}{n} + \lambda \theta",
    },
    has_temperature=False,
    error=lambda scores, y: float(((scores - y) ** 2).mean() ** 0.5),
    steepest_curvature=1.0,
    typical_curvature=lambda cost, n_classes: 1.0,
)
