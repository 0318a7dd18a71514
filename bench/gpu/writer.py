"""Puts units into a kit: builds each for the GPU, and stores what its CPU build computes."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from suite import Array

from .kit.calls import Call, open_library
from .kit.cases import Case, Kit, Unit, data_path
from .kit.digests import save_digest
from .kit.memory import HostMemory

ROOT = Path(__file__).resolve().parents[2]

# Of a result's largest element. Sums are grouped in other ways, and TF32 keeps ten bits.
TOLERANCES = {"float16": 2e-3, "float32": 1e-4, "float64": 1e-10}
TF32_TOLERANCE = 1e-2

Words = Sequence[str | Path]


class Refusal(Exception):
    pass


def bound_of(result: Array, unit: Unit) -> float:
    if result.dtype.kind != "f":
        return 0
    tolerance = TF32_TOLERANCE if unit.allows_tf32 else TOLERANCES[result.dtype.name]
    return tolerance * float(np.abs(result[np.isfinite(result)]).max(initial=0))


class Writer:
    def __init__(
        self, firth: Path, target: str, folder: Path, scratch: Path, is_tiny: bool
    ) -> None:
        self.firth, self.folder, self.scratch, self.is_tiny = firth, folder, scratch, is_tiny
        self.kit = Kit(target, [], {})

    def run_firth(self, *words: str | Path) -> str:
        done = subprocess.run([self.firth, *words], capture_output=True, text=True, check=False)
        if done.returncode:
            raise Refusal(done.stderr.strip())
        return done.stderr

    def store(self, case: Case, *arguments: Any, **globals_: Any) -> None:
        np.savez_compressed(data_path(self.folder, case, "given"), *arguments, **globals_)

    def add_code(self, unit: Unit, words: Words) -> None:
        print(f"Writing {unit.name}", flush=True)
        source = self.folder / self.kit.source(unit)
        options = ["--target", self.kit.target, *["--tf32"] * unit.allows_tf32]
        notes = self.run_firth("build", *words, *options, "-o", source)
        unit.notes = notes.replace(f"{self.folder}/", "")
        self.kit.units.append(unit)

    def add(self, unit: Unit, *words: str | Path) -> None:
        """`words` are the sources, and any options that both builds take."""
        weights = self.scratch / f"{unit.weights}.weights"
        words += ("--weights", weights) if unit.weights else ()
        self.add_code(unit, words)
        path = self.scratch / f"{unit.name}.so"
        self.run_firth("build", *words, "-o", path)
        library = open_library(path, unit, weights)
        for case in unit.cases:
            call = Call(self.folder, library, case, HostMemory())
            call()
            results = call.results()
            case.bounds = case.bounds or [bound_of(result, unit) for result in results]
            save_digest(data_path(self.folder, case, "wanted"), call.arrays, results)
