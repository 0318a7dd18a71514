"""Hosts that were written for the built code of earlier releases, and the symbols of that code."""

import shutil
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

HERE = Path(__file__).resolve().parent
embed = support_of("embed")

SOURCES = {
    "net": ("net.onnx", "--vjp", "x"),
    "kernels": ("loss.c", "--vjp", "u,k"),
    "top": ("top.mlir", "--vjp", "x"),
}
OF_A_MODEL = "", "_with", "_in", "_workspace", "_workspace_for", "_extent", "_message"
OF_WEIGHTS = "_load_weights", "_use_weights", "_prepare_weights", "_weights_bytes"
OF_A_FLOW = "open_flow close_flow push_tokens end_input pull_tokens awaited_input is_result_over"
SYMBOLS = {
    "net": {name + end for name in ("net", "net_vjp") for end in OF_A_MODEL}
    | {"net" + end for end in OF_WEIGHTS},
    "kernels": {"loss", "loss_vjp", "loss_vjp_status", "loss_vjp_message"},
    "top": {"top", "top_message", "top_vjp", "top_vjp_message"},
}
FLOW = {f"top_{end}" for end in (*OF_A_FLOW.split(), "flow_message")}
OBJECTS = [f"{name}_c.o" for name in SOURCES]


class FirstRelease(embed.HostTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.environment["FIRTH_CFLAGS"] = "-O0"
        shutil.copytree(HERE / "built/1", cls.folder, dirs_exist_ok=True)
        cls.build("doubled.onnx", "--weights", "doubled.weights")
        for name, words in SOURCES.items():
            cls.build(*words, "--fortran", "-o", f"{name}.c")
            cls.call("cc", *embed.STRICT_C, "-fopenmp", "-c", f"{name}.c", "-o", f"{name}_c.o")

    def exported(self, *words):
        listing = self.call("nm", "--defined-only", "--extern-only", *words).stdout.decode()
        return {line.split()[-1] for line in listing.splitlines()}

    def test_the_host_in_c(self):
        words = *embed.STRICT_C, "-fopenmp", *OBJECTS, "-xc", "host.inc", "-lm"
        self.call("cc", *words, "-o", "in_c")
        self.assertEqual(self.call("./in_c").stdout, b"done\n")

    @embed.needs("gfortran")
    def test_the_host_in_fortran(self):
        modules = [f"{name}.f90" for name in SOURCES]
        words = "-std=f2008", "-fopenmp", *modules, "host.f90", *OBJECTS
        self.call("gfortran", *words, "-o", "in_fortran")
        self.assertEqual(self.call("./in_fortran").stdout, b"done\n")

    def test_only_the_entries_are_exported(self):
        for name, words in SOURCES.items():
            on_the_cpu = SYMBOLS[name] | (FLOW if name == "top" else set())
            self.assertEqual(self.exported(f"{name}_c.o"), on_the_cpu)
            self.build(*words, "--target", "opencl", "-o", "other.so")
            self.assertEqual(self.exported("-D", "other.so"), SYMBOLS[name])
            self.build(*words, "--small", "-o", "other.c")
            self.call("cc", "-c", "other.c")
            self.assertEqual(self.exported("other.o"), SYMBOLS[name] - {"net_load_weights"})


if __name__ == "__main__":
    unittest.main()
