"""Linear regression with lists and `for`: one number at a time.

X is (n_samples, n_features), theta is (n_features,), y is (n_samples,).
"""

Vector = list[float]
Matrix = list[Vector]


def hypothesis(X: Matrix, theta: Vector) -> Vector:
    h = []
    for x in X:
        predicted = 0.0
        for weight, value in zip(theta, x):
            predicted += weight * value
        h.append(predicted)
    return h


def cost_from(h: Vector, y: Vector, theta: Vector, l2: float) -> float:
    total = 0.0
    for predicted, actual in zip(h, y):
        error = predicted - actual
        total += error * error
    return total / (2 * len(y)) + l2 / 2 * sum(weight * weight for weight in theta)


def gradient_from(h: Vector, X: Matrix, y: Vector, theta: Vector, l2: float) -> Vector:
    slopes = [l2 * weight for weight in theta]
    for x, predicted, actual in zip(X, h, y):
        error = (predicted - actual) / len(y)
        for feature, value in enumerate(x):
            slopes[feature] += error * value
    return slopes


def cost(X: Matrix, y: Vector, theta: Vector, l2: float) -> float:
    return cost_from(hypothesis(X, theta), y, theta, l2)


def gradient(X: Matrix, y: Vector, theta: Vector, l2: float) -> Vector:
    return gradient_from(hypothesis(X, theta), X, y, theta, l2)


def cost_and_gradient(X: Matrix, y: Vector, theta: Vector, l2: float) -> tuple[float, Vector]:
    h = hypothesis(X, theta)
    return cost_from(h, y, theta, l2), gradient_from(h, X, y, theta, l2)
