"""What `softmax-engine fit` does, as a script in JAX: load MNIST, take 150 steps, test."""

import jax
import jax.numpy as jnp
import numpy as np

from softmax_engine.datasets.shipped.mnist import read_part


@jax.jit
def train(X: jax.Array, y: jax.Array) -> tuple[tuple[jax.Array, jax.Array], jax.Array]:
    onehot = jax.nn.one_hot(y, 10)

    def step(weights: tuple[jax.Array, jax.Array], _: None) -> tuple[object, jax.Array]:
        W, b = weights
        log_p = jax.nn.log_softmax(X @ W.T + b)
        errors = (jnp.exp(log_p) - onehot) / len(X)
        cost = 1e-4 / 2 * (jnp.vdot(W, W) + b @ b) - (log_p * onehot).sum() / len(X)
        return (W - 0.3 * (errors.T @ X + 1e-4 * W), b - 0.3 * (errors.sum(0) + 1e-4 * b)), cost

    weights, costs = jax.lax.scan(step, (jnp.zeros((10, 784)), jnp.zeros(10)), length=150)
    return weights, costs


if __name__ == "__main__":
    digits, test = read_part("train"), read_part("t10k")
    (W, b), costs = train(digits.features.values / np.float32(255), digits.targets)
    scores = test.features.values / np.float32(255) @ np.asarray(W).T + np.asarray(b)
    print(costs[-1], (scores.argmax(axis=1) != test.targets).mean())
