"""The trainer from Python."""

import unittest

import numpy as np
from training import BATCH, ROWS, TrainingTest, adam, forward, mse, reference, support_of

firth = support_of("onnx").firth


class PackageTest(TrainingTest):
    def open(self, *sources, **options):
        data = firth.Frame(x=self.x, target=self.target)
        usual = {"data": data, "validation": data, "loss": "mse", "batch": BATCH, "epochs": 2}
        return firth.Trainer(self.folder / "net.onnx", *sources, lr=0.1, **usual | options)

    def test_a_fit_that_is_stopped_and_resumed(self):
        def interrupt(step, _):
            if step == 2:
                raise KeyboardInterrupt

        path, told = self.folder / "run.safetensors", {}
        with self.assertRaises(KeyboardInterrupt):
            self.open(optimizer="adamw").fit(interrupt, checkpoint=path)
        trainer = self.open(optimizer="adamw")
        trainer.resume(path)
        trainer.fit(told.__setitem__)
        losses, weights = reference(self.w, self.x, self.target, rule=adam(decoupled_decay=0.01))
        np.testing.assert_allclose(trainer.history["loss"], losses, 1e-6)
        self.assertEqual(told, {step: trainer.history["loss"][step - 1] for step in (4, 5, 6)})
        np.testing.assert_allclose(trainer.weights()["net.w1"], weights["w1"], atol=1e-6)
        trainer.save(self.folder / "out.onnx")
        loss = mse(self.predict(self.x), self.target)
        self.assertAlmostEqual(trainer.validate().loss, loss)
        self.assertAlmostEqual(trainer.history["validation_loss"][-1], loss)
        with self.assertRaisesRegex(firth.InputError, "optimiser was adamw"):
            self.open().resume(path)

    def test_lists_as_text(self):
        self.assertEqual(set(self.open(learn="w1,w2").weights()), {"net.w1", "net.w2"})
        self.assertRaises(TypeError, self.open, mlp="64")  # and not the widths 6 and 4

    def test_steps_with_a_loss_in_c_and_a_constant(self):
        source = """
            double weighted(const double y[3], const double target[3], const double w[3]) {
                double sum = 0;
                for (int i = 0; i < 3; i++) sum += w[i] * (y[i] - target[i]) * (y[i] - target[i]);
                return sum;
            }
        """
        w = np.array([1.0, 2, 3])
        trainer = self.open(
            self.write("loss.c", source), loss="weighted", constants={"w": w}, validation=None
        )
        errors = forward(self.w, self.x) - self.target
        figures = trainer.step(x=self.x, target=self.target)
        self.assertAlmostEqual(figures.loss, (w * errors**2).sum() / ROWS)
        with self.assertRaisesRegex(firth.InputError, "columns x, target"):
            trainer.step(x=self.x)
        with self.assertRaisesRegex(firth.InputError, "in use"):
            trainer.fit(lambda *_: trainer.validate())


if __name__ == "__main__":
    unittest.main()
