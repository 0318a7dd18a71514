"""Checks the derivatives of random loop nests.

For random u and v, the dot-product test asks that u . (J v), from --jvp, is (J' u) . v, from --vjp.
Both must also agree with finite differences of cc's build, wherever those are smooth. Every real is
made a double, so that rounding cannot hide a lost term, but for one case in five.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from calls import make_calls
from harness import REFERENCE, TIMEOUT, Failure, source_of
from nests import generate
from program import REALS
from shrink import shrink

ROOT = Path(__file__).resolve().parents[2]
INTERPRETED = ("--target", "interp")
BUDGETS = ("2K", "8K", "32K", "256K", "4M", "64M")


def in_double(text):
    return re.sub(r"\b(?!if|erf\b|sizeof)(\w+)f\(", r"\1(", text.replace("float", "double"))


def dot(left, right):
    """The sum of the products, and of their sizes."""
    terms = [np.ravel(left[name]) * np.ravel(right[name]).astype("f8") for name in left]
    return sum(map(np.sum, terms)), sum(np.abs(term).sum() for term in terms)


class Trial:
    """One call of one case."""

    def __init__(self, options, case, call, folder):
        self.options, self.case, self.sizes, self.folder = options, case, call.sizes, folder
        self.is_double = case.seed % 5 != 0
        self.tolerance = 1e-9 if self.is_double else 2e-3
        source = source_of([case])
        (folder / "case.c").write_text(in_double(source) if self.is_double else source)
        self.arrays = {}
        for array, values in zip(case.arrays, call.buffers, strict=True):
            widens = self.is_double and array.type in REALS
            values = values.reshape(array.shape(call.sizes))
            self.arrays[array.name] = values.astype("f8") if widens else values
        self.reals = [array.name for array in case.arrays if array.type in REALS]
        self.noise = np.random.default_rng(case.seed)

    def random_like(self, arrays):
        return {
            name: self.noise.uniform(-1, 1, array.shape).astype(array.dtype)
            for name, array in arrays.items()
        }

    def firth(self, stage, *words, seeds=None, threads=1):
        given = self.arrays | {f"d_{name}": seed for name, seed in (seeds or {}).items()}
        np.savez(self.folder / "inputs.npz", **given)
        environment = os.environ | {
            "OMP_NUM_THREADS": str(threads),
            "OMP_WAIT_POLICY": "passive",
            "FIRTH_CACHE": str(self.folder / "cache"),
            "FIRTH_CFLAGS": f"{os.environ.get('FIRTH_CFLAGS', '-O1')} -DFIRTH_GRAIN=1",
        }
        sizes = [f"{name}={value}" for name, value in self.sizes.items()]
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            command = [
                self.options.firth,
                "run",
                "case.c",
                *sizes,
                "--inputs",
                "inputs.npz",
                *words,
            ]
            done = subprocess.run(
                [*command, "-o", out],
                cwd=self.folder,
                env=environment,
                capture_output=True,
                text=True,
                timeout=TIMEOUT,
                check=False,
            )
            if done.returncode == 1 and "--tape-budget" in done.stderr:
                return None
            if done.returncode:
                raise Failure(
                    stage, f"{self.sizes}: status {done.returncode}\n{done.stderr[:1500]}"
                )
            return {path.stem: np.load(path) for path in Path(out).glob("*.npy")}

    def reference(self, direction, step):
        """cc's results, a step away from the inputs."""
        library = self.folder / "case.so"
        if not library.exists():
            command = ["cc", *REFERENCE, "-O0", "-shared", "-fPIC", "case.c", "-o", library, "-lm"]
            subprocess.run(command, cwd=self.folder, check=True)
        arrays = {name: array.copy() for name, array in self.arrays.items()}
        for name, change in direction.items():
            arrays[name] += step * change
        function = getattr(ctypes.CDLL(library), self.case.name)
        function.restype = ctypes.c_double
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays.values()]
        return arrays | {"return": np.float64(function(*self.sizes.values(), *pointers))}

    def require_close(self, stage, got, want, scale):
        if not abs(got - want) <= scale:
            raise Failure(stage, f"{self.sizes}: {got!r} against {want!r}, within {scale:.3g}")

    def require_same_results(self, stage, got, want):
        for name, array in want.items():
            self.require_close(
                stage,
                np.abs(got[name] - array.astype("f8")).max(initial=0),
                0,
                self.tolerance * (1 + np.abs(array.astype("f8")).max(initial=0)),
            )

    def check_differences(self, seeds, direction, slope, scale):
        step = 1e-7
        ends = [dot(seeds, self.reference(direction, k * step)) for k in (-1, 0, 1)]
        below, above = ((ends[k + 1][0] - ends[k][0]) / step for k in (0, 1))
        slack = 1e-5 * scale + 1e-14 * ends[1][1] / step
        if not abs(above - below) <= slack:
            return Counter({"calls at a kink or a jump": 1})
        self.require_close("differences", slope, (above + below) / 2, 2 * slack)
        return Counter({"calls that agree with finite differences": 1})

    def check_checkpoints(self, way, seeds, varied, whole):
        for budget in BUDGETS:
            words = *way, "--vjp", varied, "--tape-budget", budget
            if (saved := self.firth("checkpoints", *words, seeds=seeds)) is not None:
                self.require_same_results("checkpoints", saved, whole)
                return

    def check(self, way):
        plain = self.firth("source", *INTERPRETED)
        results = {name: array for name, array in plain.items() if array.dtype.kind == "f"}
        names = [name for name in self.reals if self.noise.random() < 0.8] or self.reals
        if not names or not all(np.abs(a).max(initial=0) < 1e9 for a in results.values()):
            return Counter({"calls without reals, or that blow up": 1})
        varied = ",".join(names)
        seeds = self.random_like(results)
        direction = self.random_like({name: self.arrays[name] for name in names})
        back = self.firth("vjp", *way, "--vjp", varied, seeds=seeds)
        forth = self.firth("jvp", *way, "--jvp", varied, seeds=direction)
        if way == INTERPRETED or not self.case.has_computed_jumps:
            self.require_same_results("vjp value", back, plain)
            self.require_same_results("jvp value", forth, plain)
        left, scale = dot(seeds, {name: forth[f"d_{name}"] for name in seeds})
        right, more = dot(direction, {name: back[f"d_{name}"] for name in direction})
        self.require_close("dot product", left, right, self.tolerance * (scale + more))
        counts = Counter({"dot products": 1, "of them not zero": int(left != 0)})
        if way == INTERPRETED:
            self.check_checkpoints(way, seeds, varied, back)
        else:
            threaded = self.firth("threads", *way, "--vjp", varied, seeds=seeds, threads=3)
            if any(threaded[name].tobytes() != back[name].tobytes() for name in back):
                raise Failure("threads", f"{self.sizes}: three threads give other bits than one")
        if self.is_double and way == INTERPRETED:
            counts += self.check_differences(seeds, direction, left, scale)
        return counts


def check(options, case):
    calls = [call for call in make_calls(case) if call.data == "real" and not call.overlap]
    counts = Counter(cases=1)
    ways = [(calls[0], INTERPRETED)]
    if options.compile_every and case.seed % options.compile_every == 0:
        ways.append((calls[-1], ("--target", options.target)))
    for call, way in ways:
        with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
            counts += Trial(options, case, call, Path(folder)).check(way)
    return counts


def try_seed(options, seed):
    case = generate(seed)
    try:
        return check(options, case), None
    except Failure as first:
        failure = first

    def still_fails(candidate):
        nonlocal failure
        try:
            check(options, candidate)
        except Failure as again:
            if again.stage == failure.stage:
                failure = again
                return True
        return False

    case = shrink(case, still_fails) if options.shrink else case
    return Counter(failures=1), f"seed {seed} fails: {failure}\n{case if options.shrink else ''}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--cases", type=int, default=60)
    add("--compile-every", type=int, default=12, help="0 only interprets")
    add("--target", choices=("cpu", "cuda", "opencl"), default="cpu", help="of what is compiled")
    add("--jobs", type=int, default=os.cpu_count())
    add("--firth", type=lambda path: Path(path).resolve(), default=ROOT / "build/firth")
    add("--no-shrink", dest="shrink", action="store_false")
    options = parser.parse_args()
    counts = Counter(failures=0)
    with ProcessPoolExecutor(options.jobs) as pool:
        seeds = range(options.seed, options.seed + options.cases)
        for more, report in pool.map(partial(try_seed, options), seeds):
            counts.update(more)
            if report:
                print(report, flush=True)
    for name, count in counts.items():
        print(f"{count:8} {name}")
    return int(counts["failures"] > 0)


if __name__ == "__main__":
    sys.exit(main())
