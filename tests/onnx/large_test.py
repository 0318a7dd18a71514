"""Models that are large enough to be compiled in other ways than small ones are."""

import ctypes
import re
import unittest

import numpy as np
from support import ModelTest, assert_same, firth, floats, integers, model, node, run_onnxruntime

ROWS = np.float32, ["batch", 4]


def tower(name, depth):
    """All that it makes on the way down is needed on the way up."""
    down = ["x", *(f"{name}_down{k}" for k in range(depth))]
    nodes = [node("MatMul", [down[k], f"w{name}"], [down[k + 1]]) for k in range(depth)]
    last = down.pop()
    for k, skipped in reversed(list(enumerate(down))):
        nodes.append(node("MatMul", [last, f"w{name}"], [f"{name}_turned{k}"]))
        last = f"{name}_up{k}"
        nodes.append(node("Add", [f"{name}_turned{k}", skipped], [last]))
    return nodes


def towers(depth):
    """Their weights only move the columns, so every sum is exact, and no error fades."""
    nodes = [*tower("a", depth), *tower("b", depth), node("Sub", "a_up0 b_up0", "y")]
    identity = np.eye(4, dtype=np.float32)
    weights = {"wa": identity[[1, 2, 0, 3]], "wb": identity[[1, 2, 3, 0]]}
    return model(nodes, {"x": ROWS}, {"y": ROWS}, weights)


class ManyNodes(ModelTest):
    DEPTH = 280  # for over a thousand buffers, which are packed in bundles

    def test_buffers_are_kept_apart_on_streams(self):
        proto = towers(self.DEPTH)
        session = firth.InferenceSession(proto, threads=2, streams=2)
        for batch in (1, 37):
            feeds = {"x": integers(-9, 10, batch, 4, dtype=np.float32)}
            assert_same(session.run(None, feeds)[0], run_onnxruntime(proto, feeds)[0])

    def test_the_arena_stays_tight_and_the_functions_short(self):
        words = "show", self.save(towers(self.DEPTH)), "--streams", "1", "--as", "plan"
        plan = self.command(*words).stdout
        size, peak = map(int, re.findall(r"arena: (\d+) bytes, of which (\d+)", plan)[0])
        self.assertLess(size, 1.1 * peak)
        outermost = re.findall(r"^    (?:run|branch)", plan, re.MULTILINE)
        self.assertIn(len(outermost), range(2, self.DEPTH // 4))


class ManyConstants(ModelTest):
    def test_layers_with_their_own_share_a_kernel(self):
        names = ["x", *(f"h{k}" for k in range(23)), "y"]
        nodes, weights = [], {"w": floats(4, 4)}
        for k in range(24):
            weights[f"shift{k}"] = np.float32(k / 7 - 1.1)
            nodes += [
                node("MatMul", [names[k], "w"], [f"product{k}"]),
                node("Add", [f"product{k}", f"shift{k}"], [f"shifted{k}"]),
                node("LeakyRelu", [f"shifted{k}"], [names[k + 1]], alpha=0.51 + k / 64),
            ]
        proto = model(nodes, {"x": ROWS}, {"y": ROWS}, weights)
        feeds = {"x": floats(9, 4)}
        ours = firth.InferenceSession(proto).run(None, feeds)[0]
        np.testing.assert_allclose(ours, run_onnxruntime(proto, feeds)[0], rtol=1e-4, atol=1e-4)
        plan = self.command("show", self.save(proto), "--as", "plan").stdout
        self.assertIn(len(set(re.findall(r"run (\w+kernel\d+)", plan))), range(1, 12))


class ManyOperands(ModelTest):
    def test_concat(self):
        self.check_node("Concat", *(floats(3, k % 4, 2, seed=k) for k in range(100)), axis=1)

    def test_those_that_take_any_number(self):
        for operator in ("Sum", "Mean", "Max", "Min"):
            for count in (32, 33, 63, 64):
                with self.subTest(operator=operator, count=count):
                    terms = [floats(3, 5, seed=k) for k in range(count)]
                    self.check_node(operator, *terms, tolerance=1e-5)

    def test_built_entries_take_them_all(self):
        parts = {f"x{k}": ROWS for k in range(70)}
        path = self.save(model([node("Sum", list(parts), "y")], parts, {"y": ROWS}))
        self.command("build", path, "--name", "total", "-o", f"{path}.so")
        arrays = [integers(-9, 10, 3, 4, dtype=np.float32) + k for k in range(len(parts) + 1)]
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
        self.assertEqual(ctypes.CDLL(f"{path}.so").total(ctypes.c_int64(3), *pointers), 0)
        assert_same(arrays[-1], sum(arrays[:-1]))

    def test_no_kernel_takes_them_all(self):
        parts = {f"x{k}": ROWS for k in range(600)}
        for one in (node("Sum", list(parts), "y"), node("Concat", list(parts), "y", axis=0)):
            plan = self.command("show", self.save(model([one], parts, "y")), "--as", "plan").stdout
            calls = re.findall(r"run \w+kernel.*", plan)
            # Fusion stops at 400 operations, and then one more map of 32 may have joined.
            self.assertLessEqual(max(len(re.findall(r"\bx\d+", call)) for call in calls), 432)
            self.assertTrue(all(re.search(rf"\b{name}\b", plan) for name in parts))


if __name__ == "__main__":
    unittest.main()
