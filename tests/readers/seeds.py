"""The inputs that each fuzzer starts from. Most are those that other tests make."""

import gzip
import importlib
import io
import json
import random
import re
import sys
import unittest
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from onnx import numpy_helper

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent


def helpers_of(folder, name):
    """Imports a module as the tests of that folder do. Firth's package is not needed."""
    sys.path.insert(0, str(TESTS / folder))
    sys.modules["firth"] = mock.MagicMock()
    return importlib.import_module(name)


def rehearse(modules, base, **stand_ins):
    """Runs tests with some methods of their base class replaced, and no assertions or programs."""
    with ExitStack() as patches:
        for owner in (base, np.testing):
            for name in dir(owner):
                if re.match("assert([A-Z]|_same|_close|_array|_allclose|_equal)", name):
                    patches.enter_context(mock.patch.object(owner, name, mock.MagicMock()))
        patches.enter_context(mock.patch.multiple(base, **stand_ins))
        patches.enter_context(mock.patch("subprocess.Popen", side_effect=OSError))
        for name in modules.split():
            tests = unittest.defaultTestLoader.loadTestsFromName(f"{name}_test")
            tests.run(unittest.TestResult())


def recorder(seeds, take):
    def record(*arguments, **_):
        seeds.append(take(*arguments))
        return mock.MagicMock()

    return record


def forms_of(model, inputs):
    """The model as it is, with its small inputs as constants, and with sizes of no fixed value."""
    yield model.SerializeToString()
    for first in (0, 1):
        folded = onnx.ModelProto.FromString(model.SerializeToString())
        for port, array in list(zip(model.graph.input, inputs, strict=False))[first:]:
            if array.size <= 64:
                folded.graph.input.remove(port)
                folded.graph.initializer.append(numpy_helper.from_array(array, port.name))
        yield folded.SerializeToString()
    for port in folded.graph.input:
        for axis in port.type.tensor_type.shape.dim:
            axis.dim_param = f"n{axis.dim_value}"
    yield folded.SerializeToString()


def seeds_of_onnx():
    seeds = []
    for case in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
        if "expanded" in case.name:
            continue
        with suppress(Exception):  # some inputs are sequences
            paths = sorted(case.glob("test_data_set_0/input_*.pb"))
            inputs = [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]
            seeds += forms_of(onnx.load(case / "model.onnx"), inputs)
    record = recorder(seeds, lambda _, model, *__: model.SerializeToString())
    base = helpers_of("onnx", "support").ModelTest
    rehearse(
        "reader control shape neural index resample elementwise",
        base,
        check=record,
        refuses=record,
        save=record,
    )
    return seeds


def seeds_of_dfg():
    seeds = []
    operations = helpers_of("dfg", "operations")

    def split(_, operator, *ways, **__):
        """A seed for each of its cases, and one for each few, since some need earlier ones."""
        for count in (1, 4):
            for first in range(0, len(operator.cases), count):
                part = operations.Operator(operator.preamble, operator.types)
                part.cases = operator.cases[first : first + count]
                text = "\n".join(operator.lines[first : first + count])
                for number in range(count):
                    text = re.sub(rf"_{first + number}\b", f"_{number}", text)
                part.lines = [text]
                seeds.append(part.text())

    record = recorder(seeds, lambda _, network, *__: network)
    helpers = dict.fromkeys(("sources", "attempt", "outputs", "check", "refuses"), record)
    with mock.patch.object(operations.OperationTest, "verify", split):
        modules = "syntax arithmetic arrays control linking ownership rates"
        rehearse(modules, operations.NetworkTest, **helpers)
    return [seed.encode() for seed in seeds if isinstance(seed, str)]


def seeds_of_schedule():
    trees, rng = helpers_of("schedule", "file_trees"), random.Random(0)
    shown = trees.firth("show", HERE / "kernels.c", "--as", "schedule", "--cpu", "avx2").stdout
    heading, *documents = shown.split("---\n")
    seeds = [f"{heading}---\n{document}" for document in documents]
    seeds += [re.sub(r"# (\w+: \d+).*", r"\1", seed) for seed in seeds]
    for entry in trees.read_entries(shown):
        for number in range(24):
            tree = trees.tiled(entry["tree"], rng) if number % 3 == 0 else entry["tree"]
            changer = trees.Changer(trees.without_marks(tree) if number % 2 else tree, rng)
            changer.change()
            seeds.append(trees.write_entries([entry | {"tree": changer.tree}]))
    return [seed.encode() for seed in seeds]


def seeds_of_table():
    def table(test, spec, *_):
        name, colon, columns = spec.partition(":")
        return f"{colon}{columns}\n".encode() * bool(colon) + (test.folder / name).read_bytes()

    seeds = []
    record = recorder(seeds, table)
    base = helpers_of("data", "source_support").SourceTest
    rehearse("source_tables", base, open=record, assert_refused=record)
    return seeds


def arrays(dtypes):
    for dtype in dtypes.split():
        for shape in ((), (3,), (2, 3), (0, 2), (2, 1, 2)):
            yield np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def written(write, *arguments, **keywords):
    file = io.BytesIO()
    write(file, *arguments, **keywords)
    return file.getvalue()


def seeds_of_npy():
    for array in arrays("? i1 <u2 >i4 <i8 >f2 <f4 >f8 g c8 U2"):
        yield written(np.save, array)
        yield written(np.lib.format.write_array, array.T, (2, 0))
    for array in arrays("? >f4"):
        yield written(np.savez, x=array, y=array.T)
        yield written(np.savez_compressed, x=array)


def seeds_of_safetensors():
    names = {"?": "BOOL", "u1": "U8", "i2": "BF16", "f2": "F16", "f4": "F32", "i8": "I64"}
    for dtype, name in names.items():
        for array in arrays(dtype):
            size, header = array.nbytes, {"__metadata__": {"format": "pt"}}
            for key, offsets in (("x", [size, 2 * size]), ("a\u00e9", [0, size])):
                header[key] = {"dtype": name, "shape": array.shape, "data_offsets": offsets}
            text = json.dumps(header).encode()
            yield len(text).to_bytes(8, "little") + text + 2 * array.tobytes()


def seeds_of_idx():
    idx = helpers_of("data", "source_support").idx
    for array in arrays("u1 i1 i2 i4 f4 f8"):
        yield idx(array)
        yield gzip.compress(idx(array))


if __name__ == "__main__":
    # A process for each target, since every folder of tests has a module named `support`.
    target, folder, longest = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    made = [seed for seed in globals()[f"seeds_of_{target}"]() if len(seed) <= longest]
    assert made, f"there are no seeds for {target}"
    folder.mkdir(parents=True)
    for index, seed in enumerate(dict.fromkeys(made)):
        (folder / str(index)).write_bytes(seed)
