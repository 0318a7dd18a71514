"""Shapes, slices and padding, with bounds that are constants, sizes or data."""

import itertools
import random
import re
import unittest

import numpy as np
from support import (
    BOTH,
    ModelTest,
    assert_same,
    firth,
    floats,
    integers,
    model,
    node,
    run_reference,
    tensor_type,
)

END = np.iinfo(np.int64).max
F32, I32, I64 = (tensor_type(dtype) for dtype in (np.float32, np.int32, np.int64))


def longs(*values):
    return np.array(values, np.int64)


def symbolic(*shape):
    return np.float32, list(shape)


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def runner(nodes, inputs, constants=None, target="interp", opset=21):
    session = firth.InferenceSession(model(nodes, inputs, "y", constants, opset), target=target)
    return lambda **feeds: session.run(None, feeds)[0]


class Slices(ModelTest):
    BOUNDS = (-END - 1, -(2**31), -5, -2, -1, 0, 1, 2, 5, 2**31 - 1, END)

    @staticmethod
    def sliced(x, start, end, step):
        """Going back, ONNX moves a start that is before the axis to its first element."""
        return x[max(start, -len(x)) if step < 0 else start : end : step]

    def test_constant_bounds_on_any_length(self):
        cases = list(itertools.product(self.BOUNDS, self.BOUNDS, (1, 2, -1, -3, END, -END - 1)))
        constants = {str(v): longs(v) for case in cases for v in case}
        results = [f"y{i}" for i in range(len(cases))]
        nodes = [
            node("Slice", ["x", str(start), str(end), "", str(step)], [y])
            for (start, end, step), y in zip(cases, results, strict=True)
        ]
        proto = model(nodes, {"x": symbolic("n")}, results, constants)
        feeds = [{"x": counting(n)} for n in (0, 1, 2, 4, 7)]
        self.check(proto, *feeds, peer=lambda _, f: [self.sliced(f["x"], *case) for case in cases])

    def test_bounds_from_data(self):
        bounds = dict.fromkeys(("start", "end", "step"), longs(0))
        for target in BOTH:
            nodes = [node("Slice", "x start end _ step", "y")]
            run = runner(nodes, {"x": symbolic("n"), **bounds}, target=target)
            for n, start, end, step in itertools.product(
                (0, 1, 4), self.BOUNDS, self.BOUNDS, (1, 3, -1, -2, END, -END - 1)
            ):
                got = run(x=counting(n), start=longs(start), end=longs(end), step=longs(step))
                assert_same(got, self.sliced(counting(n), start, end, step))
            with self.assertRaisesRegex(firth.InputError, r"\(Slice\).*a step is 0"):
                run(x=counting(3), start=longs(0), end=longs(1), step=longs(0))

    def test_attributes_of_old_opsets(self):
        x = floats(4, 1, 6)
        self.check_node("Slice", x, opset=9, starts=[1, -4], ends=[3, 1000], axes=[0, 2])
        self.check_node("Split", x, outputs=2, opset=11, split=[1, 5], axis=-1)
        self.check_node("Pad", x, opset=10, pads=[0, 1, 2, 1, 0, -1], value=1.5)
        self.check_node("Squeeze", x, opset=11, axes=[-2])
        self.check_node("Unsqueeze", x, opset=9, axes=[4, 0])
        self.refuses(
            model([node("Squeeze", "x", "y", axes=[1])], {"x": x}, "y"), {"x": x}, "opset 13"
        )

    def test_split_of_a_symbolic_axis(self):
        nodes = [node("Split", "x", "a b c", num_outputs=3)]
        feeds = [{"x": floats(n, 2)} for n in (3, 5, 7, 9)]
        self.check(model(nodes, {"x": symbolic("n", 2)}, "a b c"), *feeds)
        even = model([node("Split", "x", "a b c")], {"x": symbolic("n", 2)}, "a b c", opset=13)
        self.refuses(even, feeds[1], "(Split)")

    def test_lengths_that_wrap_are_refused(self):
        feeds = {"x": floats(4), "parts": longs(END, END, 6)}
        proto = model([node("Split", "x parts", "a b c")], feeds, "a b c")
        self.refuses(proto, feeds, "(Split)", "too large", targets=BOTH)

    def test_concat_with_empty_and_many_parts(self):
        inputs = {"a": symbolic(2, "n"), "b": symbolic(2, 0), "c": symbolic(2, "m")}
        proto = model([node("Concat", "a b c " * 40, "y", axis=-1)], inputs, "y")
        shapes = (0, 0), (0, 3), (1, 0), (2, 5)
        self.check(
            proto, *({"a": floats(2, n), "b": floats(2, 0), "c": floats(2, m)} for n, m in shapes)
        )

    def test_padding_in_each_mode(self):
        inputs = {"x": symbolic("n")}
        for mode in "constant", "edge", "reflect", "wrap":
            nodes = [node("Pad", "x pads", "y", mode=mode)]
            from_data = runner(nodes, inputs | {"pads": longs(0, 0)})
            for pads in itertools.product((-1, 0, 2, 7), repeat=2):
                from_constants = runner(nodes, inputs, {"pads": longs(*pads)})
                for x in counting(3), counting(9):
                    kept = x[max(-pads[0], 0) : len(x) + min(pads[1], 0)]
                    want = np.pad(kept, np.maximum(pads, 0), mode)
                    assert_same(from_data(x=x, pads=longs(*pads)), want)
                    assert_same(from_constants(x=x), want)

    def test_padding_that_cannot_be_done(self):
        for mode, x, pads in [
            ("edge", floats(0), longs(1, 1)),
            ("wrap", floats(2), longs(-2, 3)),
            ("constant", floats(2), longs(-2, -1)),
            ("constant", floats(2), longs(END, END)),
        ]:
            feeds = {"x": x, "pads": pads}
            self.refuses(model([node("Pad", "x pads", "y", mode=mode)], feeds, "y"), feeds, "(Pad)")

    def test_reversing_checks_its_lengths(self):
        feeds = {"x": floats(3, 2), "lengths": longs(1, 4)}
        proto = model([node("ReverseSequence", "x lengths", "y")], feeds, "y")
        self.refuses(proto, feeds, "between 0 and 3")

    def test_sequences_read_at_constant_positions(self):
        nodes = [
            node("SplitToSequence", "x two", "chunks", axis=1),
            node("SequenceAt", "chunks last", "a"),
            node("SequenceLength", "chunks", "b"),
            node("SplitToSequence", "x", "rows", keepdims=0),
            node("ConcatFromSequence", "rows", "c", axis=-1, new_axis=1),
            node("SequenceConstruct", "x a", "pair"),
            node("ConcatFromSequence", "pair", "d", axis=1),
        ]
        proto = model(nodes, {"x": symbolic("n", 5)}, "a b c d", {"two": 2, "last": -1})
        self.check(proto, {"x": floats(3, 5)}, {"x": floats(1, 5)})
        feeds = {"x": floats(3, 5)}
        misused = model([nodes[3], node("Relu", "rows", "y")], feeds, "y")
        self.refuses(misused, feeds, "(Relu)", "sequence")

    def test_listed_lengths_have_the_limits_of_sequences(self):
        nodes = [
            node("SplitToSequence", "x lengths", "parts"),
            node("SequenceLength", "parts", "y"),
        ]
        ones = np.ones(16385, np.int64)
        feeds = {"x": floats(len(ones))}
        self.refuses(model(nodes, feeds, "y", {"lengths": ones}), feeds, "at most 16384 tensors")
        feeds = {"x": floats(1025), "lengths": ones[:1025]}
        self.refuses(model(nodes, feeds, "y"), feeds, "at most 1024")


class Shapes(ModelTest):
    def test_reshape_between_any_factors(self):
        chance = random.Random(1)

        def factors():
            extents = [1] * chance.randint(1, 5)
            for prime in 2, 2, 3, 5:
                extents[chance.randrange(len(extents))] *= prime
            return extents

        for _ in range(60):
            x, shape = counting(*factors()), factors()
            want = x.reshape(shape)
            shape[chance.randrange(len(shape))] = -1
            inputs = {"x": symbolic(*(chance.choice([n, f"n{n}", None]) for n in x.shape))}
            nodes = [node("Reshape", "x shape", "y")]
            assert_same(runner(nodes, inputs, {"shape": longs(*shape)})(x=x), want)
            assert_same(
                runner(nodes, inputs | {"shape": longs(*shape)})(x=x, shape=longs(*shape)), want
            )

    def test_a_size_of_zero_in_a_new_shape_copies_the_extent(self):
        nodes = [node("Shape", "like", "shape"), node("Reshape", "x shape", "y")]
        proto = model(nodes, {"x": symbolic("a", "b"), "like": symbolic("c", "d")}, "y")
        self.check(
            proto, *({"x": floats(2, 6), "like": floats(*s)} for s in [(3, 4), (0, 6), (2, 0)])
        )

    def test_shapes_from_data_are_checked(self):
        for shape in (5, -1), (-1, -1), (-2, -3), (7, 1), (2**62 + 3, 4):
            feeds = {"x": floats(3, 4), "shape": longs(*shape)}
            self.refuses(model([node("Reshape", "x shape", "y")], feeds, "y"), feeds, "(Reshape)")
        for operator in "Expand", "Tile":
            for shape in (-1, 1), (2**40, 2**40):
                feeds = {"x": floats(1, 1), "shape": longs(*shape)}
                proto = model([node(operator, "x shape", "y")], feeds, "y")
                self.refuses(proto, feeds, f"({operator})", "negative or too large")

    def test_symbolic_extents_may_turn_out_to_be_one(self):
        proto = model(
            [node("Sub", "a b", "y")], {"a": symbolic("n", 3), "b": symbolic("m", "k")}, "y"
        )
        shapes = [(4, (4, 3)), (4, (1, 3)), (1, (4, 1)), (0, (1, 3)), (2, (2, 3))]
        self.check(proto, *({"a": floats(n, 3), "b": floats(*b)} for n, b in shapes))
        self.refuses(proto, {"a": floats(2, 3), "b": floats(4, 3)}, "(Sub)", "do not broadcast")

    def test_an_assumption_that_cannot_hold_is_given_up(self):
        nodes = [node("Add", "x three", "a"), node("Squeeze", "x zero", "b")]
        proto = model(nodes, {"x": symbolic("n")}, "a b", {"three": floats(3), "zero": longs(0)})
        self.check(proto, {"x": floats(1)})
        self.refuses(proto, {"x": floats(3)}, "(Squeeze)")

    def test_extents_from_data_broadcast(self):
        nodes = [
            node("Slice", "x zero i", "a"),
            node("Slice", "x zero j", "b"),
            node("Sum", "a b x", "y"),
        ]
        inputs = {"x": symbolic(4), "i": longs(0), "j": longs(0)}
        proto = model(nodes, inputs, "y", {"zero": longs(0)})
        pairs = itertools.product((1, 4), repeat=2)
        feeds = [{"x": floats(4), "i": longs(i), "j": longs(j)} for i, j in pairs]
        self.check(proto, *feeds, targets=BOTH)
        self.refuses(proto, feeds[0] | {"j": longs(2)}, "(Sum)")

    def test_squeeze_without_axes_follows_the_sizes(self):
        proto = model([node("Squeeze", "x", "y")], {"x": symbolic("n", 1, "m")}, "y")
        self.check(proto, *({"x": floats(n, 1, m)} for n, m in [(2, 3), (1, 3), (1, 1)]))

    def test_axes_from_an_input(self):
        proto = model(
            [node("Unsqueeze", "x axes", "y")], {"x": symbolic(2, 3), "axes": longs(0)}, "y"
        )
        self.check(proto, *({"x": floats(2, 3), "axes": longs(axis)} for axis in (0, -1, 1)))

    def test_a_ninth_axis_is_refused(self):
        feeds = {"x": floats(*[1] * 8)}
        proto = model([node("Unsqueeze", "x axes", "y")], feeds, "y", {"axes": longs(0)})
        self.refuses(proto, feeds, "(Unsqueeze)", "at most 8")

    def test_ranges(self):
        for dtype in np.int16, np.int32, np.int64, np.float32, np.float64:
            for bounds in (0, 5, 1), (5, 0, 1), (5, -4, -3), (-3, 4, 7), (2, 2, -1):
                for constant in (), (0, 1, 2):
                    self.check_node("Range", *np.array(bounds, dtype), constant=constant)

    def test_one_hot_counts_from_the_end_since_opset_11(self):
        inputs = longs(-1, 2, 3, -4), np.float32(3), np.float32([5, 7])
        self.check_node("OneHot", *inputs, axis=0)
        want = np.float32([[5, 5, 5], [5, 5, 7], [5, 5, 5], [5, 5, 5]])
        self.check_node("OneHot", *inputs, opset=9, peer=[want])

    def test_constants_in_each_form(self):
        for attribute in (
            {"value_float": 1.5},
            {"value_floats": [1.5, 2.0]},
            {"value_int": END},
            {"value_ints": list(range(100))},
        ):
            self.check_node("Constant", **attribute)


class SizeArithmetic(ModelTest):
    """Each model computes a length from the shape of x, and gives that many zeros."""

    def lengths(self, nodes, constants):
        first = [node("Shape", "x", "n", end=1), node("Shape", "x", "m", start=1)]
        nodes = [*first, *nodes, node("ConstantOfShape", "length", "y")]
        return model(nodes, {"x": symbolic("rows", "columns")}, "y", constants)

    def assert_folds(self, nodes, constants, expected):
        proto = self.lengths(nodes, constants)
        self.check(proto, *({"x": floats(n, m)} for n, m in [(1, 1), (4, 3), (7, 10)]))
        shown = self.command("show", self.save(proto), "--as", "ir", "--after", "front").stdout
        self.assertEqual(re.findall(r"^y\w*: f32\[(.*)\]$", shown, re.MULTILINE)[-1], expected)

    def test_guards_against_negative_sizes(self):
        nodes = [
            node("Equal", "n minus", "open"),
            node("Where", "open m n", "a"),
            node("Max", "a minus", "b"),
            node("Min", "b end", "c"),
            node("Abs", "c", "length"),
        ]
        self.assert_folds(nodes, {"minus": longs(-1), "end": longs(END)}, "rows")

    def test_cancelling_factors(self):
        nodes = [node("Size", "x", "all"), node("Div", "all n", "length")]
        self.assert_folds(nodes, {}, "columns")

    def test_through_int32(self):
        nodes = [
            node("Cast", "n", "a", to=I32),
            node("Add", "a a", "b"),
            node("Cast", "b", "length", to=I64),
        ]
        self.assert_folds(nodes, {}, "rows * 2")

    def test_through_float(self):
        nodes = [
            node("Cast", "m", "a", to=F32),
            node("Mul", "a scale", "b"),
            node("Floor", "b", "c"),
            node("Cast", "c", "length", to=I64),
        ]
        self.assert_folds(nodes, {"scale": np.float32(3)}, "columns * 3")

    def test_random_formulas(self):
        chance = random.Random(2)
        constants = {f"k{k}": longs(k) for k in (-3, -1, 0, 1, 2, 5)}
        constants |= {f"r{r}": np.float32(r) for r in (0.5, 0.3, 1.25, 3, -2)}
        shapes = [(0, 2), (1, 1), (2, 0), (3, 7), (10, 4)]
        for _ in range(150):
            nodes, values = [], ["n", "m"]
            for step in range(6):
                nodes += self.random_step(chance, values, f"v{step}")
                values.append(f"v{step}")
            nodes.append(node("Concat", values, "all", axis=0))
            nodes.append(node("Max", "v5 k0", "length"))
            proto = self.lengths(nodes, constants)
            proto.graph.output.add(name="all")
            self.check(
                proto,
                *({"x": integers(0, 1, *s, dtype=np.float32)} for s in shapes),
                peer=run_reference,
            )

    @staticmethod
    def random_step(chance, values, y):
        a, b, c = (
            chance.choice(values[-3:]),
            *chance.choices([*values, "k-3", "k-1", "k0", "k1", "k2"], k=2),
        )
        kind = chance.randrange(5)
        if kind < 2:
            return [node(chance.choice(["Add", "Sub", "Mul", "Min", "Max"]), [a, b], y)]
        if kind == 2:
            return [node(chance.choice(["Div", "Mod"]), [a, chance.choice(["k2", "k5", "k-3"])], y)]
        if kind == 3:
            test = node(chance.choice(["Less", "Equal", "GreaterOrEqual"]), [a, b], f"{y}t")
            return [test, node("Where", [f"{y}t", a, c], y)]
        real = chance.choice(["r0.5", "r0.3", "r1.25", "r3", "r-2"])
        return [
            node("Cast", a, f"{y}f", to=F32),
            node(chance.choice(["Mul", "Div", "Add"]), [f"{y}f", real], f"{y}g"),
            node(chance.choice(["Floor", "Ceil", "Identity"]), f"{y}g", f"{y}h"),
            node("Cast", f"{y}h", y, to=I64),
        ]


if __name__ == "__main__":
    unittest.main()
