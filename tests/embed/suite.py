"""One of each kind of built code, for hosts/calls.inc to call, and the answers that it should get.

Each takes a logarithm only where that is safe, so its lanes meet values that would trap."""

import numpy as np
from support import (
    F32,
    HERE,
    assert_close,
    graph,
    mlp,
    mlp_gradient,
    model,
    node,
    run_onnxruntime,
)

ROWS, COUNT = 24, 1000
NET = mlp([18, 64, 64, 224])
NAMES = "net", "looped", "kernels", "levels"


def looped():
    """A loop around a branch, beside a chain that does not depend on it."""
    like_x, flag = ["n"], (bool, [])
    logs = [
        node("Greater", "v zero", "is_safe"),
        node("Log", "v", "logs"),
        node("Where", "is_safe logs v", "logged"),
    ]
    trip = [
        node("Equal", "i first", "is_first"),
        node(
            "If",
            "is_first",
            "next",
            then_branch=graph(logs, {}, {"logged": like_x}),
            else_branch=graph([node("Mul", "v gain", "scaled")], {}, {"scaled": like_x}),
        ),
    ]
    inputs = {"i": (np.int64, []), "goes_on": flag, "v": like_x}
    trip.append(node("Identity", "goes_on", "still"))
    nodes = [
        node("Loop", "trips yes x", "y", body=graph(trip, inputs, {"still": flag, "next": like_x})),
        node("Softmax", "x", "z"),
    ]
    constants = {"zero": F32(0), "gain": F32(-0.5), "first": 0, "yes": True}
    ports = {"x": like_x, "trips": (np.int64, [])}, {"y": like_x, "z": like_x}
    return model(nodes, *ports, constants)


def build(test, *options):
    test.write("net.onnx", NET)
    test.write("looped.onnx", looped())
    sources = HERE / "sources"
    test.build("net.onnx", "--vjp", "x", "-o", "net.c", *options)
    test.build("looped.onnx", "--streams", "2", "-o", "looped.c", *options)
    test.build(
        sources / "entropy.c", "--entry", "entropy", "--vjp", "x", "-o", "kernels.c", *options
    )
    test.build(sources / "levels.mlir", sources / "level.c", "-o", "levels.c", *options)


def samples(count):
    return F32((np.arange(count) * 37 % 101) - 50) / F32(16)


def of_sources(count):
    """The entropy, its gradient and the levels."""
    x = samples(count).astype(np.float64)
    logs = np.log(np.where(x > 0, x, 1))
    smooth = np.convolve(x * logs, [1, 1], "valid")
    slopes = np.where(x > 0, logs + 1, 0) * np.convolve(2 * smooth, [1, 1])
    return [np.sum(smooth**2), slopes, 10 * logs]


def compare(output, expected):
    ends = np.cumsum([np.size(each) for each in expected])
    *parts, rest = np.split(np.frombuffer(output, F32), ends)
    assert rest.size == 0
    for part, wanted in zip(parts, expected, strict=True):
        assert_close(part, wanted)


def check(output):
    """The output is the `results` of hosts/calls.inc."""
    rows, seed = samples(ROWS * 18).reshape(ROWS, 18), samples(ROWS * 224).reshape(ROWS, 224)
    [y] = run_onnxruntime(NET, x=rows)
    of_loop = run_onnxruntime(looped(), x=samples(COUNT), trips=np.array(4))
    compare(output, [y, y, y, mlp_gradient(NET, rows, seed), *of_loop, *of_sources(COUNT)])
