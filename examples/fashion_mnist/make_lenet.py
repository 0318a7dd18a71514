"""Writes an untrained LeNet-5, with ReLU and max pooling, as ONNX."""

import argparse
import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPES = {
    "conv1": (6, 1, 5, 5),
    "conv2": (16, 6, 5, 5),
    "fc1": (120, 400),
    "fc2": (84, 120),
    "fc3": (10, 84),
}


def weights(seed: int) -> list[TensorProto]:
    """Drawn as PyTorch draws them."""
    random, tensors = np.random.default_rng(seed), []
    for name, shape in SHAPES.items():
        bound = math.prod(shape[1:]) ** -0.5
        for role, size in {"weight": shape, "bias": shape[:1]}.items():
            array = random.uniform(-bound, bound, size).astype(np.float32)
            tensors.append(numpy_helper.from_array(array, f"{name}.{role}"))
    return tensors


def nodes() -> list[onnx.NodeProto]:
    def layer(name: str, x: str) -> list[str]:
        return [x, f"{name}.weight", f"{name}.bias"]

    node, halves = helper.make_node, [2, 2]
    return [
        node("Conv", layer("conv1", "x"), ["conv1"], pads=[2, 2, 2, 2]),
        node("Relu", ["conv1"], ["relu1"]),
        node("MaxPool", ["relu1"], ["pool1"], kernel_shape=halves, strides=halves),
        node("Conv", layer("conv2", "pool1"), ["conv2"]),
        node("Relu", ["conv2"], ["relu2"]),
        node("MaxPool", ["relu2"], ["pool2"], kernel_shape=halves, strides=halves),
        node("Flatten", ["pool2"], ["features"]),
        node("Gemm", layer("fc1", "features"), ["fc1"], transB=1),
        node("Relu", ["fc1"], ["relu3"]),
        node("Gemm", layer("fc2", "relu3"), ["fc2"], transB=1),
        node("Relu", ["fc2"], ["relu4"]),
        node("Gemm", layer("fc3", "relu4"), ["y"], transB=1),
    ]


def model(seed: int) -> onnx.ModelProto:
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 1, 28, 28])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 10])
    graph = helper.make_graph(nodes(), "lenet", [x], [y], weights(seed))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    onnx.save(model(options.seed), options.file)
