"""The table of kernels, --trace and --debug, on models."""

import json
import os
import unittest

import numpy as np
from support import ModelTest, assert_same, floats, graph, model, node

F32 = np.float32


def looping():
    """Halves its input `count` times, and takes the root of the odd trips' values less one."""
    sides = {
        "then_branch": [node("Sub", "half one", "less"), node("Sqrt", "less", "out", name="root")],
        "else_branch": [node("Neg", "half", "out", name="negate")],
    }
    sides = {name: graph(nodes, {}, {"out": (F32, [3])}) for name, nodes in sides.items()}
    body = [
        node("Mul", "v factor", "half", name="halve"),
        node("Mod", "i two", "rest"),
        node("Cast", "rest", "odd", to=9),
        node("If", "odd", "each", name="choice", **sides),
        node("Identity", "on", "still"),
    ]
    body = graph(
        body,
        {"i": (np.int64, []), "on": (bool, []), "v": (F32, [3])},
        {"still": (bool, []), "half": (F32, [3]), "each": (F32, [3])},
    )
    return model(
        [node("Loop", "count _ x", "last all", name="loop", body=body)],
        {"count": (np.int64, []), "x": (F32, [3])},
        {"last": (F32, [3]), "all": (F32, [None, 3])},
        {"factor": F32(0.5), "one": F32(1), "two": np.int64(2)},
    )


class WatchTest(ModelTest):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder())

    def given(self, proto, **arrays):
        with open("net.onnx", "wb") as file:
            file.write(proto.SerializeToString())
        for name, array in arrays.items():
            np.save(name, array)
        return ["net.onnx", *(f"{name}={name}.npy" for name in arrays)]

    def slices(self, *words):
        self.command("run", *words, "--trace", "t.json")
        with open("t.json", "rb") as file:
            return [event for event in json.load(file)["traceEvents"] if event["ph"] == "X"]

    def test_products_are_counted_without_their_padding(self):
        nodes = [
            node("Conv", "x w", "c", name="conv", strides=[2, 2]),
            node("Flatten", "c", "flat"),
            node("MatMul", "flat v", "y", name="dense"),
        ]
        w, v, x = floats(7, 3, 5, 5), floats(7 * 4 * 4, 13), floats(5, 3, 11, 11)
        proto = model(nodes, {"x": (F32, ["batch", 3, 11, 11])}, "y", {"w": w, "v": v})
        report = json.loads(self.command("bench", *self.given(proto, x=x), "--json").stdout)
        work = {k["node"]: (k["operations"], k["bytes"]) for k in report["kernels"] if k["gflops"]}
        c, y = 5 * 7 * 4 * 4, 5 * 13
        self.assertEqual(
            work,
            {
                'node "conv" (Conv)': (2 * c * 3 * 5 * 5, 4 * (x.size + w.size + c)),
                'node "dense" (MatMul)': (2 * y * len(v), 4 * (c + v.size + y)),
            },
        )

    def test_a_long_table_is_cut_short(self):
        nodes = [node("Sin", "x", f"y{i}") for i in range(30)]
        x = floats(64)
        proto = model(nodes, {"x": x}, [f"y{i}" for i in range(30)])
        output = self.command("bench", *self.given(proto, x=x)).stdout
        self.assertEqual(output.count("(Sin)"), 20)
        self.assertRegex(output, r"% +10 +[\d.]+ +5\.1 kB +[\d.]+  10 more")

    def test_loops_and_branches_are_traced(self):
        words = self.given(looping(), x=F32([64, 64, 64]), count=np.int64(4))
        events = self.slices(*words)
        names = [" ".join([event["name"], *event["args"].get("fused", [])]) for event in events]
        for name, count in {'"halve" (Mul) ->': 4, "(If) -> each": 4, '"root"': 4}.items():
            self.assertEqual(sum(name in each for each in names), count, names)
        self.assertIn('node "loop" (Loop)', names)

    def test_each_thread_has_a_track_and_the_results_stay(self):
        nodes = [node("MatMul", f"x {name}", f"y{name}", name=f'{name}"\n') for name in "ab"]
        x, weights = floats(64, 64), {"a": floats(64, 64, seed=1), "b": floats(64, 64, seed=2)}
        proto = model(nodes, {"x": x}, "ya yb", weights)
        words = *self.given(proto, x=x), "--streams", "2", "--threads", "2"
        events = self.slices(*words, "-o", "traced")
        self.command("run", *words, "-o", "plain")
        assert_same(np.load("traced/yb.npy"), np.load("plain/yb.npy"))
        self.assertEqual(
            sorted(event["name"] for event in events),
            [f'node "{name}\\"\\x0a" (MatMul) -> y{name}' for name in "ab"],
        )
        first, second = sorted(events, key=lambda event: event["ts"])
        if first["tid"] == second["tid"]:
            self.assertLessEqual(first["ts"] + first["dur"], second["ts"])

    def test_the_node_that_makes_a_nan_is_told_from_those_fused_with_it(self):
        nodes = [
            node("Conv", "x w", "c", name="conv", pads=[1, 1, 1, 1]),
            node("Log", "c", "l", name="log"),
            node("Relu", "l", "y", name="relu"),
        ]
        x, w = np.ones((1, 2, 4, 4), F32), np.ones((3, 2, 3, 3), F32)
        proto = model(nodes, {"x": x}, "y", {"w": w})
        lines = self.command("run", *self.given(proto, x=x), "--debug").stdout.splitlines()
        self.assertEqual(
            lines[1],
            'net.onnx: node "conv" (Conv): c: float32 (1, 3, 4, 4), min 8, mean 12.5, max 18',
        )
        self.assertEqual([line.split('"')[1] for line in lines[1:4]], ["conv", "log", "relu"])

        x[0, 1, 3, 3] = -99
        done = self.command("run", *self.given(proto, x=x), "--debug", status=1)
        self.assertEqual(done.stderr, 'net.onnx: node "log" (Log): error: l[0][0][2][2] is NaN\n')
        self.assertNotIn("relu", done.stdout)

        x[0, 1, 3, 3] = np.nan
        errors = self.command("run", *self.given(proto, x=x), "--debug", status=1).stderr
        self.assertIn(
            "c[0][0][2][2] is NaN; it reads the input x, and x[0][1][3][3] is NaN", errors
        )

    def test_halves_are_shown_as_numbers(self):
        x = np.float16([4, 9])
        proto = model([node("Sqrt", "x", "y")], {"x": x}, "y")
        output = self.command("run", *self.given(proto, x=x), "--debug").stdout
        self.assertIn("y: float16 (2,), min 2, mean 2.5, max 3\n", output)
        errors = self.command("run", *self.given(proto, x=-x), "--debug", status=1).stderr
        self.assertIn("(Sqrt): error: y[0] is NaN", errors)

    def test_a_nan_inside_a_loop_and_a_branch(self):
        words = "run", *self.given(looping(), x=F32([64, 8, 64])), "--debug"
        self.assertEqual(self.command(*words, "count=3").stdout.count('"halve"'), 3)
        errors = self.command(*words, "count=9", status=1).stderr
        self.assertRegex(errors, r'"root" \(Sqrt\).*: error: \w+\[1\] is NaN')

    def test_a_weight_is_named_and_an_input_that_is_cleaned_passes(self):
        nodes = [
            node("IsNaN", "x", "missing"),
            node("Where", "missing w x", "y", name="fill"),
        ]
        x = F32([1, np.nan, 3])
        for w, status in (F32([np.nan, 2, 0]), 0), (F32([0, np.nan, 0]), 1):
            words = self.given(model(nodes, {"x": x}, "y", {"w": w}), x=x)
            self.command("run", *words, "--debug", status=status)
        words = self.given(model([node("Add", "x w", "y")], {"x": x}, "y", {"w": w}), x=floats(3))
        errors = self.command("run", *words, "--debug", status=1).stderr
        self.assertIn("y[1] is NaN; it reads the constant w", errors)


if __name__ == "__main__":
    unittest.main()
