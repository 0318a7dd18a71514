"""Element types, descriptions of arrays, and the rarer conversions that the extension asks for."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError, UnsupportedError

Array = NDArray[Any]

# DLPack's kinds of device, and its number for CUDA's legacy default stream, which Firth follows.
DL_CPU, DL_CUDA, DL_CUDA_HOST, DL_CUDA_MANAGED = 1, 2, 3, 13
LEGACY_STREAM = 1

# By firth_dtype, and spelled as ONNX does. NumPy reads each but "float" and "bfloat16" alike.
DTYPES = {
    1: "float",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "double",
    12: "uint32",
    13: "uint64",
    16: "bfloat16",
}


class Port(NamedTuple):
    """An input or an output as it is declared, in ONNX Runtime's terms."""

    name: str
    type: str  # "tensor(float)"
    shape: list[int | str | None] | None  # None where the rank is unknown
    optional: bool


def ports(rows: Iterable[tuple[str, int, list[int | str | None] | None, bool]]) -> list[Port]:
    return [
        Port(name, f"tensor({DTYPES.get(dtype, 'undefined')})", shape, optional)
        for name, dtype, shape, optional in rows
    ]


class Named(tuple[Any, ...]):
    """A tuple that can also be indexed by name."""

    names: Sequence[str]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return dict(zip(self.names, self, strict=True))[key]
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        return key in self.names if isinstance(key, str) else super().__contains__(key)

    def keys(self) -> Sequence[str]:
        return self.names


class Results(Named):
    """The results of a call in order, which can also be indexed by name."""


def name_results(names: Sequence[str], arrays: Iterable[Array]) -> Results:
    results = Results(arrays)
    results.names = names
    return results


def pack_results(names: Sequence[str], arrays: Sequence[Array]) -> Any:
    """A lone array stands for itself, and None for no array."""
    if len(arrays) > 1:
        return name_results(names, arrays)
    return arrays[0] if arrays else None


def bfloat16() -> np.dtype[Any]:
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError("NumPy needs the ml_dtypes package to hold bfloat16") from error
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def numpy_type(dtype: int) -> np.dtype[Any]:
    name = DTYPES[dtype]
    return bfloat16() if name == "bfloat16" else np.dtype("float32" if name == "float" else name)


def describe(name: bytes) -> str:
    return f"input '{name.decode(errors='backslashreplace')}'"


def device_of(value: Any) -> int:
    return int(value.__dlpack_device__()[0]) if hasattr(value, "__dlpack_device__") else DL_CPU


def is_on_gpu(value: object) -> bool:
    return not isinstance(value, np.ndarray) and device_of(value) not in (DL_CPU, DL_CUDA_HOST)


def export(value: Any, name: bytes) -> object:
    """A DLPack capsule. PyTorch would export a lazily negated tensor without its sign."""
    if hasattr(value, "is_neg") and value.is_neg():
        raise InputError(f"{describe(name)} is negated lazily: pass its resolve_neg()")
    try:
        if device_of(value) in (DL_CUDA, DL_CUDA_MANAGED):
            return value.__dlpack__(stream=LEGACY_STREAM)
        return value.__dlpack__()
    except BufferError as error:
        raise InputError(f"{describe(name)} cannot be shared: {error}") from error


def unmasked(value: Any, name: bytes) -> Any:
    """The value itself. What lies under a mask would otherwise be taken for data."""
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.is_masked(value):
        raise InputError(f"{describe(name)} has masked elements: pass its filled(VALUE)")
    return value


def convert(value: object, name: bytes, dtype: int) -> Array:
    """Python's numbers and lists take the input's dtype. Anything else keeps its own."""
    subject = describe(name)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{subject} is not an array: {error}") from None
    is_untyped = type(value) in (bool, int, float, list, tuple, range)
    if not is_untyped or array.dtype.kind not in "biuf" or dtype not in DTYPES:
        return array
    wanted = numpy_type(dtype)
    if wanted.kind not in "biu":
        return array.astype(wanted)
    # As objects, whole numbers are not rounded on the way, however large they are.
    exact = np.array(value, dtype=object)
    try:
        converted = exact.astype(wanted)
        if np.array_equal(converted.astype(object), exact):
            return converted
    except (OverflowError, ValueError):
        pass
    raise InputError(f"{subject} is {wanted}, which cannot hold the values given")
