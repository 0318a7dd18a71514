"""Derivatives in Python."""

import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from support import (
    DENSE,
    PAIRS,
    PAIRS_C,
    SQUARE,
    TWICE,
    WAVES,
    B,
    DerivativeTest,
    W,
    dense_vjp,
    pairs_vjp,
    reals,
    singles,
    support_of,
    waves_vjp,
)

firth = support_of("onnx").firth


class PackageTest(DerivativeTest):
    def test_a_function(self):
        waves = firth.compile(self.write("waves.c", WAVES), vjp=["x", "a"])
        self.assertEqual([port.name for port in waves.inputs][4:], ["d_y", "d_return"])
        self.assertEqual([port.name for port in waves.results], ["y", "return", "d_x", "d_a"])
        x, seed = reals(2, 9), reals(2, 9, seed=1)
        before = seed.copy()
        self.assert_all_close(waves(a=0.5, x=x), waves_vjp(0.5, x))
        self.assert_all_close(waves(a=0.5, x=x, d_y=seed, d_return=2), waves_vjp(0.5, x, seed, 2))
        self.assert_same(seed, before)
        with ThreadPoolExecutor(4) as pool:
            for a, got in enumerate(pool.map(lambda a: waves(a=a, x=x), range(16))):
                self.assert_all_close(got, waves_vjp(a, x))
        with self.assertRaisesRegex(firth.InputError, "y is written and overlaps x"):
            waves(a=0.5, x=x, y=x)

    def test_an_input_is_written_in_place_but_its_seed_is_not(self):
        square = firth.compile(self.write("square.c", SQUARE), vjp="u", target="interp")
        u, seed = singles(6), singles(6, seed=1)
        given = u.copy()
        seed.flags.writeable = False
        got = square(k=2, u=given, d_u=seed)
        self.assertIs(got["u"], given)
        self.assert_all_close(got, {"u": 2 * u * u, "d_u": 4 * u * seed})
        self.assert_same(seed, singles(6, seed=1))

    def test_training_a_model(self):
        step = firth.compile(DENSE, vjp="W,b", only="h")
        weights, x = step.weights(), singles(32, 4)
        self.assert_same(weights["W"], W)
        expected = dense_vjp(x, d_y=0)
        self.assert_all_close(step(x), {"d_W": expected["d_W"], "d_b": expected["d_b"]})
        target = x @ (2 * W) - B
        for _ in range(200):
            got = step(x, d_h=(step(x, **weights)["h"] - target) / len(x), **weights)
            weights = {name: value - got[f"d_{name}"] for name, value in weights.items()}
        self.assert_all_close(weights, {"W": 2 * W, "b": -B})
        self.assert_same(step.weights()["W"], W)

    def test_numbers_and_arrays_in_turn_for_an_open_seed(self):
        twice, x = firth.compile(TWICE, vjp="x", target="interp"), singles(3)
        for seed, factor in ((None, 4), (np.full(6, 2, np.float32), 8), (3, 12)):
            self.assert_close(twice(x, d_y=seed)["d_x"], factor * x)

    def test_the_other_modes(self):
        x, v = singles(5, 4), singles(5, 4, seed=1)
        forward = firth.compile(DENSE, jvp="x", target="interp")
        self.assert_close(forward(x, d_x=v)["d_h"], v @ W)
        jacobian = firth.compile(DENSE, jacobian="x", only="h", target="interp")
        self.assert_close(jacobian(x)["d_h_d_x"], np.tile(W.T, (5, 1, 1)))
        both = firth.compile(TWICE, vjp="x", jvp="x", target="interp")
        self.assert_close(both(x[0], t_x=v[0])["t_d_x"], 4 * v[0])

    def test_extents_and_the_budget(self):
        source = self.write("waves.c", WAVES)
        waves = firth.compile(
            source, vjp="x", extents={"x": "n + 1"}, tape_budget=1 << 20, target="interp"
        )
        self.assert_close(waves(3, 1, reals(4))["d_x"][:3], waves_vjp(1, reals(4)[:3])["d_x"])
        with self.assertRaisesRegex(firth.InputError, "x"):
            waves(4, 1, reals(4))
        for options in ({"tape_budget": 1}, {"only": "z"}, {"vjp": "x", "tape_budget": -1}):
            with self.assertRaises(firth.InputError):
                firth.compile(source, **options)

    def test_a_network(self):
        sources = self.write("net.mlir", PAIRS), self.write("ops.c", PAIRS_C)
        net, x = firth.compile(*sources, vjp="x,gain", target="interp"), singles(8)
        self.assert_all_close(net(x), pairs_vjp(x))
        self.assert_all_close(net(x, gain=2, d_y=0.5), pairs_vjp(x, 0.5, 2))
        with self.assertRaisesRegex(firth.InputError, "no flows"):
            net.open()


if __name__ == "__main__":
    unittest.main()
