"""Built code for a GPU: what nvcc makes of it, and what its hosts get on PoCL and the stand-in."""

import shutil
import sys
import unittest
from pathlib import Path

import numpy as np
import onnx
from support import FIRTH, ROOT, GpuTest, floats, nvcc, support_of

embed = support_of("embed")
SOURCES = Path(__file__).resolve().parent / "sources"
STRICT_NVCC = "-Werror=all-warnings", "-Xcompiler=-Werror"

CALLER = """\
#include <stdint.h>
int norm(int64_t rows, const float *x, float *y);
float energy(int n, const float x[n][4], float y[n][4]) {
    norm(n, x[0], y[0]);
    float sum = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 4; j++)
            sum += y[i][j] * y[i][j];
    return sum;
}
"""

FORTRAN_HOST = """\
program host
  use iso_c_binding
  use k_mod
  real(c_float) :: x(4, 1) = 1, y(4, 1), slopes(4, 1) = 0, seeds(4, 1) = 0, sum
  print *, norm(1_c_int64_t, x, y) == NORM_GPU_FAILED, norm_message(NORM_GPU_FAILED)
  sum = energy_vjp(1, x, y, seeds, 1.0, slopes)
  print *, energy_vjp_status() == ENERGY_VJP_GPU_FAILED, all(slopes /= slopes)
end program
"""

SPARSE = """\
typedef struct { float weight; int tag; } entry;
float total(int n, const int starts[n + 1], const entry e[n], const float *x) {
    float sum = 0;
    for (int k = 0; k < starts[n]; k++)
        sum += e[0].weight * x[k] * x[k];
    return sum;
}
"""

ON_THE_DEVICE = """\
import ctypes, sys
import numpy as np
sys.path.append(sys.argv[1])
from gpu.kit.memory import DeviceMemory
memory, k = DeviceMemory(), ctypes.CDLL("./k.so")
x, entries = np.arange(5, dtype="f4"), np.ones(4, "f4")
arrays = np.array([0, 2, 4], "i4"), entries, x, x * 0
starts, entries_there, x_there, slopes = (ctypes.c_void_p(memory.put(a)) for a in arrays)
k.total_vjp.restype, k.total_vjp_message.restype = ctypes.c_float, ctypes.c_char_p
for e in entries.ctypes, entries_there, None:
    total = k.total_vjp(2, starts, e, x_there, ctypes.c_float(1), slopes)
    status = k.total_vjp_status()
    print(status, total, memory.get(slopes.value, x), k.total_vjp_message(status))
"""


def product(weights):
    ports = {"x": ["rows", weights.shape[0]]}, {"y": ["rows", weights.shape[1]]}
    return embed.model([embed.node("MatMul", "x w", "y")], *ports, {"w": weights})


class BuildTest(GpuTest):
    def call(self, *words):
        return self.finish(self.start(*words)).stdout

    def save_model(self, name, weights):
        onnx.save(product(weights), self.folder / f"{name}.onnx")


class WithNvcc(BuildTest):
    def setUp(self):
        super().setUp()
        self.nvcc = nvcc()
        self.environment |= {"CUDA_VISIBLE_DEVICES": "", "FIRTH_NVCC": self.nvcc}

    def test_the_sources_keep_their_meaning(self):
        """There is no device, and the report of that is turned off, so their own loops run."""
        self.call("cc", "-w", SOURCES / "dialect.c", "-lm", "-o", "as_c")
        self.firth("build", SOURCES / "dialect.c", "-o", "k.cu")
        self.write("quiet.h", "#define FIRTH_GPU_REPORT(place, reason, has_failed)\n")
        self.call(self.nvcc, *STRICT_NVCC, "-arch=sm_90", "-include", "quiet.h", "k.cu", "-o", "k")
        self.assertEqual(self.call("./k"), self.call("./as_c"))
        symbols = {line.split()[-1] for line in self.call("nm", "-g", "k").splitlines()}
        self.assertLessEqual({"norm", "std", "shared_table", "twice", "trace"}, symbols)

    @unittest.skipUnless(shutil.which("gfortran"), "gfortran is not installed")
    def test_fortran_calls_a_model_and_a_gradient_and_hears_of_no_device(self):
        self.save_model("norm", floats(4, 4))
        self.write("energy.c", CALLER)
        self.write("host.f90", FORTRAN_HOST)
        self.firth("build", "energy.c", "norm.onnx", "--vjp", "x", "--fortran", "-o", "k.cu")
        self.assertEqual((self.folder / "k.cu").read_text().count("#define FIRTH_GPU_ONLY"), 1)
        self.call(self.nvcc, *STRICT_NVCC, "-arch=sm_80", "-c", "k.cu", "-o", "kernels.o")
        self.call("gfortran", "-c", "k.f90", "host.f90")
        self.call(self.nvcc, "-arch=sm_80", "kernels.o", "k.o", "host.o", "-lgfortran", "-o", "k")
        self.assertRegex(self.call("./k"), r"(?s)^ T .*CUDA.*\n T T\n$")

    def test_a_network_with_an_embedded_table(self):
        self.write(
            "level.c", "extern float gains[];\nfloat level(float x) { return gains[1] * x; }"
        )
        self.save("tables", gains=floats(2))
        network = ROOT / "tests/embed/sources/levels.mlir"
        self.firth("build", network, "level.c", "--inputs", "tables", "-o", "k.cu")
        self.call(self.nvcc, *STRICT_NVCC, "-arch=sm_80", "-c", "k.cu")
        self.assertRegex(self.call("nm", "k.o"), r"(?s) V gains\n.* T levels\n")

    def test_c_carries_a_fat_binary(self):
        self.save_model("net", floats(4, 4))
        self.environment["FIRTH_CUDA_ARCH"] = "sm_86"
        self.firth("build", "net.onnx", "--target", "cuda", "-o", "net.so")
        self.assertIn(b"-arch sm_86", (self.folder / "net.so").read_bytes())
        self.assertNotIn(b"-arch sm_80", (self.folder / "net.so").read_bytes())


class Running(BuildTest):
    def check_weights(self, target, output, *compiler):
        matrices = floats(3, 4, 4)
        for number in 2, 1, 0:
            self.save_model("net", matrices[number])
            self.firth("build", "net.onnx", "--weights", f"{number}.weights")
        self.firth("build", "net.onnx", *target, "-o", output)
        shutil.copy(SOURCES / "weights.inc", self.folder / "host.c")
        self.call(*compiler, "host.c", output, "-lm", "-o", "host")
        rows = np.loadtxt(self.call("./host").splitlines())
        np.testing.assert_array_equal(rows, [1, 2, 3, 4] @ matrices[[0, 1, 2, 2, 1, 2, 0]])

    def test_a_c_host_replaces_weights_on_opencl(self):
        self.check_weights(self.on_pocl(), "net.c", "cc", *embed.STRICT_C)
        self.environment["OCL_ICD_VENDORS"] = str(self.folder / "none")
        self.assertRegex(self.call("./host"), "^1 .*OpenCL")

    def test_large_weights_in_a_cu_file(self):
        self.on_emulated_cuda()
        weights, x = floats(601, 500), floats(2, 601)
        self.save_model("wide", weights)
        self.firth("build", "wide.onnx", "--size", "rows=2", "--name", "max", "-o", "k.cu")
        self.assertLess((self.folder / "k.cu").stat().st_size, 2 * weights.nbytes)
        self.call(self.environment["FIRTH_NVCC"], "-shared", "k.cu", "-o", "k.so")
        x.tofile(self.folder / "x")
        script = (
            "import ctypes, sys; y = ctypes.create_string_buffer(4000);"
            "status = ctypes.CDLL('./k.so').max(open('x', 'rb').read(), y);"
            "open('y', 'wb').write(y); sys.exit(status)"
        )
        self.call(sys.executable, "-c", script)
        self.assert_same(np.fromfile(self.folder / "y", "f4").reshape(2, -1), x @ weights)

    def test_a_gradient_of_c_keeps_off_the_devices_arrays(self):
        self.write("sparse.c", SPARSE)
        options = "--vjp", "x", "--extent", "x=starts[n]", *self.on_emulated_cuda()
        self.firth("build", "sparse.c", *options, "-o", "k.so")
        lines = self.call(sys.executable, "-c", ON_THE_DEVICE, ROOT / "bench").splitlines()
        self.assertEqual(lines[0], "0 14.0 [0. 2. 4. 6. 0.] b''")
        self.assertRegex(lines[1], r"^-10 nan \[0. 2. 4. 6. 0.\] .*weight")
        self.assertEqual(lines[2], "-1 nan [nan nan nan nan  0.] b'`e.weight` is NULL'")

    @unittest.skipUnless(shutil.which("cmake"), "CMake is not installed")
    def test_cmake_builds_a_network_for_opencl(self):
        self.on_pocl()
        project = f"""\
            cmake_minimum_required(VERSION 3.20)
            project(user LANGUAGES C)
            include("{ROOT}/cmake/Firth.cmake")
            firth_add_library(fast SOURCES "{ROOT}/bench/networks/relay.mlir" TARGET opencl SERIAL)
            add_executable(user main.c)
            target_link_libraries(user PRIVATE fast)
            """
        main = """\
            #include "fast.h"
            #include <stdio.h>
            int main(void) {
                int32_t x[] = {1, 5, 9}, y[3];
                int status = relay(3, x, y);
                printf("%d %d %d%s", y[0], y[1], y[2], relay_message(status));
                return status == RELAY_GPU_FAILED;
            }
            """
        self.write("CMakeLists.txt", project)
        self.write("main.c", main)
        self.call("cmake", "-B", "out", "-G", "Ninja", f"-DFIRTH_EXECUTABLE={FIRTH}")
        self.call("cmake", "--build", "out")
        self.assertEqual(self.call("out/user"), "6 18 30")


class Messages(BuildTest):
    def test_what_cxx_cannot_keep_is_refused_at_its_line(self):
        for line in (
            "int size = sizeof 'a';",
            "int f(int a) { __typeof__(a < 2) b = a; return b; }",
            "int f(int a) { int *p = (int[]){a, a}; return *p; }",
            "int f(int a) { return _Generic(a, int: 1); }",
            "struct { int a, b; } s = {.b = 1, .a = 2};",
            "int table[3] = {[2] = 1};",
            "struct nothing {};",
            "int x[9]; int f(void) { struct x { int a; }; return sizeof(x); }",
            "int f(int a) { if (a) goto end; int b = 1; a = b; end: return a; }",
            "int f(int n, int a[n++]) { return n; }",
        ):
            with self.subTest(line):
                self.write("own.h", f"\n\n{line}\n")
                self.write("k.c", '#include "own.h"\n')
                self.assert_fails(["build", "k.c", "-o", "out.cu"], "own.h:3:", "-o OUT.c")
                self.assertFalse((self.folder / "out.cu").exists())

    def test_a_network_needs_fixed_rates(self):
        words = ["build", ROOT / "bench/networks/sieves.mlir", "-o", "k.cu"]
        self.assert_fails(words, "sieves.mlir:", "a GPU needs rounds with fixed rates")

    def test_a_build_that_launches_nothing_says_so(self):
        loop = "void f(int n, float *x) { for (int i = 1; i < n; i++) x[i] = x[i %s] * x[i] + 1; }"
        for shift, is_idle in ("- 1", True), ("", False):
            self.write("k.c", loop % shift)
            notes = self.firth("build", "k.c", "-o", "out.cu").stderr
            self.assertEqual("note: the C launches nothing on the GPU" in notes, is_idle, notes)

    def test_only_a_fat_binary_needs_nvcc(self):
        self.save_model("net", floats(4, 4))
        self.environment["FIRTH_NVCC"] = str(self.folder / "missing")
        self.firth("build", "net.onnx", "-o", "net.cu")
        words = ["build", "net.onnx", "--target", "cuda", "-o", "net.c"]
        self.assert_fails(words, "the CUDA compiler", "FIRTH_NVCC")
        self.environment["FIRTH_CUDA_ARCH"] = "80"
        self.assert_fails(words, "FIRTH_CUDA_ARCH takes a list")


if __name__ == "__main__":
    unittest.main()
