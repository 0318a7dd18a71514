"""Fixed rates become loops: the answers, and that it happened."""

import unittest

import numpy as np
from sketch import network
from support import EVERY_WAY, FUSED, NetworkTest

x = np.random.default_rng(0).integers(-99, 99, 30 * 400).astype(np.int32)


def after(first, tokens):
    return np.concatenate([np.int32(first), tokens])


def blocks(tokens, order):
    return tokens.reshape(-1, len(order))[:, order].ravel()


HEAVY = """
func.func private @wave(f32) -> f32
dfg.operator @total inputs(%x: f32) outputs(%y: f32) iter_args(%s: f32) initialize {
  %zero = arith.constant 0.0 : f32
  dfg.yield %zero : f32
} {
  %t = arith.addf %s, %x : f32
  dfg.output %t : f32
  dfg.yield %t : f32
}
dfg.operator @costly inputs(%x: f32) outputs(%y: f32) {
  %y0 = func.call @wave(%x) : (f32) -> f32
  dfg.output %y0 : f32
}
dfg.region @top inputs(%x: f32) outputs(%y: f32) {
  %a:2 = dfg.channel(1) : f32
  dfg.instantiate @total inputs(%x) outputs(%a#0) : (f32) -> f32
  dfg.instantiate @costly inputs(%a#1) outputs(%y) : (f32) -> f32
}"""
WAVE = "#include <math.h>\nfloat wave(float x) { return sinf(x / 64) * expf(cosf(x / 8)); }\n"

AUTOMATON = """
static const int outputs[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
int step(int x) {
    static int history[40];
    int y = outputs[x][history[0]];
    history[0] = x;
    return y;
}"""


class Fusion(NetworkTest):
    def setUp(self):
        super().setUp()
        self.environment["FIRTH_CFLAGS"] += " -DFIRTH_GRAIN=1"

    def explain(self, text, c=None):
        return self.firth("explain", *self.sources(text, c)).stdout

    def test_reorderings_compose_into_subscripts(self):
        text = network(
            "x",
            "y z",
            ("fork", "x", "a b"),
            ("reverse", "a", "c"),
            ("twice", "c", "d"),
            ("square", "d", "e"),
            ("shuffle", "e", "f"),
            ("pairs", "f", "y"),
            ("shuffle", "b", "z"),
        )
        shuffled = blocks(blocks(x, [2, 1, 0]).repeat(2) ** 2, [2, 0, 4, 3, 1])
        expected = {"y": shuffled[::2] + shuffled[1::2], "z": blocks(x, [2, 0, 4, 3, 1])}
        self.check(text, {"x": x}, expected, ways=EVERY_WAY)
        report = self.explain(text)
        for name in "fork", "reverse", "twice", "shuffle":
            self.assertIn(f"process {name}: an index map", report)
        self.assertRegex(report, "process square: fused into loop ., 15 firings.*threaded")

    def test_delays_and_feedback_are_state(self):
        text = network(
            "x",
            "y",
            ("fork", "x", "a b"),
            ("delay3", "a", "c"),
            ("add", "b c", "d"),
            ("add", "d back", "e"),
            ("fork", "e", "f g"),
            ("delay", "f", "back"),
            ("add", "late g", "h"),
            ("fork", "h", "y i"),
            ("lag", "i", "late"),
        )
        once = 7 + np.cumsum(x + after([1, 2, 3], x[:-3]), dtype=np.int32)
        self.check(text, {"x": x}, {"y": 7 + np.cumsum(once, dtype=np.int32)}, ways=EVERY_WAY)
        self.assertNotIn("state machine", self.explain(text))

    def test_state_that_is_read_only_as_a_subscript_is_kept(self):
        text = "dfg.operator @step inputs(%x: i32) outputs(%y: i32)"
        symbols = x % 3
        expected = {"y": 3 * symbols + after([0], symbols[:-1]) + 1}
        self.check(text, {"x": symbols}, expected, "--entry", "step", c=AUTOMATON, ways=[FUSED])

    def test_what_could_tell_rounds_from_turns_is_kept(self):
        text = network(
            "x",
            "y",
            ("positive", "x", "a"),
            ("square", "a", "b"),
            ("thrice", "b", "c"),
            ("pairs", "c", "d"),
            ("delay", "d", "y"),
        )
        self.assertIn("process square: fused", self.explain(text))
        for count in 4, 5:
            tripled = (np.arange(1, count + 1, dtype=np.int32) ** 2).repeat(3)[: count * 3 // 2 * 2]
            given = {"x": np.arange(-2, count + 1, dtype=np.int32)}
            self.check(text, given, {"y": after([7], tripled[::2] + tripled[1::2])}, ways=EVERY_WAY)

    def test_a_fault_in_lanes_is_reported(self):
        text = network("x w", "y", ("ratio", "x w", "y"))
        divisors = np.ones_like(x)
        self.check(text, {"x": x, "w": divisors}, {"y": x}, ways=[FUSED])
        divisors[7777] = 0
        for way in EVERY_WAY:
            self.refuses(text, {"x": x, "w": divisors}, "net.mlir:", "zero", options=way)

    def test_costly_work_after_state_is_threaded_with_the_same_bits(self):
        report = self.explain(HEAVY, WAVE)
        self.assertRegex(report, "process total: fused.*in order")
        self.assertRegex(report, "process costly: fused.*threaded across rounds")
        given = {"x": np.tile(np.float32([3, -1, -2, 1, 5, -6]), 40001)}
        one, three = (self.outputs(HEAVY, given, "--threads", n, c=WAVE)["y"] for n in "13")
        np.testing.assert_array_equal(one, three)
        total = np.cumsum(given["x"])
        np.testing.assert_allclose(one, np.sin(total / 64) * np.exp(np.cos(total / 8)), 1e-5)


if __name__ == "__main__":
    unittest.main()
