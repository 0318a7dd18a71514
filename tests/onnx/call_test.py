"""Nodes outside the standard domains, which call the C function of their name."""

import unittest

import numpy as np
from support import BOTH, ModelTest, assert_close, firth, floats, graph, integers, model, node

F32 = np.float32
ANY_MATRIX = (F32, ["n", "m"])
SOURCE = """
#include <math.h>
#include <stdint.h>

void Leak(int n, float slope, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? slope * x[i] : x[i];
}
static float square(float x) { return x * x; }
void Norms(int rows, int columns, const float x[rows][columns], float y[rows]) {
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) y[i] += square(x[i][j]);
        y[i] = sqrtf(y[i]);
    }
}
void Product(int m, int k, int n, const float a[m * k], const float b[k][n], float c[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int l = 0; l < k; l++) c[i][j] += a[i * k + l] * b[l][j];
}
void Smooth(int64_t n, int passes, const float x[n + 2], float y[n]) {
    static const float taps[3] = {0.25f, 0.5f, 0.25f};
    float first[n + 2], second[n + 2], *a = first, *b = second;
    for (int64_t i = 0; i < n + 2; i++) a[i] = b[i] = x[i];
    for (int pass = 0; pass < passes; pass++) {
        for (int64_t i = 1; i <= n; i++)
            b[i] = taps[0] * a[i - 1] + taps[1] * a[i] + taps[2] * a[i + 1];
        float *t = a; a = b; b = t;
    }
    for (int64_t i = 0; i < n; i++) y[i] = a[i + 1];
}
double Tally(int n, int bins, const int32_t x[n], int64_t counts[bins]) {
    double sum = 0;
    for (int i = 0; i < n; i++) counts[x[i] % bins]++, sum += x[i];
    return sum;
}
int Root(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        if (x[i] < 0) return 1;
        y[i] = sqrtf(x[i]);
    }
    return 0;
}
void Ahead(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = x[i + 1];
}
void Flat(int rows, int columns, const float *x, float *y) {
    for (int i = 0; i < rows * columns; i++) y[i] = x[i];
}
float gain = 2;
void Gain(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = gain * x[i];
}
"""


def call(name, inputs="x", outputs="y", **attributes):
    return node(name, inputs, outputs, domain="mine", **attributes)


class Calls(ModelTest):
    def run_with_source(self, proto, feeds, target="interp"):
        source = self.folder() / "operators.c"
        source.write_text(SOURCE)
        results = firth.compile(self.save(proto), source, target=target)(**feeds)
        return results if isinstance(results, tuple) else [results]

    def gives(self, proto, feeds, *wanted, targets=("interp",)):
        for target in targets:
            for got, want in zip(self.run_with_source(proto, feeds, target), wanted, strict=True):
                assert_close(got, want)

    def fails(self, one, feeds, phrase):
        with self.assertRaises((firth.InputError, firth.UnsupportedError)) as raised:
            self.run_with_source(model([one], feeds, one.output), feeds)
        self.assertIn(phrase, str(raised.exception))

    def test_calls_among_other_nodes(self):
        nodes = [
            node("Neg", "x", "a"),
            call("Leak", "a", "b", slope=0.25),
            call("Product", "b w", "c"),
            call("Leak", "c", "d", slope=2.0),
            call("Norms", "d", "y"),
        ]
        x, w = floats(19, 7), floats(7, 21)
        c = np.maximum(-x, -x / 4) @ w
        d = np.minimum(c, 2 * c)
        proto = model(nodes, {"x": ANY_MATRIX}, "d y", {"w": w})
        self.gives(proto, {"x": x}, d, np.linalg.norm(d, axis=1), targets=BOTH)

    def test_leading_axes_are_merged_and_the_model_may_part_them(self):
        x = floats(2, 3, 4)
        want = np.linalg.norm(x, axis=2)
        self.gives(model([call("Norms")], {"x": x}, "y"), {"x": x}, want.ravel())
        proto = model([call("Norms")], {"x": (F32, ["n", 3, 4])}, {"y": (F32, ["n", 3])})
        self.gives(proto, {"x": x}, want)

    def test_tables_local_arrays_and_swaps(self):
        want = x = floats(40)
        for _ in range(3):
            want = np.r_[x[0], np.convolve(want, F32([0.25, 0.5, 0.25]), "valid"), x[-1]]
        proto = model([call("Smooth", passes=3)], {"x": (F32, ["n"])}, "y")
        self.gives(proto, {"x": x}, want[1:-1], targets=BOTH)

    def test_a_size_from_an_output_and_a_returned_value(self):
        x = integers(0, 50, 30, dtype=np.int32)
        outputs = {"y": (np.int64, [5]), "sum": (np.float64, [])}
        proto = model([call("Tally", "x", "y sum")], {"x": x}, outputs)
        self.gives(proto, {"x": x}, np.bincount(x % 5), np.float64(x.sum()))

    def test_a_returned_status(self):
        self.gives(model([call("Root")], {"x": (F32, [2])}, "y"), {"x": F32([4, 9])}, F32([2, 3]))
        self.fails(call("Root"), {"x": F32([4, -9])}, "did not return 0")

    def test_in_a_loop(self):
        ports = {"go": (bool, []), "h": ANY_MATRIX}
        body = graph([call("Leak", "h", "g", slope=0.5)], {"i": (np.int64, []), **ports}, "go g")
        nodes = [node("Loop", "trips _ x", "z", body=body), call("Leak", "z", "y", slope=1.0)]
        x = floats(2, 3)
        self.gives(
            model(nodes, {"x": ANY_MATRIX}, "y", {"trips": 3}), {"x": x}, np.maximum(x, x / 8)
        )

    def test_errors(self):
        x = {"x": floats(2, 3)}
        self.fails(call("Missing"), x, "no C function is named Missing")
        self.fails(call("Leak"), x, "no attribute gives the parameter `slope`")
        self.fails(call("Norms", "x x"), x, "the function reads 1 arrays")
        self.fails(call("Norms"), {"x": floats(2, 3, dtype=np.float64)}, "float64")
        self.fails(call("Product", "x w"), x | {"w": floats(4, 2)}, "extent of `a`")
        self.fails(call("Smooth", passes=2**40), x, "`passes` is too narrow")
        self.fails(call("Smooth", passes=1), {"x": floats(1)}, "negative")
        self.fails(call("Ahead"), x, "outside the elements of `x`")
        self.fails(call("Flat"), x, "nothing gives the size")
        self.fails(call("Gain"), x, "the global `gain`")


if __name__ == "__main__":
    unittest.main()
