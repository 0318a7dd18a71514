"""Builds standalone code in a scratch folder, and compiles and runs hosts around it."""

import ctypes
import itertools
import os
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FIRTH = str(Path(os.environ.get("FIRTH", ROOT / "build/firth")).resolve())
STRICT_C = "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"
STRICT_FORTRAN = "-std=f2008", "-Wall", "-Wextra", "-Werror"
F32 = np.float32


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"not installed: {missing}")


def node(operator, inputs, outputs, **attributes):
    return helper.make_node(operator, inputs.split(), outputs.split(), **attributes)


def graph(nodes, inputs, outputs, constants=None):
    """A port is a float tensor's shape, or (dtype, shape)."""

    def declare(name, port):
        dtype, shape = port if isinstance(port, tuple) else (F32, port)
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, shape)

    ports = [[declare(*item) for item in side.items()] for side in (inputs, outputs)]
    tensors = [numpy_helper.from_array(np.asarray(a), k) for k, a in (constants or {}).items()]
    return helper.make_graph(nodes, "graph", *ports, tensors)


def model(*parts):
    opsets = [helper.make_opsetid("", 21)]
    return helper.make_model(graph(*parts), opset_imports=opsets, ir_version=10)


def mlp(widths, rows="batch", seed=0, activation="Tanh", names=""):
    """`names` goes before the name of each weight and inner value."""
    random = np.random.default_rng(seed)
    nodes, constants, value = [], {}, "x"
    for i, shape in enumerate(itertools.pairwise(widths)):
        w, b, h = (f"{names}{letter}{i}" for letter in "wbh")
        constants[w] = random.normal(0, shape[0] ** -0.5, shape).astype(F32)
        constants[b] = random.normal(0, 0.5, shape[1]).astype(F32)
        is_last = i == len(widths) - 2
        nodes.append(node("Gemm", f"{value} {w} {b}", "y" if is_last else h + "_sums"))
        nodes += [] if is_last else [node(activation, h + "_sums", h)]
        value = h
    return model(nodes, {"x": [rows, widths[0]]}, {"y": [rows, widths[-1]]}, constants)


def run_onnxruntime(proto, **feeds):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feeds)


def mlp_gradient(proto, x, seed):
    """For the input of a network of Tanh, by the chain rule."""
    arrays = [numpy_helper.to_array(t).astype(np.float64) for t in proto.graph.initializer]
    weights, biases, hidden = arrays[::2], arrays[1::2], [x]
    for w, b in zip(weights[:-1], biases, strict=False):
        hidden.append(np.tanh(hidden[-1] @ w + b))
    for w, h in zip(weights[:0:-1], hidden[:0:-1], strict=True):
        seed = seed @ w.T * (1 - h * h)
    return seed @ weights[0].T


def assert_close(actual, expected):
    """Sums in another order, and vector functions, differ by a few roundings."""
    expected = np.asarray(expected)
    tolerance = 2e-5 * np.abs(expected).max()
    np.testing.assert_allclose(np.reshape(actual, expected.shape), expected, 0, tolerance)


class Context(ctypes.Structure):
    _fields_ = (
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_int64),
        ("threads", ctypes.c_int),
        ("weights", ctypes.c_void_p),
        *((name, ctypes.c_void_p) for name in ("allocate", "release", "data", "stop")),
        ("reserved", ctypes.c_int64 * 4),
    )


def at(array):
    return ctypes.c_void_p(array.ctypes.data)


class HostTest(unittest.TestCase):
    """A class's tests share a folder, so that what is slow to compile is compiled once."""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.environment = {**os.environ, "FIRTH_CACHE": str(cls.folder / "cache")}
        for name in ("CC", "FIRTH_CC", "FIRTH_CROSS_CC", "FIRTH_CFLAGS"):
            cls.environment.pop(name, None)

    @classmethod
    def write(cls, name, contents):
        if isinstance(contents, onnx.ModelProto):
            contents = contents.SerializeToString()
        if isinstance(contents, str):
            contents = textwrap.dedent(contents).encode()
        (cls.folder / name).write_bytes(contents)

    @classmethod
    def read(cls, name):
        return (cls.folder / name).read_bytes()

    @classmethod
    def call(cls, *words, status=0, **variables):
        environment = cls.environment | variables
        done = subprocess.run(
            words, cwd=cls.folder, env=environment, capture_output=True, timeout=300, check=False
        )
        done.stderr = done.stderr.decode(errors="replace")
        if done.returncode != status:
            said = done.stdout[-2000:].decode(errors="replace") + done.stderr
            raise AssertionError(f"{words} gave {done.returncode}\n{said}")
        return done

    @classmethod
    def build(cls, *words, **options):
        return cls.call(FIRTH, "build", *words, **options)

    @classmethod
    def compile(cls, name, *words):
        """Each library has a name of its own, since none is ever unloaded."""
        cls.build(*words, "-o", f"{name}_built.c")
        cls.call("gcc", *STRICT_C, "-shared", "-fPIC", f"{name}_built.c", "-lm", "-o", f"{name}.so")
        return ctypes.CDLL(str(cls.folder / f"{name}.so"))
