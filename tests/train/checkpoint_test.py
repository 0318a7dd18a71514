"""A checkpoint as a file. tests/compat has those that earlier releases wrote."""

import unittest

from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from training import TrainingTest

LONG = "_" * 200  # more than a message shows
TABLE = f"a{LONG},b,c,y\n" + "".join(f"{i},{i * i % 7},{i % 3},{i % 4}\n" for i in range(12))


class Checkpoints(TrainingTest):
    def setUp(self):
        super().setUp()
        self.write("t.csv", TABLE)
        self.firth(*self.to_step(4))
        self.path = self.folder / "out.checkpoint.safetensors"
        self.tensors = {name: tensor.copy() for name, tensor in load_file(self.path).items()}
        with safe_open(self.path, "np") as file:
            self.metadata = file.metadata()

    def to_step(self, steps, second="b"):
        data = f"x=t.csv:a{LONG},{second} target=t.csv:y"
        options = f"--loss mse --batch 4 --steps {steps} -o out.onnx --resume"
        return f"train --mlp 2,3,1 {data} {options}".split()

    def test_the_safetensors_package_reads_and_rewrites_it(self):
        for name, weight in self.weights().items():
            self.assert_same(self.tensors[f"weight/{name}"], weight)
            self.assertEqual(self.tensors[f"moment2/{name}"].shape, weight.shape)
        self.assertEqual(list(self.tensors["note/step/loss"]), self.metrics("loss"))
        save_file(self.tensors, self.path, self.metadata)
        self.assertIn("resuming after step 4", self.firth(*self.to_step(5)).stdout)

    def test_a_version_that_is_newer_or_missing(self):
        self.assertEqual(self.metadata.pop("firth.checkpoint"), "1")
        for stated, phrase in (
            ({"firth.checkpoint": "2"}, "needs a newer Firth: its format is version 2"),
            ({"firth.checkpoint": "one"}, "whole number"),
            ({}, "states no format version"),
        ):
            save_file(self.tensors, self.path, self.metadata | stated)
            self.assert_fails(self.to_step(5), self.path.name, phrase)

    def test_long_settings_are_compared_to_their_end(self):
        self.assert_fails(self.to_step(5, second="c"), "training data of 'x'")


if __name__ == "__main__":
    unittest.main()
