"""Derivatives under run, bench, explain, show and build."""

import ctypes
import json
import unittest

import numpy as np
from onnx import TensorProto
from support import (
    DENSE,
    INTERP,
    PAIRS,
    PAIRS_C,
    SQUARE,
    TWICE,
    WAVES,
    B,
    DerivativeTest,
    W,
    dense_vjp,
    model,
    pairs_vjp,
    reals,
    singles,
    waves_vjp,
)

X = singles(5, 4)


class Functions(DerivativeTest):
    def setUp(self):
        super().setUp()
        self.write("waves.c", WAVES)
        self.write("square.c", SQUARE)
        self.x = reals(3, 7)
        self.words = ("waves.c", "a=0.5", *self.save(x=self.x))

    def test_seeds_are_ones_and_gradients_have_their_inputs_shapes(self):
        for target in ((), INTERP):
            got = self.results(*self.words, "--vjp", "x,a", *target)
            self.assertEqual(set(got), {"y", "return", "d_x", "d_a"})
            self.assert_all_close(got, {"y": self.x**2 / 2, **waves_vjp(0.5, self.x)})

    def test_seeds_from_numbers_files_and_folders(self):
        seed = reals(3, 7, seed=1)
        self.save("seeds", d_y=seed)
        for words in (["d_y=seeds/d_y.npy"], ["--inputs", "seeds"]):
            got = self.results(*self.words, "--vjp", "x,a", "d_return=-2", *words)
            self.assert_all_close(got, waves_vjp(0.5, self.x, seed, -2))

    def test_an_array_that_is_longer_than_its_footprint(self):
        used = self.x.ravel()[:4]
        expected = np.append(waves_vjp(0.5, used)["d_x"], np.zeros(17)).reshape(3, 7)
        for target in ((), INTERP):
            got = self.results(*self.words, "n=4", "--vjp", "x,a", *target)
            self.assert_close(got["d_x"], expected)

    def test_only(self):
        words = (*self.words, "--vjp", "x,a", *INTERP, "--only")
        got = self.results(*words, "return")
        self.assertEqual(set(got), {"return", "d_x", "d_a"})
        self.assert_all_close(got, waves_vjp(0.5, self.x, d_y=0))
        got = self.results(*words, "d_a")
        self.assertEqual(set(got), {"d_a"})
        self.assert_close(got["d_a"], waves_vjp(0.5, self.x)["d_a"])

    def test_forward_mode(self):
        v = reals(3, 7, seed=2)
        got = self.results(*self.words, "--jvp", "x", *self.save(d_x=v), *INTERP)
        d_y = self.x * v
        self.assert_all_close(got, {"d_y": d_y, "d_return": np.sum(np.cos(self.x**2 / 2) * d_y)})

    def test_hessian_vector_product(self):
        v, y = reals(3, 7, seed=2), self.x**2 / 2
        words = ("--vjp", "x", "--jvp", "x", "--only", "return", *self.save(t_x=v), *INTERP)
        got = self.results(*self.words, *words)
        self.assert_close(got["t_d_x"], (np.cos(y) - np.sin(y) * self.x**2) * v)

    def test_an_input_that_is_also_a_result(self):
        u, seed = singles(9), singles(9, seed=1)
        words = ("square.c", "k=3", *self.save(u=u, d_u=seed), *INTERP)
        for mode in ("--vjp", "--jvp"):
            got = self.results(*words, mode, "u")
            self.assert_all_close(got, {"u": 3 * u * u, "d_u": 6 * u * seed})

    def test_fields_and_a_stated_extent(self):
        self.write(
            "pick.c",
            """\
            struct table { int n; const double *u; };
            double pick(const struct table *m, int k, const int at[k]) {
                double sum = 0;
                for (int i = 0; i < k; i++) sum += m->n * m->u[at[i]];
                return sum;
            }
            """,
        )
        self.save(u=reals(4), at=np.array([3, 1, 3], np.int32))
        words = ("pick.c", "m.u=u.npy", "at=at.npy", "--vjp", "m->u", *INTERP)
        for more in ([], ["--extent", "m->u=m->n"]):
            self.assert_close(self.results(*words, "m.n=4", *more)["d_m.u"], [0, 4, 0, 8])
        self.assert_fails(["run", *words, "m.n=5", "--extent", "m->u=m->n"], "m.u", "(4,)")

    def test_a_rule_sees_the_globals_that_are_given(self):
        self.write(
            "rule.c",
            """\
            double gain = 2;
            double g(double x) { return gain * x * x; }
            double g_vjp(double x, double d_return, double *d_x) {
                *d_x = d_return * 2 * gain * x;
                return g(x);
            }
            double f(double x) { return 10 * g(x); }
            """,
        )
        got = self.results("rule.c", "--entry", "f", "x=5", "gain=3", "--vjp", "x")
        self.assert_all_close(got, {"return": 750, "d_x": 300})

    def test_faults(self):
        self.save(short=reals(20), narrow=singles(3, 7))
        for more, phrase in (
            ("--vjp z", "no input or weight named 'z'; its floating inputs are: a, x, y"),
            ("--vjp n", "n is int32"),
            ("--vjp x d_y=short.npy", "'d_y' is float64 (20,), but y is float64 (3, 7)"),
            ("--vjp x d_y=narrow.npy", "'d_y' is float32 (3, 7)"),
            ("--vjp x d_x=1", "no seed named 'd_x'; the seeds are: d_y, d_return"),
            ("--vjp x --only z", "no result named 'z'; it has y, return, d_x"),
        ):
            self.assert_fails(["run", *self.words, *more.split(), *INTERP], phrase)

    def test_wrong_usage(self):
        for line, phrase in (
            ("run --vjp x --jacobian x", "--jacobian goes with neither"),
            ("run --tape-budget 1M", "needs a derivative"),
            ("run --vjp x --tape-budget 1Q", "--tape-budget takes bytes"),
            ("run --vjp x --tape-budget 0", "--tape-budget takes bytes"),
            ("run --vjp x --extent x", "NAME=EXPRESSION"),
            ("explain --only y", "--only is for"),
        ):
            self.assert_fails([*line.split(), "waves.c"], phrase, status=2)

    def test_units_of_the_budget(self):
        self.write(
            "climb.c",
            """\
            #include <math.h>
            double climb(double x, double top) {
                while (x < top) x += 2 + sin(x) / (1 + x);
                return x;
            }
            """,
        )
        words = ["run", "climb.c", "x=1", "top=20000", "--vjp", "x", *INTERP, "--tape-budget"]
        self.assert_fails([*words, "16"], "budget")
        for budget in ("1M", "0.5MiB", "1024kB", "1G"):
            self.firth(*words, budget)

    def test_bench(self):
        report = json.loads(self.firth("bench", *self.words, "--vjp", "x,a", "--json").stdout)
        self.assertEqual(set(report), {"entry", "sizes", "firth", "forward", "ratio", "kernels"})
        times = [report[side]["median_seconds"] for side in ("firth", "forward")]
        self.assertAlmostEqual(report["ratio"] * times[1] / times[0], 1, 3)

    def test_zeroed_storage_goes_by_its_pointers_name(self):
        self.write(
            "zeroed.c",
            """\
            #include <stdlib.h>
            double zeroed(int n, int steps, const double x[n]) {
                double *level = calloc(n, sizeof *level);
                for (int t = 0; t < steps; t++)
                    for (int i = 0; i < n; i++) level[i] = x[i] + level[i] * level[i];
                double first = level[0];
                free(level);
                return first;
            }
            """,
        )
        self.assertIn("stores `level`", self.firth("explain", "zeroed.c", "--vjp", "x").stdout)

    def test_explain_and_show(self):
        self.assertIn("square.c:2:", self.firth("explain", "square.c", "--vjp", "u,k").stdout)
        for view in ("ir", "dot", "plan", "c"):
            self.assertIn("d_x", self.firth("show", "waves.c", "--vjp", "x", "--as", view).stdout)


class Models(DerivativeTest):
    def setUp(self):
        super().setUp()
        self.put("net.onnx", DENSE)
        self.words = ("net.onnx", *self.save(x=X))

    def test_inputs_and_named_weights(self):
        seed = singles(5, 3)
        for target in ((), INTERP):
            words = (*self.words, "--vjp", "x,W,b", "d_h=0.5", *self.save(d_y=seed), *target)
            self.assert_all_close(self.results(*words), dense_vjp(X, seed, 0.5))

    def test_all_weights_as_one_array_that_can_be_given(self):
        flat = singles(15, seed=3)
        for name, given in (("weights", None), ("net.weights", flat)):
            w, b = (W, B) if given is None else (flat[:12].reshape(4, 3), flat[12:])
            more = [] if given is None else self.save(**{name: given})
            got = self.results(*self.words, "--vjp", name, *more, *INTERP)
            parts = dense_vjp(X, w=w, b=b)
            self.assert_close(got["h"], X @ w + b)
            self.assert_close(got[f"d_{name}"], np.append(parts["d_W"], parts["d_b"]))

    def test_weights_of_a_model_that_c_calls(self):
        self.write(
            "caller.c",
            """\
            #include <stdint.h>
            #include <stdio.h>
            int net(int64_t batch, const float *x, float *y, float *h);
            void layer(int n, const float x[n][4], float y[n][3], float h[n][3]) {
                puts("called");
                net(n, &x[0][0], &y[0][0], &h[0][0]);
            }
            """,
        )
        words = ("caller.c", *self.words, "--vjp", "net.W")
        got = self.results(*words, "net.W=0.25", *INTERP)
        self.assert_close(got["d_net.W"], dense_vjp(X, w=np.full((4, 3), 0.25))["d_W"])
        self.assertIn("ratio", json.loads(self.firth("bench", *words, "--json").stdout))

    def test_no_weight_is_folded(self):
        nodes = [("Mul", "k k", "s"), ("Clip", "x s", "c"), ("Resize", "c roi scales", "y")]
        constants = {"k": np.float32(0.5), "scales": np.float32([2]), "roi": np.float32([])}
        constants["unused"] = singles(2)
        self.put("clip.onnx", model(nodes, {"x": [3]}, {"y": [6]}, constants))
        words = ("clip.onnx", *self.save(x=np.float32([0, 1, -1])), *INTERP, "--vjp")
        self.assert_close(self.results(*words, "k")["d_k"], 4)
        self.assert_close(self.results(*words, "weights")["d_weights"], [4, 0, 0])

    def test_the_seed_of_a_result_whose_shape_is_not_known_ahead(self):
        self.put("twice.onnx", TWICE)
        x, seed = singles(4), singles(8)
        words = ("twice.onnx", *self.save(x=x), "--vjp", "x", *INTERP)
        self.assert_close(self.results(*words, "d_y=3")["d_x"], 12 * x)
        got = self.results(*words, *self.save(d_y=seed))
        self.assert_close(got["d_x"], 2 * x * (seed[:4] + seed[4:]))
        self.assert_fails(["run", *words, *self.save(d_y=seed[:7])], "d_y")

    def test_jacobian(self):
        got = self.results(*self.words, "--jacobian", "x", "--only", "y", *INTERP)
        slopes = 1 - np.tanh(X @ W + B) ** 2
        self.assert_close(got["d_y_d_x"], slopes[:, :, None] * W.T)

    def test_faults(self):
        self.save(w=singles(3, 4), seed=singles(4, 3))
        for more, phrase in (
            ("--vjp W W=w.npy", "the weight 'W' is float32 (3, 4)"),
            ("--vjp x d_y=seed.npy", "'d_y' is float32 (4, 3), but y is float32 (5, 3)"),
            ("--vjp weights,b", "both hold the initializer"),
        ):
            self.assert_fails(["run", *self.words, *more.split(), *INTERP], phrase)
        nodes = [("Relu", "x", "y")]
        self.put("half.onnx", model(nodes, {"x": [2]}, {"y": [2]}, dtype=TensorProto.FLOAT16))
        self.assert_fails(["run", "half.onnx", "x=1", "--vjp", "x", *INTERP], "float16")
        self.assert_fails(["build", "half.onnx", "--vjp", "x", "-o", "half.c"], "float16")

    def test_bench(self):
        output = self.firth("bench", *self.words, "--vjp", "x,W,b").stdout
        self.assertRegex(output, r"value and vjp .*\nvalue alone .*\nratio: [\d.]+x\n")

    def test_built_code(self):
        self.firth("build", "net.onnx", "--vjp", "x,W", "--only", "y", "-o", "net.c")
        self.assertIn(
            "int net_vjp(int64_t size0, const float *input0, float *result0, float *result1, "
            "const float *seed0, float *derivative0, float *derivative1);",
            (self.folder / "net.h").read_text(),
        )
        compiler = "cc -std=c11 -O1 -Wall -Wextra -Werror -shared -fPIC net.c -o net.so -lm"
        self.finish(self.start(*compiler.split()))
        library = ctypes.CDLL(str(self.folder / "net.so"))
        seed = singles(5, 3)
        y, h, plain, d_x, d_w = (np.full_like(a, np.nan) for a in (seed, seed, seed, X, W))

        def call(function, rows, *arrays):
            pointers = (a.ctypes.data_as(ctypes.c_void_p) for a in arrays)
            return function(ctypes.c_int64(rows), *pointers)

        self.assertEqual(call(library.net, 5, X, plain, h), 0)
        self.assertEqual(call(library.net_vjp, 5, X, y, h, seed, d_x, d_w), 0)
        self.assertEqual(call(library.net_vjp, -1, X, y, h, seed, d_x, d_w), -1)
        expected = dense_vjp(X, seed, 0)
        self.assert_close(y, plain)
        self.assert_close(d_x, expected["d_x"])
        self.assert_close(d_w, expected["d_W"])


class Networks(DerivativeTest):
    def setUp(self):
        super().setUp()
        self.write("net.mlir", PAIRS)
        self.write("ops.c", PAIRS_C)
        self.words = ("net.mlir", "ops.c", "--vjp", "x,gain")

    def test_streams_and_tables(self):
        x, seed = singles(10), singles(5)
        self.assert_all_close(self.results(*self.words, *self.save(x=x)), pairs_vjp(x))
        got = self.results(*self.words, "gain=2", *self.save(x=x, d_y=seed), *INTERP)
        self.assert_all_close(got, {"y": 2 * x[0::2] * x[1::2], **pairs_vjp(x, seed, 2)})

    def test_faults(self):
        self.assert_fails(["run", *self.words, "x=1,2,3", *INTERP], "whole rounds")
        words = ["run", *self.words, "x=1,2", *self.save(d_y=singles(2)), *INTERP]
        self.assert_fails(words, "y is float32 (1,)")

    def test_bench(self):
        self.assertIn("ratio: ", self.firth("bench", *self.words, "x=1,2", *INTERP).stdout)


if __name__ == "__main__":
    unittest.main()
