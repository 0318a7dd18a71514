"""Checks the derivatives of ONNX's node tests, and of the random models of tests/onnx, against
finite differences. Each is tried as it is, in double, with open axes, with its inputs as weights,
and for one input at a time. Compiled, each takes one of these forms. Interpreted, a node test is
also tried at special points, and differentiated twice.

    python3 tests/diff/operators_sweep.py --sample             each operator once
    python3 tests/diff/operators_sweep.py --target cpu --jobs 2 --seeds 50 pool
"""

import argparse
import contextlib
import importlib
import re
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx
from operators_support import (
    NotSmooth,
    compare,
    compare_second,
    copy_of,
    firth,
    in_double,
    models,
    quantities,
)

node_tests = importlib.import_module("node_tests")
variations = importlib.import_module("variations_test")
neural = importlib.import_module("neural_random_test")
neural_cases = importlib.import_module("neural_cases")
control = importlib.import_module("control_test")
stacks = importlib.import_module("random_models_test")

KINDS = ("passed", "constant", "not smooth", "refused", "wrong", "crashed")

# They take only settings, or cannot work in double. operators_test.py has them.
LEFT_OUT = {"Range", "MelWeightMatrix", "DynamicQuantizeLinear"}

# They jump, or several kinks meet, and either can look smooth along one direction.
PIECEWISE = re.compile("_(clip|max|min|gridsample|deform|l.normalization|mvn|sign)(_|$)")


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable  # gives the model and its feeds
    operators: frozenset[str] = frozenset()
    is_in_scope: bool = True


def stored(name):
    folder = node_tests.FOLDER / name
    proto = onnx.load(folder / "model.onnx")
    return proto, node_tests.read_tensors(folder, "input", proto.graph.input)


def has_real_ports(proto):
    """Ports of 16 bits are refused as a whole."""
    inputs, outputs = (
        {p.type.tensor_type.elem_type for p in ports}
        for ports in (proto.graph.input, proto.graph.output)
    )
    reals = {onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE}
    halves = {onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16}
    return inputs & reals and outputs & reals and not (inputs | outputs) & halves


def stored_cases():
    for folder in sorted(node_tests.FOLDER.iterdir()):
        case = node_tests.read_case(folder)
        is_taken = case.is_in_scope and not node_tests.AMBIGUOUS.match(case.name)
        is_taken &= not case.operators <= LEFT_OUT and "quantizelinear_expanded" not in case.name
        if is_taken and has_real_ports(onnx.load(folder / "model.onnx")):
            yield Case(case.name, partial(stored, case.name), case.operators)


def random_node(maker, seed, is_large):
    dice = neural_cases.Dice(f"{maker.__name__} {seed}")
    dice.is_large = is_large
    case = maker(dice)
    return neural.build(
        case, {f"x{i}": np.asarray(a) for i, a in enumerate(case.inputs) if a is not None}
    )


def random_control(seed):
    return control.random_model(seed), control.random_feeds(seed % 4)


def random_stack(seed):
    proto, x = stacks.Builder(seed).build()
    return proto, {"x": x}


def random_cases(seeds, is_large):
    makers = {m.__name__: partial(random_node, m, is_large=is_large) for m in neural_cases.MAKERS}
    del makers["dynamic_quantisation"]
    makers |= {"control": random_control, "stack": random_stack}
    return [
        Case(f"random_{k}_{s}", partial(make, s))
        for k, make in makers.items()
        for s in range(seeds)
    ]


def changed(proto, feeds, change):
    proto, moved = copy_of(proto), {}
    for name, array in quantities(proto, feeds).items():
        moved[name] = np.asarray(change(array), array.dtype)
    for tensor in proto.graph.initializer:
        if tensor.name in moved:
            tensor.CopyFrom(onnx.numpy_helper.from_array(moved[tensor.name], tensor.name))
    return proto, {name: moved.get(name, array) for name, array in feeds.items()}


def nudge(array):
    """Stored inputs are often whole numbers, or equal, and so lie on kinks."""
    random = np.random.default_rng([*array.shape, zlib.crc32(array.tobytes())])
    return array + random.uniform(1e-3, 1e-2, array.shape) * np.where(array < 1, 1, -1)


def compare_at_special_points(proto, feeds):
    """A lowering may have a kink where its operator has none, most likely at 0 or at a tie."""
    for change in (np.zeros_like, np.ones_like, np.round):
        special = changed(*in_double(proto, feeds), change)
        if all(np.isfinite(result).all() for result in models.run_firth(*special)):
            with contextlib.suppress(NotSmooth):
                compare(*special)


def forms(proto, feeds):
    """Each is a name, a model, its feeds, and the names to differentiate for if not all."""
    yield "as it is", proto, feeds, None
    proto, feeds = in_double(proto, feeds)
    yield "in double", proto, feeds, None
    for vary in (variations.open_axes, variations.as_weights):
        varied = copy_of(proto)
        yield vary.__name__, varied, vary(varied, feeds), None
    names = list(quantities(proto, feeds))
    for name in names if len(names) > 1 else ():
        yield f"for {name} alone", proto, feeds, [name]


def judge(case, target, is_thorough):
    """The kind of outcome, and what there is to say about it."""
    given = case.make()
    chosen, form = list(forms(*changed(*given, nudge))), ""
    if not is_thorough:
        chosen = [chosen[zlib.crc32(case.name.encode()) % min(len(chosen), 5)]]
    try:
        for form, proto, feeds, names in chosen:  # noqa: B007
            if not compare(proto, feeds, target, names):
                return "constant", ""
        if is_thorough and case.operators:
            form = "twice"
            compare_second(*in_double(*changed(*given, nudge)))
        if is_thorough and case.operators and not PIECEWISE.search(case.name):
            form = "at special points"
            compare_at_special_points(*given)
    except NotSmooth:
        return "not smooth", form
    except (firth.InputError, firth.UnsupportedError) as refusal:
        return "refused", f"{form}: {refusal}"
    except AssertionError as difference:
        return "wrong", f"{form}: " + " ".join(str(difference).split())[:400]
    except Exception as failure:
        return "crashed", f"{form}: {type(failure).__name__}: {str(failure)[:400]}"
    return "passed", ""


def is_expected(case, kind):
    return kind == "passed" or (case.name.startswith("random") and kind in KINDS[1:3])


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", help="regular expressions for the cases' names")
    parser.add_argument("--target", choices=("interp", "cpu", "cuda", "opencl"), default="interp")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=2, help="for each kind of random model")
    parser.add_argument("--sample", action="store_true", help="few node tests, with every operator")
    parser.add_argument("--one-form", action="store_true", help="for each case, as when compiled")
    parser.add_argument("--verbose", "-v", action="store_true", help="list every outcome")
    return parser.parse_args()


def main():
    options = parse_options()
    cases = list(stored_cases())
    if options.sample:
        cases = list(node_tests.sample(c for c in cases if "_expanded" not in c.name))
    cases += random_cases(options.seeds, options.target != "interp")
    cases = [case for case in cases if re.search("|".join(options.patterns), case.name)]
    counts, faults, start = Counter(), 0, time.monotonic()
    is_thorough = options.target == "interp" and not options.one_form
    judge_one = partial(judge, target=options.target, is_thorough=is_thorough)
    judged = node_tests.share_out(cases, judge_one, options.jobs)
    for case, kind, detail in judged:
        counts[kind] += 1
        faults += not is_expected(case, kind)
        if options.verbose or not is_expected(case, kind):
            print(f"{kind}: {case.name}: {detail}", flush=True)
    print(", ".join(f"{counts[kind]} {kind}" for kind in KINDS))
    print(f"{len(cases)} cases on {options.target} in {time.monotonic() - start:.0f} s")
    return int(faults > 0 or not counts["passed"])


if __name__ == "__main__":
    sys.exit(main())
