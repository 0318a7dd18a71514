"""Each entry of a stored file of schedules is still followed, and the results are still right."""

import re
import unittest

import numpy as np
import onnxruntime
from samples import SampleTest, cli

CPUS = "avx2", "avx512", "neon"


class Version1(SampleTest):
    def setUp(self):
        super().setUp()
        self.take("schedules/1")

    def assert_followed(self, source, file):
        """`explain` names the line of each choice, and that of the kernel of each tree."""
        text = (self.folder / file).read_text()
        starts = re.finditer(r'^(kernel: ".*"\ntree:|  \w+: (\d+|on|off)$)', text, re.M)
        lines = {text.count("\n", 0, start.start()) + 1 for start in starts}
        self.assertTrue(lines)
        for cpu in CPUS:
            report = self.firth("explain", source, "--schedule", file, "--cpu", cpu).stdout
            self.assertEqual({int(n) for n in re.findall(rf"{file}:(\d+)", report)}, lines, cpu)

    def test_choices_and_trees_in_c(self):
        self.assert_followed("solver.c", "solver.schedule")
        a, b = cli.floats(2, 40, 40)
        u, v = a[0], b[0]

        def run(entry, *words, **arrays):
            words = *words, *self.save(**arrays), "--schedule=solver.schedule"
            return self.results("solver.c", "--entry", entry, *words)

        self.assert_same(run("product", a=a, b=b)["c"], a @ b)
        self.assert_same(run("turn", a=a)["b"], a.T)

        decayed = b.astype(np.float64)
        for i in range(1, len(a)):
            decayed[i] = decayed[i - 1] / 2 + a[i]
        decayed[0, 0] = decayed[-1, -1]
        np.testing.assert_allclose(run("decay", a=a, b=b)["b"], decayed * a, atol=1e-4)

        relaxed = run("relax", "a=2", "g.n=40", **{"g.u": u, "g.v": v})
        v = v + 2 * u
        u = u - u @ v[::-1]
        self.assert_same(relaxed["g.u"], u)
        np.testing.assert_allclose(relaxed["g.v"], v + u[0] * u, 1e-6)  # one rounding, or two

    def test_choices_and_a_tree_in_a_model(self):
        self.assert_followed("net.onnx", "net.schedule")
        x = cli.floats(3, 4, 6, 6) / 9
        [expected] = onnxruntime.InferenceSession(self.folder / "net.onnx").run(None, {"x": x})
        found = self.results("net.onnx", *self.save(x=x), "--schedule=net.schedule")
        np.testing.assert_allclose(found["y"], expected, atol=1e-5)  # sums in another order

    def test_a_file_that_was_typed_without_a_version(self):
        self.assert_followed("solver.c", "typed.schedule")


if __name__ == "__main__":
    unittest.main()
