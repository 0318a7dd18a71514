"""What is known of a network before it runs."""

import shutil
import unittest
from xml.etree import ElementTree

import numpy as np
from sketch import network
from support import NetworkTest

X = {"x": np.arange(15, dtype=np.int32)}
# One side of the fork holds three tokens back, so the other must have room for them.
DIAMOND = ("fork", "x", "a b"), ("reverse", "b", "c"), ("add", "a c", "y")


class Rates(NetworkTest):
    def explain(self, *words, **capacities):
        return self.firth("explain", *self.sources(network(*words, **capacities))).stdout

    def test_the_repetition_vector_is_the_least(self):
        text = self.explain("x", "y", ("thrice", "x", "a"), ("pairs", "a", "y"))
        self.assertIn("repetition vector: thrice 2, pairs 3\n", text)
        self.assertIn("input x: 2 tokens a round", text)
        self.assertIn("channel a: 6 tokens a round; least capacity 1; it is unbounded", text)
        self.assertIn("result y: 3 tokens a round", text)

    def test_a_branch_whose_sides_agree_has_a_fixed_rate(self):
        text = self.explain("x", "y", ("magnitude", "x", "a"), ("positive", "a", "y"))
        self.assertIn("process magnitude: fused", text)
        self.assertIn("process positive: a state machine, since its rates depend on data", text)

    def test_the_least_capacity_suffices_and_one_less_does_not(self):
        self.assertIn("a: 3 tokens a round; least capacity 2", self.explain("x", "y", *DIAMOND))
        expected = {"y": X["x"] + X["x"].reshape(-1, 3)[:, ::-1].ravel()}
        self.check(network("x", "y", *DIAMOND, a=2, b=1, c=1), X, expected)
        self.refuses(
            network("x", "y", *DIAMOND, a=1),
            X,
            "`fork` waits to push to `a` (full at 1)",
            "`reverse` waits to pull from `b` (empty)",
            "a capacity of 2 for `a` would free them",
        )

    def test_inconsistent_rates(self):
        lopsided = network("x", "y", ("fork", "x", "a b"), ("twice", "b", "c"), ("add", "a c", "y"))
        self.refuses(lopsided, X, "net.mlir:", "inconsistent rates", "pile up")

    def test_a_cycle_needs_a_token_for_each_that_is_pulled_before_a_push(self):
        def loop(*inside):
            return network("x", "y", ("add", "x back", "s"), ("fork", "s", "y a"), *inside)

        self.refuses(loop(("copy", "a", "back")), X, "can never fire", "pull from `back` (empty)")
        self.refuses(loop(("delay", "a", "b"), ("reverse", "b", "back")), X, "can never fire")
        sums, back = [], [3, 2, 1]
        for block in X["x"].reshape(-1, 3):
            sums += list(block + back)
            back = sums[-3:][::-1]
        enough = loop(("delay3", "a", "b"), ("reverse", "b", "back"))
        self.check(enough, X, {"y": np.int32(sums)})

    @unittest.skipUnless(shutil.which("dot"), "Graphviz is absent")
    def test_the_drawing_has_the_rates_even_if_they_are_wrong(self):
        for capacity in 2, 1:
            sources = self.sources(network("x", "y", *DIAMOND, a=capacity))
            drawing = ElementTree.fromstring(self.firth("show", *sources, "--as", "svg").stdout)
            words = {text.strip() for text in drawing.itertext()}
            self.assertLessEqual({"reverse", "3", "3 a round", "needs room for 2"}, words)


if __name__ == "__main__":
    unittest.main()
