"""Code and weights that are made here for AArch64, run under QEMU."""

import unittest

import suite
from support import HERE, STRICT_C, HostTest, mlp, needs

CC = "aarch64-linux-gnu-gcc"


@needs(CC, "qemu-aarch64")
class Neon(HostTest):
    def test_every_kind_of_entry(self):
        suite.build(self, "--cpu", "neon")
        sources = [f"{name}.c" for name in suite.NAMES]
        options = "-O1", "-fopenmp", "-DFIRTH_GRAIN=20", "-static", "-I."
        host = "-x", "c", HERE / "hosts/once.inc"
        self.call(CC, *STRICT_C, *options, *sources, *host, "-lm", "-o", "once")
        suite.check(self.call("qemu-aarch64", "./once", OMP_NUM_THREADS="2").stdout)

    def test_a_library(self):
        self.write("tiny.onnx", mlp([3, 5]))
        self.build("tiny.onnx", "--cpu", "neon", "--exact", "-o", "tiny.so")
        self.assertIn(b"AArch64", self.call("readelf", "-h", "tiny.so").stdout)
        words = "tiny.onnx", "--cpu", "neon", "-o", "none.so"
        self.assertIn(
            "FIRTH_CROSS_CC", self.build(*words, status=1, FIRTH_CROSS_CC="absent").stderr
        )
        self.assertEqual(list(self.folder.glob("none*")), [])


if __name__ == "__main__":
    unittest.main()
