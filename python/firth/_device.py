"""Arrays in a GPU's memory."""

from typing import Any, Literal

import numpy as np

from . import _native
from ._arrays import DL_CPU, Array, numpy_type
from ._errors import InputError
from ._options import TARGETS

Gpu = Literal["cuda", "opencl"]


class DeviceArray:
    """A dense array on a GPU, which `to_device` or a call gives. DLPack shares it."""

    shape: tuple[int, ...]

    def __init__(
        self, data: object, target: int, place: tuple[int, int], dtype: int, shape: tuple[int, ...]
    ) -> None:
        self._data, self._target, self._place, self._dtype = data, target, place, dtype
        self.shape = shape

    @property
    def target(self) -> str:
        return TARGETS[self._target]

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_type(self._dtype)

    def numpy(self) -> Array:
        """A copy on the host."""
        copy: Array = _native.copy_array(self, self._target, TARGETS.index("cpu"))
        return copy

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("an array on a GPU reaches NumPy only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._place

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Its elements are complete, so no stream has anything to wait for."""
        if dl_device is None or tuple(dl_device) == self._place:
            array = _native.copy_array(self, self._target, self._target) if copy else self
            return _native.export_array(array._data)
        if tuple(dl_device) != (DL_CPU, 0) or copy is False:
            raise BufferError(f"it is on the device {self._place}, and can be copied to the host")
        return self.numpy().__dlpack__()

    def __repr__(self) -> str:
        return f"<firth.DeviceArray {self.dtype} {self.shape} on {self.target}>"


def to_device(array: object, target: Gpu) -> DeviceArray:
    """A copy of the array in the memory of that target's GPU."""
    if target not in ("cuda", "opencl"):
        raise InputError(f"a GPU's target is 'cuda' or 'opencl', not {target!r}")
    copy: DeviceArray = _native.copy_array(array, TARGETS.index(target), TARGETS.index(target))
    return copy
