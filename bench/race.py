"""Times Firth beside gcc -O3 -march=native, Polly and OpenBLAS.

The contestants take turns on the same inputs, and each one's results are checked against gcc's.
A time is the median of up to 15 calls; a call that takes over half a second is timed once.
"""

import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from builds import Contestant, Toolchains
from report import Report, cell, print_line
from suite import Array, Kernel
from worker import KernelWorker, WorkerDied

GCC = Contestant("gcc", 1)
PEERS = ("gcc", "polly", "openblas")
LEAST_CALLS, MOST_CALLS = 3, 15
SECONDS_EACH, SLOW_CALL = 0.3, 0.5

# Relative to an array's largest element: room for sums of thousands of terms in another order.
TOLERANCES = {"float32": 1e-4, "float64": 1e-10}


@dataclass
class Row:
    kernel: Kernel
    seconds: dict[Contestant, float] = field(default_factory=dict)
    faults: dict[Contestant, str] = field(default_factory=dict)

    def speedup(self, peer: str, threads: int) -> float | None:
        firth = self.seconds.get(Contestant("firth", threads))
        other = self.seconds.get(GCC if peer == "gcc" else Contestant(peer, threads))
        return other / firth if firth and other else None


def agrees(want: Array, got: Array, stray_share: float) -> bool:
    if want.dtype.kind != "f":
        return bool(np.mean(want != got) <= stray_share)
    return bool(np.abs(got - want).max() <= TOLERANCES[want.dtype.name] * np.abs(want).max())


def wants_more(samples: list[float]) -> bool:
    if samples and samples[0] > SLOW_CALL:
        return False
    return len(samples) < (MOST_CALLS if sum(samples) < SECONDS_EACH else LEAST_CALLS)


class Race:
    def __init__(self, toolchains: Toolchains, kernels: list[Kernel], threads: list[int]) -> None:
        names = [name for name in ("firth", *PEERS[1:]) if name not in toolchains.skipped]
        self.toolchains = toolchains
        self.contestants = [GCC, *(Contestant(name, n) for n in threads for name in names)]
        self.workers: dict[Contestant, KernelWorker] = {}
        commands = {toolchains.command(c, k) for k in kernels for c in self.entrants(k)}
        with ThreadPoolExecutor(max(threads)) as pool:
            built = pool.map(toolchains.build, range(len(commands)), commands)
            self.libraries = dict(zip(commands, built, strict=True))

    def entrants(self, kernel: Kernel) -> list[Contestant]:
        return [c for c in self.contestants if c.name != "openblas" or kernel.openblas]

    def first_call(self, contestant: Contestant, row: Row) -> float | None:
        """Checks the results. A fault goes in the row."""
        kernel, folder = row.kernel, self.toolchains.folder
        library = self.libraries[self.toolchains.command(contestant, kernel)]
        if isinstance(library, str):
            row.faults[contestant] = library
            return None
        if contestant not in self.workers:
            self.workers[contestant] = KernelWorker(contestant.threads)
        function = kernel.openblas if contestant.name == "openblas" else kernel.function
        results = folder / ("want.npz" if contestant == GCC else "got.npz")
        seconds = self.workers[contestant].start(kernel.name, library, function, results)
        with np.load(folder / "want.npz") as want, np.load(results) as got:
            if all(agrees(want[name], got[name], kernel.stray_share) for name in want):
                return seconds
        row.faults[contestant] = "wrong results"
        return None

    def take_turn(self, who: Contestant, row: Row, samples: dict[Contestant, list[float]]) -> None:
        try:
            if who in samples:
                samples[who].append(self.workers[who].time())
            elif seconds := self.first_call(who, row):
                samples[who] = [seconds] if seconds > SLOW_CALL else []
        except WorkerDied as death:
            row.faults[who] = str(death)
            del self.workers[who]
            samples.pop(who, None)

    def run(self, kernel: Kernel) -> Row:
        row = Row(kernel)
        samples: dict[Contestant, list[float]] = {}
        waiting = self.entrants(kernel)
        while waiting:
            for contestant in waiting:
                if GCC not in row.faults:
                    self.take_turn(contestant, row, samples)
            waiting = [c for c in samples if wants_more(samples[c]) and GCC not in row.faults]
        row.seconds = {c: statistics.median(times) for c, times in samples.items() if times}
        return row

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()


def mean_speedup(rows: list[Row], peer: str, threads: int) -> float | None:
    speedups = [speedup for row in rows if (speedup := row.speedup(peer, threads))]
    return statistics.geometric_mean(speedups) if speedups else None


def print_heading(threads: list[int]) -> None:
    print("Milliseconds, and Firth's speed-up over each peer. gcc always has one thread.\n")
    print(" " * 31 + "".join(f"  |{f'threads: {n}':>36}" for n in threads))
    print_line("kernel", "gcc ms", [["firth ms", *PEERS]] * len(threads))


def print_row(row: Row, threads: list[int]) -> None:
    def milliseconds(contestant: Contestant) -> str:
        return cell(1000 * row.seconds.get(contestant, 0))

    groups = [
        [milliseconds(Contestant("firth", n)), *(cell(row.speedup(p, n), "x") for p in PEERS)]
        for n in threads
    ]
    print_line(row.kernel.name, milliseconds(GCC), groups)
    for contestant, fault in row.faults.items():
        print(f"    {contestant}: {fault}")


def groups_of(rows: list[Row]) -> dict[str, list[Row]]:
    """The twelve matrix products would swamp a single mean."""
    products = [row for row in rows if row.kernel.file == "matmul"]
    others = [row for row in rows if row.kernel.file != "matmul"]
    return {name: group for name, group in (("matmul", products), ("others", others)) if group}


def print_summary(rows: list[Row], threads: list[int], skipped: dict[str, str]) -> None:
    print()
    for name, group in groups_of(rows).items():
        means = [["", *(cell(mean_speedup(group, p, n), "x") for p in PEERS)] for n in threads]
        print_line(f"geometric mean, {name}", "", means)
    for name, reason in skipped.items():
        print(f"{name} skipped: {reason}")


def figures(rows: list[Row], threads: list[int], skipped: dict[str, str]) -> dict[str, object]:
    kernels = {
        row.kernel.name: {
            "seconds": {str(contestant): time for contestant, time in row.seconds.items()},
            "speedups": {n: {peer: row.speedup(peer, n) for peer in PEERS} for n in threads},
            "faults": {str(contestant): fault for contestant, fault in row.faults.items()},
        }
        for row in rows
    }
    means = {
        name: {n: {peer: mean_speedup(group, peer, n) for peer in PEERS} for n in threads}
        for name, group in groups_of(rows).items()
    }
    return {"kernels": kernels, "geometric_means": means, "skipped": skipped}


def race_kernels(kernels: list[Kernel], threads: list[int], firth: Path, quiet: bool) -> Report:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        toolchains = Toolchains(firth, Path(folder))
        race = Race(toolchains, kernels, threads)
        if not quiet:
            print_heading(threads)
        try:
            for kernel in kernels:
                rows.append(race.run(kernel))
                if not quiet:
                    print_row(rows[-1], threads)
        finally:
            race.close()
    if not quiet:
        print_summary(rows, threads, toolchains.skipped)
    has_failed = any(who.name in ("firth", "gcc") for row in rows for who in row.faults)
    return Report(figures(rows, threads, toolchains.skipped), has_failed)
