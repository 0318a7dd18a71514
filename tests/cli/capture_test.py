"""--capture: a program saves one call's inputs, and the commands replay it."""

import json
import shlex
import unittest

import numpy as np
from support import FIRTH, ProgramTest

# Each array is exactly as long as its call needs, so AddressSanitizer sees any read beyond that.
HEAD = """\
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static double *ramp(int n, double from) {
    double *x = malloc(n * sizeof *x);
    for (int i = 0; i < n; i++) x[i] = from + i;
    return x;
}
static void show(int n, const double *x) {
    for (int i = 0; i < n; i++) printf("%.17g ", x[i]);
}
"""

SPARSE = """\
typedef struct { int rows; int *start, *column; double *value; } matrix;
typedef struct { double weight; int tag; double pair[2]; } note;
double scale = 1;
extern int verbose;
void tick(int timer);
static int apply(const char *label, const matrix *a, const double *x, double *y, const double *bias,
                 const matrix *spare, const note *notes) {
    clock_t begun = clock();
    tick(1);
    for (int i = 0; i < a->rows; i++) {
        double sum = bias ? bias[i] : notes[i].weight + notes[i].pair[1];
        for (int k = a->start[i]; k < a->start[i + 1]; k++) sum += a->value[k] * x[a->column[k]];
        y[i] += scale * sum;
    }
    if (verbose) fprintf(stderr, "%s: %g in %ld\\n", label, x[7], (long)(clock() - begun));
    return spare ? spare->rows : -1;
}
int main(void) {
    int start[] = {0, 2, 2, 3}, column[] = {5, 2, 4};
    note notes[] = {{1, 0, {9, 2}}, {3, 0, {9, 4}}, {5, 0, {9, 6}}};
    matrix a = {3, start, column, ramp(3, 1)};
    double *x = ramp(8, 10), *y = ramp(3, 100);
    for (int call = 0; call < 2; call++, scale++) apply("pass", &a, x, y, NULL, NULL, notes);
    show(3, y);
    free(a.value), free(x), free(y);
}
"""
ELSEWHERE = "int verbose = 1;\nvoid tick(int timer) { (void)timer; }\n"

OVERLAP = """\
void drift(int n, const double *x, double *y, const double *same, const double *end) {
    for (int i = 0; i < n; i++) y[i] = x[i - 1] + 2 * x[i];
    if (same == y) y[0] = -1;
    for (const double *p = x; p < end; p++) y[n - 1] += 1;
}
int main(void) {
    double *all = ramp(8, 1);
    drift(6, all + 1, all + 2, all + 2, all + 4);
    show(6, all + 2);
    free(all);
}
"""

WALK = """\
double walk(int *next, int *copy, double *cost, double *spare, int sweeps) {
    int seen[4] = {0};
    double total = 0;
    copy[1] = 3;
    for (int at = 0; !seen[at]; at = next[at]) seen[at] = 1, total += cost[2 * at];
    while (sweeps--) {
        double *held = cost;
        cost = spare, spare = held;
        total += cost[sweeps];
    }
    return total;
}
int main(void) {
    int next[] = {1, 1000000, 1000000, 0};
    double *cost = ramp(7, 1), *spare = ramp(2, 50), total = walk(next, next, cost, spare, 2);
    show(1, &total);
    free(cost), free(spare);
}
"""

ROWS = """\
static void smooth(int n, int m, double grid[n][m], int row) {
    for (int j = 1; j < m; j++) grid[row][j] += grid[row][j - 1];
}
int main(void) {
    double (*grid)[4] = (void *)ramp(32, 0);
#pragma omp parallel for num_threads(4)
    for (int row = 0; row < 8; row++) smooth(8, 4, grid, row);
    show(32, grid[0]);
    free(grid);
}
"""


class CaptureTest(ProgramTest):
    def compile(self, *words):
        flags = ["-O1", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-fsanitize=address"]
        self.finish(self.start("cc", *flags, *words, "-o", "program", "-lm"))

    def build(self, source, function, *options, others=()):
        self.write("k.c", HEAD + source)
        self.firth("build", "k.c", "-o", "out.c", "--capture", function, *options)
        self.compile("out.c", *others)

    def run_program(self, **variables):
        """The numbers that it prints, and what it says."""
        words = [f"FIRTH_CAPTURE_{name}={value}" for name, value in variables.items()]
        done = self.finish(self.start("env", *words, "./program"))
        return np.array(done.stdout.split(), float), done.stderr

    def saved(self, folder):
        return {path.stem: np.load(path) for path in (self.folder / folder).glob("*.npy")}

    def replay_words(self, said):
        return shlex.split(said.partition("firth bench ")[2].splitlines()[0])

    def test_a_later_call_is_saved_as_it_was_before_it_ran(self):
        self.write("other.c", ELSEWHERE)
        where = "it's here/second"
        self.build(SPARSE, "apply", "--capture-call=2", "--capture-to", where, others=["other.c"])
        printed, said = self.run_program()
        row = np.array([3 + 1 * 15 + 2 * 12, 7, 11 + 3 * 14.0])
        self.assert_same(printed, np.arange(100, 103) + 3 * row)

        saved = self.saved(where)
        self.assert_same(saved["y"], np.arange(100, 103) + row)
        self.assert_same(saved["x"], [0, 0, 12, 13, 14, 15, 16, 17.0])
        self.assert_same(saved["a.start"], np.int32([0, 2, 2, 3]))
        self.assert_same(saved["notes.pair"], [[0, 2], [9, 4], [9, 6.0]])
        self.assert_same(saved["scale"], 2.0)
        self.assertEqual(saved["label"].tobytes(), b"pass\0")
        layout = json.loads((self.folder / where / "capture.json").read_text())
        null = ["bias", "spare.rows", "spare.start", "spare.column", "spare.value"]
        self.assertEqual(layout["pointers"], {name: {"null": 1} for name in null})

        self.assertIn("the sources that define tick", said)
        self.write("tick.c", ELSEWHERE.splitlines()[1] + "\n")
        replayed = self.results(*self.replay_words(said), "tick.c")
        self.assert_same(replayed["y"], printed)
        self.assertEqual(replayed["return"], -1)

    def test_pointers_into_one_array_stay_so(self):
        self.build(OVERLAP, "drift")
        printed, said = self.run_program()
        words = self.replay_words(said)
        self.assert_same(self.results(*words)["y"], printed)
        self.assertIn("agrees with cc", self.firth("check", *words).stdout)
        self.assert_fails(["run", *words, "--target", "interp"], "the interpreter cannot repeat")

        layout = self.folder / "drift.capture/capture.json"
        for text, phrase in (
            ("{", "capture.json:1:1: error"),
            ('{"format": 2, "pointers": {}}', "needs a newer Firth"),
            ('{"pointers": {}}', "states no format version"),
            ('{"format": 1, "pointers": {"x": {"after": 1}}}', "entry of x is not understood"),
            ('{"format": 1, "pointers": {"x": {"before": 99}}}', "entry of x does not fit"),
            ('{"format": 1, "pointers": {"n": {"block": 1}}}', "entry of n does not fit"),
        ):
            layout.write_text(text)
            self.assert_fails(["run", *words], phrase)

    def test_places_may_depend_on_what_the_call_stores(self):
        self.build(WALK, "walk")
        printed, said = self.run_program()
        self.assert_same(printed, [1 + 3 + 7 + 51 + 1.0])
        saved = self.saved("walk.capture")
        self.assert_same(saved["next"], np.int32([1, 1000000, 1000000, 0]))
        self.assert_same(saved["spare"], [0, 51.0])
        self.assertEqual(self.results(*self.replay_words(said))["return"], printed[0])

    def test_threads_give_one_whole_capture_and_nothing_is_replaced(self):
        self.build(ROWS, "smooth")
        before = np.arange(32.0).reshape(8, 4)
        for folder in ("smooth.capture", "smooth.capture.2"):
            printed, said = self.run_program(CALL=3)
            self.assert_same(printed, before.cumsum(1).ravel())
            self.assertEqual(said.count("captured call 3"), 1)
            saved = self.saved(folder)
            is_touched = np.arange(8)[:, None] == saved["row"]
            self.assert_same(saved["grid"], before * is_touched)

        for variables, phrase in (
            ({"CALL": 9}, "it was called 8 times"),
            ({"CALL": "two"}, "FIRTH_CAPTURE_CALL takes a whole number"),
            ({"TO": "k.c/inside"}, "cannot write k.c/inside"),
        ):
            printed, said = self.run_program(**variables)
            self.assert_same(printed, before.cumsum(1).ravel())
            self.assertIn(phrase, said)
        # Room for the scalars' files, and not for the grid's.
        full = "trap '' XFSZ; exec prlimit --fsize=300 ./program"
        self.assertIn("File too large", self.finish(self.start("sh", "-c", full)).stderr)
        folders = sorted(path.name for path in self.folder.iterdir() if path.is_dir())
        self.assertEqual(folders, ["smooth.capture", "smooth.capture.2"])

    def test_a_team_that_shares_the_loops_is_captured_whole(self):
        source = """\
        void twice(int n, double *x) {
        #pragma omp for
            for (int i = 0; i < n; i++) x[i] *= 2;
        }
        int main(void) {
            double *x = ramp(64, 0);
        #pragma omp parallel num_threads(4)
            twice(64, x);
            show(64, x), free(x);
        }
        """
        self.build(source, "twice")
        self.assert_same(self.run_program()[0], 2 * np.arange(64.0))
        self.assert_same(self.saved("twice.capture")["x"], np.arange(64.0))

    def test_an_overlap_that_cannot_be_replayed_is_not_saved(self):
        source = """\
        double table[4];
        void spread(double *y) { for (int i = 1; i < 4; i++) y[i] = table[i - 1] + 1; }
        int main(void) { free(ramp(1, 0)), spread(table), show(4, table); }
        """
        self.build(source, "spread")
        printed, said = self.run_program()
        self.assert_same(printed, [0, 1, 2, 3.0])
        self.assertIn("not captured: y overlaps table", said)
        self.assertFalse((self.folder / "spread.capture").exists())

    def test_the_compiler_driver_captures_too(self):
        self.write("k.c", HEAD + OVERLAP)
        self.environment["FIRTH_FLAGS"] = "--capture drift"
        self.finish(self.start(FIRTH, "cc", "-O2", "k.c", "-o", "program"))
        printed, said = self.run_program()
        self.assert_same(self.results(*self.replay_words(said))["y"], printed)

    def test_what_cannot_be_captured_is_refused(self):
        for body, phrase in (
            ("void f(float *x) { use(x); }", "`use` is given a pointer into `x`"),
            ("void f(float *x) { x[pick()] = 0; }", "depend on `pick`"),
            ("void f(float *x) { static int at; x[at++] = 0; }", "the static `at`"),
            ("void f(void (*g)(void)) { g(); }", "`f` cannot be captured"),
            ("void f(int n, float *x) { if (n) f(n - 1, x); }", "is recursive"),
            ("void h(float *x) { *x = 0; }", "there is no function 'f'"),
        ):
            self.write("k.c", f"void use(float *); int pick(void);\n{body}\n")
            self.assert_fails(["build", "k.c", "-o", "out.c", "--capture", "f"], "k.c", phrase)
        self.assertFalse((self.folder / "out.c").exists())
        for words, phrase in (
            (["--capture-call", "2"], "name the function"),
            (["--capture", "f", "--capture-call", "0"], "1 or more"),
            (["--capture", "f", "--small"], "does not go with --small"),
        ):
            self.assert_fails(["build", "k.c", "-o", "out.c", *words], phrase, status=2)


if __name__ == "__main__":
    unittest.main()
