"""The Python package on a GPU, and its arrays by DLPack."""

import contextlib
import ctypes
import gc
import importlib
import os
import sys
import tempfile
import unittest
import warnings
from ctypes import POINTER, c_char_p, c_int, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from support import EMULATED, ROOT, cli, emulated_cuda, floats, pocl, support_of

sys.path.append(str(ROOT / "tests/dfg"))
network = importlib.import_module("sketch").network
models = support_of("onnx")
firth, node, assert_same = models.firth, models.node, models.assert_same

ROWS = np.float32, ["n", 3]
NEGATE = models.model([node("Neg", "x", "y")], {"x": ROWS}, {"y": ROWS})
FUNCTIONS = """\
#include <stdio.h>
void scale(int n, float a, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++) y[i] = a * x[i];
}
void loud(int n, float x[n]) {
    for (int i = 0; i < n; i++) x[i] += 1;
    if (x[0] < -99) puts("low");
}
void square(int n, float *x) {
    for (int i = 0; i < n; i++) x[i] *= x[i];
}
void front(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = 2 * x[i];
}
float chain(int n, float x) {
    for (int i = 0; i < n; i++) x = x * x - 1;
    return x;
}
"""


class Tensor(ctypes.Structure):
    """DLManagedTensor, from dlpack.h."""

    _fields_ = (
        *(("data", c_void_p), ("device_type", c_int), ("device_id", c_int), ("ndim", c_int)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64)),
        *(("manager_ctx", c_void_p), ("deleter", ctypes.CFUNCTYPE(None, c_void_p))),
    )


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = python_function("PyCapsule_New", ctypes.py_object, c_void_p, c_char_p, c_void_p)
open_capsule = python_function("PyCapsule_GetPointer", POINTER(Tensor), ctypes.py_object, c_char_p)
rename_capsule = python_function("PyCapsule_SetName", c_int, ctypes.py_object, c_char_p)
FRESH, USED = b"dltensor", b"used_dltensor"


class Foreign:
    """Another library's view of a part of an array on the device."""

    def __init__(self, array, first=0, shape=None, strides=None):
        self.capsule = array.__dlpack__()
        self.tensor = Tensor.from_buffer_copy(open_capsule(self.capsule, FRESH).contents)
        self.tensor.byte_offset += 4 * first
        for field, values in {"shape": shape, "strides": strides}.items():
            if values:
                setattr(self.tensor, field, (c_int64 * len(values))(*values))

    def __dlpack_device__(self):
        return self.tensor.device_type, self.tensor.device_id

    def __dlpack__(self, stream=None):
        self.stream = stream
        return new_capsule(ctypes.addressof(self.tensor), FRESH, None)


class Cases:
    """For either target."""

    def setUp(self):
        self.source = Path(self.enter(tempfile.TemporaryDirectory()), "functions.c")
        self.source.write_text(FUNCTIONS)
        self.enter(warnings.catch_warnings())
        warnings.simplefilter("error")

    def enter(self, context):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        return stack.enter_context(context)

    def send(self, array):
        return firth.to_device(array, self.target)

    def compile(self, entry, **options):
        return firth.compile(self.source, entry=entry, target=self.target, **options)

    def assert_resident(self, got, want):
        self.assertIsInstance(got, firth.DeviceArray)
        self.assertEqual((got.target, got.shape, got.dtype), (self.target, want.shape, want.dtype))
        assert_same(np.asarray(got), want)

    def test_results_are_where_the_inputs_were(self):
        session, x = firth.InferenceSession(NEGATE, target=self.target), floats(5, 3)
        assert_same(session.run(None, {"x": x})[0], -x)
        (y,) = session.run(None, {"x": self.send(x)})
        self.assert_resident(y, -x)
        self.assert_resident(session.run(None, {"x": Foreign(y, 3, (4, 3))})[0], x[1:])
        self.assert_resident(session.run(None, {"x": self.send(x[:0])})[0], x[:0])
        self.assertRaisesRegex(
            firth.InputError, "contiguous", session.run, None, {"x": Foreign(y, strides=(1, 5))}
        )
        on_cpu = firth.InferenceSession(NEGATE, target="interp")
        self.assertRaisesRegex(firth.InputError, "processor's memory", on_cpu.run, None, {"x": y})


class OnPocl(Cases, unittest.TestCase):
    target = "opencl"

    @classmethod
    def setUpClass(cls):
        os.environ.update(pocl())

    def test_its_provider_chooses_it(self):
        session = firth.InferenceSession(NEGATE, providers=["OpenCLExecutionProvider"])
        self.assertEqual(session.get_providers(), ["OpenCLExecutionProvider"])

    def test_a_function_writes_in_place(self):
        scale, x = self.compile("scale"), floats(40)
        y = scale(a=self.send(np.float32(2)), x=self.send(x))
        self.assert_resident(y, 2 * x)
        self.assertIs(scale(a=3, x=y, y=y), y)
        self.assert_resident(y, 6 * x)

    def test_loops_of_the_hosts_never_get_the_devices_arrays(self):
        x = self.send(np.ones(5, np.float32))
        self.assertRaisesRegex(firth.UnsupportedError, "x cannot be on", self.compile("loud"), x=x)
        overlapping = {"a": 2, "x": Foreign(x, 0, (4,)), "y": Foreign(x, 1, (4,))}
        scale = self.compile("scale")
        self.assertRaisesRegex(firth.UnsupportedError, "test on entry", scale, **overlapping)
        self.assert_resident(x, np.ones(5, np.float32))

    def test_a_network(self):
        path = self.source.with_name("net.mlir")
        path.write_text(network("x", "y", ("twice", "x", "y")))
        net, x = firth.compile(path, target="opencl", tokens=5), np.int32([1, 2, 3, 4])
        self.assert_resident(net(self.send(x)), x.repeat(2)[:5])
        with net.open() as flow:
            self.assertRaises(firth.InputError, flow.push, self.send(x))
            flow.push(x[:2])
            assert_same(flow.finish(), x[:2].repeat(2))
        path.write_text(network("x", "y", ("delay", "x", "y")))
        self.assertRaisesRegex(
            firth.InputError, "has state", firth.compile(path, target="opencl").open
        )

    def test_the_handle_is_a_buffer(self):
        array = self.send(floats(7))
        capsule, size = array.__dlpack__(), ctypes.c_size_t()
        self.assertEqual(array.__dlpack_device__()[0], 4)
        buffer, cl_mem_size = c_void_p(open_capsule(capsule, FRESH).contents.data), 0x1102
        opencl = ctypes.CDLL("libOpenCL.so.1")
        status = opencl.clGetMemObjectInfo(
            buffer, cl_mem_size, c_int64(8), ctypes.byref(size), None
        )
        self.assertEqual(status, 0)
        self.assertGreaterEqual(size.value, 28)

    def test_work_that_stays_on_the_host_warns(self):
        with self.assertWarnsRegex(firth.HostOnlyWarning, "firth explain") as caught:
            self.assertEqual(self.compile("chain")(2, 2), 8)
        self.assertEqual([warning.filename for warning in caught.warnings], [__file__])


class OnCuda(Cases, unittest.TestCase):
    target = "cuda"

    @classmethod
    def setUpClass(cls):
        os.environ.update(emulated_cuda(), EMULATED_LOADING="1")
        cls.driver = ctypes.CDLL(EMULATED / "libcuda.so.1")

    def test_the_producer_is_given_the_legacy_stream(self):
        session = firth.InferenceSession(NEGATE, providers=[("CUDAExecutionProvider", {})])
        self.assertEqual(session.get_providers(), ["CUDAExecutionProvider"])
        x = Foreign(self.send(floats(2, 3)))
        session.run(None, {"x": x})
        self.assertEqual((x.stream, x.__dlpack_device__()), (1, (2, 0)))
        x.tensor.device_id = 1
        self.assertRaisesRegex(firth.InputError, "device 1", session.run, None, {"x": x})

    def test_a_consumer_keeps_the_elements(self):
        x = floats(2, 3)
        capsule = self.send(x).__dlpack__(stream=1, max_version=(1, 0))
        tensor = open_capsule(capsule, FRESH).contents
        rename_capsule(capsule, USED)
        del capsule
        gc.collect()
        self.assertEqual((tensor.code, tensor.bits, tensor.shape[:2]), (2, 32, [2, 3]))
        later = Foreign(self.send(0 * x))
        self.assertNotEqual(later.tensor.data, tensor.data)
        later.tensor.data = tensor.data
        self.assert_resident(self.send(later), x)
        tensor.deleter(ctypes.addressof(tensor))

    def test_managed_memory_is_the_devices(self):
        x, address, context = floats(2, 3), c_void_p(), c_void_p()
        managed = Foreign(self.send(0 * x))
        self.driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        self.driver.cuCtxPushCurrent_v2(context)
        self.driver.cuMemAllocManaged(ctypes.byref(address), c_int64(x.nbytes), 1)
        self.driver.cuCtxPopCurrent_v2(ctypes.byref(context))
        ctypes.memmove(address, x.ctypes.data, x.nbytes)
        managed.tensor.data, managed.tensor.device_type = address, 13
        session = firth.InferenceSession(NEGATE, target="cuda")
        self.assert_resident(session.run(None, {"x": managed})[0], -x)

    def assert_frees_all(self, use):
        """But for what the runtime keeps for good, which the first copy makes."""
        self.send(floats(1))
        gc.collect()
        live = self.driver.emulated_count(b"live")
        use()
        gc.collect()
        self.assertEqual(self.driver.emulated_count(b"live"), live)

    def test_a_function_that_is_dropped_frees_its_scratch(self):
        self.assert_frees_all(lambda: self.compile("scale")(a=2, x=floats(9)))

    def test_a_session_frees_its_weights_while_its_twin_lives(self):
        nodes, feed = [node("Mul", "x w", "y")], {"x": floats(2, 3)}
        proto = models.model(nodes, {"x": ROWS}, {"y": ROWS}, {"w": floats(3)})
        twin = firth.InferenceSession(proto, target="cuda")
        twin.run(None, feed)
        self.assert_frees_all(lambda: firth.InferenceSession(proto, target="cuda").run(None, feed))

    def test_copies_on_request(self):
        array = self.send(floats(4))
        copy, same = array.__dlpack__(copy=True), array.__dlpack__()
        self.assertNotEqual(*(open_capsule(c, FRESH).contents.data for c in (copy, same)))
        assert_same(np.from_dlpack(array, device="cpu"), floats(4))
        self.assertRaises(BufferError, array.__dlpack__, dl_device=(1, 0), copy=False)

    def test_values_that_decide_shapes(self):
        nodes = [node("ReduceSum", "x axes", "y", keepdims=0), node("NonZero", "y", "at")]
        proto = models.model(nodes, {"x": ROWS, "axes": (np.int64, [1])}, "y at")
        session, x = firth.InferenceSession(proto, target="cuda"), floats(4, 3)
        x[1] = 0
        for axis in 0, 1, 0:
            y, at = session.run(None, {"x": self.send(x), "axes": self.send([axis])})
            self.assert_resident(y, x.sum(axis))
            self.assert_resident(at, np.array(x.sum(axis).nonzero()))

    def test_seeds_and_gradients(self):
        square, x, seed = self.compile("square", vjp="x"), floats(6), floats(7)[:6]
        for given, factor in (None, 1), (self.send(3.0), 3), (self.send(seed), seed), (seed, seed):
            results = square(x=self.send(x), d_x=given)
            self.assert_resident(results["x"], x * x)
            self.assert_resident(results["d_x"], 2 * x * factor)
        x = floats(5000)
        self.assert_resident(square(x=self.send(x))["d_x"], 2 * x)
        longer = self.compile("front", vjp="x")(4, self.send(x))
        self.assert_resident(longer["d_x"], np.float32([2] * 4 + [0] * 4996))

    def test_a_step_on_the_devices_batch(self):
        batch = {"x": floats(8, 3), "target": floats(8, 2)}
        options = {"data": firth.Frame(**batch), "loss": "mse", "mlp": [3, 2], "optimizer": "sgd"}
        on_cpu, on_gpu = firth.Trainer(**options), firth.Trainer(**options, target="cuda")
        resident = {name: self.send(rows) for name, rows in batch.items()}
        for _ in range(2):
            self.assertAlmostEqual(on_gpu.step(**resident).loss, on_cpu.step(**batch).loss, 3)
        for name, weight in on_cpu.weights().items():
            models.assert_close(on_gpu.weights()[name], weight)
        batch["x"][5] = np.nan
        with self.assertRaisesRegex(firth.InputError, "row 5 of the batch: 'x' holds NaN"):
            on_gpu.step(**resident | {"x": self.send(batch["x"])})


class WithoutDevice(cli.ProgramTest):
    def test_providers_give_way_with_a_warning(self):
        self.environment.update(CUDA_VISIBLE_DEVICES="", PYTHONPATH=str(models.PACKAGE))
        self.write("net.onnx", NEGATE.SerializeToString())
        script = (
            "import firth, sys; names = [f'{n}ExecutionProvider' for n in sys.argv[1:]];"
            "print(firth.InferenceSession('net.onnx', providers=names).get_providers())"
        )
        done = self.finish(self.start(sys.executable, "-c", script, "CUDA", "CPU"))
        self.assertRegex(done.stderr, "HostOnlyWarning: no CUDA .* runs on the CPU")
        self.assertEqual(done.stdout, "['CPUExecutionProvider']\n")
        done = self.finish(self.start(sys.executable, "-c", script, "CUDA"), status=1)
        self.assertIn("ResourceError: no CUDA", done.stderr)


if __name__ == "__main__":
    unittest.main()
