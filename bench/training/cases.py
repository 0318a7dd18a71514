"""What all contestants train: the models' names, the settings and the data."""

import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DATA = Path("/usr/share/datasets/fashion-mnist")
BATCH, RATE, EPOCHS = 128, 1e-3, 3
FOLLOWED_STEPS = 20
MEAN, SPREAD = 72.9, 90.0  # of the training images' pixels


class Case(NamedTuple):
    name: str
    row: tuple[int, ...]
    timed_rows: int  # in one turn
    least_accuracy: float

    def model(self, folder: Path) -> Path:
        """With the first weights, which are PyTorch's."""
        return folder / f"{self.name}.onnx"

    def weights(self, folder: Path) -> Path:
        return folder / f"{self.name}.npz"

    def rows(self, part: str, count: int | None = None) -> tuple[Array, Array]:
        """Of "train" or "t10k". Pixels are standardised, as `firth train --mlp` would have them."""
        images = read_bytes(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, *self.row)[:count]
        labels = read_bytes(f"{part}-labels-idx1-ubyte.gz", 8)[:count]
        return (images.astype(np.float32) - MEAN) / SPREAD, labels.astype(np.int64)


MLP = Case("train_mlp", (784,), 400 * BATCH, 0.86)
LENET = Case("train_lenet", (1, 28, 28), 100 * BATCH, 0.85)
CASES = {case.name: case for case in (MLP, LENET)}


def read_bytes(name: str, header: int) -> Array:
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=header)
