"""Prints how far an emulator's optical depths, in ONNX Runtime, are from the network's."""

import argparse

import numpy as np
import onnxruntime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("rows", help="test.npz, from make_rows.py")
    options = parser.parse_args()
    with np.load(options.rows) as rows:
        x, depths = rows["x"], rows["target"]
    # Both are in physical units: the model holds its own logarithms and scales.
    emulated = onnxruntime.InferenceSession(options.model).run(None, {"x": x})[0]
    median, high = np.percentile(np.abs(emulated / depths - 1), [50, 99])
    print(f"relative error of a depth: median {median:.2%}, 99th percentile {high:.2%}")
    passed = np.abs(np.exp(-emulated) - np.exp(-depths))
    print(f"error of a layer's transmittance: mean {passed.mean():.1e}, most {passed.max():.1e}")


if __name__ == "__main__":
    main()
