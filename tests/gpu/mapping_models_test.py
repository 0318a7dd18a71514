"""Models through the mapping, against ONNX Runtime."""

import unittest

import numpy as np
from support import GpuTest, support_of

onnx = support_of("onnx")
node, floats, F = onnx.node, onnx.floats, np.float32


def convolutions(side):
    """Padding, a residual, pooling, and two branches for the streams."""
    pads = {"pads": [1, 1, 1, 1]}
    nodes = [
        node("Conv", "x w1 b1", "a", **pads),
        node("Relu", "a", "b"),
        node("Conv", "b w2 b1", "c", **pads),
        node("Conv", "x w3", "d", group=16, **pads),
        node("Sum", "c d x", "e"),
        node("MaxPool", "e", "y", kernel_shape=[3, 3], strides=[2, 2], **pads),
        node("GlobalAveragePool", "e", "means"),
    ]
    weights = {"w1": floats(16, 16, 3, 3), "w2": floats(16, 16, 3, 3, seed=1) / 12}
    weights |= {"b1": floats(16), "w3": floats(16, 1, 3, 3)}
    inputs = {"x": (F, ["batch", 16, "side", "side"])}
    return onnx.model(nodes, inputs, "y means", weights), {"x": floats(2, 16, side, side)}


def attention(length):
    """A checked lookup, a normalisation, products over heads, and a softmax."""
    nodes = [
        node("Gather", "table tokens", "a"),
        node("LayerNormalization", "a gain gain", "b"),
        node("MatMul", "b w", "c"),
        node("Reshape", "c heads", "d"),
        node("Transpose", "d", "q", perm=[0, 2, 1, 3]),
        node("Transpose", "d", "k", perm=[0, 2, 3, 1]),
        node("MatMul", "q k", "scores"),
        node("Softmax", "scores", "weights"),
        node("MatMul", "weights q", "y"),
    ]
    weights = {"table": floats(9, 48), "gain": floats(48), "w": floats(48, 48) / 20}
    weights["heads"] = np.array([0, 0, 3, 16])
    inputs = {"tokens": (np.int64, ["batch", "length"])}
    return onnx.model(nodes, inputs, "y", weights), {"tokens": onnx.integers(-9, 9, 2, length)}


def control(length):
    """A loop that data ends, a size that data decides, and a sort on the host between kernels."""
    body = onnx.graph(
        [
            node("Mul", "state half", "next"),
            node("ReduceMax", "next", "most", keepdims=0),
            node("Greater", "most half", "again"),
        ],
        {"trip": (np.int64, []), "going": (bool, []), "state": (F, ["length"])},
        {"again": (bool, []), "next": (F, ["length"]), "most": (F, [])},
    )
    nodes = [
        node("Loop", "_ yes x", "last history", body=body),
        node("Relu", "last", "positive"),
        node("NonZero", "positive", "places"),
        node("TopK", "last three", "top order"),
        node("Exp", "top", "y"),
    ]
    constants = {"half": F(0.5), "yes": True, "three": np.array([3])}
    made = onnx.model(nodes, {"x": (F, ["length"])}, "history places y", constants)
    return made, {"x": 9 * floats(length)}


def decisions(length):
    """Searches among ties, and a scan whose trips are too short to launch."""
    body = onnx.graph(
        [node("Add", "state pair", "sum"), node("Tanh", "sum", "next")],
        {"state": (F, [2]), "pair": (F, [2])},
        {"next": (F, [2])},
    )
    nodes = [
        node("Floor", "x", "rounded"),
        node("ArgMax", "rounded", "first", axis=1),
        node("ArgMin", "rounded", "last", axis=1, select_last_index=1),
        node("Scan", "start x", "end", body=body, num_scan_inputs=1, scan_input_axes=[1]),
    ]
    made = onnx.model(nodes, {"x": (F, [2, "length"])}, "first last end", {"start": floats(2)})
    return made, {"x": 3 * floats(2, length)}


class Models(GpuTest):
    def check(self, target, make, size):
        proto, feeds = make(size)
        self.write("net.onnx", proto.SerializeToString())
        results = self.results("net.onnx", *self.save(**feeds), *target, "--streams", "3")
        for port, want in zip(proto.graph.output, onnx.run_onnxruntime(proto, feeds), strict=True):
            onnx.assert_close(results[port.name], want, None, port.name)

    def test_pocl(self):
        for make, size in (convolutions, 9), (attention, 70), (control, 3000):
            self.check(self.on_pocl(), make, size)

    def test_oclgrind(self):
        for make, size in (convolutions, 2), (attention, 3), (control, 40), (decisions, 70):
            self.check(self.on_oclgrind(), make, size)

    def test_cublas_and_streams_on_the_stand_in(self):
        for make, size in (convolutions, 5), (attention, 7):
            self.check(self.on_emulated_cuda(), make, size)
            self.assertGreater(self.cuda_counts()["cublasLtMatmul"], 0)

    def test_a_fault_is_found_before_a_kernel_relies_on_it(self):
        proto, feeds = attention(3)
        feeds["tokens"][1, 2] = 9
        self.write("net.onnx", proto.SerializeToString())
        words = ["run", "net.onnx", *self.save(**feeds), *self.on_oclgrind()]
        self.assert_fails(words, "Gather", "out of range")

    def test_an_open_batch_is_taken_to_be_large(self):
        nodes, inputs = [node("MatMul", "x w", "y")], {"x": (F, ["batch", 64])}
        made = onnx.model(nodes, inputs, "y", {"w": floats(64, 64)})
        self.write("net.onnx", made.SerializeToString())
        self.assertIn("cuBLAS", self.firth("explain", "net.onnx", "--target", "cuda").stdout)

    def test_padding_goes_into_the_copy_of_the_windows(self):
        self.write("net.onnx", convolutions(1)[0].SerializeToString())
        plan = self.firth("show", "net.onnx", "--as", "plan", "--target", "cuda").stdout
        self.assertRegex(plan, r"launch \w+ on x_2_, matrix_\w* .*\n.*firth_multiply_matrices")
        self.assertIn("fork into streams", plan)


if __name__ == "__main__":
    unittest.main()
