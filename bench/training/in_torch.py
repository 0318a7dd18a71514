"""PyTorch, tuned: whole tensors on hand with no DataLoader, and no wait for any loss."""

import itertools
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from .cases import BATCH, MLP, RATE, Array, Case


def new_module(case: Case) -> nn.Module:
    torch.manual_seed(0)
    layers = []
    if case != MLP:
        layers += [nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)]
        layers += [nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    for widths in itertools.pairwise((784, 256, 128, 10) if case == MLP else (400, 120, 84, 10)):
        layers += [nn.Linear(*widths), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def export(case: Case, folder: Path) -> None:
    module, x = new_module(case), torch.zeros(2, *case.row)
    warnings.simplefilter("ignore")
    names = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(module, (x,), case.model(folder), dynamo=False, **names)
    np.savez(case.weights(folder), *(weight.detach().numpy() for weight in module.parameters()))


def styles(case: Case) -> list[str]:
    layouts = [""] if case == MLP else ["", " channels_last"]
    return [update + layout for update in ("fused", "foreach") for layout in layouts]


class Trainer:
    def __init__(self, case: Case, folder: Path, style: str, x: Array, labels: Array) -> None:
        torch.set_flush_denormal(True)
        self.module, self.x, self.labels = new_module(case), torch.tensor(x), torch.tensor(labels)
        if "channels_last" in style:
            self.module.to(memory_format=torch.channels_last)
            self.x = self.x.to(memory_format=torch.channels_last)
        update = {style.split()[0]: True}
        self.optimiser = torch.optim.Adam(self.module.parameters(), RATE, **update)

    def epoch(self, order: Array) -> Array:
        losses = []
        for rows in torch.from_numpy(order).split(BATCH):
            self.optimiser.zero_grad()
            scores = self.module(self.x.index_select(0, rows))
            loss = nn.functional.cross_entropy(scores, self.labels[rows])
            loss.backward()
            self.optimiser.step()
            losses.append(loss.detach())
        return np.asarray(torch.stack(losses))

    def predict(self, x: Array) -> Array:
        with torch.no_grad():
            return np.asarray(self.module(torch.tensor(x)))
