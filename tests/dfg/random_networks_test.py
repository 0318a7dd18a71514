"""Seeded random networks: every way of running one must agree with a simulator in plain Python.

    random_networks_test.py FIRST COUNT    tries other seeds, in every way

A failure is reported for the shortest beginning of its network that still fails.
"""

import copy
import re
import sys
import unittest

import numpy as np
from kahn.generate import generate
from kahn.network import WIDTH, simulate
from kahn.sources import Sources
from support import INTERPRETED, QUEUED, NetworkTest

ALL_WAYS = INTERPRETED, *(("--threads", n) for n in "123"), (*QUEUED, "--threads", "2")
MOST_CURES = 12


def with_capacities(network, capacities):
    network = copy.deepcopy(network)
    for channel in network.channels:
        channel.capacity = capacities.get(channel.name, channel.capacity)
    return network


def suggested_capacities(message):
    pairs = re.findall(r"(\d+) for `[^`]*?(c\d+)", message)
    return {name: int(capacity) for capacity, name in pairs}


def fixed_parts(network):
    """With the host in the place of every other process, and long inputs."""
    network = copy.deepcopy(network)
    network.processes = [p for p in network.processes if p.has_fixed_rates]
    sent = [c for p in network.processes for c in p.outputs.values()]
    received = [c for p in network.processes for c in p.inputs.values()]
    network.results = [c for c in sent if c not in received]
    for channel in set(received) - set(sent):
        channel.source = channel.name
        network.inputs[channel.name] = np.zeros((1000, WIDTH) if channel.is_vector else 1000, int)
    return network


def stalls(network):
    """Where rates are fixed, a deadlock is reported even if too few tokens come to meet it."""
    return simulate(network).is_deadlocked or simulate(fixed_parts(network)).is_deadlocked


class RandomNetwork(NetworkTest):
    def __init__(self, seed, ways):
        super().__init__("check_seed")
        self.seed, self.ways = seed, ways

    def __str__(self):
        return f"seed {self.seed}"

    def setUp(self):
        super().setUp()
        self.environment["FIRTH_CFLAGS"] += " -DFIRTH_GRAIN=1"
        self.environment.setdefault("OMP_WAIT_POLICY", "passive")

    def compare(self, sources, results, expected, is_whole):
        for name, channel, tokens in zip(
            sources.results, sources.network.results, expected, strict=True
        ):
            want = np.array(tokens, sources.dtype).reshape((-1, WIDTH) if channel.is_vector else -1)
            got = results[name] if is_whole else results.get(name, want[:0])
            np.testing.assert_array_equal(
                got, want[: None if is_whole else len(got)], name, strict=True
            )

    def check_remarks(self, network, fate, errors):
        if not (network.is_ragged or fate.unused or fate.has_broken_trip):
            self.assertEqual(errors, "", "every token was used")
        if any(channel.source for channel in fate.unused):
            self.assertRegex(errors, "unused|mid-round", "an input was dropped in silence")

    def check_stall(self, network, way, errors, cures):
        capacities = suggested_capacities(errors)
        if not capacities:
            self.assertTrue(
                stalls(with_capacities(network, {c.name: None for c in network.channels})), errors
            )
            return
        self.assertLess(cures, MOST_CURES, f"the suggestions have no end\n{errors}")
        self.check_network(with_capacities(network, capacities), way, cures + 1)

    def check_network(self, network, way, cures=0):
        sources, fate = Sources(network, self.seed), simulate(network)
        inputs = {name: tokens.astype(sources.dtype) for name, tokens in network.inputs.items()}
        status, results, errors = self.attempt(sources.mlir(), inputs, *way, c=sources.c)
        self.assertIn(status, (0, 1), errors)
        if re.search("deadlock|capacity|never fire", errors):
            self.assertTrue(status and stalls(network), errors)
            self.compare(sources, results, simulate(network, is_bounded=False).results, False)
            self.check_stall(network, way, errors, cures)
            return
        self.assertEqual(status, "mid-round" in errors, errors)
        self.assertFalse(fate.is_deadlocked and not status, "a deadlock went unreported")
        self.compare(sources, results, fate.results, is_whole=not status)
        self.check_remarks(network, fate, errors)

    def failure(self, steps, way):
        network = generate(self.seed, steps)
        try:
            self.check_network(network, way)
        except AssertionError as error:
            return f"{steps} steps, {' '.join(way)}\n{network}\n{error}"
        return None

    def check_seed(self):
        steps = 2 + self.seed % 11
        for way in self.ways:
            if failure := self.failure(steps, way):
                shorter = (self.failure(fewer, way) for fewer in range(1, steps))
                self.fail(next(filter(None, shorter), failure))


def cases(words):
    if len(words) == 2:
        first, count = map(int, words)
        return [RandomNetwork(seed, ALL_WAYS) for seed in range(first, first + count)]
    return [RandomNetwork(seed, [INTERPRETED] if seed % 9 else ALL_WAYS) for seed in range(24)]


if __name__ == "__main__":
    sys.exit(
        not unittest.TextTestRunner().run(unittest.TestSuite(cases(sys.argv[1:]))).wasSuccessful()
    )
