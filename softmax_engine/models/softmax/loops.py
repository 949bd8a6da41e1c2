"""Softmax regression with lists, `for` and `math`: one number at a time.

X is (n_samples, n_features), theta is (n_classes, n_features), y holds class numbers.
"""

import math

Matrix = list[list[float]]


def log_probabilities(X: Matrix, theta: Matrix, tau: float) -> Matrix:
    log_p: Matrix = [[] for _ in theta]  # (n_classes, n_samples)
    for x in X:
        logits = []
        for weights in theta:
            score = 0.0
            for weight, value in zip(weights, x):
                score += weight * value
            logits.append(score / tau)
        largest = max(logits)  # subtracted so that exp cannot overflow
        log_total = math.log(sum(math.exp(logit - largest) for logit in logits))
        for row, logit in zip(log_p, logits):
            row.append(logit - largest - log_total)
    return log_p


def cost_from(log_p: Matrix, y: list[int], theta: Matrix, l2: float) -> float:
    loss = -sum(log_p[label][i] for i, label in enumerate(y))
    return loss / len(y) + l2 / 2 * sum(w * w for weights in theta for w in weights)


def gradient_from(
    log_p: Matrix, X: Matrix, y: list[int], theta: Matrix, l2: float, tau: float
) -> Matrix:
    slopes = [[l2 * weight for weight in weights] for weights in theta]
    for i, x in enumerate(X):
        for j, row in enumerate(slopes):
            error = (math.exp(log_p[j][i]) - (y[i] == j)) / (tau * len(y))
            for feature, value in enumerate(x):
                row[feature] += error * value
    return slopes


def probabilities(X: Matrix, theta: Matrix, tau: float) -> Matrix:
    return [[math.exp(value) for value in row] for row in log_probabilities(X, theta, tau)]


def cost(X: Matrix, y: list[int], theta: Matrix, l2: float, tau: float) -> float:
    return cost_from(log_probabilities(X, theta, tau), y, theta, l2)


def gradient(X: Matrix, y: list[int], theta: Matrix, l2: float, tau: float) -> Matrix:
    return gradient_from(log_probabilities(X, theta, tau), X, y, theta, l2, tau)


def cost_and_gradient(
    X: Matrix, y: list[int], theta: Matrix, l2: float, tau: float
) -> tuple[float, Matrix]:
    log_p = log_probabilities(X, theta, tau)
    return cost_from(log_p, y, theta, l2), gradient_from(log_p, X, y, theta, l2, tau)
