"""What a kit holds: units of generated code, and the calls that check and time them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Case:
    """One call. Its arguments come from its workload, or else from its file of data."""

    name: str
    function: str
    returns: str = ""  # "status", "double" or "float"
    workload: str = ""
    size: int = 0
    takes_device_arrays: bool = False  # none of its loops stays on the host
    bounds: list[float] = field(default_factory=list)  # of each array's error, and the result's
    relative: float = 0  # what may be added to those, as a share of each element
    stray_share: float = 0  # of integers, which rounding may tip over
    peer: str = ""  # "copy", "cublas" or a model's name, if it is timed
    work: float = 0  # the bytes that it must move, or its floating operations


@dataclass
class Unit:
    """One output of `firth build`."""

    name: str
    cases: list[Case]
    is_small: bool = False  # enough for the detector of races
    allows_tf32: bool = False
    weights: str = ""  # the model whose file it loads
    notes: str = ""


@dataclass
class Kit:
    target: str
    units: list[Unit]
    left_out: dict[str, str]  # with the reasons

    def source(self, unit: Unit) -> str:
        return f"code/{unit.name}.{'cu' if self.target == 'cuda' else 'c'}"

    def save(self, folder: Path) -> None:
        (folder / "kit.json").write_text(json.dumps(asdict(self), indent=1))


def load_kit(folder: Path) -> Kit:
    kit = json.loads((folder / "kit.json").read_text())
    units = [Unit(**u | {"cases": [Case(**case) for case in u["cases"]]}) for u in kit["units"]]
    return Kit(kit["target"], units, kit["left_out"])


def library_path(folder: Path, unit: Unit) -> Path:
    return folder / f"built/{unit.name}.so"


def data_path(folder: Path, case: Case, role: str) -> Path:
    return folder / f"data/{case.name}.{role}.npz"
