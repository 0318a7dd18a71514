"""Times networks beside hand-written loops under gcc -O3 -march=native, and beside RTE-RRTMGP.

Each contestant has a process of its own, and is called there on arrays that already exist. They
take turns in short bursts, and each one's results are checked against those of the loops.
"""

import math
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from builds import NATIVE, Command, Contestant, run
from report import Report, cell, print_line
from suite import Array
from worker import Worker, WorkerDied, take_turns

from . import memory
from .cases import GAS_OPTICS, HERE, JOBS, PUBLISHED, RELAYS, RTE_LIBRARY, SIGNAL_CHAIN, Job

PEERS = LOOPS, RTE = Contestant("gcc", 1), Contestant("rte", 1)
STREAMED = {"relay": (RELAYS[1], np.int32), "signal_chain": (SIGNAL_CHAIN, np.float32)}

# Relative to each element. A float's place between two nodes of a table is only so exact.
TOLERANCE = 1e-3


@dataclass
class Row:
    job: Job
    nanoseconds: dict[Contestant, float] = field(default_factory=dict)  # for one of the job's units
    faults: dict[Contestant, str] = field(default_factory=dict)

    def speedup(self, contestant: Contestant, peer: Contestant) -> float | None:
        own, other = self.nanoseconds.get(contestant), self.nanoseconds.get(peer)
        return other / own if own and other else None


def agrees(want: Array, got: Array) -> bool:
    tolerance = TOLERANCE if want.dtype.kind == "f" else 0
    return want.shape == got.shape and np.allclose(got, want, tolerance, 0)


class Race:
    """For one job. The folder holds its data, and each contestant's library and results."""

    def __init__(self, job: Job, firth: Path, folder: Path) -> None:
        self.row, self.job, self.firth, self.folder = Row(job), job, firth, folder
        for name, array in job.make_data().items():
            np.save(folder / f"{name}.npy", array)

    def commands(self) -> dict[str, Command]:
        """Without their outputs. The loops get the inlining that they would have in a program."""
        commands: dict[str, Command] = {
            LOOPS.name: ("gcc", *NATIVE, "-fno-semantic-interposition", str(self.job.loops), "-lm")
        }
        for build in self.job.builds:
            tables = ("--inputs", str(self.folder)) if self.job is GAS_OPTICS else ()
            words = *map(str, build.sources), *build.options, *tables, "--name", "network"
            commands[build.name] = (str(self.firth), "build", *words)
        return commands

    def build(self, threads: list[int]) -> list[Contestant]:
        built = []
        for name, command in self.commands().items():
            done = run((*command, "-o", str(self.folder / f"{name}.so")))
            if done.returncode:
                self.row.faults[Contestant(name, 1)] = (
                    f"does not build: {done.stderr.strip()[:500]}"
                )
            else:
                built += [LOOPS] if name == LOOPS.name else [Contestant(name, n) for n in threads]
        return built + [RTE] * (self.job is GAS_OPTICS and RTE_LIBRARY.is_file())

    def start(self, who: Contestant) -> closing[Worker]:
        arguments = "-m", "networks.contestant", self.job.name, who.name, str(self.folder)
        return closing(Worker(who.threads, *arguments, PYTHONPATH=str(HERE.parent)))

    def is_right(self, who: Contestant, worker: Worker) -> bool:
        results = self.folder / ("want.npz" if who == LOOPS else "got.npz")
        try:
            worker.ask("first_call", str(results))
            with np.load(self.folder / "want.npz") as want, np.load(results) as got:
                if not all(agrees(want[name], got[name]) for name in want):
                    self.row.faults[who] = "wrong results"
        except WorkerDied as death:
            self.row.faults[who] = str(death)
        return who not in self.row.faults

    def run(self, threads: list[int]) -> Row:
        workers = {}
        with ExitStack() as stack:
            for who in self.build(threads):
                if LOOPS in self.row.faults:
                    return self.row
                if self.is_right(who, worker := stack.enter_context(self.start(who))):
                    workers[who] = worker
            units = math.prod(self.job.result_shape)
            self.row.nanoseconds = {who: 1e9 * s / units for who, s in take_turns(workers).items()}
        return self.row


def print_heading(threads: list[int]) -> None:
    print("\nNanoseconds for each unit, millions a second, and Firth's speed-up over plain loops")
    print("under gcc and over RTE-RRTMGP. Both peers always have one thread.\n")
    print(" " * 31 + "".join(f"  |{f'threads: {n}':>36}" for n in threads))
    print_line("network", "gcc ns", [["firth ns", "M/s", "gcc", "rte"]] * len(threads))


def print_row(row: Row, threads: list[int]) -> None:
    def cells(who: Contestant) -> list[str]:
        time = row.nanoseconds.get(who)
        rate = f"{1e3 / time:.0f}" if time else "-"
        return [cell(time), rate, *(cell(row.speedup(who, peer), "x") for peer in PEERS)]

    for build in row.job.builds:
        groups = [cells(Contestant(build.name, n)) for n in threads]
        print_line(build.name, cell(row.nanoseconds.get(LOOPS)), groups)
    peer = f"; RTE-RRTMGP takes {row.nanoseconds[RTE]:.2f} ns" if RTE in row.nanoseconds else ""
    print(f"    for each {row.job.unit}{peer}")
    for contestant, fault in row.faults.items():
        print(f"    {contestant}: {fault}")


def omissions(names: list[str]) -> dict[str, str]:
    reasons = {}
    if GAS_OPTICS.name in names and not PUBLISHED.is_dir():
        reasons["taumol"] = "../shared/rrtmgp is absent"
    if GAS_OPTICS.name in names and not RTE_LIBRARY.is_file():
        reasons["rte"] = "./dev bench needs micromamba to install it in build/rte"
    if not memory.TIME:
        reasons["memory"] = "GNU time is not installed"
    return reasons


def figures_of(row: Row) -> dict[str, object]:
    return {
        "unit": row.job.unit,
        "nanoseconds": {str(who): time for who, time in row.nanoseconds.items()},
        "speedups": {
            str(who): {peer.name: row.speedup(who, peer) for peer in PEERS}
            for who in row.nanoseconds
            if who not in PEERS
        },
        "faults": {str(who): fault for who, fault in row.faults.items()},
    }


def race_networks(names: list[str], threads: list[int], firth: Path, quiet: bool) -> Report:
    rows, skipped = [], omissions(names)
    if not quiet:
        print_heading(threads)
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(Race(JOBS[name], firth, Path(folder)).run(threads))
        if not quiet:
            print_row(rows[-1], threads)
    sound = [row.job.name for row in rows if not row.faults and memory.TIME]
    peaks = {b.name: memory.measure(firth, b, t) for k, (b, t) in STREAMED.items() if k in sound}
    if not quiet:
        if peaks:
            memory.print_peaks(peaks)
        for name, reason in skipped.items():
            print(f"{name} skipped: {reason}")
    figures: dict[str, object] = {
        "networks": {row.job.name: figures_of(row) for row in rows},
        "networks_peak_bytes": peaks,
        "networks_skipped": skipped,
    }
    return Report(figures, any(row.faults for row in rows))
