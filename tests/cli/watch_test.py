"""The table of kernels, --trace and --debug, on C functions and their derivatives."""

import json
import os
import unittest

import numpy as np
from support import SCALE, ProgramTest

NESTS = """\
void nests(int n, int m, int p, const float a[n][p], const float b[p][m], float c[n][m],
           const double *x, double *lower, const int start[n + 1], double sums[n], double y[1]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float s = 0;
            for (int k = 0; k < p; k++) s += a[i][k] * b[k][j];
            c[i][j] = s;
        }
    for (long i = 1; i < n; i++)
        for (int j = 0; j < i; j++)
            for (int k = 0; k < p; k++) lower[i * n + j] += x[i * p + k] * x[j * p + k];
    for (int i = 0; i < n; i++)
        for (int at = start[i]; at < start[i + 1]; at++) sums[i] += x[at];
    while (y[0] > 1) y[0] /= 2;
}
"""

STEPS = """\
#include <math.h>
double steps(int count, int n, double *u, double *v) {
    for (int step = 0; step < count; step++) {
        for (int i = 1; i < n - 1; i++)
            v[i] = sqrt(u[i]) - 1;
        double *old = u;
        u = v, v = old;
    }
    double last = 0;
    for (int i = 1; i < n - 1; i++) last = 0.5 * last + u[i];
    return last;
}
"""


class WatchTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment.setdefault("FIRTH_CFLAGS", "-O1")
        self.write("steps.c", STEPS)

    def steps(self, count, u):
        return ["steps.c", f"count={count}", f"n={len(u)}", *self.save(u=np.float64(u), v=u * 1.0)]


class Table(WatchTest):
    def test_counts_are_those_of_the_sizes_and_the_data(self):
        n, m, p = 37, 19, 11
        self.write("k.c", NESTS)
        start = np.int32([0, *np.cumsum(np.arange(n) % 5)])
        given = self.save(start=start, x=np.ones(n * p), lower=np.ones(n * n), y=np.array([9.0]))
        output = self.firth("bench", "k.c", f"m={m}", f"p={p}", *given, "--json").stdout
        kernels = json.loads(output)["kernels"]
        pairs, terms = n * (n - 1) // 2, int(start[-1])
        self.assertEqual(
            {k["line"]: (k["writes"], k["operations"], k["bytes"]) for k in kernels},
            {
                3: ("c", 2 * n * m * p, 4 * (n * p + p * m + n * m)),
                9: ("lower", 2 * pairs * p, 8 * (pairs + n * p)),
                12: ("sums", terms, 8 * (n + terms) + 4 * (n + 1)),
                14: ("y", None, 8),
            },
        )
        self.assertEqual(kernels, sorted(kernels, key=lambda k: -k["seconds"]))
        self.assertLessEqual(sum(k["share"] for k in kernels), 1.001)

    def test_calls_in_a_loop_are_summed(self):
        output = self.firth("bench", *self.steps(3, np.full(100, 1e6))).stdout
        self.assertRegex(output, r"time +share +calls +GFLOP/s +bytes +GB/s +kernel\n")
        self.assertRegex(output, r"% +3 +[\d.]+ +4\.7 kB +[\d.]+  steps\.c:4:9 -> v\n")
        self.assertRegex(output, r"% +1 +[\d.]+ +784 B +[\d.]+  steps\.c:10:5\n")

    def test_a_derivative_has_its_adjoints(self):
        self.write("scale.c", SCALE)
        output = self.firth("bench", "scale.c", "n=500", "--vjp", "x", "--json").stdout
        work = {k["writes"]: k["operations"] for k in json.loads(output)["kernels"]}
        self.assertEqual(work["y"], 500)
        self.assertGreaterEqual(work["d_x"], 500)

    def test_the_interpreter_has_no_kernels(self):
        words = *self.steps(1, np.ones(4)), "--target", "interp"
        self.assertEqual(json.loads(self.firth("bench", *words, "--json").stdout)["kernels"], [])
        for option in "--debug", "--trace=t.json":
            self.assert_fails(["run", *words, option], "--target interp has none", status=2)


class Trace(WatchTest):
    def events(self, phase):
        events = json.loads((self.folder / "t.json").read_bytes())["traceEvents"]
        return [event for event in events if event["ph"] == phase]

    def test_kernels_lie_in_order_inside_their_loop(self):
        for command in "run", "check", "bench":
            self.firth(command, *self.steps(3, np.full(50, 1e6)), "--trace", "t.json")
            loop, *trips, last = sorted(self.events("X"), key=lambda event: event["ts"])
            self.assertEqual([e["args"]["line"] for e in (loop, *trips, last)], [3, 4, 4, 4, 10])
            edges = [edge for e in trips for edge in (e["ts"], e["ts"] + e["dur"])]
            edges = [loop["ts"], *edges, loop["ts"] + loop["dur"], last["ts"]]
            self.assertEqual(edges, sorted(edges))
            self.assertEqual([e["args"]["operations"] for e in trips], [2 * 48] * 3)

    def test_a_long_run_is_truncated(self):
        errors = self.firth("run", *self.steps(120_000, np.ones(3)), "--trace", "t.json").stderr
        self.assertIn("truncated after 100001 slices; 20001 more", errors)
        self.assertEqual(len(self.events("X")), 100_001)

    def test_any_file_name_stays_text(self):
        name = os.fsdecode(b'a"\\\n\xff.c')
        self.write(name, SCALE)
        self.firth("run", name, "a=2", "x=1", "n=9", "--trace", "t.json")
        (event,) = self.events("X")
        self.assertEqual(event["args"]["file"], 'a"\\\n\\xff.c')

    def test_a_trace_that_cannot_be_written_is_refused_first(self):
        words = "run", *self.steps(1, np.ones(4)), "--trace"
        self.assertEqual(self.firth(*words, "absent/t.json", status=1).stdout, "")
        self.assert_fails([*words, "steps.c"], "steps.c")
        self.assertEqual((self.folder / "steps.c").read_text(), STEPS)
        self.assert_fails([*words, "t.json", "--debug"], "one of them", status=2)


class Debug(WatchTest):
    def test_only_what_a_step_writes_is_looked_at(self):
        words = self.steps(1, np.array([np.nan, 4, 9, 25, np.nan]))
        for command in "run", "check":
            output = self.firth(command, *words, "--debug").stdout
            self.assertIn("input: u: float64 (5,), min 4, mean 12.6667, max 25, 2 NaN\n", output)
            self.assertRegex(output, r"4:9: v: float64 .*3 written, min 1, mean 2.33333, max 4\n")
            self.assertIn("steps.c:10:5: last: float64 = 5.25\n", output)

    def test_the_statement_and_the_element_are_named(self):
        words = "run", *self.steps(9, np.array([0, 1e4, 0.25, 1e4, 0])), "--debug", "-o", "out"
        done = self.firth(*words, status=1)
        self.assertRegex(done.stderr, r"^steps\.c:5:\d+: error: v\[2\] is NaN\n$")
        self.assertEqual(done.stdout.count("steps.c:4:9"), 1)
        self.assertFalse((self.folder / "out").exists())

    def test_a_scatter_that_might_change_its_own_bound(self):
        self.write(
            "k.c",
            "int n; void f(int *to, int *y) { for (int i = 0; i < n; i++) y[to[i]] = i + 4; }",
        )
        given = self.save(to=np.int32([1, 0]), y=np.int32([0, 0]))
        self.assertIn(
            "min 4, mean 4.5, max 5", self.firth("run", "k.c", "n=2", *given, "--debug").stdout
        )

    def test_an_input_is_named(self):
        words = "run", *self.steps(1, np.array([1, 1, np.nan, 1])), "--debug"
        self.assert_fails(words, "v[2] is NaN; it reads the input u, and u[2] is NaN")

    def test_a_long_loop_is_tested_to_its_end(self):
        self.write("steps.c", STEPS.replace("sqrt(u[i]) - 1", "sqrt(u[i] * u[i] - 1)"))
        done = self.firth("run", *self.steps(99, np.full(4, 30.5**0.5)), "--debug", status=1)
        self.assertEqual(done.stdout.count("written"), 10)
        self.assertEqual(done.stdout.count("only tested for NaN"), 1)
        self.assertIn("v[1] is NaN", done.stderr)

    def test_code_that_is_not_compiled(self):
        self.write("k.c", "void f(double a, double y[2]) {\n    y[1] = a / a;\n}\n")
        self.assert_fails(["run", "k.c", "a=0", "--debug"], "k.c:1:6: error: y[1] is NaN")

    def test_a_nan_that_only_the_derivative_has(self):
        source = SCALE.replace("a * x[i]", "a * sqrtf(x[i] * x[i] * a)")
        self.write("k.c", f"#include <math.h>\n{source}")
        words = "run", "k.c", "--vjp", "x", "--debug", *self.save(x=np.float32([1, 2]))
        self.assertIn("d_x: float32 (2,), min 8, mean 8, max 8", self.firth(*words, "a=4").stdout)
        self.assert_fails([*words, "a=4", "d_y=nan"], "k.c:", "is NaN")


if __name__ == "__main__":
    unittest.main()
