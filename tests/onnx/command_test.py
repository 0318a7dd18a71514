"""The firth command on models, alone and linked with C."""

import ctypes
import json
import os
import pty
import subprocess
import unittest

import numpy as np
from support import (
    FIRTH,
    ModelTest,
    assert_close,
    assert_same,
    floats,
    model,
    node,
    run_onnxruntime,
)

F32 = np.float32
W, X = floats(4, 3), floats(2, 4, seed=1)
INTERP = ("--target", "interp")
AWKWARD = ["int", "y0", "*/ ??/\n", "../up"]


def net(x="x", y="y", h="h", batch="batch"):
    nodes = [node("MatMul", [x, "w"], [h], name="dense"), node("Relu", [h], [y])]
    return model(nodes, {x: (F32, [batch, 4])}, [y, h], {"w": W})


class CommandTest(ModelTest):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        self.here = self.folder()
        os.chdir(self.here)
        self.put("net.onnx", net())
        np.save("x.npy", X)

    def put(self, name, proto):
        (self.here / name).write_bytes(proto.SerializeToString())

    def fails(self, words, *phrases):
        message = self.command(*words, status=1).stderr
        for phrase in phrases:
            self.assertIn(phrase, message)

    def cc(self, *words):
        strict = ["-std=c11", "-Wall", "-Wextra", "-Werror"]
        done = subprocess.run(["cc", *strict, *words, "-lm"], capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr.decode())


class Calling(CommandTest):
    def test_each_way_to_give_an_input(self):
        np.savez("many.npz", x=X, other=-X)
        np.savez("one.npz", any=X)
        for words in (
            ["x=x.npy"],
            ["--inputs", "."],
            ["--inputs", "many.npz"],
            ["x=many.npz"],
            ["x=one.npz"],
        ):
            self.command("run", "net.onnx", *words, *INTERP, "-o", "out")
            assert_close(np.load("out/h.npy"), X @ W)
        self.command("run", "net.onnx", "x=many.npz:other", *INTERP, "-o", "out")
        assert_close(np.load("out/y.npy"), np.maximum(-X @ W, 0))
        self.command("run", "net.onnx", "x=0.5", "--size", "batch=5", *INTERP, "-o", "out")
        assert_close(np.load("out/h.npy"), np.full((5, 4), 0.5, F32) @ W)

    def test_the_summary_and_only(self):
        lines = self.command(
            "run", "net.onnx", "x=x.npy", "--only", "h", *INTERP
        ).stdout.splitlines()
        self.assertEqual(lines[0], "net batch=2")
        self.assertEqual([line[:17] for line in lines[2:]], ["h: float32 (2, 3)"])

    def test_faults_are_found_before_anything_is_compiled(self):
        np.save("double.npy", X.astype(np.float64))
        np.savez("many.npz", a=X, b=X)
        for words, phrase in (
            ([], "the input x is missing"),
            (["x=1"], "give batch=N"),
            (["z=1"], "(it has batch, x)"),
            (["x=double.npy"], "double.npy: error: its elements are float64"),
            (["x=many.npz"], "it has no array 'x'; it has a, b"),
            (["x=x.npy", "batch=3"], "batch is given as 3, but x.npy has the shape (2, 4)"),
            (["x=x.npy", "--only", "z"], "inner value named 'z' (the results are y, h)"),
            (["x=x.npy", "--size", "n=1"], "no input has an axis named 'n'"),
            (["--entry", "other"], "the sources define net"),
        ):
            self.fails(["run", "net.onnx", *words], phrase)

    def test_names_stay_inside_the_folder(self):
        self.put("up.onnx", net(y="../up"))
        self.command("run", "up.onnx", "x=x.npy", *INTERP, "-o", "out")
        self.assertEqual(sorted(os.listdir("out")), ["..%2Fup.npy", "h.npy"])

    def test_float16(self):
        x = X.astype(np.float16)
        self.put("half.onnx", model([node("Neg", "x", "y")], {"x": x}, "y"))
        np.save("x.npy", x)
        self.command("run", "half.onnx", "x=x.npy", *INTERP, "-o", "out")
        assert_same(np.load("out/y.npy"), -x)
        self.assertIn("y: float16 (2, 4)", self.command("check", "half.onnx", *INTERP).stdout)

    def test_check(self):
        said = self.command("check", "net.onnx").stdout
        self.assertIn("made up: batch, x (2, 4)", said)
        self.assertIn("ok: firth agrees with the interpreter", said)
        np.savez("right.npz", h=X @ W)
        np.savez("wrong.npz", h=X @ W + np.eye(2, 3, 1, dtype=F32))
        self.command("check", "net.onnx", "x=x.npy", "--expect", "right.npz")
        self.fails(["check", "net.onnx", "x=x.npy", "--expect", "wrong.npz"], "2 of 6 elements")

    def test_bench(self):
        report = json.loads(self.command("bench", "net.onnx", "batch=3", "--json").stdout)
        self.assertEqual((report["entry"], report["sizes"]), ("net", {"batch": 3}))
        self.assertGreater(report["firth"]["runs"], 2)

    def test_progress_is_for_terminals_and_is_taken_away(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        subprocess.run([FIRTH, "build", "net.onnx", "-o", "net.c"], stderr=theirs, check=True)
        os.close(theirs)
        shown = os.read(ours, 4096)
        self.assertIn(b"firth: reading the model", shown)
        self.assertTrue(shown.endswith(b"\r\033[K"))
        self.assertEqual(self.command("build", "net.onnx", "-o", "net.c").stderr, "")

    def test_explain_and_show_speak_of_nodes(self):
        self.assertIn(
            'net.onnx: node "dense" (MatMul): ', self.command("explain", "net.onnx").stdout
        )
        for view in ("ir", "dot", "schedule", "plan"):
            self.assertIn("dense", self.command("show", "net.onnx", "--as", view).stdout, view)

    def test_shown_code_has_no_weights(self):
        feeds = {"x": floats(1, 500)}
        self.put(
            "big.onnx", model([node("MatMul", "x w", "y")], feeds, "y", {"w": floats(500, 999)})
        )
        code = self.command("show", "big.onnx", "--as", "c").stdout
        self.assertIn("int big_with(", code)
        self.assertIn("weights are left out", code)
        self.assertLess(len(code), 500 * 999)


HOST = """
#include "net.h"
#include "other.h"
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    float x[2][4], y[4][3], h[2][3];
    char *workspace = malloc((size_t)net_workspace(2) + 1);
    if (fread(x, sizeof x, 1, stdin) != 1) return 1;
    if (net(-1, x[0], y[0], h[0]) != NET_BAD_INPUT) return 1;
    if (net_with(workspace + 1, 2, x[0], y[0], h[0]) != NET_OK) return 2;
    if (other(2, x[0], y[2], h[0])) return 2;
    fwrite(y, sizeof y, 1, stdout);
    free(workspace);
}
"""

SOLVER = """
#include <stdint.h>
int step(int64_t batch, const float *x, float *y, float *h);

int solve(int n, const float x[n][4], float y[n][3]) {
    float h[n][3];
    int status = step(n, x[0], y[0], h[0]);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 3; j++) y[i][j] += h[i][j];
    return status;
}
"""
SOLVED = np.maximum(X @ W, 0) + X @ W


def address(array):
    return array.ctypes.data_as(ctypes.c_void_p)


class Building(CommandTest):
    def test_two_models_in_one_program(self):
        self.put("net.onnx", net(*AWKWARD))
        self.command("build", "net.onnx", "-o", "net.c")
        self.command("build", "net.onnx", "--name", "other", "-o", "other.c")
        (self.here / "host.c").write_text(HOST)
        self.cc("host.c", "net.c", "other.c", "-o", "host")
        output = subprocess.run(["./host"], input=X.tobytes(), capture_output=True, check=True)
        assert_close(
            np.frombuffer(output.stdout, F32).reshape(4, 3), np.tile(np.maximum(X @ W, 0), (2, 1))
        )

    def test_a_library_with_a_fixed_size(self):
        folder = self.here / 'a "b\\'
        folder.mkdir()
        self.put("3-d.onnx", net())
        self.command("build", "3-d.onnx", "--size", "batch=2", "-o", folder / "net.so")
        self.assertEqual(sorted(os.listdir(folder)), ["net.h", "net.so"])
        y, h = np.zeros((2, 2, 3), F32)
        library = ctypes.CDLL(str(folder / "net.so"))
        self.assertEqual(library.model_3_d(address(X), address(y), address(h)), 0)
        assert_close(h, X @ W)

    def build_extent(self, proto):
        """The function net_extent of a model with two sizes."""
        self.put("net.onnx", proto)
        self.command("build", "net.onnx", "-o", "net.c")
        self.cc("-shared", "-fPIC", "-include", "net.h", "net.c", "-o", "net.so")
        extent = ctypes.CDLL(str(self.here / "net.so")).net_extent
        extent.argtypes, extent.restype = [ctypes.c_int] * 2 + [ctypes.c_int64] * 2, ctypes.c_int64
        return extent

    def test_an_extent_with_a_long_formula(self):
        nodes = [node("Resize", [f"x{i}", "", "scales"], [f"x{i + 1}"]) for i in range(4)]
        proto = model(nodes, {"x0": (F32, ["h", "w"])}, "x4", {"scales": F32([1.3, 0.7])})
        extent = self.build_extent(proto)
        [want] = run_onnxruntime(proto, {"x0": floats(7, 33)})
        self.assertEqual((extent(0, 0, 7, 33), extent(0, 1, 7, 33)), want.shape)

    def test_extents_that_the_model_computes(self):
        nodes = [
            node("MaxPool", "x", "p", kernel_shape=[3], strides=[2]),
            node("Flatten", "p", "y"),
        ]
        extent = self.build_extent(model(nodes, {"x": (F32, ["result", 5, "axis"])}, "p y"))
        shapes = [[extent(result, axis, 7, 10) for axis in range(3)] for result in range(3)]
        self.assertEqual(shapes, [[7, 5, 4], [7, 20, -1], [-1, -1, -1]])

    def test_the_header_says_which_faults_another_build_may_avoid(self):
        inputs = {"a": (F32, ["n"]), "b": (F32, ["m"])}
        self.put("net.onnx", model([node("Add", "a b", "y")], inputs, "y"))
        self.command("build", "net.onnx", "-o", "net.c")
        self.assertRegex((self.here / "net.h").read_text(), r"FAULT_3.*\(Add\).*with --size")

    def test_what_cannot_stand_alone(self):
        self.put("found.onnx", model([node("NonZero", "x", "where")], {"x": X}, "where"))
        self.fails(["build", "found.onnx", "-o", "out.c"], "'where' depends on the inputs' values")
        inputs = {"x": X, "axes": np.array([0])}
        self.put("sum.onnx", model([node("ReduceSum", "x axes", "y", keepdims=0)], inputs, "y"))
        self.fails(["build", "sum.onnx", "-o", "out.c"], "the values of the input 'axes'")
        self.assertFalse(os.path.exists("out.c"))


class Linking(CommandTest):
    """The model has the name of a function of the C library."""

    def setUp(self):
        super().setUp()
        self.put("step.onnx", net())
        (self.here / "solver.c").write_text(SOLVER)

    def test_c_calls_a_model(self):
        self.command("run", "solver.c", "step.onnx", "x=x.npy", "-o", "out")
        assert_close(np.load("out/y.npy"), SOLVED)
        self.command("check", "solver.c", "step.onnx", "--size", "n=2")
        self.command(
            "run", "solver.c", "step.onnx", "--entry", "step", "x=x.npy", *INTERP, "-o", "out"
        )
        assert_close(np.load("out/h.npy"), X @ W)

    def test_both_in_one_file(self):
        self.command("build", "solver.c", "step.onnx", "-o", "both.c")
        self.cc(
            "-shared", "-fPIC", "-Wl,-Bsymbolic", "-include", "both.h", "both.c", "-o", "both.so"
        )
        y = np.zeros((2, 3), F32)
        self.assertEqual(ctypes.CDLL("./both.so").solve(2, address(X), address(y)), 0)
        assert_close(y, SOLVED)

    def test_a_wrong_prototype(self):
        (self.here / "solver.c").write_text(SOLVER.replace("int64_t batch", "int batch"))
        words = ["run", "solver.c", "step.onnx", "x=x.npy"]
        self.fails(
            words, "solver.c:7:", "int step(int64_t size0, const float *input0, float *result0"
        )

    def test_a_bundle_for_a_c_function(self):
        (self.here / "sum.c").write_text(
            "float sum(const float x[2], float a) { return a * x[1]; }"
        )
        np.savez("in.npz", x=np.array([1, 2], np.float16), a=3)
        for words in (["--inputs", "in.npz"], ["x=in.npz", "a=in.npz:a"]):
            self.assertIn("= 6", self.command("run", "sum.c", *words, *INTERP).stdout)


if __name__ == "__main__":
    unittest.main()
