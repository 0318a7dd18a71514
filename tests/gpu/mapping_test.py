"""The mapping: each way to run a nest gives cc's results, and is the way that is taken."""

import re
import sys
import unittest
from pathlib import Path

from support import GpuTest

FOLDER = Path(__file__).with_name("mapping")
SOURCES = sorted(map(str, FOLDER.glob("*.c")))
WAYS = {
    "words": "a thread for each trip",
    "triangle": "a thread for each trip",
    "transposed": "transposed through tiles in shared memory",
    "private_arrays": "a thread for each trip",
    "shortest_paths": "split around the one trip",
    "softmax": "a block of 128 threads for each trip",
    "smoothed": "a block of 128 threads for each trip",
    "moments": "reduced in slices",
    "column_sums": "reduced in slices",
    "sum_of_norms": "reduced in slices",
    "place_of_greatest": "a search, by two reductions; on the GPU, reduced in slices",
    "last_of_least": "a block of 128 threads for each trip",
    "strided": "a product in tiles of 64 by 64",
    "convolution": "a product in tiles",
    "min_plus": "a product in tiles",
    "diffuse": "on the host, around kernels",
    "relax": "on the host, around kernels",
    "settle": "on the host, around kernels",
    "small_state": "stays on the host, since it has no parallelism",
    "around_a_scan": "stays on the host, since it has no parallelism",
    "factorise": "in one block",
}
WAYS_WITH_CUBLAS = {
    "strided": "a product by cuBLAS with an added matrix",
    "layer": "a product by cuBLAS and then one kernel",
    "scaled": "a product by cuBLAS and then one kernel",
    "convolution": "a product by cuBLAS and then one kernel",
    "min_plus": "a product in tiles",
}


class Results(GpuTest):
    def compare(self, target, size, *flags):
        self.firth("build", *SOURCES, *target, *flags, "-o", "built.so")
        reference = ["cc", "-O1", "-ffp-contract=off", "-shared", "-fPIC", *SOURCES, "-lm"]
        self.finish(self.start(*reference, "-o", "reference.so"))
        libraries = [self.folder / "built.so", self.folder / "reference.so"]
        exact = ["exact"] if "--exact" in flags else []
        done = self.finish(
            self.start(sys.executable, FOLDER / "calls.py", *libraries, size, *exact)
        )
        self.assertNotIn("on the host", done.stderr)

    def test_pocl(self):
        self.compare(self.on_pocl(), "small")

    def test_oclgrind(self):
        self.compare(self.on_oclgrind(), "tiny")

    def test_the_stand_in_for_cuda(self):
        self.compare(self.on_emulated_cuda(), "tiny")
        self.assertGreater(self.cuda_counts()["cublasLtMatmul"], 0)

    def test_exact_gives_the_bits_of_cc(self):
        self.compare(self.on_emulated_cuda(), "tiny", "--exact")
        self.assertNotIn("cublasLtMatmul", self.cuda_counts())


class Choices(GpuTest):
    def assert_ways(self, ways, *flags):
        report = self.firth("explain", *SOURCES, *flags).stdout
        for function, way in ways.items():
            self.assertRegex(report, f": {function}: .*{re.escape(way)}")
        return report

    def plan_of(self, function):
        words = ["show", FOLDER / "placement.c", "--entry", function, "--as", "plan"]
        return self.firth(*words, "--target", "opencl").stdout

    def test_each_nest_goes_its_way(self):
        self.assertNotIn("left as written", self.assert_ways(WAYS, "--target", "opencl"))

    def test_large_products_go_to_cublas(self):
        self.assert_ways(WAYS_WITH_CUBLAS, "--target", "cuda")

    def test_only_tf32_trusts_the_relu_of_cublas(self):
        ways = {"layer": "a product by cuBLAS with a bias, an added matrix, a ReLU"}
        self.assert_ways(ways, "--target", "cuda", "--tf32")

    def test_exact_keeps_libm_on_the_host(self):
        ways = {"softmax": "stays on the host, since --exact asks for the bits of libm's exp"}
        self.assert_ways(ways | {"strided": "a product in tiles"}, "--target", "cuda", "--exact")

    def test_a_time_loop_copies_nothing(self):
        self.assertNotIn("copy", self.plan_of("diffuse"))

    def test_only_the_scalar_that_decides_comes_back(self):
        self.assertEqual(re.findall(r"copy (\w+?)_", self.plan_of("descend")), ["error"])

    def test_what_threads_share_across_a_barrier_is_not_restricted(self):
        self.write(
            "sums.c",
            """void sums(int n, const float x[restrict n][n], float y[restrict n]) {
                for (int i = 0; i < n; i++)
                    for (int j = 0; j < n; j++)
                        y[i] += x[i][j];
            }""",
        )
        code = self.firth("show", "sums.c", "--as", "c", "--target", "cuda").stdout
        self.assertEqual(set(re.findall(r"\*__restrict__ ([xy])_", code)), {"x"})

    def test_a_loop_left_on_the_host_fails_strict(self):
        self.write(
            "scan.c", "void f(int n, float *x) { for (int i = 1; i < n; i++) x[i] += x[i-1]; }"
        )
        words = ["explain", "scan.c", "--target", "opencl", "--strict"]
        self.assert_fails(words, "scan.c:1:27", "stays on the host")

    def test_an_unknown_reach_is_not_guessed(self):
        self.write(
            "chase.c",
            """void chase(int n, int *at, const float *restrict table, float *restrict y) {
                for (int i = 0; i < n; i++) {
                    at[i] = at[i] * 7 + (int)y[i];
                    y[i] = table[at[i]];
                }
            }""",
        )
        report = self.firth("explain", "chase.c", "--target", "opencl").stdout
        self.assertIn("which elements of `table` to copy to the GPU; declare its length", report)


if __name__ == "__main__":
    unittest.main()
