"""How each contestant turns a kernel into a shared library."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from suite import Kernel

HERE = Path(__file__).resolve().parent
NATIVE = ("-O3", "-march=native", "-shared", "-fPIC")
POLLY = ("-mllvm", "-polly")
POLLY_THREADS = ("-mllvm", "-polly-parallel", "-mllvm", "-polly-vectorizer=stripmine", "-lgomp")
CLANGS = ("clang-19", "clang-18", "clang-20", "clang-21", "clang-22", "clang")

Command = tuple[str, ...]


@dataclass(frozen=True)
class Contestant:
    name: str
    threads: int

    def __str__(self) -> str:
        return self.name if self.name == "gcc" else f"{self.name}/{self.threads}"


def run(command: Command, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


class Toolchains:
    def __init__(self, firth: Path, folder: Path) -> None:
        self.firth, self.folder = firth, folder
        self.clang = next(filter(shutil.which, CLANGS), "")
        self.skipped: dict[str, str] = {}
        probe = (self.clang, *NATIVE, "-xc", "-", *POLLY, *POLLY_THREADS, "-o", f"{folder}/probe")
        if not self.clang or run(probe, "int probe;").returncode:
            self.skipped["polly"] = "no clang with Polly and OpenMP"
        query = ("pkg-config", "--cflags", "--libs", "openblas")
        self.openblas = shlex.split(run(query).stdout) if shutil.which(query[0]) else []
        if not self.openblas:
            self.skipped["openblas"] = "pkg-config does not find it"

    def command(self, contestant: Contestant, kernel: Kernel) -> Command:
        """Without its output. Kernels of one file share a command, and so a library."""
        source = [f"{HERE}/kernels/{kernel.file}.c"]
        if kernel.real:
            source.append(f"-DREAL={kernel.real}")
        threaded = POLLY_THREADS if contestant.threads > 1 else ()
        return {
            "firth": (str(self.firth), "build", *source),
            "gcc": ("gcc", *NATIVE, *source, "-lm"),
            "polly": (self.clang, *NATIVE, *source, *POLLY, *threaded, "-lm"),
            "openblas": ("gcc", *NATIVE, f"{HERE}/openblas.c", *self.openblas),
        }[contestant.name]

    def build(self, number: int, command: Command) -> Path | str:
        """The library, or the compiler's complaint."""
        library = self.folder / f"library{number}.so"
        done = run((*command, "-o", str(library)))
        return f"does not build: {done.stderr.strip()[:500]}" if done.returncode else library
