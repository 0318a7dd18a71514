"""What operators_sweep.py cannot show: kinks, extremes, casts, loops by hand, and refusals."""

import unittest

import numpy as np
from onnx import TensorProto
from operators_support import compare, firth, models

floats, graph, model, node = models.floats, models.graph, models.model, models.node
F32, I64 = np.float32, np.int64
CONSTANTS = {"w": floats(3, 3), "most": F32(4), "yes": True}
FLAG, COUNT, ROW, ROWS = (bool, []), (I64, []), (F32, [1, 3]), (F32, [None, 3])


def single(operator, *inputs, opset=21, outputs="y", **attributes):
    feeds = {f"x{i}": np.asarray(a) for i, a in enumerate(inputs)}
    return model(
        [node(operator, list(feeds), outputs, **attributes)], feeds, outputs, opset=opset
    ), feeds


class Slopes(models.ModelTest):
    def assert_slopes(self, made, wanted, targets=("interp",)):
        """Those of the sum of y for the first input. Forward mode must take the same side."""
        proto, feeds = made
        name, x = next(iter(feeds.items()))
        wanted, direction = (
            np.reshape(wanted, x.shape).astype(x.dtype),
            floats(*x.shape, dtype=x.dtype),
        )
        for target in targets:
            y, gradient = firth.compile(proto, vjp=name, target=target)(**feeds)
            models.assert_close(y, models.run_firth(proto, feeds)[0])
            models.assert_close(gradient, wanted, what=target)
        _, tangent = firth.compile(proto, jvp=name, target="interp")(
            **feeds, **{f"d_{name}": direction}
        )
        self.assertAlmostEqual(tangent.sum(), (wanted * direction).sum(), 4)


class Kinks(Slopes):
    """The slopes are PyTorch's, but for the ties of Max, Min, ReduceMax and ReduceMin."""

    def test_activations_at_0(self):
        slopes = {"Relu": 0, "LeakyRelu": 0.01, "Elu": 1, "Celu": 1, "Selu": 1.7580993, "Abs": 0}
        slopes |= {"Sign": 0, "Softplus": 0.5, "Softsign": 1, "Mish": 0.6, "Gelu": 0.5}
        for operator, slope in slopes.items():
            with self.subTest(operator):
                self.assert_slopes(single(operator, F32([0, -0.0])), [slope, slope])
        self.assert_slopes(single("Elu", F32([0]), alpha=0.5), [0.5])
        self.assert_slopes(single("PRelu", F32([0, 1]), F32([0.25])), [0.25, 1])
        self.assert_slopes(single("Relu", F32([-1, 0, 1] * 7)), [0, 0, 1] * 7, ["cpu"])

    def test_bounds(self):
        x = F32([-3, 0, 3])
        self.assert_slopes(single("Clip", x, F32(-3), F32(3)), [1, 1, 1])
        self.assert_slopes(single("HardSigmoid", x * 2 / 3, alpha=0.25), [0, 0.25, 0])
        self.assert_slopes(single("HardSwish", x), [0, 0.5, 1])
        self.assert_slopes(single("ThresholdedRelu", x, alpha=3.0), [0, 0, 0])
        self.assert_slopes(single("Shrink", x, lambd=3.0), [0, 0, 0])

    def test_ties_go_to_the_first(self):
        x = np.tile(F32([0, 2, 2, 1, 0, 2]), 7).reshape(1, 1, -1)
        first = np.eye(x.size)
        self.assert_slopes(single("ReduceMax", x), first[1], models.BOTH)
        self.assert_slopes(single("ReduceMin", x), first[0])
        self.assert_slopes(single("GlobalMaxPool", x), first[1])
        pool = single("MaxPool", x, kernel_shape=[3], strides=[3])
        self.assert_slopes(pool, [0, 1, 0, 0, 0, 1] * 7, models.BOTH)
        for operator in ("Max", "Min"):
            self.assert_slopes(single(operator, x, x), np.ones(x.size))

    def test_lengths_of_nothing(self):
        x = np.zeros((1, 1, 4), F32)
        for operator in ("ReduceL1", "ReduceL2", "GlobalLpPool"):
            self.assert_slopes(single(operator, x), x)
        self.assert_slopes(single("LpPool", x, kernel_shape=[2], p=3), x)


class SmoothPoints(Slopes):
    """Where the operator is smooth, but a way to compute it need not be."""

    def test_saturation_gives_no_nan(self):
        x = F32([-1000, -200, 200, 1000])
        for operator in ("Sigmoid", "Tanh", "Erf"):
            with self.subTest(operator):
                self.assert_slopes(single(operator, x), [0, 0, 0, 0])
        for operator in ("Softplus", "Mish", "Elu", "Celu", "Gelu", "Swish"):
            with self.subTest(operator):
                self.assert_slopes(single(operator, x, opset=24), [0, 0, 1, 1])
        self.assert_slopes(single("Gelu", x, approximate="tanh"), [0, 0, 1, 1])
        self.assert_slopes(single("ReduceLogSumExp", F32([1000, -np.inf, 1000])), [0.5, 0, 0.5])

    def test_products_with_zeros(self):
        self.assert_slopes(single("ReduceProd", F32([2, 0, 3])), [0, 6, 0])
        self.assert_slopes(single("CumProd", F32([2, 0, 3]), I64(0), opset=26), [1, 8, 0])

    def test_singular_matrices(self):
        for x in (
            [[0, 1, 2], [0, 3, 5], [0, 4, 1]],
            [[1, 2, 1], [2, 4, 7], [4, 8, 3]],
            [[1] * 3] * 3,
        ):
            self.assertTrue(compare(*single("Det", np.float64(x))))

    def test_masked_attention(self):
        q, k, v = (floats(1, 2, 3, 4, seed=seed) for seed in range(3))
        mask = np.tri(3, k=-1, dtype=bool)  # its first row is all masked
        for each in (mask, np.where(mask, F32(0), F32(-np.inf))):
            self.assertTrue(
                compare(*single("Attention", q, k, v, each, opset=23), names=["x0", "x1", "x2"])
            )

    def test_the_side_not_chosen_gives_no_nan(self):
        feeds = {"x": F32([-1, 0, 4])}
        nodes = [node("Log", "x", "l"), node("Less", "zero x", "c"), node("Where", "c l x", "y")]
        self.assert_slopes((model(nodes, feeds, "y", {"zero": F32(0)}), feeds), [1, 1, 0.25])


class Types(Slopes):
    def through(self, to, x):
        nodes = [
            node("Cast", "x", "a", to=to),
            node("Mul", "a a", "b"),
            node("Cast", "b", "y", to=1),
        ]
        return model(nodes, {"x": x}, "y"), {"x": x}

    def test_casts_between_floats_have_slope_1(self):
        types = {TensorProto.FLOAT16: np.float16, TensorProto.BFLOAT16: models.bfloat16}
        for to, dtype in (types | {TensorProto.DOUBLE: np.float64}).items():
            for x in (floats(3), floats(99)):  # a short tensor is evaluated as it is imported
                targets = models.BOTH if (dtype, len(x)) == (np.float16, 99) else ["interp"]
                self.assert_slopes(self.through(to, x), 2 * x.astype(dtype), targets)

    def test_whole_numbers_have_slope_0(self):
        x = floats(5) * 9
        self.assert_slopes(self.through(TensorProto.INT32, x), 0 * x)
        nodes = [node("QuantizeLinear", "x s", "q"), node("DequantizeLinear", "q s", "y")]
        self.assert_slopes((model(nodes, {"x": x}, "y", {"s": F32(0.1)}), {"x": x}), 0 * x)

    def test_a_dynamic_scale(self):
        feeds = {"x": F32([1, -2, 5])}
        proto = model([node("DynamicQuantizeLinear", "x", "q y z")], feeds, "y")
        self.assert_slopes((proto, feeds), F32([0, -1, 1]) / 255)

    def test_weights_of_16_bits(self):
        x, w = floats(4), floats(4, dtype=np.float16)
        nodes = [node("Cast", "w", "wide", to=1), node("Mul", "x wide", "y")]
        function = firth.compile(model(nodes, {"x": x}, "y", {"w": w}), vjp="w", target="interp")
        models.assert_close(function(x)["d_w"], x)


class Settings(Slopes):
    def refuses_derivative(self, made, name, *phrases):
        for mode in ("vjp", "jvp"):
            with self.assertRaises((firth.UnsupportedError, firth.InputError)) as raised:
                firth.compile(made[0], target="interp", **{mode: name})(**made[1])
            for phrase in phrases:
                self.assertIn(phrase, str(raised.exception))

    def test_a_range_moves_with_its_start_and_step(self):
        proto, feeds = single("Range", F32(0.5), F32(4), F32(1))
        got = firth.compile(proto, vjp=list(feeds), target="interp")(**feeds)
        self.assertEqual(list(got[1:]), [4, 0, 6])

    def test_bits_are_refused(self):
        feeds = {"x": floats(3)}
        nodes = [
            node("BitCast", "x", "a", to=6),
            node("Abs", "a", "b"),
            node("BitCast", "b", "y", to=1),
        ]
        self.refuses_derivative(
            (model(nodes, feeds, {"y": (F32, None)}, opset=26), feeds), "x", "(BitCast)", "bits"
        )

    def test_ports_of_16_bits_are_refused(self):
        self.refuses_derivative(single("Relu", floats(3, dtype=np.float16)), "x0", "x0", "float16")


class Others(unittest.TestCase):
    """Operators and forms that ONNX's node tests lack."""

    def test_operators(self):
        x, regions = floats(1, 2, 6, 6), F32([[0, 0.2, 1.1, 4.2, 5.1]])
        self.assertTrue(compare(*single("MaxRoiPool", x, regions, pooled_shape=[2, 2])))
        self.assertTrue(compare(*single("GlobalLpPool", x, p=3)))
        self.assertTrue(compare(*single("DFT", floats(2, 12, 2), opset=17, inverse=1)))

    def test_repeated_indices(self):
        x, places, updates = floats(4), I64([1, 3, 1, 1]), floats(4, seed=1)
        self.assertTrue(compare(*single("Gather", x, places), target="cpu"))
        for how in ("none", "add", "mul", "min", "max"):
            self.assertTrue(compare(*single("ScatterElements", x, places, updates, reduction=how)))

    def test_a_seed_has_the_shape_that_open_axes_broadcast_to(self):
        inputs = {"a": (F32, ["n"]), "b": (F32, ["m"])}
        for last in (node("Neg", "c", "y"), node("Concat", "c c", "y", axis=0)):
            proto = model([node("Mul", "a b", "c"), last], inputs, "y")
            self.assertTrue(compare(proto, {"a": floats(1), "b": floats(3)}))

    def test_sequences(self):
        nodes = [
            node("SplitToSequence", "x", "rows"),
            node("SequenceAt", "rows one", "row"),
            node("SequenceConstruct", "row x row", "parts"),
            node("ConcatFromSequence", "parts", "y", axis=0),
        ]
        feeds = {"x": floats(2, 3)}
        self.assertTrue(compare(model(nodes, feeds, "y", {"one": I64(1)}), feeds))


class Control(unittest.TestCase):
    STEP = node("MatMul", "h w", "m"), node("Tanh", "m", "t"), node("Mul", "t x", "out")

    def check_loop(self, inputs, nodes, state, counts, compiled):
        results = {"on": FLAG, "next": state} | ({"out": ROW} if state is ROW else {})
        body = graph([*self.STEP, *nodes], {"i": COUNT, "go": FLAG, "h": state}, results)
        outputs = ["y", "ys"][: len(results) - 1]
        made = node("Loop", inputs, outputs, body=body)
        proto = model([made], {"count": COUNT, "x": ROW}, outputs, CONSTANTS)
        for count in counts:
            with self.subTest(count=count):
                feeds = {"count": np.array(count), "x": floats(1, 3)}
                self.assertTrue(compare(proto, feeds, "cpu" if count == compiled else "interp"))

    def test_a_counted_loop(self):
        nodes = node("Identity", "go", "on"), node("Add", "h out", "next")
        self.check_loop("count _ x", nodes, ROW, (0, 1, 5), compiled=None)

    def test_a_loop_that_its_data_ends(self):
        nodes = [
            *(node("Abs", "out", "size"), node("Add", "h size", "next")),
            *(node("ReduceMax", "next", "top", keepdims=0), node("Less", "top most", "on")),
        ]
        self.check_loop("count yes x", nodes, ROW, (0, 2, 50, 51), compiled=51)

    def test_a_carried_tensor_that_grows(self):
        nodes = node("Identity", "go", "on"), node("Concat", "h out", "next", axis=0)
        self.check_loop("count _ x", nodes, ROWS, (0, 1, 3, 4), compiled=4)

    def test_branches_of_different_shapes(self):
        sides = {
            "then_branch": graph([node("Concat", "h out", "a", axis=0)], "", {"a": ROWS}),
            "else_branch": graph([node("Exp", "t", "b")], "", {"b": ROWS}),
        }
        nodes = [node("Sin", "x", "h"), *self.STEP, node("If", "c", "y", **sides)]
        proto = model(nodes, {"c": FLAG, "x": ROWS}, "y", CONSTANTS)
        for side in (False, True):
            self.assertTrue(compare(proto, {"c": np.array(side), "x": floats(2, 3)}))

    def test_a_scan_in_both_directions(self):
        nodes = *self.STEP, node("Add", "out h", "next")
        body = graph(nodes, {"h": ROW, "x": ROW}, {"next": ROW, "out": ROW})
        for direction, steps in ((0, 4), (1, 4), (0, 0)):
            made = node(
                "Scan",
                "start xs",
                "y ys",
                body=body,
                num_scan_inputs=1,
                scan_input_directions=[direction],
            )
            proto = model([made], {"start": ROW, "xs": (F32, [None, 1, 3])}, "y ys", CONSTANTS)
            self.assertTrue(compare(proto, {"start": floats(1, 3), "xs": floats(steps, 1, 3)}))


if __name__ == "__main__":
    unittest.main()
