"""Optimisers, schedules, losses and kinds of model, step for step against NumPy."""

import shlex
import unittest

import numpy as np
from onnx import helper, numpy_helper
from training import (
    BATCH,
    IN_ORDER,
    ROWS,
    SGD,
    TrainingTest,
    adam,
    first_weights,
    forward,
    layers,
    log_softmax,
    node,
    normal,
    reference,
    sgd,
    with_batch_norm,
)

LABELS = np.arange(ROWS) % 3


class RulesTest(TrainingTest):
    def follow(self, words, **options):
        self.train(*IN_ORDER, *words)
        self.assert_follows(reference(self.w, self.x, self.target, **options))

    def use_target(self, target):
        self.target = target
        self.save(target=target)

    def test_optimisers(self):
        rules = {
            "sgd": sgd(),
            "sgd --momentum 0.8 --weight-decay 0.1": sgd(0.8, 0.1),
            "adam": adam(),
            "adam --betas 0.5,0.7 --epsilon 0.01 --weight-decay 0.1": adam((0.5, 0.7), 0.01, 0.1),
            "adamw": adam(decoupled_decay=0.01),
        }
        for words, rule in rules.items():
            with self.subTest(words):
                self.follow(["--lr", "0.1", "--optimizer", *words.split()], rule=rule)

    def test_schedules(self):
        schedules = {
            "cosine": (1 + np.cos(np.pi * np.arange(6) / 6)) / 2,
            "linear --warmup 2": [0.5, 1, 1, 0.75, 0.5, 0.25],
            "step:1,0.5": [1, 1, 1, 0.5, 0.5, 0.5],
        }
        for words, shares in schedules.items():
            with self.subTest(words):
                rates = [0.1 * share for share in shares]
                self.follow([*SGD, "--lr-schedule", *words.split()], rates=rates)
                np.testing.assert_allclose(self.metrics("lr"), rates, rtol=1e-14)

    def test_mae_with_clipping(self):
        words = [*SGD, "--loss", "mae", "--clip", "0.5"]
        self.follow(words, loss=lambda y, t: abs(y - t).mean(), clip=0.5)

    def test_huber_learns_only_what_is_chosen(self):
        def huber(y, t):
            return np.where(abs(y - t) < 1, (y - t) ** 2 / 2, abs(y - t) - 0.5).mean()

        self.follow(
            [*SGD, "--loss", "huber", "--learn", "w2,b?"], loss=huber, learn=["w2", "b1", "b2"]
        )
        self.assert_same(self.weights()["w1"], self.w["w1"])

    def test_cross_entropy_of_labels_with_its_accuracy(self):
        self.use_target(LABELS.astype(np.uint8))
        hits = []
        self.follow(
            SGD,  # the loss goes by the target
            loss=lambda y, t: -log_softmax(y)[np.arange(len(t)), t].mean(),
            observe=lambda w, x: hits.extend(forward(w, x).argmax(1)),
        )
        expected = (np.reshape(hits, (2, ROWS)) == LABELS).mean(1)
        np.testing.assert_allclose(self.metrics("accuracy"), expected)

    def test_cross_entropy_of_probabilities_behind_a_softmax(self):
        self.use_target(np.exp(log_softmax(self.target)))
        nodes = [*layers()[:2], node("Gemm", "h,w2,b2", "z"), node("Softmax", "z", "y")]
        self.put_model(nodes, self.w)
        words = [*SGD, "--loss", "cross-entropy"]
        self.follow(words, loss=lambda y, t: -(t * log_softmax(y)).sum(1).mean())

    def test_binary_cross_entropy_with_a_fixed_batch_axis(self):
        self.w = first_weights(outputs=1)
        self.put_model(layers(), self.w, rows=1)
        self.use_target(LABELS % 2)
        words = [*SGD, "--loss", "binary-cross-entropy"]
        self.follow(words, loss=lambda y, t: (np.logaddexp(0, y[:, 0]) - t * y[:, 0]).mean())
        self.save(target=LABELS)
        self.assert_fails(self.words(*IN_ORDER, *words), "target.npy", "row 2", "0 to 1")

    def test_binary_cross_entropy_behind_a_sigmoid_that_is_reshaped(self):
        self.use_target((self.target > 0) * 1.0)
        last = [node("Gemm", "h,w2,b2", "z"), node("Sigmoid", "z", "p"), node("Flatten", "p", "y")]
        self.put_model([*layers()[:2], *last], self.w)
        words = [*SGD, "--loss", "binary-cross-entropy"]
        self.follow(words, loss=lambda y, t: (np.logaddexp(0, y) - t * y).mean())

    def test_a_batch_norm_without_a_scale_or_a_bias_of_its_own_is_in_training_mode(self):
        middle, weights = with_batch_norm(self.w)
        fixed = [
            node("Constant", "", name, value=numpy_helper.from_array(weights.pop(name)))
            for name in ("gain", "bias")
        ]
        self.put_model(layers(*fixed, middle), weights)
        self.train("--steps", "1", "--batch", str(ROWS), *SGD)
        h = np.tanh(self.x @ weights["w1"] + weights["b1"])
        mean = 0.9 * weights["mean"] + 0.1 * h.mean(0)
        np.testing.assert_allclose(self.weights()["mean"], mean, atol=1e-6)

    def test_batch_norm(self):
        middle, weights = with_batch_norm(self.w)
        self.put_model(layers(middle), weights)
        running = {name: weights.pop(name) for name in ("mean", "variance")}

        def hidden(w, x):
            return np.tanh(x @ w["w1"] + w["b1"])

        def model(w, x):
            h = hidden(w, x)
            g = (h - h.mean(0)) / np.sqrt(h.var(0) + np.float32(1e-5)) * w["gain"] + w["bias"]
            return g @ w["w2"] + w["b2"]

        def observe(w, x):
            h = hidden(w, x)
            for name, value in ("mean", h.mean(0)), ("variance", h.var(0, ddof=1)):
                running[name] = 0.9 * running[name] + 0.1 * value

        self.train(*IN_ORDER, *SGD)
        losses, weights = reference(weights, self.x, self.target, model=model, observe=observe)
        self.assert_follows((losses, {**weights, **running}))

    def test_a_batch_norm_that_is_applied_twice_moves_its_statistics_twice(self):
        last, weights = with_batch_norm(self.w)
        last.input[0] = "k"
        first = node("BatchNormalization", "h,gain,bias,mean,variance", "k")
        self.put_model(layers(first, last), weights)
        self.train("--steps", "1", "--batch", str(ROWS), *SGD)
        h = np.tanh(self.x @ weights["w1"] + weights["b1"])
        mean = 0.9 * (0.9 * weights["mean"] + 0.1 * h.mean(0)) + 0.1 * weights["bias"]
        np.testing.assert_allclose(self.weights()["mean"], mean, atol=1e-6)

    def test_a_flattening_for_one_batch_size_leaves_batch_norm_in_training_mode(self):
        middle, weights = with_batch_norm(self.w)
        self.put_model(layers(middle), weights)
        self.train(*IN_ORDER, *SGD, out="open")
        middle.input[0] = "flat"
        for rows in 1, 7:
            nodes = layers(node("Reshape", "h,shape", "flat"), middle)
            self.put_model(nodes, {**weights, "shape": np.array([rows, -1])}, rows=rows)
            self.train(*IN_ORDER, *SGD)
            np.testing.assert_allclose(self.metrics("loss"), self.metrics("loss", "open"))

    def test_a_graph_that_holds_for_one_batch_size_alone(self):
        for rows in 1, 3:
            nodes = layers(
                node("Transpose", "h", "turned"),
                node("Reshape", "turned,shape", "same"),
                node("Transpose", "same", "g"),
            )
            self.put_model(nodes, {**self.w, "shape": np.array([5, rows])}, rows=rows)
            self.follow(SGD)

    def test_a_batch_norm_that_is_not_learned_keeps_its_statistics(self):
        middle, self.w = with_batch_norm(self.w)
        self.put_model(layers(middle), self.w)

        def model(w, x):
            h = np.tanh(x @ w["w1"] + w["b1"])
            g = (h - w["mean"]) / np.sqrt(w["variance"] + 1e-5) * w["gain"] + w["bias"]
            return g @ w["w2"] + w["b2"]

        self.follow([*SGD, "--learn", "w?"], model=model, learn=["w1", "w2"])
        for name in "mean", "variance", "gain":
            self.assert_same(self.weights()[name], self.w[name])

    def test_dropout_draws_anew_and_only_in_training(self):
        # With x = 1 and these weights, each y is 0 or 1 / (1 - ratio), and then the loss is known.
        weights = {"b2": np.zeros(3), "ratio": np.array(0.25)}
        self.put_model([node("Dropout", "x,ratio", "g"), node("Add", "g,b2", "y")], weights)
        self.save(x=np.ones((4000, 3)), target=np.zeros((4000, 3)))
        words = shlex.split("--optimizer sgd --lr 0 --batch 3000 --epochs 4 --validate 0.25")
        self.train(*words)
        kept = np.array(self.metrics("loss")) * 0.75**2
        np.testing.assert_allclose(kept, 0.75, atol=0.02)  # over four standard deviations
        self.assertEqual(len(set(kept)), 4)
        self.assertEqual(self.metrics("validation_loss"), [1] * 4)
        self.train(*words, "--seed", "1", out="other")
        self.assertNotEqual(self.metrics("loss", "other"), self.metrics("loss"))

    def test_dropout_draws_anew_on_each_trip_of_a_loop(self):
        ins, outs = (map(helper.make_empty_tensor_value_info, names) for names in ("ich", "cg"))
        body = helper.make_graph([node("Dropout", "h,ratio", "g")], "body", list(ins), list(outs))
        nodes = [node("Loop", "trips,,x", "last", body=body), node("Add", "last,b2", "y")]
        self.put_model(nodes, {"b2": np.zeros(3), "ratio": np.array(0.25), "trips": np.array(2)})
        self.save(x=np.ones((4000, 3)), target=np.zeros((4000, 3)))
        self.train(*shlex.split("--optimizer sgd --lr 0 --batch 4000 --epochs 1"))
        np.testing.assert_allclose(self.metrics("loss")[0] * 0.75**4, 0.75**2, atol=0.02)

    def test_a_loss_in_c(self):
        self.write(
            "loss.c",
            """
            double quartic(int n, const double y[n], const double target[n]) {
                double sum = 0;
                for (int i = 0; i < n; i++) {
                    double d = (y[i] - target[i]) / 4;
                    sum += d * d * d * d;
                }
                return sum;
            }
            """,
        )
        words = ["loss.c", *SGD, "--loss", "quartic"]
        self.follow(words, loss=lambda y, t: (((y - t) / 4) ** 4).sum(1).mean())
        self.assert_fails(self.words(*words, "unit=2"), "no input named 'unit'")

    def test_globals_start_at_their_initial_values(self):
        self.write(
            "solver.c",
            """
            #include <stdint.h>
            int net(int64_t rows, const double *x, double *y);
            int steps = 2;
            double dt = 0.4, gains[3] = {1, 2, 3}, unit = 9;
            void solve(double x[3]) {
                for (int t = 0; t < steps; t++) {
                    double slope[3];
                    net(1, x, slope);
                    dt /= 2;
                    for (int i = 0; i < 3; i++) x[i] += dt * unit * gains[i] * slope[i];
                }
            }
            """,
        )

        def solve(w, x):
            for dt in 0.2, 0.1:
                x = x + dt * 0.5 * np.array([1, 2, 3]) * forward(w, x)
            return x

        self.follow(["solver.c", "unit=0.5", *SGD], model=solve)

    def test_through_a_solver_that_swaps_pointers(self):
        self.write(
            "solver.c",
            """
            #include <stdint.h>
            int net(int64_t rows, const double *x, double *y);
            void solve(int steps, double dt, const double force[3], double x[3]) {
                double other[3], slope[3], *now = x, *next = other;
                for (int t = 0; t < steps; t++) {
                    net(1, now, slope);
                    for (int i = 0; i < 3; i++) next[i] = now[i] + dt * (slope[i] + force[i]);
                    double *old = now;
                    now = next;
                    next = old;
                }
            }
            """,
        )
        self.put_model(layers(node("Dropout", "h", "g")), self.w)  # which drops nothing here
        force = normal(3, seed=7)
        self.save("shared", force=force, unrelated=np.zeros(BATCH))

        def solve(w, x):
            for _ in range(4):
                x = x + 0.1 * (forward(w, x) + force)
            return x

        words = ["solver.c", "steps=4", "dt=0.1", "--inputs", "shared", *SGD]
        self.follow(words, model=solve)
        other = self.words(*IN_ORDER, *words, "--map", "x=standardise")
        self.assert_fails(other, "'x' goes to a C function")


if __name__ == "__main__":
    unittest.main()
