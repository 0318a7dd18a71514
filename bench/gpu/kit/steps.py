"""The steps of a run. Each starts programs until the time is up, and gives its findings by name."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cases import Kit, Unit, library_path
from .child import MARK
from .weights import unpack

MOST_ON_THE_DEVICE = 8
PROBE = "built/relu_probe"

# Each may have a "failure", or say why it was "skipped".
Findings = dict[str, dict[str, Any]]


@dataclass
class Ending:
    status: int | None  # None if the time was up
    output: str

    def finding(self) -> dict[str, Any]:
        if self.status is None:
            return {"skipped": "the time was up"}
        said = "\n".join(x for x in self.output.splitlines() if not x.startswith(MARK))[-2000:]
        if self.status:
            return {"failure": f"status {self.status}: {said}"}
        return {"remark": said}


@dataclass
class Runner:
    folder: Path
    kit: Kit
    nvcc: str
    architectures: list[str]
    jobs: int
    deadline: float

    def run(self, *command: str | Path) -> Ending:
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            return Ending(None, "")
        try:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                start_new_session=True,  # so that its children can be ended with it
            )
        except OSError as error:
            return Ending(127, str(error))
        try:
            output = process.communicate(timeout=seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Ending(None, process.communicate()[0])
        return Ending(process.returncode, output)

    def each(self, work: Callable[[Any], Findings], items: Iterable[Any], jobs: int) -> Findings:
        with ThreadPoolExecutor(min(jobs, self.jobs)) as pool:
            return {name: one for found in pool.map(work, items) for name, one in found.items()}

    def run_nvcc(self, *words: str | Path) -> Ending:
        codes = [
            "-arch=native" if a == "native" else f"-gencode=arch=compute_{a[3:]},code={a}"
            for a in self.architectures
        ]
        return self.run(*shlex.split(self.nvcc), "-O2", *codes, *words)

    # Compiling

    def compile_unit(self, unit: Unit) -> Findings:
        files = self.kit.source(unit), "-o", library_path(Path(), unit)
        if self.kit.target == "cuda":
            ending = self.run_nvcc("--generate-line-info", "-shared", "-Xcompiler=-fPIC", *files)
        else:
            ending = self.run("cc", "-O2", "-shared", "-fPIC", *files, "-lm")
        return {unit.name: ending.finding()}

    def compile(self) -> Findings:
        (self.folder / "built").mkdir(exist_ok=True)
        for packed in self.folder.glob("data/*.weights.npz"):
            (self.folder / "built" / packed.stem).write_bytes(unpack(packed))
        units = sorted(
            self.kit.units, key=lambda u: -(self.folder / self.kit.source(u)).stat().st_size
        )
        return self.each(self.compile_unit, units, self.jobs)

    # Running

    def serve(self, step: str, unit: Unit, *launcher: str) -> tuple[Ending, Findings]:
        ending = self.run(*launcher, sys.executable, "-m", "kit.child", step, unit.name)
        lines = [x.removeprefix(MARK) for x in ending.output.splitlines() if x.startswith(MARK)]
        return ending, {outcome.pop("case"): outcome for outcome in map(json.loads, lines)}

    def serve_cases(self, step: str, unit: Unit) -> Findings:
        """The unit has a finding of its own if its process said anything, or ended badly."""
        ending, found = self.serve(step, unit)
        for case in unit.cases:
            if step == "check" or case.peer:
                found.setdefault(case.name, {"skipped": f"{unit.name} ended before it"})
        own = ending.finding()
        return found | ({f"{unit.name} as a whole": own} if any(own.values()) else {})

    def check(self, units: list[Unit]) -> Findings:
        return self.each(lambda unit: self.serve_cases("check", unit), units, MOST_ON_THE_DEVICE)

    def time(self, units: list[Unit]) -> Findings:
        timed = [unit for unit in units if any(case.peer for case in unit.cases)]
        return self.each(lambda unit: self.serve_cases("time", unit), timed, 1)

    def probe(self) -> Findings:
        ending = self.run_nvcc("kit/relu_probe.cu", "-lcublasLt", "-o", PROBE)
        if ending.status == 0:
            ending = self.run(self.folder / PROBE)
        return {"a NaN survives cuBLAS's fused ReLU": ending.finding()}

    def sanitize(self, units: list[Unit]) -> Findings:
        nvcc = shutil.which(shlex.split(self.nvcc)[0]) or "."
        path = os.pathsep.join((str(Path(nvcc).parent), os.environ.get("PATH", "")))
        sanitizer = shutil.which("compute-sanitizer", path=path)
        if not sanitizer:
            return {"compute-sanitizer": {"skipped": "it is not installed"}}

        def watch(job: tuple[str, Unit]) -> Findings:
            tool, unit = job
            options = "--tool", tool, "--error-exitcode", "9", "--print-limit", "5"
            ending, found = self.serve("check", unit, sanitizer, *options)
            wrong = [f"{name}: {one['failure']}" for name, one in found.items() if "failure" in one]
            finding = {"failure": wrong[0]} if wrong and not ending.status else ending.finding()
            finding.pop("remark", None)
            return {f"{tool} {unit.name}": finding}

        small = [unit for unit in units if unit.is_small]
        jobs = [(tool, unit) for unit in small for tool in ("memcheck", "racecheck")]
        jobs += [("memcheck", unit) for unit in units if not unit.is_small]
        return self.each(watch, jobs, MOST_ON_THE_DEVICE)
