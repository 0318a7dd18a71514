"""The dialect's public test files, and the published network of gas optics."""

import unittest

import numpy as np
from support import NetworkTest, shared


class Samples(NetworkTest):
    def sample(self, name):
        return shared("dfg/samples") / f"{name}.mlir"

    def test_all_are_sound(self):
        self.environment["FIRTH_VERIFY"] = "1"
        paths = sorted(shared("dfg/samples").glob("*.mlir"))
        self.assertTrue(paths)
        for path in paths:
            self.assertIn(path.name, self.firth("explain", str(path)).stdout)

    def test_the_complete_ones_run(self):
        x, y = np.int32([1, 2, 3]), np.int32([4, 5, 6])
        once = {"in1": x[1:2], "in2": y[:1], "in3": y[1:2]}
        self.check(
            self.sample("2024-04__test_Conversion_dfg2circt"), once, {"out0": np.int32([30])}
        )
        sums = {"z": np.cumsum(x * y, dtype=np.int32)}
        self.check(self.sample("circt__test_Conversion_dfg2vitis"), {"x": x, "y": y}, sums)
        one = np.uint32([7])
        self.check(self.sample("2024-04__test_Dialect_ops"), {"op_a": one}, {"out0": one})
        self.check(self.sample("2025-05__test_Dialect_dfg_ops"), {"op_a": one}, {"res": one})
        operators = self.sample("2025-05__test_Dialect_dfg_dfg-operator-to-process")
        self.check(operators, {"a": x, "b": y}, {"c": x + y}, "--entry", "addition")

    def test_the_incomplete_one_does_not(self):
        self.refuses(self.sample("2024-04__test_Dialect_map_match_dummy"), {}, "is not connected")

    def test_the_type_error_of_taumol(self):
        phrases = "taumol.mlir:2909:", "taumol.mlir:2912:", "vector<2xf32>", "vector<7xf32>"
        self.refuses(shared("rrtmgp/taumol.mlir"), {}, *phrases)

    def test_taumol_has_rates_without_its_operators(self):
        network = shared("rrtmgp/taumol-fixed.mlir")
        self.assertIn("840", self.firth("explain", str(network)).stdout)
        self.refuses(network, {}, "void compute_T_prime_impl(float T, int64_t *result0, float *")


if __name__ == "__main__":
    unittest.main()
