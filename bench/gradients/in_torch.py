"""Small PyTorch modules, and their gradients by autograd. Run, it exports the named ones."""

import sys
import warnings
from collections.abc import Callable

import numpy as np
import torch
from models.catalogue import FOLDER, inputs_path, model_path
from torch import nn

from .cases import Arrays, Case

OPSET = 18


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(64, 128, batch_first=True)
        self.head = nn.Linear(128, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(x)[0])


def cnn() -> nn.Module:
    layers = [
        *(nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 4 * 4, 10)),
    ]
    return nn.Sequential(*layers)


def transformer() -> nn.Module:
    """The older exporter would take the layer's own default arguments for inputs."""
    options = {"activation": "gelu", "batch_first": True, "norm_first": True}
    return nn.Sequential(nn.TransformerEncoderLayer(128, 4, 512, 0.0, **options))


# Each with the shape of its input.
MODULES: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "cnn": (cnn, (16, 3, 32, 32)),
    "recurrent": (Recurrent, (8, 50, 64)),
    "transformer": (transformer, (8, 64, 128)),
}


def create(name: str) -> tuple[nn.Module, torch.Tensor]:
    """The same every time. No vector keeps its 0 or 1, which would hide mistakes."""
    torch.manual_seed(0)
    make, shape = MODULES[name.split("_")[0]]
    module = make().eval()
    for tensor in module.state_dict().values():
        if tensor.dim() == 1:
            tensor += torch.empty_like(tensor).uniform_(-0.2, 0.2)
    return module, torch.randn(shape)


class Gradient:
    def __init__(self, case: Case) -> None:
        self.module, x = create(case.name)
        self.varied = {"x": x.requires_grad_(), **dict(self.module.named_parameters())}
        self.seed = torch.from_numpy(case.problem().fixed["d_y"])

    def run(self) -> tuple[torch.Tensor, tuple[torch.Tensor, ...]]:
        y = self.module(self.varied["x"])
        return y, torch.autograd.grad(y, list(self.varied.values()), self.seed)

    def results(self) -> Arrays:
        y, gradients = self.run()
        named = zip(self.varied, gradients, strict=True)
        return {"value": y.detach().numpy()} | {f"d_{name}": g.numpy() for name, g in named}


def export(name: str) -> None:
    """Without folding, so that each parameter is an initializer of its own name."""
    module, x = create(name)
    dynamo = "dynamo" in name
    options = {"optimize": False, "verbose": False} if dynamo else {"do_constant_folding": False}
    names = {"input_names": ["x"], "output_names": ["y"]}
    path = model_path(name)
    torch.onnx.export(module, (x,), path, opset_version=OPSET, dynamo=dynamo, **names, **options)
    tensors = {"x": x, **dict(module.named_parameters()), "d_y": torch.randn_like(module(x))}
    np.savez(inputs_path(name), **{key: t.detach().numpy() for key, t in tensors.items()})


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for wanted in sys.argv[1:]:
        print(f"Making {model_path(wanted)}", flush=True)
        export(wanted)
