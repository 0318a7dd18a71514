"""The parts of a kit. Each function adds some units."""

import importlib
import itertools
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from networks.cases import AIR, example
from suite import KERNELS

from .kit.calls import GLOBAL
from .kit.cases import Case, Unit, data_path
from .kit.digests import save_digest
from .kit.weights import pack
from .writer import ROOT, Refusal, Writer

BENCH = ROOT / "bench"
TORCH_PYTHON = ROOT / "build/torch-venv/bin/python3"
NESTS_A_UNIT, NODES_A_UNIT = 10, 12


def of_tests(folder: str, *names: str) -> list[Any]:
    sys.path.insert(0, str(ROOT / "tests" / folder))
    return [importlib.import_module(name) for name in names]


def add_kernels(writer: Writer) -> None:
    for (file, real), group in itertools.groupby(KERNELS, lambda k: (k.file, k.real)):
        cases = [
            Case(k.name, k.function, "double" * k.returns_double, k.name, stray_share=k.stray_share)
            for k in group
        ]
        options = ["-D", f"REAL={real}"] if real else []
        unit = Unit(f"{file}_{real}" if real else file, cases)
        writer.add(unit, BENCH / f"kernels/{file}.c", *options)


def add_speeds(writer: Writer) -> None:
    """The arrays are far larger than any cache. Each element must be read or written once."""
    line, side, edge, order = (
        (1 << 12, 64, 16, 96) if writer.is_tiny else (1 << 26, 8192, 400, 4096)
    )

    def timed(function: str, workload: str, size: int, peer: str, work: float) -> Case:
        name = (
            f"{function}, {workload.split('_')[0]} {size}"
            if peer == "cublas"
            else f"{function}, {size}"
        )
        return Case(name, function, "", workload, size, True, peer=peer, work=work)

    cases = [
        timed("scale_and_add", "scale_and_add", line, "copy", 12 * line),
        timed("gate", "gate", line, "copy", 12 * line),
        timed("five_points", "five_points", side, "copy", 8 * (side - 2) ** 2),
    ]
    writer.add(Unit("traffic", cases), BENCH / "gpu/traffic.c")
    cases = [
        timed("wave_3d", "cubes", edge, "copy", 16 * (edge - 4) ** 3),
        timed("diffuse_2d", "plates", side // 2, "copy", 10 * 16 * (side // 2 - 2) ** 2),
    ]
    entries = "--entry", "wave_3d", "--entry", "diffuse_2d"
    writer.add(Unit("large_stencils", cases), BENCH / "kernels/stencils.c", *entries)
    for real in "float", "double":
        case = timed("matmul_ijk", f"{real}_matrices", order, "cublas", 2 * order**3)
        options = "--entry", case.function, "-D", f"REAL={real}"
        writer.add(Unit(f"large_{real}_product", [case]), BENCH / "kernels/matmul.c", *options)


def add_nests(writer: Writer) -> None:
    """The fuzzer's, against cc, in those of its calls whose error it can bound."""
    harness, nests, compare = of_tests("fuzz", "harness", "nests", "compare")
    for first in range(0, NESTS_A_UNIT * (1 if writer.is_tiny else 6), NESTS_A_UNIT):
        unit = Unit(f"nests_{first}", [], is_small=True)
        folder = writer.scratch / unit.name
        folder.mkdir()
        seeds = range(first, first + (2 if writer.is_tiny else NESTS_A_UNIT))
        batch = harness.Batch(None, "plain", [nests.generate(seed) for seed in seeds], folder)
        batch.run_reference()
        rounded = (batch.results("rounding", [batch.reference, way]) for way in ("up", "down"))
        for number, (call, want, *both) in enumerate(
            zip(batch.calls, batch.wanted, *rounded, strict=True)
        ):
            is_exact = compare.is_exact_in_any_order(call, want)
            bounds = [0] * len(want.values) if is_exact else compare.tolerances(call, want, *both)
            if call.overlap or not bounds:
                continue
            case = Case(f"{call.case.name}.{number}", call.case.name, "double")
            case.bounds = [float(bound) for bound in bounds]
            writer.store(case, *map(np.int32, call.sizes.values()), *call.buffers)
            save_digest(data_path(writer.folder, case, "wanted"), call.buffers, want.values)
            unit.cases.append(case)
        writer.add_code(unit, [folder / "cases.c"])


def store_node_test(writer: Writer, name: str, node_tests: Any) -> Case:
    """Integers that decide a shape become constants, since built code cannot wait for them."""
    model, path = (
        onnx.load(node_tests.FOLDER / name / "model.onnx"),
        writer.scratch / f"{name}.onnx",
    )
    graph = model.graph
    inputs = node_tests.read_tensors(node_tests.FOLDER / name, "input", graph.input)
    results = node_tests.read_tensors(node_tests.FOLDER / name, "output", graph.output)
    if any(array.dtype.kind not in "fiub" for array in (*inputs.values(), *results.values())):
        raise Refusal("NumPy alone cannot hold its types")
    for is_last_try in False, True:
        onnx.save(model, path)
        try:
            writer.run_firth("build", path, "--cpu", "scalar", "-o", path.with_suffix(".c"))
            break
        except Refusal:
            if is_last_try:
                raise
        for key in [key for key in list(inputs)[1:] if inputs[key].size <= 8]:
            graph.initializer.append(onnx.numpy_helper.from_array(inputs.pop(key), key))
    if "size0" in path.with_suffix(".h").read_text():
        raise Refusal("its inputs have symbolic sizes")
    case = Case(name, name, "status", takes_device_arrays=True)
    arrays = *inputs.values(), *map(np.ones_like, results.values())
    writer.store(case, *map(np.atleast_1d, arrays))
    return case


def add_nodes(writer: Writer) -> None:
    """Few of ONNX's node tests that between them have every operator."""
    (node_tests,) = of_tests("onnx", "node_tests")
    folders = sorted(node_tests.FOLDER.glob("test_re[ls]*" if writer.is_tiny else "test_*"))
    cases = []
    for test in node_tests.sample(map(node_tests.read_case, folders)):
        try:
            cases.append(store_node_test(writer, test.name, node_tests))
        except Refusal as refusal:
            writer.kit.left_out[test.name] = str(refusal).replace(f"{writer.scratch}/", "")
    for first in range(0, len(cases), NODES_A_UNIT):
        some = cases[first : first + NODES_A_UNIT]
        models = [writer.scratch / f"{case.name}.onnx" for case in some]
        writer.add(Unit(f"nodes_{first}", some, is_small=True), *models)


def add_nan(writer: Writer) -> None:
    """A product that is large enough for cuBLAS, with a ReLU that must keep a NaN."""
    n, random = 64 if writer.is_tiny else 512, np.random.default_rng(0)
    x, w = random.uniform(-1, 1, (2, n, n)).astype(np.float32)
    x[1, 2] = np.nan
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 18]> g (float[{n},{n}] x, float[{n},{n}] w) => '
        f"(float[{n},{n}] y) {{ product = MatMul(x, w) y = Relu(product) }}"
    )
    onnx.save(model, writer.scratch / "rectified.onnx")
    case = Case("a NaN through a product and a ReLU", "rectified", "status", "", 0, True)
    writer.store(case, x, w, np.zeros_like(x))
    writer.add(Unit("rectified", [case], is_small=True), writer.scratch / "rectified.onnx")


def add_model(writer: Writer, name: str, is_timed: bool) -> None:
    path = writer.scratch / f"{name}.onnx"
    subprocess.run([TORCH_PYTHON, "-m", "gpu.export", name, path], cwd=BENCH, check=True)
    workload = "sentences" if name == "minilm" else "images"
    batches = (1, 32) if is_timed and not writer.is_tiny else (2,)
    for allows_tf32 in (False, True) if is_timed and writer.kit.target == "cuda" else (False,):
        title = name + "_tf32" * allows_tf32
        cases = [
            Case(f"{title}, batch {n}", name, "status", workload, n, True, peer=name * is_timed)
            for n in batches
        ]
        writer.add(Unit(title, cases, allows_tf32=allows_tf32, weights=name), path)
    shapes = {tensor.name: tuple(tensor.dims) for tensor in onnx.load(path).graph.initializer}
    weights = (writer.scratch / f"{name}.weights").read_bytes()
    pack(weights, shapes, writer.folder / f"data/{name}.weights.npz")


def add_gas_optics(writer: Writer) -> None:
    """Its depths span many powers of ten, so each is compared with its own size."""
    make, sites = example("gas_optics/make_inputs.py"), 2 if writer.is_tiny else 100
    air, tables = make["atmospheres"](sites), make["generated_tables"]()
    depths = np.zeros((2, sites * 14 * 60, 16), np.float32)
    case = Case("gas_optics", "gas_optics", "status", "", 0, True, [1e-12] * 6, relative=1e-3)
    globals_ = {GLOBAL + name: table for name, table in tables.items()}
    writer.store(case, np.int64(sites), *(air[name] for name in AIR), *depths, **globals_)
    folder = ROOT / "examples/gas_optics"
    writer.add(Unit("gas_optics", [case]), folder / "gas_optics.mlir", folder / "operators.c")


def add_gradient(writer: Writer) -> None:
    case = Case("mlp_vjp", "mlp_vjp", "float", "classifier", 8 if writer.is_tiny else 128, True)
    unit = Unit("gradient", [case], is_small=True)
    writer.add(unit, BENCH / "gradients/mlp.c", "--vjp", "w1,b1,w2,b2,w3,b3")


PARTS: dict[str, Callable[[Writer], None]] = {
    "kernels": add_kernels,
    "nests": add_nests,
    "nodes": add_nodes,
    "nan": add_nan,
    "gas_optics": add_gas_optics,
    "gradient": add_gradient,
    "speeds": add_speeds,
    "resnet18": lambda writer: add_model(writer, "resnet18", is_timed=False),
    "resnet50": lambda writer: add_model(writer, "resnet50", is_timed=True),
    "minilm": lambda writer: add_model(writer, "minilm", is_timed=True),
}
