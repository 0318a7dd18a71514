"""Random nests and ONNX's node tests under Oclgrind, which also looks for races and overruns."""

import sys
import unittest

from support import FIRTH, ROOT, GpuTest


class Sweeps(GpuTest):
    def sweep(self, script, *words):
        return self.finish(self.start(sys.executable, ROOT / script, *words, *self.on_oclgrind()))

    def test_random_nests(self):
        words = "--firth", FIRTH, "--failures", self.folder, "--jobs", "1", "--no-shrink"
        words += "--cases", "8", "--small", "--build", "quick", "--stages", "exact", "default"
        self.sweep("tests/fuzz/fuzz.py", *words)

    def test_sampled_node_tests(self):
        shared = "conv|pool|gemm|matmul|softmax|norm|reduce_(sum|max)|argmax|gather|scatter|cumsum"
        said = self.sweep("tests/onnx/node_tests.py", shared, "--sample").stdout
        self.assertRegex(said, r"\b[2-9]\d passed")


if __name__ == "__main__":
    unittest.main()
