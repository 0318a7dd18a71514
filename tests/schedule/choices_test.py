"""Any values of the passes' choices give right code: seeded ones, against cc and ONNX Runtime.

For a longer run: SEEDS=10:30 python3 tests/schedule/choices_test.py
"""

import os
import random
import re
import sys
import unittest
from pathlib import Path

import numpy as np
from file_trees import firth

sys.path.append(str(Path(__file__).resolve().parents[1] / "onnx"))

from support import ModelTest, assert_close, floats, model, node, run_onnxruntime
from support import firth as package

SEEDS = range(*map(int, os.environ.get("SEEDS", "0:1").split(":")))

# Each with sizes that fill some tiles and leave a part of one, and some choices that it must have.
KERNELS = {
    "product": (
        """void product(int n, int m, int p, const float *a, const float *b, float *c) {
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
                float s = 0;
                for (int k = 0; k < p; k++) s += a[i * p + k] * b[k * m + j];
                c[i * m + j] = s > 0 ? s : 0;
            } }""",
        "n=109 m=67 p=139",
        "product tile_rows tile_vectors block_rows block_depth threads",
    ),
    "factor": (
        """void factor(int n, double a[n][n]) {
            for (int k = 0; k < n; k++) for (int i = k + 1; i < n; i++) {
                a[i][k] /= a[k][k];
                for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];
            } }""",
        "n=301",
        "tile",
    ),
    "turn": (
        """void turn(int n, int m, const float a[n][m], float b[m][n]) {
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) b[j][i] = a[i][j]; }""",
        "n=131 m=149",
        "tile outer_j",
    ),
    "relax": (
        """void relax(int n, double u[n][n]) {
            for (int i = 1; i < n; i++) for (int j = 1; j < n; j++)
                u[i][j] = (u[i - 1][j] + u[i][j - 1]) / 2; }""",
        "n=531",
        "wavefront wave_rows wave_columns",
    ),
    "both_ways": (
        """void both_ways(int n, int m, const float a[n][m], const float *x, float *y, float *z) {
            for (int i = 0; i < n; i++) y[i] = 0;
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) y[i] += a[i][j] * x[j];
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) z[j] += a[i][j] * y[i]; }""",
        "n=203 m=171",
        "fuse rejoin lanes_i lanes_j jam_i vectors_j",
    ),
}


class Choices(ModelTest):
    def offers(self, *words):
        text = firth("show", self.source, "--as", "schedule", *words).stdout
        found = re.findall(r"^  # (\w+): \d+  # of ([\d, ]+)$", text, re.MULTILINE)
        return {name: values.split(", ") for name, values in found}

    def choose(self, seed):
        """Sets one choice after another for the whole source, and returns their file."""
        rng, file, chosen = random.Random(seed), self.source.with_name("chosen.schedule"), {}

        def write(choices):
            lines = "".join(f"  {name}: {value}\n" for name, value in choices.items())
            heading = f"firth-schedule: 1\n---\nsource: {self.source.name}\n"
            file.write_text(f"{heading}choices:\n{lines}" if lines else "firth-schedule: 1\n")
            return firth("explain", self.source, "--schedule", file, statuses=(0, 1))

        for name, values in self.offers().items():
            # The engines stay on in the even seeds, or their own choices would seldom count.
            if seed % 2 or name not in ("product", "wavefront"):
                chosen[name] = rng.choice(values)
        while (done := write(chosen)).returncode:
            del chosen[re.search(r"`(\w+)` (would have no effect|cannot be)", done.stderr)[1]]
        print(self.source.name, "seed", seed, chosen, file=sys.stderr)
        return file

    def test_functions(self):
        for name, (text, sizes, needed) in KERNELS.items():
            self.source = self.folder() / f"{name}.c"
            self.source.write_text(text + "\n")
            self.assertLessEqual(set(needed.split()), set(self.offers()), name)
            for seed in SEEDS:
                firth("check", self.source, *sizes.split(), "--schedule", self.choose(seed))

    def test_a_model(self):
        nodes = [
            node("Conv", "x w", "c", pads=[1, 1, 1, 1]),
            node("Reshape", "c shape", "r"),
            node("MatMul", "r v", "h"),
            node("Softmax", "h", "y"),
        ]
        weights = {"w": floats(20, 16, 3, 3) / 16, "v": floats(143, 37) / 16}
        weights["shape"] = np.int64([-1, 143])
        proto = model(nodes, {"x": (np.float32, ["n", 16, 11, 13])}, "y", weights)
        self.source = self.save(proto)
        needed = {"winograd", "tile_vectors", "tile_rows", "block_rows", "prefetch", "threads"}
        self.assertLessEqual(needed, set(self.offers()))
        feeds = {"x": floats(3, 16, 11, 13)}
        for seed in SEEDS:
            session = package.InferenceSession(self.source, schedule=self.choose(seed))
            assert_close(session.run(None, feeds)[0], run_onnxruntime(proto, feeds)[0], 2e-4, seed)

        wrong = self.source.with_name("wrong.schedule")
        wrong.write_text(
            f"firth-schedule: 1\n---\nsource: {self.source.name}\nchoices:\n  winograd: 3\n"
        )
        with self.assertRaisesRegex(package.InputError, "wrong.schedule:5.*cannot be 3"):
            package.InferenceSession(self.source, schedule=wrong)


if __name__ == "__main__":
    unittest.main()
