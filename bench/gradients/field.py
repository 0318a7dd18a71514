"""Starts the contestants, and keeps their results."""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from worker import Worker

from .cases import HERE, TORCH_PYTHON, Arrays, Case

FORWARD, GRADIENT = "forward", "gradient"


class Field:
    """The folder holds Firth's cache and the latest results."""

    def __init__(self, firth: Path, folder: Path) -> None:
        self.folder, self.search_path = folder, f"{HERE.parent}:{firth.parent / 'python'}"

    def start(self, case: Case, name: str, threads: int) -> closing[Worker]:
        arguments = "-m", "gradients.contestant", case.name, name, str(threads)
        python = str(TORCH_PYTHON) if name == "torch" else sys.executable
        environment = {"PYTHONPATH": self.search_path, "FIRTH_CACHE": str(self.folder / "cache")}
        return closing(Worker(threads, *arguments, python=python, **environment))

    def first_results(self, worker: Worker) -> Arrays:
        path = self.folder / "results.npz"
        worker.ask("first_call", str(path))
        with np.load(path) as results:
            return dict(results)
