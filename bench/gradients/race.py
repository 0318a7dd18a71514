"""Times Firth's value and gradient beside its ordinary build, and beside jitted JAX or PyTorch.

Each contestant has a fresh process for each case and thread count, and is called from Python. They
take turns in short bursts, and Firth's value and gradients are checked against the peer's.
"""

import statistics
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path

from models.race import error_of
from report import Report, cell, print_line
from worker import Worker, WorkerDied, take_turns

from . import long_adjoint
from .cases import FUNCTIONS, LONG_ADJOINT, MODELS, Case
from .field import FORWARD, GRADIENT, Field

PEER = "peer"
TABLES = {"function": (FUNCTIONS, "jitted JAX"), "model": (MODELS, "PyTorch")}

# Relative to an array's largest element: room for sums of thousands of terms in another order.
TOLERANCES = {"float32": 1e-4, "float64": 1e-10}


@dataclass
class Row:
    name: str
    seconds: dict[int, dict[str, float]] = field(default_factory=dict)  # by threads and contestant
    error: float = 0
    fault: str = ""

    def ratios(self, threads: int) -> dict[str, float]:
        seconds = self.seconds.get(threads)
        if not seconds or self.fault:
            return {}
        own = seconds[GRADIENT]
        return {"cost": own / seconds[FORWARD], "speedup": seconds[PEER] / own}


def check(row: Row, workers: dict[str, Worker], place: Field) -> None:
    results = {name: place.first_results(worker) for name, worker in workers.items()}
    pairs = [(FORWARD, "value"), *((GRADIENT, name) for name in results[PEER])]
    for who, name in pairs:
        want = results[PEER][name]
        error = error_of(want, results[who][name])
        row.error = max(row.error, error)
        if not error <= TOLERANCES[want.dtype.name]:
            row.fault = f"{who}: wrong {name}"


def measure(case: Case, threads: list[int], place: Field) -> Row:
    row, names = Row(case.name), {FORWARD: FORWARD, GRADIENT: GRADIENT, PEER: case.peer}
    try:
        for n in threads:
            with ExitStack() as stack:
                workers = {k: stack.enter_context(place.start(case, names[k], n)) for k in names}
                check(row, workers, place)
                row.seconds[n] = take_turns(workers)
    except WorkerDied as death:
        row.fault = str(death)
    return row


def mean_ratios(rows: list[Row], threads: int) -> dict[str, float]:
    """None, unless every row has its own."""
    ratios = [row.ratios(threads) for row in rows]
    if not all(ratios):
        return {}
    return {name: statistics.geometric_mean(each[name] for each in ratios) for name in ratios[0]}


def cells(seconds: dict[str, float], ratios: dict[str, float]) -> list[str]:
    times = [cell(1e3 * seconds[k]) if seconds else "" for k in (FORWARD, GRADIENT, PEER)]
    return [*times, cell(ratios.get("cost"), "x"), cell(ratios.get("speedup"), "x")]


def print_heading(kind: str, peer: str, threads: list[int]) -> None:
    print("\nMilliseconds for Firth's ordinary build, for its value and gradient, and for those")
    print(f"of {peer}. The cost is the second over the first.\n")
    print(" " * 31 + "".join(f"  |{f'threads: {n}':>45}" for n in threads))
    print_line(kind, "error", [[FORWARD, GRADIENT, PEER, "cost", "speed-up"]] * len(threads))


def print_row(row: Row, threads: list[int]) -> None:
    groups = [cells(row.seconds.get(n, {}), row.ratios(n)) for n in threads]
    print_line(row.name, f"{row.error:.0e}" if row.seconds else "-", groups)
    if row.fault:
        print(f"    {row.fault}")


def race_table(
    kind: str, names: list[str], threads: list[int], place: Field, quiet: bool
) -> Report:
    rows, (cases, peer) = [], TABLES[kind]
    if not quiet:
        print_heading(kind, peer, threads)
    for case in (case for case in cases if case.name in names):
        rows.append(measure(case, threads, place))
        if not quiet:
            print_row(rows[-1], threads)
    means = {n: mean_ratios(rows, n) for n in threads}
    if not quiet:
        print_line("geometric mean", "", [cells({}, means[n]) for n in threads])
    each = {row.name: asdict(row) | {"ratios": {n: row.ratios(n) for n in threads}} for row in rows}
    figures = {f"{kind}_gradients": each, f"{kind}_gradients_geometric_mean": means}
    return Report(dict(figures), any(row.fault for row in rows))


def race_long_adjoint(threads: list[int], place: Field, quiet: bool) -> Report:
    row = long_adjoint.measure(threads, place)
    if not quiet:
        long_adjoint.print_row(row, threads)
    costs = {"costs": {n: row.cost(n) for n in threads}}
    return Report({LONG_ADJOINT: asdict(row) | costs}, bool(row.fault))


def race_gradients(names: list[str], threads: list[int], firth: Path, quiet: bool) -> list[Report]:
    kinds = [kind for kind, (cases, _) in TABLES.items() if any(c.name in names for c in cases)]
    with tempfile.TemporaryDirectory() as folder:
        place = Field(firth, Path(folder))
        reports = [race_table(kind, names, threads, place, quiet) for kind in kinds]
        if LONG_ADJOINT in names:
            reports.append(race_long_adjoint(threads, place, quiet))
    return reports
