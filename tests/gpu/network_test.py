"""Networks on a GPU give the results and the reports that they give in the interpreter."""

import importlib
import subprocess
import sys
import unittest

import numpy as np
from support import FIRTH, ROOT, GpuTest, support_of

dfg = support_of("dfg")
sys.path.append(str(ROOT / "tests/dfg"))
network = importlib.import_module("sketch").network

STATELESS = network("x y", "z", ("pairs", "x", "a"), ("ratio", "a y", "b"), ("twice", "b", "z"))
DELAYED = network("x", "y", ("delay3", "x", "a"), ("pairs", "a", "b"), ("square", "b", "y"))
APART = network("x y", "u v", ("square", "x", "u"), ("pairs", "y", "v"))


def streams(**lengths):
    return {name: np.arange(1, 1 + n, dtype=np.int32) for name, n in lengths.items()}


class Networks(dfg.NetworkTest, GpuTest):
    def setUp(self):
        super().setUp()
        self.environment["FIRTH_CFLAGS"] = "-O0"
        self.gpu = self.on_pocl()

    def assert_alike(self, text, inputs, *options, status=0):
        expected = self.attempt(text, inputs, *options, *dfg.INTERPRETED)
        outcome = self.attempt(text, inputs, *options, *self.gpu)
        reports = [line for line in outcome.errors.splitlines() if "none on the GPU" not in line]
        self.assertEqual((outcome.status, reports), (status, expected.errors.splitlines()))
        self.assertEqual((expected.status, set(outcome.results)), (status, set(expected.results)))
        for name, array in expected.results.items():
            self.assert_same(outcome.results[name], array)

    def test_rounds_that_are_independent(self):
        self.assert_alike(STATELESS, streams(x=200, y=100))
        self.assert_alike(STATELESS, streams(x=0, y=0))
        self.assert_alike(STATELESS, streams(x=9, y=4), status=1)
        self.assert_alike(STATELESS, streams(x=8, y=6), status=1)
        self.assert_alike(STATELESS, streams(x=9, y=4), "--tokens", "3")

    def test_state_and_extra_tokens(self):
        self.assert_alike(DELAYED, streams(x=10))
        outcome = self.attempt(DELAYED, streams(x=5), *self.gpu)
        self.assertIn("`x` ends in mid-round, after 5 tokens", outcome.errors)
        self.assert_same(outcome.results["y"], np.int32([1 + 2, 3 + 1, 2 + 3]) ** 2)
        self.assert_alike(DELAYED, streams(x=11), "--tokens", "3")

    def test_a_generator(self):
        text = network("", "y", ("sevens", "", "a"), ("thrice", "a", "y"))
        self.assert_alike(text, {}, "--tokens", "7")
        self.assert_alike(text, {}, status=1)

    def test_parts_keep_step(self):
        self.assert_alike(APART, streams(x=3, y=6))
        self.assert_alike(APART, streams(x=3, y=7), status=1)
        self.refuses(APART, streams(x=3, y=8), "`x` holds 3 rounds", options=self.gpu)

    def test_a_fault(self):
        inputs = streams(x=4) | {"y": np.int32([1, 0])}
        self.refuses(STATELESS, inputs, "net.mlir:", "division by zero", options=self.gpu)

    def test_rates_that_depend_on_data(self):
        text = network("x", "y", ("positive", "x", "y"))
        phrase = "a GPU needs rounds with fixed rates, which `positive` does not keep"
        self.refuses(text, streams(x=3), phrase, options=self.gpu)

    def test_a_pipe_gives_results_before_it_ends(self):
        sources = self.sources(network("x", "y", ("pairs", "x", "y")))
        words = FIRTH, "run", *sources, "x=-", "-o", "-", *self.gpu
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(words, cwd=self.folder, env=self.environment, **pipes) as process:
            for tokens, total in ([1, 2, 3], 3), ([4], 7):
                process.stdin.write(np.int32(tokens).tobytes())
                process.stdin.flush()
                self.assertEqual(process.stdout.read(4), np.int32(total).tobytes())
        self.assertEqual(process.returncode, 0)

    def test_check_explain_and_show(self):
        words = *self.sources(DELAYED), *self.gpu
        self.assertIn("ok: firth agrees with the interpreter", self.firth("check", *words).stdout)
        self.assertIn("pairs", self.firth("explain", *words).stdout)
        self.assertIn("rounds", self.firth("show", *words, "--as", "plan").stdout)
        self.assertIn("digraph", self.firth("show", *words, "--as", "dot").stdout)


if __name__ == "__main__":
    unittest.main()
