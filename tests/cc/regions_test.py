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

    def test_logical_reductions_leave_a_truth(self):
        self.write(
            "a.c",
            """\
            #include <stdio.h>
            int x[5000];
            int fill(int n, int all) {
                int any = 7;
                #pragma omp parallel for reduction(&&:all)
                for (int i = 0; i < n; i++) if ((x[i] = i % 7) > 9) all = all && x[i] < 11;
                #pragma omp parallel for reduction(||:any)
                for (int i = 0; i < n; i++) if ((x[i] += i % 3) > 9) any = any || x[i];
                return 10 * all + any;
            }
            int gather(int n) {
                int any = 0;
                #pragma omp parallel for reduction(||:any)
                for (int i = 0; i < n; i++) any |= x[i] & 6;
                return any;
            }
            int main(void) {
                printf("%d %d %d\\n", fill(5000, 5), fill(5000, 1), fill(5000, 0));
                printf("%d\\n", gather(5000));
            }
            """,
        )
        self.assert_prints_the_same("-O2 -fopenmp a.c", FIRTH_FLAGS="--eager")

    def test_what_only_looks_familiar(self):
        self.write("b.c", "double inf(void) { return 9; } int expect(int a, int b) { return b; }")
        self.write(
            "a.c",
            """\
            #include <stdio.h>
            #include <string.h>
            double inf(void), x[100], zeros[200];
            int expect(int a, int b);
            extern double same[100] __attribute__((alias("x")));
            extern double labelled[100] __asm__("x");
            extern double later[100];
            extern double later[100] __asm__("x");
            struct { char tag; double value; } padded[100], *lent = padded;
            __attribute__((noipa)) void fill(int n) {
                for (int i = 0; i < n; i++) x[i] = i % 7;
                for (int i = 0; i < n; i++) x[i] += inf();
                for (int i = 0; i < n; i++) x[i] += expect(i, 3);
                for (int i = 1; i < n; i++) x[i] += same[i - 1];
            }
            __attribute__((noipa)) void clear(int n) {
                memset(lent, 0, n * sizeof *lent);
                for (int i = 0; i < n; i++) x[i] *= 2;
            }
            __attribute__((noipa)) void scan(int n) {
                for (int i = 1; i < n; i++) x[i] += labelled[i - 1];
            }
            __attribute__((noipa)) void rescan(int n) {
                for (int i = 1; i < n; i++) x[i] += later[i - 1];
            }
            int main(void) {
                memset(padded, 1, sizeof padded);
                fill(100), scan(100), rescan(100), clear(100);
                printf("%g %d\\n", x[99], !memcmp(padded, zeros, sizeof padded));
            }
            """,
        )
        self.assert_prints_the_same("-O2 a.c b.c", FIRTH_FLAGS="--eager")

    def test_arrays_that_are_longer_than_declared(self):
        self.write(
            "a.c",
            """\
            #include <stdio.h>
            double pool[4000], rows[40][100], work[100];
            __attribute__((noipa)) void fill(int n, double *gate, double y[1], double x[1]) {
                for (int i = 0; i < n; i++)
                    if (gate[i] >= 0) y[i] = x[i] + 1;
            }
            __attribute__((noipa)) void sweep(int n, int m, double a[n][m], double w[1]) {
                if (a[0][0] >= 0)
                    for (int i = 0; i < n; i++) {
                        for (int j = 0; j < m; j++) w[j] = a[i][j] + i + j;
                        for (int j = 0; j < m; j++) a[i][j] = w[m - 1 - j] * w[j];
                    }
            }
            int main(void) {
                fill(3000, rows[0], pool + 1, pool);
                sweep(40, 100, rows, work);
                printf("%g %g %g\\n", pool[3000], rows[7][3], rows[38][90]);
            }
            """,
        )
        self.assert_prints_the_same("-O2 a.c", FIRTH_FLAGS="--eager")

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
