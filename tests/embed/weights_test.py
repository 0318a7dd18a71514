"""Files of weights, given to code that is already compiled."""

import ctypes
import unittest

import numpy as np
from onnx import numpy_helper
from support import (
    F32,
    Context,
    HostTest,
    assert_close,
    at,
    mlp,
    mlp_gradient,
    model,
    node,
    run_onnxruntime,
)

OK, BAD_ARGUMENT, NO_WEIGHTS, WRONG, DAMAGED, UNREADABLE = 0, -1, -5, -6, -7, -8
WIDTHS = [3, 8, 1]  # so that every weight is small enough to fold, and one is a lone number
X = F32([[1, -2, 0.5], [0.25, 0, 3]])
ROWS = ctypes.c_int64(len(X))


def in_memory(contents):
    return np.frombuffer(contents, np.uint8).copy()


class WeightsTest(HostTest):
    @classmethod
    def weights_of(cls, proto, *words, name="later.onnx"):
        cls.write(name, proto)
        cls.build(name, *words, "--weights", "later.weights")
        return cls.read("later.weights")

    def load(self, library, contents):
        self.write("given.weights", contents)
        return library.net_load_weights(bytes(self.folder / "given.weights"))


class Replacing(WeightsTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.first, cls.second = mlp(WIDTHS), mlp(WIDTHS, seed=1, names="onnx::")
        cls.write("net.onnx", cls.first)
        cls.library = cls.compile("embedded", "net.onnx", "--vjp", "x")
        cls.retrained = cls.weights_of(cls.second, "--vjp", "x")

    def setUp(self):
        self.assertEqual(self.library.net_use_weights(None, ctypes.c_int64(0)), OK)

    def assert_computes(self, proto):
        y, y_again, d_x = np.zeros((2, 1), F32), np.zeros((2, 1), F32), np.zeros_like(X)
        seed = F32([[1], [2]])
        self.assertEqual(self.library.net(ROWS, at(X), at(y)), OK)
        self.assertEqual(self.library.net_vjp(ROWS, at(X), at(y_again), at(seed), at(d_x)), OK)
        assert_close([y, y_again], 2 * run_onnxruntime(proto, x=X))
        assert_close(d_x, mlp_gradient(proto, X, seed))

    def test_a_retrained_model_and_its_gradient(self):
        self.assert_computes(self.first)
        self.assertEqual(self.load(self.library, self.retrained), OK)
        self.assert_computes(self.second)
        self.setUp()
        self.assert_computes(self.first)

    def test_from_memory(self):
        file = in_memory(b"\0" * 8 + self.retrained)
        size = ctypes.c_int64(len(self.retrained))
        self.assertEqual(self.library.net_use_weights(at(file[1:]), size), BAD_ARGUMENT)
        self.assertEqual(self.library.net_use_weights(None, size), BAD_ARGUMENT)
        self.assertEqual(self.library.net_check_weights(at(file[8:]), size), OK)
        self.assert_computes(self.first)
        self.assertEqual(self.library.net_use_weights(at(file[8:]), size), OK)
        self.assert_computes(self.second)

    def test_for_one_call(self):
        file, room, y = in_memory(self.retrained), np.zeros(4096, np.uint8), np.zeros((2, 1), F32)
        context = Context(at(room), room.size, 1, at(file), file.size - 1)
        self.assertEqual(self.library.net_in(ctypes.byref(context), ROWS, at(X), at(y)), DAMAGED)
        self.assertFalse(y.any() or room.any())
        context.weights_bytes += 1
        self.assertEqual(self.library.net_in(ctypes.byref(context), ROWS, at(X), at(y)), OK)
        assert_close(y, *run_onnxruntime(self.second, x=X))
        self.assert_computes(self.first)

    def test_other_models_are_refused(self):
        for what, (proto, *words) in {
            "activation": (mlp(WIDTHS, activation="Sigmoid"), "--vjp", "x"),
            "width": (mlp([3, 7, 1]), "--vjp", "x"),
            "options": (self.second,),
        }.items():
            with self.subTest(what):
                self.assertEqual(self.load(self.library, self.weights_of(proto, *words)), WRONG)
        self.assert_computes(self.first)

    def test_damage_is_refused_and_the_old_weights_stay(self):
        good = self.retrained
        self.assertEqual(self.load(self.library, good), OK)
        for length in (0, 7, 63, 64, len(good) - 1):
            self.assertEqual(self.load(self.library, good[:length]), DAMAGED)
        for other in (good + b"\n", self.read("net.onnx"), good[:64] + bytes(len(good) - 64)):
            self.assertEqual(self.load(self.library, other), DAMAGED)
        file = in_memory(good)
        for place in range(file.size):
            file[place] ^= 1 << place % 8
            status = self.library.net_use_weights(at(file), ctypes.c_int64(file.size))
            self.assertEqual(status, WRONG if 8 <= place < 32 else DAMAGED, place)
            file[place] = good[place]
        for path in (self.folder, self.folder / "absent"):
            self.assertEqual(self.library.net_load_weights(bytes(path)), UNREADABLE)
        self.assertEqual(self.library.net_load_weights(None), BAD_ARGUMENT)
        self.assert_computes(self.second)


def mixture(seed, exponent=2):
    """Each kind of small weight, beside the numbers that are none."""
    random = np.random.default_rng(seed)

    def reals(*shape, dtype=F32):
        return random.uniform(0.5, 1.5, shape).astype(dtype)

    nodes = [
        node("BatchNormalization", "x gamma beta mean variance", "normal"),
        node("Constant", "", "row", value=numpy_helper.from_array(reals(3))),
        node("Cast", "halves", "wide", to=1),
        node("DequantizeLinear", "bytes step zero_point", "dense"),
        node("Transpose", "dense", "turned"),
        node("Sum", "normal row wide", "sums"),
        node("MatMul", "sums turned", "product"),
        node("Div", "product temperature", "cooled"),
        node("Pow", "cooled exponent", "raised"),
        node("Shape", "x", "shape"),
        node("Cast", "shape", "real_shape", to=1),
        node("Mul", "real_shape stretch", "stretched"),
        node("Cast", "stretched", "repeats", to=7),
        node("Expand", "raised repeats", "y"),
    ]
    constants = {name: reals(3) for name in ("gamma", "beta", "mean", "variance")}
    constants |= {
        "halves": reals(3, dtype=np.float16),
        "temperature": reals(),
        "step": reals() / 99,
    }
    constants |= {
        "bytes": random.integers(0, 255, (3, 3), np.uint8),
        "zero_point": np.uint8(9 + seed),
    }
    constants |= {"exponent": F32(exponent), "stretch": F32(1.25)}
    return model(nodes, {"x": [2, 3]}, {"y": [2, 3]}, constants)


SOLVER = """\
#include <stdint.h>
int net(int64_t batch, const float *x, float *y);

float loss(const float x[3]) {
    float y[1];
    net(1, x, y);
    return y[0] * y[0];
}
"""


class Kinds(WeightsTest):
    def test_a_side_file_with_every_kind_of_weight(self):
        self.write("net.onnx", mixture(0))
        library = self.compile("apart", "net.onnx", "--weights", "net.weights")
        y = np.zeros_like(X)
        self.assertEqual(library.net(at(X), at(y)), NO_WEIGHTS)
        self.assertFalse(y.any())
        for seed, file in enumerate((self.read("net.weights"), self.weights_of(mixture(1)))):
            self.assertEqual(self.load(library, file), OK)
            self.assertEqual(library.net(at(X), at(y)), OK)
            assert_close(y, *run_onnxruntime(mixture(seed), x=X))
        # The exponent was folded into the code.
        self.assertEqual(self.load(library, self.weights_of(mixture(1, exponent=3))), WRONG)

    def test_the_gradient_of_c_that_calls_a_model(self):
        self.write("net.onnx", mlp(WIDTHS))
        self.write("solver.c", SOLVER)
        library = self.compile("solver", "solver.c", "net.onnx", "--vjp", "x")
        retrained = mlp(WIDTHS, seed=1)
        file = self.weights_of(retrained, "solver.c", "--vjp", "x", name="net.onnx")
        self.assertEqual(self.load(library, file), OK)
        d_x = np.zeros(3, F32)
        library.loss_vjp(at(X), ctypes.c_float(1), at(d_x))
        [y] = run_onnxruntime(retrained, x=X[:1])
        assert_close(d_x, mlp_gradient(retrained, X[:1], 2 * y))

    def test_no_file_is_written_over_another(self):
        self.write("net.onnx", mlp(WIDTHS))
        for path, phrase in {"net.onnx": "overwrite a source", "./clash.h": "two outputs"}.items():
            done = self.build("net.onnx", "--weights", path, "-o", "clash.c", status=1)
            self.assertIn(phrase, done.stderr)
        self.assertEqual(list(self.folder.glob("*clash*")), [])


if __name__ == "__main__":
    unittest.main()
