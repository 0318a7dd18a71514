"""One contestant at one thread count, in a process of its own.

The process is stopped between its turns. Its threads can then wait in whatever way their runtime
likes best, and still take nothing from the contestant that is being timed.
"""

import contextlib
import ctypes
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from suite import KERNELS, Array, Data

SETTLING_SECONDS = 0.03
LEAST_BURSTS, MOST_BURSTS, SECONDS_EACH = 5, 15, 1.5

Name = TypeVar("Name")


class WorkerDied(Exception):
    pass


class Worker:
    """Python, run with these arguments. It answers each line of JSON with a number."""

    def __init__(
        self, threads: int, *arguments: str, python: str = sys.executable, **environment: str
    ) -> None:
        counts = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        # In a group of its own, a stopped process is hung up on if its parent is killed.
        self.process = subprocess.Popen(
            [python, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | counts | environment,
            preexec_fn=os.setpgrp,
        )

    def ask(self, *request: str) -> float:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            raise WorkerDied(f"ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return float(reply)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def take_turns(workers: dict[Name, Worker]) -> dict[Name, float]:
    """Each one's median answer to "burst"."""
    samples: dict[Name, list[float]] = {name: [] for name in workers}
    for bursts in range(1, MOST_BURSTS + 1):
        for name, worker in workers.items():
            samples[name].append(worker.ask("burst"))
        if bursts >= LEAST_BURSTS and max(map(sum, samples.values())) > SECONDS_EACH:
            break
    return {name: statistics.median(times) for name, times in samples.items()}


def time_burst(timer: timeit.Timer) -> float:
    """Seconds for one call, once threads that have just been resumed have settled."""
    calls, settled = 0, time.perf_counter() + SETTLING_SECONDS
    while time.perf_counter() < settled:
        timer.timeit(1)
        calls += 1
    return timer.timeit(calls) / calls


def peak_bytes() -> float:
    """Of this process. getrusage would count the parent's peak too."""
    status = Path("/proc/self/status").read_text()
    return 1024 * float(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def answer_requests(contestant: object) -> None:
    """Each request names a method, and its arguments."""
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(getattr(contestant, method)(*arguments), flush=True)


class KernelWorker(Worker):
    def __init__(self, threads: int) -> None:
        super().__init__(threads, __file__)

    def start(self, kernel: str, library: Path, function: str, results: Path) -> float:
        """Calls the kernel once and saves its results. Gives the seconds, as `time` does."""
        return self.ask(kernel, str(library), function, str(results))

    def time(self) -> float:
        return self.ask()


class Call:
    def __init__(self, name: str, library: str, function: str) -> None:
        kernel = next(kernel for kernel in KERNELS if kernel.name == name)
        self.arrays: list[Array] = []
        self.arguments = [self.convert(argument) for argument in kernel.arguments(Data())]
        self.originals = [array.copy() for array in self.arrays]
        self.function = ctypes.CDLL(library)[function]
        self.function.restype = ctypes.c_double if kernel.returns_double else None
        self.returned = 0.0

    def convert(self, argument: Any) -> Any:
        if isinstance(argument, np.ndarray):
            self.arrays.append(argument)
            return ctypes.c_void_p(argument.ctypes.data)
        if isinstance(argument, tuple):
            values = [self.convert(value) for value in argument]
            fields = [(f"field{k}", type(value)) for k, value in enumerate(values)]
            return ctypes.byref(type("Struct", (ctypes.Structure,), {"_fields_": fields})(*values))
        if isinstance(argument, int):
            return ctypes.c_int(argument)
        return ctypes.c_double(argument) if isinstance(argument, float) else argument

    def time(self) -> float:
        for array, original in zip(self.arrays, self.originals, strict=True):
            np.copyto(array, original)
        start = time.perf_counter()
        self.returned = self.function(*self.arguments) or 0.0
        return time.perf_counter() - start


def serve() -> None:
    for line in sys.stdin:
        if request := json.loads(line):
            call = Call(*request[:3])
        seconds = call.time()
        # Threads that have just been resumed may share a core for some milliseconds.
        if not request and seconds < SETTLING_SECONDS:
            settled = time.perf_counter() + SETTLING_SECONDS - seconds
            while time.perf_counter() < settled:
                call.time()
            seconds = call.time()
        if request:
            np.savez(request[3], *call.arrays, np.array([call.returned]))
        print(seconds, flush=True)


if __name__ == "__main__":
    serve()
