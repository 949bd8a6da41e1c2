"""Linear regression with a Python loop over the rows and NumPy within each row.

X is (n_samples, n_features), theta is (n_features,), y is (n_samples,).
"""

import numpy as np

from softmax_engine.problem import Array


def hypothesis(X: Array, theta: Array) -> Array:
    h = np.empty(len(X))
    for i, x in enumerate(X):
        h[i] = x.dot(theta)
    return h


def cost_from(h: Array, y: Array, theta: Array, l2: float) -> float:
    total = 0.0
    for predicted, actual in zip(h, y):
        total += (predicted - actual) ** 2
    return float(total / (2 * len(y)) + l2 / 2 * (theta @ theta))


def gradient_from(h: Array, X: Array, y: Array, theta: Array, l2: float) -> Array:
    total = np.zeros(len(theta))
    for x, predicted, actual in zip(X, h, y):
        total += (predicted - actual) * x
    return total / len(y) + l2 * theta


def cost(X: Array, y: Array, theta: Array, l2: float) -> float:
    return cost_from(hypothesis(X, theta), y, theta, l2)


def gradient(X: Array, y: Array, theta: Array, l2: float) -> Array:
    return gradient_from(hypothesis(X, theta), X, y, theta, l2)


def cost_and_gradient(X: Array, y: Array, theta: Array, l2: float) -> tuple[float, Array]:
    h = hypothesis(X, theta)
    return cost_from(h, y, theta, l2), gradient_from(h, X, y, theta, l2)
