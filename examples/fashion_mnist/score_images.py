"""Prints the share of Fashion-MNIST's test images that a model gets right in ONNX Runtime."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray


def read_bytes(path: Path, header: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    options = parser.parse_args()
    pixels = read_bytes(options.data / "t10k-images-idx3-ubyte.gz", 16)
    labels = read_bytes(options.data / "t10k-labels-idx1-ubyte.gz", 8)
    session = onnxruntime.InferenceSession(options.model)
    x = session.get_inputs()[0]
    # They stay between 0 and 255: the model holds its own scaling.
    images = pixels.astype(np.float32).reshape(-1, *x.shape[1:])
    scores = session.run(None, {x.name: images})[0]
    print(f"{np.mean(scores.argmax(1) == labels):.2%} of {len(labels)} test images are right")


if __name__ == "__main__":
    main()
