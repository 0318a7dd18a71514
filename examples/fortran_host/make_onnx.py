"""Writes an untrained network as ONNX: from four variables of a level to two rates of heating."""

import argparse

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPES = {"w1": (4, 32), "b1": (32,), "w2": (32, 2), "b2": (2,)}


def model(seed: int) -> onnx.ModelProto:
    random = np.random.default_rng(seed)
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["state", "w1", "b1"], ["sums"]),
            helper.make_node("Tanh", ["sums"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "w2", "b2"], ["rates"]),
        ],
        "heating",
        [helper.make_tensor_value_info("state", TensorProto.FLOAT, ["levels", 4])],
        [helper.make_tensor_value_info("rates", TensorProto.FLOAT, ["levels", 2])],
        [
            numpy_helper.from_array(random.normal(0, 0.3, shape).astype(np.float32), name)
            for name, shape in SHAPES.items()
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--seed", type=int, default=0, help="another gives other weights")
    arguments = parser.parse_args()
    onnx.save(model(arguments.seed), arguments.file)
