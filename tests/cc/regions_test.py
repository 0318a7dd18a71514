"""Which regions `firth cc` takes, now that it knows the compiler's flags."""

import unittest

from support import DriverTest

AXPY = """\
void fill(int n, float a, const float *x, float *y) {
    #pragma omp parallel for
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}
"""

# OpenMP leaves the originals of `i` and `t` alone; plain C does not.
PRIVATE = """\
#include <stdio.h>
int i = -1, t = -2, x[5000];
void fill(int n) {
    #pragma omp parallel for private(t)
    for (i = 0; i < n; i++) {
        t = i % 7;
        x[i] = t * t;
    }
}
int main(void) {
    fill(5000);
    printf("%d %d %d\\n", i, t, x[4999] + x[13]);
}
"""


class Regions(DriverTest):
    def report_of(self, source, flags):
        self.write("a.c", source)
        return self.cc(f"{flags} -c a.c", FIRTH_EXPLAIN="1").stderr

    def assert_prints_the_same(self, line, **environment):
        self.real(f"{line} -o plain")
        self.cc(line, **environment)
        self.assertTrue(self.has_kernel("a.out"))
        self.assertEqual(self.output_of(), self.output_of("./plain"))

    def test_private_globals(self):
        self.write("a.c", PRIVATE)
        self.assert_prints_the_same("-O2 -fopenmp a.c")
        self.assert_prints_the_same("-O2 a.c")

    def test_originals_of_private_copies(self):
        self.write(
            "a.c",
            """\
            #include <stdio.h>
            int x[5000];
            int by_default(int n) {
                int t = -1;
                #pragma omp parallel for default(firstprivate) shared(x)
                for (int i = 0; i < n; i++) t = i % 5, x[i] = t * t;
                return t;
            }
            int through_pointer(int n) {
                int w[2] = {1, 2}, *p = w;
                #pragma omp parallel for firstprivate(w)
                for (int i = 0; i < n; i++) w[0] = i, x[i] = w[0] + w[1];
                return *p;
            }
            void fill(int n) {
                int w[2];
                w[1] = 2;
                #pragma omp parallel for firstprivate(w)
                for (int i = 0; i < n; i++) w[0] = i, x[i] = w[0] * w[1];
            }
            int main(void) { printf("%d %d\\n", by_default(5000), through_pointer(5000)); }
            """,
        )
        self.assert_prints_the_same("-O2 -fopenmp a.c", FIRTH_FLAGS="--eager")

    def test_parallel_loop_with_full_vectors(self):
        if "__AVX2__" not in self.real("-march=native -E -dM fill.c").stdout:
            self.skipTest("this is not a processor with AVX2")
        self.assertIn("does as well", self.report_of(AXPY, "-O3 -march=native -fopenmp"))
        self.assertIn("vectorised", self.report_of(AXPY, "-O2 -fopenmp"))

    def test_few_trips(self):
        report = self.report_of(AXPY.replace("i < n", "i < 40"), "-O2")
        self.assertIn("less than its call costs", report)

    def test_small_calls_never_reach_the_kernel(self):
        # The ones are lost in the source's order, and kept in that of vectors.
        self.write(
            "a.c",
            """\
            #include <stdio.h>
            float x[4096] = {1e8f, 1, 1, 1, 1, 1, 1, 1, -1e8f};
            __attribute__((noipa)) float fill(const int *n) {
                float sum = 0;
                for (int i = 0; i < *n; i++) sum += x[i];
                return sum;
            }
            int main(void) { printf("%g %d\\n", fill(&(int){32}), fill(&(int){4096}) != 0); }
            """,
        )
        self.cc("-O2 a.c")
        self.assertEqual(self.output_of(), "0 1")

    def test_helper_of_a_team_gets_no_threads(self):
        source = """\
            static void row(int n, const float *x, float *y) {
                for (int i = 0; i < n; i++) y[i] += x[i] / 3;
            }
            void report(int);
            void fill(int n, float **x, float **y) {
                #pragma omp parallel for
                for (int i = 0; i < n; i++) report(i), row(n, x[i], y[i]);
            }
            """
        self.assertRegex(self.report_of(source, "-O2 -fopenmp"), "row: vectorised")

    def test_weak_helper(self):
        self.write(
            "a.c",
            """\
            __attribute__((weak)) int step(int i) { return 1; }
            void fill(int n, const int *x, int *y) {
                for (int i = 0; i < n; i++) y[i] = x[i] + step(i);
            }
            """,
        )
        self.write("b.c", "int step(int i) { return 7; }")
        self.cc("-O2 a.c b.c main.c")
        self.assertEqual(self.output_of().split()[0], "114")

    def test_powers_are_multiplied_out(self):
        self.write(
            "a.c",
            """\
            #include <math.h>
            #include <stdio.h>
            double x[1000], y[1000];
            __attribute__((noipa)) void fill(int n) {
                for (int i = 0; i < n; i++)
                    y[i] = pow(x[i], 2) + pow(x[i], 5) + pow(x[i], 1.5) + pow(x[i], -3);
            }
            int main(void) {
                for (int i = 0; i < 1000; i++) x[i] = 1 + i / 100.0;
                fill(1000);
                printf("%.9g %.9g\\n", y[1], y[777]);
            }
            """,
        )
        self.assert_prints_the_same("-O2 -ffast-math a.c -lm")
        self.assertNotIn("pow", self.call("nm", "a.out").stdout)


if __name__ == "__main__":
    unittest.main()
