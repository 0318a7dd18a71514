"""One model in one runtime, as a worker. Each request names a method of Contestant."""

import importlib
import sys
import time
import timeit

import numpy as np
from worker import answer_requests, peak_bytes, time_burst

from .catalogue import inputs_path, model_path


class Contestant:
    def __init__(self, runtime: str, name: str, threads: str) -> None:
        self.runtime, self.name = importlib.import_module(runtime), name
        self.options = self.runtime.SessionOptions()
        self.options.intra_op_num_threads = int(threads)
        self.options.log_severity_level = 3
        self.feeds = dict(np.load(inputs_path(name)))

    def load(self) -> float:
        start = time.perf_counter()
        self.session = self.runtime.InferenceSession(str(model_path(self.name)), self.options)
        return time.perf_counter() - start

    def first_call(self, results: str) -> float:
        start = time.perf_counter()
        arrays = self.session.run(None, self.feeds)
        seconds = time.perf_counter() - start
        np.savez(results, *arrays)
        return seconds

    def burst(self) -> float:
        names = {"session": self.session, "feeds": self.feeds}
        return time_burst(timeit.Timer("session.run(None, feeds)", globals=names))

    def peak_bytes(self) -> float:
        return peak_bytes()


if __name__ == "__main__":
    answer_requests(Contestant(*sys.argv[1:]))
