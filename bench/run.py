"""Times C kernels beside gcc, Polly and OpenBLAS, ONNX models beside ONNX Runtime, networks beside
hand-written loops and RTE-RRTMGP, gradients, data and training beside JAX and PyTorch, and what
embedding costs, and how the cost of compiling grows."""

import argparse
import json
import sys
from pathlib import Path

from builds import HERE
from data import race as data
from embedding import race as embedding
from gradients import cases as gradient_cases
from gradients.race import race_gradients
from growth import race as growth
from growth.cases import CASES as SHAPES
from models import catalogue
from models.race import race_models
from networks.cases import GAS_OPTICS, JOBS, RTE_LIBRARY
from networks.race import race_networks
from race import race_kernels
from suite import KERNELS, Kernel
from training import race as training
from training.cases import CASES as TRAINED

AREAS = (
    "kernels",
    "models",
    "networks",
    "gradients",
    data.NAME,
    training.NAME,
    embedding.NAME,
    growth.NAME,
)
PEERS = "rte", "jax", "torch"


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
        help=f"{', '.join(AREAS)}, large, small, dynamo, or a name or part of one",
    )
    add("--threads", type=thread_counts, default=[1, 2], help="default: 1,2")
    add("--json", action="store_true")
    add("--firth", type=Path, default=HERE.parent / "build/firth")
    add(
        "--missing",
        action="store_true",
        help="only list the models and peers that are needed",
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


def gradients_named(part: str) -> list[str]:
    """Many are named after a model or a kernel, so a part of a name must have its "vjp"."""
    names = gradient_cases.NAMES
    return [n for n in names if part in ("gradients", n) or ("vjp" in part and part in n)]


def shapes_named(part: str) -> list[str]:
    """All of them for "growth", and some for "growth/c_" or "growth/vjp"."""
    area, _, rest = part.partition("/")
    return [name for name in SHAPES if area == growth.NAME and rest in name]


def lacking(
    models: list[str], networks: list[str], gradients: list[str], trains: bool, feeds: bool
) -> list[str]:
    """The models, and the peers, that ./dev bench has to supply."""
    exported = [case.name for case in gradient_cases.MODELS if case.name in gradients]
    needs = {
        "rte": GAS_OPTICS.name in networks and not RTE_LIBRARY.is_file(),
        "jax": trains or any(case.name in gradients for case in gradient_cases.FUNCTIONS),
        "torch": trains or feeds or bool(exported),
    }
    unmade = [name for name in (*models, *exported) if not catalogue.is_made(name)]
    return unmade + [peer for peer in PEERS if needs[peer]]


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    parts = options.names or AREAS
    kernels = [k for k in KERNELS if any(k in kernels_named(part) for part in parts)]
    models = [name for name in catalogue.NAMES if any(name in models_named(p) for p in parts)]
    networks = [name for name in JOBS if any(p == "networks" or p in name for p in parts)]
    gradients = [n for n in gradient_cases.NAMES if any(n in gradients_named(p) for p in parts)]
    trained = [name for name in TRAINED if name in parts or training.NAME in parts]
    feeds = data.NAME in parts
    packed = embedding.PACKED if embedding.NAME in parts else ()
    shapes = [name for name in SHAPES if any(name in shapes_named(part) for part in parts)]
    if not (kernels or models or networks or gradients or feeds or trained or packed or shapes):
        known = *(k.name for k in KERNELS), *catalogue.NAMES, *JOBS, *gradient_cases.NAMES, *TRAINED
        parser.error(f"no such benchmark; there are {', '.join(known)}")
    needed = lacking(
        list(dict.fromkeys([*models, *packed])), networks, gradients, bool(trained), feeds
    )
    if options.missing:
        print(*needed)
        return 0
    missing = [name for name in needed if name not in PEERS]
    if missing or not options.firth.is_file():
        parser.error(f"{missing[0] if missing else options.firth} is missing: run ./dev bench")

    how = options.threads, options.firth.resolve(), options.json
    reports = [race_kernels(kernels, *how)] if kernels else []
    reports += [race_models(models, *how)] if models else []
    reports += [race_networks(networks, *how)] if networks else []
    reports += race_gradients(gradients, *how)
    reports += [data.race_data(*how[1:])] if feeds else []
    reports += [training.race_training(trained, *how)] if trained else []
    reports += [embedding.race_embedding(*how[1:])] if packed else []
    reports += [growth.race_growth(shapes, *how[1:])] if shapes else []
    if options.json:
        print(json.dumps({k: v for report in reports for k, v in report.figures.items()}, indent=2))
    return int(any(report.has_failed for report in reports))


if __name__ == "__main__":
    sys.exit(main())
