"""A checkpoint of each version of the format must resume in every release. Never rewrite one."""

import shutil
import unittest
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from training import TrainingTest

VERSION_1 = Path(__file__).with_name("version_1.safetensors")  # after --steps 4 of RUN
TABLE = "a,b,y\n" + "".join(f"{i},{i * i % 7},{i % 4}\n" for i in range(12))
RUN = "train --mlp 2,3,1 x=t.csv:a,b target=t.csv:y --loss mse --lr 0.1 --batch 4 --dropout 0.25"


class Checkpoints(TrainingTest):
    def run_to(self, steps, out, *words):
        self.write("t.csv", TABLE)
        self.firth(*RUN.split(), "--steps", str(steps), "-o", f"{out}.onnx", *words)

    def test_version_1_resumes(self):
        shutil.copy(VERSION_1, self.folder / "out.checkpoint.safetensors")
        self.run_to(9, "out", "--resume")
        self.run_to(9, "whole")
        # Another processor or release may round otherwise.
        np.testing.assert_allclose(self.metrics("loss"), self.metrics("loss", "whole"), 1e-4)
        for name, weight in self.weights("whole").items():
            np.testing.assert_allclose(self.weights()[name], weight, atol=1e-4)

    def test_the_safetensors_package_reads_and_rewrites_it(self):
        self.run_to(4, "out")
        path = self.folder / "out.checkpoint.safetensors"
        tensors = load_file(path)
        for name, weight in self.weights().items():
            self.assert_same(tensors[f"weight/{name}"], weight)
            self.assertEqual(tensors[f"moment2/{name}"].shape, weight.shape)
        with safe_open(path, "np") as file:
            metadata = file.metadata()
        self.assertEqual(metadata["firth.checkpoint"], "1")
        save_file({name: tensor.copy() for name, tensor in tensors.items()}, path, metadata)
        self.run_to(5, "out", "--resume")


if __name__ == "__main__":
    unittest.main()
