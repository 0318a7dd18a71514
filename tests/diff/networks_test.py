"""Derivatives of networks, against finite differences of the networks as they normally run."""

import ctypes
import sys
import unittest
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "dfg"))

from gas_optics_test import EXAMPLE, OPERATORS, depths
from sketch import definition, network
from small_networks import region
from support import INTERPRETED, NetworkTest, shared

# In double, a central difference with this step is good to about 1e-9 on these smooth networks.
STEP, TOLERANCE = 1e-6, 1e-6


def in_double(text):
    for whole, real in {"addi": "addf", "muli": "mulf", "divsi": "divf", "i32": "f64"}.items():
        text = text.replace(whole, real)
    for n in (1, 2, 3, 7):
        text = text.replace(f"constant {n} ", f"constant {n}.0 ")
    return text


def randoms(seed, **shapes):
    generator = np.random.default_rng(seed)
    return {name: generator.uniform(0.5, 1, shape) for name, shape in shapes.items()}


def like(seed, arrays):
    return randoms(seed, **{name: array.shape for name, array in arrays.items()})


def derived(arrays):
    return {f"d_{name}": array for name, array in arrays.items()}


def dot(first, second):
    return sum(np.vdot(first[name], second[name]) for name in first)


def slopes(function, at, direction):
    """Of each result."""
    up, down = (
        function(at | {name: at[name] + step * way for name, way in direction.items()})
        for step in (STEP, -STEP)
    )
    return {name: (up[name] - down[name]) / (2 * STEP) for name in up}


class Derivatives(NetworkTest):
    def check_both_modes(self, text, inputs, c=None):
        def run(given, *options):
            return self.outputs(text, given, *options, *INTERPRETED, c=c)

        plain = run(inputs)
        direction, seeds, names = like(1, inputs), like(2, plain), ",".join(inputs)
        expected = slopes(run, inputs, direction)
        forward = run(inputs | derived(direction), "--jvp", names)
        backward = run(inputs | derived(seeds), "--vjp", names)
        for name, result in plain.items():
            np.testing.assert_allclose(forward[name], result, 1e-12, strict=True)
            np.testing.assert_allclose(backward[name], result, 1e-12, strict=True)
            np.testing.assert_allclose(forward[f"d_{name}"], expected[name], TOLERANCE, 1e-8)
        np.testing.assert_allclose(
            dot(derived(direction), backward), dot(seeds, expected), TOLERANCE
        )

    def check_sketch(self, results, *processes, **tokens):
        text = in_double(network(" ".join(tokens), results, *processes))
        self.check_both_modes(text, randoms(0, **tokens))

    def test_tokens_that_are_reordered_and_repeated(self):
        processes = ("reverse", "x", "a"), ("twice", "a", "b"), ("square", "b", "c")
        self.check_sketch("z", *processes, ("pairs", "y", "d"), ("ratio", "c d", "z"), x=6, y=24)

    def test_islands_with_rounds_of_their_own(self):
        processes = ("square", "x", "u"), ("pairs", "y", "a"), ("square", "a", "v")
        self.check_sketch("u v", *processes, x=3, y=6)

    def test_feedback_through_initial_tokens(self):
        processes = ("ratio", "x d", "a"), ("fork", "a", "y b"), ("delay3", "b", "d")
        self.check_sketch("y", *processes, x=8)

    def test_a_result_with_extra_tokens(self):
        self.check_sketch("y", ("delay3", "x", "a"), ("pairs", "a", "b"), ("square", "b", "y"), x=6)

    def test_a_last_trip_that_is_not_whole(self):
        self.check_sketch("y", ("lag", "x", "a"), ("square", "a", "y"), x=4)

    def test_a_cycle_with_several_rates(self):
        cycle = ("ratio", "x d", "a"), ("pairs", "a", "b"), ("twice", "b", "c")
        self.check_sketch("y", *cycle, ("fork", "c", "y e"), ("delay3", "e", "d"), x=8)

    def test_state_and_tables_in_c(self):
        self.check_both_modes(FILTER, filter_inputs(), FILTER_C)

    def test_loop_bounds_that_a_stream_of_indices_chooses(self):
        inputs = {"i": np.array([1, 0, 1]), "x": np.array([1.0, 2, 3])}
        results = self.outputs(TERMS, inputs, "k=1", "--vjp", "k", c=TERMS_C)
        self.assert_same(results["d_k"], np.tile([[2.0 + 4], [1 + 3 + 4], [10], [10], [10]], 32))

    def test_state_that_is_only_written(self):
        c = "double latest;\ndouble shape(double x) { return latest = x * x; }\n"
        processes = "thrice x -> a", "shape a -> b", "delay b -> y"
        text = definition("delay") + definition("thrice") + region("top", *TYPES, *processes)
        self.check_both_modes(SHAPE + in_double(text), randoms(0, x=4), c)

    def test_a_tie_of_maximumf(self):
        text = in_double(network("x y", "z", ("add", "x y", "z"))).replace("addf", "maximumf")
        inputs = {"x": np.array([1.0, 2, 3]), "y": np.array([2.0, 2, 2])}
        results = self.outputs(text, inputs, "--vjp", "x,y", *INTERPRETED)
        self.assertEqual((list(results["d_x"]), list(results["d_y"])), ([0, 1, 1], [1, 0, 0]))

    def test_a_stopped_gradient(self):
        c = "static double firth_stop_gradient(double x) { return x; }\n"
        c += "double shape(double x) { return x * firth_stop_gradient(3 * x); }\n"
        x, delay = np.array([1.0, 2, 3]), in_double(definition("delay"))
        for processes in (["shape x -> y"], ["delay x -> a", "shape a -> y"]):
            text = SHAPE + delay + region("top", *TYPES, *processes).replace("i32", "f64")
            results = self.outputs(text, {"x": x}, "--vjp", "x", *INTERPRETED, c=c)
            self.assert_same(results["y"][-3:], 3 * x * x)
            self.assert_same(results["d_x"], 3 * x)

    def test_a_function_with_its_own_derivative(self):
        c = "double shape(double x) { return x; }\n"
        c += "double shape_vjp(double x, double d_return, double *d_x);\n"
        text, phrases = SHAPE + region("top", *TYPES, "shape x -> y"), ("net.c:1:", "`shape`")
        self.refuses(text, randoms(0, x=3), *phrases, c=c, options=("--vjp", "x"))

    def test_rates_that_depend_on_data(self):
        text = network("x", "y", ("positive", "x", "y")).replace("cmpi sgt", "cmpf ogt")
        text = in_double(text).replace("constant 0 ", "constant 0.0 ")
        phrases = "net.mlir:9:", "`positive`", "its rates depend on data, at line 6"
        self.refuses(text, randoms(0, x=3), *phrases, options=("--vjp", "x"))

    def test_a_fault(self):
        inputs = filter_inputs()
        inputs["x"][3, 0, 0] = 1000
        options = "--vjp", "x", *INTERPRETED
        self.refuses(FILTER, inputs, "net.mlir:3:", "net.c:7", c=FILTER_C, options=options)


SHAPE = "dfg.operator @shape inputs(%x: f64) outputs(%y: f64)\n"
TYPES = {"x": "f64"}, {"y": "f64"}

TERMS = "dfg.operator @terms inputs(%i: index, %x: f64) outputs(%y: vector<32xf64>)\n" + region(
    "top", {"i": "index", "x": "f64"}, {"y": "vector<32xf64>"}, "terms i x -> y"
)

TERMS_C = """\
int starts[3] = {0, 2, 5};
double k[5][32];
void terms(long i, double x, double y[32]) {
    double z[32];
    for (int g = 0; g < 32; g++) z[g] = x * k[i][g];
    for (int m = starts[i]; m < starts[i + 1]; m++)
        for (int g = 0; g < 32; g++) y[g] += k[m][g] * x * x;
    for (int g = 0; g < 32; g++) y[g] += z[g];
}
"""

FILTER = """\
func.func private @smooth(vector<5x4xf64>) -> vector<5x4xf64>
dfg.operator @filter inputs(%x: vector<5x4xf64>) outputs(%y: vector<5x4xf64>) {
  %z = func.call @smooth(%x) : (vector<5x4xf64>) -> vector<5x4xf64>
  dfg.output %z : vector<5x4xf64>
}
""" + region("top", {"x": "vector<5x4xf64>"}, {"y": "vector<5x4xf64>"}, "filter x -> y")

FILTER_C = """\
#include <assert.h>
#include <math.h>
double gain, mix[4][4];
const double *bias;
void smooth(const double x[5][4], double y[5][4]) {
    static double level[4] = {1, 2};
    assert(x[0][0] < 100);
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 4; j++) {
            double sum = bias[x[i][j] > 0.75];
            for (int k = 0; k < 4; k++) sum += mix[j][k] * x[i][k];
            y[i][j] = level[j] = gain * sin(sum) + 0.5 * level[j];
        }
}
"""


def filter_inputs():
    return randoms(0, x=(6, 5, 4), gain=(), mix=(4, 4), bias=2)


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


class Built(NetworkTest):
    def build(self, *options):
        self.environment["FIRTH_CFLAGS"] = "-O1"  # Python has no sanitizer to lend it
        self.firth("build", *self.sources(FILTER, FILTER_C), *options, "-o", "net.so")
        self.library = ctypes.CDLL(str(self.folder / "net.so"))

    def call(self, entry, given, *more, status=0):
        """Fills the tables, and gives the result."""
        ctypes.c_double.in_dll(self.library, "gain").value = given["gain"]
        (ctypes.c_double * 16).in_dll(self.library, "mix")[:] = given["mix"].ravel()
        ctypes.c_void_p.in_dll(self.library, "bias").value = given["bias"].ctypes.data
        y = np.zeros_like(given["x"])
        arrays = map(address, (given["x"], y, *more))
        self.assertEqual(self.library[entry](ctypes.c_int64(len(y)), *arrays), status)
        return {"y": y}

    def test_gradients_of_streams_and_of_the_hosts_tables(self):
        given = filter_inputs()
        self.build("--vjp", ",".join(given), "--extent", "bias=2")
        seeds, gradients = randoms(1, y=given["x"].shape), like(2, given)
        result = self.call("top_vjp", given, *seeds.values(), *gradients.values())
        np.testing.assert_allclose(result["y"], self.call("top", given)["y"], 1e-12)
        for name, way in like(3, given).items():
            expected = slopes(lambda at: self.call("top", at), given, {name: way})
            got = np.vdot(gradients[name], way)
            np.testing.assert_allclose(got, dot(seeds, expected), TOLERANCE, err_msg=name)

        given["x"][2, 0, 0] = 1000
        self.call("top_vjp", given, *seeds.values(), *gradients.values(), status=4)
        self.assertRegex((self.folder / "net.h").read_text(), "TOP_VJP_FAULT_4 = 4, .*net.c:7")

    def test_forward_mode_for_an_embedded_table(self):
        given = filter_inputs()
        self.save("tables", bias=given["bias"])
        self.build("--jvp", "bias", "--inputs", "tables")
        direction, tangent = randoms(1, bias=2), np.zeros_like(given["x"])
        self.call("top_jvp", given, direction["bias"], tangent)
        expected = slopes(
            lambda at: self.outputs(FILTER, at, *INTERPRETED, c=FILTER_C), given, direction
        )
        np.testing.assert_allclose(tangent, expected["y"], TOLERANCE, 1e-8)

    def test_a_pointer_without_a_length(self):
        words = "build", *self.sources(FILTER, FILTER_C), "--vjp", "bias", "-o", "out.c"
        self.assert_fails(words, "bias", "--extent")
        self.assert_fails([*words, "--extent", "mix=4"], "no table behind a pointer")


class GasOptics(NetworkTest):
    def check_gradients(self, source, given, names):
        """Layers are independent, so one difference in NumPy gives every layer's slope."""
        exact = {n: a.astype(float) if n in ("T", "r_gas") else a for n, a in given.items()}
        values = depths(exact)
        # Each depth counts in proportion to its size, or the largest would hide all the others.
        seeds = np.random.default_rng(0).uniform(0.5, 1, values.shape) / (values + 1e-12)
        seeds = seeds.astype(np.float32)
        inputs = given | derived(dict(zip(names, seeds, strict=True)))
        results = self.outputs(source, inputs, "--vjp", "T,r_gas", c=OPERATORS)
        water = np.arange(7) == 0
        for name, way in (("T", exact["T"]), ("r_gas", exact["r_gas"] * water)):
            slope = slopes(lambda at: {"all": depths(at)}, exact, {name: way / 100})["all"] * 100
            terms = (seeds * slope).reshape(2, -1, 14, 60, 16)
            got = (results[f"d_{name}"].reshape(way.shape) * way).reshape(len(way), 60, -1).sum(2)
            error = abs(got - terms.sum((0, 2, 4))) / abs(terms).sum((0, 2, 4))
            self.assertLess(error.max(), 1e-3, name)

    def test_the_example(self):
        self.finish(self.start(sys.executable, EXAMPLE / "make_inputs.py", "air", "--sites", "2"))
        given = {path.stem: np.load(path) for path in self.folder.glob("air/*.npy")}
        self.check_gradients(EXAMPLE / "gas_optics.mlir", given, ("tau_g", "tau_r"))

    def test_the_published_network(self):
        data = shared("rrtmgp")
        given = {p.stem: np.load(p) for p in data.glob("*.npy") if not p.stem.startswith("tau")}
        given |= {name: given[name][:2] for name in ("i_bnd", "T", "p", "n_d", "r_gas")}
        self.check_gradients(data / "taumol-fixed.mlir", given, ("out0", "out1"))


if __name__ == "__main__":
    unittest.main()
