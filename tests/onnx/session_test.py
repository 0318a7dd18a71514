"""Loading and running models: sizes, variants, the cache, threads and forks."""

import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import onnx
from support import (
    BOTH,
    ModelTest,
    assert_close,
    assert_same,
    firth,
    floats,
    model,
    node,
)

F32 = np.float32


def dense(seed=0, width=8):
    """A model, and the same function in NumPy."""
    w = floats(width, width, seed=seed)
    proto = model([node("MatMul", "x w", "y")], {"x": (F32, ["batch", width])}, "y", {"w": w})
    return proto, lambda x: x @ w


def adder(a=("n",), b=("n",)):
    return model([node("Add", "a b", "y")], {"a": (F32, list(a)), "b": (F32, list(b))}, "y")


class Inputs(ModelTest):
    def test_a_wrong_input_is_named(self):
        proto, _ = dense()
        self.refuses(proto, {"x": floats(2, 7)}, "'x'", "(2, 7)", "(batch, 8)", "axis 1")
        self.refuses(proto, {"x": floats(8)}, "'x'", "ranks differ")
        self.refuses(proto, {"x": floats(2, 8, dtype=np.float64)}, "'x'", "float64", "float32")
        self.refuses(proto, {}, "'x'", "missing")

    def test_both_sources_of_a_size_are_named(self):
        feeds = {"a": floats(3), "b": floats(4)}
        self.refuses(adder(), feeds, "n is 3 on axis 0 of the input 'a', but 4 on axis 0 of 'b'")

    def test_a_fault_gives_its_node_and_the_sizes(self):
        inputs = {"x": (F32, ["rows"]), "at": (np.int64, [1])}
        proto = model([node("Gather", "x at", "y", name="pick")], inputs, "y")
        feeds = {"x": floats(3), "at": np.array([3])}
        self.refuses(proto, feeds, '"pick" (Gather)', "rows=3", targets=BOTH)

    def test_a_fixed_size(self):
        proto, want = dense()
        session = firth.InferenceSession(proto, target="interp", sizes={"batch": 2})
        assert_close(session.run(None, {"x": floats(2, 8)})[0], want(floats(2, 8)))
        with self.assertRaisesRegex(firth.InputError, "axis 0"):
            session.run(None, {"x": floats(3, 8)})
        with self.assertRaisesRegex(firth.InputError, "no input has an axis named 'n'.*batch"):
            firth.InferenceSession(proto, target="interp", sizes={"n": 2})


class Variants(ModelTest):
    @staticmethod
    def summer():
        inputs = {"x": (F32, ["a", "b"]), "axes": (np.int64, [1])}
        return model([node("ReduceSum", "x axes", "y", keepdims=0)], inputs, "y")

    def test_values_that_decide_axes(self):
        feeds = [{"x": floats(2, 3 + i), "axes": np.array([i % 2])} for i in range(4)]
        self.check(self.summer(), *feeds, targets=BOTH)

    def test_unknown_ranks(self):
        proto = model([node("Transpose", "x", "y")], {"x": (F32, None)}, "y")
        self.check(proto, {"x": floats(2, 3)}, {"x": floats(4, 2, 3)}, {"x": floats(2, 3)})

    def test_an_optional_input(self):
        x, other = floats(3), floats(3, seed=2)
        proto = model([node("Add", "x b", "y")], {"x": x, "b": x}, "y", {"b": floats(3, seed=1)})
        self.check(proto, {"x": x}, {"x": x, "b": other}, {"x": x}, {"x": x, "b": x}, targets=BOTH)

    def test_axes_that_turn_out_to_broadcast(self):
        sizes = [(3, 3), (1, 4), (4, 1), (2, 2), (1, 4)]
        feeds = [{"a": floats(n), "b": floats(m, seed=1)} for n, m in sizes]
        self.check(adder(b=["m"]), *feeds, targets=BOTH)
        self.refuses(adder(b=["m"]), {"a": floats(2), "b": floats(3)}, "(Add)")

    def test_a_small_model_may_go_after_it_is_loaded(self):
        path = self.save(self.summer())
        session = firth.InferenceSession(path)
        path.write_bytes(b"something else")
        x = floats(2, 3)
        assert_close(session.run(None, {"x": x, "axes": np.array([1])})[0], x.sum(1))


class Cache(ModelTest):
    def setUp(self):
        self.cache, self.log = self.folder(), self.folder() / "log"
        compiler = self.folder() / "cc"
        compiler.write_text(f'#!/bin/sh\necho >> "{self.log}"\nexec cc "$@"\n')
        compiler.chmod(0o755)
        patch = mock.patch.dict(os.environ, FIRTH_CACHE=str(self.cache), FIRTH_CC=str(compiler))
        patch.start()
        self.addCleanup(patch.stop)

    def compiles(self, path, want, **options):
        """Checks the model, and tells whether the C compiler was started for it."""
        self.log.write_text("")
        x = floats(3, 8)
        assert_close(firth.InferenceSession(path, **options).run(None, {"x": x})[0], want(x))
        return bool(self.log.read_text())

    def save_outside(self, proto):
        path = self.folder() / "net.onnx"
        onnx.save(proto, path, save_as_external_data=True, location="data", size_threshold=0)
        return path

    def test_only_contents_and_options_count(self):
        proto, want = dense()
        self.assertTrue(self.compiles(self.save(proto), want))
        self.assertFalse(self.compiles(self.save(proto, "copy.onnx"), want, threads=1))
        self.assertFalse(self.compiles(proto, want))
        self.assertTrue(self.compiles(proto, want, sizes={"batch": 3}))
        self.assertTrue(self.compiles(*dense(seed=1)))

    def test_external_data_counts(self):
        (first, want_first), (second, want_second) = dense(), dense(seed=1)
        one, other = self.save_outside(first), self.save_outside(second)
        self.assertEqual(one.read_bytes(), other.read_bytes())
        self.assertTrue(self.compiles(one, want_first))
        self.assertTrue(self.compiles(other, want_second))
        one.with_name("data").write_bytes(other.with_name("data").read_bytes())
        self.assertFalse(self.compiles(one, want_second))
        one.with_name("data").unlink()
        one.with_name("data").symlink_to(other.with_name("data"))
        with self.assertRaisesRegex(firth.InputError, "outside the model's folder"):
            firth.InferenceSession(one)

    def test_one_build_serves_every_length_that_is_broadcast(self):
        session = firth.InferenceSession(adder(b=["m"]))
        for length in (2, 3, 4):
            self.log.write_text("")
            a, b = floats(1), floats(length)
            assert_same(session.run(None, {"a": a, "b": b})[0], a + b)
            self.assertFalse(length > 2 and self.log.read_text())

    def test_a_late_build_refuses_changed_data(self):
        proto, _ = dense()
        proto.graph.input[0].type.tensor_type.ClearField("shape")
        path = self.save_outside(proto)
        session = firth.InferenceSession(path)
        path.with_name("data").write_bytes(floats(8, 8, seed=1).tobytes())
        with self.assertRaisesRegex(firth.InputError, "changed since it was loaded"):
            session.run(None, {"x": floats(3, 8)})


# Runs a model before and after a fork. The second child loads it only after another library has
# started OpenMP's threads.
FORKING = """
import os, signal, sys
import numpy as np
import firth

def run(session):
    return session.run(None, {"x": np.ones((256, 256), np.float32)})[0]

session = firth.InferenceSession(sys.argv[1], threads=2)
want = run(session)
assert len(os.listdir("/proc/self/task")) > 1
for loads_again in (False, True):
    child = os.fork()
    if not child:
        signal.alarm(20)
        if loads_again:
            session = firth.InferenceSession(sys.argv[1], threads=2)
        os._exit(not all(np.array_equal(run(session), want) for _ in range(3)))
    assert os.waitpid(child, 0)[1] == 0
del session
assert np.array_equal(run(firth.InferenceSession(sys.argv[1], threads=2)), want)
"""


class Concurrency(ModelTest):
    def test_threads_share_a_session(self):
        w = floats(32, 32)
        nodes = [node("MatMul", "x w", "h"), node("Softmax", "h", "p"), node("MatMul", "p w", "y")]
        proto = model(nodes, {"x": (F32, ["batch", 32])}, "y", {"w": w})
        session = firth.InferenceSession(proto, threads=1)
        feeds = [{"x": floats(1 + 9 * i, 32)} for i in range(8)]
        wanted = [session.run(None, feed)[0] for feed in feeds]

        def repeat(feed, want):
            for _ in range(100):
                assert_same(session.run(None, feed)[0], want)

        with ThreadPoolExecutor(len(feeds)) as pool:
            list(pool.map(repeat, feeds, wanted))

    def test_a_fork_after_openmp_has_started(self):
        path = self.save(dense(width=256)[0])
        with mock.patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"):
            self.python("-c", FORKING, path)


if __name__ == "__main__":
    unittest.main()
