"""Models, a kernel, gradients and a network in one program, in the hosts that are hard on them."""

import unittest

import suite
from support import HERE, STRICT_C, STRICT_FORTRAN, HostTest, mlp, needs

SOURCES = [f"{name}.c" for name in suite.NAMES]
OBJECTS = [f"{name}.o" for name in suite.NAMES]


class Hosts(HostTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.environment |= {"OMP_NUM_THREADS": "2"}
        suite.build(cls, "--fortran")
        # With so small a grain, each entry starts a team.
        cls.call("gcc", *STRICT_C, "-O2", "-fopenmp", "-fPIC", "-DFIRTH_GRAIN=20", "-c", *SOURCES)
        cls.link("trials", *OBJECTS, "-fopenmp")

    @classmethod
    def link(cls, host, *words, output=None):
        source = "-x", "c", HERE / "hosts" / f"{host}.inc", "-x", "none"
        cls.call("gcc", *STRICT_C, "-I.", *source, *words, "-lm", "-o", output or host)

    def test_libm_alone(self):
        self.link("once", *SOURCES)
        suite.check(self.call("./once").stdout)

    @needs("clang-19")
    def test_clang_has_no_warnings(self):
        self.call("clang-19", *STRICT_C, "-fsyntax-only", *SOURCES)
        self.call("clang-19", *STRICT_C, "-O1", "-fopenmp", "-fPIC", "-S", *SOURCES)

    @needs("g++")
    def test_the_headers_are_cpp_too(self):
        headers = [
            word for name in ("net", "looped", "levels") for word in ("-include", f"{name}.h")
        ]
        self.write(
            "user.cpp", "int f() { net_context c{}; return net_in(&c, 0, nullptr, nullptr); }"
        )
        self.call("g++", "-std=c++11", *STRICT_C[1:], *headers, "-c", "user.cpp")
        self.assertIn(b" U net_in\n", self.call("nm", "user.o").stdout)

    def test_trials(self):
        for trial in (
            "no_allocation",
            "eight_threads_with_small_stacks",
            "in_a_parallel_region",
            "other_thread_counts",
            "after_fork",
            "with_traps",
            "refusals",
            "stopping",
        ):
            with self.subTest(trial):
                self.call("./trials", trial, OMP_STACKSIZE="128K")

    def test_after_dlclose(self):
        self.link(
            "once", *OBJECTS, "-DIS_LIBRARY", "-shared", "-fPIC", "-fopenmp", output="once.so"
        )
        self.link("unloading")
        output = self.call("./unloading", OMP_WAIT_POLICY="active").stdout
        once = output[: len(output) // 3]
        self.assertEqual(output, 3 * once)
        suite.check(once)

    @needs("gfortran")
    def test_fortran_with_traps(self):
        modules = [f"{name}.f90" for name in suite.NAMES]
        options = "-fopenmp", "-ffpe-trap=invalid,zero,overflow"
        host = HERE / "hosts/calls.f90"
        self.call("gfortran", *STRICT_FORTRAN, *options, *modules, host, *OBJECTS, "-o", "calls")
        self.assertEqual(self.call("./calls").stderr, "")
        suite.check(self.read("results"))

    def test_the_code_of_one_row_is_small(self):
        self.write("row.onnx", mlp([18, 64, 64, 224], rows=1))
        self.build("row.onnx", "--weights", "row.weights", "-o", "row.c")
        self.call("gcc", "-O2", "-fopenmp", "-c", "row.c")
        self.assertLess(len(self.read("row.c")), 50_000)
        self.assertLess(len(self.read("row.o")), 50_000)


if __name__ == "__main__":
    unittest.main()
