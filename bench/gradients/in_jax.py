"""The C functions of this folder, as one writes them for JAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .cases import Arrays, Case


def gmm(weights: Array, means: Array, log_diagonals: Array, triangles: Array, x: Array) -> Array:
    (n, d), k = x.shape, len(weights)
    rows, columns = np.tril_indices(d, -1)
    factors = jnp.zeros((k, d, d)).at[:, rows, columns].set(triangles)
    factors += jax.vmap(jnp.diag)(jnp.exp(log_diagonals))
    whitened = jnp.einsum("kab,knb->kna", factors, x - means[:, None])
    terms = (weights + log_diagonals.sum(1))[:, None] - (whitened**2).sum(2) / 2
    return jax.nn.logsumexp(terms, 0).sum() - n * jax.nn.logsumexp(weights)


def lstm(x: Array, w: Array, u: Array, bias: Array, readout: Array) -> Array:
    def step(state: tuple[Array, Array], driven: Array) -> tuple[tuple[Array, Array], Array]:
        hidden, cell = state
        keep, forget, new, show = jnp.split(driven + u @ hidden, 4)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(keep) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    zeros = jnp.zeros(u.shape[1], x.dtype)
    _, hidden = jax.lax.scan(step, (zeros, zeros), x[:-1] @ w.T + bias)
    return ((hidden @ readout.T - x[1:]) ** 2).sum() / len(hidden)


def project(camera: Array, point: Array) -> Array:
    offset, angle = point - camera[3:6], jnp.linalg.norm(camera[:3])
    unit, cosine = camera[:3] / angle, jnp.cos(angle)
    along = unit * (unit * offset).sum()
    p = offset * cosine + jnp.cross(unit, offset) * jnp.sin(angle) + along * (1 - cosine)
    flat = p[:2] / p[2]
    r2 = (flat**2).sum()
    return jnp.asarray(flat * camera[6] * (1 + r2 * (camera[9] + r2 * camera[10])) + camera[7:9])


def bundle(
    cameras: Array, points: Array, weights: Array, camera_of: Array, point_of: Array, seen: Array
) -> Array:
    errors = weights[:, None] * (jax.vmap(project)(cameras[camera_of], points[point_of]) - seen)
    return (errors**2).sum() + ((1 - weights**2) ** 2).sum()


def heat(steps: int, diffusion: Array, start: Array, target: Array) -> Array:
    def step(now: Array, _: None) -> tuple[Array, None]:
        u = now[1:-1, 1:-1]
        around = now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:]
        inner = u + diffusion * (around - 4 * u) + 0.001 * u * (1 - u * u)
        return now.at[1:-1, 1:-1].set(inner), None

    # Each step keeps only its grid, which is faster than keeping every factor.
    end, _ = jax.lax.scan(jax.checkpoint(step, prevent_cse=False), start, length=steps)
    return ((end - target) ** 2).sum()


def mlp(x: Array, labels: Array, **p: Array) -> Array:
    first = jnp.tanh(x @ p["w1"].T + p["b1"])
    second = jax.nn.relu(first @ p["w2"].T + p["b2"])
    scores = jax.nn.log_softmax(second @ p["w3"].T + p["b3"])
    return -jnp.take_along_axis(scores, labels[:, None], 1).mean()


class Gradient:
    """Jitted, on arrays that are JAX's already. Counts are constants."""

    def __init__(self, case: Case) -> None:
        problem, function = case.problem(), globals()[case.source.stem]
        is_double = any(array.dtype == np.float64 for array in problem.varied.values())
        configure: Callable[[str, bool], None] = jax.config.update
        configure("jax_enable_x64", is_double)
        configure("jax_cpu_enable_async_dispatch", False)
        counts = {name: int(array) for name, array in problem.fixed.items() if not array.ndim}
        fixed = {name: array for name, array in problem.fixed.items() if array.ndim}
        self.arguments = jax.device_put((problem.varied, fixed))
        self.function = jax.jit(jax.value_and_grad(lambda v, f: function(**v, **f, **counts)))

    def run(self) -> Any:
        value, gradients = self.function(*self.arguments)
        return value.block_until_ready(), gradients

    def results(self) -> Arrays:
        value, gradients = self.run()
        return {"value": np.asarray(value)} | {
            f"d_{k}": np.asarray(g) for k, g in gradients.items()
        }
