"""Runs the program on networks, with arrays for their streams and tables.

    class Doubling(NetworkTest):
        def test_whole_numbers(self):
            x = np.arange(5, dtype=np.int32)
            self.check(NETWORK, {"x": x}, {"y": 2 * x}, ways=EVERY_WAY)

A network is text, which becomes net.mlir, or a Path. So is `c`, which becomes net.c.
"""

import importlib
import sys
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))
support_of = importlib.import_module("folders").support_of
cli = support_of("cli")
FIRTH, ROOT, floats = cli.FIRTH, cli.ROOT, cli.floats

INTERPRETED, FUSED, QUEUED = ("--target", "interp"), (), ("--queues",)
EVERY_WAY = (INTERPRETED, FUSED, QUEUED)


def shared(name):
    """A file or folder of ../shared, beside the checkout. Without it the test is skipped."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        raise unittest.SkipTest(f"../shared/{name} is absent")
    return path


class Outcome(NamedTuple):
    status: int
    results: dict  # arrays by name, whatever the status
    errors: str


class NetworkTest(cli.ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment.setdefault("FIRTH_CFLAGS", "-O1")

    def sources(self, network, c=None):
        """The words that name them on a command line."""
        given = {"net.mlir": network, "net.c": c}
        return [
            str(source) if isinstance(source, Path) else self.write(name, source).name
            for name, source in given.items()
            if source is not None
        ]

    def attempt(self, network, inputs, *options, c=None):
        """The Outcome of `firth run`."""
        words = *self.sources(network, c), *self.save("inputs", **inputs), *options
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            process = self.start(FIRTH, "run", *words, "-o", folder)
            errors = process.communicate()[1]
            results = {path.stem: np.load(path) for path in Path(folder).glob("*.npy")}
        return Outcome(process.returncode, results, errors)

    def outputs(self, network, inputs, *options, c=None):
        """The results, by name, of a run that must succeed."""
        outcome = self.attempt(network, inputs, *options, c=c)
        self.assertEqual(outcome.status, 0, f"{options}\n{outcome.errors}")
        return outcome.results

    def check(self, network, inputs, expected, *options, c=None, ways=(INTERPRETED,)):
        """Each way of running gives exactly the expected arrays."""
        for way in ways:
            results = self.outputs(network, inputs, *way, *options, c=c)
            self.assertEqual(set(results), set(expected), way)
            for name, array in expected.items():
                np.testing.assert_array_equal(results[name], array, f"{name} {way}", strict=True)

    def refuses(self, network, inputs, *phrases, c=None, options=INTERPRETED):
        """The run fails with one error, which has each of the phrases. Gives the Outcome."""
        outcome = self.attempt(network, inputs, *options, c=c)
        self.assertEqual((outcome.status, outcome.errors.count("error:")), (1, 1), outcome.errors)
        for phrase in phrases:
            self.assertIn(phrase, outcome.errors)
        return outcome
