"""Runs the node tests of the onnx package through ONNX's own backend test runner.

Fails if a test gives a wrong answer or crashes, if a refusal does not name an operator, or if a
test in scope is refused.
"""

import argparse
import multiprocessing
import re
import signal
import sys
import time
import warnings
from collections import Counter
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path

import onnx
from onnx.backend.test import BackendTest
from support import assert_close, firth, run_firth, run_onnxruntime

FOLDER = Path(onnx.__file__).parent / "backend/test/data/node"
KINDS = ("passed", "disputed", "refused", "refused vaguely", "wrong", "crashed")
SECONDS_EACH = 120

DTYPES = "FLOAT DOUBLE FLOAT16 BFLOAT16 BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64"
DTYPES_IN_SCOPE = {getattr(onnx.TensorProto, name) for name in DTYPES.split()}
OPERATORS_OUT_OF_SCOPE = re.compile("Bernoulli|Random|ImageDecoder|Optional")
RANDOM_DROPOUT = re.compile("test_training_dropout(?!_zero_ratio)")


# Runtimes give these different answers, so they must be refused.
AMBIGUOUS = re.compile(
    "test_resize_downsample_scales_.*_align_corners|test_attention_.*_qk_matmul_softcap$"
)

# Tests whose stored answers are at fault. If they fail, Firth must agree with ONNX Runtime instead.
DISPUTES = {
    "test_qlinearmatmul_.D_int8": "the stored answer wraps around, and the operator saturates",
    "test_dft_inverse": "the stored answer has 2e-7 for an exact 0, which is beyond its tolerance",
}


@dataclass(frozen=True)
class Case:
    name: str
    operators: frozenset[str]
    is_in_scope: bool


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def read_case(folder):
    graph = onnx.load(folder / "model.onnx").graph
    nodes = list(nodes_of(graph))
    is_in_scope = (
        all(p.type.tensor_type.elem_type in DTYPES_IN_SCOPE for p in (*graph.input, *graph.output))
        and not any(node.domain or OPERATORS_OUT_OF_SCOPE.match(node.op_type) for node in nodes)
        and not RANDOM_DROPOUT.match(folder.name)
    )
    return Case(folder.name, frozenset(node.op_type for node in nodes), is_in_scope)


def sample(cases):
    """Few tests that between them have every operator in scope."""
    cases = [case for case in cases if case.is_in_scope]
    missing = set().union(*(case.operators for case in cases))
    while missing:
        best = max(cases, key=lambda case: len(case.operators & missing))
        missing -= best.operators
        yield best


def read_tensors(folder, role, ports):
    paths = (folder / f"test_data_set_0/{role}_{i}.pb" for i in range(len(ports)))
    arrays = (onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths)
    return {port.name: array for port, array in zip(ports, arrays, strict=True)}


def compare_with_onnxruntime(case, target):
    proto = onnx.load(FOLDER / case.name / "model.onnx")
    feeds = read_tensors(FOLDER / case.name, "input", proto.graph.input)
    results = run_firth(proto, feeds, target), run_onnxruntime(proto, feeds)
    for got, want in zip(*results, strict=True):
        assert_close(got, want)


def attempt(case, test, target):
    try:
        test.debug()
    except AssertionError:
        reasons = [reason for name, reason in DISPUTES.items() if re.match(name, case.name)]
        if not reasons:
            raise
        compare_with_onnxruntime(case, target)
        return "disputed", reasons[0]
    return "passed", ""


def judge(case, test, target):
    """The kind of outcome, and what there is to say about it."""
    try:
        return attempt(case, test, target)
    except (firth.InputError, firth.UnsupportedError) as refusal:
        is_located = any(f"({operator})" in str(refusal) for operator in case.operators)
        return "refused" if is_located else "refused vaguely", str(refusal)
    except AssertionError as difference:
        return "wrong", " ".join(str(difference).split())[:400]
    except Exception as failure:
        return "crashed", f"{type(failure).__name__}: {str(failure)[:400]}"


class Worker:
    """Runs its share of the cases in a child process, and starts another after a crash."""

    def __init__(self, cases, judge):
        self.cases, self.judge = list(cases), judge
        self.start()

    def start(self):
        self.pipe, sender = multiprocessing.Pipe(duplex=False)
        self.process = multiprocessing.get_context("fork").Process(target=self.serve, args=[sender])
        self.process.start()
        sender.close()

    def serve(self, sender):
        warnings.simplefilter("ignore")
        for case in self.cases:
            signal.alarm(SECONDS_EACH)
            sender.send(self.judge(case))

    def fileno(self):
        return self.pipe.fileno()

    def receive(self):
        case = self.cases.pop(0)
        try:
            return case, *self.pipe.recv()
        except EOFError:
            self.process.join()
            status = self.process.exitcode
            self.start()
            return case, "crashed", signal.strsignal(-status) if status < 0 else f"status {status}"


def share_out(cases, judge, jobs):
    workers = [Worker(cases[first::jobs], judge) for first in range(jobs)]
    while workers := [worker for worker in workers if worker.cases]:
        for worker in wait(workers):
            yield worker.receive()


class Backend(firth.backend.Backend):
    """The target is an option. No GPU is looked for before the workers are forked."""

    @classmethod
    def supports_device(cls, device):
        return device == "CPU"


def outcomes(cases, target, jobs):
    options = {case.name: {"target": target} for case in cases}
    tests = BackendTest(Backend, __name__, options).test_cases["OnnxBackendNodeModelTest"]
    return share_out(cases, lambda case: judge(case, tests(f"{case.name}_cpu"), target), jobs)


def is_expected(case, kind):
    if kind == "refused":
        return not case.is_in_scope or AMBIGUOUS.match(case.name) is not None
    return kind in ("passed", "disputed")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="regular expressions for the tests' names")
    parser.add_argument("--operators", help="only tests that have no others, as in Conv,Relu")
    parser.add_argument("--target", choices=("interp", "cpu", "cuda", "opencl"), default="interp")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--sample", action="store_true", help="cover each operator once")
    parser.add_argument("--verbose", "-v", action="store_true", help="list every outcome")
    return parser.parse_args()


def choose(options):
    pattern = re.compile("|".join(options.patterns))
    cases = [read_case(path) for path in sorted(FOLDER.iterdir()) if pattern.search(path.name)]
    if options.operators:
        cases = [case for case in cases if case.operators <= set(options.operators.split(","))]
    return list(sample(cases)) if options.sample else cases


def main():
    options = parse_options()
    cases = choose(options)
    counts, faults, start = Counter(), 0, time.monotonic()
    for case, kind, detail in outcomes(cases, options.target, options.jobs):
        counts[case.is_in_scope, kind] += 1
        faults += not is_expected(case, kind)
        if options.verbose or kind == "disputed" or not is_expected(case, kind):
            scope = "" if case.is_in_scope else " (out of scope)"
            print(f"{kind}{scope}: {case.name}: {detail}".removesuffix(": "), flush=True)
    for scope, is_in_scope in (("in scope", True), ("out of scope", False)):
        print(f"{scope}: " + ", ".join(f"{counts[is_in_scope, kind]} {kind}" for kind in KINDS))
    print(f"{len(cases)} tests on {options.target} in {time.monotonic() - start:.0f} s")
    return int(faults > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
