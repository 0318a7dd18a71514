"""Writes a noisy signal with an offset, in which a tone comes and goes, as an .npy file."""

import argparse

import numpy as np
from numpy.typing import NDArray


def samples(count: int) -> NDArray[np.float32]:
    random = np.random.default_rng(0)
    is_on = np.cumsum(random.random(count) < 1 / 2000) % 2
    tone = np.sin(0.8 * np.arange(count))
    return np.asarray(0.2 + is_on * tone + random.normal(0, 0.05, count), np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--count", type=int, default=1_000_000, help="default: a million")
    options = parser.parse_args()
    np.save(options.file, samples(options.count))
