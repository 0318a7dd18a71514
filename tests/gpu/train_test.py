"""Training on a GPU follows the CPU, in double, where only the order of sums differs."""

import importlib
import sys
import unittest

import numpy as np
from support import FIRTH, ROOT, GpuTest

sys.path.append(str(ROOT / "tests/train"))
training = importlib.import_module("training")
ranks = importlib.import_module("ranks_test")

WORDS = "--batch", "4", "--validate", "0.2", "--lr", "0.01", "--clip", "1"


class Training(training.TrainingTest, GpuTest):
    def setUp(self):
        super().setUp()
        norm, weights = training.with_batch_norm(self.w)
        norm.output[0] = "n"
        self.put_model(training.layers(norm, training.node("Dropout", "n", "g")), weights)

    def assert_follows_the_cpu(self, epochs):
        self.train(*WORDS, "--epochs", str(epochs), out="cpu")
        for column in "loss", "validation_loss":
            np.testing.assert_allclose(self.metrics(column), self.metrics(column, "cpu"), 1e-9)
        trained = self.weights()
        for name, values in self.weights("cpu").items():
            np.testing.assert_allclose(trained[name], values, atol=1e-7, err_msg=name)

    def test_a_checkpoint_goes_from_the_cpu_to_opencl_and_back(self):
        self.train(*WORDS, "--epochs", "1")
        done = self.train(*WORDS, "--epochs", "3", "--resume", *self.on_pocl())
        self.assertRegex(done.stdout, "validating on 2, on .+\nresuming after step 3")
        self.train(*WORDS, "--epochs", "4", "--resume")
        self.assert_follows_the_cpu(4)

    def test_the_state_stays_on_the_device(self):
        self.put_model(training.layers(), self.w)
        words = "--batch", "4", "--checkpoint", "none", *self.on_emulated_cuda()
        counts = []
        for epochs in "8", "9":
            self.train(*words, "--epochs", epochs)
            counts.append(self.cuda_counts())
        more = {name: count - counts[0][name] for name, count in counts[1].items()}
        # Each of 3 more steps uploads two columns, and waits for its loss and for its update.
        self.assertEqual(more["cuStreamSynchronize"], 3 * 4)
        self.assertGreater(counts[0]["cuMemAllocHost_v2"], 2)

        self.save(target=1e200 * self.target)
        self.assert_fails(self.words(*words), "the loss is infinite at step 1")

    @unittest.skipUnless(ranks.HAS_MPI, "needs MPI")
    def test_two_ranks(self):
        words = self.words(*WORDS, "--epochs", "2", *self.on_emulated_cuda())
        self.finish(self.start(*ranks.MPIRUN, "-n", "2", FIRTH, *words))
        self.assert_follows_the_cpu(2)


if __name__ == "__main__":
    unittest.main()
