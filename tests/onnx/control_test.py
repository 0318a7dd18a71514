"""If, Loop and Scan. $FIRTH_CASES, $FIRTH_SEED and $FIRTH_TARGET change the random test."""

import os
import unittest

import numpy as np
from control_cases import (
    CONSTANTS,
    COUNT,
    F32,
    FLAG,
    I64,
    ROW,
    ROWS,
    loop,
    random_feeds,
    random_model,
)
from support import BOTH, ModelTest, floats, graph, model, node, run_firth, run_reference


class RandomPrograms(ModelTest):
    def check_seeds(self, seeds, target):
        for seed in seeds:
            with self.subTest(seed=seed):
                self.check(random_model(seed), *map(random_feeds, range(4)), targets=[target])

    def test_many(self):
        first, count = (
            int(os.environ.get("FIRTH_SEED", "0")),
            int(os.environ.get("FIRTH_CASES", "40")),
        )
        self.check_seeds(range(first, first + count), os.environ.get("FIRTH_TARGET", "interp"))

    def test_a_few_compiled(self):
        self.check_seeds(range(3), "cpu")


class Branches(ModelTest):
    def squeeze_if(self, condition):
        sides = {
            "then_branch": graph([node("Squeeze", "x first", "a")], "", {"a": (F32, None)}),
            "else_branch": graph([node("Identity", "x", "b")], "", {"b": (F32, None)}),
        }
        nodes = [*condition, node("If", "c", "y", **sides)]
        return model(nodes, {"x": (F32, ["n", 2])}, {"y": (F32, None)}, CONSTANTS)

    def test_sizes_may_decide_the_rank(self):
        proto = self.squeeze_if([node("Shape", "x", "n", end=1), node("Equal", "n second", "c")])
        self.check(proto, {"x": floats(1, 2)}, {"x": floats(3, 2)})

    def test_data_may_not(self):
        proto = self.squeeze_if([node("ReduceSum", "x", "s"), node("Less", "s zero", "c")])
        self.refuses(proto, {"x": floats(1, 2)}, "(If)", "rank 1 in one branch and 2")

    def test_a_placeholder_may_be_passed_on_but_not_used(self):
        def choice(condition, result, *sides):
            graphs = [graph([made], "", {made.output[0]: (F32, None)}) for made in sides]
            return node("If", condition, result, then_branch=graphs[0], else_branch=graphs[1])

        for real in (node("Neg", "x", "b"), node("Compress", "x mask", "b", axis=1)):
            nodes = [
                node("ReduceMin", "x", "least", keepdims=0),
                node("Less", "least zero", "stop"),
                choice("stop", "maybe", node("Identity", "zero", "a"), real),
                choice("skip", "kept", node("Abs", "x", "c"), node("Identity", "maybe", "d")),
                node("Relu", "kept", "y"),
            ]
            inputs = {"x": ROW, "skip": FLAG, "mask": (bool, [3])}
            proto = model(nodes, inputs, {"y": (F32, None)}, CONSTANTS)
            good, bad, skipped = (
                {"x": F32([[x, 2, 3]]), "skip": np.array(skip), "mask": np.array([1, 0, 1], bool)}
                for x, skip in ((1, False), (-1, False), (-1, True))
            )
            self.check(proto, good, skipped, peer=run_reference)
            self.refuses(proto, bad, "(Relu)", "differ in rank")

    def test_only_the_side_that_runs_can_fault(self):
        sides = {
            "then_branch": graph([node("Gather", "x last", "a")], "", {"a": (F32, None)}),
            "else_branch": graph([node("Neg", "x", "b")], "", {"b": (F32, None)}),
        }
        proto = model(
            [node("If", "c", "y", **sides)], {"c": FLAG, "x": ROW}, {"y": ROWS}, CONSTANTS
        )
        feeds = {"c": np.array(False), "x": floats(1, 3)}
        self.check(proto, feeds)
        self.refuses(proto, feeds | {"c": np.array(True)}, "(Gather)", "out of range")


class Loops(ModelTest):
    def test_no_trips_keep_the_rank_and_extents(self):
        for stops in ("on", "again"):
            nodes = [
                node("Add", "h x", "next"),
                node("Neg", "h", "out"),
                node("Less", "i n3", "again"),
            ]
            made = loop(
                "count yes x", "y ys", nodes, {"h": ROWS}, {stops: FLAG, "next": ROWS, "out": ROWS}
            )
            proto = model([made], {"count": COUNT, "x": ROWS}, "y ys", CONSTANTS)
            for count in (0, -5):
                x = floats(4, 3)
                self.check(proto, {"count": np.array(count), "x": x}, peer=[x, floats(0, 4, 3)])

    def test_carried_tensors_may_trade_places(self):
        nodes = [node("Identity", "b", "p"), node("Add", "a b", "q")]
        made = loop(
            "count _ row x", "y z", nodes, {"a": ROW, "b": ROW}, {"on": FLAG, "p": ROW, "q": ROW}
        )
        proto = model([made], {"count": COUNT, "x": ROW}, "y z", CONSTANTS)
        self.check(
            proto, *({"count": np.array(n), "x": floats(1, 3)} for n in range(4)), targets=BOTH
        )

    def test_rows_are_set_in_place_unless_the_old_tensor_is_needed(self):
        for read, is_in_place in (("next", True), ("h", False)):
            nodes = [
                node("ReduceSum", "h first", "sum"),
                node("Reshape", "i cell", "place"),
                node("ScatterND", "h place sum", "half"),
                node("ScatterND", "half origin row", "next"),
                node("ReduceMax", read, "out", keepdims=0),
            ]
            results = {"on": FLAG, "next": ROWS, "out": (F32, [])}
            made = loop("count _ x", "y ys", nodes, {"h": ROWS}, results)
            constants = CONSTANTS | {"cell": [1, 1], "origin": [[0]]}
            proto = model([made], {"count": COUNT, "x": ROWS}, "y ys", constants)
            feeds = {"count": np.array(5), "x": floats(6, 3)}
            self.check(proto, feeds, targets=BOTH if is_in_place else ["interp"])
            plan = self.command("show", self.save(proto), "--as", "plan").stdout
            self.assertEqual("swap" not in plan, is_in_place, plan)

    def test_both_axes_grow_while_a_stack_doubles(self):
        any_matrix = (F32, [None, None])
        nodes = [
            node("Concat", "h h", "tall", axis=0),
            node("Transpose", "tall", "next"),
            node("ReduceMax", "next", "out", keepdims=0),
            node("Less", "i count", "again"),
        ]
        made = loop(
            "_ yes x",
            "y ys",
            nodes,
            {"h": any_matrix},
            {"again": FLAG, "next": any_matrix, "out": (F32, [])},
        )
        proto = model([made], {"count": COUNT, "x": ROW}, "y ys", CONSTANTS)
        self.check(
            proto, *({"count": np.array(n), "x": floats(1, 3)} for n in (0, 1, 9)), targets=BOTH
        )

    def test_a_scan_output_keeps_its_shape(self):
        for end, is_steady in (("count", True), ("i", False)):
            nodes = [
                node("Add", "k count", "sum"),
                node("Sub", "sum k", "own"),
                node("Range", f"n0 {'own' if is_steady else end} n1", "out"),
                node("Add", "k i", "next"),
            ]
            made = loop(
                "n3 _ n0",
                "y ys",
                nodes,
                {"k": COUNT},
                {"on": FLAG, "next": COUNT, "out": (I64, [None])},
            )
            proto, feeds = (
                model([made], {"count": COUNT}, "y ys", CONSTANTS),
                {"count": np.array(2)},
            )
            if is_steady:
                self.check(proto, feeds)
            else:
                self.refuses(proto, feeds, "(Loop)", "changes from trip to trip")

    def test_the_trip_number_may_have_an_axis(self):
        results = {"on": FLAG, "out": (I64, [1])}
        self.check(
            model(
                [loop("n3 _", "y", [node("Neg", "i", "out")], {}, results, (I64, [1]))],
                {},
                "y",
                CONSTANTS,
            )
        )

    def test_a_changing_rank_is_refused(self):
        made = loop(
            "n2 _ x",
            "y",
            [node("Unsqueeze", "h first", "next")],
            {"h": (F32, None)},
            {"on": FLAG, "next": (F32, None)},
        )
        self.refuses(
            model([made], {"x": ROW}, "y", CONSTANTS), {"x": floats(1, 3)}, "(Loop)", "rank"
        )

    def test_deep_nests_are_not_lowered_over_and_over(self):
        made = node("Concat", "h24 row", "r24", axis=0)
        for depth in range(24, 0, -1):
            body = graph(
                [made],
                {f"i{depth}": COUNT, f"go{depth}": FLAG, f"h{depth}": ROWS},
                {f"go{depth}": FLAG, f"r{depth}": ROWS},
            )
            made = node("Loop", f"count _ h{depth - 1}", f"r{depth - 1}", body=body)
        proto = model([made], {"count": COUNT, "h0": ROW}, {"r0": ROWS}, CONSTANTS)
        x = floats(1, 3)
        self.check(proto, {"count": np.array(1), "h0": x}, peer=[np.vstack([x, CONSTANTS["row"]])])


class Scans(ModelTest):
    VECTOR = (F32, [3])
    BODY = graph(
        [node("Add", "s e", "t"), node("Mul", "t e", "u")],
        {"s": VECTOR, "e": VECTOR},
        {"t": VECTOR, "u": VECTOR},
    )

    def test_opset_8_pads_short_sequences(self):
        for lengths, direction in ((I64([4, 1]), 0), (I64([2, 3]), 1), (None, 1)):
            self.check_node(
                "Scan",
                lengths,
                floats(2, 3),
                floats(2, 4, 3),
                outputs=2,
                opset=8,
                body=self.BODY,
                num_scan_inputs=1,
                directions=[direction],
            )

    def test_a_sequence_longer_than_its_input_is_a_fault(self):
        feeds = {"n": I64([5]), "h": floats(1, 3), "x": floats(1, 4, 3)}
        made = node("Scan", "n h x", "y ys", body=self.BODY, num_scan_inputs=1)
        self.refuses(model([made], feeds, "y ys", opset=8), feeds, "sequence_lens")

    def test_an_empty_scan_gives_its_initial_state(self):
        made = node("Scan", "h x", "y ys", body=self.BODY, num_scan_inputs=1)
        feeds = {"h": floats(3), "x": floats(0, 3)}
        y, ys = run_firth(model([made], {"h": self.VECTOR, "x": ROWS}, "y ys"), feeds)
        self.assertEqual((y.tolist(), ys.shape), (feeds["h"].tolist(), (0, 3)))


if __name__ == "__main__":
    unittest.main()
