"""Writes a small untrained network, from three neighbouring values to a forcing, as ONNX."""

import argparse

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper


def weights() -> dict[str, NDArray[np.float32]]:
    random = np.random.default_rng(0)
    spreads = {"w1": (0.5, (3, 16)), "b1": (0.1, (16,)), "w2": (0.02, (16, 1)), "b2": (0.01, (1,))}
    return {
        name: random.normal(0, spread, shape).astype(np.float32)
        for name, (spread, shape) in spreads.items()
    }


def model() -> onnx.ModelProto:
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["stencils", "w1", "b1"], ["sums"]),
            helper.make_node("Tanh", ["sums"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "w2", "b2"], ["forcing"]),
        ],
        "closure",
        [helper.make_tensor_value_info("stencils", TensorProto.FLOAT, ["cells", 3])],
        [helper.make_tensor_value_info("forcing", TensorProto.FLOAT, ["cells", 1])],
        [numpy_helper.from_array(array, name) for name, array in weights().items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    onnx.save(model(), parser.parse_args().file)
