"""Parts of models: chosen results, inner values as results and as inputs, and what is left out.

NumPy is the peer, and ONNX Runtime for random models.
"""

import os
import unittest

import numpy as np
from random_models_test import Builder
from support import (
    BOTH,
    ModelTest,
    assert_close,
    firth,
    floats,
    graph,
    model,
    node,
    run_onnxruntime,
)

F32 = np.float32
X, Z, W = floats(2, 4), floats(2, 3, seed=1), floats(4, 3)
H = X @ W
R = np.maximum(H, 0)
OTHER = floats(2, 3, seed=2)
INTERP = "--target", "interp"

FORK = """\
dfg.process @both inputs(%x: f32) outputs(%a: f32, %b: f32) {
  dfg.loop inputs(%x: f32) outputs(%a: f32, %b: f32) {
    %token = dfg.pull %x : f32
    %negated = arith.negf %token : f32
    dfg.push(%token) %a : f32
    dfg.push(%negated) %b : f32
  }
}
dfg.region @top inputs(%x: f32) outputs(%a: f32, %b: f32) {
  %x_tx, %x_rx = dfg.channel() : f32
  %a_tx, %a_rx = dfg.channel() : f32
  %b_tx, %b_rx = dfg.channel() : f32
  dfg.connect.input %x, %x_tx : f32
  dfg.instantiate @both inputs(%x_rx) outputs(%a_tx, %b_tx) : (f32) -> (f32, f32)
  dfg.connect.output %a, %a_rx : f32
  dfg.connect.output %b, %b_rx : f32
}
"""


def net(hidden="hidden"):
    """`unread` is a value that no result needs."""
    nodes = [
        node("MatMul", "x W", [hidden], name="dense"),
        node("Relu", [hidden], "active"),
        node("Neg", "active", "unread"),
        node("Add", "active z", "y"),
        node("Exp", "z", "e"),
    ]
    return model(nodes, {"x": (F32, ["batch", 4]), "z": (F32, ["batch", 3])}, "y e", {"W": W})


def with_stranger(declared):
    """Firth can neither compute `made` nor tell its type."""
    nodes = [node("Mystery", "x", "made", domain="elsewhere"), node("Relu", "made", "y")]
    proto = model([*nodes, node("Neg", "x", "other")], {"x": X}, "y other")
    proto.graph.value_info.extend(graph([], {"made": Z}, "").input if declared else [])
    return proto


class Sessions(ModelTest):
    def assert_gives(self, session, names, feeds, *wanted):
        for got, want in zip(session.run(names, feeds), wanted, strict=True):
            assert_close(got, want)

    def test_chosen_and_given_values(self):
        for target in BOTH:
            session = firth.InferenceSession(net(), target=target)
            self.assert_gives(session, ["unread", "hidden", "unread"], {"x": X}, -R, H, -R)
            both = {"z": Z, "hidden": OTHER}
            self.assert_gives(session, None, both, np.maximum(OTHER, 0) + Z, np.exp(Z))
            self.assert_gives(session, None, {"x": X, "z": Z}, R + Z, np.exp(Z))

    def test_random_models_cut_in_two(self):
        """The first half gives the value that ONNX Runtime has, and the second half its results."""
        for seed in range(2):
            proto, x = Builder(seed).build()
            feeds = {"x": x[:1]}
            read = {name for each in proto.graph.node for name in each.input}
            inner = [each.output[0] for each in proto.graph.node if each.output[0] in read]
            middle = inner[len(inner) // 2]
            session = firth.InferenceSession(proto)
            proto.graph.output.extend(graph([], {}, [middle]).output)
            *results, value = run_onnxruntime(proto, feeds)
            got = session.run(None, feeds | {middle: value}) + session.run([middle], feeds)
            for mine, theirs in zip(got, [*results, value], strict=True):
                assert_close(mine, theirs, 2e-4, f"seed {seed}")  # as in random_models_test.py

    def test_inputs_that_are_not_needed(self):
        session = firth.InferenceSession(net(), target="interp")
        self.assert_gives(session, ["e"], {"z": Z}, np.exp(Z))
        self.assert_gives(session, ["e"], {"z": Z, "x": floats(7, 4), "active": Z}, np.exp(Z))
        self.assert_gives(session, ["W", "x", "active"], {"x": X, "active": Z}, W, X, Z)
        with self.assertRaisesRegex(firth.InputError, "'z' is missing"):
            session.run(["y"], {"hidden": H})

    def test_a_given_value_has_the_type_that_it_would_have_had(self):
        proto = net()
        stale = graph([], {"hidden": (F32, [1, 3])}, "").input
        proto.graph.value_info.extend(stale)
        session = firth.InferenceSession(proto, target="interp", only=["y"], given=["hidden"])
        self.assertEqual(
            [(port.name, port.shape) for port in session.get_inputs()],
            [("z", ["batch", 3]), ("hidden", ["batch", 3])],
        )
        self.assertEqual(session.get_overridable_initializers(), [])
        self.assert_gives(session, None, {"z": Z, "hidden": H}, R + Z)
        for wrong, phrase in ((H[:, :1], "axis 1"), (H[:1], "batch is 2"), (H > 0, "is bool")):
            with self.assertRaisesRegex(firth.InputError, phrase):
                session.run(None, {"z": Z, "hidden": wrong})

    def test_what_is_left_out_is_not_computed(self):
        nodes = [node("Gather", "x i", "picked"), node("Neg", "x", "y")]
        feeds = {"x": X, "i": np.array([9])}
        session = firth.InferenceSession(model(nodes, feeds, "picked y"), target="interp")
        self.assertRaisesRegex(firth.InputError, "out of range", session.run, None, feeds)
        self.assert_gives(session, ["y"], feeds, -X)

    def test_what_is_left_out_need_not_be_supported(self):
        for declared in (False, True):
            options = {"target": "interp", "only": "y,other", "given": "made"}
            session = firth.InferenceSession(with_stranger(declared), **options)
            self.assert_gives(session, None, {"x": X, "made": H}, R, -X)
            self.assert_gives(session, ["other"], {"x": X}, -X)
            wide = {"made": np.float64(X[0])}
            if declared:
                self.assertRaisesRegex(firth.InputError, "float64", session.run, ["y"], wide)
            else:
                self.assert_gives(session, ["y"], {"made": H}, R)
                self.assert_gives(session, ["y"], wide, np.maximum(wide["made"], 0))

    def test_one_output_of_a_node_is_given(self):
        nodes = [node("Split", "x", "a b", axis=1, num_outputs=2), node("Sub", "a b", "y")]
        session = firth.InferenceSession(model(nodes, {"x": X}, "y"), target="interp")
        half = floats(2, 2)
        self.assert_gives(session, None, {"x": X, "a": half}, half - X[:, 2:])
        self.assert_gives(session, None, {"x": X, "b": half}, X[:, :2] - half)

    def test_a_branch_reads_a_given_value_and_hides_its_own(self):
        arms = {
            "then_branch": graph([node("Neg", "h", "deep"), node("Abs", "deep", "p")], {}, "p"),
            "else_branch": graph([node("Identity", "h", "q")], {}, "q"),
        }
        nodes = [node("Exp", "x", "h"), node("If", "c", "y", name="pick", **arms)]
        yes = np.array(True)
        session = firth.InferenceSession(model(nodes, {"x": X, "c": yes}, "y"), target="interp")
        self.assert_gives(session, None, {"h": X, "c": yes}, np.abs(X))
        for names, more in ((["deep"], {}), (None, {"deep": X})):
            with self.assertRaisesRegex(firth.InputError, 'inside node "pick"'):
                session.run(names, {"x": X, "c": yes} | more)

    def test_wrong_names(self):
        session = firth.InferenceSession(net(), target="interp")
        for names, more, phrase in (
            (["Hiden"], {}, "named 'Hiden' .the results are y, e.; did you mean 'hidden'"),
            (["dense"], {}, "a node, which makes hidden"),
            ([""], {}, "named ''"),
            (["a\0"], {}, "not a name"),
            (None, {"activ": H}, "did you mean 'active'"),
            (None, {"y": H}, "no node reads"),
            (None, {"W": W}, "an initializer"),
            (None, {3: W}, "not a name"),
        ):
            with self.subTest(phrase), self.assertRaisesRegex(firth.InputError, phrase):
                session.run(names, {"x": X, "z": Z} | more)

    def test_a_part_is_never_taken_from_a_file_that_has_changed(self):
        path = self.save(net())
        session = firth.InferenceSession(path, target="interp")
        path.write_bytes(net("renamed").SerializeToString())
        self.assert_gives(session, ["y"], {"x": X, "z": Z}, R + Z)
        self.assertRaisesRegex(firth.InputError, "has changed", session.run, ["active"], {"x": X})

    def test_derivatives_from_and_to_inner_values(self):
        options = {"target": "interp", "vjp": "hidden", "given": "hidden", "only": "unread"}
        results = firth.compile(net(), **options)(z=Z, hidden=H)
        self.assertEqual(list(results.names), ["y", "e", "unread", "d_hidden"])
        assert_close(results["d_hidden"], -F32(H > 0))

    def test_results_of_a_network(self):
        source = self.folder() / "fork.mlir"
        source.write_text(FORK)
        second = firth.compile(source, only="b", target="interp")
        self.assertEqual([port.name for port in second.results], ["b"])
        assert_close(second(X[0]), -X[0])
        both = firth.compile(source, only="b,a,b", target="interp")
        self.assertEqual([port.name for port in both.results], ["b", "a"])
        assert_close(both(X[0])[0], -X[0])
        self.assertRaisesRegex(firth.InputError, "no flows", second.open)
        self.assertRaisesRegex(firth.InputError, "it has a, b", firth.compile, source, only="c")

    def test_results_of_a_c_function(self):
        source = self.folder() / "two.c"
        source.write_text(
            "float seen[1] = {5};\n"
            "float two(int n, const float x[n], float a[n], float b[n]) {\n"
            "    for (int i = 0; i < n; i++) a[i] = 2 * x[i], b[i] = a[i] + seen[0];\n"
            "    return seen[0]++;\n"
            "}\n"
        )
        second = firth.compile(source, only="b")
        for _ in range(2):
            assert_close(second(x=X[0]), 2 * X[0] + 5)
        returned, b, a = firth.compile(source, only=["return", "b", "a", "b"])(x=X[0])
        self.assertEqual(returned, 5)
        assert_close(b, 2 * X[0] + 5)
        assert_close(a, 2 * X[0])
        self.assertRaisesRegex(
            firth.InputError, "no result named 'x'", firth.compile, source, only="x"
        )
        self.assertRaisesRegex(firth.InputError, "only a model", firth.compile, source, given="a")


class Commands(ModelTest):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.save(net(), "net.onnx").parent)
        for name, array in (("x", X), ("z", Z), ("h", OTHER)):
            np.save(f"{name}.npy", array)

    def test_run(self):
        self.command("run", "net.onnx", "hidden=h.npy", "z=z.npy", "--only", "y", "-o", "out")
        self.assertEqual(os.listdir("out"), ["y.npy"])
        assert_close(np.load("out/y.npy"), np.maximum(OTHER, 0) + Z)
        self.command("run", "net.onnx", "active=2", "z=z.npy", *INTERP, "-o", "out")
        assert_close(np.load("out/y.npy"), 2 + Z)
        typo = self.command("run", "net.onnx", "hiden=h.npy", status=1)
        self.assertIn("did you mean 'hidden'?", typo.stderr)

    def test_odd_names(self):
        odd = [node("Neg", "x", ["a,0"]), node("Abs", ["a,0"], ["b/ é,0"]), node("Exp", "x", "a")]
        path = self.save(model(odd, {"x": X}, "a"))
        self.command("run", path, "x=x.npy", "--only", "a,0,a,b/ é,0", *INTERP, "-o", "out")
        for name, want in (("a,0", -X), ("a", np.exp(X)), ("b%2F é,0", np.abs(X))):
            assert_close(np.load(f"out/{name}.npy"), want)

    def test_check_explain_and_show(self):
        checked = self.command("check", "net.onnx", "--only", "active").stdout
        self.assertRegex(checked, r"active: [^\n]*\nok")
        words = "check", "net.onnx", "--vjp", "x", "--only", "hidden", *INTERP
        self.assertIn("d_x", self.command(*words).stdout)
        explained = self.command("explain", "net.onnx", "--only", "hidden").stdout
        self.assertIn("MatMul", explained)
        self.assertNotIn("Relu", explained)
        self.assertIn("exp", self.command("show", "net.onnx").stdout)
        self.assertNotIn("exp", self.command("show", "net.onnx", "--only", "y").stdout)

    def test_build(self):
        self.command("build", "net.onnx", "--only", "active", "-o", "net.so")
        library, active = np.ctypeslib.load_library("net", "."), np.empty_like(R)
        self.assertEqual(library.net(2, X.ctypes, active.ctypes), 0)
        assert_close(active, R)


if __name__ == "__main__":
    unittest.main()
