"""Lets one folder of tests use the helpers of another."""

import importlib.util
from pathlib import Path


def support_of(folder):
    """The support module of another folder of tests. That of "onnx" has the package, `firth`."""
    path = Path(__file__).resolve().parent / folder / "support.py"
    spec = importlib.util.spec_from_file_location(f"{folder}_support", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
