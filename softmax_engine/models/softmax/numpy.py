"""Softmax regression with whole-array operations. The reference for every other rung.

X is (n_samples, n_features), theta is (n_classes, n_features), y holds class numbers.
"""

import numpy as np

from softmax_engine.problem import Array


def log_probabilities(X: Array, theta: Array, tau: float) -> Array:
    logits = theta @ X.T / tau  # (n_classes, n_samples)
    logits -= logits.max(axis=0)  # so that exp cannot overflow
    return logits - np.log(np.exp(logits).sum(axis=0))


def cost_from(log_p: Array, y: Array, theta: Array, l2: float) -> float:
    loss = -log_p[y, np.arange(len(y))].mean()
    return float(loss + l2 / 2 * np.sum(theta**2))


def gradient_from(log_p: Array, X: Array, y: Array, theta: Array, l2: float, tau: float) -> Array:
    errors = np.exp(log_p)
    errors[y, np.arange(len(y))] -= 1
    return errors @ X / (tau * len(y)) + l2 * theta


def probabilities(X: Array, theta: Array, tau: float) -> Array:
    return np.exp(log_probabilities(X, theta, tau))


def cost(X: Array, y: Array, theta: Array, l2: float, tau: float) -> float:
    return cost_from(log_probabilities(X, theta, tau), y, theta, l2)


def gradient(X: Array, y: Array, theta: Array, l2: float, tau: float) -> Array:
    return gradient_from(log_probabilities(X, theta, tau), X, y, theta, l2, tau)


def cost_and_gradient(
    X: Array, y: Array, theta: Array, l2: float, tau: float
) -> tuple[float, Array]:
    log_p = log_probabilities(X, theta, tau)
    return cost_from(log_p, y, theta, l2), gradient_from(log_p, X, y, theta, l2, tau)
