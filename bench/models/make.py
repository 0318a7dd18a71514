"""Downloads or exports the models that its arguments name."""

import shutil
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

from .catalogue import FOLDER, inputs_path, model_path

SEQUENCE = 128
STEPS = 100
UNROLLED_STEPS = 113  # which makes 1,701 nodes
OPSET = 18

Axes = dict[int, str]
Tensors = tuple[torch.Tensor, ...]


@dataclass
class Network:
    module: torch.nn.Module
    inputs: Callable[[int], dict[str, torch.Tensor]]  # of a given batch
    axes: dict[str, Axes]  # the symbolic ones, of the inputs and then of the outputs


class Logistic(torch.nn.Module):
    """Steps a small state as often as an input says."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = torch.nn.Linear(16, 16)

    def forward(self, state: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
        for _ in range(int(steps)):
            state = state + 0.1 * (torch.tanh(self.mix(state)) - 0.1 * state)
        return state


class Sequences(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(64, 128, batch_first=True)
        self.head = torch.nn.Linear(128, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(x)[0])


class UnrolledSequences(torch.nn.Module):
    """Exported as a copy of the cell for each step."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = torch.nn.LSTMCell(64, 128)
        self.head = torch.nn.Linear(128, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        state, steps = None, []
        for step in range(x.shape[1]):
            state = self.cell(x[:, step], state)
            steps.append(state[0])
        return self.head(torch.stack(steps, 1))


class CachedLanguageModel(torch.nn.Module):
    """Takes and gives the cache as a flat list: a key and a value for each layer."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            "distilbert/distilgpt2", attn_implementation="eager"
        )

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Tensors:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(ids, attention_mask=mask, past_key_values=cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def batched(module: torch.nn.Module, *shape: int) -> Network:
    axes = {"x": {0: "batch"}, "y": {0: "batch"}}
    return Network(module, lambda batch: {"x": torch.randn(batch, *shape)}, axes)


def mlp() -> Network:
    linear, relu = torch.nn.Linear, torch.nn.ReLU()
    layers = linear(18, 64), relu, linear(64, 64), relu, linear(64, 224)
    return batched(torch.nn.Sequential(*layers), 18)


def loop() -> Network:
    return Network(
        torch.jit.script(Logistic()),
        lambda batch: {"state": torch.randn(batch, 16), "steps": torch.tensor(100)},
        {"state": {0: "batch"}, "steps": {}, "y": {0: "batch"}},
    )


def resnet(name: str) -> Network:
    return batched(timm.create_model(f"{name}.a1_in1k", pretrained=True), 3, 224, 224)


def batch_norms(module: torch.nn.Module) -> list[torch.nn.Module]:
    return [layer for layer in module.modules() if isinstance(layer, torch.nn.BatchNorm2d)]


def mobilenetv2() -> Network:
    """With its default statistics, a random network's activations fade to nothing."""
    module = timm.create_model("mobilenetv2_100")
    for layer in batch_norms(module):
        layer.momentum = 1
        torch.nn.init.uniform_(layer.weight, 0.5, 1.0)
        torch.nn.init.uniform_(layer.bias, 0.0, 1.0)
    module.train()(torch.randn(4, 3, 224, 224))
    return batched(module, 3, 224, 224)


def gpt2(new: int, past: int) -> Network:
    module = CachedLanguageModel()
    config = module.model.config
    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]
    pasts = [f"past.{part}" for part in parts if past]

    def inputs(batch: int) -> dict[str, torch.Tensor]:
        shape = batch, config.n_head, past, config.n_embd // config.n_head
        return {
            "input_ids": torch.randint(config.vocab_size, (batch, new)),
            "attention_mask": torch.ones(batch, past + new, dtype=torch.int64),
            **{name: torch.randn(shape) for name in pasts},
        }

    tokens = {0: "batch"} if past else {0: "batch", 1: "sequence"}
    total = "total" if past else "sequence"
    axes = {
        "input_ids": tokens,
        "attention_mask": {0: "batch", 1: total},
        **{name: {0: "batch", 2: "past"} for name in pasts},
        "logits": tokens,
        **{f"present.{part}": {0: "batch", 2: total} for part in parts},
    }
    return Network(module, inputs, axes)


NETWORKS: dict[str, Callable[[], Network]] = {
    "mlp": mlp,
    "loop": loop,
    "lstm": lambda: batched(Sequences(), STEPS, 64),
    "unrolled": lambda: batched(UnrolledSequences(), UNROLLED_STEPS, 64),
    "resnet18": partial(resnet, "resnet18"),
    "resnet50": partial(resnet, "resnet50"),
    "mobilenetv2": mobilenetv2,
    "gpt2_prefill": partial(gpt2, SEQUENCE, 0),
    "gpt2_decode": partial(gpt2, 1, SEQUENCE - 1),
}


def export(network: Network, path: Path, dynamo: bool) -> None:
    example = network.inputs(2)  # an axis of 1 would be taken for a constant
    if dynamo:
        shapes = torch.export.ShapesCollection()
        for name, tensor in example.items():
            shapes[tensor] = dict.fromkeys(network.axes[name], torch.export.Dim.DYNAMIC)
        # The exporter's own optimiser has folded batch norms wrongly.
        optimize = not batch_norms(network.module)
        options = {"dynamic_shapes": shapes, "optimize": optimize, "verbose": False}
    else:
        options = {"dynamic_axes": network.axes}
    torch.onnx.export(
        network.module.eval(),
        tuple(example.values()),
        path,
        input_names=list(example),
        output_names=[name for name in network.axes if name not in example],
        opset_version=OPSET,
        dynamo=dynamo,
        **options,
    )


def download_minilm(path: Path) -> dict[str, torch.Tensor]:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    ids = torch.randint(1000, 30000, (1, SEQUENCE))
    return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def make(name: str) -> None:
    torch.manual_seed(0)
    path = model_path(name)
    if name == "minilm":
        inputs = download_minilm(path)
    else:
        network = NETWORKS[name.removesuffix("_dynamo")]()
        inputs = network.inputs(1)
        export(network, path, name.endswith("_dynamo"))
    np.savez(inputs_path(name), **{key: tensor.numpy() for key, tensor in inputs.items()})


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for name in sys.argv[1:]:
        print(f"Making {model_path(name)}", flush=True)
        with torch.no_grad():
            make(name)
