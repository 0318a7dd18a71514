"""--small: code for a board without a heap, stdio or threads."""

import re
import unittest

import numpy as np
import suite
from support import F32, HERE, STRICT_C, HostTest, mlp, model, needs, node, run_onnxruntime

CC = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
NET = mlp([6, 40, 3])
CONV = model(
    [
        node("Conv", "x w b", "sums", pads=[1] * 4),
        node("Relu", "sums", "positive"),
        node("MaxPool", "positive", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("GlobalAveragePool", "pooled", "means"),
        node("Softmax", "means", "y", axis=1),
    ],
    {"x": [1, 2, 10, 10]},
    {"y": [1, 4, 1, 1]},
    {"w": suite.samples(72).reshape(4, 2, 3, 3) / 8, "b": F32([1, 2, 0, 1])},
)
WORDS = """\
#include <stddef.h>
#include <stdint.h>
void outer(int n, const long *a, const char *b, double (*c)[64]) {
    for (int j = 0; j < 64; j++)
        for (int i = 0; i < n; i++)
            for (int k = 0; k < n; k++) c[i][j] += (double)a[k] * b[j];
}
float weighted(size_t n, const int64_t *counts, const float *x) {
    float sum = 0;
    for (size_t i = 0; i < n; i++) sum += x[i] * (float)counts[i];
    return sum;
}
"""
NAMES = "net", "conv", "kernels", "levels"


class Small(HostTest):
    def setUp(self):
        self.write("net.onnx", NET)

    @needs(CC.split()[0], "qemu-arm")
    def test_a_cortex_m4(self):
        self.write("conv.onnx", CONV)
        sources = HERE / "sources"
        self.build("net.onnx", "--small", "-o", "net.c")
        self.build("conv.onnx", "--small", "-o", "conv.c")
        gradient = "--vjp", "x", "--size", "n=100"
        self.build(sources / "entropy.c", *gradient, "--small", "-o", "kernels.c")
        self.build(sources / "levels.mlir", sources / "level.c", "--small", "-o", "levels.c")
        files = [f"{name}.c" for name in NAMES]
        for file in files:
            self.assertNotRegex(
                self.read(file), rb"alloc\(|\bfree\b|printf|fopen\b|pragma omp|pthread"
            )
        # Without stubs for the system's calls, anything that needs a heap or a file fails to link.
        host = "-nostartfiles", "-I.", "-x", "c", HERE / "hosts/board.inc"
        self.call(*CC.split(), *STRICT_C, "-O2", *files, *host, "-lm", "-o", "board")
        output = self.call("qemu-arm", "./board").stdout

        [y] = run_onnxruntime(NET, x=suite.samples(24).reshape(4, 6))
        image = suite.samples(200).reshape(1, 2, 10, 10)
        suite.compare(output, [y[0], y, *run_onnxruntime(CONV, x=image), *suite.of_sources(100)])

    @needs(CC.split()[0])
    def test_the_totals_are_those_of_the_object(self):
        done = self.build("net.onnx", "--small", "-o", "net.c", FIRTH_CROSS_CC=CC)
        self.assertIn("for batch of 1; for more, define NET_WORKSPACE_BYTES", done.stderr)
        ram, static, stack, flash, weights, code = map(int, re.findall(rb" \(?(\d+)", done.stdout))
        self.call(*CC.split(), "-O2", "-c", "net.c")
        text, data, bss = map(int, self.call("size", "net.o").stdout.split(b"\n")[1].split()[:3])
        self.assertEqual((static, flash), (data + bss, text + data))
        self.assertEqual((ram, flash), (static + stack, weights + code))
        self.assertGreaterEqual(weights, 4 * (6 * 40 + 40 + 40 * 3 + 3))
        self.assertGreater(stack, 0)

    @needs(CC.split()[0])
    def test_types_that_differ_on_the_board(self):
        self.write("words.c", WORDS)
        self.build("words.c", "--entry", "outer", "--strict", "--small", "-o", "outer.c")
        for cc, has_kernel in (("gcc", True), (CC, False)):
            self.call(*cc.split(), *STRICT_C, "-O1", "-c", "outer.c")
            self.assertEqual(b"firth_outer_1" in self.call("nm", "outer.o").stdout, has_kernel)
        gradient = "words.c", "--entry", "weighted", "--vjp", "x", "--small", "-o", "gradient.c"
        self.build(*gradient, FIRTH_CROSS_CC=CC)
        self.write("words.c", WORDS.replace("int64_t", "long"))
        errors = self.build(*gradient, status=1, FIRTH_CROSS_CC=CC).stderr
        self.assertIn("a type of weighted differs", errors)

    def test_what_needs_a_heap_is_refused(self):
        nodes = [
            node("Compress", "x keep", "kept", name="chooser"),
            node("CumSum", "kept axis", "sums", name="chooser's sums"),
            node("ReduceMax", "sums", "y"),
        ]
        inputs = {"x": [9], "keep": (bool, [9])}
        self.write("heap.onnx", model(nodes, inputs, {"y": [1]}, {"axis": np.int64(0)}))
        errors = self.build("heap.onnx", "--small", "-o", "heap.c", status=1).stderr
        self.assertRegex(errors, 'heap.onnx: node "chooser.*needs a heap')
        self.write("bias.c", "float f(const float *b, float x) { return b ? *b * x : x; }")
        errors = self.build("bias.c", "--vjp", "x", "--small", "-o", "heap.c", status=1).stderr
        self.assertRegex(errors, "bias.c:1:.*`b` may be NULL")
        self.assertFalse((self.folder / "heap.c").exists())


if __name__ == "__main__":
    unittest.main()
