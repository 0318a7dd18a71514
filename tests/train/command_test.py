"""What `firth train` makes of its data and options, what it prints, and what it refuses."""

import os
import pty
import shlex
import subprocess
import unittest
from xml.etree import ElementTree

import numpy as np
import onnx
from training import DATA, IN_ORDER, ROWS, SGD, TrainingTest, cli, forward, mse, normal, reference


class CommandTest(TrainingTest):
    def test_maps_are_stored_with_the_statistics_of_the_training_rows(self):
        x, target = np.exp(self.x) * [1, 100, 1e4], np.exp(self.target + 5)
        self.save(x=x, target=target)
        maps = ["--map", "x=log,standardise", "--map", "target=log,standardise"]
        self.train(*IN_ORDER, *SGD, *maps, "--validate", "0.27")
        (x_mean, x_spread), (mean, spread) = (
            (np.log(a[:8]).mean(0), np.log(a[:8]).std(0)) for a in (x, target)
        )
        inputs, wanted = (np.log(x) - x_mean) / x_spread, (np.log(target) - mean) / spread
        losses, weights = reference(self.w, inputs[:8], wanted[:8])
        self.assert_follows((losses, weights))
        y = forward(weights, inputs)
        np.testing.assert_allclose(self.predict(x), np.exp(y * spread + mean), rtol=1e-5)
        self.assertAlmostEqual(self.metrics("validation_loss")[-1], mse(y[8:], wanted[8:]), 5)
        self.assertAlmostEqual(self.metrics("epoch_loss")[0], np.mean(losses[:2]), 5)

    def test_validation_files_after_a_part_of_an_epoch(self):
        held = {"x": normal(5, 3), "target": normal(5, 3, seed=1)}
        files = [word for file in self.save("held", **held) for word in ("--validate", file)]
        printed = self.train(*IN_ORDER, *SGD, *files, "--steps", "4").stdout
        self.assertEqual(self.metrics("step"), [1, 2, 3, 4])
        loss = mse(self.predict(held["x"]), held["target"])
        self.assertIn(f"wrote out.onnx after step 4, validation loss {loss:.6g}\n", printed)

    def test_validation_tables_must_be_laid_out_alike(self):
        self.write("train.csv", "a,b,kind\n1,2,cat\n3,4,dog\n5,6,cat\n7,8,dog\n")
        words = shlex.split(
            "train --mlp 2,2 x=train.csv:-kind target=train.csv:kind -o out.onnx "
            "--validate x=held.csv:-kind --validate target=held.csv:kind"
        )
        self.write("held.csv", "b,a,kind\n2,1,cat\n4,3,dog\n")
        self.assert_fails(words, "column 'a' in another place")
        self.write("held.csv", "a,b,kind\n1,2,dog\n3,4,cow\n")
        self.assert_fails(words, "held.csv:3:3: ", "'cow' is new")

    def test_each_epoch_takes_every_row_once_in_an_order_of_its_own(self):
        orders = []
        for seed in "001":
            self.train(*shlex.split("--optimizer sgd --lr 0 --batch 1 --epochs 2 --seed"), seed)
            orders.append(np.reshape(self.metrics("loss"), (2, ROWS)))
        by_row = ((forward(self.w, self.x) - self.target) ** 2).mean(1)
        np.testing.assert_allclose(np.sort(orders[0]), [np.sort(by_row)] * 2)
        self.assertEqual(orders[0].tolist(), orders[1].tolist())
        self.assertNotEqual(orders[0].tolist(), orders[2].tolist())
        self.assertNotEqual(*orders[0].tolist())

    def test_a_new_perceptron_on_a_table_with_words(self):
        x = normal(300, 2) * [1e3, 1e-2] + [5e3, 7]
        is_high = (x[:, 0] - 5e3) / 1e3 + (x[:, 1] - 7) / 1e-2 > 0
        rows = [f"{a},{b},{'up' if up else 'down'}" for (a, b), up in zip(x, is_high, strict=True)]
        self.write("t.csv", "\n".join(["a,b,way", *rows]))
        words = shlex.split("train x=t.csv:a,b target=t.csv:way --mlp 2,8,2 --lr 0.03 -o out.onnx")
        printed = self.firth(*words).stdout
        self.assertIn("42 weights for cross-entropy on 300 rows", printed)
        self.assertIn("epoch 10/10", printed)
        self.assertGreater(np.mean(self.predict(x.astype(np.float32)).argmax(1) == is_high), 0.95)
        onnx.checker.check_model(self.folder / "out.onnx", full_check=True)
        self.assertTrue(ElementTree.parse(self.folder / "out.svg").getroot().tag.endswith("svg"))

        for cells, phrase in ("1,2,2", "0 to 1"), ("nan,2,1", "'x' holds NaN"):
            self.write("t.csv", "a,b,way\n" + "1,2,0\n3,4,1\n" * 40 + f"{cells}\n")
            self.assert_fails([*words, "--map", "x=none"], "t.csv:82:", phrase)

    def test_labels_in_a_column(self):
        labels = np.arange(ROWS) % 3
        self.save(target=labels)
        self.train(*IN_ORDER, out="flat")
        self.save(target=labels[:, None])
        self.assert_fails(self.words(), "the loss should be cross-entropy")
        self.train(*IN_ORDER, "--loss", "cross-entropy")
        self.assertEqual(self.metrics("loss"), self.metrics("loss", "flat"))

    def test_a_target_among_the_inputs_is_pointed_out(self):
        self.write("t.csv", "a,y\n1,2.5\n2,3.5\n4,1.5\n")
        words = "train", "--mlp", "2,1", "target=t.csv:y", "-o", "out.onnx"
        self.assertIn("the target's too", self.firth(*words, "x=t.csv").stderr)
        self.assertNotIn("warning", self.firth(*words, "x=t.csv:a,y").stderr)

    def test_bytes_are_only_cast(self):
        x = np.arange(3 * ROWS, dtype=np.uint8).reshape(ROWS, 3)
        self.save(x=x)
        self.assertIn("--map x=scale:1/255", self.train(*IN_ORDER, *SGD).stderr)
        self.assert_follows(reference(self.w, x.astype(float), self.target))

    def test_workers_change_no_bit(self):
        for workers in "02":
            self.train("--batch", "4", *SGD, "--workers", workers, out=workers)
        self.assertEqual(self.bytes_of("0.onnx"), self.bytes_of("2.onnx"))

    def test_threads_share_the_reading_of_a_large_file(self):
        x, target = normal(200_001, 3), normal(200_001, 3, seed=1)  # too large to be touched
        self.save(x=x, target=target)
        still = shlex.split("--optimizer sgd --lr 0 --batch 1001 --epochs 1")
        for threads in "13":
            self.train(*still, "--threads", threads, out=threads)
        self.assertEqual(self.metrics("loss", "1"), self.metrics("loss", "3"))
        self.assertAlmostEqual(self.metrics("epoch_loss", "3")[0], mse(forward(self.w, x), target))

    def test_a_bar_only_on_a_terminal(self):
        quiet = shlex.split("--checkpoint none --metrics none --curves none")
        self.assertEqual(self.train(*IN_ORDER, *SGD, *quiet).stderr, "")
        self.assertEqual([path.name for path in self.folder.glob("out*")], ["out.onnx"])
        screen, terminal = pty.openpty()
        words = [cli.FIRTH, *self.words(*IN_ORDER, *SGD)]
        subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            check=True,
        )
        shown = os.read(screen, 1 << 16).decode()
        os.close(screen)
        os.close(terminal)
        self.assertRegex(shown, r"\[#+-+\] epoch 1/2, step 1/3, loss [\d.]+, \d:\d\d:\d\d left")

    def test_faults_come_before_training(self):
        self.save(short=self.target[1:], wide=normal(ROWS, 4))
        (self.folder / "folder.onnx").mkdir()
        faults = {
            "x=x.npy target=target.npy -o missing/out.onnx": "out.onnx: error: cannot write",
            "x=x.npy target=target.npy -o folder.onnx": "folder.onnx: error: cannot write",
            "x=x.npy target=target.npy -o ./net.onnx": "would overwrite",
            "x=x.npy target=target.npy -o out.onnx --metrics x.npy": "would overwrite",
            "x=x.npy target=target.npy -o out.onnx --metrics ./out.svg": "would overwrite",
            "x=x.npy target=short.npy -o out.onnx": "10 rows",
            "x=x.npy target=wide.npy -o out.onnx": "(4,)",
            "z=x.npy target=target.npy -o out.onnx": "no input named 'z'",
            "x=x.npy target=target.npy -o out.onnx --learn w3": "did you mean",
            "x=x.npy target=target.npy -o out.onnx --loss hinge": "not 'hinge'",
            "x=x.npy target=target.npy -o out.onnx --validate 0.99": "none of the 11 rows",
        }
        for words, phrase in faults.items():
            with self.subTest(words):
                self.assert_fails(["train", "net.onnx", *words.split()], phrase)
        self.assertEqual(list(self.folder.glob("out*")), [])

    def test_usage(self):
        faults = {
            "--epochs 0": "1 or more",
            "--lr -1": "0 or more",
            "--lr nan": "0 or more",
            "--seed -1": "whole number",
            "--optimizer lion": "sgd, adam or adamw",
            "--momentum 0.9": "Adam has --betas",
            "--lr-schedule step": "step:EPOCHS",
            "--schedule cosine": "--lr-schedule",
            "--validate 1": "fraction below 1",
            "--validate x=x.npy": "--validate target=FILE",
            "--map y=log": "no y=FILE",
            "--dropout 0.5": "for --mlp",
            "--vjp x": "not an option of 'train'",
            "x=x.npy": "x is given twice",
        }
        for words, phrase in faults.items():
            with self.subTest(words):
                self.assert_fails(self.words(*words.split()), phrase, status=2)
        self.assert_fails(["train", "net.onnx", *DATA], "-o OUT.onnx", status=2)
        self.assert_fails(["train", "net.onnx", DATA[0], "-o", "a.onnx"], "target=FILE", status=2)
        self.assert_fails(["train", *DATA, "-o", "a.onnx"], "--mlp", status=2)


if __name__ == "__main__":
    unittest.main()
