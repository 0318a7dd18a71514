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

PIECES = 8


def aligned(array: Array) -> Array:
    """A copy that starts a line of the cache."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 64)
    copy[...] = array
    return copy


def room_of(array: Array) -> tuple[ctypes.c_void_p, ctypes.c_int64]:
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_int64(len(array))


def insist(status: int) -> None:
    if status:
        sys.exit(status)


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
        insist(self.function(*self.arguments))


class StreamedNetwork(Function):
    """A new flow for each run. It has one input, which it gets in pieces."""

    def __init__(self, job: Job, build: Build, given: Arrays, library: ctypes.CDLL) -> None:
        super().__init__(job, build, given)
        self.library, self.flow = library, ctypes.c_void_p()
        self.pieces = [room_of(piece) for piece in np.split(self.inputs[0], PIECES)]

    def pull(self) -> None:
        count = ctypes.c_int64()
        for k, output in enumerate(self.outputs):
            room = room_of(output[self.count :])
            insist(self.library.network_pull_tokens(self.flow, k, *room, ctypes.byref(count)))
        self.count += count.value

    def run(self) -> None:
        self.count = 0
        insist(self.library.network_open_flow(ctypes.byref(self.flow)))
        for piece in self.pieces:
            insist(self.library.network_push_tokens(self.flow, 0, *piece))
            self.pull()
        insist(self.library.network_end_input(self.flow, 0))
        self.pull()
        self.library.network_close_flow(self.flow)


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
