"""Softmax regression."""

from softmax_engine.models.model import Model

MODEL = Model(
    name="softmax",
    label="Softmax regression",
    formulas={
        "probabilities": r"p_{ji} = \frac{e^{\theta_j \cdot x_i / \tau}}"
        r"{\sum_l e^{\theta_l \cdot x_i / \tau}}",
        "cost": r"J = -\frac{1}{n} \sum_i \log p_{y_i i} + \frac{\lambda}{2} \sum \theta^2",
        "gradient": r"\nabla J = \frac{(p - \mathrm{onehot}(y))\,X}{\tau n} + \lambda \theta",
    },
    has_temperature=True,
    error=lambda scores, y: float((scores.argmax(axis=1) != y).mean()),
    steepest_curvature=0.5,
    # The mean of p (1 - p), which follows the cost as a fit grows confident.
    typical_curvature=lambda cost, n_classes: min(cost / 2, 0.5) / n_classes,
)
