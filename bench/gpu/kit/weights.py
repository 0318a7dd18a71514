"""Weights that are made from a seed, so that a kit need not carry them."""

import math
import zlib
from pathlib import Path

import numpy as np
from suite import Array


def seeded(name: str, shape: tuple[int, ...]) -> Array:
    """For a parameter of PyTorch's. Every step is exact, so any machine gives the same bits."""
    raw = np.random.PCG64(zlib.crc32(name.encode())).random_raw(math.prod(shape))
    noise = (raw >> np.uint64(52)).astype(np.float32).reshape(shape) / 2048 - 1
    if len(shape) > 1:
        return np.asarray(noise / 2 ** (math.prod(shape[1:]).bit_length() // 2 - 1))
    is_scale = name.endswith(("weight", "running_var"))
    return np.asarray(noise / 8 + is_scale)


def pack(weights: bytes, shapes: dict[str, tuple[int, ...]], path: Path) -> None:
    """Saves a file of Firth's, less those of the seeded parameters that are found in it."""
    rest, found = bytearray(weights), {}
    for name, shape in shapes.items():
        elements = seeded(name, shape).tobytes()
        at = weights.find(elements[:256])
        if at >= 0 and weights.startswith(elements, at):
            rest[at : at + len(elements)] = bytes(len(elements))
            found[name] = np.array([at, *shape])
    np.savez_compressed(path, allow_pickle=False, rest=np.frombuffer(rest, np.uint8), **found)


def unpack(path: Path) -> bytes:
    with np.load(path) as packed:
        weights = packed["rest"]
        for name in set(packed.files) - {"rest"}:
            at, *shape = packed[name].tolist()
            elements = seeded(name, tuple(shape)).view(np.uint8).ravel()
            weights[at : at + elements.size] = elements
    return bytes(weights)
