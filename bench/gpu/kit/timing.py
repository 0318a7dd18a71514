"""Times a call in turns with its peer. Both wait for the device after each call."""

import importlib.util
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .calls import Call
from .cases import Unit, data_path
from .digests import compare
from .memory import DeviceMemory

TARGETS = {"copy": 0.7, "cublas": 0.9}  # and 1 for a model
TURNS, SECONDS_A_TURN = 7, 0.1

Contestant = Callable[[], object]


def take_turns(*contestants: Contestant) -> list[float]:
    """The median seconds of each. The first turn warms them up, and does not count."""
    samples: list[list[float]] = [[] for _ in contestants]
    for _ in range(1 + TURNS):
        for times, contestant in zip(samples, contestants, strict=True):
            calls, start = 0, time.perf_counter()
            while (spent := time.perf_counter() - start) < SECONDS_A_TURN:
                contestant()
                calls += 1
            times.append(spent / calls)
    return [statistics.median(times[1:]) for times in samples]


def race_copy(call: Call) -> dict[str, Any]:
    """A copy of as many bytes as the call must move, half of them read and half written."""
    block = np.zeros(int(min(call.case.work / 2, 1 << 30)), np.uint8)
    to, source = call.memory.put(block), call.memory.put(block)
    own, peer = take_turns(call, lambda: call.memory.copy(to, source, block.size))
    rates = call.case.work / own, 2 * block.size / peer
    return {"unit": "GB/s", "firth": rates[0] / 1e9, "peer": rates[1] / 1e9}


def race_torch(folder: Path, unit: Unit, call: Call) -> dict[str, Any]:
    import torch

    from .peers import make_model

    case, is_on_device = call.case, isinstance(call.memory, DeviceMemory)
    if is_on_device and not torch.cuda.is_available():
        return {"skipped": "PyTorch finds no GPU"}
    place = "cuda" if is_on_device else "cpu"
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = unit.allows_tf32
    torch.backends.cudnn.benchmark = True
    *inputs, result = (torch.tensor(array, device=place) for array in call.arrays)
    model = None if case.peer == "cublas" else make_model(case.peer).to(place)

    def peer() -> Any:
        answer = result.addmm_(*inputs) if model is None else model(*inputs)
        if is_on_device:
            torch.cuda.synchronize()
        return answer

    with torch.inference_mode():
        results = [*call.arrays[:-1], peer().cpu().numpy()]
        disagreement = compare(data_path(folder, case, "wanted"), case, call.arrays, results)
        seconds = take_turns(call, peer)
    work, name = (case.work / 1e9, "GFLOP/s") if model is None else (case.size, "rows/s")
    remark = disagreement and f"the peer differs from the CPU: {disagreement}"
    return {"unit": name, "firth": work / seconds[0], "peer": work / seconds[1], "remark": remark}


def race(folder: Path, unit: Unit, call: Call) -> dict[str, Any]:
    if call.case.peer == "copy":
        figures = race_copy(call)
    elif importlib.util.find_spec("torch"):
        figures = race_torch(folder, unit, call)
    else:
        figures = {"skipped": "PyTorch is not installed"}
    if "skipped" in figures:
        return figures
    ratio = figures["firth"] / figures["peer"]
    return figures | {"ratio": ratio, "target": TARGETS.get(call.case.peer, 1)}
