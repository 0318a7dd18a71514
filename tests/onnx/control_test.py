"""If, Loop and Scan. $FIRTH_CASES, $FIRTH_SEED and $FIRTH_TARGET change the random test."""

import os
import random
import unittest

import numpy as np
from support import BOTH, ModelTest, floats, graph, integers, model, node, run_firth, run_reference

F32, I64 = np.float32, np.int64
FLAG, COUNT, ROW, ROWS = (bool, []), (I64, []), (F32, [1, 3]), (F32, [None, 3])
CONSTANTS = {
    **{"zero": F32(0), "seven": F32(7), "yes": True, "first": [0], "second": [1], "last": [99]},
    **{"as_rows": [-1, 3], "row": F32([[1, -2, 4]]), "n0": 0, "n1": 1, "n2": 2, "n3": 3},
}


class Writer:
    """Writes a random graph. Its floats are small whole numbers, so runtimes agree exactly."""

    def __init__(self, rng, values, depth):
        self.rng, self.depth, self.nodes = rng, depth, []
        self.values = list(values)

    def name(self, kind):
        name = f"v{self.rng.getrandbits(32):x}"
        self.values.append((name, kind))
        return name

    def pick(self, kind):
        """Mostly a recent value. A row will do for rows."""
        names = [n for n, k in self.values if k is kind or (kind is ROWS and k is ROW)]
        return self.rng.choice(names[-self.rng.choice([1, 3, 99]) :])

    def add(self, kind, operator, *inputs, **attributes):
        self.nodes.append(node(operator, list(inputs), [self.name(kind)], **attributes))
        return self.values[-1][0]

    def compute(self):
        add, pick = self.add, self.pick
        kind = self.rng.choice([ROW, ROWS])
        self.rng.choice(
            [
                lambda: add(kind, "Mod", add(None, "Add", pick(kind), pick(ROW)), "seven", fmod=1),
                lambda: add(kind, "Neg", pick(kind)),
                lambda: add(ROW, "ScatterElements", pick(ROW), "places", pick(ROW), axis=1),
                lambda: add(
                    ROW, "Mod", add(None, "ReduceSum", pick(ROWS), "first"), "seven", fmod=1
                ),
                lambda: add(ROW, "Add", pick(ROW), add(None, "Cast", pick(COUNT), to=1)),
                lambda: add(ROWS, "Concat", pick(ROWS), pick(ROW), axis=0),
                lambda: add(ROWS, "Slice", pick(ROWS), "second", "last"),
                lambda: add(
                    COUNT, "Mod", add(None, "Size", pick(ROWS)), add(None, "Add", "n2", "n3")
                ),
                lambda: add(COUNT, "Mod", add(None, "Add", pick(COUNT), "n1"), "n3"),
                lambda: add(FLAG, "Less", pick(COUNT), pick(COUNT)),
                lambda: add(FLAG, "Less", "zero", add(None, "ReduceSum", pick(ROWS), keepdims=0)),
            ]
        )()

    def write(self, count):
        for _ in range(count):
            if self.depth and self.rng.random() < 0.35:
                self.rng.choice([self.branch, self.loop, self.loop, self.scan])()
            else:
                self.compute()

    def kinds(self, least, choices=(ROW, ROWS, ROWS, COUNT, FLAG)):
        return self.rng.choices(choices, k=self.rng.randint(least, 3))

    def body(self, inputs, outputs, finish=None):
        inner = Writer(self.rng, self.values, self.depth - 1)
        given = {inner.name(kind): kind for kind in inputs}
        inner.write(self.rng.randint(1, 6))
        results = finish(inner, list(given)) if finish else []
        results += [inner.pick(kind) for kind in outputs[len(results) :]]
        named = {inner.add(k, "Identity", r): k for r, k in zip(results, outputs, strict=True)}
        return graph(inner.nodes, given, named)

    def control(self, operator, inputs, kinds, stacked, **attributes):
        stacks = [self.name(None) for _ in range(stacked)]
        self.nodes.append(node(operator, inputs, [*map(self.name, kinds), *stacks], **attributes))
        for stack in stacks:
            self.add(ROWS, "Reshape", stack, "as_rows")

    def branch(self):
        kinds = self.kinds(1)
        sides = {side: self.body([], kinds) for side in ("then_branch", "else_branch")}
        self.control("If", [self.pick(FLAG)], kinds, 0, **sides)

    def loop(self):
        kinds, stacked = self.kinds(1), self.rng.randint(0, 2)
        most = self.rng.choice(["", "n3", self.pick(COUNT)])
        ending = self.rng.choice(["never", "early"]) if most else "itself"

        def finish(inner, given):
            if ending == "itself":
                return [inner.add(FLAG, "Less", given[0], self.pick(COUNT))]
            return [given[1] if ending == "never" else inner.pick(FLAG)]

        body = self.body([COUNT, FLAG, *kinds], [FLAG, *kinds, *[ROW] * stacked], finish)
        inputs = [most, self.rng.choice(["", "yes", self.pick(FLAG)]), *map(self.pick, kinds)]
        self.control("Loop", inputs, kinds, stacked, body=body)

    def scan(self):
        kinds, stacked = self.kinds(0, (ROW, COUNT)), self.rng.randint(1, 2)
        rows = self.add(None, "Concat", "row", self.pick(ROWS), axis=0)
        scanned = self.add(
            None, "Unsqueeze", self.add(None, "Slice", rows, "first", "few"), "first"
        )
        self.control(
            "Scan",
            [*map(self.pick, kinds), scanned],
            kinds,
            stacked,
            body=self.body([*kinds, ROW], [*kinds, *[ROW] * stacked]),
            num_scan_inputs=1,
            scan_input_axes=[1],
            scan_input_directions=[self.rng.randrange(2)],
            scan_output_axes=self.rng.choices([0, 1, -1], k=stacked),
            scan_output_directions=self.rng.choices([0, 1], k=stacked),
        )


def random_model(seed):
    inputs = {"flag": FLAG, "count": COUNT, "x": ROW, "xs": ROWS}
    writer = Writer(random.Random(seed), [("row", ROW), ("n2", COUNT), *inputs.items()], depth=3)
    writer.write(3)
    writer.rng.choice([writer.branch, writer.loop, writer.scan])()
    writer.write(2)
    outputs = {name: (kind[0], None) for name, kind in writer.values[6:] if kind}
    return model(writer.nodes, inputs, outputs, CONSTANTS | {"few": [4], "places": [[2, 0, 1]]})


def random_feeds(case):
    return {
        "flag": np.array(case % 2 == 1),
        "count": np.array(case),
        "x": integers(-6, 7, 1, 3, dtype=F32, seed=case),
        "xs": integers(-6, 7, (3 * case + 2) % 5, 3, dtype=F32),
    }


def loop(inputs, outputs, nodes, carried, results, trip=COUNT):
    """The body calls its first inputs `i` and `go`."""
    body = graph(
        [node("Identity", "go", "on"), *nodes], {"i": trip, "go": FLAG, **carried}, results
    )
    return node("Loop", inputs, outputs, body=body)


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
