"""Each pass over maps: the answer is ONNX Runtime's, and the pass took place."""

import re
import unittest

import numpy as np
from support import (
    ModelTest,
    assert_close,
    assert_same,
    firth,
    floats,
    graph,
    integers,
    model,
    node,
    run_reference,
)

F = np.float32


def weights(*shape, seed=0):
    return floats(*shape, seed=seed) / np.sqrt(np.prod(shape) / max(shape)).astype(F)


class PassTest(ModelTest):
    def prove(self, proto, *feeds, tolerance=None):
        self.check(proto, *feeds, targets=["cpu"], tolerance=tolerance)
        self.path = self.save(proto)

    def view(self, *words):
        return self.command(*words, self.path, "--cpu", "avx2").stdout

    def remark(self, name, *words):
        return re.search(rf'onnx: node "{name}" .*', self.view("explain", *words))[0]

    def calls(self):
        return re.findall(r"run (\w+)", self.view("show", "--as", "plan"))

    def arrays(self, after):
        return dict(
            re.findall(r"(\w+): f32\[(.*)\]", self.view("show", "--as", "ir", "--after", after))
        )


class Narrow(PassTest):
    def test_a_long_sum_with_few_results_is_taken_in_slices(self):
        nodes = [node("ReduceSum", "x axes", "y", name="total", keepdims=0)]
        proto = model(nodes, {"x": (F, [9, 6, 11, 13])}, "y", {"axes": [0, 2, 3]})
        self.prove(proto, {"x": floats(9, 6, 11, 13)})
        self.assertIn("in slices", self.remark("total"))
        self.assertNotIn("in slices", self.remark("total", "--exact"))

    def test_a_few_channels_take_overlapping_vectors_and_tiles_that_fit_a_line(self):
        nodes = [
            node("Conv", "x w", "c", pads=[2] * 4, name="conv"),
            node("MaxPool", "c", "y", kernel_shape=[2, 2], strides=[2, 2]),
        ]
        proto = model(nodes, {"x": (F, ["n", 2, 5, 14])}, "y", {"w": weights(6, 2, 5, 5)})
        self.prove(proto, {"x": floats(3, 2, 5, 14)}, {"x": floats(0, 2, 5, 14)})
        self.assertIn("tiles of 14 by 8", self.remark("conv"))
        self.assertIn("firth_store_f32x4", self.view("show", "--as", "c"))

    def test_four_columns_take_narrower_vectors(self):
        nodes = [node("MatMul", "x w", "y", name="product")]
        proto = model(nodes, {"x": (F, ["n", 33])}, "y", {"w": weights(33, 4)})
        self.prove(proto, {"x": floats(19, 33)}, {"x": floats(1, 33)})
        self.assertIn("by 4", self.remark("product"))
        self.assertIn("firth_fma_f32x4", self.view("show", "--as", "c"))


class Fusion(PassTest):
    def test_a_layer_is_one_kernel(self):
        nodes = [
            node("Transpose", "w", "turned", name="turn"),
            node("MatMul", "x turned", "product", name="product"),
            node("Add", "product bias", "sum", name="bias"),
            node("Relu", "sum", "y", name="relu"),
        ]
        constants = {"w": weights(40, 33), "bias": floats(40)}
        self.prove(model(nodes, {"x": (F, [13, 33])}, "y", constants), {"x": floats(13, 33)})
        self.assertEqual(len(self.calls()), 1)
        self.assertIn("at load", self.remark("turn"))
        self.assertIn("weights packed at load", self.remark("product"))
        self.assertIn('fused with node "product"', self.remark("relu"))

    def test_a_costly_map_with_two_readers_is_stored(self):
        nodes = [node("Exp", "x", "e"), node("Neg", "e", "y"), node("Sqrt", "e", "z")]
        self.prove(model(nodes, {"x": (F, ["n"])}, "y z"), {"x": floats(37)})
        self.assertEqual(list(self.arrays("inline")), ["e", "y", "z"])

    def test_reshapes_that_undo_each_other_leave_no_division(self):
        nodes = [
            node("Reshape", "x flat", "f"),
            node("Reshape", "f cube", "c"),
            node("Abs", "c", "y"),
        ]
        constants = {"flat": np.array([0, -1]), "cube": np.array([0, 3, 4, 5])}
        self.prove(
            model(nodes, {"x": (F, ["n", 3, 4, 5])}, "y", constants), {"x": floats(2, 3, 4, 5)}
        )
        self.assertNotIn("divide", self.view("show", "--as", "ir"))

    def test_products_write_straight_into_a_concatenation(self):
        nodes = [
            node("MatMul", "x a", "p"),
            node("MatMul", "x b", "q"),
            node("Concat", "p q", "y", axis=1),
        ]
        constants = {"a": weights(9, 24), "b": weights(9, 20)}
        self.prove(model(nodes, {"x": (F, [7, 9])}, "y", constants), {"x": floats(7, 9)})
        self.assertEqual(list(self.arrays("pieces")), ["y"])

    def test_a_normalisation_and_a_softmax_work_on_one_row(self):
        nodes = [node("LayerNormalization", "x scale", "n"), node("Softmax", "n", "y")]
        proto = model(nodes, {"x": (F, ["b", "rows", 50])}, "y", {"scale": floats(50)})
        self.prove(proto, {"x": floats(2, 9, 50)})
        self.assertEqual(len(self.calls()), 1)

    def test_attention_needs_no_square_array(self):
        nodes = [
            node("Transpose", "k", "keys", perm=[0, 1, 3, 2]),
            node("MatMul", "q keys", "scores"),
            node("Softmax", "scores", "shares"),
            node("MatMul", "shares v", "y"),
        ]
        inputs = dict.fromkeys("qkv", (F, ["b", 4, "length", 16]))
        feeds = [
            {name: floats(2, 4, n, 16, seed=i) for i, name in enumerate("qkv")}
            for n in (1, 3, 48, 101)
        ]
        self.prove(model(nodes, inputs, "y"), *feeds)
        self.assertEqual(len(self.calls()), 1)
        self.assertIn("length, length", self.arrays("sink").values())
        self.assertNotIn("length, length", self.arrays("schedule").values())


class Convolutions(PassTest):
    def network(self, channels=32, dtype=F, **attributes):
        nodes = [
            node("Conv", "x first", "a"),
            node("Conv", "a second", "b", name="second", pads=[1] * 4, **attributes),
            node("Relu", "b", "c"),
            node("GlobalAveragePool", "c", "y"),
        ]
        each = channels // attributes.get("group", 1)
        constants = {
            "first": weights(channels, 3, 1, 1),
            "second": weights(channels, each, 3, 3) / 4,
        }
        return model(nodes, {"x": (dtype, ["n", 3, "h", "w"])}, "y c", constants)

    def images(self):
        return [{"x": floats(*shape)} for shape in ((1, 3, 1, 1), (2, 3, 9, 14), (1, 3, 8, 5))]

    def test_winograd_at_any_size(self):
        self.prove(self.network(), *self.images())
        self.assertIn("Winograd", self.remark("second"))
        self.assertNotIn("Winograd", self.remark("second", "--exact"))

    def test_a_stride_is_direct_with_channels_last(self):
        self.prove(self.network(strides=[2, 2]), *self.images())
        self.assertNotIn("Winograd", self.remark("second"))
        self.assertEqual(self.arrays("layout")["a"], "n, h, w, 32")

    def test_depthwise_needs_no_padded_copy(self):
        self.prove(self.network(group=32), *self.images())
        self.assertEqual([shape for shape in self.arrays("sink").values() if "+ 2" in shape], [])

    def test_groups_keep_their_epilogue(self):
        self.prove(self.network(group=4, strides=[2, 2]), *self.images())
        self.assertEqual(sum("divide" in shape for shape in self.arrays("sink").values()), 1)


class Integers(PassTest):
    def test_quantised_terms_go_in_pairs(self):
        nodes = [
            node("ConvInteger", "x filters zero", "c", pads=[1] * 4),
            node("Cast", "c", "bytes", to=2),
            node("ConvInteger", "bytes mixers zero low", "y", name="mixed", pads=[1] * 4),
            node("MatMulInteger", "bytes matrix zero low", "z", name="odd"),
        ]
        constants = {
            "filters": integers(-128, 128, 20, 3, 3, 3, dtype=np.int8),
            "mixers": integers(-128, 128, 35, 20, 3, 3, dtype=np.int8),
            "matrix": integers(-128, 128, 7, 9, dtype=np.int8),
            "zero": np.uint8(200),
            "low": np.int8(-128),
        }
        feeds = {"x": integers(0, 256, 2, 3, 5, 7, dtype=np.uint8)}
        proto = model(nodes, feeds, "y z", constants)
        self.check(proto, feeds, targets=["cpu"], peer=run_reference)
        self.path = self.save(proto)
        self.assertIn("in pairs", self.remark("mixed"))
        self.assertNotIn("in pairs", self.remark("odd"))


class Plans(PassTest):
    def chain(self, length):
        nodes = []
        for i in range(length):
            nodes += [node("MatMul", f"t{i} w{i % 2}", f"p{i}"), node("Tanh", f"p{i}", f"t{i + 1}")]
        constants = {"w0": weights(64, 64) / 8, "w1": weights(64, 64, seed=1) / 8}
        return model(nodes, {"t0": (F, [20, 64])}, f"t{length}", constants)

    def test_layers_share_a_kernel_and_two_buffers(self):
        self.prove(self.chain(12), {"t0": floats(20, 64)})
        self.assertEqual((len(self.calls()), len(set(self.calls()))), (12, 1))
        self.assertIn(f"arena: {2 * 20 * 64 * 4} bytes", self.view("show", "--as", "plan"))

    def test_a_loop_copies_nothing(self):
        body = graph(
            [
                node("MatMul", "h w", "p"),
                node("Tanh", "p", "next"),
                node("Neg", "next", "seen"),
                node("Identity", "go", "on"),
            ],
            {"i": (np.int64, []), "go": (bool, []), "h": (F, [1, 200])},
            {"on": (bool, []), "next": (F, [1, 200]), "seen": (F, [1, 200])},
        )
        nodes = [node("Loop", "trips _ x", "y all", body=body)]
        proto = model(
            nodes,
            {"x": (F, [1, 200]), "trips": (np.int64, [])},
            "y all",
            {"w": weights(200, 200) / 16},
        )
        self.prove(proto, *({"x": floats(1, 200), "trips": np.array(n)} for n in (1, 2, 5)))
        inside = self.view("show", "--as", "plan").partition("loop\n")[2].partition("swap")[0]
        self.assertEqual(inside.count("run "), 2)

    def test_a_row_has_the_same_bits_in_any_tile(self):
        nodes = [node("Gemm", "x w b", "p"), node("Gelu", "p", "y")]
        proto = model(
            nodes, {"x": (F, ["n", 96])}, "y", {"w": weights(96, 1000), "b": floats(1000)}
        )
        x = floats(131, 96)
        whole = self.check(proto, {"x": x}, targets=["cpu"])[0]
        session = firth.InferenceSession(proto, threads=2)
        for count in (*range(14), 130):
            assert_same(session.run(None, {"x": x[131 - count :]})[0], whole[131 - count :])

    def test_other_processors(self):
        proto, x = self.chain(2), floats(20, 64)
        want = self.check(proto, {"t0": x})[0]
        for options in ({"cpu": "scalar"}, {"exact": True}):
            got = firth.InferenceSession(proto, **options).run(None, {"t0": x})[0]
            (assert_same if "exact" in options else assert_close)(got, want)


if __name__ == "__main__":
    unittest.main()
