"""Schedules for models, against ONNX Runtime.

For a longer run of the random ones: SEEDS=100:150 python3 tests/schedule/file_models_test.py
"""

import argparse
import os
import sys
import unittest
from collections import Counter
from pathlib import Path

import numpy as np
from file_trees import firth, random_entries, read_entries, without_marks, wrap, write_entries

sys.path.append(str(Path(__file__).resolve().parents[1] / "onnx"))

from random_models_test import Builder
from support import ModelTest, assert_close, floats, model, node, run_onnxruntime


def layer():
    nodes = [node("MatMul", "x w", "h", name="dense"), node("Relu", "h", "y", name="relu")]
    return model(nodes, {"x": (np.float32, ["rows", 24])}, "y", {"w": floats(24, 40)})


class Models(ModelTest):
    def start(self, proto):
        self.proto, self.source = proto, self.save(proto)
        self.file = self.source.with_name("model.yaml")
        return read_entries(firth("show", self.source, "--as", "schedule").stdout)

    def scheduled(self, *words, statuses=(0,)):
        return firth(*words, self.source, "--schedule", self.file, statuses=statuses)

    def assert_right(self, **feeds):
        folder = self.folder()
        np.savez(folder / "inputs.npz", **feeds)
        self.scheduled("run", "--inputs", folder / "inputs.npz", "-o", folder)
        wanted = run_onnxruntime(self.proto, feeds)
        for port, want in zip(self.proto.graph.output, wanted, strict=True):
            assert_close(np.load(folder / f"{port.name}.npy"), want, 2e-4, self.file.read_text())

    def test_a_product_as_plain_loops_under_a_context(self):
        (entry,) = self.start(layer())
        self.assertEqual(entry["tree"]["child"]["mark"], "product")
        self.assertIn("a product", firth("explain", self.source).stdout)
        entry["tree"] = without_marks(entry["tree"])
        rows = entry["tree"]["child"]
        wrap(rows["child"], mark="vector")
        wrap(rows, mark="threads, jam=2")
        self.file.write_text(write_entries([entry]))
        report = self.scheduled("explain").stdout
        self.assertIn("model.yaml:3", report)
        self.assertNotIn("a product", report)

        # Firth's own loops are the other side of the branch.
        wrap(rows, context="[rows] -> { : rows mod 4 = 0 }")
        self.file.write_text(write_entries([entry]))
        self.assertIn("a product", self.scheduled("explain").stdout)
        for count in (8, 7):
            self.assert_right(x=floats(count, 24))

    def test_a_product_with_its_terms_outside_its_columns(self):
        (entry,) = self.start(layer())
        entry["tree"] = without_marks(entry["tree"])
        rows = entry["tree"]["child"]
        columns = rows["child"]
        rows["child"] = columns.pop("child")
        for step in rows["child"]["sequence"]:
            step.get("child", step)["child"] = {"mark": "vector", "child": columns}
        wrap(rows, mark="threads")
        self.file.write_text(write_entries([entry]))
        self.assert_right(x=floats(7, 24))

    def test_a_mark_sizes_a_product(self):
        (entry,) = self.start(layer())
        entry["tree"]["child"]["mark"] = "product tile_rows=3"
        self.file.write_text(write_entries([entry]))
        self.assertIn("in tiles of 3 by", self.scheduled("explain").stdout)

    def test_a_build_has_the_kernels_of_a_run(self):
        # A run folds a lone bias into the code, and a build keeps it among the weights.
        nodes = [node("Conv", "x w b", "y")]
        constants = {"w": floats(1, 4, 1), "b": floats(1)}
        entries = self.start(model(nodes, {"x": (np.float32, ["n", 4, 32])}, "y", constants))
        entries[0]["tree"].pop("child")
        self.file.write_text(write_entries(entries))
        self.scheduled("build", "-o", self.folder() / "out.c")

    def test_refusals(self):
        (entry,) = self.start(layer())
        plain = without_marks(entry["tree"])
        steps = plain["child"]["child"]["child"]["sequence"]
        steps.reverse()
        self.file.write_text(write_entries([{**entry, "tree": plain}]))
        errors = self.scheduled("explain", statuses=(1,)).stderr
        self.assertRegex(errors, r'model\.yaml:3:\d+: error: .* through `\w+`: S\d.*"dense".* S\d')
        self.file.write_text(write_entries([{**entry, "node": "other (Conv)"}]))
        self.assertIn("has no kernel", self.scheduled("explain", statuses=(1,)).stderr)

    def test_a_nest_that_is_no_box(self):
        sums = [node("CumSum", f"{a} axis", b, name=b) for a, b in ("xh", "hy")]
        entries = self.start(model(sums, {"x": (np.float32, ["n", "m"])}, "y", {"axis": 0}))
        self.assertEqual([entry["node"] for entry in entries], ["h (CumSum)", "y (CumSum)"])
        entries[1]["tree"].pop("child")
        self.file.write_text(write_entries(entries[1:]))
        first, second = self.scheduled("explain").stdout.splitlines()
        self.assertIn("vectorised", first)
        self.assertNotIn("vectorised", second)
        self.assert_right(x=floats(9, 21))

    def test_random_changes(self):
        options = argparse.Namespace(trees=2, steps=3, counts=Counter())
        for seed in range(*map(int, os.environ.get("SEEDS", "0:1").split(":"))):
            with self.subTest(seed=seed):
                proto, x = Builder(seed).build()
                self.start(proto)
                if random_entries([self.source], self.file, options, seed):
                    self.assert_right(x=x)
        self.assertTrue(any(name.endswith("accepted") for name in options.counts))


if __name__ == "__main__":
    unittest.main()
