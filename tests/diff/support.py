"""Small entries of each kind, with their derivatives worked out in NumPy.

class Squares(DerivativeTest):
    def test_gradient(self):
        self.write("f.c", SOURCE)
        got = self.results("f.c", *self.save(x=x), "--vjp", "x", *INTERP)
        self.assert_close(got["d_x"], 2 * x)
"""

import importlib
import sys
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

sys.path.append(str(Path(__file__).resolve().parents[1]))
support_of = importlib.import_module("folders").support_of
cli = support_of("cli")
FIRTH, ROOT = cli.FIRTH, cli.ROOT
INTERP = ("--target", "interp")


def reals(*shape, dtype=np.float64, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(dtype)


def singles(*shape, seed=0):
    return reals(*shape, dtype=np.float32, seed=seed)


def model(nodes, inputs, outputs, constants=None, dtype=TensorProto.FLOAT):
    """A node is (operator, "its inputs", "its outputs"), and a port a name with a shape."""
    made = [helper.make_node(op, ins.split(), outs.split()) for op, ins, outs in nodes]
    ports = (
        [helper.make_tensor_value_info(name, dtype, shape) for name, shape in each.items()]
        for each in (inputs, outputs)
    )
    tensors = [numpy_helper.from_array(np.asarray(a), k) for k, a in (constants or {}).items()]
    graph = helper.make_graph(made, "graph", *ports, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


# y = a x^2, and the sum of sin(y) is returned.
WAVES = """\
#include <math.h>
double waves(int n, double a, const double *x, double *y) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        y[i] = a * x[i] * x[i];
        sum += sin(y[i]);
    }
    return sum;
}
"""


def waves_vjp(a, x, d_y=1.0, d_return=1.0):
    through_y = d_y + d_return * np.cos(a * x * x)
    return {"d_x": through_y * 2 * a * x, "d_a": np.sum(through_y * x * x)}


# In place: u becomes k u^2.
SQUARE = """\
void square(int n, float k, float u[n]) {
    for (int i = 0; i < n; i++) u[i] *= k * u[i];
}
"""

# Both are small enough for the importer to fold.
W, B = singles(4, 3), singles(3)
DENSE = model(
    [("MatMul", "x W", "m"), ("Add", "m b", "h"), ("Tanh", "h", "y")],
    {"x": ["batch", 4]},
    {"y": ["batch", 3], "h": ["batch", 3]},
    {"W": W, "b": B},
)


def dense_vjp(x, d_y=1.0, d_h=1.0, w=W, b=B):
    through_h = d_h + d_y * (1 - np.tanh(x @ w + b) ** 2)
    return {"d_x": through_h @ w.T, "d_W": x.T @ through_h, "d_b": through_h.sum(0)}


# The length of y is neither fixed nor an axis of x.
TWICE = model(
    [("Mul", "x x", "s"), ("Tile", "s two", "y")],
    {"x": ["n"]},
    {"y": ["m"]},
    {"two": np.array([2])},
)

# Each two tokens a, b give gain * a * b.
PAIRS = """\
func.func private @scaled_product(f32, f32) -> f32

dfg.process @pair inputs(%in: f32) outputs(%out: f32) {
  dfg.loop inputs(%in: f32) outputs(%out: f32) {
    %a = dfg.pull %in : f32
    %b = dfg.pull %in : f32
    %c = func.call @scaled_product(%a, %b) : (f32, f32) -> f32
    dfg.push(%c) %out : f32
  }
}

dfg.region @top inputs(%x: f32) outputs(%y: f32) {
  dfg.instantiate @pair inputs(%x) outputs(%y) : (f32) -> f32
}
"""
PAIRS_C = """\
float gain = 3;
float scaled_product(float a, float b) { return gain * a * b; }
"""


def pairs_vjp(x, d_y=1.0, gain=3.0):
    a, b = x[0::2], x[1::2]
    return {
        "d_x": np.stack([d_y * gain * b, d_y * gain * a], 1).ravel(),
        "d_gain": (d_y * a * b).sum(),
    }


class DerivativeTest(cli.ProgramTest):
    def put(self, name, proto):
        self.write(name, proto.SerializeToString())

    def use_threads_for_little(self):
        flags = self.environment.get("FIRTH_CFLAGS", "-O1")
        self.environment["FIRTH_CFLAGS"] = f"{flags} -DFIRTH_GRAIN=1"

    def assert_close(self, actual, expected, name=""):
        """A few roundings of terms that are about 1 in size."""
        self.assertEqual(actual.shape, np.shape(expected), name)
        tolerance = 1e-5 if actual.dtype == np.float32 else 1e-12
        np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)

    def assert_all_close(self, results, expected):
        for name, array in expected.items():
            self.assert_close(results[name], array, name)
