"""Models at the edge of what a pass may do."""

import unittest

import numpy as np
from support import ModelTest, floats, graph, integers, model, node

COMPILED = ("cpu",)


class Weights(ModelTest):
    def test_packing_waits_for_the_check_of_indices(self):
        nodes = [node("Mul", "i far", "j"), node("Gather", "w j", "g"), node("MatMul", "x g", "y")]
        feeds, constants = {"x": floats(5, 200)}, {"w": floats(10, 16), "i": integers(0, 9, 200)}
        faulty = model(nodes, feeds, "y", constants | {"far": 10**9})
        self.refuses(faulty, feeds, "out of range", targets=COMPILED)
        self.check(model(nodes, feeds, "y", constants | {"far": 1}), feeds, targets=COMPILED)

    def test_two_sums_of_the_same_weights_are_one(self):
        nodes = [node("ReduceSum", "w", total, keepdims=0) for total in "ab"]
        nodes += [node("Less", "x a", "under"), node("Less", "b x", "over")]
        feeds = {"x": floats()}
        self.check(model(nodes, feeds, "under over", {"w": floats(30000)}), feeds, targets=COMPILED)


class Inlining(ModelTest):
    def test_a_map_stays_in_its_branch_when_the_other_is_sure_to_fail(self):
        fails = graph([node("Gather", "x i", "a")], {}, "a")
        works = graph([node("Softmax", "x", "s"), node("Transpose", "s", "b")], {}, "b")
        nodes = [node("If", "c", "r", then_branch=fails, else_branch=works), node("Relu", "r", "y")]
        feeds = {"x": floats(40, 40), "c": np.array(False)}
        proto = model(nodes, feeds, "y", {"i": integers(40, 50, 40)})
        self.check(proto, feeds, targets=COMPILED)

    def test_many_reshapes_that_do_not_cancel(self):
        nodes = []
        for i in range(30):
            nodes.append(node("Reshape", f"x{i} shape{i % 3}", f"r{i}"))
            nodes.append(node("Transpose", f"r{i}", f"x{i + 1}", perm=[2, 0, 1]))
        shapes = {"shape0": [10, 21, 11], "shape1": [14, 5, 33], "shape2": [22, 15, 7]}
        feeds = {"x0": floats(6, 35, 11)}
        proto = model(nodes, feeds, "x30", shapes)
        self.assertNotRegex(self.command("show", self.save(proto)).stdout, r"\d{13}")
        self.check(proto, feeds, targets=COMPILED)


class RowBlocks(ModelTest):
    def test_an_operand_that_must_be_straightened(self):
        nodes = [
            node("Transpose", "x", "t", perm=[0, 1, 3, 2]),
            node("Reshape", "t shape", "q"),
            node("MatMul", "q k", "scores"),
            node("Softmax", "scores", "shares"),
            node("MatMul", "shares v", "y"),
        ]
        feeds = {"x": floats(4, 10, 6, 35), "k": floats(4, 21, 60), "v": floats(4, 60, 8)}
        self.check(model(nodes, feeds, "y", {"shape": [4, 100, 21]}), feeds, targets=COMPILED)


class Lanes(ModelTest):
    def test_positions_against_the_least_integer(self):
        nodes = [node("Size", "x", "n"), node("Range", "zero n one", "r"), node("Less", "r c", "y")]
        ports = {"x": (np.float32, ["n"]), "c": (np.int64, [1])}
        feeds = [{"x": floats(50), "c": np.array([c])} for c in (7, 2**63 - 1, -(2**63))]
        self.check(model(nodes, ports, "y", {"zero": 0, "one": 1}), *feeds, targets=COMPILED)


if __name__ == "__main__":
    unittest.main()
