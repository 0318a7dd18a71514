"""Builds a batch of cases with cc and with Firth, runs them, and compares the results."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import compare
import numpy as np
from calls import Result, decode, make_calls
from program import HEADER

DRIVER = Path(__file__).with_name("driver.c")
TIMEOUT = 300
OCLGRIND_FINDING = re.compile(rb"^(Invalid (read|write)|.* data race|Work-group divergence)", re.M)
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
REFERENCE = ["-O2", "-ffp-contract=off"]
# Also keeps cc from folding calls of libm, which it rounds better than libm and the interpreter do.
ANY_ROUNDING = "-frounding-math"

# How Firth's output is compiled. Without FIRTH_GRAIN=1, only large cases use threads.
BUILDS = {
    "plain": ["-O1", "-fopenmp", "-DFIRTH_GRAIN=1"],
    "sanitized": ["-O0", "-fopenmp", "-DFIRTH_GRAIN=1", *SANITIZE],
    "optimized": ["-O2", "-fopenmp"],
    "quick": ["-O0", "-fopenmp", "-DFIRTH_GRAIN=1"],
}
STAGES = ("inter", "exact", "default", "explain")
EXPLAINED = (
    "vectorised",
    "threaded",
    "jammed",
    "contraction",
    "tiles",
    "fused",
    "moved",
    "on stream",
    "as written",
)
EXPLAINED_ON_GPU = (
    "a thread for each",
    "a block of",
    "one block",
    "one thread",
    "slices",
    "a product",
    "transposed",
    "stays on the host",
    "as written",
)


class Failure(Exception):
    """The stage is what a shrunk case must still fail in. The case is None if it is not known."""

    def __init__(self, stage, detail, case=None):
        super().__init__(f"{stage}: {detail}")
        self.stage, self.case = stage, case


def source_of(cases):
    return HEADER + "".join(f"\n{case}" for case in cases)


def dispatcher_of(cases):
    lines = ["#include <stdint.h>"]
    lines += [
        f"double {case.name}(int, int, int, int{', void *' * len(case.arrays)});" for case in cases
    ]
    lines.append("double call_case(int64_t number, const int64_t *s, void **a) {")
    for number, case in enumerate(cases):
        arrays = "".join(f", a[{k}]" for k in range(len(case.arrays)))
        lines.append(f"if (number == {number}) return {case.name}(s[0], s[1], s[2], s[3]{arrays});")
    return "\n".join([*lines, "return 0;\n}\n"])


class Batch:
    def __init__(self, options, build, cases, folder):
        self.options, self.build, self.cases, self.folder = options, build, cases, folder
        self.counts = Counter(cases=len(cases))
        self.calls = [call for case in cases for call in make_calls(case, options.small)]
        numbers = {case.seed: number for number, case in enumerate(cases)}
        self.input = b"".join(call.encode(numbers[call.case.seed]) for call in self.calls)
        (folder / "cases.c").write_text(source_of(cases))
        (folder / "dispatch.c").write_text(dispatcher_of(cases))
        self.run("harness", ["cc", "-c", DRIVER, "dispatch.c"])

    def run(self, stage, command, input_=b"", threads=1):
        environment = os.environ | {
            "OMP_NUM_THREADS": str(threads),
            "POCL_MAX_PTHREAD_COUNT": str(threads),
            "OMP_WAIT_POLICY": "passive",
            "FIRTH_VERIFY": "1",
            "FIRTH_CACHE": str(self.folder / "cache"),
        }
        try:
            done = subprocess.run(
                command,
                input=input_,
                cwd=self.folder,
                env=environment,
                capture_output=True,
                timeout=TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Failure(stage, f"still running after {TIMEOUT} s") from None
        if done.returncode or OCLGRIND_FINDING.search(done.stderr):
            message = done.stderr.decode(errors="replace")[:1500]
            raise Failure(stage, f"status {done.returncode}\n{message}")
        return done.stdout

    def link(self, stage, source, flags):
        program = self.folder / f"{Path(source).stem}.out"
        objects = ["driver.o", "dispatch.o"]
        command = ["cc", "-std=c11", ANY_ROUNDING, *flags, source, *objects, "-o", program, "-lm"]
        self.run(stage, command)
        return program

    def results(self, stage, command, threads=1):
        return decode(self.calls, self.run(stage, command, self.input, threads))

    def require(self, stage, call, difference):
        if difference:
            raise Failure(stage, f"{call}: {difference}", call.case)

    def check_definedness(self):
        flags = ["-O0", *SANITIZE, "-fsanitize=float-cast-overflow"]
        self.results("generator", [self.link("generator", "cases.c", flags)])

    def run_reference(self):
        self.reference = self.link("generator", "cases.c", REFERENCE)
        self.wanted = self.results("generator", [self.reference])

    def check_interpreter(self):
        for case in self.cases:
            k = next(k for k, call in enumerate(self.calls) if call.case is case)
            call = self.calls[k]
            try:
                got = self.interpret(call)
            except Failure as failure:
                failure.case = case
                raise
            self.require("interpreter", call, compare.bit_for_bit(call, self.wanted[k], got))
            self.counts["calls interpreted"] += 1

    def interpret(self, call):
        case = call.case
        inputs, outputs = self.folder / f"{case.name}_in", self.folder / f"{case.name}_out"
        inputs.mkdir()
        (inputs / "case.c").write_text(source_of([case]))
        for array, values in zip(case.arrays, call.buffers, strict=True):
            np.save(inputs / array.name, values.reshape(array.shape(call.sizes)))
        sizes = [f"{name}={value}" for name, value in call.sizes.items()]
        command = [self.options.firth, "run", inputs / "case.c", "--target", "interp", "--exact"]
        self.run("interpreting", [*command, *sizes, "--inputs", inputs, "-o", outputs])
        files = [outputs / f"{array.name}.npy" for array in case.arrays]
        values = [
            np.load(file).ravel() if file.exists() else unchanged
            for file, unchanged in zip(files, call.buffers, strict=True)
        ]
        return Result([*values, np.load(outputs / "return.npy").ravel()])

    def command(self, verb):
        cpu, target = self.options.cpu, self.options.target
        flags = ["--cpu", cpu] if target == "cpu" else ["--target", target]
        return [self.options.firth, verb, "cases.c", *flags]

    def run_tuned(self, mode, flags):
        """The results on one thread, once those on more have proved to be the same."""
        self.run(f"{mode} build", [*self.command("build"), *flags, "-o", f"{mode}.c"])
        program = self.link(f"{mode} cc", f"{mode}.c", BUILDS[self.build])
        serial = self.results(f"{mode} run", [program])
        for threads in (2, 3) if self.options.target == "cpu" else (2,):
            threaded = self.results(f"{mode} run", [program], threads)
            for call, want, got in zip(self.calls, serial, threaded, strict=True):
                self.require(f"{mode} threads", call, compare.bit_for_bit(call, want, got))
        return serial

    def check_exact(self):
        # Kernels on streams get one thread each, so the plain build goes without.
        streams = [] if self.build == "plain" else ["--streams", "3"]
        results = self.run_tuned("exact", ["--exact", *streams])
        for call, want, got in zip(self.calls, self.wanted, results, strict=True):
            self.require("exact result", call, compare.bit_for_bit(call, want, got))
        self.counts["calls under --exact, bit for bit"] += len(results)

    def check_default(self):
        results = self.run_tuned("default", [])
        ups, downs = (self.results("generator", [self.reference, way]) for way in ("up", "down"))
        for call, want, got, *rounded in zip(
            self.calls, self.wanted, results, ups, downs, strict=True
        ):
            if compare.is_exact_in_any_order(call, want):
                difference = compare.bit_for_bit(call, want, got, any_zero=True)
                self.counts["default calls, compared exactly"] += 1
            elif bounds := compare.tolerances(call, want, *rounded):
                difference = compare.within(call, want, got, bounds)
                self.counts["default calls, within a tolerance"] += 1
            else:
                difference = None
                self.counts["default calls, compared only across threads"] += 1
            self.require("default result", call, difference)

    def check_explain(self):
        report = self.run("explain", self.command("explain")).decode()
        loops = re.findall(r"^.*cases\.c:\d+.*", report, re.MULTILINE)
        self.counts["loops"] += len(loops)
        for word in EXPLAINED if self.options.target == "cpu" else EXPLAINED_ON_GPU:
            self.counts[f"loops: {word}"] += sum(word in loop for loop in loops)


def check(options, build, cases, only=""):
    """Counts what was checked, or raises the first failure. `only` names the one stage to try."""
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        batch = Batch(options, build, cases, Path(folder))
        if build == "sanitized" or not options.firth:
            batch.check_definedness()
        batch.run_reference()
        stages = {
            "inter": batch.check_interpreter,
            "exact": batch.check_exact,
            "default": batch.check_default,
            "explain": batch.check_explain,
        }
        for start, stage in stages.items():
            if options.firth and start in options.stages and (not only or only.startswith(start)):
                stage()
        return batch.counts
