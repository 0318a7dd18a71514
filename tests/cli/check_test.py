"""`firth check` and `firth bench`."""

import json
import unittest

import numpy as np
from support import ROOT, SCALE, ProgramTest, floats


class CheckTest(ProgramTest):
    def check(self, source, *words):
        self.write("k.c", source)
        return self.firth("check", "k.c", *words).stdout

    def test_made_up_inputs_are_printed_and_repeatable(self):
        output = self.check(SCALE, "-o", "first")
        self.assertRegex(output, r"scale n=\d+ a=0\.\d+\n  made up: n, a, x \(\d+,\)")
        self.assertIn("ok: firth agrees with cc -O2 -ffp-contract=off", output)
        self.assertIn("identical", self.check(SCALE, "--target", "interp", "-o", "second"))
        first, second = (np.load(self.folder / name / "y.npy") for name in ("first", "second"))
        self.assert_same(first, second)
        self.assertGreater(len(np.unique(first)), len(first) // 2)

    def test_the_example(self):
        output = self.firth("check", str(ROOT / "examples/attention.c"), "n=50", "d=19").stdout
        self.assertIn("out: float32 (50, 19)", output)
        self.assertNotIn("not finite", output)

    def test_made_up_indices_are_valid(self):
        source = """\
            static const float weight[5] = {1, 2, 3, 4, 5};
            void sparse(int n, const int *start, const int *column, const float *v, const float *x,
                        const unsigned char *kind, float *y) {
                for (int i = 0; i < n; i++)
                    for (int k = start[i]; k < start[i + 1]; k++)
                        y[i] += v[k] * x[column[k]] * weight[kind[i]];
            }"""
        self.assertIn("ok:", self.check(source, "n=40", "--target", "interp"))

    def test_made_up_matrices_can_be_factorised(self):
        source = """\
            #include <math.h>
            void cholesky(int n, double a[n][n]) {
                for (int i = 0; i < n; i++)
                    for (int j = 0; j <= i; j++) {
                        for (int k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
                        a[i][j] = i == j ? sqrt(a[i][j]) : a[i][j] / a[j][j];
                    }
            }"""
        self.check(source, "n=60", "--target", "interp", "-o", "out")
        self.assertLess(np.abs(np.load(self.folder / "out/a.npy")).max(), 2)

    def test_made_up_sizes_fit_constant_extents(self):
        source = """\
            void clear(int n, int m, float a[30][20]) {
                for (int i = 0; i < n; i++)
                    for (int j = 0; j < m; j++) a[i][j] = 0;
            }"""
        self.assertRegex(self.check(source, "--target", "interp"), r"n=2\d m=20")

    def test_a_long_regrouped_sum_passes(self):
        source = """\
            float norm(int n, const float *x) {
                float sum = 0;
                for (int i = 0; i < n; i++) sum += x[i] * x[i];
                return sum;
            }"""
        self.assertIn("ok:", self.check(source, "n=3000000"))
        self.assertIn("return: float32, identical", self.check(source, "n=1000", "--exact"))

    def test_a_difference_from_the_c_compiler_is_found(self):
        source = """\
            void f(float y[2][3]) {
                y[0][1] = 1;
            #ifdef WRONG
                y[0][1] = 2;
            #endif
            }"""
        self.write("k.c", source)
        self.environment["FIRTH_CC"] = self.script(
            "cc", 'case "$*" in *-O2*) exec cc -DWRONG "$@";; esac; exec cc "$@"'
        )
        self.assert_fails(["check", "k.c"], "k.c:1:", "1 of 6", "y[0][1] = 1, which should be 2")

    def test_a_crash_in_the_source_is_not_blamed_on_firth(self):
        self.write("k.c", "#include <stdlib.h>\nvoid f(void) { abort(); }")
        for command in ("check", "bench"):
            self.assert_fails([command, "k.c"], "built by cc -O2", "did not return")


class ExpectTest(ProgramTest):
    def words(self, x, y):
        self.write("k.c", SCALE)
        self.save("want", y=y)
        return ["check", "k.c", "a=1", *self.save(x=x), "--expect", "want", "--target", "interp"]

    def test_tolerance_follows_the_scale(self):
        for scale in (1e-20, 1, 1e20):
            x = np.float32([3, 0, -5, 4]) * np.float32(scale)
            self.firth(*self.words(x, x + np.float32(1e-6 * scale)))
            wrong = x + np.float32([0.004, 0, 0.01, 0]) * np.float32(scale)
            self.assert_fails(self.words(x, wrong), "2 of 4", "the worst is y[2]")

    def test_given_tolerances(self):
        words = self.words(np.float32([100, 1]), np.float32([101, 1]))
        self.firth(*words, "--rtol", "0.011", "--atol", "0")
        self.firth(*words, "--rtol", "0", "--atol", "1.1")
        self.assert_fails([*words, "--rtol", "0.009", "--atol", "0"], "y[0] = 100")

    def test_exact_means_every_bit(self):
        x = np.float32([np.nan, np.inf, 0, 1])
        self.firth(*self.words(x, np.float32([-np.nan, np.inf, 0, 1])), "--exact")
        for y in ([np.nan, np.inf, -0.0, 1], [np.nan, np.inf, 0, 1 + 2**-23]):
            self.firth(*self.words(x, np.float32(y)))
            self.assert_fails([*self.words(x, np.float32(y)), "--exact"], "1 of 4")

    def test_nothing_is_close_to_nan_or_infinity(self):
        for x, y in ((np.nan, 1), (1, np.nan), (1, np.inf), (np.inf, -np.inf)):
            words = self.words(np.float32([x]), np.float32([y]))
            self.assert_fails([*words, "--atol", "1e30"], "y[0]")

    def test_expected_files(self):
        self.firth(*self.words(floats(3), floats(3).astype(np.float64)))
        words = self.words(floats(3), floats(4))
        self.assert_fails(words, "want/y.npy: error: ", "(4,)", "(3,)")
        (self.folder / "want/y.npy").unlink()
        self.assert_fails(words, "want: error: ", "y.npy")
        self.assert_fails(["check", "k.c", "a=1", "n=3", "--expect", "want"], "x is missing")


class BenchTest(ProgramTest):
    def test_report(self):
        self.write("k.c", SCALE)
        output = self.firth("bench", "k.c", "n=100").stdout
        self.assertRegex(output, r"ok: .*\nfirth .*\ncc -O3 -march=native .*\nspeed-up: [\d.]+x\n")

    def test_json_stays_clean_and_inputs_are_restored(self):
        self.write(
            "k.c",
            """\
            #include <stdio.h>
            #include <stdlib.h>
            void once(int n, float x[n]) {
                puts("noise");
                if (x[0] != 1) abort();
                for (int i = 0; i < n; i++) x[i] += 1;
            }""",
        )
        report = json.loads(self.firth("bench", "k.c", "n=50", "x=1", "--json").stdout)
        self.assertEqual((report["entry"], report["sizes"]), ("once", {"n": 50}))
        self.assertGreaterEqual(report["firth"]["runs"], 3)
        ratio = report["cc"]["median_seconds"] / report["firth"]["median_seconds"]
        self.assertAlmostEqual(report["speedup"] / ratio, 1, places=3)

    def test_a_wrong_result_is_not_timed(self):
        self.write("k.c", SCALE)
        self.save("want", y=np.float32([5]))
        done = self.firth("bench", "k.c", "n=1", "a=2", "x=2", "--expect", "want", status=1)
        self.assertNotIn("speed-up", done.stdout)


if __name__ == "__main__":
    unittest.main()
