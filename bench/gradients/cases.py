"""The functions and models that gradients are timed on, and their data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from models.catalogue import inputs_path, model_path
from suite import Array, Data

HERE = Path(__file__).resolve().parent
TORCH_PYTHON = HERE.parents[1] / "build/torch-venv/bin/python3"

Arrays = dict[str, Array]


@dataclass(frozen=True)
class Problem:
    """The names of the arrays are those of the entry's inputs and seeds."""

    varied: Arrays  # the gradient is for these
    fixed: Arrays


@dataclass(frozen=True)
class Case:
    name: str
    source: Path
    problem: Callable[[], Problem]
    peer: str
    tape_budget: int = 0


def gmm(n: int, d: int, k: int) -> Problem:
    data = Data()
    varied = {
        "weights": data.double(k),
        "means": data.double(k, d),
        "log_diagonals": data.double(k, d) / 2,
        "triangles": data.double(k, d * (d - 1) // 2) / 4,
    }
    return Problem(varied, {"x": data.double(n, d)})


def layer(data: Data, rows: int, columns: int) -> Array:
    return data.single(rows, columns, least=-(columns**-0.5), most=columns**-0.5)


def lstm(steps: int, d: int, h: int) -> Problem:
    data = Data()
    varied = {
        "w": layer(data, 4 * h, d),
        "u": layer(data, 4 * h, h),
        "bias": data.single(4 * h),
        "readout": layer(data, d, h),
    }
    return Problem(varied, {"x": data.single(steps + 1, d)})


def bundle(camera_count: int, point_count: int, n: int) -> Problem:
    """The points are well in front of every camera."""
    data = Data()
    cameras = data.double(camera_count, 11) / 4 + [0, 0, 0, 0, 0, -5, 2, 0, 0, 0, 0]
    varied = {"cameras": cameras, "points": data.double(point_count, 3), "weights": data.double(n)}
    fixed = {
        "camera_of": data.integers(n, camera_count),
        "point_of": np.sort(data.integers(n, point_count)),
        "seen": data.double(n, 2),
    }
    return Problem(varied, fixed)


def heat(n: int, steps: int) -> Problem:
    data = Data()
    varied = {"diffusion": np.array(0.2), "start": data.double(n, n)}
    return Problem(varied, {"steps": np.array(steps, np.int32), "target": data.double(n, n)})


def mlp(n: int, d: int, h: int, classes: int) -> Problem:
    data = Data()
    varied: Arrays = {}
    for k, (rows, columns) in enumerate(((h, d), (h, h), (classes, h)), 1):
        varied |= {f"w{k}": layer(data, rows, columns), f"b{k}": data.single(rows) / 10}
    return Problem(varied, {"x": data.single(n, d), "labels": data.integers(n, classes)})


def exported(name: str) -> Problem:
    """The file has the input, every parameter, and the seed."""
    varied = dict(np.load(inputs_path(name)))
    return Problem(varied, {"d_y": varied.pop("d_y")})


def function(name: str, problem: Callable[[], Problem]) -> Case:
    return Case(f"{name}_vjp", HERE / f"{name}.c", problem, "jax")


def model(name: str) -> Case:
    return Case(name, model_path(name), partial(exported, name), "torch")


def adjoint(steps: int, megabytes: int) -> Case:
    name, problem = f"heat_{steps}_{megabytes}", partial(heat, 512, steps)
    return Case(name, HERE / "heat.c", problem, "", megabytes << 20)


FUNCTIONS = (
    function("gmm", partial(gmm, n=10000, d=20, k=25)),
    function("lstm", partial(lstm, steps=100, d=64, h=128)),
    function("bundle", partial(bundle, camera_count=50, point_count=8000, n=30000)),
    function("heat", partial(heat, n=256, steps=200)),
    function("mlp", partial(mlp, n=1024, d=784, h=256, classes=10)),
)
MODELS = tuple(
    model(f"{name}{exporter}_vjp")
    for name in ("cnn", "recurrent", "transformer")
    for exporter in ("", "_dynamo")
)
LONG_ADJOINT = "long_adjoint"
LONG, SHORT, SHORT_UNBOUNDED = adjoint(10000, 256), adjoint(300, 32), adjoint(300, 0)

CASES = {case.name: case for case in (*FUNCTIONS, *MODELS, LONG, SHORT, SHORT_UNBOUNDED)}
NAMES = (*(case.name for case in (*FUNCTIONS, *MODELS)), LONG_ADJOINT)
