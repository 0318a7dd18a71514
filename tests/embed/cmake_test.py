"""cmake/Firth.cmake, and the example that uses it."""

import os
import sys
import unittest

import numpy as np
import onnx
from support import FIRTH, ROOT, HostTest, assert_close, mlp, mlp_gradient, needs, run_onnxruntime

EXAMPLE = ROOT / "examples/fortran_host"

PROJECT = f"""\
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C)
include("{ROOT}/cmake/Firth.cmake")
firth_add_library(fast SOURCES "my code/scale.c" "my code/net.onnx" DEFINITIONS OFFSET=3
                  CPU scalar SERIAL WEIGHTS net.weights)
add_executable(user main.c)
target_link_libraries(user PRIVATE fast)
"""

MAIN = """\
#include "fast.h"
#include <stdio.h>
int main(void) {
    float y;
    if (net_load_weights("out/net.weights") || net(1, (float[300]){1}, &y)) return 1;
    printf("%d %.9g", scale(2), y);
}
"""


class CMake(HostTest):
    def configure(self, source, folder):
        programs = f"-DFIRTH_EXECUTABLE={FIRTH}", f"-DPython3_EXECUTABLE={sys.executable}"
        self.call("cmake", "-S", source, "-B", folder, "-G", "Ninja", *programs)

    @needs("gfortran")
    def test_the_fortran_host(self):
        self.configure(EXAMPLE, "example")
        self.assertNotIn(b"Warning", self.call("cmake", "--build", "example").stdout)
        self.call(sys.executable, EXAMPLE / "make_onnx.py", "retrained.onnx", "--seed", "1")
        self.build("retrained.onnx", "--weights", "retrained.weights")
        state = np.sin(np.float32(0.01) * np.float32(np.arange(1, 240_001) % 997)).reshape(-1, 4)
        for path, *words in (["example/heating.onnx"], ["retrained.onnx", "retrained.weights"]):
            proto = onnx.load(self.folder / path)
            [rates] = run_onnxruntime(proto, state=state)
            output = self.call("example/fortran_host", *words, OMP_NUM_THREADS="8").stdout
            rate, slopes = (np.float64(line.split(b":")[1].split()) for line in output.splitlines())
            assert_close(rate, rates.mean(dtype=np.float64))
            assert_close(slopes, mlp_gradient(proto, state, rates).mean(axis=0))
        errors = self.call("example/fortran_host", "retrained.onnx", status=1).stderr
        self.assertIn("is no file of weights", errors)

    def assert_prints(self, number, proto):
        self.call("cmake", "--build", "out")
        self.assertIn(b"no work to do", self.call("cmake", "--build", "out").stdout)
        printed = self.call("out/user").stdout.split()
        self.assertEqual(int(printed[0]), number)
        x = np.eye(1, 300, dtype=np.float32)
        assert_close(float(printed[1]), *run_onnxruntime(proto, x=x))

    def test_headers_and_external_data_are_dependencies(self):
        os.mkdir(self.folder / "my code")
        self.write("CMakeLists.txt", PROJECT)
        self.write("main.c", MAIN)
        self.write("my code/gain.h", "#define GAIN 10\n")
        self.write(
            "my code/scale.c", '#include "gain.h"\nint scale(int x) { return GAIN * x + OFFSET; }'
        )
        path = self.folder / "my code/net.onnx"
        onnx.save(mlp([300, 1]), path, save_as_external_data=True, location="data")
        self.configure(".", "out")
        self.assert_prints(23, onnx.load(path))
        self.write("my code/data", np.full(300, 7, np.float32).tobytes())
        self.assert_prints(23, onnx.load(path))
        self.write("my code/gain.h", "#define GAIN 100\n")
        self.assert_prints(203, onnx.load(path))


if __name__ == "__main__":
    unittest.main()
