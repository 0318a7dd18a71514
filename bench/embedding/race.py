"""Times two serial chains on one thread and on two, and a call that does next to nothing.

Models are called from Python beside ONNX Runtime, as in models/race.py, and all take turns.
"""

import json
import re
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from builds import HERE, run
from models import catalogue
from models.race import FIRTH, PEER, TOLERANCE, error_of
from report import Report, cell, print_line
from worker import Worker, take_turns

from . import cases

NAME = "embedding"
PACKED = "resnet50", "minilm"
ENTRIES = "firth_run", "net", "net_with"
C_TRIPS = 1_000_000

Figures = dict[str, float]


class Race:
    def __init__(self, firth: Path, folder: Path) -> None:
        self.firth, self.folder = firth, folder

    def output_of(self, *words: str | Path) -> str:
        done = run(tuple(map(str, words)))
        if done.returncode:
            raise RuntimeError(f"{words[0]} failed: {done.stderr.strip()[:500]}")
        return done.stdout

    def time_model(self, name: str, contestants: list[tuple[str, int]]) -> list[float]:
        """The last contestant is the peer."""
        places = {
            "PYTHONPATH": f"{HERE}:{self.firth.parent / 'python'}",
            "FIRTH_MODELS": str(self.folder),
        }
        workers, results = {}, []
        with ExitStack() as stack:
            for runtime, threads in contestants:
                arguments = "-m", "models.contestant", runtime, name, str(threads)
                worker = stack.enter_context(closing(Worker(threads, *arguments, **places)))
                worker.ask("load")
                worker.ask("first_call", str(self.folder / "results.npz"))
                workers[runtime, threads] = worker
                results.append(dict(np.load(self.folder / "results.npz")))
            want = results[-1]
            if any(error_of(want[key], got[key]) > TOLERANCE for got in results for key in want):
                raise RuntimeError(f"{name} gives wrong results")
            return list(take_turns(workers).values())

    def time_chains(self, name: str) -> Figures:
        cases.save_chains(name, self.folder)
        one, two, peer = self.time_model(name, [(FIRTH, 1), (FIRTH, 2), (PEER, 2)])
        return {"one": one, "two": two, "peer": peer}

    def time_chains_in_c(self) -> Figures:
        words = self.firth, "bench", HERE / "embedding/chains.c", f"n={C_TRIPS}", "--json"
        one, two = (json.loads(self.output_of(*words, "--threads", n)) for n in "12")
        timings = {"one": one["firth"], "two": two["firth"], "peer": two["cc"]}
        return {key: timing["median_seconds"] for key, timing in timings.items()}

    def time_calls(self) -> Figures:
        cases.save_trivial(self.folder)
        model, library = self.folder / "trivial.onnx", self.folder / "trivial.so"
        self.output_of(self.firth, "build", model, "-o", library)
        times = self.output_of(self.firth.with_name("bench_calls"), model, library).split()
        own, peer = self.time_model("trivial", [(FIRTH, 1), (PEER, 1)])
        in_c = dict(zip(ENTRIES, map(float, times), strict=True))
        return in_c | {"Python": 1e9 * own, "ONNX Runtime, Python": 1e9 * peer}

    def measure_arena(self, name: str) -> Figures:
        plan = self.output_of(self.firth, "show", catalogue.model_path(name), "--as", "plan")
        size, peak = re.findall(r"arena: (\d+) bytes, of which (\d+)", plan)[0]
        return {"arena": int(size), "peak": int(peak)}


def print_figures(chains: dict[str, Figures], calls: Figures, arenas: dict[str, Figures]) -> None:
    print("\nTwo serial chains, in milliseconds. The peer is ONNX Runtime, or gcc for C.\n")
    print_line("chains", "peer", [["on one", "on two", "sooner", "speed-up"]])
    for name, row in chains.items():
        times = [f"{1e3 * row[key]:.3g}" for key in ("peer", "one", "two")]
        ratios = [cell(row[key] / row["two"], "x") for key in ("one", "peer")]
        print_line(name, times[0], [[*times[1:], *ratios]])
    print("\nNanoseconds for a call that adds four numbers.\n")
    for name, time in calls.items():
        print_line(name, f"{time:.0f}", [])
    print("\nThe arena and the peak of its live bytes, for a batch of one on one thread.\n")
    print_line("model", "ratio", [["arena MB", "peak MB"]])
    for name, row in arenas.items():
        sizes = [cell(row[key] / 1e6) for key in ("arena", "peak")]
        print_line(name, cell(row["arena"] / row["peak"]), [sizes])


def race_embedding(firth: Path, quiet: bool) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        race = Race(firth, Path(folder))
        chains = {name: race.time_chains(name) for name in cases.CHAINS}
        chains["two_recurrences"] = race.time_chains_in_c()
        calls = race.time_calls()
        arenas = {name: race.measure_arena(name) for name in PACKED}
    if not quiet:
        print_figures(chains, calls, arenas)
    figures = {"chains_seconds": chains, "call_nanoseconds": calls, "arena_bytes": arenas}
    return Report({NAME: figures}, has_failed=False)
