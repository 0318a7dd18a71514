"""The rewrite itself: control flow, overwritten values, special points, the tape, and schedules.

`firth check` is the oracle for slopes: it takes finite differences of the source in double.
"""

import unittest

import numpy as np
from support import INTERP, DerivativeTest, reals

# Each is the body of: double f(int n, double x[n], const double y[n], const int at[n])
BODIES = {
    "continue": "for (I) { if (x[i] < 0) continue; s += x[i] * y[i] * s; }",
    "break": "for (I) { s *= x[i]; if (y[i] < -0.5) break; s += y[i]; }",
    "early return": "for (I) { s = sin(s * x[i]); if (y[i] < -0.5) return s * y[i]; }",
    "nested while": """for (I) { double r = 2 + x[i] * x[i];
        while (r < 50) { double q = r; while (q > 1.5) q = sqrt(q) + y[i] / 9; r *= 1.5 + q; }
        s += r; }""",
    "do while": "do s = s * 0.6 + x[1] * y[2] * s / 9; while (s > 0.01);",
    "overwritten in place": "for (I) x[i] *= x[i] * y[i]; for (I) x[i] = sin(x[i]) * x[n - 1 - i];",
    "reading ahead": """for (T)
        for (int i = 1; i < n - 1; i++) x[i] = x[i - 1] * x[i + 1];""",
    "a reused work array": """double w[n];
        for (T) { for (I) w[i] = x[i] * y[t]; for (I) s += w[i] * w[n - 1 - i]; }""",
    "swapped with the caller's": """double w[n], *a = x, *b = w; for (I) w[i] = y[i];
        for (T) { for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] * a[i + 1] + b[i] * y[0];
                  double *spare = a; a = b; b = spare; }
        s = a[1] * b[2];""",
    "a stencil with a sum": """double w[n];
        for (int i = 2; i < n - 1; i++) w[i] = s * y[0] * (x[i - 2] - x[i + 1]) + x[i] * x[i];
        for (int i = 2; i < n - 1; i++) s += w[i] * w[i];""",
    "a ring": """double w[n];
        for (I) w[i] = x[(i + 1) % n] * x[(i + n - 1) % n] * y[i > 0 ? i - 1 : 0];
        for (I) s += w[i] * w[i];""",
    "gather and scatter": "for (I) x[at[i]] += y[at[n - 1 - i]] * x[i];",
    "bounds that are data": """for (I)
        for (int k = at[i] / 2; k < at[i]; k++) s = sin(s) + x[k] * y[i];""",
    "extremes": """double low = x[0];
        for (I) { s = fmax(s - 9 * (i == 0), x[i] * y[i]); if (y[i] < low) low = y[i]; }
        s *= low;""",
    "a triangle's maximum": """s = -9;
        for (I) for (int k = 0; k < i; k++) if (k != 1) s = s > x[i] * y[k] ? s : x[i] * y[k];""",
    "a product with a zero": "x[2] -= x[2] - y[0] * 0; for (I) s *= x[i] + (i == 2) * y[1];",
    "rows that share weights": """for (I) { double h[3];
        for (int j = 0; j < 3; j++) { h[j] = 0;
            for (int k = 0; k < n; k++) h[j] += y[k] * x[(i + j * k) % n]; }
        s += tanh(h[0] * h[1]) * h[2]; }""",
    "pairs": "for (I) for (int k = 0; k < n; k++) if (k != i) s += y[k] / (1 + fabs(x[i] - x[k]));",
    "a stencil whose terms are all tested": """double w[n];
        for (I) w[i] = (i >= 2 ? x[i - 2] * y[i] : 0) + (i >= 3 ? x[i - 3] : 0);
        for (I) s += w[i] * w[i];""",
    "a sum with no trips": "for (int i = 0; i < n - 7; i++) s += x[i] * y[n];",
    "a product in part of an array": """double a[n + 1][n + 1];
        for (I) for (int k = 0; k < n; k++) { a[i][k] = 0;
            for (int j = 0; j < n; j++) a[i][k] += x[j] * y[j]; }
        for (I) s += sin(a[i][at[i]]);""",
    "a sparse sweep": """for (I)
        for (int k = at[i] / 2; k < at[i]; k++) x[i] -= y[k] * sin(x[at[k]]);""",
    "butterflies": """for (int h = 1; h < n; h *= 2) for (int i = 0; i + 2 * h <= n; i += 2 * h)
        for (int k = i; k < i + h; k++) for (T) x[k] = sin(x[k] + x[k + h] * y[t]);""",
    "a diagonal": """double a[n][n]; for (I) for (int k = 0; k < n; k++) a[i][k] = x[i] * y[k];
        for (I) s += a[i][i] * a[i][i];""",
}
FUNCTIONS = """
sqrt(u) cbrt(v) exp(v) exp2(v) expm1(v) log(u) log2(u) log10(u) log1p(u) pow(u,v) pow(v,3)
hypot(u,v) sin(v) cos(v) tan(v) asin(v) acos(v) atan(v) atan2(u,v) sinh(v) cosh(v) tanh(v)
asinh(v) acosh(1+u) atanh(v) erf(v) erfc(v) tgamma(u) tgamma(v-1) fabs(v) fmin(u,v) fmax(u,-v)
fdim(u,v) copysign(u,v) fma(u,v,u) fmod(7*u,v) remainder(7*u,v) floor(u)*v u/v
"""

# An expression of a and b, the point, and both slopes there.
SPECIAL = [
    ("fabs(a)", (0, 0), (0, 0)),
    ("fmax(a, b)", (1, 1), (1, 0)),
    ("fmin(a, b)", (1, 1), (1, 0)),
    ("fmax(a, b)", (np.nan, 1), (0, 1)),
    ("fmin(a, b)", (1, np.nan), (1, 0)),
    ("fdim(a, b)", (1, 1), (0, 0)),
    ("a > 0 ? a : 0", (0, 0), (0, 0)),
    ("sqrt(a)", (0, 0), (0, 0)),
    ("sqrt(a * a + b * b)", (0, 0), (0, 0)),
    ("cbrt(a) + hypot(a, b) + atan2(a, b)", (0, 0), (0, 0)),
    ("acos(a) + asin(b) + acosh(a)", (1, -1), (0, 0)),
    ("pow(a, b)", (0, 2), (0, 0)),
    ("pow(a, b)", (0, 1), (1, 0)),
    ("pow(a, b)", (0, 0), (0, 0)),
    ("pow(a, b)", (0, 0.5), (0, 0)),
    ("pow(a, b)", (-2, 3), (12, np.nan)),
    ("pow(a, 3) * b", (-2, 1), (12, -8)),
    ("log(a)", (0, 0), (np.inf, 0)),
    ("a > 0 ? a * log(a) : b", (0, 0), (0, 1)),
    ("a > 0 ? sqrt(a) * b : a", (-1, 2), (1, 0)),
    ("b != 0 ? a / b : a", (3, 0), (1, 0)),
    ("isnan(b) ? a : (a - b) * (a - b)", (3, np.nan), (1, 0)),
    ("1 / (1 + exp(-a))", (-1000, 0), (0, 0)),
]

PLATE = """\
#include <math.h>
double plate(int n, int steps, double k, const double *start, double *u, double *v) {
    for (int i = 0; i < n * n; i++) u[i] = v[i] = start[i];
    double heat = 0;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                const double *p = &u[i * n + j];
                v[i * n + j] = *p + k * (p[-n] + p[n] + p[-1] + p[1] - 4 * *p) + 0.01 * sin(*p);
            }
        for (int i = 0; i < n; i++) heat += v[i * n + 1] * v[i * n + 1];
        double *spare = u;
        u = v;
        v = spare;
    }
    return heat;
}
"""
LAYER = """\
#include <math.h>
void layer(int n, int m, int p, const float *x, const float *w, float *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int k = 0; k < p; k++) sum += x[i * p + k] * w[k * m + j];
            y[i * m + j] = tanhf(sum);
        }
}
"""


def function(number, body):
    body = body.replace("(I)", "(int i = 0; i < n; i++)").replace("(T)", "(int t = 0; t < 3; t++)")
    head = f"double f{number}(int n, double x[n], const double y[n], const int at[n])"
    return f"{head} {{\n double s = 1;\n {body}\n return s;\n}}\n"


class Slopes(DerivativeTest):
    def inputs(self):
        at = np.int32([3, 6, 0, 3, 5, 1, 6])
        return self.save(x=reals(7), y=reals(7, seed=1), at=at)

    def passes(self, *words):
        report = self.firth("check", *words).stdout
        self.assertIn("ok: the derivatives pass", report)
        self.assertNotIn("not compared", report)

    def test_control_flow_and_overwritten_values(self):
        bodies = (function(k, body) for k, body in enumerate(BODIES.values()))
        self.write("f.c", "#include <math.h>\n" + "".join(bodies))
        # The next test takes all of them through the sanitizers.
        is_sanitized = "-fsanitize" in self.environment.get("FIRTH_CFLAGS", "")
        for number, name in list(enumerate(BODIES))[:: 5 if is_sanitized else 1]:
            with self.subTest(name):
                self.passes("f.c", "--entry", f"f{number}", *self.inputs(), "--vjp", "x,y", *INTERP)

    def test_all_of_those_in_one_compiled_function(self):
        calls = "".join(
            f"for (int i = 0; i < n; i++) own[i] = x[i]; s += f{k}(n, own, y, at) * own[3];\n"
            for k in range(len(BODIES))
        )
        bodies = "".join(function(k, body) for k, body in enumerate(BODIES.values()))
        self.write("f.c", "#include <math.h>\n" + bodies + function("", "double own[n];" + calls))
        self.use_threads_for_little()
        words = "f.c", "--entry", "f", *self.inputs(), "--vjp", "x,y"
        self.assert_all_close(self.results(*words), self.results(*words, *INTERP))

    def test_a_jacobian_belongs_to_the_arrays_as_they_were_before_swaps(self):
        self.write("f.c", "#include <math.h>\n" + function(0, BODIES["swapped with the caller's"]))
        self.passes("f.c", *self.inputs(), "--jacobian", "x,y", *INTERP)

    def test_each_function_of_libm_twice_over(self):
        lines = "".join(f"y[{k}] = {call};\n" for k, call in enumerate(FUNCTIONS.split()))
        self.write(
            "f.c", f"#include <math.h>\nvoid f(double u, double v, double *y) {{\n{lines}}}\n"
        )
        self.passes("f.c", "u=0.7", "v=-0.43", "--vjp", "u,v", "--jvp", "u,v", *INTERP)

    def test_special_points(self):
        lines = "".join(
            f"{{ double a = x[{k}][0], b = x[{k}][1]; y[{k}] = {case[0]}; }}\n"
            for k, case in enumerate(SPECIAL)
        )
        self.write(
            "f.c", f"#include <math.h>\nvoid f(const double x[][2], double *y) {{\n{lines}}}\n"
        )
        x, slopes = (np.array([case[k] for case in SPECIAL], float) for k in (1, 2))
        for way in INTERP, ():
            got = self.results("f.c", *self.save(x=x), "--vjp", "x", *way)["d_x"]
            np.testing.assert_allclose(got, slopes, 1e-12)
        along_a = self.save(x=x, d_x=np.tile([1.0, 0], (len(x), 1)))
        got = self.results("f.c", *along_a, "--jvp", "x", *INTERP)["d_y"]
        np.testing.assert_allclose(got, slopes[:, 0], 1e-12)

    def test_a_row_that_is_left_out_later_passes_no_nan(self):
        body = """double miss[n]; for (I) miss[i] = (x[i] - y[i]) * (x[i] - y[i]);
            for (I) s += isnan(y[i]) ? 0 : miss[i];"""
        self.write("f.c", "#include <math.h>\n" + function(0, body))
        given = self.save(x=np.float64([1, 2]), y=np.float64([np.nan, 5]), at=np.int32([0, 0]))
        self.assertEqual(
            self.results("f.c", *given, "--vjp", "x", *INTERP)["d_x"].tolist(), [0, -6]
        )

    def test_a_hessian_where_the_gradient_is_zero(self):
        self.write("f.c", "#include <math.h>\ndouble f(double x) { return pow(exp(x) - 1, 2); }\n")
        got = self.results("f.c", "x=0", "--vjp", "x", "--jvp", "x", *INTERP)
        self.assertEqual((got["d_x"], got["t_d_x"]), (0, 2))

    def test_bits_made_into_a_real_are_refused(self):
        self.write(
            "f.c",
            "#include <string.h>\nfloat f(float x) {\n int i;\n memcpy(&i, &x, 4);\n"
            " i = 0x5f3759df - (i >> 1);\n memcpy(&x, &i, 4);\n return x;\n}\n",
        )
        self.assert_fails(["run", "f.c", "x=2", "--vjp", "x"], "f.c:", "from the bits")


class Tape(DerivativeTest):
    def plate(self, *words):
        self.write("plate.c", PLATE)
        start = self.save(start=reals(19 * 19))
        return (
            "plate.c",
            *start,
            "n=19",
            "u=0",
            "v=0",
            "k=0.2",
            "--vjp",
            "start,k",
            "--only",
            "return,d_start,d_k",
            *words,
        )

    def test_checkpoints_change_no_bit(self):
        whole = self.results(*self.plate("steps=131"))
        for budget in "20K", "64K":
            saved = self.results(*self.plate("steps=131", "--tape-budget", budget))
            for name, array in whole.items():
                self.assertEqual(saved[name].tobytes(), array.tobytes(), f"{name} in {budget}")

    def test_checkpoints_change_no_bit_of_steps_with_scalars(self):
        body = """double w[n]; for (int t = 0; t < 5 * n; t++) {
            for (I) { double q = 0;
                for (int k = 0; k <= at[i]; k++) q += y[k] * x[at[k]]; w[i] = q; }
            for (I) x[i] = 0.9 * x[i] + sin(w[i]) / 9; }"""
        self.write("f.c", "#include <math.h>\n" + function(0, body))
        given = self.save(x=reals(19), y=reals(19, seed=1), at=np.arange(19, dtype="i4")[::-1])
        self.use_threads_for_little()
        words = "f.c", *given, "--vjp", "x,y"
        saved = self.results(*words, "--tape-budget", "4K")
        self.assertEqual(saved["d_y"].tobytes(), self.results(*words)["d_y"].tobytes())

    def test_checkpoints_for_any_number_of_trips(self):
        for steps in 0, 1, 2, 7:
            words = self.plate(f"steps={steps}", *INTERP)
            self.assert_all_close(
                self.results(*words, "--tape-budget", "24K"), self.results(*words)
            )

    def test_checkpoints_after_an_early_return(self):
        body = """if (n > 99) return 0; double h[99];
            for (I) { for (int k = 0; k < n; k++) h[k] = x[k] * y[i]; s += h[0] * h[at[i]]; }"""
        self.write("f.c", "#include <math.h>\n" + function(0, body.replace("s +=", "s *=")))
        given = self.save(x=reals(7), y=reals(7, seed=1), at=np.arange(7, dtype="i4"))
        words = "f.c", *given, "--vjp", "x,y", *INTERP
        self.assert_all_close(self.results(*words, "--tape-budget", "8K"), self.results(*words))

    def test_a_budget_for_a_work_array_that_changes_its_length(self):
        body = """double a[n][n], b[n][n];
            for (I) for (int k = 0; k < n; k++) a[i][k] = b[i][k] = 1;
            for (I) for (int j = 0; j <= i; j++) {
                for (int k = 0; k < n; k++) a[j][k] += x[k] * y[i];
                double u = sin(y[j] * x[i]);
                for (int k = 0; k < n; k++) b[j][k] *= u * x[k]; }
            for (I) s += a[i][i] * b[i][i];"""
        self.write("f.c", "#include <math.h>\n" + function(0, body))
        given = self.save(x=reals(7), y=reals(7, seed=1), at=np.arange(7, dtype="i4"))
        words = "f.c", *given, "--vjp", "x,y", *INTERP
        self.assert_all_close(self.results(*words, "--tape-budget", "8K"), self.results(*words))

    def test_a_budget_too_small_is_an_error_at_the_loop(self):
        words = self.plate("steps=9", "--tape-budget", "9K", *INTERP)
        self.assert_fails(["run", *words], "plate.c:5:", "budget")

    def test_explain_gives_what_is_stored_and_its_bytes(self):
        self.write("plate.c", PLATE)
        report = self.firth("explain", "plate.c", "--vjp", "start,k").stdout
        self.assertRegex(report, r"plate\.c:5:5: stores `u`: n \* n \* steps \* 8 bytes")
        self.assertRegex(report, r"plate\.c:6:9: threaded; vectorised")
        self.assertNotIn("wavefront", report)

    def test_a_sparse_sweep_does_not_copy_its_array_for_each_row(self):
        rows = {"k = at[i]; k < at[i + 1]": "most", "k = 0; k < m": "m"}
        for row, length in rows.items():
            self.write(
                "f.c",
                "void f(int n, int m, const int *at, const double a[n], double x[n]) {\n"
                " for (int i = 0; i < n; i++) {\n  double q = x[i];\n"
                f"  for (int {row}; k++) q -= a[k] * x[at[k]];\n  x[i] = q;\n }}\n}}\n",
            )
            report = self.firth("explain", "f.c", "--vjp", "a,x").stdout
            self.assertRegex(report, rf"stores `x`: (n \* {length}|{length} \* n) \* 8 bytes")
            self.assertNotIn("n * n", report)

    def test_a_linear_loop_stores_nothing(self):
        self.write("plate.c", PLATE.replace("sin(*p)", "*p").replace("] * v[i * n + 1]", "]"))
        self.assertIn(
            "nothing is stored", self.firth("explain", "plate.c", "--vjp", "start").stdout
        )


class Schedules(DerivativeTest):
    def test_a_products_gradients_are_products(self):
        self.write("layer.c", LAYER)
        plan = self.firth("explain", "layer.c", "--vjp", "x,w").stdout
        self.assertRegex(plan, "tiles|contraction")
        self.assertNotIn("in plain loops", plan)
        x, w, seed = (reals(*shape).astype("f4") for shape in [(37, 21), (21, 50), (37, 50)])
        self.use_threads_for_little()
        words = "layer.c", *self.save(x=x, w=w, d_y=seed), "--vjp", "x,w"
        got = self.results(*words)
        through = seed * (1 - np.tanh(x @ w) ** 2)
        self.assert_all_close(got, {"d_x": through @ w.T, "d_w": x.T @ through})
        for threads in "1", "3":
            self.environment["OMP_NUM_THREADS"] = threads
            self.assertEqual(self.results(*words)["d_w"].tobytes(), got["d_w"].tobytes())


if __name__ == "__main__":
    unittest.main()
