"""Builds each shape of input at two sizes, ten times apart, and compares the costs.

Firth alone is a build to C. With the C compiler it is a build to a library, where the time is that
of all processes, and the memory that of the largest. A build of C holds the user's own code as
well, so its peer is the C compiler alone on that.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

from builds import run
from report import Report, cell, print_line

from .cases import CASES, Case

NAME = "growth"
FACTOR = 10
MOST_SECONDS = 600
PLAIN_CC = "cc", "-O3", "-march=native", "-c"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of_build(words: tuple[str, ...], output: str) -> Cost:
    """A child's peak memory starts at its parent's, so a small program starts and measures it."""
    with tempfile.TemporaryDirectory() as folder:
        limit = "prlimit", f"--cpu={MOST_SECONDS}", "env", f"FIRTH_CACHE={folder}/cache"
        done = run(("time", "--format", "%U %S %M", *limit, *words, "-o", f"{folder}/{output}"))
    if done.returncode:
        raise RuntimeError(done.stderr.strip()[:500])
    user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return Cost(user + system, kilobytes / 1000)


def measure(firth: Path, case: Case) -> dict[str, list[Cost]]:
    costs: dict[str, list[Cost]] = {}
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "large" + case.suffix)
        build = str(firth), "build", str(source), *case.flags
        builds = {"firth": (build, "out.c"), "with_cc": (build, "out.so")}
        if case.suffix == ".c" and not case.flags:
            builds["cc"] = (*PLAIN_CC, str(source)), "out.o"
        for size in case.size, FACTOR * case.size:
            source.write_bytes(case.make(size))
            for key, (words, output) in builds.items():
                costs.setdefault(key, []).append(cost_of_build(words, output))
    return costs


def cells_of(small: Cost, large: Cost) -> list[str]:
    """A time under the clock's step has no ratio."""
    time = small.seconds and large.seconds / small.seconds
    memory = f"{large.megabytes:.0f}", cell(large.megabytes / small.megabytes, "x")
    return [cell(small.seconds), cell(large.seconds), cell(time, "x"), *memory]


def race_growth(names: list[str], firth: Path, quiet: bool) -> Report:
    if not quiet:
        print("\nCPU seconds and peak memory of a build: Firth alone, with cc, and cc alone.\n")
        print_line("shape", "N", [["s at N", "s at 10N", "growth", "MB", "growth"]] * 3)
    figures: dict[str, object] = {}
    has_failed = False
    for name in names:
        case = CASES[name]
        try:
            costs = measure(firth, case)
        except RuntimeError as error:
            has_failed, figures[name] = True, {"failure": str(error)}
            if not quiet:
                print(f"{name:22} {error}")
            continue
        by_build = {key: [cost._asdict() for cost in pair] for key, pair in costs.items()}
        figures[name] = {"sizes": [case.size, FACTOR * case.size], **by_build}
        if not quiet:
            print_line(name, str(case.size), [cells_of(*pair) for pair in costs.values()])
    return Report({NAME: figures}, has_failed)
