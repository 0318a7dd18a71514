"""The peak memory of `firth run` on a short stream and on a long one."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from report import cell, print_line

from .cases import Build

LENGTHS = 10**6, 10**8
TIME = shutil.which("time")


def peak_bytes(firth: Path, build: Build, stream: Path) -> int:
    """GNU time starts the program, since a child of this process would inherit its peak."""
    run = str(firth), "run", *map(str, build.sources), *build.options, f"{build.inputs[0]}={stream}"
    environment = os.environ | {"FIRTH_CACHE": str(stream.parent / "cache")}
    command = str(TIME), "--format=%M", *run
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return 1024 * int(done.stderr.split()[-1])


def measure(firth: Path, build: Build, dtype: type) -> dict[int, int]:
    """The first run only compiles. The streams are zeros, which take no room on the disk."""
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        stream = Path(folder, "stream.npy")
        for length in (LENGTHS[0], *LENGTHS):
            np.lib.format.open_memmap(stream, "w+", dtype, (length,))
            peaks[length] = peak_bytes(firth, build, stream)
    return peaks


def print_peaks(peaks: dict[str, dict[int, int]]) -> None:
    print("\nPeak memory of `firth run` in MB, by the tokens of its input.\n")
    print_line("network", "", [[f"{length:.0e}" for length in LENGTHS]])
    for name, by_length in peaks.items():
        print_line(name, "", [[cell(peak / 1e6) for peak in by_length.values()]])
