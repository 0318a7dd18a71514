"""Seeded random models with nested branches, loops and scans."""

import random

import numpy as np
from support import graph, integers, model, node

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


def loop(inputs, outputs, nodes, carried, results, trip=COUNT):
    """The body calls its first inputs `i` and `go`."""
    body = graph(
        [node("Identity", "go", "on"), *nodes], {"i": trip, "go": FLAG, **carried}, results
    )
    return node("Loop", inputs, outputs, body=body)


def random_model(seed, length=0, is_summed=False):
    """`length` is the number of further nodes in the main graph. A summed model has one result,
    which is a number."""
    inputs = {"flag": FLAG, "count": COUNT, "x": ROW, "xs": ROWS}
    writer = Writer(random.Random(seed), [("row", ROW), ("n2", COUNT), *inputs.items()], depth=3)
    writer.write(3)
    writer.rng.choice([writer.branch, writer.loop, writer.scan])()
    writer.write(2 + length)
    outputs = {name: (kind[0], None) for name, kind in writer.values[6:] if kind}
    if is_summed:
        reals = [writer.add(None, "Cast", name, to=1) for name in outputs]
        sums = [writer.add(None, "ReduceSum", name, keepdims=0) for name in reals]
        outputs = {writer.add(None, "Sum", *sums): (F32, [])}
    return model(writer.nodes, inputs, outputs, CONSTANTS | {"few": [4], "places": [[2, 0, 1]]})


def random_feeds(case):
    return {
        "flag": np.array(case % 2 == 1),
        "count": np.array(case),
        "x": integers(-6, 7, 1, 3, dtype=F32, seed=case),
        "xs": integers(-6, 7, (3 * case + 2) % 5, 3, dtype=F32),
    }
