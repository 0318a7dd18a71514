"""Calls built code, which has the same entries for the CPU as for a GPU."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from suite import Array

from .cases import Case, Unit, data_path
from .memory import Memory
from .workloads import make_arguments

RETURNS: dict[str, Any] = {
    "": None,
    "status": ctypes.c_int,
    "double": ctypes.c_double,
    "float": ctypes.c_float,
}
GLOBAL = "global."


def require_success(library: ctypes.CDLL, entry: str, status: int) -> None:
    if status:
        message = library[f"{entry}_message"]
        message.restype = ctypes.c_char_p
        raise RuntimeError(f"status {status}: {message(status).decode()}")


def open_library(path: Path, unit: Unit, weights: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    if unit.weights:
        status = library[f"{unit.weights}_load_weights"](bytes(weights))
        require_success(library, unit.weights, status)
    return library


def stored_arguments(path: Path, library: ctypes.CDLL) -> list[Any]:
    """An array without axes goes by value. The library's globals are filled too."""
    arguments: list[Any] = []
    with np.load(path) as stored:
        for name, array in stored.items():
            if name.startswith(GLOBAL):
                place = ctypes.c_char.in_dll(library, name.removeprefix(GLOBAL))
                ctypes.memmove(ctypes.byref(place), array.tobytes(), array.nbytes)
            elif array.ndim:
                arguments.append(np.ascontiguousarray(array))
            else:
                arguments.append(np.ctypeslib.as_ctypes_type(array.dtype)(array.item()))
    return arguments


class Call:
    """`arrays` stay as they were given, and the code works on copies in the memory."""

    def __init__(self, folder: Path, library: ctypes.CDLL, case: Case, memory: Memory) -> None:
        self.library, self.case, self.memory = library, case, memory
        self.arrays: list[Array] = []
        self.addresses: list[int] = []
        if case.workload:
            given = make_arguments(case.workload, case.size)
        else:
            given = stored_arguments(data_path(folder, case, "given"), library)
        self.arguments = [self.convert(argument) for argument in given]
        self.function = library[case.function]
        self.function.restype = RETURNS[case.returns]
        self.returned: Any = None

    def convert(self, argument: Any) -> Any:
        """As bench/suite.py describes them."""
        if isinstance(argument, np.ndarray):
            self.arrays.append(argument)
            self.addresses.append(self.memory.put(argument))
            return ctypes.c_void_p(self.addresses[-1])
        if isinstance(argument, tuple):
            values = [self.convert(member) for member in argument]
            fields = [(f"member{i}", type(value)) for i, value in enumerate(values)]
            return ctypes.pointer(
                type("Struct", (ctypes.Structure,), {"_fields_": fields})(*values)
            )
        if isinstance(argument, int | float):
            return (ctypes.c_int if isinstance(argument, int) else ctypes.c_double)(argument)  # type: ignore[arg-type]
        return argument

    def __call__(self) -> None:
        self.returned = self.function(*self.arguments)
        if self.case.returns == "status":
            require_success(self.library, self.case.function, self.returned)

    def results(self) -> list[Array]:
        """Every array, and then any real number that was returned."""
        arrays = list(map(self.memory.get, self.addresses, self.arrays))
        if self.case.returns in ("double", "float"):
            arrays.append(np.array([self.returned], RETURNS[self.case.returns]))
        return arrays
