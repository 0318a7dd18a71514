"""Which steps of a model go on streams, what they wait for, and what they share."""

import re
import unittest

import numpy as np
from control_cases import COUNT, F32, FLAG, loop
from support import ModelTest, assert_same, firth, floats, graph, model, node

STATE = F32, [1, 32]
WEIGHTS = {name: floats(32, 32, seed=k) / 6 for k, name in enumerate(("wa", "wb"))}
FEEDS = {"x": floats(1, 32), "trips": np.array(300)}
PORTS = {"x": STATE, "trips": COUNT}


def chain(name, start="x", condition="_"):
    """A serial loop from `start` to `name`."""
    nodes = [
        node("MatMul", f"{name}_old w{name}", f"{name}_sum", name=f"step_{name}"),
        node("Tanh", f"{name}_sum", f"{name}_new"),
    ]
    carried, results = {f"{name}_old": STATE}, {"on": FLAG, f"{name}_new": STATE}
    return loop(f"trips {condition} {start}", name, nodes, carried, results)


def two_chains(start="x", result="y"):
    return [chain("a", start), chain("b", start), node("Add", "a b", result, name="join")]


class StreamTest(ModelTest):
    def plan(self, proto, *words):
        return self.command("show", self.save(proto), "--as", "plan", *words).stdout

    def tasks(self, proto, *words):
        """For each named node in a task, the task's heading."""
        found, tasks = {}, []
        for line in self.plan(proto, *words).splitlines():
            depth = len(line) - len(line.lstrip())
            tasks = [task for task in tasks if task[0] < depth]
            if line.lstrip().startswith("task"):
                tasks.append((depth, line.strip()))
            elif tasks and (named := re.search(r'node "(\w+)"', line)):
                found[named[1]] = tasks[-1][1]
        return found

    def prove(self, proto, *feeds, **options):
        """The answer is ONNX Runtime's, and any number of threads gives the bits of one stream."""
        self.check(proto, *feeds, targets=["cpu"], tolerance=1e-4)
        in_turn = firth.InferenceSession(proto, streams=1)
        for threads in (1, 2, 7):
            session = firth.InferenceSession(proto, threads=threads, **options)
            for feed in feeds:
                for got, want in zip(session.run(None, feed), in_turn.run(None, feed), strict=True):
                    assert_same(got, want)


class Chains(StreamTest):
    def test_two_serial_loops_run_side_by_side(self):
        proto = model(two_chains(), PORTS, {"y": STATE}, WEIGHTS)
        tasks = self.tasks(proto)
        self.assertEqual(tasks, {"step_a": "task 1:", "step_b": "task 2:"})
        self.assertNotIn("stream", self.plan(proto, "--streams", "1"))
        self.prove(proto, FEEDS, FEEDS | {"trips": np.array(0)})

    def test_a_chain_that_needs_the_other_follows_it(self):
        nodes = [chain("a"), chain("b", start="a")]
        self.assertNotIn("stream", self.plan(model(nodes, PORTS, {"b": STATE}, WEIGHTS)))

    def test_streams_inside_a_branch_inside_a_loop(self):
        sides = {
            "then_branch": graph(two_chains("old", "both"), "", {"both": STATE}),
            "else_branch": graph([node("Neg", "old", "minus")], "", {"minus": STATE}),
        }
        nodes = [node("Less", "round two", "is_early"), node("If", "is_early", "new", **sides)]
        nodes.append(node("Identity", "outer_go", "outer_on"))
        carried = {"round": COUNT, "outer_go": FLAG, "old": STATE}
        body = graph(nodes, carried, {"outer_on": FLAG, "new": STATE})
        outer = node("Loop", "three _ x", "y", body=body)
        proto = model([outer], PORTS, {"y": STATE}, WEIGHTS | {"two": 2, "three": 3})
        self.assertRegex(self.plan(proto), r"(?s)loop\n.*branch\n.*2 streams:.*otherwise")
        self.prove(proto, FEEDS)

    def test_a_while_loop_holds_up_only_what_needs_it(self):
        halving = graph(
            [
                node("Mul", "old half", "new", name="halve"),
                node("ReduceL1", "new", "size", keepdims=0),
                node("Less", "half size", "on"),
            ],
            {"i": COUNT, "go": FLAG, "old": STATE},
            {"on": FLAG, "new": STATE},
        )
        nodes = [
            node("Loop", "_ yes x", "small", body=halving),
            node("MatMul", "small wa", "y", name="after"),
            chain("b"),
        ]
        constants = WEIGHTS | {"half": F32(0.5), "yes": True}
        proto = model(nodes, PORTS, {"y": STATE, "b": STATE}, constants)
        tasks = self.tasks(proto)
        self.assertEqual(tasks["halve"], tasks["after"])
        self.assertNotEqual(tasks["halve"], tasks["step_b"])
        self.assertNotIn("after", tasks["step_b"])
        self.prove(proto, FEEDS)

    def test_loops_whose_results_grow_run_side_by_side(self):
        def growing(name, scans):
            """It ends on a condition, and either stacks its states or lengthens its one state."""
            nodes = [node("Less", "i trips", "on", name=f"step_{name}"), node("Sin", "old", "new")]
            rows = F32, [None, 32]
            if scans:
                nodes.append(node("Neg", "new", "item"))
                results = {"new": rows, "item": rows}
            else:
                nodes.append(node("Concat", "new x", "longer", axis=0))
                results = {"longer": rows}
            body = graph(nodes, {"i": COUNT, "go": FLAG, "old": rows}, {"on": FLAG} | results)
            return node("Loop", "_ yes x", f"last_{name} {name}" if scans else name, body=body)

        for scans in (True, False):
            nodes = [growing("a", scans), growing("b", scans)]
            proto = model(nodes, PORTS, "a b", {"yes": True})
            self.assertEqual(self.plan(proto).count("streams:"), 1)
            tasks = self.tasks(proto)
            self.assertNotEqual(tasks["step_a"], tasks["step_b"])
            self.assertNotIn("after", tasks["step_a"] + tasks["step_b"])
            self.prove(proto, FEEDS | {"trips": np.array(40)})

    def test_the_directions_of_a_recurrent_layer_run_side_by_side(self):
        layer = node("LSTM", "x w r", "y h", hidden_size=128, direction="bidirectional")
        weights = {"w": floats(2, 512, 4) / 2, "r": floats(2, 512, 128) / 12}
        proto = model([layer], {"x": (F32, ["steps", "batch", 4])}, "y h", weights)
        self.assertRegex(self.plan(proto), r"(?s)stream 1:.* loop\n.*stream 2:.* loop\n")
        # With two streams, the small kernels that start each state must not tie the loops together.
        self.assertNotIn("after task", self.plan(proto, "--streams", "2"))
        self.prove(proto, {"x": floats(40, 1, 4)})

    def test_serial_kernels_of_unknown_length_run_side_by_side(self):
        nodes = [node("CumSum", f"x{side} axis", side) for side in "ab"]
        proto = model(nodes, dict.fromkeys(("xa", "xb"), (F32, ["n"])), "a b", {"axis": 0})
        self.assertIn("2 streams", self.plan(proto))

    def test_tiny_branches_stay_in_turn(self):
        nodes = [node("MatMul", "x wa", "a"), node("MatMul", "x wb", "b")]
        proto = model(nodes, {"x": STATE}, "a b", WEIGHTS)
        self.assertNotIn("stream", self.plan(proto))
        self.assertIn("2 streams", self.plan(proto, "--streams", "2"))


class Faults(StreamTest):
    def test_the_first_fault_in_order_is_reported_whichever_comes_first(self):
        def picking(name, at):
            """A loop whose index leaves the table after `at` trips."""
            nodes = [
                node("Gather", f"table_{name} i", f"{name}_item", name=f"pick_{name}"),
                node("Add", f"{name}_old {name}_item", f"{name}_new"),
            ]
            carried, results = {f"{name}_old": STATE}, {"on": FLAG, f"{name}_new": STATE}
            return loop("trips _ x", name, nodes, carried, results), floats(at)

        (slow, long), (quick, short) = picking("a", 20000), picking("b", 2)
        proto = model([slow, quick], PORTS, "a b", {"table_a": long, "table_b": short})
        self.assertIn("2 streams", self.plan(proto, "--streams", "2"))
        session = firth.InferenceSession(proto, streams=2, threads=2)
        for trips, culprit in [(30000, "pick_a"), (5, "pick_b")] * 3:
            with self.assertRaisesRegex(firth.InputError, culprit):
                session.run(None, FEEDS | {"trips": np.array(trips)})


class Arena(StreamTest):
    def arena(self, proto, *words):
        found = re.search(r"arena: (\d+) bytes, of which (\d+)", self.plan(proto, *words))
        return int(found[1]), int(found[2])

    def test_streams_share_no_memory_and_steps_in_turn_do(self):
        nodes = []
        for side in "ab":
            nodes += [
                node("MatMul", f"x w{side}", f"{side}1"),
                node("MatMul", f"{side}1 w{side}", side),
            ]
        proto = model(nodes, {"x": (F32, [100, 32])}, "a b", WEIGHTS)
        self.assertEqual(self.arena(proto, "--streams", "1")[0], 100 * 32 * 4)
        self.assertEqual(self.arena(proto, "--streams", "2")[0], 2 * 100 * 32 * 4)

    def test_buffers_of_many_sizes_pack_to_their_peak(self):
        widths = [64, 256, 32, 128, 192, 64, 256, 32]
        nodes = [node("MatMul", f"h{i} w{i}", f"h{i + 1}") for i in range(len(widths) - 1)]
        weights = {f"w{i}": floats(*widths[i : i + 2]) for i in range(len(nodes))}
        size, peak = self.arena(model(nodes, {"h0": (F32, [50, 64])}, "h7", weights))
        self.assertEqual(peak, 50 * (256 + 64) * 4)
        self.assertEqual(size, peak)


class Derivatives(StreamTest):
    def test_a_gradient_has_the_same_bits_on_streams(self):
        path = self.save(model(two_chains(), PORTS, {"y": STATE}, WEIGHTS))
        self.assertIn("streams", self.command("show", path, "--as", "plan", "--vjp", "x").stdout)
        one, many = (
            firth.compile(path, vjp=["x", "wa", "wb"], streams=streams, threads=3)(**FEEDS)
            for streams in (1, 4)
        )
        for got, want in zip(many, one, strict=True):
            assert_same(got, want)


if __name__ == "__main__":
    unittest.main()
