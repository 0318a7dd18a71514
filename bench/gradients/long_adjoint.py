"""The adjoint of a long time loop under a tape budget: its time, its memory and its bits."""

import statistics
from dataclasses import dataclass, field

from report import cell, print_line
from worker import WorkerDied

from .cases import LONG, SHORT, SHORT_UNBOUNDED, Case
from .field import FORWARD, GRADIENT, Field

CALLS = 3


@dataclass
class LongAdjoint:
    """The inner dictionaries are by contestant."""

    seconds: dict[int, dict[str, float]] = field(default_factory=dict)  # by threads first
    peak_bytes: dict[str, float] = field(default_factory=dict)
    fault: str = ""

    def cost(self, threads: int) -> float | None:
        seconds = self.seconds.get(threads)
        return seconds[GRADIENT] / seconds[FORWARD] if seconds else None


def bits_of(case: Case, threads: int, place: Field) -> dict[str, bytes]:
    with place.start(case, GRADIENT, threads) as worker:
        return {name: array.tobytes() for name, array in place.first_results(worker).items()}


def time(row: LongAdjoint, threads: int, place: Field) -> None:
    with place.start(LONG, FORWARD, threads) as one, place.start(LONG, GRADIENT, threads) as other:
        workers = {FORWARD: one, GRADIENT: other}
        for worker in workers.values():
            worker.ask("peak_bytes")  # so that neither still compiles while the other is timed
        turns = [{name: w.ask("call") for name, w in workers.items()} for _ in range(CALLS)]
        row.seconds[threads] = {k: statistics.median(turn[k] for turn in turns) for k in workers}
        row.peak_bytes = {name: worker.ask("peak_bytes") for name, worker in workers.items()}


def measure(threads: list[int], place: Field) -> LongAdjoint:
    """Without a budget the long run would take 21 GB, so bits are compared on a short one."""
    row = LongAdjoint()
    try:
        if bits_of(SHORT, max(threads), place) != bits_of(SHORT_UNBOUNDED, max(threads), place):
            row.fault = "checkpoints change the bits"
        for count in threads:
            time(row, count, place)
    except WorkerDied as death:
        row.fault = str(death)
    return row


def print_row(row: LongAdjoint, threads: list[int]) -> None:
    def cells(figures: dict[str, float], scale: float) -> list[str]:
        return [cell(scale * figures.get(name, 0)) for name in (FORWARD, GRADIENT)]

    print("\nSeconds for 10,000 steps on a 512 by 512 grid, with a tape budget of 256 MiB,")
    print("and the peak memory of each whole process.\n")
    titles = "".join(f"  |{f'threads: {n}':>27}" for n in threads)
    print(" " * 31 + titles + f"  |{'peak, MiB':>18}")
    print_line("", "", [*[[FORWARD, GRADIENT, "cost"]] * len(threads), [FORWARD, GRADIENT]])
    groups = [[*cells(row.seconds.get(n, {}), 1), cell(row.cost(n), "x")] for n in threads]
    print_line("long_adjoint", "", [*groups, cells(row.peak_bytes, 2**-20)])
    print(f"    {row.fault or '300 steps in 32 MiB give the bits that they give without a budget'}")
