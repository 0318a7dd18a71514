"""Files of weights, given to code that is already compiled."""

import ctypes
import unittest

import numpy as np
from onnx import helper, numpy_helper
from support import (
    F32,
    FIRTH,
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

OK, BAD_ARGUMENT, SHORT, NO_WEIGHTS, WRONG, DAMAGED, UNREADABLE = 0, -1, -4, -5, -6, -7, -8
NEWER = -14
WIDTHS = [3, 8, 1]  # so that every weight is small enough to fold, and one is a lone number
X = F32([[1, -2, 0.5], [0.25, 0, 3]])
ROWS = ctypes.c_int64(len(X))


def prepare(library, contents, lack=0):
    """Gives the status and the block, which has nothing around it to spare."""
    library.net_weights_bytes.restype = ctypes.c_int64
    file = np.frombuffer(contents, np.uint8).copy()
    room = library.net_weights_bytes() - lack
    memory = np.full(room + 64, 7, np.uint8)
    sizes = ctypes.c_int64(file.size), ctypes.c_int64(room)
    status = library.net_prepare_weights(at(file), sizes[0], at(memory), sizes[1])
    assert (memory[room if status == OK else 0 :] == 7).all()
    return status, memory[:room]


class WeightsTest(HostTest):
    @classmethod
    def weights_of(cls, proto):
        cls.write("later.onnx", proto)
        cls.build("later.onnx", "--weights", "later.weights")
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
        cls.retrained = cls.weights_of(cls.second)

    def setUp(self):
        self.assertEqual(self.library.net_use_weights(None), OK)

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
        self.assertEqual(prepare(self.library, self.retrained, lack=1)[0], SHORT)
        status, block = prepare(self.library, self.retrained)
        self.assertEqual(status, OK)
        self.assertEqual(self.library.net_use_weights(at(block[1:])), BAD_ARGUMENT)
        self.assertEqual(self.library.net_use_weights(at(block[8:])), WRONG)
        self.assert_computes(self.first)
        moved = block.copy()
        block[:] = 0
        self.assertEqual(self.library.net_use_weights(at(moved)), OK)
        self.assert_computes(self.second)

    def test_for_one_call(self):
        _, block = prepare(self.library, self.retrained)
        room, y = np.zeros(4096, np.uint8), np.zeros((2, 1), F32)
        context = Context(at(room), room.size, 1, at(block[64:]))
        self.assertEqual(self.library.net_in(ctypes.byref(context), ROWS, at(X), at(y)), WRONG)
        self.assertFalse(y.any() or room.any())
        context.weights = at(block)
        self.assertEqual(self.library.net_in(ctypes.byref(context), ROWS, at(X), at(y)), OK)
        assert_close(y, *run_onnxruntime(self.second, x=X))
        self.assert_computes(self.first)

    def test_other_models_are_refused(self):
        scaled, swapped = mlp(WIDTHS), mlp(WIDTHS)
        scaled.graph.node[0].attribute.append(helper.make_attribute("alpha", 2.0))
        swapped.graph.node[2].input[0] = "h0_sums"
        for proto in (mlp(WIDTHS, activation="Sigmoid"), mlp([3, 7, 1]), scaled, swapped):
            self.assertEqual(self.load(self.library, self.weights_of(proto)), WRONG)
        self.assert_computes(self.first)

    def test_a_newer_version_is_told_apart_whatever_follows_it(self):
        self.assertEqual(self.load(self.library, b"FIRTHWTS\2" + bytes(7)), NEWER)
        self.assert_computes(self.first)

    def test_damage_is_refused_and_the_old_weights_stay(self):
        good = self.retrained
        self.assertEqual(self.load(self.library, good), OK)
        for length in (0, 7, 63, 64, len(good) - 1):
            self.assertEqual(self.load(self.library, good[:length]), DAMAGED)
        for other in (good + b"\n", self.read("net.onnx"), good[:64] + bytes(len(good) - 64)):
            self.assertEqual(self.load(self.library, other), DAMAGED)
        self.library.net_message.restype = ctypes.c_char_p
        self.assertIn(b"is no file of weights", self.library.net_message(DAMAGED))
        for place in range(len(good)):
            damaged = bytearray(good)
            damaged[place] ^= 1 << place % 8
            status, _ = prepare(self.library, damaged)
            expected = NEWER if 8 < place < 16 else WRONG if 16 <= place < 32 else DAMAGED
            self.assertEqual(status, expected, place)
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

    def test_transformed_weights_are_prepared_as_they_are_when_built(self):
        def convolution(seed):
            w = np.random.default_rng(seed).normal(0, 0.1, (32, 32, 3, 3)).astype(F32)
            shape = [1, 32, 16, 16]
            return model(
                [node("Conv", "x w", "y", pads=[1] * 4)], {"x": shape}, {"y": shape}, {"w": w}
            )

        self.write("net.onnx", convolution(0))
        self.assertIn(b"Winograd", self.call(FIRTH, "explain", "net.onnx").stdout)
        library = self.compile("winograd", "net.onnx")
        x, embedded, loaded = np.random.default_rng(0).normal(size=(3, 1, 32, 16, 16)).astype(F32)
        self.assertEqual(library.net(at(x), at(embedded)), OK)
        for seed in (1, 0):
            self.assertEqual(self.load(library, self.weights_of(convolution(seed))), OK)
            self.assertEqual(library.net(at(x), at(loaded)), OK)
            assert_close(loaded, *run_onnxruntime(convolution(seed), x=x))
        np.testing.assert_array_equal(loaded, embedded)

    def test_weights_that_a_gradient_is_taken_for(self):
        def product(gain):
            a, b = np.float16([1e-6, -3, 0.1]) * np.float16(gain), np.float64([2, 4, 8]) * gain
            nodes = [node("Cast", "a", "wide", to=11), node("Mul", "wide b", "ab")]
            nodes.append(node("Mul", "ab x", "y"))
            ports = {"x": (np.float64, [3])}, {"y": (np.float64, [3])}
            return model(nodes, *ports, {"a": a, "unused": F32([5, 6]), "b": b}), np.float64(a), b

        self.write("net.onnx", product(1)[0])
        library = self.compile("flat", "net.onnx", "--vjp", "weights")
        proto, a, b = product(3)
        self.assertEqual(self.load(library, self.weights_of(proto)), OK)
        ones, y, gradient = np.ones(3), np.zeros(3), np.ones(8)
        self.assertEqual(library.net_vjp(at(ones), at(y), at(ones), at(gradient)), OK)
        np.testing.assert_allclose([*y, *gradient], [*a * b, *b, 0, 0, *a], 1e-6)

    def test_the_gradient_of_c_that_calls_a_model(self):
        self.write("net.onnx", mlp(WIDTHS))
        self.write("solver.c", SOLVER)
        library = self.compile("solver", "solver.c", "net.onnx", "--vjp", "x")
        retrained = mlp(WIDTHS, seed=1)
        file = self.weights_of(retrained)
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
