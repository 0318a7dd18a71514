"""JAX, with the data on its device, and each step or a whole epoch as one jitted function."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from . import cases
from .cases import BATCH, MLP, RATE, Case

Weights = list[jax.Array]
State = tuple[Weights, Weights, Weights, jax.Array]  # with both moments, and the step's number


def styles(case: Case) -> list[str]:
    """XLA's convolutions are many times slower inside a scan."""
    return ["steps", "scan"] if case == MLP else ["steps"]


def convolve(x: jax.Array, kernel: jax.Array, bias: jax.Array, padding: str) -> jax.Array:
    """With its ReLU and its pooling, channels last."""
    axes = "NHWC", "HWIO", "NHWC"
    x = jax.lax.conv_general_dilated(x, kernel, (1, 1), padding, dimension_numbers=axes) + bias
    window = 1, 2, 2, 1
    x = jax.lax.reduce_window(jax.nn.relu(x), -jnp.inf, jax.lax.max, window, window, "VALID")
    return x


def loss_of(weights: Weights, x: jax.Array, labels: jax.Array) -> jax.Array:
    if x.ndim > 2:
        x = convolve(x.reshape(-1, 28, 28, 1), weights[0], weights[1], "SAME")
        x = convolve(x, weights[2], weights[3], "VALID").transpose(0, 3, 1, 2).reshape(len(x), -1)
    for at in (-6, -4):
        x = jax.nn.relu(x @ weights[at] + weights[at + 1])
    scores = jax.nn.log_softmax(x @ weights[-2] + weights[-1])
    return -jnp.take_along_axis(scores, labels[:, None], 1).mean()


def step(state: State, x: jax.Array, labels: jax.Array, rows: jax.Array) -> tuple[State, jax.Array]:
    weights, first, second, number = state
    loss, slopes = jax.value_and_grad(loss_of)(weights, x[rows], labels[rows])
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, slopes)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, slopes)
    rate, scale = RATE / (1 - 0.9**number), (1 - 0.999**number) ** -0.5
    weights = jax.tree.map(
        lambda w, m, v: w - rate * m / (jnp.sqrt(v) * scale + 1e-8), weights, first, second
    )
    return (weights, first, second, number + 1), loss


def scan(state: State, x: jax.Array, labels: jax.Array, rows: jax.Array) -> tuple[State, jax.Array]:
    state, losses = jax.lax.scan(lambda now, some: step(now, x, labels, some), state, rows)
    return state, losses


class Trainer:
    def __init__(
        self, case: Case, folder: Path, style: str, x: cases.Array, labels: cases.Array
    ) -> None:
        with np.load(case.weights(folder)) as file:
            weights = [w.transpose(2, 3, 1, 0) if w.ndim == 4 else w.T for w in file.values()]
        zeros = [np.zeros_like(weight) for weight in weights]
        self.state = jax.tree.map(jnp.array, (weights, zeros, zeros, np.float32(1)))
        self.data = jnp.array(x), jnp.array(labels, np.int32)
        self.is_scan = style == "scan"
        self.run = jax.jit(scan if self.is_scan else step, donate_argnums=0)

    def epoch(self, order: cases.Array) -> cases.Array:
        batches, losses = order.astype(np.int32).reshape(-1, BATCH), []
        for rows in [batches] if self.is_scan else batches:
            self.state, loss = self.run(self.state, *self.data, rows)
            losses.append(loss)
        return np.ravel(jax.device_get(losses))
