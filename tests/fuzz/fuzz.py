"""Checks that cc, Firth's interpreter and Firth's output agree on random loop nests.

Case k of a run has the seed SEED + k, and `--seed S --cases 1` tries that case again. Each is
called at several sizes, with overlapping arguments too, and on one, two and three threads.
"""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from harness import BUILDS, STAGES, Failure, check, source_of
from nests import generate
from shrink import shrink

ROOT = Path(__file__).resolve().parents[2]
BATCH = 20
ROTATION = ("plain", "sanitized", "optimized", "plain", "plain")


def reproduce(options, build, case, failure):
    """Writes the case, shrunk, to a file; gives the text to print."""

    def still_fails(candidate):
        nonlocal failure
        try:
            check(options, build, [candidate], only=failure.stage)
        except Failure as again:
            if again.stage == failure.stage:
                failure = again
                return True
        return False

    if options.shrink and failure.stage != "generator":
        case = shrink(case, still_fails)
    again = f"--seed {case.seed} --cases 1 --build {build} --cpu {options.cpu}"
    again += f" --target {options.target}"
    options.failures.mkdir(parents=True, exist_ok=True)
    path = options.failures / f"{case.name}.c"
    comment = "".join(f"// {line}\n" for line in [f"fuzz.py {again}", *str(failure).splitlines()])
    path.write_text(comment + source_of([case]))
    return f"seed {case.seed} fails: {failure}\n  reproducer: {path}\n  run again with: {again}"


def sift(options, build, cases, reports):
    """Counts the checks that pass. A failure of the whole batch is traced by halving it."""
    if not cases or len(reports) >= options.max_failures:
        return Counter()
    try:
        return check(options, build, cases)
    except Failure as failure:
        if culprit := failure.case or (len(cases) == 1 and cases[0]):
            reports.append(reproduce(options, build, culprit, failure))
            return sift(options, build, [case for case in cases if case is not culprit], reports)
        half, known = len(cases) // 2, len(reports)
        counts = sift(options, build, cases[:half], reports)
        counts += sift(options, build, cases[half:], reports)
        if len(reports) == known:
            reports.append(f"{len(cases)} seeds from {cases[0].seed} fail together: {failure}")
        return counts


def run_batch(options, first):
    seeds, reports = range(first, min(first + BATCH, options.seed + options.cases)), []
    build = options.build or ROTATION[first // BATCH % len(ROTATION)]
    return sift(options, build, [generate(seed) for seed in seeds], reports), reports


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--cases", type=int, default=200)
    add("--jobs", type=int, default=os.cpu_count())
    add("--cpu", default="native", help="as for firth build")
    add("--target", choices=("cpu", "cuda", "opencl"), default="cpu", help="likewise")
    add("--build", choices=BUILDS, help="how cc builds Firth's output; by default each in turn")
    add("--stages", nargs="+", choices=STAGES, default=STAGES, help="the checks to run")
    add("--firth", type=lambda path: Path(path).resolve(), default=ROOT / "build/firth")
    add("--failures", type=Path, default=ROOT / "build/fuzz", help="where reproducers go")
    add("--max-failures", type=int, default=5, help="stop after about this many")
    add("--no-shrink", dest="shrink", action="store_false")
    add("--small", action="store_true", help="no large sizes, as Oclgrind needs")
    add("--generator", action="store_true", help="only run the cases under cc's sanitizers")
    add("--print", action="store_true", help="only print the cases")
    options = parser.parse_args()
    if options.generator:
        options.firth = None
    elif not options.print and not options.firth.is_file():
        parser.error(f"{options.firth} is missing: run ./dev build")
    return options


def main():
    options = parse_options()
    seeds = range(options.seed, options.seed + options.cases)
    if options.print:
        print(source_of(map(generate, seeds)), end="")
        return 0
    counts, failures = Counter(), 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for more, reports in pool.map(partial(run_batch, options), seeds[::BATCH]):
            counts += more
            failures += len(reports)
            for report in reports:
                print(report, flush=True)
            if failures >= options.max_failures:
                pool.shutdown(cancel_futures=True)
                break
    for name, count in counts.items():
        print(f"{count:8} {name}")
    print(f"{failures:8} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
