"""firth check on derivatives: what it passes, what it fails, and what it says it left out."""

import re
import unittest

import numpy as np
from support import (
    DENSE,
    INTERP,
    PAIRS,
    PAIRS_C,
    SQUARE,
    WAVES,
    DerivativeTest,
    model,
    reals,
    singles,
    waves_vjp,
)

PASSED = "ok: the derivatives pass their checks"

# The rule is off by FACTOR where x is beyond 2.
RULED = """\
REAL cube(REAL x) { return x * x * x; }
REAL cube_vjp(REAL x, REAL d_return, REAL *d_x) {
    *d_x = d_return * 3 * x * x * (x > 2 ? FACTOR : 1);
    return cube(x);
}
REAL total(int n, const REAL x[n]) {
    REAL sum = 0;
    for (int i = 0; i < n; i++) sum += cube(x[i]);
    return sum;
}
"""


class CheckTest(DerivativeTest):
    def check(self, *words):
        return self.firth("check", *words).stdout

    def check_map(self, formula, x, mode="--vjp", declarations=""):
        """Checks y[i] = formula, where v is x[i]."""
        kind = "float" if x.dtype == np.float32 else "double"
        self.write(
            "map.c",
            f"#include <math.h>\n{declarations}\n"
            f"void map(int n, const {kind} x[n], {kind} y[n]) {{\n"
            f"    for (int i = 0; i < n; i++) {{ {kind} v = x[i]; y[i] = {formula}; }}\n}}\n",
        )
        return self.check("map.c", *self.save(x=x), mode, "x", *INTERP)

    def test_every_mode_on_a_function(self):
        self.write("waves.c", WAVES)
        for modes in ("--vjp x,a", "--jvp x,a", "--vjp x,a --jvp x"):
            output = self.check("waves.c", "n=70", *modes.split(), *INTERP)
            self.assertIn("for x, by 24 of 70 elements and 3 random directions: within", output)
            self.assertIn("the dot-product identity: within tolerance", output)
            self.assertIn(PASSED, output)

    def test_compiled_float_code_that_works_in_place(self):
        self.write("square.c", SQUARE)
        output = self.check("square.c", "--vjp", "u,k")
        self.assertIn("ok: firth agrees with cc", output)
        self.assertIn(PASSED, output)

    def test_a_model_and_a_network(self):
        self.put("net.onnx", DENSE)
        for modes in ("--vjp x,weights", "--jvp W", "--jacobian x", "--vjp W --jvp W,b W=0.25"):
            self.assertIn(PASSED, self.check("net.onnx", *modes.split(), *INTERP))
        self.write("net.mlir", PAIRS)
        self.write("ops.c", PAIRS_C)
        self.assertIn(PASSED, self.check("net.mlir", "ops.c", "--vjp", "x,gain", *INTERP))

    def test_differences_are_taken_in_double(self):
        """In float, no step could see a slope of 1 beside a value of a million."""
        output = self.check_map("1e6f + v", singles(5))
        self.assertIn("every element: within tolerance", output)

    def test_a_gradient_that_is_all_rounding(self):
        nodes = [("Add", "x shift", "s"), ("Softmax", "s", "y")]
        self.put("net.onnx", model(nodes, {"x": [9]}, {"y": [9]}, {"shift": np.float32(0.3)}))
        self.assertNotIn("WRONG", self.check("net.onnx", "--vjp", "shift", *INTERP))

    def test_a_kink_that_rounding_moves_onto_the_point(self):
        """In float 0.1f * 10 is 1, and in double a little more."""
        output = self.check_map("v * 10 > 1 ? v * 10 - 1 : 0", np.float32([0.1, 2]))
        self.assertRegex(output, r"1 at a kink, such as d_x\[0\] = 0,")

    def test_kinks(self):
        x = np.array([0, 1e-7, 1, -2.0])
        for formula, mode in (("fabs(v)", "--vjp"), ("v > 0 ? v : 0", "--jvp")):
            output = self.check_map(formula, x, mode)
            self.assertRegex(output, r"\n  1 at a kink, such as .*x\[0\] = ")
            self.assertIn(PASSED, output)

    def test_smooth_operators_that_are_lowered_to_pieces(self):
        self.put("soft.onnx", model([("Softplus", "x", "y")], {"x": [1]}, {"y": [1]}))
        self.assertIn(PASSED, self.check("soft.onnx", "x=0", "--vjp", "x", *INTERP))
        ports = {"x": [1, 1, 3, 3], "grid": [1, 1, 1, 2]}, {"y": [1, 1, 1, 1]}
        self.put("sample.onnx", model([("GridSample", "x grid", "y")], *ports))
        ramp = 5 + np.arange(9, dtype=np.float32).reshape(1, 1, 3, 3)
        got = self.results("sample.onnx", *self.save(x=ramp), "grid=0", "--vjp", "grid", *INTERP)
        self.assert_close(got["d_grid"].ravel(), [1.5, 4.5])

    def test_ties(self):
        """Each window takes its first element, which is neither side's slope of the sum."""
        self.write(
            "pool.c",
            """\
            double pool(const double x[3]) {
                double left = x[0] >= x[1] ? x[0] : x[1], right = x[1] >= x[2] ? x[1] : x[2];
                return 2 * right - left;
            }
            """,
        )
        output = self.check("pool.c", "x=1", "--vjp", "x", *INTERP)
        self.assertRegex(output, r"1 not compared where kinks may meet.*d_x\[1\].*right at a point")

    def test_a_rule_that_is_wrong_on_a_kink_and_beside_it(self):
        self.write(
            "steep.c",
            """\
            double ramp(double x) { return x > 0 ? x : 0; }
            double ramp_vjp(double x, double d_return, double *d_x) {
                *d_x = 2 * d_return;
                return ramp(x);
            }
            double f(double x) { return ramp(x); }
            """,
        )
        self.assert_fails(["check", "steep.c", "--entry", "f", "x=0", "--vjp", "x"], "close by")

    def test_a_branch_that_loses_the_derivative_at_a_point(self):
        with self.assertRaisesRegex(AssertionError, r"d_x\[1\] = 0, which should be"):
            self.check_map("v == 1 ? 1 : v", np.array([0.5, 1]))

    def test_jumps_and_values_that_are_not_finite(self):
        output = self.check_map("floor(v) + v", np.array([0.5, 1]))
        self.assertRegex(output, r"1 not compared at a jump.*d_x\[1\]")
        output = self.check_map("sqrt(v)", np.array([4, 0, -1.0]))
        self.assertRegex(output, r"1 not compared where the function fails or is not fin.*d_x\[1\]")
        self.assertIn("values that are not finite, 1 in all: skipped", output)
        self.assertIn("the derivatives could not be checked", self.check_map("log(v)", -np.ones(1)))

    def test_a_stopped_gradient(self):
        declaration = "static double firth_stop_gradient(double x) { return x; }"
        output = self.check_map("v * firth_stop_gradient(v)", reals(3), declarations=declaration)
        self.assertIn(
            "not compared, since it differs and the gradient is stopped at map.c:4", output
        )
        self.assertIn("pass 1 of their 2 checks", output)

    def test_a_wrong_rule_is_found_in_one_element_of_many(self):
        self.write("ruled.c", RULED)
        x = np.linspace(1, 2, 500)
        words = ["check", "ruled.c", "-DREAL=double", "-DFACTOR=0.99", "--vjp", "x"]
        x[7] = -3  # the largest element of the gradient is always tried
        output = self.firth(*words, *self.save(x=x)).stdout
        self.assertIn("the dot-product identity: skipped", output)
        x[123] = 2.5
        errors = self.firth(*words, *self.save(x=x), status=1).stderr
        self.assertIn("ruled.c:6:", errors)
        self.assertEqual(re.search(r"the worst is (\S+) =", errors)[1], "d_x[123]")

    def test_a_call_that_cannot_be_promoted(self):
        self.write("ruled.c", RULED)
        words = ["check", "ruled.c", "-DREAL=float", "-DFACTOR=0.8", "--vjp", "x"]
        output = self.firth(*words, *self.save(x=singles(4))).stdout
        self.assertIn("finite differences are taken in float, since cube", output)
        self.assertIn("every element: within tolerance", output)
        self.assert_fails([*words, *self.save(x=np.float32([1, 3]))], "d_x[1]")

    def test_expected_files(self):
        self.write("waves.c", WAVES)
        x = reals(6)
        words = ["check", "waves.c", "a=2", *self.save(x=x), "--vjp", "x", *INTERP, "--expect", "e"]
        d_x = waves_vjp(2, x)["d_x"]
        self.save("e", d_x=d_x)
        self.assertIn("agrees with e", self.firth(*words).stdout)
        self.save("e", d_x=d_x * [1, 1, 1, 1, 1.001, 1])
        self.assert_fails(words, "the worst is d_x[4]")


if __name__ == "__main__":
    unittest.main()
