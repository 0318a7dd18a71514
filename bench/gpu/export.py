"""Exports one of the kit's models: `python3 -m gpu.export NAME PATH`, where PyTorch is."""

import sys
import warnings

import torch

from .kit.peers import make_model

TOKENS = {0: "batch", 1: "sequence"}


def export(name: str, path: str) -> None:
    if name == "minilm":
        inputs = {key: torch.ones(2, 8, dtype=torch.int64) for key in ("ids", "mask", "types")}
    else:
        inputs = {"x": torch.ones(2, 3, 224, 224)}
    torch.onnx.export(
        make_model(name),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["y"],
        dynamic_axes=dict.fromkeys([*inputs, "y"], TOKENS if name == "minilm" else {0: "batch"}),
        do_constant_folding=False,  # which leaves each weight as the seed made it
        opset_version=18,
        dynamo=False,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    export(*sys.argv[1:])
