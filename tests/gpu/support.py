"""Runs Firth's GPU targets without a GPU: on PoCL, on Oclgrind, or on the stand-in for CUDA.

Each of `pocl`, `oclgrind` and `emulated_cuda` gives the variables to add to an environment, or
skips the test. A `GpuTest` does that in one line:

    self.firth("check", "k.c", *self.on_pocl())
"""

import json
import os
import re
import shutil
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

cli = support_of("cli")
ROOT, FIRTH, floats = cli.ROOT, cli.FIRTH, cli.floats
BUILD = Path(FIRTH).parent
EMULATED = BUILD / "emulated"
OCLGRIND_FINDING = re.compile(
    r"^(Invalid (read|write)|.* data race|Work-group divergence|Oclgrind - |OCLGRIND FATAL)", re.M
)


def require(path, what):
    if not path or not Path(path).exists():
        raise unittest.SkipTest(f"{what} is not installed")
    return str(path)


def pocl():
    return {
        "OCL_ICD_VENDORS": require("/etc/OpenCL/vendors/pocl.icd", "PoCL"),
        "POCL_CACHE_DIR": str(BUILD / "pocl-cache"),
        "FIRTH_OPENCL_DEVICE": "0",
    }


def oclgrind():
    """What it finds goes to stderr, where OCLGRIND_FINDING matches it."""
    driver = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
    return {
        "OCL_ICD_VENDORS": require(driver, "Oclgrind"),
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_CHECK_API": "1",
        "OCLGRIND_MAX_ERRORS": "5",
        "FIRTH_OPENCL_DEVICE": "0",
    }


def emulated_cuda():
    """emulated/README.md has its settings. It aborts a process that breaks one of CUDA's rules."""
    require(EMULATED / "libcuda.so.1", "the CUDA toolkit, whose headers the stand-in needs,")
    folders = filter(None, (str(EMULATED), os.environ.get("LD_LIBRARY_PATH")))
    return {
        "LD_LIBRARY_PATH": ":".join(folders),
        "FIRTH_NVCC": str(ROOT / "tests/gpu/emulated/nvcc.py"),
        "CUDA_VISIBLE_DEVICES": "0,1",
    }


def nvcc():
    """The real one."""
    return require(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", "nvcc")


class GpuTest(cli.ProgramTest):
    """Each `on_` method sets the environment of later commands, and returns their --target."""

    def on_pocl(self):
        self.environment.update(pocl())
        return "--target", "opencl"

    def on_oclgrind(self):
        self.environment.update(oclgrind())
        return "--target", "opencl"

    def on_emulated_cuda(self):
        self.environment.update(emulated_cuda(), EMULATED_COUNTS=str(self.folder / "counts.json"))
        return "--target", "cuda"

    def cuda_counts(self):
        """The last process's calls by name, and its "live" objects. `firth check` leaves none."""
        return json.loads((self.folder / "counts.json").read_text())

    def finish(self, process, status=0):
        result = super().finish(process, status)
        self.assertNotRegex(result.stderr, OCLGRIND_FINDING)
        return result
