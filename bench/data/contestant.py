"""One way to get shuffled batches, as a worker. Each request names a method of Contestant."""

import sys
import time
from collections.abc import Iterable
from typing import Any

import numpy as np
from worker import answer_requests

BATCH = 128


def open_batches(who: str, x: Any, y: Any) -> Iterable[Any]:
    if who == "firth":
        import firth

        return firth.Frame(x=x, y=y).shuffle().batches(BATCH)

    import torch

    data = torch.utils.data
    rows = data.TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    if who == "loader":
        loader: Iterable[Any] = data.DataLoader(rows, BATCH, shuffle=True)
    else:  # the tensors are indexed once a batch
        sampler = data.BatchSampler(data.RandomSampler(rows), BATCH, drop_last=False)
        loader = data.DataLoader(rows, batch_size=None, sampler=sampler)
    return loader


class Contestant:
    def __init__(self, who: str, rows: str, width: str) -> None:
        self.labels = np.arange(int(rows))
        x = np.random.default_rng(1).random((int(rows), int(width)), np.float32)
        self.batches = open_batches(who, x, self.labels)

    def is_right(self) -> float:
        labels = np.concatenate([np.asarray(y) for _, y in self.batches])
        return float(np.array_equal(np.sort(labels), self.labels) and any(labels != self.labels))

    def burst(self) -> float:
        start = time.perf_counter()
        for _ in self.batches:
            pass
        return time.perf_counter() - start


if __name__ == "__main__":
    answer_requests(Contestant(*sys.argv[1:]))
