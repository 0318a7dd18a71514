"""Times Firth beside ONNX Runtime, and checks its results against ONNX Runtime's on the same file.

Each runtime has a fresh process for each model and thread count. They take turns in short bursts,
and a time is the median of 5 to 15 of those. It covers all of `session.run`, called from Python.
"""

import math
import statistics
import tempfile
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from report import Report, cell, print_line
from suite import Array
from worker import Worker, WorkerDied, take_turns

from .catalogue import LARGE

RUNTIMES = FIRTH, PEER = "firth", "onnxruntime"

# Relative to a result's largest element: room for sums in another order, and for Winograd.
TOLERANCE = 1e-4


@dataclass
class Row:
    """The dictionaries are by runtime."""

    name: str
    seconds: dict[int, dict[str, float]] = field(default_factory=dict)  # by threads first
    cold_seconds: float = 0  # with an empty cache, up to the first results
    load_seconds: dict[str, float] = field(default_factory=dict)
    peak_bytes: dict[str, float] = field(default_factory=dict)
    error: float = 0
    fault: str = ""

    def speedup(self, threads: int) -> float | None:
        seconds = self.seconds.get(threads)
        return seconds[PEER] / seconds[FIRTH] if seconds and not self.fault else None


def error_of(want: Array, got: Array) -> float:
    if (want.dtype, want.shape) != (got.dtype, got.shape) or not np.isfinite(got).all():
        return math.inf
    return float(np.abs(got - want).max() / np.abs(want).max())


class Race:
    """For one model. The folder holds Firth's cache and each runtime's results."""

    def __init__(self, row: Row, firth: Path, folder: Path) -> None:
        self.row, self.folder = row, folder
        self.search_path = f"{Path(__file__).parents[1]}:{firth.parent / 'python'}"

    def start(self, runtime: str, threads: int) -> closing[Worker]:
        arguments = "-m", "models.contestant", runtime, self.row.name, str(threads)
        cache = str(self.folder / "cache")
        return closing(Worker(threads, *arguments, PYTHONPATH=self.search_path, FIRTH_CACHE=cache))

    def results(self, runtime: str) -> str:
        return str(self.folder / f"{runtime}.npz")

    def compile(self, threads: int) -> None:
        with self.start(FIRTH, threads) as worker:
            seconds = worker.ask("load")
            self.row.cold_seconds = seconds + worker.ask("first_call", self.results(FIRTH))

    def load(self, workers: dict[str, Worker]) -> None:
        """Keeps the quickest load, since the first may have had to read the disk."""
        loads = self.row.load_seconds
        for runtime, worker in workers.items():
            loads[runtime] = min(worker.ask("load"), loads.get(runtime, math.inf))
            worker.ask("first_call", self.results(runtime))

    def check(self) -> None:
        with np.load(self.results(PEER)) as want, np.load(self.results(FIRTH)) as got:
            self.row.error = max(self.row.error, *(error_of(want[k], got[k]) for k in want))
        if self.row.error > TOLERANCE:
            self.row.fault = "wrong results"

    def time(self, threads: int) -> None:
        with ExitStack() as stack:
            workers = {r: stack.enter_context(self.start(r, threads)) for r in RUNTIMES}
            for worker in workers.values():
                worker.ask("peak_bytes")  # so that neither still imports while the other loads
            self.load(workers)
            self.check()
            self.row.seconds[threads] = take_turns(workers)
            self.row.peak_bytes = {r: worker.ask("peak_bytes") for r, worker in workers.items()}


def measure(name: str, threads: list[int], firth: Path) -> Row:
    row = Row(name)
    with tempfile.TemporaryDirectory() as folder:
        race = Race(row, firth, Path(folder))
        try:
            race.compile(max(threads))
            for count in threads:
                race.time(count)
        except WorkerDied as death:
            row.fault = str(death)
    return row


def mean_speedup(rows: list[Row], threads: int) -> float | None:
    """Only if all the large models have run."""
    speedups = [s for row in rows if row.name in LARGE and (s := row.speedup(threads))]
    return statistics.geometric_mean(speedups) if len(speedups) == len(LARGE) else None


def both(figures: dict[str, float], scale: float) -> list[str]:
    return [f"{scale * figures[runtime]:.4g}" if figures else "-" for runtime in RUNTIMES]


def print_heading(threads: list[int]) -> None:
    print("\nMilliseconds, and Firth's speed-up over ONNX Runtime.\n")
    print(" " * 31 + "".join(f"  |{f'threads: {n}':>27}" for n in threads))
    print_line("model", "error", [["firth ms", "peer ms", "speed-up"]] * len(threads))


def print_row(row: Row, threads: list[int]) -> None:
    groups = [[*both(row.seconds.get(n, {}), 1e3), cell(row.speedup(n), "x")] for n in threads]
    print_line(row.name, f"{row.error:.0e}" if row.seconds else "-", groups)
    if row.fault:
        print(f"    {row.fault}")


def print_summary(rows: list[Row], threads: list[int]) -> None:
    means = [["", "", cell(mean_speedup(rows, n), "x")] for n in threads]
    print_line("geometric mean, large", "", means)
    print("\nCompiling, and then loading from the cache and running in a new process.\n")
    print(" " * 31 + "".join(f"  |{title:>27}" for title in ("load, ms", "peak memory, MB")))
    print_line("model", "cold s", [["firth", "peer", "ratio"]] * 2)
    for row in rows:
        groups = [
            [*both(figures, scale), cell(figures[FIRTH] / figures[PEER])]
            for figures, scale in ((row.load_seconds, 1e3), (row.peak_bytes, 1e-6))
            if len(figures) == len(RUNTIMES)
        ]
        print_line(row.name, cell(row.cold_seconds), groups)


def race_models(names: list[str], threads: list[int], firth: Path, quiet: bool) -> Report:
    rows = []
    if not quiet:
        print_heading(threads)
    for name in names:
        rows.append(measure(name, threads, firth))
        if not quiet:
            print_row(rows[-1], threads)
    if not quiet:
        print_summary(rows, threads)
    figures: dict[str, object] = {
        "models": {
            r.name: asdict(r) | {"speedups": {n: r.speedup(n) for n in threads}} for r in rows
        },
        "large_models_geometric_mean": {n: mean_speedup(rows, n) for n in threads},
    }
    return Report(figures, any(row.fault for row in rows))
