"""One contestant in one job, as a worker. Each request names a method of Contestant."""

import ctypes
import sys
import timeit
from pathlib import Path

import numpy as np
from suite import Array
from worker import answer_requests, time_burst

from .cases import JOBS, Arrays, Build, Job
from .rte_rrtmgp import Kernels


def aligned(array: Array) -> Array:
    """A copy that starts a line of the cache."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 64)
    copy[...] = array
    return copy


class Function:
    """Takes a count of rounds, the inputs and the outputs."""

    def __init__(self, job: Job, build: Build, given: Arrays) -> None:
        self.inputs = [aligned(given[name]) for name in build.inputs]
        self.outputs = [aligned(np.zeros(job.result_shape, dtype)) for dtype in job.result_types]
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (*self.inputs, *self.outputs))
        self.arguments = ctypes.c_int64(len(self.inputs[0])), *pointers
        self.count = job.result_shape[0]

    def results(self) -> list[Array]:
        return [output[: self.count] for output in self.outputs]


class Loops(Function):
    def __init__(self, job: Job, given: Arrays, library: ctypes.CDLL) -> None:
        super().__init__(job, job.builds[0], given)
        self.function = library[job.name]
        self.function.restype = ctypes.c_int64
        for name, array in given.items():
            if hasattr(library, name):
                ctypes.memmove(library[name], array.ctypes.data, array.nbytes)

    def run(self) -> None:
        self.count = self.function(*self.arguments)


class FixedNetwork(Function):
    def __init__(self, job: Job, build: Build, given: Arrays, library: ctypes.CDLL) -> None:
        super().__init__(job, build, given)
        self.function = library["network"]

    def run(self) -> None:
        if status := self.function(*self.arguments):
            sys.exit(status)


class StreamedNetwork(FixedNetwork):
    pass


def entrant(job: Job, name: str, folder: Path) -> Kernels | Loops | FixedNetwork | StreamedNetwork:
    given = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    if name == "rte":
        return Kernels(given)
    library = ctypes.CDLL(str(folder / f"{name}.so"))
    for build in job.builds:
        if build.name == name:
            kind = FixedNetwork if build.has_fixed_rates else StreamedNetwork
            return kind(job, build, given, library)
    return Loops(job, given, library)


class Contestant:
    def __init__(self, job: str, name: str, folder: str) -> None:
        self.entrant = entrant(JOBS[job], name, Path(folder))
        self.timer = timeit.Timer(self.entrant.run)

    def first_call(self, results: str) -> float:
        seconds = self.timer.timeit(1)
        np.savez(results, *self.entrant.results())
        return seconds

    def burst(self) -> float:
        return time_burst(self.timer)


if __name__ == "__main__":
    answer_requests(Contestant(*sys.argv[1:]))
