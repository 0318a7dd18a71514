"""Which models there are, and where they are kept.

NAME.onnx is a model as published, or from PyTorch's TorchScript exporter; NAME_dynamo.onnx is from
its newer exporter. NAME.npz holds the inputs that are timed.
"""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("FIRTH_MODELS") or Path(__file__).parents[2] / "build/models")

SMALL = ("mlp", "loop", "lstm")
LARGE = ("minilm", "resnet18", "mobilenetv2", "resnet50", "gpt2_prefill", "gpt2_decode")
DYNAMO = tuple(
    f"{name}_dynamo" for name in (*SMALL, "unrolled", *LARGE) if name not in ("loop", "minilm")
)
NAMES = (*SMALL, *LARGE, *DYNAMO)
GROUPS = {"models": NAMES, "small": SMALL, "large": LARGE, "dynamo": DYNAMO}


def model_path(name: str) -> Path:
    return FOLDER / f"{name}.onnx"


def inputs_path(name: str) -> Path:
    return FOLDER / f"{name}.npz"


def is_made(name: str) -> bool:
    """The inputs are written last."""
    return inputs_path(name).is_file()
