"""Code that is built from NAME.onnx takes NAME.weights, which came from NAME_retrained.onnx."""

import ctypes
import unittest

import numpy as np
import onnxruntime
from samples import SampleTest, cli


class Version1(SampleTest):
    def assert_loads(self, name, x, *sizes):
        self.take("weights/1")
        self.firth("build", f"{name}.onnx", "-o", "net.so")
        library = ctypes.CDLL(str(self.folder / "net.so"))
        file = bytes(self.folder / f"{name}.weights")
        self.assertEqual(getattr(library, f"{name}_load_weights")(file), 0)
        peer = onnxruntime.InferenceSession(self.folder / f"{name}_retrained.onnx")
        [expected] = peer.run(None, {"x": x})
        y = np.zeros_like(expected)
        self.assertEqual(getattr(library, name)(*map(ctypes.c_int64, sizes), x.ctypes, y.ctypes), 0)
        np.testing.assert_allclose(y, expected, atol=2e-5 * abs(expected).max())  # other roundings

    def test_subgraphs_functions_attributes_and_idle_tensors(self):
        self.assert_loads("nested", cli.floats(1, 2, 6, 6), 1)

    def test_each_kind_of_weight_is_still_free_to_change(self):
        self.assert_loads("mixed", cli.floats(2, 3))


if __name__ == "__main__":
    unittest.main()
