"""Compiles ONNX models, C functions and networks, and runs them on NumPy and DLPack arrays."""

import importlib as _importlib
import types as _types

from ._arrays import Port, Results
from ._batches import Batch, Batches, Cursor
from ._columns import Column, Row
from ._device import DeviceArray, to_device
from ._errors import (
    CancelledError,
    Error,
    HostOnlyWarning,
    InputError,
    InternalError,
    LeftOverWarning,
    ResourceError,
    UnsupportedError,
)
from ._flow import Flow
from ._frame import Frame
from ._function import Function, compile
from ._native import version as __version__
from ._session import InferenceSession, RunOptions, SessionOptions
from ._trainer import Figures, Trainer

__all__ = [
    "Batch",
    "Batches",
    "CancelledError",
    "Column",
    "Cursor",
    "DeviceArray",
    "Error",
    "Figures",
    "Flow",
    "Frame",
    "Function",
    "HostOnlyWarning",
    "InferenceSession",
    "InputError",
    "InternalError",
    "LeftOverWarning",
    "Port",
    "ResourceError",
    "Results",
    "Row",
    "RunOptions",
    "SessionOptions",
    "Trainer",
    "UnsupportedError",
    "__version__",
    "compile",
    "to_device",
]


def __getattr__(name: str) -> _types.ModuleType:
    """firth.backend needs the onnx package, so it is imported on first use."""
    if name == "backend":
        return _importlib.import_module(".backend", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
