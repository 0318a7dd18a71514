"""run, check, bench, explain and show with a GPU as their target."""

import json
import unittest

import numpy as np
import onnx
from support import GpuTest, cli, floats, support_of

models = support_of("onnx")

RAMP = """\
void ramp(int n, float x[n]) {
    float *volatile hidden = x + 1;
    float *y = hidden;
    for (int i = 0; i < n - 1; i++) y[i] = 2 * x[i];
}
"""
CHAIN = """\
float chain(int n, float x) {
    for (int i = 0; i < n; i++) x = x * x - 1;
    return x;
}
"""
CALLER = """\
#include <stdint.h>
int net(int64_t n, const float *x, float *y);
int apply(int n, const float x[n][3], float y[n][3]) { return net(n, &x[0][0], &y[0][0]); }
"""
HOST_ONLY = "none on the GPU; 'firth explain --target opencl' says why"


class CommandTest(GpuTest):
    def setUp(self):
        super().setUp()
        self.environment.setdefault("FIRTH_CFLAGS", "-O0")
        self.write("scale.c", cli.SCALE)
        self.x, self.w = floats(50, 3), floats(3)
        rows = np.float32, ["n", 3]
        nodes = [models.node("Mul", "x w", "a"), models.node("Relu", "a", "y")]
        net = models.model(nodes, {"x": rows}, {"y": rows}, {"w": self.w})
        onnx.save(net, self.folder / "net.onnx")

    def quietly(self, *words):
        done = self.firth(*words)
        self.assertEqual(done.stderr, "")
        return done.stdout


class OnPocl(CommandTest):
    def setUp(self):
        super().setUp()
        self.gpu = self.on_pocl()

    def test_a_function_and_a_model(self):
        x = floats(100)
        self.assert_same(self.results("scale.c", "a=2", *self.save(x=x), *self.gpu)["y"], 2 * x)
        results = self.results("net.onnx", *self.save(x=self.x), *self.gpu)
        self.assert_same(results["y"], np.maximum(self.x * self.w, 0))

    def test_checks_have_oracles_on_the_cpu(self):
        self.assertIn("agrees with cc -O2", self.quietly("check", "scale.c", "n=99", *self.gpu))
        self.assertIn("agrees with the interpreter", self.quietly("check", "net.onnx", *self.gpu))
        output = self.quietly("check", "scale.c", "n=20", "--vjp", "a,x", *self.gpu)
        self.assertIn("ok: the derivatives pass their checks", output)

    def test_a_wrong_result_fails_the_check(self):
        self.save("expected", y=self.x)
        words = ["check", "net.onnx", *self.save(x=self.x), "--expect", "expected", *self.gpu]
        self.assert_fails(words, "y[")

    def test_work_that_stays_on_the_host_is_noted_from_the_cache_too(self):
        self.write("chain.c", CHAIN)
        for options in (), (), ("--jvp", "x"):
            done = self.firth("run", "chain.c", "n=2", "x=2", *options, *self.gpu)
            self.assertIn("return: float32 = 8", done.stdout)
            self.assertIn("chain.c:1:7: note: all of chain runs on the host", done.stderr)
            self.assertIn(HOST_ONLY, done.stderr)

    def test_a_region_that_declines_is_noted_and_right(self):
        self.write("ramp.c", RAMP)
        words = "ramp.c", *self.save(x=np.ones(5, np.float32)), *self.gpu
        done = self.firth("run", *words)
        self.assertIn("= [1, 2, 4, 8, 16]", done.stdout)
        self.assertRegex(done.stderr, r"^ramp\.c:\d+.*: note: .* test on entry")


class OnCuda(CommandTest):
    """The stand-in fails on request, and its memory is out of the host's reach."""

    def setUp(self):
        super().setUp()
        self.gpu = self.on_emulated_cuda()

    def test_a_model_that_c_calls(self):
        self.write("apply.c", CALLER)
        words = "apply.c", "net.onnx", *self.save(x=self.x), *self.gpu
        self.assertIn("ok: firth agrees", self.quietly("check", *words))
        self.environment["EMULATED_FAULT"] = "cuLaunchKernel:1:719"
        self.assert_fails(["run", *words], "apply.c")

    def test_bench_with_copies_and_without(self):
        bindings = self.save(x=self.x)
        for words, keys in {
            ("scale.c", "n=9"): {"firth", "cc", "speedup"},
            ("net.onnx", *bindings): {"firth"},
            ("scale.c", "n=9", "--vjp", "x"): {"firth", "forward", "ratio"},
        }.items():
            report = json.loads(self.quietly("bench", *words, "--json", *self.gpu))
            self.assertEqual(set(report), keys | {"entry", "sizes", "device", "resident"})
            self.assertEqual(set(report["resident"]), keys)
            self.assertGreater(report["resident"]["firth"]["runs"], 0)

    def test_bench_of_a_function_that_needs_its_arrays(self):
        self.write("part.c", cli.SCALE[:-2] + "for (int i = 1; i < n; i++) y[i] *= y[i - 1]; }")
        output = self.quietly("bench", "part.c", "n=9", *self.gpu)
        self.assertRegex(output, "\non .+, with copies to and from it:\nfirth ")
        self.assertIn("resident on it: not timed", output)

    def test_tf32_is_checked_within_its_rounding(self):
        square = np.float32, [64, 64]
        net = models.model([models.node("MatMul", "a b", "y")], {"a": square, "b": square}, "y")
        onnx.save(net, self.folder / "product.onnx")
        words = ["check", "product.onnx", "--tf32", *self.gpu]
        self.assertIn("ok: firth agrees", self.quietly(*words))
        self.assert_fails([*words, "--rtol", "1e-5"], "y[")

    def test_failures_of_the_device(self):
        x = self.save(x=floats(1000, 3))
        entries = ["net.onnx", *x], ["scale.c", "a=2", "n=3000", "x=1"]
        self.environment["EMULATED_FAULT"] = "cuLaunchKernel:1:701"
        for entry in entries:
            self.assert_fails(["run", *entry, "-o", "out", *self.gpu], entry[0], "launch")
        del self.environment["EMULATED_FAULT"]
        self.environment["EMULATED_MEMORY"] = "4096"
        for entry in entries:
            self.assert_fails(["run", *entry, "-o", "out", *self.gpu], entry[0], "memory")
        self.assertFalse((self.folder / "out").exists())

    def test_no_device_is_found_before_anything_is_compiled(self):
        compiler = self.script("compiler", "touch compiled; exit 1")
        self.environment.update(CUDA_VISIBLE_DEVICES="", FIRTH_CC=compiler, FIRTH_NVCC=compiler)
        x = self.save(x=self.x)
        for words in (
            ["run", "scale.c", "a=1", "n=1", "x=1"],
            ["check", "net.onnx"],
            ["bench", "scale.c", "--vjp", "x"],
            ["train", "net.onnx", *x, "target=x.npy", "-o", "out.onnx"],
        ):
            self.assert_fails([*words, *self.gpu], "no CUDA device")
        self.assertFalse((self.folder / "compiled").exists())

    def test_explain_and_show_need_neither_a_device_nor_nvcc(self):
        self.environment.update(CUDA_VISIBLE_DEVICES="", FIRTH_NVCC="/nonexistent")
        for entry in ["scale.c"], ["net.onnx"], ["scale.c", "--vjp", "x"]:
            self.assertIn(entry[0], self.quietly("explain", *entry, *self.gpu))
            self.assertIn("__global__", self.quietly("show", *entry, "--as", "c", *self.gpu))

    def test_the_cpu_loads_no_driver(self):
        self.on_pocl()
        self.environment["LD_DEBUG"] = "files"
        for entry in ["scale.c", "n=9"], ["net.onnx"]:
            loaded = self.firth("check", *entry).stderr
            self.assertIn("libc.so", loaded)
            self.assertNotRegex(loaded, "(?i)libcuda|libcublas|opencl|pocl")
        self.assertIn("libcuda", self.firth("check", "net.onnx", *self.gpu).stderr)


if __name__ == "__main__":
    unittest.main()
