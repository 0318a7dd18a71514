"""C functions in networks: their types, their tables, their state, and what is refused."""

import unittest

import numpy as np
from support import FUSED, INTERPRETED, NetworkTest

BOTH = (INTERPRETED, FUSED)
HEADERS = "".join(f"#include <{h}.h>\n" for h in ("assert", "stddef", "stdint", "stdio", "string"))
X = np.arange(6, dtype=np.float32)
INDICES = np.array([2, 0, 1, 1])


def side_by_side(inputs, **results):
    """An operator without a body for each result, all of which read each input."""
    ports = ", ".join(f"%{name}: {kind}" for name, kind in inputs.items())
    names, kinds = ", ".join(f"%{name}" for name in inputs), ", ".join(inputs.values())
    lines = [f"dfg.operator @{f} inputs({ports}) outputs(%y: {y})" for f, y in results.items()]
    outputs = ", ".join(f"%{f}: {y}" for f, y in results.items())
    lines.append(f"dfg.region @top inputs({ports}) outputs({outputs}) {{")
    for f, y in results.items():
        lines.append(f"dfg.instantiate @{f} inputs({names}) outputs(%{f}) : ({kinds}) -> {y}")
    return "\n".join([*lines, "}"])


class LinkTest(NetworkTest):
    def setUp(self):
        super().setUp()
        self.environment |= {"FIRTH_VERIFY": "1", "FIRTH_CFLAGS": "-O0"}


class Signatures(LinkTest):
    def test_ways_to_write_arrays(self):
        c = """
            typedef float row[3];
            void exact(int64_t i, const float m[2][3], float y[3]) {
                for (int k = 0; k < 3; k++) y[k] = m[0][k] + m[1][i];
            }
            static inline void flat(ptrdiff_t i, const float *restrict m, float *restrict y) {
                memcpy(y, m + i, 3 * sizeof *y);
            }
            static void rows(long long i, const row *m, row y) { y[i] = m[1][i]; }
            void scratch(size_t i, float m[6], float y[static 3]) {
                memset(m, 0, i * sizeof *m);
                for (int k = 0; k < 3; k++) y[k] += m[k];
            }
            void swapped(long i, const float *m, float *y) {
                float t[3] = {m[0], m[1], m[2]}, *a = t, *b = y;
                for (; i > 0; i--) {
                    for (int k = 0; k < 3; k++) b[k] = 2 * a[k];
                    float *was = a;
                    a = b, b = was;
                }
            }
        """
        m, every = np.arange(1, 25, dtype=np.float32).reshape(4, 2, 3), np.arange(4)
        i = INDICES[:, None]
        expected = {
            "exact": m[:, 0] + m[every, 1, INDICES][:, None],
            "flat": m.reshape(4, 6)[every[:, None], i + np.arange(3)],
            "rows": m[:, 1] * (np.arange(3) == i),
            "scratch": m[:, 0] * (np.arange(3) >= i),
            "swapped": 2 * m[:, 0] * (i > 0),
        }
        inputs = {"i": "index", "m": "vector<2x3xf32>"}
        network = side_by_side(inputs, **dict.fromkeys(expected, "vector<3xf32>"))
        self.check(network, {"i": INDICES, "m": m}, expected, c=HEADERS + c, ways=BOTH)

    def test_results_and_memrefs(self):
        network = """
            func.func private @split(i32, memref<2xi32>, vector<2xi32>) -> (i1, vector<2xi32>, f64)
            dfg.process @f inputs(%x: i32)
                    outputs(%odd: i1, %sum: vector<2xi32>, %half: f64, %same: vector<2xi32>) {
                %seen = memref.alloc() : memref<2xi32>
                dfg.loop {
                    %v = dfg.pull %x : i32
                    %pair = vector.from_elements %v, %v : vector<2xi32>
                    %r:3 = func.call @split(%v, %seen, %pair)
                        : (i32, memref<2xi32>, vector<2xi32>) -> (i1, vector<2xi32>, f64)
                    dfg.push(%r#0) %odd : i1
                    dfg.push(%r#1) %sum : vector<2xi32>
                    dfg.push(%r#2) %half : f64
                    dfg.push(%pair) %same : vector<2xi32>
                }
            }
        """
        self.write("helper.c", "double halve(double x) { return x / 2; }")
        c = """
            double halve(double);
            void split(unsigned x, unsigned *seen, int *pair, _Bool *odd,
                       unsigned sum[2], double *half) {
                seen[x % 2] += pair[0];
                pair[1] = -1;
                *odd = x % 2, sum[0] = seen[0], sum[1] = seen[1], *half = halve(x);
            }
        """
        x = np.int32([1, 2, 5, 8])
        sums = np.stack([np.cumsum(x * (x % 2 == k)) for k in (0, 1)], 1).astype(np.int32)
        expected = {"odd": x % 2 == 1, "sum": sums, "half": x / 2, "same": np.stack([x, x], 1)}
        self.check(network, {"x": x}, expected, "helper.c", "--entry", "f", c=c, ways=BOTH)

    def test_a_missing_or_mistyped_function_shows_the_prototype(self):
        network = side_by_side({"i": "index", "v": "vector<4xf32>"}, f="vector<2xf32>")
        prototype = "void f(int64_t i, const float v[4], float y[2]);"
        self.refuses(network, {}, "net.mlir:1:14:", "missing", prototype)
        for c, phrase in {
            "void g(void) {}": "missing",
            "void f(int i, float *v, float *y) {}": "net.c:1:12:",
            "void f(long i, double *v, float *y) {}": "parameter 2, `v`",
            "void f(long i, float v, float *y) {}": "parameter 2",
            "void f(long i, float v[5], float *y) {}": "parameter 2",
            "void f(long i, float (*v)[3], float *y) {}": "parameter 2",
            "void f(long i, float *v, const float *y) {}": "parameter 3",
            "void f(long i, float *v) {}": "2 parameters, not 3",
            "int f(long i, float *v, float *y) { return 0; }": "returns",
            "void f(long i, float *v, float *y) { *y = v[4]; }": "element 4 of `v`",
            "void f(long i, float *v, float *y) { for (i = 0; i < 30; i++) y[i] = 1; }": "29 of",
        }.items():
            self.refuses(network, {}, phrase, prototype, c=c)

    def test_what_is_not_understood_is_located(self):
        for body, phrase in {
            'printf("%f", x);': "`printf`",
            "static float *last; last = &kept;": "the pointer `last` is assigned",
            "*given = x;": "`given` is written",
            "if (x > 0) return f(x - 1);": "recursive",
        }.items():
            c = f"{HEADERS}float kept, *given; float f(float x) {{ {body} return x; }}"
            network = side_by_side({"x": "f32"}, f="f32")
            self.refuses(network, {}, "net.c:6:", "cannot call `f`", phrase, c=c)

    def test_a_function_in_a_header(self):
        self.write("operators.h", "static inline REAL f(REAL x) { return 2 * x; }")
        c = '#define REAL float\n#include "operators.h"'
        self.check(side_by_side({"x": "f32"}, f="f32"), {"x": X}, {"f": 2 * X}, c=c)

    def test_library_functions_that_store(self):
        c = """#define _GNU_SOURCE
            #include <math.h>
            void f(float x, float y[4]) {
                y[0] = modff(x, &y[1]);
                sincosf(0 * y[0], y + 2, y + 3);
            }"""
        x = np.float32([-2.5, 3, 0.25, np.inf])
        expected = {"f": np.float32([[*np.modf(each), 0, 1] for each in x])}
        self.check(side_by_side({"x": "f32"}, f="vector<4xf32>"), {"x": x}, expected, c=c)

    def test_an_assertion_is_a_fault(self):
        c = f"""{HEADERS}static const float table[3] = {{5, 6, 7}};
            static float at(long i) {{
                assert(i >= 0 && i < 3 && "a band");
                return table[i];
            }}
            float f(long i) {{ return at(i) + at(0); }}"""
        network = side_by_side({"i": "index"}, f="f32")
        self.check(network, {"i": INDICES}, {"f": np.float32(INDICES + 10)}, c=c, ways=BOTH)
        for way in BOTH:
            inputs = {"i": np.array([1, 2**40])}
            self.refuses(network, inputs, "net.c:8:", "assertion failed", c=c, options=way)

    def test_last_words_before_an_exit_are_a_fault(self):
        c = f"""{HEADERS}#include <stdlib.h>
            static void die(const char *why) {{ fputs(why, stderr); exit(1); }}
            float f(long i) {{
                if (i > 2) {{ fprintf(stderr, "%ld is too large", i); abort(); }}
                if (i < 0) die("negative");
                return 2 * i;
            }}"""
        network = side_by_side({"i": "index"}, f="f32")
        self.check(network, {"i": INDICES}, {"f": np.float32(2 * INDICES)}, c=c)
        for i, place in {3: "net.c:9:", -1: "net.c:10:"}.items():
            self.refuses(network, {"i": np.array([1, i])}, place, "tried to end", c=c)

    def test_grids_of_pointers_and_copied_bits(self):
        c = """
            float k[4][3][2];
            void grid(long i, float y[2]) {
                const float *corner[2][2];
                for (int d = 0; d < 2; d++)
                    for (int h = 0; h < 2; h++) corner[d][h] = k[i + d][h];
                for (int g = 0; g < 2; g++) y[g] = corner[g][1 - g][g] + corner[i / 2][i % 2][0];
            }
            float bits(long i) {
                float x = i + 1;
                uint32_t u;
                memcpy(&u, &x, sizeof u);
                u += 1 << 23;
                memcpy(&x, &u, sizeof x);
                return x;
            }
        """
        k, i = np.arange(24, dtype=np.float32).reshape(4, 3, 2) ** 2, INDICES
        grid = np.stack([k[i, 1, 0], k[i + 1, 0, 1]], 1) + k[i + i // 2, i % 2, :1]
        network = side_by_side({"i": "index"}, grid="vector<2xf32>", bits="f32")
        expected = {"grid": grid, "bits": np.float32(2 * i + 2)}
        self.check(network, {"i": i, "k": k}, expected, c=HEADERS + c, ways=BOTH)


class Globals(LinkTest):
    def test_tables_of_every_kind(self):
        c = """
            float plain[3][2];
            static float hidden[3];
            extern const float declared[3][2];
            const int bare[3];
            const float *pointer, (*rows)[2];
            double scale;
            struct { float k[3]; int unused; const float *p; } group;
            struct band { float lo, hi[2]; } bands[3];
            const struct band *chosen;
            float preset[3] = {1, 2, 3}, replaced = 5;
            static const float *const second = preset + 1;
            float a(long i) { return plain[i][1] + hidden[i] + declared[i][0] + bare[i]; }
            float b(long i) { return pointer[i] + rows[i][1] + scale + plain[0][0]; }
            float c(long i) { return group.k[i] + group.p[i] + bands[i].hi[1] + chosen->lo; }
            float d(long i) {
                static float own[3] = {10, 20, 30};
                return preset[i] + replaced + own[i] + *second;
            }
        """
        random = np.random.default_rng(1)
        shapes = dict.fromkeys(["plain", "declared", "rows", "bands.hi"], (3, 2))
        shapes |= dict.fromkeys(["hidden", "pointer", "group.k", "group.p"], 3)
        shapes |= {"chosen.lo": (), "replaced": ()}
        t = {name: np.float32(random.integers(0, 99, shape)) for name, shape in shapes.items()}
        t |= {"bare": np.int32([7, 8, 9]), "scale": np.float64(0.5)}
        sums = {
            "a": t["plain"][:, 1] + t["hidden"] + t["declared"][:, 0] + t["bare"],
            "b": t["pointer"] + t["rows"][:, 1] + 0.5 + t["plain"][0, 0],
            "c": t["group.k"] + t["group.p"] + t["bands.hi"][:, 1] + t["chosen.lo"],
            "d": np.array([13, 24, 35]) + t["replaced"],
        }
        expected = {name: np.float32(values[INDICES]) for name, values in sums.items()}
        network = side_by_side({"i": "index"}, **dict.fromkeys(expected, "f32"))
        self.check(network, {"i": INDICES, **t}, expected, c=c, ways=BOTH)
        del t["group.k"]
        self.refuses(network, {"i": INDICES, **t}, "group.k", c=c)

    def test_a_table_is_indexed_by_rows_and_flatly(self):
        c = """
            float k[3][2][2];
            float by_rows(long i) { return k[i][1][0]; }
            float flatly(long i) { return ((const float *)k)[4 * i + 3]; }
        """
        k = np.arange(12, dtype=np.float32).reshape(3, 2, 2)
        network = side_by_side({"i": "index"}, by_rows="f32", flatly="f32")
        expected = {"by_rows": k[INDICES, 1, 0], "flatly": k[INDICES, 1, 1]}
        self.check(network, {"i": INDICES, "k": k}, expected, c=c, ways=BOTH)

    def test_a_table_may_merge_the_axes_of_its_array(self):
        network = side_by_side({"i": "index"}, f="f32")
        k = np.arange(24, dtype=np.float32).reshape(3, 2, 4)
        inputs, expected = {"i": INDICES, "k": k}, {"f": k[INDICES, 1, 1]}
        for table, element in {
            "k[3][8]": "k[i][5]",
            "(*k)[4]": "k[2 * i + 1][1]",
            "(*k)[3][2][4]": "(*k)[i][1][1]",
        }.items():
            c = f"float {table}; float f(long i) {{ return {element}; }}"
            self.check(network, inputs, expected, c=c)
        for table in "k[4][6]", "k[2][3][4]", "k[5][4]", "(*k)[2]":
            c = f"float {table}; float f(long i) {{ return sizeof k[0] * *(float *)k[i]; }}"
            self.refuses(network, inputs, "the table k has the shape", "(3, 2, 4)", c=c)

    def test_ways_to_give_a_table(self):
        network, i = side_by_side({"i": "index"}, f="f32"), {"i": INDICES}
        c = "struct { float k[3][1]; } t; float f(long i) { return t.k[i][0]; }"
        expected = {"f": np.float32(INDICES + 4)}
        self.check(network, i, expected, "t.k=4,5,6", c=c)
        self.save("early", i=INDICES, k=np.float32([1, 1, 1]))
        self.save("late", k=np.float32([4, 5, 6]))
        self.check(network, {}, expected, "--inputs", "early", "--inputs", "late", c=c)
        twins = "struct { float k[3]; } t, u; float f(long i) { return t.k[i] + u.k[i]; }"
        self.refuses(network, i, "t.k was never given", c=twins, options=("--inputs", "late"))

    def test_a_placeholder_that_is_never_given_is_pointed_out(self):
        network = side_by_side({"i": "index"}, f="f32")
        c = "float k[3] = {0}; float f(long i) { return k[i]; }"
        for words, warnings in {(): 1, ("k=0",): 0}.items():
            outcome = self.attempt(network, {"i": INDICES}, *words, *INTERPRETED, c=c)
            self.assertEqual(outcome.status, 0)
            self.assertEqual(outcome.errors.count("warning: the table k was never"), warnings)

    def test_a_memref_without_a_value_is_a_table(self):
        network = """
            memref.global "private" constant @k : memref<3x2xf32>
            dfg.operator @f inputs(%i: index) outputs(%y: f32) {
                %k = memref.get_global @k : memref<3x2xf32>
                %one = arith.constant 1 : index
                %v = memref.load %k[%i, %one] : memref<3x2xf32>
                dfg.output %v : f32
            }
        """
        k, entry = X.reshape(3, 2), ("--entry", "f")
        self.check(network, {"i": INDICES, "k": k}, {"y": k[INDICES, 1]}, *entry, ways=BOTH)
        self.refuses(network, {"i": INDICES}, "k was never given", options=entry)
        build = "build", "net.mlir", *entry, "-o", "out.c"
        self.assert_fails(build, "is a memref.global")
        self.firth(*build, "--inputs", "inputs")

    def test_what_is_written_is_state(self):
        c = """
            float running(float x) { static float sum = 100; return sum += x; }
            static int count;
            float line[2][2] = {{1, 2}, {3, 4}};
            static float swap(float *at, float x) { float was = *at; *at = x; return was; }
            float delayed(float x) { count++; return swap(&line[count % 4 / 2][count % 2], x); }
            struct { float z[2]; } stages[2] = {{{7, 8}}, {{9, 10}}};
            float staged(float x) {
                for (int s = 0; s < 2; s++) x = swap(&stages[s].z[1], x);
                return x;
            }
        """
        expected = {
            "running": 100 + np.cumsum(X),
            "delayed": np.float32([2, 3, 4, 1, *X[:2]]),
            "staged": np.float32([10, 8, *X[:4]]),
        }
        network = side_by_side({"x": "f32"}, **dict.fromkeys(expected, "f32"))
        self.check(network, {"x": X}, expected, c=c, ways=BOTH)

    def test_functions_of_one_process_share_state(self):
        network = """
            func.func private @prepare(f32)
            func.func private @apply(f32) -> f32
            dfg.process @f inputs(%x: f32) outputs(%y: f32) {
                %first = dfg.pull %x : f32
                func.call @prepare(%first) : (f32) -> ()
                dfg.loop {
                    %v = dfg.pull %x : f32
                    %r = func.call @apply(%v) : (f32) -> f32
                    dfg.push(%r) %y : f32
                }
            }
        """
        c = """
            float gain, grid[2][3];
            float apply(float x) { return gain * x + grid[1][2]; }
            void prepare(float x) { gain = x, grid[1][2] = 1; }
        """
        self.check(network, {"x": X + 2}, {"y": 2 * X[1:] + 5}, "--entry", "f", c=c, ways=BOTH)

    def test_processes_share_no_state(self):
        c = "float last;\nfloat a(float x) { return last = x; } float b(float x) { return last; }"
        network = side_by_side({"x": "f32"}, a="f32", b="f32")
        self.refuses(network, {"x": X}, "net.c:1:7:", "`last` is written", "net.mlir:5:1", c=c)


if __name__ == "__main__":
    unittest.main()
