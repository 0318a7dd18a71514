"""One contestant in one case, as a worker. Each request names a method of Contestant."""

import importlib
import os
import sys
import timeit
from typing import Any

import numpy as np
from worker import answer_requests, peak_bytes, time_burst

from .cases import CASES, Arrays, Case


class Forward:
    """Firth's ordinary build. A model keeps its weights as constants."""

    def __init__(self, case: Case, threads: int) -> None:
        problem = case.problem()
        options = self.options(case, list(problem.varied))
        self.function = importlib.import_module("firth").compile(
            case.source, threads=threads, **options
        )
        names = {port.name for port in self.function.inputs}
        self.feeds = {k: a for k, a in (problem.varied | problem.fixed).items() if k in names}

    def options(self, case: Case, varied: list[str]) -> dict[str, object]:
        return {}

    def run(self) -> Any:
        return self.function(**self.feeds)

    def results(self) -> Arrays:
        return {"value": self.run()}


class Gradient(Forward):
    def options(self, case: Case, varied: list[str]) -> dict[str, object]:
        return {"vjp": varied, "tape_budget": case.tape_budget}

    def results(self) -> Arrays:
        names = "value", *(port.name for port in self.function.results[1:])
        return dict(zip(names, self.run(), strict=True))


def entrant(case: Case, name: str, threads: int) -> Any:
    if name == "jax":  # XLA starts a thread for each processor that it may use
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    if name == case.peer:
        return importlib.import_module(f"gradients.in_{name}").Gradient(case)
    return {"forward": Forward, "gradient": Gradient}[name](case, threads)


class Contestant:
    def __init__(self, case: str, name: str, threads: str) -> None:
        self.entrant = entrant(CASES[case], name, int(threads))
        self.timer = timeit.Timer(self.entrant.run)

    def first_call(self, results: str) -> float:
        start = timeit.default_timer()
        arrays = self.entrant.results()
        seconds = timeit.default_timer() - start
        np.savez(results, **arrays)
        return seconds

    def burst(self) -> float:
        return time_burst(self.timer)

    def call(self) -> float:
        return self.timer.timeit(1)

    def peak_bytes(self) -> float:
        return peak_bytes()


if __name__ == "__main__":
    answer_requests(Contestant(*sys.argv[1:]))
