"""cmake/Firth.cmake. tests/docs builds the Fortran example with it."""

import os
import sys
import unittest

import numpy as np
import onnx
from support import FIRTH, ROOT, HostTest, assert_close, mlp, run_onnxruntime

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
