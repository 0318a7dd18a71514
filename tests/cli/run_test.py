"""`firth run`: choosing the function, binding its inputs, and its results."""

import unittest

import numpy as np
from support import SCALE, ProgramTest, floats

PRODUCT = """\
void product(int n, int m, int p, const float *a, const float *b, float *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            c[i * m + j] = 0;
            for (int k = 0; k < p; k++) c[i * m + j] += a[i * p + k] * b[k * m + j];
        }
}
"""
ADD = """\
void add(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] += x[i];
}
"""
GATHER = """\
void gather(int n, const int *index, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = x[index[i]];
}
"""


class RunTest(ProgramTest):
    def run_source(self, source, *words, **arrays):
        self.write("k.c", source)
        return self.results("k.c", *words, *self.save(**arrays))

    def interpret(self, source, *words, **arrays):
        return self.run_source(source, "--target", "interp", *words, **arrays)

    def assert_refused(self, source, words, arrays, *phrases):
        self.write("k.c", source)
        self.assert_fails(["run", "k.c", *words.split(), *self.save(**arrays)], *phrases)


class ResultsTest(RunTest):
    def test_only_what_is_written_is_a_result(self):
        for target in ("cpu", "interp"):
            results = self.run_source(SCALE, "a=3", "--target", target, x=floats(37))
            self.assertEqual(list(results), ["y"])
            self.assert_same(results["y"], 3 * floats(37))

    def test_summary(self):
        self.write("k.c", SCALE)
        output = self.firth("run", "k.c", "a=0.1", *self.save(x=np.ones(8, np.float32))).stdout
        self.assertIn("scale n=8 a=0.1\n  from shapes: n\n", output)
        self.assertIn("y: float32 (8,) = [0.1, 0.1, ", output)
        self.assertIn("min 0.1, mean 0.1, max 0.1", output)

    def test_returned_value_globals_and_fields(self):
        source = """\
            struct mesh { int nx; float *u; };
            float gain = 2, unused, table[3] = {1, 2, 3};
            long calls = 40;
            double step(struct mesh *m) {
                double sum = 0;
                for (int i = 0; i < m->nx; i++) sum += m->u[i] *= gain * table[2];
                calls++;
                return sum;
            }"""
        u = floats(9)
        self.save(u=u)
        for words, gain in (([], 2), (["gain=5", "--target", "interp"], 5)):
            results = self.run_source(source, "m.u=u.npy", *words)
            self.assertEqual(set(results), {"m.u", "calls", "return"})
            self.assert_same(results["m.u"], 3 * gain * u)
            self.assert_same(results["calls"], np.int64(41))
            self.assert_same(results["return"], np.float64(3 * gain * u.sum()))
        self.assertEqual(list(self.results("k.c", "m.u=u.npy", "--only", "return")), ["return"])
        self.assert_fails(["run", "k.c", "m.u=u.npy", "--only", "calls,v"], "nothing named 'v'")

    def test_a_folder_of_inputs(self):
        self.save("in", x=floats(4), a=2.0, other=floats(2))
        self.assert_same(self.interpret(SCALE, "--inputs", "in")["y"], 2 * floats(4))
        self.assert_same(self.interpret(SCALE, "--inputs", "in/", "a=3")["y"], 3 * floats(4))
        self.assert_fails(["run", "k.c", "--inputs", "absent"], "absent: error: ")

    def test_a_list_of_numbers_is_an_array(self):
        copy = "void copy(int n, const {0} x[n], {0} y[n]) {{ while (n--) y[n] = x[n]; }}".format
        for name, x in ("double", [0.1, -3e300, 2]), ("long", [2**63 - 1, -1]):
            results = self.interpret(copy(name), "x=" + ",".join(map(repr, x)))
            self.assert_same(results["y"], x)
        self.assert_refused(copy("int"), "x=1,2.5", {}, "x is int32, which cannot hold 2.5")
        self.assert_refused(copy("int"), "x=1,,2", {}, "'1,,2'", "lacks a number")

    def test_the_one_result_goes_to_a_file(self):
        source = """\
            float copy(int n, const float x[n][3], float y[n][3]) {
                for (int i = 0; i < n; i++) for (int j = 0; j < 3; j++) y[i][j] = x[i][j];
                return 0.1f;
            }"""
        x = np.random.default_rng(0).normal(size=(2000, 3)).astype(np.float32)
        self.assert_refused(source, "--target interp -o y.csv", {"x": x}, "are y, return", "--only")
        run = "run", "k.c", "x=x.npy", "--target", "interp", "--only"
        for result, file in ("y", "y.csv"), ("y", "y.npy"), ("return", "return.csv"):
            self.firth(*run, result, "-o", file)
        self.assert_same(np.loadtxt(self.folder / "y.csv", np.float32, delimiter=","), x)
        self.assert_same(np.load(self.folder / "y.npy"), x)
        self.assertEqual((self.folder / "return.csv").read_text(), "0.1\n")
        self.assert_fails(["run", "k.c", "x=y.csv:1..3", "-o", "./y.csv"], "overwrite an input")

    def test_an_output_is_what_its_name_promises(self):
        self.write("k.c", "void f(float x[2][2]) { x[0][0] = 0.5f; }")
        run = "run", "k.c", "--target=interp", *self.save(x=np.float32([[1, 2], [3, 4]])), "-o"
        self.assertEqual(self.firth(*run, "-").stdout, "0.5,2\n3,4\n")
        for name, contents in {
            "y.tsv": b"0.5\t2\n3\t4\n",
            "y.txt": b"0.5 2\n3 4\n",
            "y.bin": np.float32([0.5, 2, 3, 4]).tobytes(),
        }.items():
            self.firth(*run, name)
            self.assertEqual((self.folder / name).read_bytes(), contents)
        self.assert_fails([*run, "y.npz"], "not written as .npz", ".npy")
        self.assert_fails(["run", "k.c", "x=[1,2,3,4]"], "without brackets")

    def test_a_number_fills_an_array(self):
        self.assert_same(self.interpret(ADD, "y=1.5", x=floats(4))["y"], floats(4) + 1.5)

    def test_an_output_folder_that_cannot_be_made(self):
        self.write("taken", "text")
        self.assert_refused(SCALE, "a=1 -o taken", {"x": floats(2)}, "taken: error: ")

    def test_a_function_that_is_not_understood_whole(self):
        self.write(
            "k.c",
            """\
            #include <stdio.h>
            void report(int n, const float x[n], float y[n]) {
                for (int i = 0; i < n; i++) y[i] = -x[i];
                printf("did %d\\n", n);
            }""",
        )
        done = self.firth("run", "k.c", *self.save(x=floats(5)), "-o", "out")
        self.assertEqual(done.stdout, "did 5\n")
        self.assertIn("y is not given, and starts as zeros", done.stderr)
        self.assert_same(np.load(self.folder / "out/y.npy"), -floats(5))
        self.assert_fails(["run", "k.c", "x=x.npy", "--target", "interp"], "k.c:4:", "printf")


class SizesTest(RunTest):
    def test_declared_extents_are_solved(self):
        source = """\
            int sizes(int n, int m, unsigned k, float a[n * m], float b[n + 1],
                      float c[2][2 * k - 2]) {
                return 10000 * n + 100 * m + (int)k;
            }"""
        results = self.interpret(source, a=floats(21), b=floats(8), c=floats(2, 8))
        self.assertEqual(results["return"], 70305)

    def test_flat_indices_give_sizes_and_shapes(self):
        a, b = floats(3, 5), floats(5, 4)
        self.assert_same(self.run_source(PRODUCT, a=a, b=b)["c"], a @ b)
        self.assert_same(self.run_source(PRODUCT, "p=5", a=a.ravel(), b=b.ravel())["c"], a @ b)
        self.assert_same(self.run_source(PRODUCT, a=a, b=b, c=floats(12))["c"], (a @ b).ravel())
        self.assert_refused(PRODUCT, "", {"a": a.ravel(), "b": b.ravel()}, "give n=VALUE")
        self.assert_refused(PRODUCT, "", {"a": a, "b": b.T}, "b.npy: error: ", "(4, 5)", "k.c:1:")
        self.assert_refused(PRODUCT, "n=5 p=3", {"a": a, "b": a}, "is indexed as (5, 3)")

    def test_a_stencil_keeps_its_border(self):
        source = """\
            void slope(int n, float *y, const float *x) {
                for (int i = 1; i < n - 1; i++) y[i] = x[i + 1] - x[i - 1];
            }"""
        x = floats(10)
        expected = np.pad(x[2:] - x[:-2], 1)
        self.assert_same(self.interpret(source, x=x)["y"], expected)
        self.assert_same(self.interpret(source, x=x, y=0 * x)["y"], expected)

    def test_the_loops_of_a_function_that_prints_give_sizes(self):
        source = "#include <stdio.h>\n" + PRODUCT.replace("*c) {", '*c) { puts("start");')
        a, b = floats(3, 5), floats(5, 4)
        self.assert_same(self.run_source(source, a=a, b=b)["c"], a @ b)
        self.assertIn("ok:", self.firth("check", "k.c").stdout)
        halved = source.replace("puts", "n /= 2; puts")
        self.assert_refused(halved, "", {"a": a, "b": b}, "n is missing")

    def test_empty_arrays(self):
        self.assert_same(self.run_source(SCALE, "a=1", x=floats(0))["y"], floats(0))
        self.assert_same(self.interpret(ADD, x=floats(0), y=floats(0))["y"], floats(0))

    def test_a_given_size_may_use_part_of_a_bare_pointer(self):
        x, y = floats(6), floats(4)
        self.assert_same(self.interpret(ADD, "n=2", x=x, y=y)["y"], y + np.pad(x[:2], (0, 2)))
        self.assert_refused(ADD, "", {"x": x, "y": y}, "n=6", "n=4", "x.npy", "y.npy")
        self.assert_refused(ADD, "n=5", {"x": x, "y": y}, "y.npy: error: ", "element 4", "n=5")

    def test_a_row_and_a_column_that_never_peak_together(self):
        source = """\
            void anti(int n, const float *x, float *y) {
                for (int i = 0; i < n; i++) y[i] = x[i * n + (n - 1 - i)];
            }"""
        x = floats(13)
        self.assert_same(self.interpret(source, "n=4", x=x)["y"], x[3::3])

    def test_size_option_binds_the_value(self):
        self.assert_same(
            self.run_source(SCALE, "--size", "n=3", "a=2", "x=1")["y"], [np.float32(2)] * 3
        )
        self.assert_refused(SCALE, "--size n=3 n=4", {}, "twice")
        self.assert_refused(SCALE, "--size n=3 a=1", {"x": floats(4)}, "needs the shape (3,)")

    def test_a_global_size_without_a_value_follows_the_shapes(self):
        source = """\
            int n, offset;
            void shift(const float *x, float *y) {
                for (int i = 0; i < n; i++) y[i] = x[i + offset];
            }"""
        self.assert_same(self.interpret(source, x=floats(6))["y"], floats(6))
        self.assert_same(self.interpret(source, "n=4", x=floats(6))["y"], floats(6)[:4])


class FaultsTest(RunTest):
    def test_wrong_arrays(self):
        for x, phrase in ((floats(2, 2), "1 dimension"), (np.zeros(2), "float64")):
            self.assert_refused(SCALE, "a=1", {"x": x}, "x.npy: error: ", "x (k.c:1:", phrase)
        arrays = {"x": floats(3), "y": floats(4)}
        self.assert_refused(SCALE, "a=1", arrays, "y.npy: error: ", "(3,) when n=3 (from x.npy)")

    def test_wrong_scalars(self):
        for words, phrase in {
            "a=1 n=1.5": "cannot hold 1.5",
            "a=1 n=3000000000": "cannot hold",
            "a=1e60 n=1": "cannot hold",
            "a=1,5 n=1": "neither a number nor a file",
            "a= n=1": "neither a number nor a file",
            "a=1 n=-1": "impossible",
            "a=1 n=1 b=2": "it has n, a, x, y",
            "n=1": "a is missing",
        }.items():
            with self.subTest(words):
                self.assert_refused(SCALE, f"x=0 {words}", {}, "k.c:1:", phrase)
        self.assert_refused(SCALE, "", {"a": floats(2)}, "a.npy: error: ", "is a scalar")

    def test_missing_arrays(self):
        self.assert_refused(SCALE, "n=3 a=1", {}, "k.c:1:", "x is missing")
        self.assert_refused(ADD, "", {"x": floats(3)}, "y is missing")
        self.assert_refused(GATHER, "x=1", {"index": np.zeros(2, np.int32)}, "length of x")

    def test_sizes_beyond_memory(self):
        words = "a=1 b=1 n=2000000 m=2000000 p=1"
        self.assert_refused(PRODUCT, words, {}, "does not fit in memory")

    def test_an_index_outside_its_array(self):
        arrays = {"index": np.array([0, 3], np.int32), "x": floats(3)}
        self.assert_refused(GATHER, "--target interp", arrays, "k.c:2:")
        self.assertIn(
            "gather, built by firth, did not return", self.crash("index=index.npy", "x=x.npy")
        )

    def crash(self, *words):
        return self.firth("run", "k.c", *words, "-o", "out", status=1).stderr

    def test_code_that_does_not_return(self):
        for statement, phrase in (("abort()", "signal 6"), ("exit(0)", "status 0")):
            self.write("k.c", f"#include <stdlib.h>\nvoid f(float y[1]) {{ {statement}; }}")
            self.assertRegex(self.crash(), f"k.c:2:.*did not return.*{phrase}")
            self.assertFalse((self.folder / "out").exists())


class EntryTest(RunTest):
    def test_the_root_is_the_default(self):
        source = """\
            float twice(float x) { return 2 * x; }
            void inner(int n, float *y) { for (int i = 0; i < n; i++) y[i] = twice(i); }
            void outer(float y[3]) { inner(2, y); }
            int main(void) { float y[3]; outer(y); }"""
        self.assert_same(self.interpret(source)["y"], np.float32([0, 2, 0]))
        self.assertEqual(self.interpret(source, "--entry", "twice", "x=4")["return"], 8)

    def test_candidates_are_listed(self):
        self.assert_refused(SCALE + ADD, "", {}, "--entry: scale, add")
        self.assert_refused("int x;", "", {}, "no function")

    def test_names_that_the_c_library_has_too(self):
        source = """\
            __attribute__((noinline)) int step(int x) { return x + 1; }
            int optind = 7;
            void elsewhere(void);
            int advance(int x) { return step(x) + optind; }
            int main(void) { elsewhere(); }"""
        self.assertEqual(self.run_source(source, "--entry", "advance", "x=1")["return"], 9)
        self.assertIn("elsewhere", self.firth("run", "k.c", "--entry", "main", status=1).stderr)

    def test_several_sources_headers_and_macros(self):
        self.write("a b/own.h", "#define OWN 100\n")
        self.write("inc/other.h", "#define OTHER 20\n")
        self.write("a b/$(one);'.c", '#include "own.h"\nint one(void) { return OWN; }\n')
        self.write("n=2.c", "#include <other.h>\nint two(void) { return one() + OTHER + K; }\n")
        words = ["a b/$(one);'.c", "n=2.c", "-I", "inc", "-DK=3", "--entry", "two"]
        self.assertEqual(self.results(*words)["return"], 123)
        self.firth("check", *words)


if __name__ == "__main__":
    unittest.main()
