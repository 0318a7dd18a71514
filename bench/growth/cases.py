"""The shapes of large input, each with the smaller of its two sizes."""

from collections.abc import Callable
from typing import NamedTuple

from . import functions, models, networks
from .networks import DELAY, SCALE, SIEVE, SMOOTH


class Case(NamedTuple):
    suffix: str
    make: Callable[[int], bytes]
    size: int
    flags: tuple[str, ...] = ()


def derived(cases: dict[str, Case], mode: str, size: int, names: str) -> dict[str, Case]:
    def of(case: Case) -> Case:
        entry = ("--entry", "f") if case.suffix == ".c" else ()
        return case._replace(size=size, flags=(f"--{mode}", "x", *entry))

    return {f"{name}_{mode}": of(cases[name]) for name in names.split()}


MODELS = {
    "chain": Case(".onnx", models.chain, 300),
    "pointwise": Case(".onnx", models.pointwise, 300),
    "views": Case(".onnx", models.views, 300),
    "residual": Case(".onnx", models.residual, 30),
    "convolutions": Case(".onnx", models.convolutions, 100),
    "skips": Case(".onnx", models.skips, 300),
    "tangle": Case(".onnx", models.tangle, 300),
    "unrolled": Case(".onnx", models.unrolled, 300),
    "shapes": Case(".onnx", models.shapes, 300),
    "fan": Case(".onnx", models.fan, 300),
    "concat": Case(".onnx", models.joined("Concat", axis=1), 100),
    "sum": Case(".onnx", models.joined("Sum"), 100),
    "features": Case(".onnx", models.features, 100),
    "split": Case(".onnx", models.split, 100),
    "inputs": Case(".onnx", models.inputs, 100),
    "outputs": Case(".onnx", models.outputs, 100),
    "branches": Case(".onnx", models.branches, 100),
    "loops": Case(".onnx", models.loops, 100),
}
FUNCTIONS = {
    "statements": Case(".c", functions.statements, 300),
    "scalars": Case(".c", functions.scalars, 300),
    "stores": Case(".c", functions.stores, 100),
    "updates": Case(".c", functions.updates, 100),
    "expression": Case(".c", functions.expression, 100),
    "conditions": Case(".c", functions.conditions, 100),
    "else_ifs": Case(".c", functions.else_ifs, 100),
    "cases": Case(".c", functions.cases, 100),
    "calls": Case(".c", functions.calls, 300),
    "loops": Case(".c", functions.loops, 30),
    "stencils": Case(".c", functions.stencils, 30),
    "sums": Case(".c", functions.sums, 30),
    "relaxations": Case(".c", functions.relaxations, 30),
    "temporaries": Case(".c", functions.temporaries, 30),
    "arrays": Case(".c", functions.arrays, 100),
    "functions": Case(".c", functions.functions, 30),
}
NETWORKS = {
    "pipeline": Case(".mlir", networks.pipeline(SCALE), 500),
    "distinct": Case(".mlir", networks.pipeline(SCALE, are_distinct=True), 500),
    "filters": Case(".mlir", networks.pipeline(SMOOTH), 500),
    "delays": Case(".mlir", networks.pipeline(DELAY, SCALE), 500),
    "sieves": Case(".mlir", networks.pipeline(SIEVE), 500),
    "mixed": Case(".mlir", networks.pipeline(SCALE, SIEVE, are_distinct=True), 50),
    "diamonds": Case(".mlir", networks.diamonds, 500),
    "tree": Case(".mlir", networks.tree, 500),
    "lanes": Case(".mlir", networks.lanes(SCALE), 100),
    "ports": Case(".mlir", networks.ports(SCALE), 100),
    "sieved_ports": Case(".mlir", networks.ports(SIEVE), 100),
}
KINDS = {
    "model": MODELS
    | derived(MODELS, "vjp", 100, "chain pointwise tangle unrolled fan concat sum branches")
    | derived(MODELS, "jvp", 30, "chain features"),
    "c": FUNCTIONS
    | derived(FUNCTIONS, "vjp", 30, "statements scalars stores expression conditions")
    | derived(FUNCTIONS, "vjp", 30, "loops relaxations")
    | derived(FUNCTIONS, "jvp", 30, "scalars loops"),
    "network": NETWORKS | derived(NETWORKS, "vjp", 100, "pipeline filters tree"),
}
CASES = {f"{kind}_{name}": case for kind, cases in KINDS.items() for name, case in cases.items()}
