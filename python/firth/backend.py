"""Firth behind ONNX's Backend interface. This module can stand for the class, as in

    onnx.backend.test.BackendTest(firth.backend)

Keyword arguments are those of `InferenceSession`.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from ._arrays import Results, name_results
from ._device import to_device
from ._errors import InputError, ResourceError, UnsupportedError
from ._options import Source
from ._session import InferenceSession

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

# ONNX's test runner hands its own settings on to the backend.
_RUNNER_OPTIONS = ("rtol", "atol")

_CUDA_NAMES = ("CUDA", "CUDA:0")


@functools.cache
def _has_cuda() -> bool:
    try:
        to_device((), "cuda")
    except ResourceError:
        return False
    return True


def _name_inputs(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(listed) > len(names):
        raise InputError(f"{len(listed)} inputs are given, and the model takes {len(names)}")
    return dict(zip(names, listed, strict=False))


def _model_of_node(node: onnx.NodeProto, feeds: Mapping[str, Any], opset: int) -> onnx.ModelProto:
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in feeds.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    graph = helper.make_graph([node], node.op_type, inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    return onnx.shape_inference.infer_shapes(model)


class BackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def run(self, inputs: Any, **kwargs: Any) -> Results:
        """Takes a mapping from names, a list in the model's order, or one array."""
        ports = self._session.get_inputs() + self._session.get_overridable_initializers()
        results = self._session.run(None, _name_inputs([port.name for port in ports], inputs))
        return name_results([port.name for port in self._session.get_outputs()], results)


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return _has_cuda() if device in _CUDA_NAMES else device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: Source, device: str = "CPU", **kwargs: Any) -> BackendRep:
        if device in _CUDA_NAMES:
            kwargs.setdefault("target", "cuda")
        elif not cls.supports_device(device):
            raise UnsupportedError(f"Firth runs on the devices CPU and CUDA, not on {device}")
        options = {name: value for name, value in kwargs.items() if name not in _RUNNER_OPTIONS}
        return BackendRep(InferenceSession(model, **options))

    @classmethod
    def run_model(cls, model: Source, inputs: Any, device: str = "CPU", **kwargs: Any) -> Results:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: object = None,
        **kwargs: Any,
    ) -> Results:
        """`opset_version` defaults to the newest that the onnx package knows."""
        opset = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        named = _name_inputs([name for name in node.input if name], inputs)
        feeds = {name: np.asanyarray(value) for name, value in named.items()}
        return cls.run_model(_model_of_node(node, feeds, opset), feeds, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
