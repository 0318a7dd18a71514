"""Tables, IDX and images as the inputs of `firth run` and `check`."""

import gzip
import subprocess
import unittest

import numpy as np
import onnx.parser
from PIL import Image
from source_support import cli, idx

TABLE = "a;b;n;kind\n0,1;2;200;dog\n3;4,5;7;cat\n"
COPY = """
    void copy(int n, int m, const float x[n][m], float y[n][m]) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) y[i][j] = x[i][j];
    }
"""
NETWORK = """
    dfg.operator @pass inputs(%x: TOKEN) outputs(%y: TOKEN) { dfg.output %x : TOKEN }
"""
PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)


class Inputs(cli.ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("t.csv", TABLE)
        self.write("digits", gzip.compress(idx(PIXELS)))
        for i, pixels in enumerate(PIXELS):
            Image.fromarray(pixels).save(self.write(f"images/class{i}/0.png", ""))

    def model(self, kind):
        header = '<ir_version: 9, opset_import: ["": 18]>'
        model = onnx.parser.parse_model(
            f"{header} m ({kind} x) => ({kind} y) {{ y = Identity(x) }}"
        )
        self.write("m.onnx", model.SerializeToString())
        return ["m.onnx", "--target", "interp"]

    def test_a_model_gives_the_type_and_the_axes(self):
        for kind, spec, expected in (
            ("float[n,2]", "t.csv:a,b", np.float32([[0.1, 2], [3, 4.5]])),
            ("float16[n,1]", "t.csv:a", np.float16([[0.1], [3]])),
            ("uint8[n]", "t.csv:n", np.uint8([200, 7])),
            ("bool[n]", "t.csv:kind", np.bool([1, 0])),
            ("float[n,12]", "digits", np.float32(PIXELS.reshape(2, 12))),
            ("uint8[n,1,h,w]", "digits", PIXELS[:, None]),
            ("uint8[n,3,4,1]", "digits", PIXELS[..., None]),
            ("float[n,1,3,4]", "images", np.float32(PIXELS[:, None])),
            ("uint8[3,3,4]", "images/class1/0.png:rgb", PIXELS[[1, 1, 1]]),
            ("int32[n]", "images:label", np.int32([0, 1])),
        ):
            self.assert_same(self.results(*self.model(kind), f"x={spec}")["y"], expected)

    def test_what_would_be_lost_is_refused(self):
        self.write("large.csv", "x\n1\n1e39\n")
        for kind, spec, *phrases in (
            ("int32[n,2]", "t.csv:n,b", "t.csv:3:", "x is int32", "4.5 of the column 'b'"),
            ("int8[n]", "t.csv:n", "t.csv:2:3:", "cannot hold 200"),
            ("float[n]", "large.csv", "large.csv:3:1:", "cannot hold 1e+39"),
            ("uint8[n,4,3]", "digits", "(2, 3, 4)"),
            ("uint8[n,4,3,1]", "digits", "(n, 4, 3, 1)"),
        ):
            self.assert_fails(["run", *self.model(kind), f"x={spec}"], *phrases)
        Image.fromarray(PIXELS[0, :2]).save(self.folder / "images/class1/1.png")
        words = ["run", *self.model("uint8[n,1,h,w]"), "x=images"]
        self.assert_fails(words, "class1/1.png: error:", "(1, 2, 4)", "class0/0.png")

    def test_a_c_function(self):
        self.write("copy.c", COPY)
        for spec, expected in (
            ("t.csv:-kind", [[0.1, 2, 200], [3, 4.5, 7]]),
            ("t.csv:b", [[2], [4.5]]),
            ("digits", PIXELS.reshape(2, 12)),
            ("images/class1/0.png", PIXELS[1]),
        ):
            self.assert_same(self.results("copy.c", f"x={spec}")["y"], np.float32(expected))
        self.firth("check", "copy.c", "x=t.csv:a,b")
        gradient = self.results("copy.c", "x=t.csv:a,b", "d_y=t.csv:n,kind", "--vjp", "x")["d_x"]
        self.assert_same(gradient, np.float32([[200, 1], [7, 0]]))

    def test_a_table_from_a_pipe(self):
        words = [cli.FIRTH, "run", *self.model("int64[n]"), "x=/dev/stdin:n", "-o", "out"]
        subprocess.run(
            words, cwd=self.folder, env=self.environment, input=TABLE.encode(), check=True
        )
        self.assert_same(np.load(self.folder / "out/y.npy"), [200, 7])

    def test_a_network(self):
        for token, spec, expected in (
            ("f32", "t.csv:b", np.float32([2, 4.5])),
            ("i8", "t.csv:n", np.uint8([200, 7]).view(np.int8)),
            ("vector<12xf32>", "digits", np.float32(PIXELS.reshape(2, 12))),
        ):
            self.write("pass.mlir", NETWORK.replace("TOKEN", token))
            (result,) = self.results(
                "pass.mlir", "--entry", "pass", "--target", "interp", f"x={spec}"
            ).values()
            self.assert_same(result, expected)

    def test_a_trace_never_replaces_an_input(self):
        self.write("copy.c", COPY)
        self.save("saved", x=cli.floats(2, 2))
        np.savez(self.folder / "all.npz", x=cli.floats(2, 2))
        (self.folder / "link").symlink_to("t.csv")
        for trace, *inputs in (
            ("./t.csv", "x=t.csv:a,b"),
            ("link", "x=t.csv"),
            ("saved/x.npy", "x=saved/x.npy"),
            ("saved/x.npy", "--inputs", "saved"),
            ("all.npz", "--inputs", "all.npz"),
            ("images/class0/0.png", "x=images"),
        ):
            before = (self.folder / trace).read_bytes()
            self.assert_fails(["run", "copy.c", *inputs, "--trace", trace], "overwrite an input")
            self.assertEqual((self.folder / trace).read_bytes(), before)
        self.write("saved/trace.json", "an older trace")
        self.firth("run", "copy.c", "--inputs", "saved", "--trace", "saved/trace.json")


if __name__ == "__main__":
    unittest.main()
