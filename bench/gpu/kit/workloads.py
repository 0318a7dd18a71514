"""Arguments that are too large to store, and are made again from a seed."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from suite import KERNELS, Array, Data

SEQUENCE = 128
long = ctypes.c_int64


def singles(d: Data, count: int, *shape: int) -> list[Array]:
    return [2 * d.random.random(shape, np.float32) - 1 for _ in range(count)]


def images(d: Data, batch: int) -> list[Any]:
    return [long(batch), d.single(batch, 3, 224, 224), np.zeros((batch, 1000), np.float32)]


def sentences(d: Data, batch: int) -> list[Any]:
    ids = d.random.integers(1000, 30000, (batch, SEQUENCE))
    mask = np.arange(SEQUENCE) < d.random.integers(SEQUENCE // 2, SEQUENCE, (batch, 1))
    states = np.zeros((batch, SEQUENCE, 384), np.float32)
    return [long(batch), long(SEQUENCE), ids, mask.astype(np.int64), ids * 0, states]


def classifier(d: Data, rows: int) -> list[Any]:
    """For the gradient of bench/gradients/mlp.c with respect to all its weights."""
    inputs, hidden, classes = 784, 256, 10
    shapes = (hidden, inputs), (hidden,), (hidden, hidden), (hidden,), (classes, hidden), (classes,)
    weights = [d.single(*shape) / 16 for shape in shapes]
    batch = d.single(rows, inputs), d.integers(rows, classes)
    gradients = map(np.zeros_like, weights)
    return [rows, inputs, hidden, classes, *batch, *weights, ctypes.c_float(1), *gradients]


WORKLOADS: dict[str, Callable[[Data, int], list[Any]]] = {
    "scale_and_add": lambda d, n: [long(n), 0.5, *singles(d, 2, n)],
    "gate": lambda d, n: [long(n), *singles(d, 3, n)],
    "five_points": lambda d, n: [n, *singles(d, 2, n, n)],
    "cubes": lambda d, n: [n, *singles(d, 3, n, n, n)],
    "plates": lambda d, n: [n, 10, 0.2, d.double(n, n), d.double(n, n)],
    "float_matrices": lambda d, n: [n, *singles(d, 3, n, n)],
    "double_matrices": lambda d, n: [n, *(d.double(n, n) for _ in "abc")],
    "images": images,
    "sentences": sentences,
    "classifier": classifier,
}


def make_arguments(workload: str, size: int) -> list[Any]:
    if workload in WORKLOADS:
        return WORKLOADS[workload](Data(), size)
    return next(kernel for kernel in KERNELS if kernel.name == workload).arguments(Data())
