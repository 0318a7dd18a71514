"""Gathers, scatters, sorts, and the results whose size is data."""

import itertools
import unittest

import numpy as np
from support import BOTH, DTYPES, ModelTest, floats, integers, model, node, run_reference

F32, I64 = np.float32, np.int64
BAD_INDICES = (3, -4, 2**63 - 1, -(2**63))


def shapes(seed, count, least=1):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        yield rng, tuple(int(n) for n in rng.integers(least, 5, rng.integers(1, 5)))


def any_axis(rng, shape):
    return int(rng.integers(-len(shape), len(shape)))


def any_constants(rng, count):
    return [i for i in range(count) if rng.random() < 0.4]


class Gathers(ModelTest):
    def test_gather(self):
        for rng, shape in shapes(1, 40):
            axis = any_axis(rng, shape)
            picks = rng.integers(-shape[axis], shape[axis], rng.integers(0, 4, rng.integers(3)))
            picks = picks.astype(rng.choice([np.int32, I64]))
            self.check_node(
                "Gather", floats(*shape), picks, axis=axis, constant=any_constants(rng, 2)
            )

    def test_every_type(self):
        for dtype in DTYPES:
            x, picks = integers(0, 3, 3, 2, dtype=dtype), np.array([[2, -3]])
            self.check_node("Gather", x, picks, peer=[x[picks]])
            self.check_node("NonZero", x, peer=[np.array(np.nonzero(x))])

    def test_elements(self):
        for rng, shape in shapes(2, 40):
            axis = any_axis(rng, shape)
            inner = [rng.integers(1, n + 1) for n in shape]
            inner[axis] = rng.integers(1, 7)
            picks = rng.integers(-shape[axis], shape[axis], inner)
            self.check_node(
                "GatherElements", floats(*shape), picks, axis=axis, constant=any_constants(rng, 2)
            )

    def test_tuples(self):
        for rng, shape in shapes(3, 40):
            batch = int(rng.integers(len(shape)))
            bounds = np.array(shape[batch : rng.integers(batch, len(shape)) + 1])
            outer = (*shape[:batch], *rng.integers(1, 4, rng.integers(3)))
            picks = rng.integers(-bounds, bounds, (*outer, len(bounds)))
            self.check_node(
                "GatherND", floats(*shape), picks, batch_dims=batch, constant=any_constants(rng, 2)
            )

    def test_an_index_out_of_range_is_a_fault(self):
        for operator, bad in itertools.product(
            ("Gather", "GatherElements", "GatherND"), BAD_INDICES
        ):
            feeds = {"x": floats(3, 1), "i": np.array([[0], [bad]])}
            self.refuses(model([node(operator, "x i", "y")], feeds, "y"), feeds, "out of range")

    def test_an_empty_axis_has_no_index(self):
        proto = model([node("Gather", "x i", "y")], {"x": (F32, ["n", 2]), "i": (I64, ["m"])}, "y")
        self.check(proto, {"x": floats(0, 2), "i": integers(0, 1, 0)})
        self.refuses(proto, {"x": floats(0, 2), "i": np.array([0])}, "out of range")

    def test_other_axes_of_the_indices_must_fit(self):
        feeds = {"x": floats(3, 2), "i": np.zeros((1, 3), I64)}
        self.refuses(model([node("GatherElements", "x i", "y")], feeds, "y"), feeds, "longer")


class Scatters(ModelTest):
    REDUCTIONS = ("add", "mul", "max", "min")

    def test_elements(self):
        for rng, shape in shapes(4, 40):
            axis = any_axis(rng, shape)
            inner = [int(rng.integers(1, n + 1)) for n in shape]
            picks = rng.integers(-shape[axis], shape[axis], inner)
            self.check_node(
                "ScatterElements",
                floats(*shape),
                picks,
                floats(*inner, seed=1),
                axis=axis,
                reduction=rng.choice(("none", *self.REDUCTIONS)),
                constant=any_constants(rng, 3),
            )

    def test_tuples(self):
        for rng, shape in shapes(5, 40):
            bounds = np.array(shape[: rng.integers(len(shape)) + 1])
            outer = tuple(rng.integers(1, 4, rng.integers(3)))
            picks = rng.integers(-bounds, bounds, (*outer, len(bounds)))
            self.check_node(
                "ScatterND",
                floats(*shape),
                picks,
                floats(*outer, *shape[len(bounds) :], seed=1),
                reduction=rng.choice(("none", *self.REDUCTIONS)),
                constant=any_constants(rng, 3),
            )

    def test_nan_wins_and_bools_are_logical(self):
        picks = np.array([0, 1, 1])
        for how in ("max", "min"):
            x, updates = F32([np.nan, 1, 2]), F32([5, np.nan, 0])
            self.check_node(
                "ScatterElements", x, picks, updates, reduction=how, peer=[F32([np.nan, np.nan, 2])]
            )
        for how in self.REDUCTIONS:
            x, updates = np.array([True, False, True]), np.array([False, True, True])
            want = np.array([how in ("add", "max")] * 2 + [True])
            self.check_node("ScatterElements", x, picks, updates, reduction=how, peer=[want])

    def test_an_edited_shape_is_still_known(self):
        nodes = [
            node("ScatterND", "axes place axis", "edited"),
            node("ReduceSum", "x edited", "y", keepdims=0),
        ]
        constants = {"axes": [0, 0], "place": [[1]], "axis": [2]}
        self.check(model(nodes, {"x": (F32, ["n", 3, 4])}, "y", constants), {"x": floats(2, 3, 4)})

    def test_bad_indices_and_updates_are_faults(self):
        for operator, updates in (("ScatterElements", floats(1, 1)), ("ScatterND", floats(1, 1))):
            for bad in BAD_INDICES:
                feeds = {"x": floats(3, 1), "i": np.array([[bad]]), "u": updates}
                self.refuses(
                    model([node(operator, "x i u", "y")], feeds, "y"), feeds, "out of range"
                )
            feeds = {"x": floats(3, 1), "i": np.array([[0], [1]]), "u": updates}
            self.refuses(model([node(operator, "x i u", "y")], feeds, "y"), feeds, "updates")


class SizedByData(ModelTest):
    def test_non_zero(self):
        for rng, shape in shapes(6, 25, least=0):
            self.check_node(
                "NonZero", integers(0, 2, *shape, dtype=F32), constant=any_constants(rng, 1)
            )

    def test_compress(self):
        for rng, shape in shapes(7, 40):
            axis = {"axis": any_axis(rng, shape)} if rng.random() < 0.7 else {}
            mask = rng.random(rng.integers(0, 7)) < 0.6
            self.check_node(
                "Compress", floats(*shape), mask, constant=any_constants(rng, 2), **axis
            )


class Orders(ModelTest):
    def test_top_k_with_ties(self):
        for rng, shape in shapes(8, 50):
            axis, shape = any_axis(rng, shape), list(shape)
            shape[axis] = int(rng.integers(1, 40))
            x = integers(-4, 5, *shape, dtype=rng.choice([F32, np.float64, I64]))
            k = np.array([rng.integers(0, shape[axis] + 1)])
            self.check_node(
                "TopK",
                x,
                k,
                outputs=2,
                axis=axis,
                largest=int(rng.integers(2)),
                constant=any_constants(rng, 2),
            )

    def test_top_k_of_old_opsets_and_nan(self):
        self.check_node("TopK", floats(3, 9), outputs=2, k=4, opset=9)
        want = [F32([np.nan, np.nan, np.inf]), np.array([1, 3, 2])]
        self.check_node(
            "TopK", F32([1, np.nan, np.inf, np.nan]), np.array([3]), outputs=2, peer=want
        )

    def test_k_out_of_range_is_a_fault(self):
        for k in (-1, 5, 2**63 - 1):
            feeds = {"x": floats(4), "k": np.array([k])}
            self.refuses(model([node("TopK", "x k", "y i")], feeds, "y i"), feeds, "k must be")

    def test_unique(self):
        for rng, shape in shapes(9, 50):
            axis = {"axis": any_axis(rng, shape)} if rng.random() < 0.6 else {}
            x = integers(0, rng.choice([2, 9]), *shape, dtype=rng.choice([F32, I64, np.int8]))
            self.check_node("Unique", x, outputs=4, sorted=int(rng.integers(2)), **axis)
        for x in (floats(0), np.array([True, False, True]), F32([np.nan, 1, np.nan])):
            self.check_node("Unique", x, outputs=4, peer=run_reference)

    def test_suppression(self):
        rng = np.random.default_rng(10)
        for _ in range(40):
            batch, classes, count = rng.integers(1, 3), rng.integers(1, 4), rng.integers(0, 30)
            boxes = rng.uniform(0, 4, (batch, count, 4)).astype(F32)
            scores = rng.integers(0, 8, (batch, classes, count)).astype(F32)
            limits = [
                np.array([rng.choice([-1, 0, 3, 2**40])]),
                F32([rng.random()]),
                F32([rng.integers(8)]),
            ]
            self.check_node(
                "NonMaxSuppression",
                boxes,
                scores,
                *limits[: rng.integers(4)],
                center_point_box=int(rng.integers(2)),
            )


class Compiled(ModelTest):
    def test_one_build_serves_every_size(self):
        nodes = [
            node("TopK", "x k", "best places"),
            node("GatherElements", "x places", "again", axis=1),
            node("ScatterElements", "x places again", "doubled", axis=1, reduction="add"),
            node("Unique", "places", "seen _ _ counts"),
            node("Gather", "doubled seen", "columns", axis=1),
            node("Relu", "x", "positive"),
            node("NonZero", "positive", "found"),
            node("Transpose", "found", "pairs"),
            node("GatherND", "x pairs", "values"),
        ]
        proto = model(
            nodes, {"x": (F32, ["n", "m"]), "k": (I64, [1])}, "best counts columns values"
        )
        sizes = ((1, 1, 1), (5, 37, 6), (40, 9, 9))
        self.check(
            proto, *({"x": floats(n, m), "k": np.array([k])} for n, m, k in sizes), targets=BOTH
        )


if __name__ == "__main__":
    unittest.main()
