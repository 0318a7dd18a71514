"""A stored checkpoint resumes. Each sample has the `options` of its run, the checkpoint after four
steps, and the files of an unbroken run of six."""

import csv
import sys
import unittest

import numpy as np
import onnx
from onnx import numpy_helper
from samples import HERE, SampleTest

sys.path.append(str(HERE.parent / "train"))
import training as textbook


class Version1(SampleTest):
    def metrics(self, name):
        with (self.folder / f"{name}.metrics.csv").open() as file:
            rows = list(csv.DictReader(file))
        return {key: [float(row[key] or "nan") for row in rows] for key in rows[0]}

    def model(self, name):
        model = onnx.load(self.folder / name)
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        return weights, {entry.key: entry.value for entry in model.metadata_props}

    def resume(self, sample):
        """Another processor may round otherwise, but must take the same rows, draws and masks."""
        self.take(f"checkpoints/1/{sample}")
        options = (self.folder / "options").read_text(encoding="utf-8").split()
        done = self.firth("train", *options, "--steps", "6", "--resume", "-o", "run.onnx")
        self.assertIn("resuming after step 4", done.stdout)
        metrics = self.metrics("run")
        for column, expected in self.metrics("unbroken").items():
            np.testing.assert_allclose(metrics[column], expected, 1e-4, err_msg=column)
        weights, properties = self.model("run.onnx")
        expected_weights, expected_properties = self.model("unbroken.onnx")
        self.assertLessEqual(expected_properties.items(), properties.items())
        for name, expected in expected_weights.items():
            np.testing.assert_allclose(weights[name], expected, atol=1e-4, err_msg=name)
        return metrics["loss"], weights

    def test_a_loss_in_c_and_external_data_against_numpy(self):
        losses, weights = self.resume("in_order")
        x, target = (np.load(self.folder / f"{name}.npy") for name in ("x", "target"))
        expected_losses, expected_weights = textbook.reference(
            self.model("net.onnx")[0],
            x,
            target,
            loss=lambda y, target: 1.5 * textbook.mse(y, target),
            rule=textbook.adam(),
            clip=2,
        )
        # Central differences in double are good to about 1e-9, and Adam divides by the gradient.
        np.testing.assert_allclose(losses, expected_losses, 1e-6)
        for name, expected in expected_weights.items():
            np.testing.assert_allclose(weights[name], expected, atol=1e-6, err_msg=name)

    def test_a_new_perceptron_with_frozen_weights_and_a_split(self):
        self.resume("perceptron")

    def test_images_with_random_maps_and_weights_that_were_merged(self):
        self.resume("images")


if __name__ == "__main__":
    unittest.main()
