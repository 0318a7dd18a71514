"""Times C kernels beside gcc, Polly and OpenBLAS, ONNX models beside ONNX Runtime, and networks
beside hand-written loops and RTE-RRTMGP."""

import argparse
import json
import sys
from pathlib import Path

from builds import HERE
from models import catalogue
from models.race import race_models
from networks.cases import GAS_OPTICS, JOBS, RTE_LIBRARY
from networks.race import race_networks
from race import race_kernels
from suite import KERNELS, Kernel


def thread_counts(text: str) -> list[int]:
    counts = sorted({int(count) for count in text.split(",")})
    if counts[0] < 1:
        raise ValueError(text)
    return counts


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        help="kernels, models, networks, large, small, dynamo, or a name or part of one",
    )
    add("--threads", type=thread_counts, default=[1, 2], help="default: 1,2")
    add("--json", action="store_true")
    add("--firth", type=Path, default=HERE.parent / "build/firth")
    add(
        "--missing",
        action="store_true",
        help="only list the models and peers that are yet to be made",
    )
    return parser


def kernels_named(part: str) -> list[Kernel]:
    if part in catalogue.GROUPS or part in catalogue.NAMES or part in JOBS:
        return []
    return [k for k in KERNELS if part == "kernels" or part in k.name or part in k.file]


def models_named(part: str) -> tuple[str, ...]:
    if part in catalogue.NAMES:
        return (part,)
    return catalogue.GROUPS.get(part) or tuple(name for name in catalogue.NAMES if part in name)


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    parts = options.names or ["kernels", "models", "networks"]
    kernels = [k for k in KERNELS if any(k in kernels_named(part) for part in parts)]
    models = [name for name in catalogue.NAMES if any(name in models_named(p) for p in parts)]
    networks = [name for name in JOBS if any(p == "networks" or p in name for p in parts)]
    if not kernels and not models and not networks:
        known = ", ".join([*(k.name for k in KERNELS), *catalogue.NAMES, *JOBS])
        parser.error(f"no such kernel, model or network; there are {known}")
    missing = [name for name in models if not catalogue.is_made(name)]
    if options.missing:
        print(*missing, *["rte"] * (GAS_OPTICS.name in networks and not RTE_LIBRARY.is_file()))
        return 0
    if missing or not options.firth.is_file():
        parser.error(f"{missing[0] if missing else options.firth} is missing: run ./dev bench")

    how = options.threads, options.firth.resolve(), options.json
    reports = [race_kernels(kernels, *how)] if kernels else []
    reports += [race_models(models, *how)] if models else []
    reports += [race_networks(networks, *how)] if networks else []
    if options.json:
        print(json.dumps({k: v for report in reports for k, v in report.figures.items()}, indent=2))
    return int(any(report.has_failed for report in reports))


if __name__ == "__main__":
    sys.exit(main())
