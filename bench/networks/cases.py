"""The jobs that networks are timed on. Each is also a hand-written C function of the job's name."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from suite import Array

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
EXAMPLES = ROOT / "examples"
PUBLISHED = ROOT.parent / "shared/rrtmgp"
RTE_LIBRARY = ROOT / "build/rte/lib/librrtmgp.so"
RTE_TABLES = ROOT / "build/rte/share/rte-rrtmgp/rrtmgp-gas-sw-g224.nc"

SITES, TOKENS = 100, 1 << 20
AIR = "T", "p", "n_d", "r_gas"

Arrays = dict[str, Array]


@dataclass(frozen=True)
class Build:
    """One way for Firth to do a job."""

    name: str
    sources: tuple[Path, ...]
    inputs: tuple[str, ...]
    options: tuple[str, ...] = ()
    has_fixed_rates: bool = True


@dataclass(frozen=True)
class Job:
    name: str
    unit: str
    make_data: Callable[[], Arrays]
    loops: Path
    builds: tuple[Build, ...]  # the first has the inputs of the loops
    result_types: tuple[type, ...]
    result_shape: tuple[int, ...] = (TOKENS,)  # at most


def example(path: str) -> dict[str, Any]:
    return runpy.run_path(str(EXAMPLES / path))


def gas_optics_data() -> Arrays:
    """The most real that is at hand."""
    if PUBLISHED.is_dir():
        return {path.stem: np.load(path) for path in PUBLISHED.glob("*.npy")}
    make = example("gas_optics/make_inputs.py")
    if RTE_TABLES.is_file():
        tables = make["real_tables"](make["read_netcdf"](RTE_TABLES))
    else:
        tables = make["generated_tables"]()
    return dict(tables | make["atmospheres"](SITES))


def gas_optics_builds() -> tuple[Build, ...]:
    operators = EXAMPLES / "gas_optics/operators.c"
    own = Build("gas_optics", (EXAMPLES / "gas_optics/gas_optics.mlir", operators), AIR)
    published = Build("taumol", (PUBLISHED / "taumol-fixed.mlir", operators), ("i_bnd", *AIR))
    return (own, published) if PUBLISHED.is_dir() else (own,)


def numbers() -> Arrays:
    return {"x": np.random.default_rng(0).integers(0, 1 << 20, TOKENS, np.int32)}


def samples() -> Arrays:
    return {"samples": example("signal_chain/make_samples.py")["samples"](TOKENS)}


def relay(*options: str) -> Build:
    return Build(" ".join(("relay", *options)), (HERE / "relay.mlir",), ("x",), options)


SIEVES = Build("sieves", (HERE / "sieves.mlir",), ("x",), has_fixed_rates=False)
SIGNAL_CHAIN = Build(
    "signal_chain",
    (EXAMPLES / "signal_chain/signal_chain.mlir",),
    ("samples",),
    has_fixed_rates=False,
)
RELAYS = relay(), relay("--queues"), *(relay("--capacity", n) for n in ("64", "4", "1"))

GAS_OPTICS = Job(
    "gas_optics",
    "layer and g-point",
    gas_optics_data,
    HERE / "gas_optics.c",
    gas_optics_builds(),
    (np.float32, np.float32),
    (SITES * 14 * 60, 16),
)
JOBS = {
    job.name: job
    for job in (
        GAS_OPTICS,
        Job("relay", "token", numbers, HERE / "streams.c", RELAYS, (np.int32,)),
        Job("sieves", "token", numbers, HERE / "streams.c", (SIEVES,), (np.int32,)),
        Job(
            "signal_chain",
            "sample",
            samples,
            HERE / "streams.c",
            (SIGNAL_CHAIN,),
            (np.int64, np.bool_),
        ),
    )
}
