"""One contestant in one case, as a worker. Each request names a method."""

import csv
import importlib
import os
import re
import subprocess
import sys
import timeit
from pathlib import Path
from typing import Any

import numpy as np
from worker import answer_requests

from .cases import BATCH, CASES, EPOCHS, FOLLOWED_STEPS, RATE, Array, Case

TRIAL_ROWS = 40 * BATCH


def accuracy_of(scores: Array, labels: Array) -> float:
    return float(np.mean(scores.argmax(1) == labels))


class Firth:
    """The command, as a user runs it, so its frame's shuffling and batching count."""

    def __init__(self, case: Case, folder: Path, threads: int) -> None:
        self.case, self.folder, self.threads = case, folder, threads

    def train(self, rows: int | None, *options: str) -> str:
        files = {
            name: self.folder / f"{name}_{self.case.name}_{rows}.npy" for name in ("x", "target")
        }
        if not files["x"].exists():
            for path, array in zip(files.values(), self.case.rows("train", rows), strict=True):
                np.save(path, array)
        words = [os.environ["FIRTH"], "train", str(self.case.model(self.folder))]
        words += [f"{name}={path}" for name, path in files.items()]
        words += ["--loss", "cross-entropy", "--optimizer", "adam", "--lr", str(RATE)]
        words += ["--batch", str(BATCH), "--threads", str(self.threads), "--checkpoint", "none"]
        words += ["-o", str(self.folder / "trained.onnx"), *options]
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout

    def follow(self, losses: str) -> float:
        self.train(FOLLOWED_STEPS * BATCH, "--epochs", "1", "--no-shuffle")
        with (self.folder / "trained.metrics.csv").open() as metrics:
            np.save(losses, [float(row["loss"]) for row in csv.DictReader(metrics)])
        return 0

    def burst(self) -> float:
        """The second epoch, since the peers are warm too."""
        speeds = re.findall(r"([\d,]+) rows/s", self.train(self.case.timed_rows, "--epochs", "2"))
        return self.case.timed_rows / float(speeds[1].replace(",", ""))

    def accuracy(self) -> float:
        import onnxruntime

        self.train(None, "--epochs", str(EPOCHS), "--seed", "0")
        x, labels = self.case.rows("t10k")
        session = onnxruntime.InferenceSession(self.folder / "trained.onnx")
        return accuracy_of(session.run(None, {"x": x})[0], labels)


class Peer:
    """It trains in whichever of its styles is the fastest in a trial."""

    def __init__(self, case: Case, folder: Path, threads: int, name: str) -> None:
        if name == "jax":  # XLA starts a thread for each processor that it may use
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
        self.case, self.folder = case, folder
        self.library = importlib.import_module(f"training.in_{name}")
        self.random, self.rows = np.random.default_rng(0), case.rows("train", case.timed_rows)
        if name == "torch":
            self.library.export(case, folder)
        styles = self.library.styles(case)
        self.style = min(styles, key=self.try_style) if len(styles) > 1 else styles[0]
        self.trainer = self.start(self.style, self.rows)

    def start(self, style: str, rows: tuple[Array, Array]) -> Any:
        return self.library.Trainer(self.case, self.folder, style, *rows)

    def time_epoch(self, trainer: Any, rows: int) -> float:
        return timeit.timeit(lambda: trainer.epoch(self.random.permutation(rows)), number=1)

    def try_style(self, style: str) -> float:
        trainer = self.start(style, self.rows)
        return min(self.time_epoch(trainer, TRIAL_ROWS) for _ in range(3))

    def follow(self, losses: str) -> float:
        np.save(losses, self.trainer.epoch(np.arange(FOLLOWED_STEPS * BATCH)))
        return self.burst()  # which compiles JAX's scan for its length

    def burst(self) -> float:
        return self.time_epoch(self.trainer, self.case.timed_rows)

    def accuracy(self) -> float:
        rows = self.case.rows("train")
        trainer = self.start(self.style, rows)
        for _ in range(EPOCHS):
            self.time_epoch(trainer, len(rows[0]))
        x, labels = self.case.rows("t10k")
        return accuracy_of(trainer.predict(x), labels)


if __name__ == "__main__":
    who, where = sys.argv[1], (CASES[sys.argv[2]], Path(sys.argv[3]), int(sys.argv[4]))
    answer_requests(Firth(*where) if who == "firth" else Peer(*where, who))
