"""The copy of the runtime that built code carries, in a host that loads and unloads it."""

import unittest

from support import EMULATED, GpuTest, require

SOURCE = """\
    void square(int n, const float a[n][n], float b[n][n]) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                b[i][j] = 0;
                for (int k = 0; k < n; k++)
                    b[i][j] += a[i][k] * a[k][j];
            }
    }
"""

# It leaves the last copy loaded, whose destructors then run after the drivers' own.
HOST = """\
    #include <dlfcn.h>
    #include <stdio.h>

    int main(int count, char **words) {
        void *stand_in = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
        long (*count_of)(const char *) = dlsym(stand_in, "emulated_count");
        static float a[64][64], b[64][64];
        for (int round = 1; round <= 3; round++) {
            void *library = dlopen("./square.so", RTLD_NOW);
            void (*square)(int, float (*)[64], float (*)[64]) = dlsym(library, "square");
            a[5][5] = round;
            for (int i = 0; i < 3; i++)
                square(64, a, b);
            if (round < 3) dlclose(library);
            printf("%g %s\\n", b[5][5], count_of("live") ? "held" : "freed");
        }
    }
"""


class CarriedTest(GpuTest):
    def check_unloading(self, target, stand_in):
        self.firth("build", self.write("source.c", SOURCE), *target, "--strict", "-o", "square.c")
        self.finish(self.start("cc", "-shared", "-fPIC", "square.c", "-o", "square.so"))
        self.finish(self.start("cc", self.write("host.c", HOST), "-o", "host"))
        result = self.finish(self.start("./host", stand_in))
        self.assertEqual((result.stdout, result.stderr), ("1 freed\n4 freed\n9 held\n", ""))

    def test_opencl(self):
        watcher = require(EMULATED / "libwatched_opencl.so", "OpenCL's headers")
        self.check_unloading(self.on_pocl(), watcher)

    def test_cuda(self):
        self.check_unloading(self.on_emulated_cuda(), "libcuda.so.1")


if __name__ == "__main__":
    unittest.main()
