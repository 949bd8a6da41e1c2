"""Softmax regression with a Python loop over the rows and NumPy within each row.

X is (n_samples, n_features), theta is (n_classes, n_features), y holds class numbers.
"""

import numpy as np

from softmax_engine.problem import Array


def log_probabilities(X: Array, theta: Array, tau: float) -> Array:
    log_p = np.empty((len(theta), len(X)))
    for i, x in enumerate(X):
        logits = theta @ x / tau  # (n_classes,)
        logits -= logits.max()  # so that exp cannot overflow
        log_p[:, i] = logits - np.log(np.exp(logits).sum())
    return log_p


def cost_from(log_p: Array, y: Array, theta: Array, l2: float) -> float:
    loss = 0.0
    for i, label in enumerate(y):
        loss -= log_p[label, i]
    return float(loss / len(y) + l2 / 2 * np.sum(theta**2))


def gradient_from(log_p: Array, X: Array, y: Array, theta: Array, l2: float, tau: float) -> Array:
    total = np.zeros(theta.shape)
    for i, x in enumerate(X):
        errors = np.exp(log_p[:, i])
        errors[y[i]] -= 1
        total += np.outer(errors, x)
    return total / (tau * len(y)) + l2 * theta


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
