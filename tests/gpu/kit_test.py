"""The kit's own script, over a small kit for OpenCL."""

import json
import sys
import unittest

import numpy as np
from support import FIRTH, ROOT, GpuTest


class KitTest(GpuTest):
    def run_kit(self, *steps, status=0):
        self.finish(self.start(sys.executable, "-m", "kit", "--steps", *steps), status)
        return json.loads((self.folder / "results.json").read_text())["check"]

    def test_it_passes_right_answers_and_fails_a_wrong_one(self):
        self.environment["PYTHONPATH"] = str(ROOT / "bench")
        words = ".", "--tiny", "--parts", "nan", *self.on_pocl(), "--firth", FIRTH
        self.finish(self.start(sys.executable, "-m", "gpu", *words))
        del self.environment["PYTHONPATH"]
        ((name, finding),) = self.run_kit("compile", "check").items()
        self.assertEqual(finding, {})

        path = self.folder / f"data/{name}.wanted.npz"
        wanted = dict(np.load(path))
        wanted["sample2"][-1] += 0.01
        np.savez(path, **wanted)
        self.assertIn("1 of 4096 elements differ", self.run_kit("check", status=1)[name]["failure"])


if __name__ == "__main__":
    unittest.main()
