"""--fortran, for C and names that Fortran does not take as they are."""

import unittest

from support import STRICT_FORTRAN, HostTest, model, needs, node

LONG = "a_name_of_more_than_sixty_three_characters_" + "and_then_some_more_" * 6

SOURCE = f"""\
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {{ float x, y[2]; }} point;
struct mesh {{ int n, N; point corners[2][3]; double *u; }};
struct odd {{ int bits : 3; }};
struct spaced {{ char a; _Alignas(16) char b; }};
union either {{ int i; float f; }};

int calls = 40, CALLS, Corner;
const double table[2][3] = {{{{1, 2, 3}}, {{4, 5, 6}}}};
static int hidden;
_Thread_local int each;
union either choice;

void transpose(const int n, int m, const double a[n][m + 1], double b[][n]) {{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= m; j++) b[j][i] = a[i][j];
}}
static void bump(double *total, double by) {{ *total += by + hidden; }}
void sum(size_t n, size_t N, const double *real, double *total) {{
    for (size_t i = 0; i < n; i++) bump(total, real[i] * (double)N);
}}
int Sum(void) {{ return ++calls; }}
int _under(int c_int, bool flag) {{ return flag ? c_int : 0; }}
int {LONG}1(void) {{ return 1; }}
int {LONG}2(int {LONG}) {{ return {LONG}; }}
float corner(const struct mesh *mesh, point point) {{
    return mesh->corners[1][0].y[1] + point.x + (float)mesh->u[mesh->N];
}}
int apply(int (*f)(int), const char *text, void *data, struct odd *odd, struct spaced *spaced) {{
    return data || odd || spaced ? 0 : f(text[1]);
}}
double square(const double v[2][3], double *k) {{ return *k * v[1][0] * v[1][0]; }}

int count(int n, ...) {{ return n; }}
int chosen(union either e) {{ return e.i; }}
double _Complex root(void) {{ return 1; }}
"""

HOST = f"""\
module callbacks
  use, intrinsic :: iso_c_binding
  implicit none
contains
  integer(c_int) function twice(i) bind(C)
    integer(c_int), value :: i
    twice = 2 * i
  end function
end module

program host
  use callbacks
  use x2_d_mod
  implicit none
  real(c_double), target :: a(3, 2), b(2, 3), d_v(3, 2), total, d_k
  type(mesh) :: m

  a = table
  call transpose(2, 2, a, b)
  total = 0
  call sum(n=6_c_size_t, n_2=2_c_size_t, real_2=a, total=total)
  m%corners(1, 2)%y(2) = 100
  m%n_2 = 4
  m%u = c_loc(a)
  print '(*(i0, 1x))', nint(b), nint(total), Sum_2()
  print '(*(i0, 1x))', calls, x_under(7, .true._c_bool), nint(corner(m, point(20, [0, 0])))
  print '(*(i0, 1x))', {LONG[:63]}()
  print '(*(i0, 1x))', {LONG[:61]}_2(2)
  print '(*(i0, 1x))', apply(c_funloc(twice), ' !', c_null_ptr, c_null_ptr, c_null_ptr)
  total = 3
  print '(*(i0, 1x))', nint(square_vjp(a, total, 1d0, d_v, d_k))
  print '(*(i0, 1x))', nint(d_v), nint(d_k)
  print '(*(i0, 1x))', x_under(8, .true._c_bool), x_under(9, .false._c_bool)
end program
"""


@needs("gfortran")
class Fortran(HostTest):
    def test_c_functions_and_globals(self):
        self.write("source.c", SOURCE)
        self.write("host.f90", HOST)
        gradient = "--entry", "square", "--vjp", "v,k"
        notes = self.build("source.c", *gradient, "--fortran", "-o", "2-d.c").stderr
        module = self.read("2-d.f90").decode()
        for name, reason in {
            "count": "it takes any number",
            "chosen": "`e` is a union",
            "root": "its result is a _Complex",
            "choice": "it is a union",
            "each": "it is thread-local",
            "CALLS": "another name differs from it only in case",
            "Corner": "another name differs from it only in case",
        }.items():
            self.assertIn(f"`{name}` is left out of the Fortran module: {reason}", notes)
            self.assertIn(f"! `{name}` is left out", module)
        for shape in ("a((m + 1), n)", "b(n, *)", "d_v(3, 2)"):
            self.assertIn(f":: {shape}\n", module)
        self.assertNotIn("hidden", module)

        self.call("gcc", "-c", "2-d.c", "-o", "code.o")
        self.call("gfortran", *STRICT_FORTRAN, "2-d.f90", "host.f90", "code.o", "-o", "host")
        expected = [1, 4, 2, 5, 3, 6, 42, 41, 41, 7, 125, 1, 2, 66, 48, 0, 0, 0, 24, 0, 0, 16]
        expected += [8, 0]  # later calls pass by value too
        self.assertEqual(list(map(int, self.call("./host").stdout.split())), expected)

    def test_the_names_of_a_model(self):
        names = ["x", "X", "0", "c_float", "a b\n!$omp &", "é" * 80, "net", "firth_net", "context"]
        nodes = [node("Sum", "", "sum"), node("MaxPool", "sum", "y", kernel_shape=[2], strides=[2])]
        nodes[0].input.extend(names)
        inputs = {name: ["x", 5, "Net_Context"] for name in names}
        self.write("net.onnx", model(nodes, inputs, {"y": None}))
        self.build("net.onnx", "--fortran", "-o", "net.c")
        module = self.read("net.f90").decode("ascii")
        self.assertIn(":: x_2(Net_Context_2, 5, x)\n", module)
        self.assertIn("y: float32 (x, 5, computed from the sizes)", module)
        self.assertIn(":: y(*)\n", module)
        self.call("gfortran", *STRICT_FORTRAN, "-fopenmp", "-c", "net.f90")


if __name__ == "__main__":
    unittest.main()
