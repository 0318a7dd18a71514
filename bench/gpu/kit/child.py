"""Checks or times one unit, in a process of its own, and prints a line of JSON for each case:

python3 -m kit.child check|time UNIT
"""

import ctypes
import json
import sys
from pathlib import Path
from typing import Any

from .calls import Call, open_library
from .cases import Case, Unit, data_path, library_path, load_kit
from .digests import compare
from .memory import DeviceMemory, HostMemory, Memory
from .timing import race

MARK = "kit: "


def check(folder: Path, library: ctypes.CDLL, case: Case, memories: list[Memory]) -> dict[str, Any]:
    for memory in memories if case.takes_device_arrays else memories[:1]:
        call = Call(folder, library, case, memory)
        call()
        found = compare(data_path(folder, case, "wanted"), case, call.arrays, call.results())
        if found:
            whose = "device" if isinstance(memory, DeviceMemory) else "host"
            return {"failure": f"with the {whose}'s arrays, {found}"}
    return {}


def serve(folder: Path, target: str, step: str, unit: Unit) -> None:
    memories: list[Memory] = [HostMemory(), DeviceMemory()] if target == "cuda" else [HostMemory()]
    weights = folder / f"built/{unit.weights}.weights"
    library = open_library(library_path(folder, unit), unit, weights)
    for case in unit.cases:
        try:
            if step == "check":
                outcome = check(folder, library, case, memories)
            elif case.peer:
                outcome = race(folder, unit, Call(folder, library, case, memories[-1]))
            else:
                continue
        except RuntimeError as failure:
            outcome = {"failure": str(failure)}
        print(MARK + json.dumps({"case": case.name} | outcome), flush=True)
        for memory in memories:
            memory.free()


if __name__ == "__main__":
    here = Path.cwd()
    kit = load_kit(here)
    serve(here, kit.target, sys.argv[1], next(u for u in kit.units if u.name == sys.argv[2]))
