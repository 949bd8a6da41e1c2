"""The same gradient descent in JAX, PyTorch and NumPy, all in float32.

Each peer comes in several forms (layouts, eager or compiled loop); the benchmark keeps the fastest.
A form takes data that is already the peer's own, so only our side pays for validation and packing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from softmax_engine.problem import Array

Form = Callable[[int], Array]
"""Takes a number of steps, and returns the cost at the start and after each."""


@dataclass(frozen=True)
class Task:
    X: Any
    y: Array
    n_classes: int
    learning_rate: float = 0.3
    l2: float = 1e-4


def jax_forms(task: Task) -> dict[str, Form]:
    import jax
    import jax.numpy as jnp
    from jax.experimental.sparse import BCOO

    n, d = task.X.shape
    X = BCOO.from_scipy_sparse(task.X) if sparse.issparse(task.X) else jnp.asarray(task.X)
    labels = jnp.asarray(task.y)

    def step(layout: str, X: Any, y: Any, weights: Any, _: Any = None) -> Any:
        W, b = weights
        logits = X @ W if layout == "X @ W" else X @ W.T
        log_p = jax.nn.log_softmax(logits + b)
        onehot = jax.nn.one_hot(y, task.n_classes)
        errors = (jnp.exp(log_p) - onehot) / n
        slopes = X.T @ errors if layout == "X @ W" else errors.T @ X
        cost = task.l2 / 2 * (jnp.vdot(W, W) + b @ b) - (log_p * onehot).sum() / n
        keep = 1 - task.learning_rate * task.l2
        rate = task.learning_rate
        return (keep * W - rate * slopes, keep * b - rate * errors.sum(axis=0)), cost

    def start(layout: str) -> Any:
        shape = (d, task.n_classes) if layout == "X @ W" else (task.n_classes, d)
        return jnp.zeros(shape), jnp.zeros(task.n_classes)

    @partial(jax.jit, static_argnums=(0, 1))
    def scan(layout: str, steps: int, X: Any, y: Any) -> Any:
        return jax.lax.scan(partial(step, layout, X, y), start(layout), length=steps + 1)[1]

    one_step = jax.jit(step, static_argnums=0, donate_argnums=3)

    def scanned(layout: str, steps: int) -> Array:
        return np.asarray(scan(layout, steps, X, labels))

    def looped(layout: str, steps: int) -> Array:
        weights, costs = start(layout), []
        for _ in range(steps + 1):
            weights, cost = one_step(layout, X, labels, weights)
            costs.append(cost)
        return np.array(jax.device_get(costs))

    return {
        f"{loop.__name__}, {layout}": partial(loop, layout)
        for loop in (scanned, looped)
        for layout in ("X @ W", "X @ W.T")
    }


def numpy_forms(task: Task) -> dict[str, Form]:
    X, (n, d), rows = task.X, task.X.shape, np.arange(len(task.y))

    def descend(order: Any, steps: int) -> Array:
        W = np.zeros((task.n_classes, d), np.float32, order=order)
        b, costs = np.zeros((task.n_classes, 1), np.float32), np.empty(steps + 1)
        for step in range(steps + 1):
            logits = W @ X.T if order == "C" else (X @ W.T).T
            logits += b
            logits -= logits.max(axis=0)
            own = logits[task.y, rows]
            errors = np.exp(logits, out=logits)
            totals = errors.sum(axis=0)
            flat = W.ravel(order="K")
            penalty = task.l2 / 2 * (flat @ flat + np.vdot(b, b))
            costs[step] = (np.log(totals) - own).mean() + penalty
            errors *= task.learning_rate / n / totals
            errors[task.y, rows] -= task.learning_rate / n
            W *= 1 - task.learning_rate * task.l2
            W -= errors @ X if order == "C" else (X.T @ errors.T).T
            b -= task.learning_rate * task.l2 * b + errors.sum(axis=1, keepdims=True)
        return costs

    return {"W @ X.T": partial(descend, "C"), "X @ W.T": partial(descend, "F")}


def torch_forms(task: Task) -> dict[str, Form]:
    import torch

    X, y, n = torch.from_numpy(task.X), torch.from_numpy(task.y).long(), len(task.y)
    onehot = torch.nn.functional.one_hot(y, task.n_classes).float()

    @torch.inference_mode()
    def descend(class_axis: int, steps: int) -> Array:
        W, b = torch.zeros(task.n_classes, X.shape[1]), torch.zeros(task.n_classes)
        targets = onehot if class_axis else onehot.T.contiguous()
        keep, costs = 1 - task.learning_rate * task.l2, np.empty(steps + 1)
        for step in range(steps + 1):
            logits = torch.addmm(b, X, W.T) if class_axis else torch.addmm(b[:, None], W, X.T)
            log_p = logits.log_softmax(class_axis)
            penalty = task.l2 / 2 * (W.square().sum() + b @ b)
            costs[step] = penalty - (log_p * targets).sum() / n
            errors = log_p.exp_().sub_(targets)
            errors = errors.T if class_axis else errors
            W.addmm_(errors, X, beta=keep, alpha=-task.learning_rate / n)
            b.mul_(keep).sub_(errors.sum(1), alpha=task.learning_rate / n)
        return costs

    return {"W @ X.T": partial(descend, 0), "X @ W.T": partial(descend, 1)}
