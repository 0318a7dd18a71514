"""The limits of docs/limits.md that no other test meets: just within them, and just past."""

import sys
import unittest
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

cli = support_of("cli")


def field(number, contents):
    """One of protobuf's, with a length."""
    length, size = b"", len(contents)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2, *length, size]) + contents


def operator(body):
    return f"dfg.operator @f inputs(%c: i1) outputs(%o: i1) {{\n{body}\ndfg.output %c : i1 }}"


def delays(count):
    """A row of channels, each of which starts with a token."""
    lines = ["%zero = arith.constant 0 : i32", "%s0, %r0 = dfg.channel() : i32"]
    for i in range(count):
        lines += [
            f"%s{i + 1}, %r{i + 1} = dfg.channel() : i32",
            f"dfg.push (%zero) %s{i + 1} : i32",
            f"dfg.connect.output %s{i + 1}, %r{i} : i32",
        ]
    lines += ["dfg.connect.input %x, %s0 : i32", f"dfg.connect.output %y, %r{count} : i32"]
    return "dfg.region @top inputs(%x: i32) outputs(%y: i32) {\n" + "\n".join(lines) + "}"


class Limits(cli.ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("scale.c", cli.SCALE)
        self.scale = ["run", "scale.c", "a=2", "--target", "interp"]

    def test_a_file_that_is_too_large_is_not_read(self):
        for name, mib, words in (
            ("big.c", 1024, ["explain", "big.c"]),
            ("big.mlir", 256, ["explain", "big.mlir"]),
            ("big.yaml", 256, ["explain", "scale.c", "--schedule", "big.yaml"]),
        ):
            with (self.folder / name).open("wb") as file:
                file.truncate((mib << 20) + 1)
            self.assert_fails(words, f"{name}: error: the file is larger than {mib} MiB")

    def test_nodes_of_a_model(self):
        self.write("m.onnx", field(7, field(1, b"") * 1_000_001))
        self.assert_fails(["explain", "m.onnx"], "m.onnx: error:", "more than 1000000 nodes")

    def test_nesting_of_a_network(self):
        def nested(depth):
            return self.write("n.mlir", operator("scf.if %c {\n" * depth + "}" * depth)).name

        self.firth("show", nested(199), "--entry", "f")
        self.assert_fails(["show", nested(200)], "n.mlir:201:", "more than 200 levels")

    def test_cases_of_a_switch(self):
        def switch(count):
            cases = "".join(f"case {i} {{}}\n" for i in range(count))
            body = f"%i = index.casts %c : i1 to index\nscf.index_switch %i {cases} default {{}}"
            return self.write("n.mlir", operator(body)).name

        self.firth("show", switch(500), "--entry", "f")
        self.assert_fails(["show", switch(501)], "n.mlir:3:", "more than 500 cases")

    def test_many_channels_may_start_with_tokens(self):
        self.firth("show", self.write("n.mlir", delays(1000)).name, "--as", "dot")

    def test_a_line_of_a_table(self):
        self.write("t.csv", b"x\n" + b"1\n" * 300 + b" " * (64 << 20) + b"1\n")
        self.assert_fails([*self.scale, "x=t.csv"], "t.csv:302:1:", "longer than 64 MiB")

    def test_an_archive_that_claims_too_much(self):
        path = cli.ROOT / "tests/readers/kept/npy/claims_too_much.npz"
        self.assert_fails([*self.scale, f"x={path}"], "['x']", "more than the file can hold")

    def test_zeros_are_the_most_that_an_archive_can_hold(self):
        np.savez_compressed(self.folder / "z.npz", x=np.zeros(1 << 22, np.float32))
        self.write("first.c", "float first(int n, const float x[n]) { return x[n - 1] + n; }")
        results = self.results("first.c", "x=z.npz", "--target", "interp")
        self.assertEqual(results["return"], 1 << 22)


if __name__ == "__main__":
    unittest.main()
