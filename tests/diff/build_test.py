"""The built derivatives of C functions, called from C, against finite differences."""

import ctypes
import unittest

import numpy as np
from support import INTERP, WAVES, reals, waves_vjp

from driver import DriverTest

HEAT = """\
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct { int rows, columns; double rate, *u, *next; } grid;
double source = 0.3;

static void report(const char *what, double value) { printf("%s: %g\\n", what, value); }

double heat(grid *m, int steps, int is_verbose) {
    assert(steps < 100);
    clock_t start = clock();
    int n = m->columns;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < m->rows - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                const double *u = m->u + i * n + j;
                m->next[i * n + j] = source * *u * *u + m->rate * (u[-n] + u[n] + u[-1] + u[1]);
            }
        double *swapped = m->u;
        m->u = m->next;
        m->next = swapped;
        for (int j = 0; is_verbose && j < n; j++) report("u", m->u[j]);
    }
    double *squares = malloc(n * sizeof *squares), sum = 0;
    if (!squares) { perror("heat"); exit(1); }
    for (int j = 0; j < n; j++) squares[j] = m->u[n + j] * m->u[n + j];
    for (int j = 0; j < n; j++) sum += squares[j];
    free(squares);
    if (is_verbose) report("seconds", (double)(clock() - start) / CLOCKS_PER_SEC);
    return sum;
}
"""

LENGTHS = """\
#include <stddef.h>
double f(size_t n, int m, int k, const double *a, const double *until, const double *window,
         const double (*points)[3], const int *index, const double *table, const double *x,
         const double *ranked, const long *size, const double *sized, const double *inner) {
    double s = x[2];
    for (int i = 0; i < m; i++) s += x[i];
    for (size_t i = 0; i < n; i++)
        for (int j = 0; j < m; j++) s += a[i * m + j] + points[j][1] + table[index[i]];
    for (int i = 0; i < m; i++) {
        if (until[i] < 0) break;
        s += until[i];
    }
    for (int i = 0; i <= m - k; i++) s += window[i];
    for (long i = 0; i < size[1]; i++) s += sized[i];
    for (int i = 1; i < m - 1; i++) s += inner[i];
    int best = 0;
    for (int i = 1; i < m; i++)
        if (ranked[i] > ranked[best]) best = i;
    return s + ranked[best];
}
"""


class Build(DriverTest):
    def test_the_entry_and_its_failures(self):
        self.write("f.c", WAVES)
        header, _ = self.drive(
            ["f.c", "--vjp", "x,a"],
            """
            enum { N = 700 };
            double a = 0.7, d_a, *x = reals(N), *y = reals(N), *d_y = reals(N), *d_x = reals(N);
            for (int n = 0; n <= N; n += n ? N - 7 : 7) {
                double value = waves_vjp(n, a, x, y, d_y, 2, d_x, &d_a);
                CHECK(waves_vjp_status() == WAVES_VJP_OK && !*waves_vjp_message(WAVES_VJP_OK));
                NEAR(value, waves(n, a, x, y));
                GRADIENT(d_x, loss(n, a, x, y, d_y), x, n);
                GRADIENT(&d_a, loss(n, a, x, y, d_y), &a, 1);
            }
            CHECK(isnan(waves_vjp(5, a, x, x + 4, d_y, 1, d_x, &d_a)));
            CHECK(waves_vjp_status() == WAVES_VJP_OVERLAP && isnan(d_x[4]) && !isnan(d_x[5]));
            CHECK(!strcmp(waves_vjp_message(waves_vjp_status()), "`x` overlaps `y`") && isnan(d_a));
            waves_vjp(5, a, x, y, d_y, 1, x, &d_a);
            CHECK(waves_vjp_status() == WAVES_VJP_OVERLAP && !isnan(x[0]));
            waves_vjp(5, a, x, y, NULL, 1, d_x, &d_a);
            CHECK(waves_vjp_status() == WAVES_VJP_BAD_INPUT);
            waves_vjp(-1, a, x, y, d_y, 1, d_x, &d_a);
            CHECK(waves_vjp_status() == WAVES_VJP_BAD_INPUT);
            CHECK(waves_vjp(0, a, NULL, NULL, NULL, 1, NULL, &d_a) == 0 && d_a == 0);
            CHECK(!isnan(waves_vjp(5, a, x, x + 5, d_y, 1, d_x, &d_a)));""",
            """static double loss(int n, double a, double *x, double *y, double *d_y) {
                double sum = 2 * waves(n, a, x, y);
                for (int i = 0; i < n; i++) sum += d_y[i] * y[i];
                return sum;
            }""",
        )
        self.assertIn(
            "double waves_vjp(int n, double a, const double *x, double *y, const double *d_y, "
            "double d_return, double *d_x, double *d_a);",
            header,
        )

    def test_a_simulation_with_fields_globals_and_swaps(self):
        self.write("f.c", HEAT)
        header, printed = self.drive(
            ["f.c", "--vjp", "m->u,m.rate,source"],
            """
            double *u = reals(20), *next = reals(20), *a = reals(20), *b = reals(20), rate = 0.2;
            double *d_u = reals(20), *d_next = reals(20), d_rate, d_source;
            for (int steps = 2; steps <= 3; steps++) {
                grid m = {4, 5, rate, memcpy(a, u, 160), memcpy(b, next, 160)};
                memset(d_u, 0, 160), memset(d_next, 0, 160);
                double value = heat_vjp(&m, steps, 1, d_u, d_next, 1, &d_rate, &d_source);
                CHECK(m.u == (steps == 3 ? b : a) && m.next == (steps == 3 ? a : b));
                NEAR(value, afresh(steps, rate, u, next));
                GRADIENT(d_u, afresh(steps, rate, u, next), u, 20);
                GRADIENT(&d_rate, afresh(steps, rate, u, next), &rate, 1);
                GRADIENT(&d_source, afresh(steps, rate, u, next), &source, 1);
            }
            grid m = {4, 5, 1, a, b};
            CHECK(isnan(heat_vjp(&m, 100, 0, d_u, d_next, 1, &d_rate, &d_source)));
            const char *message = heat_vjp_message(heat_vjp_status());
            CHECK(!strcmp(message, "f.c:12:5: an assertion failed"));
            CHECK(isnan(d_u[19]));
            heat_vjp(NULL, 1, 0, d_u, d_next, 1, &d_rate, &d_source);
            CHECK(heat_vjp_status() == HEAT_VJP_BAD_INPUT);""",
            """static double afresh(int steps, double rate, double *u, double *next) {
                double a[20], b[20];
                return heat(&(grid){4, 5, rate, memcpy(a, u, 160), memcpy(b, next, 160)}, steps, 0);
            }""",
        )
        self.assertEqual(printed, "")
        self.assertRegex(header, r"d_m_u\[(m.rows \* m.columns|m.columns \* m.rows)\]")

    def test_a_struct_stands_for_its_floating_fields(self):
        self.write(
            "f.c",
            """
            typedef struct { int n; double r, idle; struct { double k[2]; } in; } cell;
            double f(const cell *c) { return c->n * c->r * c->in.k[1]; }""",
        )
        inputs = "c.n=2", "c.r=3", "c.idle=1", "c.in.k=4,5"
        results = self.results("f.c", "--vjp=c", "--target=interp", *inputs)
        self.assertEqual(
            {name: array.tolist() for name, array in results.items()},
            {"return": 30, "d_c.r": 10, "d_c.idle": 0, "d_c.in.k": [0, 6]},
        )

    def test_a_helpers_struct_does_not_hide_a_global(self):
        self.write(
            "f.c",
            """
            typedef struct { double r; } cell;
            double c;
            static double twice(cell c) { return 2 * c.r; }
            double f(double x) { return twice((cell){c * x}); }""",
        )
        self.assertEqual(self.results("f.c", "--vjp=c", "--target=interp", "c=1", "x=3")["d_c"], 6)

    def test_structs_in_an_array_and_a_pointer_that_may_be_null(self):
        self.write(
            "f.c",
            """
            typedef struct { int tag; double x, v[2]; } body;
            static double move(int n, body *p, const double *bias) {
                double s = 0;
                for (int i = 0; i < n; i++) {
                    p[i].x *= p[i].v[1] + (bias ? bias[i] : 0);
                    s += p[i].x * p[i].x;
                }
                return s;
            }
            double twice(int n, body *p, const double *bias) { return 2 * move(n, p, bias); }""",
        )
        self.drive(
            ["f.c", "--entry", "move", "--vjp", "p.v,bias", "--only", "return"],
            """
            double *bias = reals(2), *d_v = reals(4), *d_bias = reals(2);
            body p[] = {{7, 2, {1, 3}}, {8, 0.5, {1, -1}}};
            CHECK(move_vjp(2, p, NULL, 1, d_v, NULL) == 36.25);
            CHECK(p[0].x == 6 && p[1].x == -0.5 && p[1].tag == 8);
            CHECK(d_v[0] == 0 && d_v[1] == 24 && d_v[2] == 0 && d_v[3] == -0.5);
            move_vjp(2, p, bias, 1, d_v, d_bias);
            NEAR(d_bias[0], 2 * 36 * (3 + bias[0]));
            move_vjp(2, p, bias, 1, &p[0].x, d_bias);
            CHECK(move_vjp_status() == MOVE_VJP_OVERLAP);""",
        )

    def test_a_product_with_the_hessian(self):
        self.write(
            "f.c",
            """
            double f(int n, double a, const double *x) {
                double s = 0;
                for (int i = 0; i + 1 < n; i++) s += a * x[i] * x[i] * x[i + 1];
                return s;
            }""",
        )
        self.drive(
            ["f.c", "--vjp", "x", "--jvp", "x,a"],
            """
            double x[] = {1, 2}, t_x[] = {1, 10}, d_x[2], t_return, t_d_x[2];
            CHECK(f_vjp_jvp(2, 3, x, 1, d_x, t_x, 100, &t_return, t_d_x) == 6);
            CHECK(d_x[0] == 12 && d_x[1] == 3 && t_return == 12 + 30 + 200);
            CHECK(t_d_x[0] == 12 + 60 + 400 && t_d_x[1] == 6 + 100);""",
        )

    def test_a_jacobian_for_each_row_of_bare_pointers(self):
        self.write(
            "f.c",
            """
            void f(int n, const double *x, double *y) {
                for (int i = 0; i < n; i++) {
                    y[2 * i] = x[3 * i] * x[3 * i + 1];
                    y[2 * i + 1] = 5 * x[3 * i + 2];
                }
            }""",
        )
        self.drive(
            ["f.c", "--jacobian", "x"],
            """
            double x[] = {1, 2, 3, 4, 5, 6}, y[4], *j = reals(12);
            f_jacobian(2, x, y, j);
            double expected[] = {2, 1, 0, 0, 0, 5, 5, 4, 0, 0, 0, 5};
            for (int i = 0; i < 12; i++) CHECK(j[i] == expected[i]);""",
        )

    def test_memory_that_runs_out_is_a_status(self):
        self.write(
            "f.c",
            """
            #include <math.h>
            double f(long steps, double x) {
                for (long t = 0; t < steps && x != 5; t++) x = sin(x) + x / 2;
                return x;
            }""",
        )
        self.firth("build", "f.c", "--vjp", "x", "-o", "out.c")
        self.write(
            "main.c",
            """
            #include "out.h"
            #include <math.h>
            #include <stdlib.h>
            static int left;
            void *__real_aligned_alloc(size_t, size_t);
            void *__wrap_aligned_alloc(size_t alignment, size_t size) {
                return left-- > 0 ? __real_aligned_alloc(alignment, size) : NULL;
            }
            int main(void) {
                for (int allowed = 0;; allowed++) {
                    double d_x = 0;
                    left = allowed;
                    double value = f_vjp(100000, 1, 1, &d_x);
                    if (f_vjp_status() == F_VJP_OK) return !allowed || isnan(d_x);
                    if (f_vjp_status() != F_VJP_NO_MEMORY || !isnan(value + d_x)) return 2;
                }
            }""",
        )
        flags = "-fsanitize=address", "-Wl,--wrap=aligned_alloc"
        self.finish(self.start("cc", *flags, "main.c", "out.c", "-lm", "-o", "main"))
        self.finish(self.start("./main"))

    def test_a_library_with_tangents(self):
        self.write("f.c", WAVES)
        self.environment["FIRTH_CFLAGS"] = "-O1"  # Python has no sanitizer to lend it
        self.firth("build", "f.c", "--jvp", "a,x", "-o", "f.so")
        x, d_x, y, d_y, d_return = reals(9), reals(9, seed=1), reals(9), reals(9), reals(1)
        x_, d_x_, *results = (a.ctypes for a in (x, d_x, y, d_y, d_return))
        a, d_a = ctypes.c_double(0.7), ctypes.c_double(2)
        library = ctypes.CDLL(str(self.folder / "f.so"))
        library.waves_jvp(9, a, x_, results[0], d_a, d_x_, *results[1:])
        gradient = waves_vjp(0.7, x, d_y=0)
        self.assert_close(d_y, 2 * x * x + 1.4 * x * d_x)
        self.assert_close(d_return, np.array([gradient["d_x"] @ d_x + 2 * gradient["d_a"]]))

    def test_lengths(self):
        self.write("f.c", LENGTHS)
        header = self.header("f.c", "--vjp", "x").replace("m * n", "n * m")
        for array in (
            "a[n * m]",
            "until[m]",
            "window[max(m - k + 1, 0)]",
            "points[m][3]",
            "table[]",
            "ranked[m]",
            "x[max(m, 3)]",
            "inner[m]",
            "sized[size[1]]",
        ):
            self.assertIn(f" {array} ", header)
        self.assert_refused(["f.c", "--vjp", "table"], "f.c:", "table", "--extent")
        self.assertIn(
            "d_table[k * 2]", self.header("f.c", "--vjp", "table", "--extent", "table=2*k")
        )
        self.assert_refused(["f.c", "--vjp", "x", "--extent", "table=q"], "`q`", "n, m, k")
        self.assert_refused(["f.c", "--vjp", "x", "--extent", "table=n+"], "must be made of")
        self.assert_refused(["f.c", "--vjp", "x", "--extent", "chair=n"], "`chair`", "a, until")

    def test_stated_lengths_and_indices_are_tested(self):
        self.write(
            "f.c",
            """
            typedef struct { int n; const double *u; } field;
            double f(const field *m, int first, int end) {
                double s = 0;
                for (int i = first; i < end; i++) s += m->u[i] * m->u[i];
                return s;
            }""",
        )
        self.drive(
            ["f.c", "--vjp", "m.u", "--extent", "m->u=m->n"],
            """
            field m = {4, reals(4)};
            double *d_u = reals(4);
            f_vjp(&m, 1, 3, 1, d_u);
            CHECK(d_u[0] == 0 && d_u[2] == 2 * m.u[2] && d_u[3] == 0);
            CHECK(isnan(f_vjp(&m, 1, 5, 1, d_u)) && strstr(f_vjp_message(f_vjp_status()), "`m.u`"));
            CHECK(isnan(f_vjp(&m, -1, 3, 1, d_u)) && f_vjp(&m, -1, -3, 1, d_u) == 0);""",
        )

    def test_a_length_that_is_in_an_array(self):
        self.write(
            "f.c",
            """
            #include <math.h>
            #include <stdlib.h>
            double f(const int *n, const int *starts, const double *x) {
                double (*sums)[*n] = calloc(1, sizeof(double[2][*n])), s = 0;
                #pragma omp parallel for
                for (int i = 0; i < *n; i++)
                    for (int k = starts[i]; k < starts[i + 1]; k++) {
                        #pragma omp atomic
                        sums[k % 2][i] += x[k] * x[k];
                    }
                for (int i = 0; i < *n; i++) s += lgamma(1 + sums[0][i]) * sums[1][i];
                free(sums);
                return s;
            }""",
        )
        self.drive(
            ["f.c", "--vjp", "x", "--extent", "x=starts[n[0]]"],
            """
            int n = 2, starts[] = {0, 2, 5};
            double *x = reals(5), *d_x = reals(5);
            NEAR(f_vjp(&n, starts, x, 1, d_x), f(&n, starts, x));
            GRADIENT(d_x, f(&n, starts, x), x, 5);
            f_vjp(NULL, starts, x, 1, d_x);
            CHECK(!strcmp(f_vjp_message(f_vjp_status()), "`n` is NULL"));""",
        )

    def test_statics_a_struct_on_the_heap_and_a_goto_for_failure(self):
        self.write(
            "f.c",
            """
            #include <stdlib.h>
            typedef struct { int n; double *u; } state;
            double f(int n, const double *x) {
                static double weights[] = {2, 3}, scratch[9];
                state *s = malloc(sizeof *s);
                if (!s || !(s->u = malloc(n * sizeof *s->u))) goto failed;
                s->n = n;
                for (int i = 0; i < s->n; i++) s->u[i] = scratch[i] = weights[i % 2] * x[i];
                double sum = 0;
                for (int i = 0; i < s->n; i++) sum += s->u[i] * scratch[n - 1 - i];
                free(s->u), free(s);
                return sum;
            failed:
                return -1;
            }""",
        )
        x = reals(4)
        got = self.results("f.c", *self.save(x=x), "n=4", "--vjp", "x", *INTERP)
        self.assert_close(got["d_x"], 12 * x[::-1])

    def test_run_takes_any_array_that_the_source_takes(self):
        self.write(
            "f.c",
            """
            double f(int n, int steps, const double *x, const double *p, const double *unused) {
                double s = p[2];
                for (int i = 1; i < n - 1; i += 5) s += x[i + 3];
                for (int t = 0; t < steps; t++)
                    for (int i = 0; i < n; i++) s += p[i] * unused[i];
                return s * s;
            }""",
        )
        p = reals(3)
        arrays = self.save(x=reals(1), p=p, unused=reals(1))
        got = self.results("f.c", *arrays, "n=2", "steps=0", "--vjp", "x,p,unused", *INTERP)
        self.assert_all_close(got, {"d_x": [0], "d_p": [0, 0, 2 * p[2]], "d_unused": [0]})

    def test_what_is_not_understood_is_an_error(self):
        for statement, phrases in {
            "for (int i = 0; i < n; i++) x = mystery(x);": ("f.c:4:33", "`mystery`"),
            "x *= clock();": ("f.c:4:6", "`clock`", "only print"),
            "static double last; x += last; last = x;": ("f.c:4:15", "earlier call"),
            "again: if (x < n) { x *= 2; goto again; }": ("f.c:4:", "`goto`"),
        }.items():
            head = "#include <time.h>\ndouble mystery(double);\ndouble f(int n, double x) {\n"
            self.write("f.c", f"{head}{statement}\nreturn x;\n}}\n")
            self.assert_refused(["f.c", "--vjp", "x"], *phrases)


if __name__ == "__main__":
    unittest.main()
