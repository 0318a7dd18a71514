"""The runtime alone, with the kernels in runtime/, and its own copies of the drivers' headers."""

import contextlib
import ctypes
import re
import unittest
from pathlib import Path

from support import BUILD, EMULATED, ROOT, GpuTest, emulated_cuda, nvcc, oclgrind, pocl, require

KERNELS = ROOT / "tests/gpu/runtime/kernels.cu"
GROUPS = "sharing", "grids", "streams", "memory", "failures"


class RuntimeTest(GpuTest):
    def run_groups(self, api, image, stand_in, *groups, status=0):
        program = require(BUILD / "gpu_runtime", "cmocka")
        return self.finish(self.start(program, api, image, stand_in, *groups), status).stdout


class OpenclTest(RuntimeTest):
    def watcher(self):
        return require(EMULATED / "libwatched_opencl.so", "OpenCL's headers")

    def refusal(self, image=KERNELS, **variables):
        self.on_pocl()
        self.environment.update(variables)
        return self.run_groups("opencl", image, self.watcher(), "open", status=1)

    def setUp(self):
        super().setUp()
        # The drivers never free their compilers. The watcher counts what the runtime holds.
        self.environment["LSAN_OPTIONS"] = "detect_leaks=0"

    def test_on_pocl(self):
        self.on_pocl()
        self.run_groups("opencl", KERNELS, self.watcher(), "delicate", *GROUPS)

    def test_on_oclgrind(self):
        self.on_oclgrind()
        self.run_groups("opencl", KERNELS, "", "sharing", "grids")

    def test_oclgrind_sees_an_overrun_by_one_element(self):
        self.on_oclgrind()
        image = self.write(
            "k.cl", KERNELS.read_text().replace("128 * row + lane", "128 * row + lane + 1")
        )
        with self.assertRaisesRegex(AssertionError, "Invalid read of size 4"):
            self.run_groups("opencl", image, "", "grids")

    def test_the_device_is_chosen_by_number_or_name(self):
        self.write("vendors/a.icd", Path(pocl()["OCL_ICD_VENDORS"]).read_text())
        self.write("vendors/b.icd", oclgrind()["OCL_ICD_VENDORS"])
        self.on_pocl()
        self.environment["OCL_ICD_VENDORS"] = str(self.folder / "vendors")
        names = {}
        for choice in "", "0", "1", "GRIND":
            self.environment["FIRTH_OPENCL_DEVICE"] = choice
            names[choice] = self.run_groups("opencl", KERNELS, "", "open")
        self.assertNotEqual(names["0"], names["1"])
        self.assertIn("Oclgrind", names["GRIND"])
        self.assertEqual(names[""], names["GRIND"])  # it alone calls itself a GPU

    def test_a_device_that_is_no_gpu_is_not_taken_in_silence(self):
        self.write("k.c", "void k(int n, float x[n]) { for (int i = 0; i < n; i++) x[i] += 1; }")
        words = "check", "k.c", "n=9", *self.on_pocl()
        self.assertEqual(self.firth(*words).stderr, "")
        self.environment["FIRTH_OPENCL_DEVICE"] = ""
        self.assertRegex(self.firth(*words).stderr, "note: OpenCL has no GPU here")

    def test_no_such_device(self):
        self.assertRegex(self.refusal(FIRTH_OPENCL_DEVICE="7"), "FIRTH_OPENCL_DEVICE=7: 0 is .")

    def test_no_driver(self):
        self.assertIn("no OpenCL driver", self.refusal(OCL_ICD_VENDORS=str(self.folder)))

    def test_no_device(self):
        self.assertIn("no OpenCL device", self.refusal(POCL_DEVICES="none"))

    def test_no_doubles(self):
        self.assertIn("compute in double", self.refusal(EMULATED_NO_DOUBLES="1"))

    def test_too_few_threads(self):
        self.assertRegex(self.refusal(EMULATED_THREADS="64"), "sum_rows needs blocks of 128 .* 64")

    def test_the_log_of_a_failed_build(self):
        self.assertIn("mystery", self.refusal(self.write("k.cl", "__kernel void k(mystery x) {}")))


class CudaTest(RuntimeTest):
    def setUp(self):
        super().setUp()
        self.on_emulated_cuda()
        self.image = Path(self.cache, "kernels.fatbin")
        if not self.image.exists():
            self.finish(
                self.start(emulated_cuda()["FIRTH_NVCC"], "-fatbin", "-o", self.image, KERNELS)
            )

    def on_cuda(self, *groups, status=0, **variables):
        self.environment.update(variables)
        return self.run_groups("cuda", self.image, "libcuda.so.1", *groups, status=status)

    def test_on_the_stand_in(self):
        self.on_cuda(*GROUPS, "cuda")

    def test_small_grids_and_the_environments_tf32(self):
        self.on_cuda("grids", "cuda", EMULATED_GRID="2", NVIDIA_TF32_OVERRIDE="1")

    def test_no_device(self):
        self.assertIn("no CUDA device", self.on_cuda("open", status=1, CUDA_VISIBLE_DEVICES=""))

    def test_the_callers_current_device_is_taken(self):
        self.assertEqual(self.on_cuda("open"), "Emulated GPU 0\n")
        self.assertIn("Emulated GPU 1\n", self.on_cuda("second_gpu", "open", "sharing"))

    def test_kernels_for_another_gpu(self):
        said = self.on_cuda("open", status=1, EMULATED_FAULT="cuModuleLoadData:1:209")
        self.assertRegex(said, "not compiled for Emulated GPU 0; .* FIRTH_CUDA_ARCH=sm_80")
        self.assertEqual(self.cuda_counts()["live"], 1)  # the context


class WithoutCudaTest(RuntimeTest):
    def test_no_driver(self):
        with contextlib.suppress(OSError):
            ctypes.CDLL("libcuda.so.1")
            self.skipTest("a CUDA driver is installed")
        self.assertIn(
            "no CUDA driver: libcuda.so.1", self.run_groups("cuda", KERNELS, "", "open", status=1)
        )


class HeadersTest(GpuTest):
    """Each constant has its header's value, and each function its parameters' sizes."""

    SIZES = """
        template <class Result, class... Parameters>
        constexpr long sizes(Result (*)(Parameters...)) {
            long digits = 0;
            ((digits = 3 * digits + (sizeof(Parameters) == 8 ? 2 : 1)), ...);
            return 3 * digits + sizeof(Result) / 4;
        }
        #define SAME(Result, name, list) static_assert(sizes((Result(*)list)0) == sizes(name));
        #define STATUS(name, list) SAME(int, name, list)
        #define HANDLE(name, list) SAME(void *, name, list)
    """

    def check(self, ours, theirs, checks, *flags):
        text = "".join((ROOT / "src" / header).read_text() for header in ours)
        constants = re.findall(r"^    FIRTH_GPU_(\w+) = ", text, re.M)
        self.assertGreater(len(constants), 15)
        lines = [f"#include <{header}>" for header in (*theirs, *ours)]
        lines += [f"static_assert(int({name}) == FIRTH_GPU_{name});" for name in constants]
        source = self.write("check.cpp", "\n".join([*lines, self.SIZES, checks]))
        self.finish(
            self.start("g++", "-std=c++17", "-fsyntax-only", f"-I{ROOT}/src", *flags, source)
        )

    def test_cuda(self):
        checks = """
            FIRTH_GPU_CU_CALLS(STATUS) FIRTH_GPU_LT_CALLS(STATUS)
            static_assert(sizeof(firth_gpu_lt_choice) == sizeof(cublasLtMatmulHeuristicResult_t));
        """
        headers = Path(nvcc()).resolve().parents[1] / "include"
        self.check(
            ["gpu/cuda/api.h", "gpu/cuda/cublas.h"],
            ["cuda.h", "cublasLt.h"],
            checks,
            f"-I{headers}",
        )

    def test_opencl(self):
        checks = "FIRTH_GPU_CL_CALLS(STATUS) FIRTH_GPU_CL_MAKERS(HANDLE)"
        header = require("/usr/include/CL/cl.h", "OpenCL's headers")
        self.check(["gpu/opencl/api.h"], [header], checks, "-DCL_TARGET_OPENCL_VERSION=120")


if __name__ == "__main__":
    unittest.main()
