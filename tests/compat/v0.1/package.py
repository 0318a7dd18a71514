"""A program against the Python package of release 0.1. It runs beside a copy of the folder
`sources`. Never edit it: it stands for programs that users have written."""

import unittest

import firth
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

X = np.float32([[1, 2], [3, 4]])


class Package(unittest.TestCase):
    def test_a_session(self):
        session = firth.InferenceSession("line.onnx", threads=1)
        self.assertEqual(session.get_inputs()[0][:3], ("x", "tensor(float)", ["n", 2]))
        self.assertEqual([port.name for port in session.get_outputs()], ["y"])
        self.assertEqual(session.get_providers(), ["CPUExecutionProvider"])
        assert_array_equal(session.run(None, {"x": X}), [[[9], [19]]])
        assert_array_equal(session.run_async(["y"], {"x": X}).result(), [[[9], [19]]])
        self.assertRaises(firth.InputError, session.run, None, {})
        options = firth.RunOptions()
        options.terminate = True
        self.assertRaises(firth.CancelledError, session.run, None, {"x": X}, options)

    def test_the_backend(self):
        assert_array_equal(firth.backend.prepare("line.onnx", threads=1).run(X)["y"], [[9], [19]])

    def test_gradients(self):
        energy = firth.compile("energy.c", entry="energy", defines={"HALF": "0.5f"}, vjp="x")
        self.assertEqual([port.name for port in energy.inputs], ["n", "x", "d_return"])
        self.assertEqual([port.name for port in energy.results], ["return", "d_x"])
        results = energy(x=X[1], d_return=2)
        self.assertEqual(results["return"], 12.5)
        assert_array_equal(results[1], [6, 8])
        line = firth.compile("line.onnx", vjp=["W"], target="interp")
        assert_array_equal(line.weights()["W"], [[2], [3]])
        assert_array_equal(line(X)["d_W"], [[4], [6]])

    def test_a_network(self):
        pairs = firth.compile("pairs.mlir", target="interp")
        assert_array_equal(pairs(X), [3, 7])
        with pairs.open() as flow:
            self.assertEqual(flow.awaited, "x")
            flow.push(x=[1, 2, 3])
            assert_array_equal(flow.pull(), [3])
            flow.push([4])
            assert_array_equal(flow.finish(), [7])
            self.assertTrue(flow.is_over)

    def test_a_frame(self):
        frame = firth.Frame(a="table.csv:a").add(b=np.arange(6.0)).map("b", "scale:10")
        frame = frame.derive("sum", lambda a, b: a + b, "a", "b").stack("x", "a", "b")
        self.assertEqual((len(frame), frame.columns["x"].shape), (6, (2,)))
        assert_array_equal(frame[1:].shard(1, 2).read("sum")["sum"], [22, 44])
        with frame.shuffle(7).batches(4, "a", last="pad", prefetch=1, workers=1) as batches:
            first, last = batches
            assert_array_equal([*first.rows, *last.rows], [1, 4, 5, 0, 2, 3])
            assert_array_equal(last.mask, [True, True, False, False])
            self.assertEqual(batches.tell(), firth.Cursor(epoch=1, position=0))

    def test_training(self):
        data = firth.Frame(x=np.eye(2, dtype=np.float32), target=np.float32([[2], [3]]))
        options = {"loss": "mse", "learn": ["b"], "optimizer": "sgd", "lr": 0.25, "epochs": 2}
        trainer = firth.Trainer("line.onnx", data=data, validation=data, threads=1, **options)
        trainer.fit()
        assert_allclose(trainer.history["loss"], [1, 0.25])
        assert_allclose(trainer.history["lr"], [0.25, 0.25])
        assert_allclose(trainer.weights()["line.b"], [0.25])
        self.assertAlmostEqual(trainer.validate().loss, 0.0625)


unittest.main()
