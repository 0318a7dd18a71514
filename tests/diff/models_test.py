"""A CNN, an LSTM and a transformer block, for their inputs and all their weights.

`./dev bench gradients` compares PyTorch's exports of the same three with its autograd.
"""

import unittest

import numpy as np
from operators_support import compare, models

node, F32 = models.node, np.float32


def weights(**shapes):
    """They keep the size of what passes through."""
    made = {name: models.floats(*shape, seed=k) for k, (name, shape) in enumerate(shapes.items())}
    return {name: array / F32(np.sqrt(array.size / len(array))) for name, array in made.items()}


def batched(nodes, constants, x):
    inputs = {"x": (F32, ["batch", *x.shape[1:]])}
    return models.model(nodes, inputs, "y", constants), {"x": x}


def cnn():
    nodes = [
        node("Conv", "x w1 b1", "c1", pads=[1] * 4),
        node("BatchNormalization", "c1 scale shift mean variance", "n1"),
        node("Relu", "n1", "r1"),
        node("MaxPool", "r1", "p1", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "p1 w2", "c2", pads=[1] * 4, strides=[2, 2]),
        node("Relu", "c2", "r2"),
        node("AveragePool", "r2", "p2", kernel_shape=[2, 2]),
        node("Flatten", "p2", "flat"),
        node("Gemm", "flat w3 b3", "scores", transB=1),
        node("LogSoftmax", "scores", "y"),
    ]
    constants = weights(w1=(8, 2, 3, 3), b1=[8], w2=(9, 8, 3, 3), w3=(5, 36), b3=[5])
    constants |= weights(scale=[8], shift=[8], mean=[8]) | {
        "variance": np.linspace(1, 2, 8, dtype=F32)
    }
    return batched(nodes, constants, models.floats(2, 2, 10, 10))


def lstm():
    nodes = [
        node("Transpose", "x", "steps", perm=[1, 0, 2]),
        node("LSTM", "steps w r b", "states", hidden_size=9, direction="bidirectional"),
        node("Transpose", "states", "rows", perm=[2, 0, 1, 3]),
        node("Reshape", "rows joined", "both"),
        node("MatMul", "both head", "y"),
    ]
    constants = weights(w=(2, 36, 4), r=(2, 36, 9), b=(2, 72), head=(18, 3))
    constants = {name: 4 * array for name, array in constants.items()}
    return batched(nodes, constants | {"joined": [0, 0, 18]}, models.floats(3, 6, 4))


def heads(name, order):
    yield node("MatMul", f"n1 w{name}", f"{name}0")
    yield node("Reshape", f"{name}0 split", f"{name}1")
    yield node("Transpose", f"{name}1", name, perm=order)


def transformer():
    nodes = [
        node("LayerNormalization", "x g1 s1", "n1"),
        *(*heads("q", [0, 2, 1, 3]), *heads("k", [0, 2, 3, 1]), *heads("v", [0, 2, 1, 3])),
        *(node("MatMul", "q k", "scores"), node("Where", "causal scores never", "masked")),
        *(node("Softmax", "masked", "shares"), node("MatMul", "shares v", "mixed")),
        node("Transpose", "mixed", "rows", perm=[0, 2, 1, 3]),
        *(node("Reshape", "rows joined", "all"), node("MatMul", "all wo", "attended")),
        *(node("Add", "x attended", "h"), node("LayerNormalization", "h g2 s2", "n2")),
        *(node("MatMul", "n2 up", "wide"), node("Add", "wide b", "biased")),
        *(node("Gelu", "biased", "bent"), node("MatMul", "bent down", "narrow")),
        node("Add", "h narrow", "y"),
    ]
    shapes = dict.fromkeys(("wq", "wk", "wv", "wo"), (12, 12))
    shapes |= dict.fromkeys(("g1", "s1", "g2", "s2"), (12,))
    constants = weights(**shapes, up=(12, 20), b=[20], down=(20, 12))
    constants |= {"split": [0, 0, 2, 6], "joined": [0, 0, 12]}
    constants |= {"causal": np.tri(5, dtype=bool), "never": F32(-np.inf)}
    return batched(nodes, constants, models.floats(2, 5, 12))


class Architectures(unittest.TestCase):
    def test_cnn(self):
        self.assertTrue(compare(*cnn(), target="cpu", forward_target="interp"))

    def test_lstm(self):
        self.assertTrue(compare(*lstm(), target="cpu", forward_target="interp"))

    def test_transformer(self):
        self.assertTrue(compare(*transformer(), target="cpu", forward_target="interp"))


if __name__ == "__main__":
    unittest.main()
