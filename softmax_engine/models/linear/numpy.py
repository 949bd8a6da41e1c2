"""Linear regression with whole-array operations. The reference for every other rung.

X is (n_samples, n_features), theta is (n_features,), y is (n_samples,).
"""

from softmax_engine.problem import Array


def hypothesis(X: Array, theta: Array) -> Array:
    return X @ theta


def cost_from(h: Array, y: Array, theta: Array, l2: float) -> float:
    errors = h - y
    return float(errors @ errors / (2 * len(y)) + l2 / 2 * (theta @ theta))


def gradient_from(h: Array, X: Array, y: Array, theta: Array, l2: float) -> Array:
    return X.T @ (h - y) / len(y) + l2 * theta


def cost(X: Array, y: Array, theta: Array, l2: float) -> float:
    return cost_from(hypothesis(X, theta), y, theta, l2)


def gradient(X: Array, y: Array, theta: Array, l2: float) -> Array:
    return gradient_from(hypothesis(X, theta), X, y, theta, l2)


def cost_and_gradient(X: Array, y: Array, theta: Array, l2: float) -> tuple[float, Array]:
    h = hypothesis(X, theta)
    return cost_from(h, y, theta, l2), gradient_from(h, X, y, theta, l2)
