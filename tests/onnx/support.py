"""Builds small models, and compares Firth's results with those of an independent runtime.

    class Relu(ModelTest):
        def test_negative_numbers(self):
            feeds = {"x": floats(2, 3)}
            self.check(model([node("Relu", "x", "y")], feeds, "y"), feeds)

The package is the one beside the program that $FIRTH names, by default build/firth.
"""

import atexit
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from functools import partial, update_wrapper
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
FIRTH = Path(os.environ.get("FIRTH", ROOT / "build/firth")).resolve()
PACKAGE = FIRTH.parent / "python"
BOTH = ("interp", "cpu")

# Relative to the largest element. Sums in another order and vector functions differ by a few
# roundings; the 16-bit types by one or two.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}

# A sanitized package needs the sanitizers' library loaded first, so Python starts again with it. It
# frees little at exit, so leaks are left to the program's tests. Other programs get neither.
if preload := os.environ.pop("SANITIZER_PRELOAD", None):
    os.environ.update(LD_PRELOAD=preload, LSAN_OPTIONS="detect_leaks=0")
    os.execv(sys.executable, sys.orig_argv)
SANITIZERS = {k: os.environ.pop(k) for k in ("LD_PRELOAD", "LSAN_OPTIONS") if k in os.environ}

os.environ["FIRTH_CACHE"] = tempfile.mkdtemp(prefix="firth-cache-")
atexit.register(shutil.rmtree, os.environ["FIRTH_CACHE"], ignore_errors=True)
os.environ.setdefault("FIRTH_CFLAGS", "-O1")
sys.path.insert(0, str(PACKAGE))
firth = importlib.import_module("firth")
bfloat16 = ml_dtypes.bfloat16
DTYPES = (*"?bhiqBHIQefd", bfloat16)


def floats(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def integers(low, high, *shape, dtype=np.int64, seed=0):
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)


def names(text):
    """Splits a string at spaces; "_" is an optional input or output that is left out."""
    return ["" if name == "_" else name for name in text.split()] if isinstance(text, str) else text


def tensor_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def node(operator, inputs, outputs, **attributes):
    """An array among the attributes becomes a tensor. `name` and `domain` go to the node."""
    for key, value in attributes.items():
        if isinstance(value, np.ndarray):
            attributes[key] = numpy_helper.from_array(value)
    return helper.make_node(operator, names(inputs), names(outputs), **attributes)


def declare(ports):
    """From names alone, or from a dictionary whose values are arrays, (dtype, shape) or None."""
    if not isinstance(ports, dict):
        ports = dict.fromkeys(names(ports))
    return [declare_one(name, like) for name, like in ports.items()]


def declare_one(name, like):
    if like is None:
        return helper.make_empty_tensor_value_info(name)
    dtype, shape = like if isinstance(like, tuple) else (like.dtype, like.shape)
    return helper.make_tensor_value_info(name, tensor_type(dtype), shape)


def graph(nodes, inputs, outputs, constants=None, name="graph"):
    """A shape may hold names for symbolic axes, or be None."""
    tensors = [numpy_helper.from_array(np.asarray(a), k) for k, a in (constants or {}).items()]
    return helper.make_graph(nodes, name, declare(inputs), declare(outputs), tensors)


def model(nodes, inputs, outputs, constants=None, opset=21, functions=()):
    """Outputs that are only named get the dtype that ONNX infers, and no shape."""
    main = graph(nodes, inputs, outputs, constants)
    domains = {item.domain for item in (*nodes, *functions)} - {""}
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(d, 1) for d in sorted(domains))]
    made = helper.make_model(main, opset_imports=opsets, functions=functions, ir_version=10)
    made.producer_name = "pytorch"  # whose meanings are those of the peer, ONNX Runtime
    inferred = onnx.shape_inference.infer_shapes(made).graph.output
    for output, known in zip(made.graph.output, inferred, strict=True):
        if not output.HasField("type") and known.type.tensor_type.elem_type:
            output.type.tensor_type.elem_type = known.type.tensor_type.elem_type
    return made


def run_firth(proto, feeds, target="interp", **options):
    return firth.InferenceSession(proto, target=target, **options).run(None, feeds)


def run_onnxruntime(proto, feeds):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feeds)


def run_reference(proto, feeds):
    """ONNX's own evaluator, for the types and opsets that ONNX Runtime lacks."""
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(proto).run(None, feeds)


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def assert_close(got, want, tolerance=None, what=""):
    """Integers must be equal, and NaN and infinities must be in the same places."""
    want = np.asarray(want)
    np.testing.assert_equal((got.dtype.name, got.shape), (want.dtype.name, want.shape), what)
    if want.dtype.name not in TOLERANCES:
        np.testing.assert_array_equal(got, want, what)
        return
    tolerance = TOLERANCES[want.dtype.name] if tolerance is None else tolerance
    got, want = got.astype(np.float64), want.astype(np.float64)
    # A few huge elements, such as those of a mask, must not excuse errors in the others.
    scale = np.abs(want[np.abs(want) < 1e30]).max(initial=0)
    np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=what)


def check_seeds(check, seeds):
    """Tests each seed, or those that the command line gives as FIRST COUNT, on eager threads."""
    if len(sys.argv) == 3:
        seeds = range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2]))
    os.environ["FIRTH_CFLAGS"] += " -DFIRTH_GRAIN=1"
    calls = {seed: update_wrapper(partial(check, seed), check) for seed in seeds}
    tests = (unittest.FunctionTestCase(call, description=f"seed {s}") for s, call in calls.items())
    sys.exit(not unittest.TextTestRunner().run(unittest.TestSuite(tests)).wasSuccessful())


class ModelTest(unittest.TestCase):
    def check(self, proto, *feeds, targets=("interp",), peer=run_onnxruntime, tolerance=None):
        """One session for each target runs every set of feeds. Gives the last results.

        `peer` is a function like run_reference, or the list of the expected results.
        """
        feeds = feeds or [{}]
        wanted = [peer(proto, feed) if callable(peer) else peer for feed in feeds]
        for target in targets:
            session = firth.InferenceSession(proto, target=target)
            for feed, want in zip(feeds, wanted, strict=True):
                got = session.run(None, feed)
                for port, result, expected in zip(proto.graph.output, got, want, strict=True):
                    assert_close(result, expected, tolerance, f"{port.name} on {target}")
        return got

    def check_node(self, operator, *inputs, outputs=1, opset=21, constant=(), **keywords):
        """Checks one node on arrays or None; those at the positions in `constant` are initializers.

        Keywords are those of `check`, and the node's attributes.
        """
        how = {k: keywords.pop(k) for k in ("targets", "peer", "tolerance") if k in keywords}
        used = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
        feeds = {name: np.asarray(a) for name, a in zip(used, inputs, strict=True) if name}
        constants = {used[i]: feeds.pop(used[i]) for i in constant if used[i]}
        results = [f"y{i}" for i in range(outputs)]
        nodes = [node(operator, used, results, **keywords)]
        return self.check(model(nodes, feeds, results, constants, opset), feeds, **how)

    def refuses(self, proto, feeds, *phrases, targets=("interp",)):
        """Loading or running fails, with each of the phrases in the message."""
        for target in targets:
            with self.assertRaises((firth.InputError, firth.UnsupportedError)) as raised:
                run_firth(proto, feeds, target)
            for phrase in phrases:
                self.assertIn(phrase, str(raised.exception))

    def folder(self):
        """A new one, which goes when the test ends."""
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def save(self, proto, name="model.onnx"):
        path = self.folder() / name
        path.write_bytes(proto.SerializeToString())
        return path

    def command(self, *words, status=0):
        """Runs the program."""
        return self.execute([FIRTH, *words], status)

    def python(self, *words, status=0):
        """Runs another Python, which can import the package."""
        return self.execute([sys.executable, *words], status, PYTHONPATH=PACKAGE, **SANITIZERS)

    def execute(self, words, status=0, **variables):
        environment = os.environ | variables
        done = subprocess.run(words, env=environment, capture_output=True, errors="replace")
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done
