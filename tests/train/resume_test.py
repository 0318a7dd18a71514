"""A run that is stopped, however that happens, carries on to the bits of an unbroken one."""

import os
import re
import signal
import time
import unittest

import numpy as np
from safetensors.numpy import load_file
from training import TrainingTest, cli, layers, node, normal, with_batch_norm

WORDS = ["--batch", "4", "--validate", "0.1", "--optimizer", "adamw", "--lr", "0.01"]
CHECKPOINT = "out.checkpoint.safetensors"


class ResumeTest(TrainingTest):
    def setUp(self):
        super().setUp()
        norm, self.w = with_batch_norm(self.w)
        norm.output[0] = "n"
        self.nodes = layers(norm, node("Dropout", "n", "g"))
        self.put_model(self.nodes, self.w)
        self.save(x=normal(110, 3), target=normal(110, 3, seed=1))  # 25 steps an epoch

    def assert_resumes(self, steps):
        printed = self.train(*WORDS, "--steps", str(steps), "--resume").stdout
        self.assertIn("resuming after step", printed)
        self.train(*WORDS, "--steps", str(steps), out="unbroken")
        for ending in "onnx", "metrics.csv", "checkpoint.safetensors":
            self.assertEqual(self.bytes_of(f"out.{ending}"), self.bytes_of(f"unbroken.{ending}"))

    def start_long_run(self, *words):
        for path in self.folder.glob("out.*"):
            path.unlink()
        process = self.start(cli.FIRTH, *self.words(*WORDS, "--epochs", "1000000000", *words))
        self.wait_for_steps(process, 30)
        return process

    def test_within_an_epoch_at_its_end_and_when_finished(self):
        self.assertIn("starts afresh", self.train(*WORDS, "--steps", "7", "--resume").stderr)
        for steps in 25, 60, 60:
            self.assert_resumes(steps)

    def test_after_a_signal(self):
        for number in signal.SIGINT, signal.SIGTERM:
            process = self.start_long_run()
            process.send_signal(number)
            errors = self.finish(process, -number).stderr
            step = int(re.search(rf"{CHECKPOINT} holds step (\d+)", errors)[1])
            self.assertEqual(len(self.metrics("step")), step)
            self.assertFalse((self.folder / "out.onnx").exists())
            self.assert_resumes(step + 30)

    def test_a_second_interrupt_ends_a_run_that_is_stuck(self):
        os.mkfifo(self.folder / "unread")
        process = self.start(cli.FIRTH, *self.words(*WORDS, "--metrics", "unread"))
        self.addCleanup(process.kill)
        self.assertIn("training", process.stdout.readline())
        signals = 0
        while process.poll() is None and signals < 100:
            process.send_signal(signal.SIGINT)
            signals += 1
            time.sleep(0.1)
        self.assertEqual(process.poll(), -signal.SIGINT)
        self.assertGreater(signals, 1)
        process.communicate()

    def test_after_a_kill_while_it_does_little_but_write_checkpoints(self):
        for _ in range(3):
            process = self.start_long_run("--checkpoint-every", "1e-9")
            process.kill()
            self.finish(process, -signal.SIGKILL)
            self.assert_resumes(self.bytes_of("out.metrics.csv").count(b"\n") + 30)

    def test_another_run_is_refused_and_loses_nothing(self):
        self.train(*WORDS, "--epochs", "1")
        files = {path: path.read_bytes() for path in self.folder.glob("out.*")}
        again = self.words(*WORDS, "--resume")
        changes = {
            "--lr 0.02": "learning rate was 0.01, and is now 0.02",
            "--seed 3": "seed was 0, and is now 3",
            "--no-shuffle": "order was shuffled",
            "--map x=standardise": "maps of 'x'",
            "--validate 0.2": "number of training rows was 99",
            "--steps 3": "holds step 25, but this run ends at step 3",
        }
        for words, phrase in changes.items():
            with self.subTest(words):
                self.assert_fails([*again, *words.split()], CHECKPOINT, phrase)
        self.save(x=normal(110, 3, seed=2))
        self.assert_fails(again, "training data of 'x'")
        self.save(x=normal(110, 3))
        self.put_model(self.nodes, {**self.w, "b2": np.ones(3)})
        self.assert_fails(again, "the model was")
        next(n for n in self.nodes if n.op_type == "Tanh").op_type = "Sigmoid"
        self.put_model(self.nodes, self.w)
        self.assert_fails(again, "the model was")
        self.assertEqual(files, {path: path.read_bytes() for path in files})

    def test_starting_afresh_keeps_the_earlier_checkpoint(self):
        self.train(*WORDS, "--epochs", "1")
        earlier = self.bytes_of(CHECKPOINT)
        self.save(x=np.full((110, 3), np.nan))
        self.assertIn(f"{CHECKPOINT}.previous", self.train(*WORDS, status=1).stderr)
        self.train(*WORDS, status=1)  # what the first try left is not worth keeping
        self.assertEqual(self.bytes_of(f"{CHECKPOINT}.previous"), earlier)

    def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(self):
        words = self.words(*WORDS, "--lr", "1", "--weight-decay", "101", "--epochs", "100")
        self.assert_fails(words, "lower rate", f"{CHECKPOINT} holds step 25")
        self.assertFalse((self.folder / "out.onnx").exists())
        tensors = load_file(self.folder / CHECKPOINT)
        weights = [values for name, values in tensors.items() if "w1" in name]
        self.assertEqual(len(weights), 3)
        self.assertTrue(np.isfinite(weights).all())
        self.train(*WORDS, "--lr", "0", "--steps", "26", "--retune")
        self.assertEqual(self.metrics("lr"), [1] * 25 + [0])


if __name__ == "__main__":
    unittest.main()
