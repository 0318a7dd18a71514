"""Checks and times the code in this folder, which Firth generated."""

import argparse
import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

from .cases import load_kit
from .memory import DeviceMemory
from .steps import Findings, Runner

FOLDER = Path(__file__).resolve().parents[1]
STEPS = "compile", "check", "time", "probe", "sanitize"


def architectures(text: str) -> list[str]:
    if not re.fullmatch(r"native|sm_\d+a?(,sm_\d+a?)*", text):
        raise ValueError(text)
    return text.split(",")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m kit", description=__doc__)
    add = parser.add_argument
    add("--steps", nargs="+", choices=STEPS, default=STEPS, help="default: all")
    add("--arch", type=architectures, default="native", help="such as sm_80,sm_90; default: native")
    add("--nvcc", default="nvcc")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--seconds", type=float, default=570, help="what is left then is skipped; default: 570")
    add("--json", type=Path, default=FOLDER / "results.json")
    return parser.parse_args()


def describe(finding: dict[str, Any]) -> str:
    if "failure" in finding:
        return f"FAILED: {finding['failure']}"
    if "skipped" in finding:
        return f"skipped: {finding['skipped']}"
    if "ratio" not in finding:
        return str(finding.get("remark", ""))
    verdict = "met" if finding["ratio"] >= finding["target"] else "MISSED"
    return (
        "{firth:10.1f} {peer:10.1f} {unit:8} {ratio:6.2f} {target:6.2f} ".format(**finding)
        + f"{verdict} {finding.get('remark', '')}"
    )


def print_step(step: str, findings: Findings, seconds: float) -> None:
    failed, skipped = (
        sum(key in one for one in findings.values()) for key in ("failure", "skipped")
    )
    done = len(findings) - failed - skipped
    print(f"\n{step}: {done} done, {failed} failed, {skipped} skipped, in {seconds:.0f} s")
    if step == "time":
        print(f"  {'':36} {'Firth':>10} {'peer':>10} {'':8} {'ratio':>6} {'target':>6}")
    for name, finding in findings.items():
        if text := describe(finding):
            print(f"  {name:36} {text}".rstrip())
    sys.stdout.flush()


def find_device() -> str:
    try:
        return DeviceMemory().name()
    except (OSError, RuntimeError) as error:
        sys.exit(f"there is no CUDA device ({error}); try --steps compile --arch sm_80,sm_90")


def main() -> int:
    options, kit = parse_options(), load_kit(FOLDER)
    is_cuda = kit.target == "cuda"
    steps = [s for s in STEPS if s in options.steps and (is_cuda or s not in ("probe", "sanitize"))]
    device = find_device() if is_cuda and steps != ["compile"] else ""
    deadline = time.monotonic() + options.seconds
    runner = Runner(FOLDER, kit, options.nvcc, options.arch, options.jobs, deadline)
    print(f"{len(kit.units)} files for {kit.target}{device and f', on {device}'}")
    results: dict[str, Findings] = {}
    for step in steps:
        start, built = time.monotonic(), results.get("compile", {})
        units = [unit for unit in kit.units if "failure" not in built.get(unit.name, {})]
        work = getattr(runner, step)
        results[step] = work() if step in ("compile", "probe") else work(units)
        print_step(step, results[step], time.monotonic() - start)
        report = {"target": kit.target, "device": device, "left_out": kit.left_out, **results}
        options.json.write_text(json.dumps(report, indent=1))
    return int(any("failure" in one for found in results.values() for one in found.values()))


if __name__ == "__main__":
    sys.exit(main())
