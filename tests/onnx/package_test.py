"""The Python package: what it takes, what it gives, and where it runs."""

import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import types
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from support import (
    DTYPES,
    PACKAGE,
    ModelTest,
    assert_same,
    bfloat16,
    firth,
    floats,
    integers,
    model,
    node,
)

MATRIX = (np.float32, ["rows", 3])

SOURCE = """\
#include <stdint.h>

void scale(int n, float a, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++) y[i] = FACTOR * a * x[i];
}

double accumulate(int n, double x[n]) {
    for (int i = 1; i < n; i++) x[i] += x[i - 1];
    return x[n - 1];
}

uint64_t address(const float *x) {
    return (uintptr_t)x;
}
"""


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def arithmetic():
    nodes = [node("Add", "a b", "sum"), node("Mul", "a b", "product")]
    return model(nodes, {"a": MATRIX, "b": MATRIX}, {"sum": MATRIX, "product": MATRIX})


def identity(dtype, shape=("n",)):
    proto = model([node("Identity", "x", "y")], {"x": (dtype, shape)}, {"y": (dtype, shape)})
    session = firth.InferenceSession(proto, target="interp")
    return lambda x: session.run(None, {"x": x})[0]


class Running(ModelTest):
    def setUp(self):
        self.session = firth.InferenceSession(arithmetic(), target="interp")
        self.a, self.b = floats(2, 3), floats(2, 3, seed=1)
        self.feeds = {"a": self.a, "b": self.b}

    def test_outputs_come_in_the_order_asked_for(self):
        total, product = self.a + self.b, self.a * self.b
        for names, want in (
            (None, [total, product]),
            ([], [total, product]),
            (["product"], [product]),
            (("product", "sum", "product"), [product, total, product]),
        ):
            assert_same(np.array(self.session.run(names, self.feeds)), np.array(want))

    def test_keywords_and_other_mappings(self):
        feeds = types.MappingProxyType(self.feeds)
        results = self.session.run(input_feed=feeds, output_names=["sum"], run_options=None)
        assert_same(results[0], self.a + self.b)

    def test_wrong_calls(self):
        for arguments in ((), (None,), ("sum", self.feeds), (None, [self.a]), (None, {}, 0, 0)):
            self.assertRaises(TypeError, self.session.run, *arguments)
        self.assertRaises(TypeError, self.session.run, None, self.feeds, output_names=None)

    def test_wrong_inputs(self):
        for names, changes, phrase in (
            (["difference"], {}, "no result or inner value named 'difference'"),
            (None, {"c": self.a}, "no input or inner value named 'c'"),
            (None, {"b": None}, r"\bb\b"),
            (None, {"b": self.b.astype(np.float64)}, "float64"),
            (None, {"b": self.b.astype(np.complex64)}, "complex64"),
            (None, {"b": "text"}, "<U4"),
            (None, {"b": [[1], [2, 3]]}, "not an array"),
            (None, {"b": floats(2, 4)}, r"\bb\b"),
            (None, {"b": floats(*[1] * 9)}, "9 axes"),
        ):
            with self.subTest(phrase), self.assertRaisesRegex(firth.InputError, phrase):
                self.session.run(names, self.feeds | changes)

    def test_results_outlive_the_session_and_later_calls(self):
        total = self.session.run(None, self.feeds)[0]
        self.session.run(None, {"a": self.b, "b": self.b})
        del self.session
        gc.collect()
        total += 1
        assert_same(total, self.a + self.b + 1)

    def test_no_reference_is_kept(self):
        before = sys.getrefcount(self.a)
        self.session.run(None, {"a": self.a, "b": OnlyDlpack(self.a)})
        self.assertRaises(firth.InputError, self.session.run, None, {"a": self.a, "b": floats(1)})
        self.assertEqual(sys.getrefcount(self.a), before)

    def test_many_inputs_and_outputs(self):
        feeds = {f"x{i}": floats(i) for i in range(20)}
        nodes = [node("Neg", name, f"minus_{name}") for name in feeds]
        self.check(model(nodes, feeds, [f"minus_{name}" for name in feeds]), feeds)


class Arrays(ModelTest):
    def test_every_dtype(self):
        for dtype in DTYPES:
            x, copy = integers(0, 100, 5, dtype=dtype), identity(dtype)
            assert_same(copy(x), x)
            assert_same(copy(x.tolist()), x)
            if dtype is not bfloat16:
                assert_same(copy(OnlyDlpack(x)), x)

    def test_every_layout(self):
        x, copy = floats(4, 6), identity(np.float32, ["m", "n"])
        for view in (x.T, x[::-1, 1::2], x[1:], x[:0], np.broadcast_to(x[0], (3, 6)).copy().T):
            assert_same(copy(view), view)
            assert_same(copy(OnlyDlpack(view)), view)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
        for view in (unaligned, x.astype(">f4"), np.broadcast_to(x, x.shape)):
            assert_same(copy(view), x)

    def test_tensors_that_dlpack_cannot_describe(self):
        copy, negated = identity(np.float32), OnlyDlpack(floats(2))
        negated.is_neg = lambda: True
        self.assertRaisesRegex(firth.InputError, "resolve_neg", copy, negated)
        swapped = OnlyDlpack(floats(2, dtype=">f4"))
        self.assertRaisesRegex(firth.InputError, "cannot be shared", copy, swapped)

    def test_scalars(self):
        for value in (3, np.int64(3), np.array(3)):
            assert_same(identity(np.int64, [])(value), np.array(3))

    def test_numbers_are_never_changed_to_fit_an_integer(self):
        for dtype, values in (("i1", [128]), ("u1", [-1]), ("i8", [1.5]), ("i8", [np.nan])):
            with self.assertRaisesRegex(firth.InputError, "cannot hold"):
                identity(dtype)(values)
        assert_same(identity("u8")([2**64 - 1, 1]), np.array([2**64 - 1, 1], np.uint64))


class Loading(ModelTest):
    def test_a_path_bytes_a_proto_or_a_pickle(self):
        proto, x = arithmetic(), floats(2, 3)
        path = self.save(proto)
        contents, odd = path.read_bytes(), self.save(proto, "model.bin")
        for source in (path, str(path), odd, contents, bytearray(contents), proto):
            session = firth.InferenceSession(source, target="interp")
            for each in (session, pickle.loads(pickle.dumps(session))):
                assert_same(each.run(None, {"a": x, "b": x})[0], x + x)

    def test_a_pickle_finds_its_model_from_another_folder(self):
        path, x = self.save(arithmetic()), floats(2, 3)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(path.parent)
        pickled = pickle.dumps(firth.InferenceSession(path.name, target="interp"))
        os.chdir("/")
        assert_same(pickle.loads(pickled).run(None, {"a": x, "b": x})[0], x + x)

    def test_ports_are_described_as_onnxruntime_does(self):
        def described(ports):
            return [(port.name, port.type, port.shape) for port in ports]

        row, odd = (np.float64, [3]), (np.float64, ["größe", None, 3])
        nodes = [node("Add", ["a/é b", "bias"], "y")]
        proto = model(nodes, {"a/é b": odd, "bias": row}, {"y": odd}, {"bias": np.ones(3)})
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        arguments = proto.SerializeToString(), options, ["CPUExecutionProvider"]
        ours = firth.InferenceSession(*arguments, target="interp")
        theirs = onnxruntime.InferenceSession(*arguments)
        for method in ("get_inputs", "get_outputs", "get_overridable_initializers"):
            self.assertEqual(
                described(getattr(ours, method)()), described(getattr(theirs, method)())
            )

    def test_failures(self):
        self.assertRaisesRegex(firth.Error, "absent.onnx", firth.InferenceSession, "absent.onnx")
        self.assertRaises(firth.InputError, firth.InferenceSession, b"not a model")
        self.assertRaises(firth.InputError, firth.InferenceSession, b"")
        self.assertRaises(firth.InputError, firth.InferenceSession, arithmetic(), target="gpu")
        self.assertRaises(firth.InputError, firth.InferenceSession, arithmetic(), threads=-1)
        self.assertRaises(TypeError, firth.InferenceSession, 3)

    def test_running_a_model_loads_neither_llvm_nor_onnx(self):
        script = "import firth; print(open('/proc/self/maps').read())"
        maps = self.python("-c", script).stdout
        self.assertIn("firth/_native", maps)
        self.assertNotRegex(maps, "libclang|libLLVM|onnx_cpp2py")

    def test_only_the_modules_entry_is_exported(self):
        (library,) = PACKAGE.glob("firth/_native.*.so")
        symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True)
        self.assertEqual(symbols.split(), ["PyInit__native"])


class Concurrency(ModelTest):
    """On whole numbers, so that any order of summing is exact."""

    @classmethod
    def setUpClass(cls):
        cls.w = integers(-3, 4, 256, 256, dtype=np.float32)
        nodes = [node("MatMul", "x w", "y")]
        proto = model(nodes, {"x": (np.float32, ["n", 256])}, "y", {"w": cls.w})
        cls.session = firth.InferenceSession(proto, threads=2)

    def multiply(self, rows):
        x = integers(-3, 4, rows, 256, dtype=np.float32)
        assert_same(self.session.run(None, {"x": x})[0], np.einsum("ik,kj", x, self.w))

    def test_threads_share_a_session(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.multiply, range(1, 200, 5)))

    def test_a_child_runs_after_its_parent_used_threads(self):
        self.multiply(512)
        child = multiprocessing.get_context("fork").Process(target=self.multiply, args=[512])
        child.start()
        self.addCleanup(child.kill)
        child.join(120)
        self.assertEqual(child.exitcode, 0)


class Backend(ModelTest):
    def test_inputs_in_order_or_by_name(self):
        a, b = floats(2, 3), floats(2, 3, seed=1)
        for inputs in ([a, b], {"b": b, "a": a}):
            results = firth.backend.run_model(arithmetic(), inputs, target="interp")
            assert_same(results[0], a + b)
            assert_same(results["product"], a * b)

    def test_one_node(self):
        clip, x = node("Clip", "x _ most", "y"), floats(5)
        (y,) = firth.backend.run_node(clip, [x, np.float32(0)], target="interp")
        assert_same(y, np.minimum(x, 0))

    def test_other_devices(self):
        self.assertFalse(firth.backend.supports_device("CUDA:1"))
        self.assertRaises(firth.UnsupportedError, firth.backend.prepare, arithmetic(), "CUDA:1")


class Functions(ModelTest):
    def compile(self, entry, **options):
        path = self.folder() / "functions.c"
        path.write_text(SOURCE)
        return firth.compile(path, entry=entry, defines={"FACTOR": 2}, **options)

    def test_a_model(self):
        a, b = floats(2, 3), floats(2, 3, seed=1)
        function = firth.compile(self.save(arithmetic()), target="interp")
        total, product = function(a, b)
        assert_same(total, a + b)
        assert_same(product, a * b)
        assert_same(function(a, b=b)["product"], a * b)
        self.assertEqual([name in function(a, b) for name in ("product", "a")], [True, False])
        self.assertEqual([port.name for port in function.inputs], ["a", "b"])
        self.assertRaisesRegex(TypeError, "twice", function, a, a=b)
        self.assertRaisesRegex(TypeError, "too many", function, a, b, b)

    def test_truths_are_defined_as_numbers(self):
        path = self.folder() / "chosen.c"
        path.write_text("int f(void) {\n#if ON\nreturn 1;\n#endif\nreturn 0;\n}")
        for value, answer in (True, 1), (np.True_, 1), (None, 1), (False, 0):
            self.assertEqual(firth.compile(path, defines={"ON": value}, target="interp")(), answer)

    def test_sizes_are_inferred_and_results_are_made(self):
        x = floats(7)
        for target in ("interp", "cpu"):
            scale = self.compile("scale", target=target)
            assert_same(scale(a=0.25, x=x), x / 2)
            assert_same(scale(None, 4, x), x * 8)
            y = np.zeros_like(x)
            self.assertIs(scale(7, 1, x, y), y)
            assert_same(y, x * 2)
            self.assertRaises(firth.InputError, scale, 8, 1, x, y)

    def test_arrays_are_written_in_place_whatever_their_layout(self):
        accumulate = self.compile("accumulate")
        for wrap in (np.asarray, OnlyDlpack):
            x = np.ones(6)
            self.assertEqual(accumulate(x=wrap(x[::2]))["return"], 3)
            assert_same(x, np.array([1.0, 1, 2, 1, 3, 1]))
            accumulate(x=wrap(x))
            assert_same(x, np.array([1.0, 2, 4, 5, 8, 9]))
        x.flags.writeable = False
        self.assertRaisesRegex(firth.InputError, "read-only", accumulate, x=x)

    def test_a_mask_is_not_ignored(self):
        accumulate, x = self.compile("accumulate"), np.ma.array([1.0, 2, 4])
        self.assertEqual(accumulate(x=x.copy())["return"], 7)
        x[1] = np.ma.masked
        self.assertRaisesRegex(firth.InputError, "masked", accumulate, x=x)
        self.assertRaisesRegex(firth.InputError, "masked", firth.Frame, x=x)

    def test_dense_arrays_are_not_copied(self):
        address, x = self.compile("address"), floats(9)[1:]
        self.assertEqual(address(x), x.ctypes.data)
        self.assertEqual(address(OnlyDlpack(x)), x.ctypes.data)

    def test_an_error_has_its_place(self):
        path = self.folder() / "broken.c"
        path.write_text("int f(void) {\n    return x;\n}\n")
        self.assertRaisesRegex(firth.InputError, "broken.c:2:12", firth.compile, path)


if __name__ == "__main__":
    unittest.main()
