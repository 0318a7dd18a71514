"""Models of about n nodes, or with n of whatever their names say."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Shape = Sequence[int | str | None]
ROWS = "batch", 16


def port(name: str, shape: Shape | None = None, kind: int = TensorProto.FLOAT) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


class Graph:
    """Names its own values, starting with `prefix`."""

    def __init__(self, prefix: str = "v") -> None:
        self.prefix = prefix
        self.nodes: list[NodeProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(1)

    def input(self, name: str, shape: Shape = ROWS, kind: int = TensorProto.FLOAT) -> str:
        self.inputs.append(port(name, shape, kind))
        return name

    def constant(self, value: object) -> str:
        name = f"{self.prefix}_w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def weight(self, *shape: int) -> str:
        return self.constant(self.random.uniform(-0.3, 0.3, shape).astype(np.float32))

    def many(self, count: int, operator: str, *inputs: str, **attributes: Any) -> list[str]:
        names = [f"{self.prefix}{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.many(1, operator, *inputs, **attributes)[0]

    def layer(self, x: str, inputs: int = 16, units: int = 16) -> str:
        return self.add("Tanh", self.add("MatMul", x, self.weight(inputs, units)))

    def graph(self, outputs: Iterable[ValueInfoProto]) -> GraphProto:
        return helper.make_graph(self.nodes, self.prefix, self.inputs, list(outputs), self.weights)

    def model(self, *outputs: str) -> bytes:
        graph, opset = self.graph(map(port, outputs)), helper.make_opsetid("", 17)
        return bytes(helper.make_model(graph, opset_imports=[opset]).SerializeToString())


def chain(n: int) -> bytes:
    g = Graph()
    x = g.input("x")
    for _ in range(n // 2):
        x = g.layer(x)
    return g.model(x)


def pointwise(n: int) -> bytes:
    g = Graph()
    x = g.input("x")
    for _ in range(n // 3):
        x = g.add("Tanh", g.add("Add", g.add("Mul", x, g.weight(16)), g.weight(16)))
    return g.model(x)


def views(n: int) -> bytes:
    g = Graph()
    x, shapes = g.input("x", (8, 16)), (g.constant([4, 32]), g.constant([8, 16]))
    for i in range(n // 3):
        x = g.add("Relu", g.add("Transpose", g.add("Reshape", x, shapes[i % 2])))
    return g.model(x)


def residual(n: int) -> bytes:
    """No two blocks have one width, so each has kernels of its own."""
    g = Graph()
    x = g.input("x")
    for i in range(n // 5):
        width = 17 + i
        back = g.add("MatMul", g.layer(x, 16, width), g.weight(width, 16))
        x = g.add("Relu", g.add("Add", x, back))
    return g.model(x)


def convolutions(n: int) -> bytes:
    g = Graph()
    x = g.input("x", ("batch", 8, 8, 8))
    for _ in range(n // 3):
        y = g.add("Conv", x, g.weight(8, 8, 3, 3), g.weight(8), pads=[1] * 4)
        x = g.add("Relu", g.add("Add", x, y))
    return g.model(x)


def skips(n: int) -> bytes:
    """As in a U-Net, all of the first half's results are alive in the middle."""
    g = Graph()
    down = [g.input("x")]
    for _ in range(n // 5):
        down.append(g.layer(down[-1]))
    x = down.pop()
    for skipped in reversed(down):
        x = g.add("Add", g.layer(x), skipped)
    return g.model(x)


def tangle(n: int) -> bytes:
    """Each node reads any of the earlier ones."""
    g = Graph()
    values = [g.input("x")]
    for i in range(n // 2):
        other = values[g.random.integers(len(values))]
        y = g.add("Add", values[-1], other)
        values.append(g.add("MatMul", y, g.weight(16, 16)) if i % 2 else g.add("Tanh", y))
    return g.model(values[-1])


def unrolled(n: int) -> bytes:
    """A recurrent cell, written out for each step of its input."""
    g = Graph()
    steps = n // 5
    x, weight = g.input("x", (steps, "batch", 16)), g.weight(16, 16)
    state, states, axis = g.input("state"), [], g.constant([0])
    for step in range(steps):
        row = g.add("Gather", x, g.constant(step))
        state = g.add("Tanh", g.add("Add", g.add("MatMul", state, weight), row))
        states.append(g.add("Unsqueeze", state, axis))
    return g.model(g.add("Concat", *states, axis=0))


def shapes(n: int) -> bytes:
    """The arithmetic on sizes that exporters leave."""
    g = Graph()
    x, first, rest = g.input("x"), g.constant([0]), g.constant([-1])
    for _ in range(n // 5):
        shape = g.add("Concat", g.add("Gather", g.add("Shape", x), first), rest, axis=0)
        x = g.add("Softmax", g.add("Reshape", x, shape))
    return g.model(x)


def fan(n: int) -> bytes:
    g = Graph()
    x = g.input("x")
    ends = [g.layer(x) for _ in range(n // 3)]
    for at in range(0, 2 * len(ends) - 2, 2):
        ends.append(g.add("Add", ends[at], ends[at + 1]))
    return g.model(ends[-1])


def joined(operator: str, **attributes: Any) -> Callable[[int], bytes]:
    def make(n: int) -> bytes:
        g = Graph()
        x = g.input("x")
        parts = (g.add("Mul", x, g.weight(16)) for _ in range(n))
        return g.model(g.add(operator, *parts, **attributes))

    return make


def features(n: int) -> bytes:
    """Powers of one column, side by side, go into a product."""
    g = Graph()
    x = g.input("x", ("batch", 1))
    powers = (g.add("Pow", x, g.weight(1)) for _ in range(n))
    return g.model(g.add("MatMul", g.add("Concat", *powers, axis=1), g.weight(n, 16)))


def split(n: int) -> bytes:
    g = Graph()
    parts = g.many(n, "Split", g.input("x", ("batch", 16 * n)), axis=1)
    return g.model(g.add("Concat", *(g.add("Tanh", part) for part in parts[::-1]), axis=1))


def inputs(n: int) -> bytes:
    g = Graph()
    total = g.input("x")
    for i in range(n):
        total = g.add("Add", total, g.input(f"x{i}"))
    return g.model(total)


def outputs(n: int) -> bytes:
    g = Graph()
    x = g.input("x")
    return g.model(*(g.add("Mul", x, g.weight(16)) for _ in range(n)))


def branches(n: int) -> bytes:
    g = Graph()
    x, choice = g.input("x"), g.input("choice", (), TensorProto.BOOL)
    for i in range(n // 4):
        taken, other = Graph(f"then{i}_"), Graph(f"else{i}_")
        sides = taken.graph([port(taken.layer(x))]), other.graph([port(other.add("Neg", x))])
        x = g.add("If", choice, then_branch=sides[0], else_branch=sides[1])
    return g.model(x)


def loops(n: int) -> bytes:
    g = Graph()
    x, trips = g.input("x"), g.constant(20)
    for i in range(n // 4):
        body = Graph(f"body{i}_")
        body.input(f"trip{i}", (), TensorProto.INT64)
        goes_on = body.add("Identity", body.input(f"goes_on{i}", (), TensorProto.BOOL))
        results = port(goes_on, (), TensorProto.BOOL), port(body.layer(body.input(f"state{i}")))
        x = g.add("Loop", trips, "", x, body=body.graph(results))
    return g.model(x)
