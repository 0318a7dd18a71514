"""The gas optics example against NumPy, and a published network against RTE-RRTMGP's results."""

import sys
import unittest

import numpy as np
from support import FUSED, QUEUED, ROOT, NetworkTest, shared

EXAMPLE = ROOT / "examples/gas_optics"
OPERATORS = EXAMPLE / "operators.c"


def located(x, last):
    """The two nodes around x, each with its weight."""
    node = np.clip(np.floor(x), 0, last).astype(int)
    return (node, 1 - (x - node)), (node + 1, x - node)


def band_depths(band, given):
    """In double precision, as [layer of any site, g-point]."""
    T, p, n_d = (given[name].ravel().astype(float) for name in ("T", "p", "n_d"))
    gases = np.column_stack([given["r_gas"].reshape(-1, 7), np.ones(len(T))])
    side = (p <= 9948.431564193395).astype(int)
    first, second = np.take_along_axis(gases, given["key_gas"][band, side], 1).T
    density, water = 0.01 * p / T, gases[:, 0] / (1 + gases[:, 0])
    scales = 1, density, density * water, density * (1 - water)
    begin, end = given["minor_range"][band, side].T

    absorbed = scattered = 0
    for t, t_weight in located((T - 160) / 15, 12):
        mix = first + given["eta_half"][band, side, t] * second
        for e, e_weight in located(8 * first / mix, 7):
            weight = n_d * t_weight * e_weight
            scattered += weight * (1 + gases[:, 0]) * given["k_rayleigh"][band, side, t, e].T
            for q, q_weight in located(5 * np.log(109663.31584284606 / p), 57):
                absorbed += weight * mix * q_weight * given["k_major"][band, t, q + side, e].T
            for m in range(begin.min(), end.max()):
                amount = gases[:, given["minor_gas"][m]] * scales[given["minor_mode"][m]]
                absorbed += weight * amount * (begin <= m) * (m < end) * given["k_minor"][m, t, e].T
    return absorbed.T, scattered.T


def depths(given):
    by_band = np.array([band_depths(band, given) for band in range(14)])
    return by_band.reshape(14, 2, -1, 60, 16).transpose(1, 2, 0, 3, 4).reshape(2, -1, 16)


class Example(NetworkTest):
    def make_inputs(self, *words, status=0):
        command = sys.executable, EXAMPLE / "make_inputs.py", "air", "--sites", "3", *words
        errors = self.finish(self.start(*command), status).stderr
        return {path.stem: np.load(path) for path in self.folder.glob("air/*.npy")}, errors

    def test_generated_tables(self):
        given, _ = self.make_inputs()
        results = self.outputs(EXAMPLE / "gas_optics.mlir", {}, "--inputs", "air", c=OPERATORS)
        # Random tables are rough, so they magnify the rounding of a float's place in them.
        for name, expected in zip(("tau_g", "tau_r"), depths(given), strict=True):
            np.testing.assert_allclose(results[name], expected, rtol=2e-4)

    def test_a_file_that_is_no_k_distribution(self):
        given, errors = self.make_inputs("--netcdf", self.write("notes.nc", "text"), status=1)
        self.assertEqual((given, errors.count("\n")), ({}, 1), errors)


class PublishedNetwork(NetworkTest):
    def setUp(self):
        super().setUp()
        self.data = shared("rrtmgp")

    def check_depths(self, *way):
        network = self.data / "taumol-fixed.mlir"
        results = self.outputs(network, {}, "--inputs", self.data, *way, c=OPERATORS)
        # RTE-RRTMGP's own float build is off by nearly half of these.
        for result, name, tolerance in (("out0", "tau_g", 2e-5), ("out1", "tau_r", 5e-6)):
            expected = np.load(self.data / f"{name}.npy").reshape(-1, 16)
            self.assertEqual(results[result].shape, (100 * 14 * 60, 16))
            np.testing.assert_allclose(results[result][: len(expected)], expected, rtol=tolerance)

    def test_fused(self):
        self.check_depths(*FUSED)

    def check_machines(self, *way):
        # With sanitizers, the C compiler would take minutes over these 26 machines.
        self.environment["FIRTH_CFLAGS"] = "-O1"
        self.check_depths(*way)

    def test_queues(self):
        self.check_machines(*QUEUED)

    def test_queues_of_one_token(self):
        self.check_machines("--capacity", "1")

    def test_the_type_error_as_published(self):
        options = "--inputs", self.data
        self.refuses(
            self.data / "taumol.mlir", {}, "taumol.mlir:2909:", c=OPERATORS, options=options
        )


if __name__ == "__main__":
    unittest.main()
