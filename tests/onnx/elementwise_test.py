"""Arithmetic, activations and casts, at the edges of each type."""

import unittest

import numpy as np
from support import (
    BOTH,
    DTYPES,
    ModelTest,
    assert_same,
    bfloat16,
    floats,
    integers,
    model,
    node,
    run_firth,
    tensor_type,
)

EDGES = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -3, 30, -30, 200, -200, np.inf, -np.inf, np.nan]
INTEGERS = [np.dtype(letter) for letter in "bhiqBHIQ"]


def extremes(dtype):
    limits = np.iinfo(dtype)
    values = [limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 7, limits.max - 1, limits.max]
    return np.array([value for value in values if value >= limits.min], dtype)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


class Arithmetic(ModelTest):
    def test_integer_division_never_traps(self):
        nodes, feeds, results, want = [], {}, [], []
        for dtype in INTEGERS:
            a, b = f"a_{dtype}", f"b_{dtype}"
            feeds |= {a: extremes(dtype)[:, None], b: extremes(dtype)}
            results += [f"q_{dtype}", f"m_{dtype}", f"f_{dtype}"]
            nodes.append(node("Div", [a, b], results[-3]))
            nodes.append(node("Mod", [a, b], results[-2]))
            nodes.append(node("Mod", [a, b], results[-1], fmod=1))
            with np.errstate(all="ignore"):
                rest = np.fmod(feeds[a], feeds[b])
                want += [(feeds[a] - rest) // feeds[b], feeds[a] % feeds[b], rest]
        self.check(model(nodes, feeds, results), feeds, peer=want, targets=BOTH)

    def test_comparisons_with_the_limits_of_int64(self):
        x = extremes(np.int64)
        for limit in x[0], x[-1]:
            for operator in "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual":
                nodes = [node(operator, "x limit", "t"), node("Split", "t", "a b", num_outputs=2)]
                nodes += [node("Gather", "t at", "first"), node("Gather", "t back", "last")]
                constants = {"limit": limit, "at": 0, "back": -1}
                self.check(model(nodes, {"x": x}, "a b first last", constants), {"x": x})

    def test_least_and_greatest_keep_nan(self):
        a, b = np.array(EDGES, np.float32)[:, None], np.array(EDGES, np.float32)
        self.check_node("Min", a, b, peer=[np.minimum(a, b)])
        self.check_node("Max", a, b, peer=[np.maximum(a, b)])
        self.check_node("Max", np.float32(np.nan), b, constant=[0], peer=[b * np.nan])
        self.check_node("Min", np.float32(1), b, constant=[0], peer=[np.minimum(1, b)])

    def test_many_inputs(self):
        parts = [floats(3, seed=seed) for seed in range(500)]
        for operator in "Sum", "Mean", "Max":
            self.check_node(operator, *parts)

    def test_constant_powers(self):
        x = np.array([0.25, 1, 3, 1e-3, 40, -2, np.nan])
        for exponent in 0, 1, 2, 3, 7, 16, 17, 0.5, -0.5, -1, -2, -3, 1.5:
            with self.subTest(exponent), np.errstate(all="ignore"):
                got = self.check_node("Pow", x, np.float64(exponent), constant=[1])
                np.testing.assert_allclose(got[0], x**exponent, 1e-14)

    def test_integer_powers_are_exact(self):
        base, exponent = (
            np.array([3, -3, 7, 1, -1, -1, 2, 0]),
            np.array([39, 39, 22, -5, -5, -4, -1, 0]),
        )
        want = np.array([3**39, -(3**39), 7**22, 1, -1, 1, 0, 1])
        self.check_node("Pow", base, exponent, peer=[want], targets=BOTH)

    def test_shifts_past_the_width_give_zero(self):
        x, count = np.full(4, 0x81, np.uint8), np.array([0, 7, 8, 200], np.uint8)
        self.check_node("BitShift", x, count, direction="LEFT", peer=[np.uint8([0x81, 0x80, 0, 0])])
        self.check_node("BitShift", x, count, direction="RIGHT", peer=[np.uint8([0x81, 1, 0, 0])])

    def test_clip_in_each_opset(self):
        x = np.array(EDGES, np.float32)
        self.check_node("Clip", x, opset=7, min=-1.0)
        self.check_node("Clip", x[:-3], opset=10, max=1.0)
        self.check_node("Clip", x[:-3], None, np.float32(1), opset=11)
        self.check_node("Clip", x, np.float32(2), np.float32(1), peer=[np.clip(x, 2, 1)])

    def test_a_bias_goes_along_the_last_axis(self):
        self.check_node("Add", floats(3, 3, 3), floats(3))
        self.check_node("Add", floats(3, 3, 3), floats(3, 1))
        self.check_node("PRelu", floats(3, 3, 3), floats(3))
        self.check_node("PRelu", floats(3, 3, 3), floats(3, 1, 1), opset=7)

    def test_wrong_nodes_are_located(self):
        feeds = {"a": floats(2, 3), "b": floats(4), "i": integers(0, 9, 3)}
        for wrong, phrase in [
            (node("Add", "a b", "y", name="sum"), "3 and 4 do not broadcast"),
            (node("Add", "a i", "y", name="sum"), "input 1 is int64"),
            (node("Add", "a _", "y", name="sum"), "input 1 is missing"),
            (node("Add", "a a a", "y", name="sum"), "at most 2"),
            (node("Elu", "a", "y", name="sum", alpha="big"), "alpha must be a float"),
        ]:
            self.refuses(model([wrong], feeds, "y"), feeds, 'node "sum" (', phrase)


class Activations(ModelTest):
    def test_large_arguments_in_both_precisions(self):
        x = np.array([*EDGES[:-3], 1e4, -1e4, 1e-9, -1e-9, np.nan])
        with np.errstate(all="ignore"):
            softplus = np.logaddexp(0, x)
            want = {
                "Relu": np.maximum(x, 0),
                "Sigmoid": sigmoid(x),
                "Swish": x * sigmoid(x),
                "Softplus": softplus,
                "Mish": x * np.tanh(softplus),
                "Elu": np.where(x < 0, np.expm1(x), x),
                "Celu": np.where(x < 0, np.expm1(x), x),
                "Softsign": x / (1 + abs(x)),
                "HardSwish": x * np.clip(x / 6 + 0.5, 0, 1),
                "Gelu": x * sigmoid(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3)),
            }
        nodes = [node(name, "x", name) for name in want if name != "Gelu"]
        nodes.append(node("Gelu", "x", "Gelu", approximate="tanh"))
        # An error in exp's argument is multiplied by that argument, which reaches 200.
        for dtype, tolerance in (np.float32, 2e-5), (np.float64, 1e-12):
            feeds = {"x": x.astype(dtype)}
            for target in BOTH:
                results = run_firth(model(nodes, feeds, list(want), opset=24), feeds, target)
                for name, got in zip(want, results, strict=True):
                    np.testing.assert_allclose(got, want[name], tolerance, 1e-37, err_msg=name)

    def test_dropout(self):
        x = floats(2, 3)
        self.check_node("Dropout", x, outputs=2, opset=7, ratio=0.5, peer=[x, np.ones_like(x)])
        self.check_node("Dropout", x, None, np.False_, outputs=2)
        feeds = {"x": x, "trains": np.array(True)}
        training = model([node("Dropout", "x _ trains", "y")], feeds, "y")
        self.refuses(training, feeds, "(Dropout)", "random draws")


class Casts(ModelTest):
    def test_between_all_types(self):
        values = np.array([0, 1, 2.75, 100, 0.25])
        for source in DTYPES:
            x = values.astype(source)
            nodes = [node("Cast", "x", f"y{i}", to=tensor_type(to)) for i, to in enumerate(DTYPES)]
            results = run_firth(model(nodes, {"x": x}, [n.output[0] for n in nodes]), {"x": x})
            for to, got in zip(DTYPES, results, strict=True):
                assert_same(got, x.astype(np.float64).astype(to))

    def test_every_16_bit_float_widens_and_rounds(self):
        for dtype in np.float16, bfloat16:
            x = np.arange(1 << 16).astype(np.uint16).view(dtype)
            with np.errstate(all="ignore"):
                wide = x.astype(np.float32)
                halfway = wide[:-1] + (wide[1:] - wide[:-1]) / 2
                near = [halfway, np.nextafter(halfway, -np.inf), np.nextafter(halfway, np.inf)]
                reals = np.concatenate([wide, *near, np.float32([65519.9, 65520, 3.4e38, 1e-45])])
                rounded = reals.astype(dtype).astype(np.float32)
            feeds = {"x": x, "reals": reals}
            nodes = [
                node("Cast", "x", "wide", to=tensor_type(np.float32)),
                node("Cast", "reals", "narrow", to=tensor_type(dtype)),
                node("Cast", "narrow", "back", to=tensor_type(np.float32)),
                node("BitCast", "x", "bits", to=tensor_type(np.uint16)),
            ]
            got = run_firth(model(nodes, feeds, "wide narrow back bits", opset=26), feeds, "cpu")
            assert_same(got[0], wide)
            assert_same(got[1].astype(np.float32), rounded)
            assert_same(got[2], rounded)
            assert_same(got[3], x.view(np.uint16))

    def test_floats_out_of_range_give_one_answer(self):
        x = np.array([np.nan, np.inf, -1e30, 3e9, -2.9, 1e19], np.float64)
        low = np.iinfo(np.int32).min
        want = np.int32([low, low, low, low, -2, low])
        self.check_node("Cast", x, to=tensor_type(np.int32), peer=[want], targets=BOTH)
        self.check_node("Cast", x[3::2], to=tensor_type(np.uint64), peer=[np.uint64(x[3::2])])
        self.check_node("Cast", x, to=tensor_type(bool), peer=[np.full(6, True)])


if __name__ == "__main__":
    unittest.main()
