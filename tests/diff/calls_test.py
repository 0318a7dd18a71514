"""What C calls under a derivative: the user's own rules, stopped gradients and models."""

import unittest

import numpy as np
from support import DENSE, INTERP, B, W, dense_vjp, reals, singles

from driver import DriverTest

# The root of y^3 + y = b by bisection, whose own derivative would be 0.
ROOTS = """\
#include <math.h>
void roots(int n, const double *b, double *y) {
    for (int i = 0; i < n; i++) {
        double low = -9, high = 9;
        for (int k = 0; k < 60; k++) {
            y[i] = (low + high) / 2;
            if (y[i] * y[i] * y[i] + y[i] < b[i]) low = y[i]; else high = y[i];
        }
    }
}
void roots_vjp(int n, const double *b, double *y, const double *d_y, double *d_b) {
    roots(n, b, y);
    for (int i = 0; i < n; i++) d_b[i] = d_y[i] / (3 * y[i] * y[i] + 1);
}
void roots_jvp(int n, const double *b, double *y, const double *d_b, double *d_y) {
    roots_vjp(n, b, y, d_b, d_y);
}
double j0(double), j1(double);
double j0_vjp(double x, double d_return, double *d_x) { return *d_x = -d_return * j1(x), j0(x); }
double j0_jvp(double x, double d_x, double *d_return) { return j0_vjp(x, d_x, d_return); }

double f(int n, int rows, const double *x) {
    double y[n], s = 0;
    for (int r = 0; r < rows; r++) {
        roots(n, x + r * n, y);
        for (int i = 0; i < n; i++) s = j0(s + y[i]) * x[r * n + i];
    }
    return s;
}
"""

CALLER = """\
#include <stdint.h>
int net(int64_t batch, const float *x, float *y, float *h);
float f(int n, int rounds, const float *x) {
    float s = 0, y[n][3], h[n][3];
    for (int r = 0; r < rounds; r++) {
        if (net(n, x + r * n * 4, &y[0][0], &h[0][0]) != 0) return -1;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < 3; j++) s += y[i][j] + 2 * h[i][j];
    }
    return s;
}
"""


class Rules(DriverTest):
    def test_rules_in_loops(self):
        self.write("f.c", ROOTS)
        self.drive(
            ["f.c", "--vjp", "x"],
            """
            double *x = reals(6), *d_x = reals(6);
            NEAR(f_vjp(3, 2, x, 1, d_x), f(3, 2, x));
            GRADIENT(d_x, f(3, 2, x), x, 6);""",
        )
        self.drive(
            ["f.c", "--jvp", "x"],
            """
            double *x = reals(6), d_x[6] = {[1] = 1}, d_return;
            f_jvp(3, 2, x, d_x, &d_return);
            GRADIENT(&d_return, f(3, 2, x), x + 1, 1);""",
        )

    def test_a_library_function_that_works_in_place(self):
        self.write(
            "f.c",
            """
            void scale(int, double, double *);
            void scale_vjp(int n, double k, double u[n], double *d_u, double *d_k);
            double f(int n, double k, const double *x) {
                double u[n], s = 0;
                for (int i = 0; i < n; i++) u[i] = x[i];
                for (int t = 0; t < n; t++) scale(n - t, k, u + t);
                for (int i = 0; i < n; i++) s += u[i];
                return s;
            }""",
        )
        self.drive(
            ["f.c", "--vjp", "x,k"],
            """
            double k = 0.9, d_k, *x = reals(3), *d_x = reals(3);
            f_vjp(3, k, x, 1, d_x, &d_k);
            GRADIENT(d_x, f(3, k, x), x, 3);
            GRADIENT(&d_k, f(3, k, x), &k, 1);""",
            """void scale(int n, double k, double *u) { while (n--) u[n] *= k * u[n]; }
            void scale_vjp(int n, double k, double *u, double *d_u, double *d_k) {
                *d_k = 0;
                for (int i = 0; i < n; i++) *d_k += d_u[i] * u[i] * u[i], d_u[i] *= 2 * k * u[i];
            }""",
        )

    def test_errors(self):
        g = "void g(int n, const double *x, double *y);\n"
        f = "void f(int n, const double *x, double *y) { g(n, x, y); }\n"
        expected = "void g_vjp(int n, const double *x, double *y, const double *d_y, double *d_x)"
        for rest, phrases in {
            "const double *x, double *y, const double *d_y, double d_x": ("`d_x`", expected),
            "const double *x, double *y, const double *d_y, double *dx": ("parameter 5", expected),
            "const float *x, double *y, const double *d_y, double *d_x": ("f.c:2:6", "parameter 2"),
            "const double *x, double *y, const double *d_y, double *d_x": ("f.c:3:", "--extent"),
            "const double x[n], double y[n], const double *d_y": ("f.c:3:", "d_x"),
            "const double x[n], double y[n], double *d_x": ("f.c:3:", "d_y"),
        }.items():
            self.write("f.c", f"{g}void g_vjp(int n, {rest});\n{f}")
            self.assert_refused(["f.c", "--vjp", "x"], *phrases)

    def test_a_rule_cannot_hide_a_global(self):
        self.write(
            "f.c",
            """
            double k;
            double g(double x) { return k * x; }
            double g_vjp(double x, double d_return, double *d_x);
            double f(double x) { return k + g(x); }""",
        )
        self.assert_refused(["f.c", "--vjp", "k"], "f.c:3:8", "the global `k`")

    def test_stopping_a_gradient(self):
        self.write(
            "f.c",
            """
            static double firth_stop_gradient(double x) { return x; }
            static double half_square(double x) { return x * firth_stop_gradient(x); }
            double f(int n, const double *x) {
                double s = 0;
                for (int i = 0; i < n; i++) s += half_square(x[i]) + firth_stop_gradient(s);
                return s;
            }""",
        )
        x = reals(5)
        got = self.results("f.c", *self.save(x=x), "--vjp", "x", *INTERP)
        self.assert_close(got["return"], np.sum(x * x * 2.0 ** np.arange(4, -1, -1)))
        self.assert_close(got["d_x"], x)


class Models(DriverTest):
    def test_gradients_cross_a_call_in_a_loop(self):
        self.write("f.c", CALLER)
        self.put("net.onnx", DENSE)
        x = singles(6, 4)
        words = "f.c", "net.onnx", *self.save(x=x), "n=3", "rounds=2", *INTERP
        expected = dense_vjp(x, d_h=2)
        got = self.results(*words, "--vjp", "x,net.weights")
        self.assert_close(got["d_x"], expected["d_x"])
        self.assert_close(got["d_net.weights"], np.append(expected["d_W"], expected["d_b"]))
        self.assert_close(got["return"], np.sum(np.tanh(x @ W + B) + 2 * (x @ W + B)))
        self.assert_close(self.results(*words, "--vjp", "net.b")["d_net.b"], expected["d_b"])


if __name__ == "__main__":
    unittest.main()
