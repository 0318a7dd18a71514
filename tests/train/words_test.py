"""Words keep the numbers that they had in training, whichever of them a later table holds."""

import unittest

import numpy as np
import onnx
import onnxruntime
from training import cli, support_of

firth = support_of("onnx").firth
METALS, STATES = ["brass", "steel", "stähl */"], ["Good", "New", "Worn"]
ROWS = [(i, METALS[i % 3], STATES[i % 4 % 3]) for i in range(12)]
LATER = [row for row in ROWS if row[1] != "brass" and row[2] != "Good"]
BRIEFLY = ["--steps=1", "--checkpoint=none"]


def numbered(rows):
    return np.float32([(load, METALS.index(metal)) for load, metal, _ in rows])


def data(file, option=""):
    return [f"{option}x={file}:load,metal", f"{option}target={file}:state"]


class WordsTest(cli.ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment.setdefault("FIRTH_CFLAGS", "-O0")
        self.table("t.csv", ROWS)
        self.table("later.csv", LATER)
        self.table("unseen.csv", [*LATER[:1], (1, "titanium", "New")])

    def table(self, name, rows):
        self.write(name, "load,metal,state\n" + "".join("{},{},{}\n".format(*r) for r in rows))

    def train(self, *words):
        return self.firth("train", "--mlp=2,3", *data("t.csv"), *BRIEFLY, *words, "-o", "m.onnx")

    def scores(self, rows):
        session = onnxruntime.InferenceSession(self.folder / "m.onnx")
        return session.run(None, {"x": numbered(rows)})[0]

    def loss(self, rows):
        y = self.scores(rows)
        right = y[range(len(rows)), [STATES.index(state) for *_, state in rows]]
        return np.mean(np.log(np.exp(y).sum(1)) - right)

    def last(self, figure, out):
        return np.genfromtxt(self.folder / f"{out}.metrics.csv", delimiter=",", names=True)[figure]

    def test_a_run(self):
        self.train()
        run = "m.onnx", "--target=interp"
        for options in (), ("--vjp=x",):
            y = self.results(*run, "x=later.csv:load,metal", *options)["y"]
            np.testing.assert_allclose(y, self.scores(LATER), atol=1e-5)
        self.write("coded.csv", "load,metal\n3,1\n")
        self.write("spelt.csv", "metal,load\nbrass,brass\n")
        for x, *phrases in (
            ("unseen.csv:load,metal", "unseen.csv:3:2: ", "'titanium'", "brass, steel, stähl"),
            ("coded.csv", "coded.csv:2:2: ", "'1' is new"),
            ("spelt.csv:metal,load", "spelt.csv:2:1: ", "trained on numbers"),
            ("t.csv", "3 columns", "trained on 2"),
            ("3,steel", "'steel' is no number"),
        ):
            self.assert_fails(["run", *run, f"x={x}"], *phrases)

        printed = self.firth("run", *run, "x=3,1").stdout
        self.assertIn("classes of y: 0 'Good', 1 'New', 2 'Worn'\n", printed)
        self.firth("build", "m.onnx", "-o", "m.c")
        self.assertRegex((self.folder / "m.h").read_text(), r"(?s)1 +steel.*classes of y.*2 +Worn")
        self.finish(self.start("cc", "-fsyntax-only", "m.h"))

        model = onnx.load(self.folder / "m.onnx")
        del model.metadata_props[:]
        onnx.save(model, self.folder / "m.onnx")
        self.assertIn("keeps no words", self.firth("run", *run, "x=t.csv:load,metal").stderr)

        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
        onnx.save(model, self.folder / "m.onnx")
        self.write("two.csv", "1,0\n2,1\n")
        self.assert_fails(["run", *run, "x=two.csv"], "export the model with that axis open")

    def test_a_loaded_model_needs_its_file_no_more(self):
        self.train()
        expected, path = self.scores(LATER), self.folder / "later.csv"
        session = firth.InferenceSession(self.folder / "m.onnx")
        (self.folder / "m.onnx").unlink()
        frame = firth.Frame(load=f"{path}:load", metal=f"{path}:metal").join("x", "load", "metal")
        (batch,) = frame.derive("y", session, "x").batches(len(LATER))
        np.testing.assert_allclose(batch["y"], expected, atol=1e-5)

        for _ in range(50):  # each join must be traced once
            frame = frame.join("x", "x", "load")
        self.assertRaisesRegex(firth.InputError, "52 columns", frame.derive, "y", session, "x")

    def test_validation_and_further_training(self):
        self.train(*data("later.csv", "--validate="))
        self.assertAlmostEqual(self.last("validation_loss", "m"), self.loss(LATER), 5)
        self.firth("train", "m.onnx", *data("later.csv"), *BRIEFLY, "-o", "more.onnx")
        self.assertAlmostEqual(self.last("loss", "more"), self.loss(LATER), 5)
        words = ["train", "--mlp=2,3", *data("t.csv"), *data("unseen.csv", "--validate=")]
        self.assert_fails([*words, "-o", "m.onnx"], "unseen.csv:3:2: ", "'titanium'")

    def test_labels_that_are_all_new_replace_the_old(self):
        self.train()
        more = "train", "m.onnx", *data("other.csv"), *BRIEFLY, "-o", "more.onnx"
        for labels in ["good", "new"], ["Bent", "Good", "Worn"]:
            self.table("other.csv", [(1, "steel", label) for label in labels])
            self.assert_fails(more, f"{labels[0]!r} is new")
        self.table("other.csv", [(1, "steel", label) for label in ("up", "down", "left")])
        self.firth(*more)
        printed = self.firth("run", "more.onnx", "--target=interp", "x=3,1").stdout
        self.assertIn("0 'down', 1 'left', 2 'up'", printed)

    def test_words_behind_a_callback_must_agree(self):
        def frame(name):
            path = self.folder / name
            rows = firth.Frame(x=f"{path}:metal", target=f"{path}:load")
            return rows.derive("x", np.float32, "x", dtype=np.float32, shape=())

        with self.assertRaisesRegex(firth.InputError, "other words"):
            firth.Trainer(
                mlp=(1, 1), data=frame("t.csv"), validation=frame("later.csv"), loss="mse"
            )

    def test_refusals(self):
        train = "train", "x=t.csv:load,metal", "-o", "m.onnx"
        self.assert_fails([*train, "--mlp=2,2", "target=t.csv:state"], "3 classes", "2 outputs")
        self.assert_fails([*train, "--mlp=2,1", "target=t.csv:load"], "error: give --loss mse")
        for name in "m.svg", "m.metrics.csv":
            mine = self.write(name, "mine")
            self.assert_fails([*train, "--mlp=2,3", "target=t.csv:state"], name, "did not write")
            self.assertEqual(mine.read_text(), "mine")


if __name__ == "__main__":
    unittest.main()
