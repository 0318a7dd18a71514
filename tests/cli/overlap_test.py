"""Arguments that overlap give C's answer."""

import unittest

from support import ProgramTest

# Each takes a size and three arrays of at most size * size elements.
KERNELS = {
    "elementwise": "for (int i = 0; i < n * n; i++) c[i] = a[i] + 2 * b[i];",
    "reread": "for (int i = 0; i < n * n; i++) { c[i] = a[i] + 1; c[i] += b[i]; }",
    "two_results": "for (int i = 0; i < n * n; i++) { T t = a[i]; b[i] = t + 1; c[i] = t + 2; }",
    "fused": """
        for (int i = 0; i < n * n; i++) b[i] = a[i] + 1;
        for (int i = 0; i < n * n; i++) c[i] = b[i] + a[i];""",
    "stencil": "for (int i = 1; i < n * n - 1; i++) c[i] = a[i - 1] + b[i + 1];",
    "reversed": "for (int i = 0; i < n * n; i++) c[i] = a[n * n - 1 - i] + b[0];",
    "total": "for (int i = 0; i < n * n; i++) c[0] += a[i] * b[i];",
    "gather": "for (int i = 0; i < n * n; i++) c[i] = a[b[i] % n] + 1;",
    "transpose": """
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) c[j * n + i] = a[i * n + j] + b[j];""",
    "rows": """
        for (int i = 0; i < n; i++) {
            T sum = 0;
            for (int j = 0; j < n; j++) sum += a[i * n + j];
            for (int j = 0; j < n; j++) c[i * n + j] = b[i * n + j] - sum;
        }""",
    "work_array": """
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) b[j] = a[i * n + j] + 1;
            for (int j = 0; j < n; j++) c[i * n + j] = b[n - 1 - j];
        }""",
    "product": """
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];""",
    "chains": """
        for (int i = 1; i < n * n; i++) a[i] = a[i - 1] * 3 + c[i];
        for (int i = 1; i < n * n; i++) b[i] = b[i - 1] * 5 + c[i];""",
    "swapped": """
        for (int t = 0; t < n % 4; t++) {
            for (int i = 0; i < n * n; i++) c[i] = a[i] + b[i];
            T *spare = a; a = c; c = spare;
        }""",
}

# Places the arrays in one block: equal, one element apart, sharing one element, and disjoint.
DRIVER = """\
#include <stdio.h>
enum { LARGEST = 19, LENGTH = 3 * LARGEST * LARGEST };
static void try(const char *name, void (*kernel)(int, T *, T *, T *), int n) {
    int starts[] = {0, 1, n * n - 1, n * n, 2 * n * n};
    for (int choice = 0; choice < 5 * 5 * 5; choice++) {
        int a = starts[choice % 5], b = starts[choice / 5 % 5], c = starts[choice / 25];
        T block[LENGTH], hash = 0;
        for (T i = 0; i < LENGTH; i++) block[i] = i * 2654435761u >> 9;
        kernel(n, block + a, block + b, block + c);
        for (int i = 0; i < LENGTH; i++) hash = (hash ^ block[i]) * 16777619u + (hash >> 15);
        printf("%s n=%d a=%d b=%d c=%d: %u\\n", name, n, a, b, c, hash);
    }
}
"""


def program():
    lines = ["typedef unsigned T;"]
    lines += [
        f"void {name}(int n, T *a, T *b, T *c) {{ {body} }}" for name, body in KERNELS.items()
    ]
    calls = [f'try("{name}", {name}, {n});' for name in KERNELS for n in (1, 2, 19)]
    return "\n".join([*lines, DRIVER, "int main(void) {", *calls, "}\n"])


class OverlapTest(ProgramTest):
    def output_of(self, source, *flags):
        flags = [*flags, *self.environment.get("FIRTH_CFLAGS", "").split()]
        self.finish(self.start("cc", "-O2", *flags, source, "-lm", "-o", "program"))
        return self.finish(self.start("./program")).stdout.splitlines()

    def test_equal_overlapping_and_disjoint_arrays(self):
        self.write("kernels.c", program())
        entries = [word for name in KERNELS for word in ("--entry", name)]
        self.firth("build", "kernels.c", "--strict", *entries, "-o", "out.c")
        for name in KERNELS:
            self.assertIn(f"firth_{name}_", (self.folder / "out.c").read_text())

        expected = self.output_of("kernels.c")
        actual = self.output_of("out.c", "-fopenmp", "-DFIRTH_GRAIN=1", "-DFIRTH_THREADS=2")
        pairs = zip(actual, expected, strict=True)
        self.assertEqual([line for line, right in pairs if line != right][:10], [])


if __name__ == "__main__":
    unittest.main()
