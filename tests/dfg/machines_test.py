"""State machines: back-pressure, closing, deadlocks, and tokens that are left."""

import unittest

import numpy as np
from sketch import network
from support import EVERY_WAY, FUSED, INTERPRETED, NetworkTest

BOTH = INTERPRETED, FUSED
BURSTS = ("bursts", "x", "a b"), ("add", "a b", "y")


def tokens(*values):
    return np.int32(values)


class Machines(NetworkTest):
    def warns(self, text, inputs, expected, *phrases, ways=(INTERPRETED,)):
        for way in ways:
            outcome = self.attempt(text, inputs, *way)
            self.assertEqual(outcome.status, 0, outcome.errors)
            self.assertEqual(outcome.results["y"].tolist(), expected)
            self.assertEqual("warning" in outcome.errors, bool(phrases), outcome.errors)
            for phrase in phrases:
                self.assertIn(phrase, outcome.errors)

    def test_a_deadlock_names_the_waits_and_the_capacity_for_the_data(self):
        given = {"x": tokens(2, 9, 12, 3)}
        for way in BOTH:
            outcome = self.refuses(
                network("x", "y", *BURSTS, a=4, b=4),
                given,
                "`bursts` waits to push to `a` (full at 4)",
                "`add` waits to pull from `b` (empty)",
                "a capacity of 11 for `a` would free them",
                options=way,
            )
            self.assertIn("net.mlir:", outcome.errors)
        expected = {"y": np.concatenate([n + np.arange(n, dtype=np.int32) for n in given["x"]])}
        self.check(network("x", "y", *BURSTS, a=11, b=1), given, expected)
        self.refuses(network("x", "y", *BURSTS, a=10, b=1), given, "deadlock")

    def test_a_long_reordering_keeps_the_order_of_its_turns(self):
        text = network("x", "y", ("fork", "x", "a b"), ("mirror", "a b", "y"), a=1, b=1)
        x = np.arange(36, dtype=np.int32)
        self.check(text, {"x": x}, {"y": x.reshape(3, 12)[:, ::-1].ravel()}, ways=EVERY_WAY)

    def test_an_unbounded_channel_grows(self):
        n = 100_000
        expected = {"y": n + np.arange(n, dtype=np.int32)}
        self.check(network("x", "y", *BURSTS), {"x": tokens(n)}, expected, ways=[FUSED])

    def test_no_capacity_frees_a_cycle_that_has_lost_its_token(self):
        text = network(
            "x",
            "y",
            ("add", "x back", "s"),
            ("fork", "s", "y a"),
            ("positive", "a", "b"),
            ("delay", "b", "back"),
        )
        self.warns(text, {"x": tokens(1, 2)}, [8, 10])
        self.refuses(text, {"x": tokens(1, -20, 5)}, "`positive` waits", "no capacity would free")

    def test_a_circle_that_the_result_turns_out_not_to_need_is_no_deadlock(self):
        bursts = ("bursts", "x", "a b"), ("add", "a b", "c")
        text = network("x w", "y", *bursts, ("add", "w c", "d"), ("first", "d", "y"), a=2)
        self.warns(text, {"x": tokens(1, 9), "w": tokens(5)}, [6], "unused", ways=BOTH)

    def test_a_fused_part_is_not_stuck_while_another_of_its_inputs_may_close(self):
        bursts = ("bursts", "x", "a b"), ("add", "a b", "c")
        part = ("positive", "w", "v"), ("add_last_first", "c v", "d"), ("square", "d", "y")
        text = network("x w", "y", *bursts, *part, a=2)
        self.warns(text, {"x": tokens(1, 9), "w": tokens(5)}, [36], "unused", ways=EVERY_WAY)

    def test_tokens_that_are_left_are_counted(self):
        pairs = network("x", "y", ("positive", "x", "a"), ("pairs", "a", "y"))
        self.warns(pairs, {"x": tokens(1, -1, 2, 3, 4, -1)}, [3, 7], ways=EVERY_WAY)
        self.warns(pairs, {"x": tokens(1, -1, 2, 3)}, [3], "1 token of `a` unused", ways=EVERY_WAY)
        once = network("x", "y", ("first", "x", "y"))
        self.warns(once, {"x": tokens(5, 6, 7)}, [5], "2 tokens of `x` unused", "runs once")

    def test_a_receiver_that_ends_does_not_cut_its_senders_other_output(self):
        text = network("x", "y z", ("fork", "x", "a y"), ("first", "a", "z"), a=1)
        self.warns(text, {"x": tokens(*range(50))}, [*range(50)], "49 tokens", ways=BOTH)

    def test_a_generator_ends_with_its_receiver(self):
        text = network("x", "y", ("sevens", "", "a"), ("skip", "x", "b"), ("add", "a b", "y"))
        self.warns(text, {"x": tokens(1, 2, 3)}, [9, 10], ways=BOTH)

    def test_a_token_that_never_found_room_counts_as_unused(self):
        text = network("x", "y", ("twice", "x", "a"), ("first", "a", "y"))
        ways = INTERPRETED, (*INTERPRETED, "--capacity", "1")
        self.warns(text, {"x": tokens(5)}, [5], "1 token of `a` unused", ways=ways)

    def test_a_generators_fault_counts_only_if_its_token_is_wanted(self):
        stages = ("shares", "", "a"), ("positive", "x", "b"), ("add", "b a", "y")
        text = network("x", "y", *stages)
        self.warns(text, {"x": tokens(1, 1, 1)}, [3, 4, 7], ways=BOTH)
        for way in BOTH:
            self.refuses(text, {"x": tokens(1, 1, 1, 1)}, "division by zero", options=way)


if __name__ == "__main__":
    unittest.main()
