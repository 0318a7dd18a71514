"""Times the parsing of numeric CSV beside pandas.read_csv. Both run on one thread, in turns."""

import importlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from report import cell, print_line

TURNS = 7

# The shape, the range of the numbers, and how they are written.
TABLES = {
    "six places": ((100_000, 20), (-10, 10), "%.6f"),
    "17 digits": ((50_000, 20), (-10, 10), "%.17g"),
    "exponents": ((50_000, 20), (0, 1e-20), "%.18e"),
    "two columns": ((700_000, 2), (-10, 10), "%.3f"),
    "pixels": ((5_000, 784), (0, 256), "%d"),
}

Figures = dict[str, float]


def write_table(name: str, path: Path) -> None:
    shape, limits, form = TABLES[name]
    numbers = np.random.default_rng(0).uniform(*limits, shape)
    header = ",".join(f"c{column}" for column in range(shape[1]))
    np.savetxt(path, numbers, form, delimiter=",", header=header, comments="")


def seconds_of(parse: Callable[[], object]) -> float:
    start = time.perf_counter()
    parse()
    return time.perf_counter() - start


def time_parsing(firth: Path) -> dict[str, Figures]:
    """Megabytes a second."""
    sys.path.insert(0, str(firth.parent / "python"))
    frame, read_csv = (
        importlib.import_module("firth").Frame,
        importlib.import_module("pandas").read_csv,
    )
    speeds = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        parsers = {"firth": partial(frame, x=path), "pandas": partial(read_csv, path)}
        for name in TABLES:
            write_table(name, path)
            if not np.array_equal(
                frame(x=path).read()["x"], np.loadtxt(path, delimiter=",", skiprows=1)
            ):
                raise RuntimeError(f"the table of {name} is misread")
            turns = [[seconds_of(parse) for parse in parsers.values()] for _ in range(TURNS)]
            speeds[name] = {
                who: path.stat().st_size / 1e6 / statistics.median(times)
                for who, times in zip(parsers, zip(*turns, strict=True), strict=True)
            }
    return speeds


def print_parsing(speeds: dict[str, Figures]) -> None:
    print("\nMegabytes of CSV parsed in a second.\n")
    print_line("table", "Firth", [["pandas", "speed-up"]])
    for name, row in speeds.items():
        peer = [f"{row['pandas']:.0f}", cell(row["firth"] / row["pandas"], "x")]
        print_line(name, f"{row['firth']:.0f}", [peer])
