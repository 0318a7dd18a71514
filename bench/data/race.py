"""Times a frame's shuffled batches beside PyTorch's DataLoader, and how well prefetch hides a slow
source. All run on one thread, but for the prefetch."""

import statistics
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from builds import HERE
from gradients.cases import TORCH_PYTHON
from report import Report, cell, print_line
from worker import Worker, take_turns

from .contestant import BATCH
from .parsing import print_parsing, time_parsing

NAME = "data"
SHAPES = {"images": (60_000, 784), "table": (200_000, 16)}
RUNS_IN_C = 5

Figures = dict[str, float]


def time_in_c(firth: Path, *words: object) -> list[float]:
    command = [str(word) for word in (firth.with_name("bench_frames"), *words)]
    runs = [subprocess.check_output(command).split() for _ in range(RUNS_IN_C)]
    return [statistics.median(map(float, times)) for times in zip(*runs, strict=True)]


def time_batches(firth: Path, rows: int, width: int) -> Figures:
    """Rows a second."""
    path, workers = f"{HERE}:{firth.parent / 'python'}", {}
    with ExitStack() as stack:
        for who in ("loader", "sampler", "firth"):
            python = sys.executable if who == "firth" else str(TORCH_PYTHON)
            arguments = "-m", "data.contestant", who, str(rows), str(width)
            worker = Worker(1, *arguments, python=python, PYTHONPATH=path)
            workers[who] = stack.enter_context(closing(worker))
            if not worker.ask("is_right"):
                raise RuntimeError(f"{who} does not shuffle all of the rows")
        seconds = take_turns(workers) | {"firth_c": time_in_c(firth, "gather", rows, width)[0]}
    return {who: rows / time for who, time in seconds.items()}


def print_figures(speeds: dict[str, Figures], overlap: Figures) -> None:
    print(f"\nMillions of shuffled rows a second, in batches of {BATCH}. The peers are PyTorch's")
    print("DataLoader, and the same with a BatchSampler. The speed-ups are those of Python.\n")
    print_line("batches", "C", [["Python"], ["loader", "speed-up"], ["sampler", "speed-up"]])
    for name, row in speeds.items():
        peers = [
            [cell(row[peer] / 1e6), cell(row["firth"] / row[peer], "x")]
            for peer in ("loader", "sampler")
        ]
        print_line(name, cell(row["firth_c"] / 1e6), [[cell(row["firth"] / 1e6)], *peers])
    print("\nMilliseconds for an epoch whose source is as slow as its steps.\n")
    for name, seconds in overlap.items():
        print_line(name, f"{1e3 * seconds:.0f}", [[f"{seconds / overlap['steps alone'] - 1:+.0%}"]])


def race_data(firth: Path, quiet: bool) -> Report:
    speeds = {name: time_batches(firth, *shape) for name, shape in SHAPES.items()}
    ways = "steps alone", "without prefetch", "with prefetch"
    overlap = dict(zip(ways, time_in_c(firth, "overlap"), strict=True))
    parsing = time_parsing(firth)
    if not quiet:
        print_figures(speeds, overlap)
        print_parsing(parsing)
    figures = {"rows_a_second": speeds, "overlap_seconds": overlap, "csv_mb_a_second": parsing}
    return Report({NAME: figures}, has_failed=False)
