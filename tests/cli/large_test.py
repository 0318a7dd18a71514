"""C that is large enough to be compiled in other ways than short functions are."""

import unittest

import numpy as np
from support import ProgramTest, floats


class Large(ProgramTest):
    def test_a_row_of_loops_is_cut_into_functions(self):
        """A scalar and a local array pass from each to the next."""
        loops = "".join(
            f"while (s > {k + 40}) s = s / 2 + 1; s += t[{k % 9}];\n" for k in range(410)
        )
        self.write(
            "row.c",
            "int row(int n, const int x[n], int y[n]) {\nint s = 0, t[n];\n"
            f"for (int i = 0; i < n; i++) t[i] = 3 * x[i];\n{loops}"
            "for (int i = 0; i < n; i++) y[i] = t[i] + x[i];\nreturn s;\n}\n",
        )
        self.assertRegex(self.firth("show", "row.c", "--as", "plan").stdout, r"run \w+_task4")
        self.firth("check", "row.c", *self.save(x=np.abs(floats(9)).astype(np.int32)))

    def test_a_long_run_of_loops_is_fused_in_parts(self):
        loops = "".join(
            f"for (int i = 0; i < n; i++) y[i] = y[i] * {k + 2} % 1009 + x[i];\n" for k in range(64)
        )
        self.write("run.c", f"void f(int n, const int x[n], int y[n]) {{\n{loops}}}\n")
        self.assertEqual(self.firth("explain", "run.c").stdout.count("fused with the loop"), 62)
        self.firth("check", "run.c", *self.save(x=np.arange(9, dtype=np.int32)))

    def test_a_long_chain_of_else_if_is_left_as_written(self):
        arms = "".join(f"if (x[i] < {k}) y[i] = x[i + {k}]; else\n" for k in range(300))
        head = "void f(int n, const float *x, float *y) {\nfor (int i = 0; i < n; i++) {\n"
        self.write("chain.c", f"{head}{arms}y[i] = 0;\n}}\n}}\n")
        self.assertIn("nested over 200 deep", self.firth("explain", "chain.c").stdout)


if __name__ == "__main__":
    unittest.main()
