"""Kernels on their way into a program: OpenMP, archives, libraries and build systems."""

import shutil
import unittest

from support import FILL, FIRTH, DriverTest


class Links(DriverTest):
    def needs_openmp(self, name):
        return "omp.so" in self.call("readelf", "-d", name).stdout

    def test_any_link_takes_the_objects(self):
        self.cc("-O2 -fPIC -ffunction-sections -c fill.c main.c")
        self.call("ar", "rcs", "libfill.a", "fill.o")
        for line in ("main.o fill.o", "-static main.o fill.o"):
            self.real(line)
            self.assertEqual(self.output_of(), "311 alone")
        for line in ("main.o -L. -lfill -s -Wl,--gc-sections", "-static main.o libfill.a"):
            self.cc(line)
            self.assertEqual(self.output_of(), "311 threads")
        self.cc("-shared fill.o -o libfill.so -Wl,-z,defs")
        self.assertNotIn("firth", self.call("nm", "-D", "libfill.so").stdout)
        self.real("main.o ./libfill.so")
        self.assertEqual(self.output_of(), "311 threads")

        self.write("other.c", "int main(void) { return 0; }")
        self.cc("-O2 other.c libfill.a")
        self.assertFalse(self.needs_openmp("a.out"))

        # Under these, each thread would do all of the work.
        self.write("stubs.c", "int omp_get_thread_num(void) { return 0; }")
        report = self.cc("main.o fill.o stubs.c", FIRTH_EXPLAIN="1").stderr
        self.assertIn("a.out: its kernels have one thread", report)
        self.assertEqual(self.output_of(), "311 alone")

    def test_one_source_twice_in_a_program(self):
        self.write("twin.c", "static " + FILL[FILL.index("void") :] + "void (*NAME)() = fill;\n")
        self.write(
            "main.c",
            """
            #include <stdio.h>
            extern void (*a)(), (*b)(), (*c)();
            int x[9999] = {1}, y[3][9999];
            int main(void) {
                a(9999, x, y[0]), b(9999, x, y[1]), c(9999, x, y[2]);
                printf("%d %d %d", y[0][0], y[1][0], y[2][0]);
            }
            """,
        )
        for name, step in (("a", 2), ("b", 2), ("c", 9)):
            self.cc(f"-O2 -DNAME={name} -DSTEP={step} -c twin.c -o {name}.o", FIRTH_CFLAGS="-O0")
            self.assertTrue(self.has_kernel(f"{name}.o"))
        self.cc("main.c a.o b.o c.o")
        self.assertEqual(self.output_of(), "2 2 9")

    def test_compile_and_link(self):
        self.write("fill.txt", FILL + "static int unused;\n")
        line = "-O2 -flto -Wall -MD -x c fill.txt -x none main.c -o program"
        expected = self.real(line).stderr, self.read("program.d")
        self.assertEqual((self.cc(line).stderr, self.read("program.d")), expected)
        self.assertEqual(self.output_of("./program"), "311 threads")

    def test_one_thread_needs_no_openmp(self):
        self.cc("-O2 fill.c main.c", FIRTH_FLAGS="--threads 1")
        self.assertTrue(self.has_kernel("a.out"))
        self.assertFalse(self.needs_openmp("a.out"))

    def test_link_that_fails(self):
        errors = self.cc("-O2 main.c", status=1).stderr
        self.assertEqual(errors.count("undefined reference to `fill'"), 1)
        self.assertFalse((self.folder / "a.out").exists())


class BuildSystems(DriverTest):
    @unittest.skipUnless(shutil.which("make"), "make is not installed")
    def test_make(self):
        self.write("step.h", "#define STEP 4\n")
        self.write("Makefile", "CFLAGS=-O2 -MMD -include step.h\nmain: fill.o main.o\n-include *.d")
        words = "make", "-j2", f"CC={FIRTH} cc"
        self.call(*words, FIRTH_EXPLAIN="report")
        self.assertEqual(self.output_of("./main"), "411 threads")
        self.assertIn(b"fill.c:6:5: fill: threaded", self.read("report"))
        self.call(*words, "--question")
        self.call(*words, "--question", "--what-if=step.h", status=1)

    def test_cmake(self):
        self.write(
            "CMakeLists.txt",
            """
            cmake_minimum_required(VERSION 3.20)
            project(fill C)
            add_library(fill STATIC fill.c)
            target_compile_definitions(fill PRIVATE STEP=6)
            add_executable(main main.c)
            target_link_libraries(main fill)
            """,
        )
        flags = "-GNinja -Bbuild -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        self.call("cmake", *flags.split(), CC=f"{FIRTH} cc")
        self.call("cmake", "--build", "build")
        self.assertEqual(self.output_of("build/main"), "611 threads")
        self.assertIn("#define STEP 6", self.firth("show", "fill.c", "--as", "c").stdout)

    def test_launcher(self):
        self.cc(f"{shutil.which('cc')} -O2 fill.c main.c", FIRTH_CC="./absent")
        self.assertEqual(self.output_of(), "311 threads")


if __name__ == "__main__":
    unittest.main()
