"""Times `firth train` beside PyTorch and JAX, from the same first weights.

Each has a fresh process for each case and thread count, and they take turns at one shuffled epoch.
The losses of their first steps, on the same rows, are compared with PyTorch's.
"""

import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from builds import HERE
from gradients.cases import TORCH_PYTHON
from models.race import error_of
from report import Report, cell, print_line
from worker import Worker, WorkerDied, take_turns

from .cases import BATCH, CASES, EPOCHS, FOLLOWED_STEPS, Case

NAME = "training"
CONTESTANTS = "firth", "torch", "jax"

# Adam's first steps have the same length for the smallest gradients, which magnifies rounding.
TOLERANCE = 1e-3


@dataclass
class Row:
    name: str
    speeds: dict[int, dict[str, float]] = field(default_factory=dict)  # by threads and contestant
    accuracies: dict[str, float] = field(default_factory=dict)
    error: float = 0
    fault: str = ""

    def speedup(self, threads: int) -> float | None:
        speeds = self.speeds.get(threads)
        return speeds["firth"] / max(speeds["torch"], speeds["jax"]) if speeds else None


def start(name: str, case: Case, threads: int, firth: Path, folder: Path) -> Worker:
    arguments = "-m", "training.contestant", name, case.name, str(folder), str(threads)
    python = str(TORCH_PYTHON) if name == "torch" else sys.executable
    environment = {"PYTHONPATH": str(HERE), "FIRTH": str(firth), "FIRTH_CACHE": f"{folder}/cache"}
    return Worker(threads, *arguments, python=python, **environment)


def measure_on(row: Row, threads: int, is_scored: bool, firth: Path, folder: Path) -> None:
    case, workers, losses = CASES[row.name], {}, {}
    with ExitStack() as stack:
        for name in ("torch", "jax", "firth"):  # the first exports the model
            workers[name] = stack.enter_context(closing(start(name, case, threads, firth, folder)))
            workers[name].ask("follow", str(folder / "losses.npy"))
            losses[name] = np.load(folder / "losses.npy").astype(float)
            if not error_of(losses["torch"], losses[name]) <= TOLERANCE:
                row.fault = f"{name}: its losses are not PyTorch's"
        row.error = max(row.error, error_of(losses["torch"], losses["firth"]))
        row.speeds[threads] = {k: case.timed_rows / t for k, t in take_turns(workers).items()}
        if is_scored:
            row.accuracies = {name: workers[name].ask("accuracy") for name in ("firth", "torch")}
            if row.accuracies["firth"] < case.least_accuracy:
                row.fault = f"firth: less than {case.least_accuracy:.0%} is right"


def measure(name: str, threads: list[int], firth: Path, folder: Path) -> Row:
    row = Row(name)
    try:
        for n in threads:
            measure_on(row, n, n == threads[-1], firth, folder)
    except WorkerDied as death:
        row.fault = str(death)
    return row


def print_heading(threads: list[int]) -> None:
    print(f"\nSamples a second on Fashion-MNIST, with Adam and batches of {BATCH}. The speed-up is")
    print(f"over the faster peer. The error is that of the first {FOLLOWED_STEPS} losses.\n")
    print(" " * 31 + "".join(f"  |{f'threads: {n}':>36}" for n in threads))
    print_line(NAME, "error", [[*CONTESTANTS, "speed-up"]] * len(threads))


def cells(row: Row, threads: int) -> list[str]:
    speeds = row.speeds.get(threads)
    each = [f"{speeds[name]:.0f}" if speeds else "-" for name in CONTESTANTS]
    return [*each, cell(row.speedup(threads), "x")]


def print_row(row: Row, threads: list[int]) -> None:
    print_line(
        row.name, f"{row.error:.0e}" if row.speeds else "-", [cells(row, n) for n in threads]
    )
    if row.accuracies:
        each = ", ".join(f"{name} {share:.2%}" for name, share in row.accuracies.items())
        print(f"    test images right after {EPOCHS} epochs: {each}")
    if row.fault:
        print(f"    {row.fault}")


def race_training(names: list[str], threads: list[int], firth: Path, quiet: bool) -> Report:
    rows = []
    if not quiet:
        print_heading(threads)
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            rows.append(measure(name, threads, firth, Path(folder)))
            if not quiet:
                print_row(rows[-1], threads)
    each = {r.name: asdict(r) | {"speedups": {n: r.speedup(n) for n in threads}} for r in rows}
    return Report({NAME: each}, any(row.fault for row in rows))
