"""Starts a test of the C API in a new folder, which holds the sources that it loads."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from rows import write_rows

SKIPPED = 77
FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
ROW = FLOAT, ["n"]

SCALE = """\
float scale(int n, const float x[n], float y[n]) {
    float t[n + 1], sum = 0;
    for (int i = 0; i < n; i++) t[i] = x[i] * x[i];
    for (int i = 0; i < n; i++) sum += y[i] = t[n - 1 - i];
    return sum;
}
"""

SCHEDULE = """\
source: scale.c
function: scale
kernel: t.19ca+1
tree:
  domain: "{ S0[]; S1[i]; S2[i]; S3[i] }"
  child: { schedule: "[{ S0[] -> [(0)]; S1[i] -> [(1)]; S2[i] -> [(2)]; S3[i] -> [(3)] }]" }
"""

KEEP = """\
dfg.process @keep inputs(%x: f32) outputs(%y: f32) {
  %zero = arith.constant 0.0 : f32
  dfg.loop inputs(%x: f32) outputs(%y: f32) {
    %a = dfg.pull %x : f32
    %is_kept = arith.cmpf ogt, %a, %zero : f32
    scf.if %is_kept { dfg.push(%a) %y : f32 }
  }
}
dfg.region @positives inputs(%x: f32) outputs(%y: f32) {
  %x_tx, %x_rx = dfg.channel() : f32
  %y_tx, %y_rx = dfg.channel() : f32
  dfg.connect.input %x, %x_tx : f32
  dfg.instantiate @keep inputs(%x_rx) outputs(%y_tx) : (f32) -> (f32)
  dfg.connect.output %y, %y_rx : f32
}
"""


def node(operator, inputs, outputs, **attributes):
    return helper.make_node(operator, inputs.split(","), outputs.split(","), **attributes)


def graph(nodes, inputs, outputs, **constants):
    ports = [
        [helper.make_tensor_value_info(k, *v) for k, v in p.items()] for p in (inputs, outputs)
    ]
    tensors = [numpy_helper.from_array(np.asarray(a), k) for k, a in constants.items()]
    return helper.make_graph(nodes, "graph", *ports, tensors)


def counter():
    """y is x twice over, plus 1 for each of the first two trips and 10 for each later one."""
    arms = {
        f"{arm}_branch": graph([node("Add", f"s,{step}", arm)], {}, {arm: (FLOAT, None)})
        for arm, step in (("then", "one"), ("else", "ten"))
    }
    body = graph(
        [node("Less", "i,two", "is_early"), node("If", "is_early", "t", **arms)],
        {"i": (INT64, []), "go": (BOOL, []), "s": ROW},
        {"go": (BOOL, []), "t": ROW},
    )
    return graph(
        [node("Loop", "trips,,x", "sum", body=body), node("Concat", "sum,sum", "y", axis=0)],
        {"x": ROW, "trips": (INT64, [])},
        {"y": (FLOAT, [None])},
        one=np.float32(1),
        ten=np.float32(10),
        two=np.int64(2),
    )


def nested(depth):
    """Branches within branches, around a constant that divides by zero."""
    name = f"y{depth}"
    if not depth:
        nodes = [node("Div", "one,zero", "huge"), node("Min", "x,huge", "low")]
        return graph([*nodes, node("Sqrt", "low", name)], {}, {name: ROW})
    other = graph([node("Neg", "x", f"n{depth}")], {}, {f"n{depth}": ROW})
    branch = node("If", "c", name, then_branch=nested(depth - 1), else_branch=other)
    return graph([branch], {}, {name: ROW})


def graphs():
    yield "negate", graph([node("Neg", "x", "y")], {"x": ROW}, {"y": ROW})
    yield "counter", counter()
    nodes = [node("Sin", "x", "y"), node("Cos", "few", "z")]
    yield (
        "unequal",
        graph(nodes, {"x": ROW, "few": (FLOAT, ["m"])}, {"y": ROW, "z": (FLOAT, ["m"])}),
    )
    nodes = [node("Neg", "x", "y"), node("Less", "y,zero", "m"), node("Compress", "x,m", "kept")]
    yield "sieve", graph(nodes, {"x": ROW}, {"y": ROW, "kept": (FLOAT, [None])}, zero=np.float32(0))
    yield (
        "total",
        graph(
            [node("ReduceSum", "x,axes", "y")],
            {"x": ROW, "axes": (INT64, [1])},
            {"y": (FLOAT, None)},
        ),
    )
    deep, constants = nested(12), {"one": np.float32(1), "zero": np.float32(0)}
    yield "deep", graph(deep.node, {"x": ROW, "c": (BOOL, [])}, {"y12": ROW}, **constants)


def write_linear(path):
    """Four scores from two numbers. Its weights are zeros, in a file of their own."""
    ports = {"x": (FLOAT, ["n", 2])}, {"y": (FLOAT, ["n", 4])}
    made = graph([node("MatMul", "x,w", "y")], *ports, w=np.zeros((2, 4), np.float32))
    model = helper.make_model(made, opset_imports=[helper.make_opsetid("", 21)])
    onnx.save(model, path, save_as_external_data=True, size_threshold=0)


def main():
    with tempfile.TemporaryDirectory(prefix="firth-api-") as folder:
        for name, made in graphs():
            model = helper.make_model(made, opset_imports=[helper.make_opsetid("", 21)])
            onnx.save(model, Path(folder, f"{name}.onnx"))
        Path(folder, "scale.c").write_text(SCALE)
        Path(folder, "scale.schedule").write_text(SCHEDULE)
        write_rows(Path(folder))
        write_linear(Path(folder, "linear.onnx"))
        Path(folder, "keep.mlir").write_text(KEEP)
        variables = {"FIRTH_CACHE": f"{folder}/cache", "FIRTH_CFLAGS": "-O1 -DFIRTH_GRAIN=1"}
        done = subprocess.run(
            sys.argv[1:], cwd=folder, env=os.environ | variables, stderr=subprocess.PIPE, text=True
        )
    sys.stderr.write(done.stderr)
    cannot_start = "ThreadSanitizer: unexpected memory mapping" in done.stderr
    sys.exit(SKIPPED if cannot_start else done.returncode != 0)


if __name__ == "__main__":
    main()
