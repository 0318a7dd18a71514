"""Small models, each saved with its inputs as the catalogue's are."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from suite import Array

WIDTH, TRIPS, LAYERS = 64, 2000, 200
SIDES = "a", "b"


def state(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, WIDTH])


def scalar(name: str, kind: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, [])


def layer(side: str, old: str, new: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Gemm", [old, f"w{side}", "x"], [f"{new}_sum"]),
        helper.make_node("Tanh", [f"{new}_sum"], [new]),
    ]


def as_loop(side: str) -> list[onnx.NodeProto]:
    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["on"]), *layer(side, "old", "new")],
        side,
        [scalar("i", TensorProto.INT64), scalar("go", TensorProto.BOOL), state("old")],
        [scalar("on", TensorProto.BOOL), state("new")],
    )
    return [helper.make_node("Loop", ["trips", "", "x"], [side], body=body)]


def as_layers(side: str) -> list[onnx.NodeProto]:
    names = ["x", *(f"{side}{k}" for k in range(1, LAYERS)), side]
    return [node for k in range(LAYERS) for node in layer(side, names[k], names[k + 1])]


def save(graph: onnx.GraphProto, folder: Path, feeds: dict[str, Array]) -> None:
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    onnx.save(model, folder / f"{graph.name}.onnx")
    np.savez(folder / f"{graph.name}.npz", allow_pickle=False, **feeds)


CHAINS = {"two_loops": as_loop, "two_towers": as_layers}


def save_chains(name: str, folder: Path) -> None:
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(
            random.standard_normal((WIDTH, WIDTH), np.float32) / WIDTH, f"w{side}"
        )
        for side in SIDES
    ]
    nodes = [node for side in SIDES for node in CHAINS[name](side)]
    inputs = [state("x"), scalar("trips", TensorProto.INT64)]
    feeds = {"x": random.standard_normal((1, WIDTH), np.float32), "trips": np.array(TRIPS)}
    save(helper.make_graph(nodes, name, inputs, list(map(state, SIDES)), weights), folder, feeds)


def save_trivial(folder: Path) -> None:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "x"], ["y"])], "trivial", [x], [y])
    save(graph, folder, {"x": np.ones(4, np.float32)})
