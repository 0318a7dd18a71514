"""ONNX's node tests in the forms that they leave out: other types, open axes, and weights."""

import re
import unittest

import numpy as np
import onnx
from node_tests import AMBIGUOUS, DISPUTES, FOLDER, read_case, read_tensors
from onnx import TensorProto, numpy_helper
from support import ModelTest, assert_close, run_firth

# The stored answers were computed in float32.
TOLERANCE = 1e-4


def cases():
    for folder in sorted(FOLDER.iterdir()):
        is_disputed = any(re.match(pattern, folder.name) for pattern in (*DISPUTES, AMBIGUOUS))
        if not is_disputed and "_expanded" not in folder.name and read_case(folder).is_in_scope:
            proto = onnx.load(folder / "model.onnx")
            feeds = read_tensors(folder, "input", proto.graph.input)
            yield folder.name, proto, feeds, read_tensors(folder, "output", proto.graph.output)


def open_axes(proto, feeds):
    for port in proto.graph.input:
        for axis in port.type.tensor_type.shape.dim:
            axis.Clear()
    return feeds


def as_weights(proto, feeds):
    proto.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in feeds.items())
    del proto.graph.input[:]
    return {}


def in_double(proto, feeds):
    """Gives None unless ONNX allows the model with double in place of float."""
    for port in proto.graph.output:
        port.type.tensor_type.elem_type = TensorProto.UNDEFINED
    single = [p for p in proto.graph.input if p.type.tensor_type.elem_type == TensorProto.FLOAT]
    for port in single:
        port.type.tensor_type.elem_type = TensorProto.DOUBLE
    try:
        onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return None
    return feeds | {p.name: feeds[p.name].astype(np.float64) for p in single} if single else None


class Variations(ModelTest):
    def check_all(self, vary, least):
        count = 0
        for name, proto, stored, wanted in cases():
            feeds = vary(proto, stored)
            if feeds is None:
                continue
            count += 1
            with self.subTest(name):
                for got, want in zip(run_firth(proto, feeds), wanted.values(), strict=True):
                    is_widened = (got.dtype, want.dtype) == (np.float64, np.float32)
                    tolerance = TOLERANCE if want.dtype == np.float32 else None
                    assert_close(got.astype(want.dtype) if is_widened else got, want, tolerance)
        self.assertGreater(count, least)

    def test_open_axes(self):
        self.check_all(open_axes, 900)

    def test_inputs_as_weights(self):
        self.check_all(as_weights, 900)

    def test_double(self):
        self.check_all(in_double, 600)


if __name__ == "__main__":
    unittest.main()
