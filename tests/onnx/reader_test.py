"""A model's structure: encodings, external data, functions, names, and damaged files."""

import os
import random
import unittest

import numpy as np
import onnx
from onnx import helper, numpy_helper
from support import (
    BOTH,
    DTYPES,
    ModelTest,
    assert_same,
    declare,
    firth,
    floats,
    graph,
    model,
    node,
    run_firth,
    tensor_type,
)

X = {"x": floats(2, 3)}


def unchecked(nodes, inputs=X, outputs="y", initializers=(), functions=(), opset=21):
    """For models on which ONNX's own inference would fail, or take long."""
    main = helper.make_graph(nodes, "graph", declare(inputs), declare(outputs), initializers)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_model(main, opset_imports=opsets, functions=functions, ir_version=10)


def function(name, nodes, inputs="x", outputs="y", opset=21, **more):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, inputs.split(), outputs.split(), nodes, opsets, **more
    )


def call(callee, inputs="x", outputs="y", **attributes):
    return node(callee, inputs, outputs, domain="local", **attributes)


def referring(made, name, to, kind=onnx.AttributeProto.FLOAT):
    made.attribute.add(name=name, ref_attr_name=to, type=kind)
    return made


def field(number, contents):
    """A length-prefixed field of a protocol buffer."""
    header = bytearray()
    for value in number << 3 | 2, len(contents):
        while value >= 0x80:
            header.append(value & 0x7F | 0x80)
            value >>= 7
        header.append(value)
    return bytes(header) + contents


class Graphs(ModelTest):
    def test_nodes_in_any_order(self):
        nodes = [node("Add", "a b", "y"), node("Neg", "a", "b"), node("Exp", "x", "a")]
        self.check(unchecked(nodes), X, peer=[np.zeros((2, 3), np.float32)])

    def test_a_dead_node_is_not_lowered(self):
        nodes = [node("RandomNormalLike", "x", "unused"), node("Neg", "x", "y")]
        self.check(unchecked(nodes), X, peer=[-X["x"]])

    def test_results_that_are_inputs_constants_or_repeated(self):
        proto = model([node("Neg", "x", "y")], X, "x w y", {"w": floats(4)})
        proto.graph.output.add(name="y")
        self.check(proto, X, peer=[X["x"], floats(4), -X["x"], -X["x"]], targets=BOTH)

    def test_an_initializer_that_is_an_input_may_be_given(self):
        proto = model([node("Add", "x w", "y")], X | {"w": floats(3)}, "y", {"w": floats(3)})
        self.check(proto, X, X | {"w": floats(3, seed=1)}, X)

    def test_an_input_of_unknown_rank(self):
        proto = model([node("Shape", "x", "y")], {"x": (np.float32, None)}, "y")
        self.check(proto, X, {"x": floats()}, {"x": floats(1, 2, 3)})

    def test_a_long_chain(self):
        count = 100_000
        nodes = [node("Identity", f"v{i}", f"v{i + 1}") for i in reversed(range(count))]
        feeds = {"v0": floats(2)}
        self.check(unchecked(nodes, feeds, f"v{count}"), feeds, peer=[feeds["v0"]])

    def test_a_long_chain_of_sizes(self):
        nodes = [node("Slice", f"v{i} start end _ step", f"v{i + 1}") for i in range(300)]
        constants = {"start": [-400], "end": [-2], "step": [1]}
        proto = model(nodes, {"v0": (np.float32, ["n"])}, "v300", constants)
        self.check(proto, {"v0": floats(700)}, {"v0": floats(3)})

    def test_wrong_structure(self):
        for nodes, phrase in [
            ([node("Add", "x b", "y"), node("Neg", "y", "b")], "cycle"),
            ([node("Neg", "y", "y")], "cycle"),
            ([node("Neg", "nowhere", "y")], 'nothing defines the value "nowhere"'),
            ([node("Neg", "x", "y"), node("Neg", "x", "y")], "defined twice"),
            ([node("Neg", "x", "y z")], "at most 1"),
        ]:
            self.refuses(unchecked(nodes), X, phrase, "node ")

    def test_what_is_not_supported_is_named(self):
        for nodes, phrases in [
            ([node("Frobnicate", "x", "y")], ["node 0 (Frobnicate)", "not supported"]),
            ([node("Bernoulli", "x", "y", name="coin")], ['node "coin" (Bernoulli)', "random"]),
            ([node("Gelu", "x", "y", domain="com.example")], ["(Gelu)", '"com.example"']),
            ([node("Cast", "x", "y", to=onnx.TensorProto.STRING)], ["(Cast)", "strings"]),
            ([node("Cast", "x", "y", to=onnx.TensorProto.INT4)], ["(Cast)", "under 8 bits"]),
        ]:
            self.refuses(unchecked(nodes), X, *phrases)

    def test_opsets(self):
        self.refuses(unchecked([node("Add", "x x", "y")], opset=6), X, "opset 6")
        self.refuses(unchecked([node("Add", "x x", "y")], opset=30), X, "opset 30")
        self.refuses(unchecked([node("Gelu", "x", "y")], opset=19), X, "needs opset 20")

    def test_names_stay_text(self):
        hostile = ["*/ x /*", "../up", "??/", 'a"b\\', "two\nlines", "int", "y0", "%s%n", "é"]
        hostile += ["a\0b", "a\0c"]
        nodes = [node("Neg", ["x"], [hostile[0]])]
        nodes += [
            node("Exp" if i % 2 else "Neg", [hostile[i]], [name], name=name)
            for i, name in enumerate(hostile[1:])
        ]
        nodes.append(node("Sub", hostile[-2:], "y"))
        inputs = {"x": (np.float32, ["*/ int\n", "??/"])}
        self.check(model(nodes, inputs, "y"), X, targets=BOTH)
        wrong = unchecked([node("Add", "x", "y", name='a"\n\x1b')])
        self.refuses(wrong, X, r'node "a\"\x0a\x1b" (Add)')


class Tensors(ModelTest):
    def returning(self, tensor):
        return unchecked([node("Identity", "w", "y")], {}, initializers=[tensor])

    def test_each_type_in_each_encoding(self):
        for dtype in DTYPES:
            for count in 0, 5, 100:
                want = (np.arange(count) - 2).astype(dtype)
                listed = helper.make_tensor("w", tensor_type(dtype), want.shape, want)
                for tensor in listed, numpy_helper.from_array(want, "w"):
                    assert_same(run_firth(self.returning(tensor), {})[0], want)

    def test_data_that_does_not_fit_the_shape(self):
        for extents in [7], [-1], [2**40, 2**40], [1] * 9:
            for raw in True, False:
                values = floats(6).tobytes() if raw else floats(6)
                tensor = helper.make_tensor("w", tensor_type(np.float32), [6], values, raw)
                tensor.dims[:] = extents
                self.refuses(self.returning(tensor), {}, '"w"', "(Identity)")

    def sparse(self, indices):
        proto = unchecked([node("Identity", "w", "y")], {})
        values = numpy_helper.from_array(np.float32([5, 7]), "w")
        indices = numpy_helper.from_array(np.array(indices))
        proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
        return proto

    def test_sparse(self):
        for indices in [1, 5], [[0, 1], [1, 2]]:
            self.check(self.sparse(indices), peer=[np.float32([[0, 5, 0], [0, 0, 7]])])
        for indices in [1, 6], [-1, 0], [[0, 1], [0, 3]], [1]:
            self.refuses(self.sparse(indices), {}, "sparse")

    def external(self, folder, count=4, **entries):
        tensor = onnx.TensorProto(name="w", data_type=tensor_type(np.float32), dims=[count])
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in entries.items():
            tensor.external_data.add(key=key, value=str(value))
        path = folder / "model.onnx"
        path.write_bytes(self.returning(tensor).SerializeToString())
        return path

    def test_external_data_at_any_offset(self):
        folder, want = self.folder(), floats(4)
        (folder / "inner").mkdir()
        (folder / "link").symlink_to("inner/data")
        for offset in 0, 3, 17 << 20:
            with (folder / "inner/data").open("wb") as file:
                file.seek(offset)
                file.write(want.tobytes() + b"\0" + want.tobytes())
            for entries in {"offset": offset, "length": 16}, {"offset": offset + 17}:
                for location in "inner/data", "link":
                    path = self.external(folder, location=location, **entries)
                    assert_same(run_firth(path, {})[0], want)

    def test_a_model_and_its_data_may_be_links_into_one_folder(self):
        snapshot, blobs, want = self.folder(), self.folder(), floats(4)
        (blobs / "2").write_bytes(want.tobytes())
        (snapshot / "data").symlink_to(blobs / "2")
        (snapshot / "net.onnx").symlink_to(
            self.external(blobs, location="data").rename(blobs / "1")
        )
        assert_same(run_firth(snapshot / "net.onnx", {})[0], want)

    def test_external_data_must_be_a_file_in_the_folder(self):
        outer = self.folder()
        folder = outer / "model"
        folder.mkdir()
        for path in outer / "secret", outer / "model-secret", folder / "data":
            path.write_bytes(floats(4).tobytes())
        (folder / "link").symlink_to(outer / "secret")
        (folder / "inner").mkdir()
        os.mkfifo(folder / "pipe")
        for entries, phrase in [
            ({"location": "../secret"}, "outside"),
            ({"location": "../model-secret"}, "outside"),
            ({"location": outer / "secret"}, "outside"),
            ({"location": "link"}, "outside"),
            ({"location": "pipe"}, "regular file"),
            ({"location": "inner"}, "regular file"),
            ({"location": "absent"}, "cannot find"),
            ({"location": "data\0"}, "cannot find"),
            ({}, "no location"),
            ({"location": "data", "offset": 1}, "beyond the end"),
            ({"location": "data", "offset": 2**64 - 8}, "beyond the end"),
            ({"location": "data", "offset": -1}, "no count of bytes"),
            ({"location": "data", "length": 12}, "needs 16"),
        ]:
            with self.subTest(entries):
                self.refuses(self.external(folder, **entries), {}, phrase)
        self.refuses(self.external(folder, location="data").read_bytes(), {}, "from a file")


class Functions(ModelTest):
    def test_attributes_pass_through_calls(self):
        default = helper.make_attribute("slope", 0.25)
        inner = function(
            "Inner",
            [referring(node("LeakyRelu", "x", "y"), "alpha", "slope")],
            attribute_protos=[default],
        )
        outer = function(
            "Outer", [referring(call("Inner"), "slope", "given")], attributes=["given"]
        )
        plain = function(
            "Plain", [referring(node("LeakyRelu", "x", "y"), "alpha", "a")], attributes=["a"]
        )
        nodes = [
            call("Outer", "x", "a", given=0.5),
            call("Outer", "x", "b"),
            call("Plain", "x", "c"),
        ]
        want = [
            np.where(X["x"] < 0, np.float32(slope) * X["x"], X["x"]) for slope in (0.5, 0.25, 0.01)
        ]
        self.check(unchecked(nodes, X, "a b c", functions=[outer, inner, plain]), X, peer=want)

    def test_overloads_and_opsets_of_their_own(self):
        old = function("F", [node("Unsqueeze", "x", "y", axes=[0])], opset=11, overload="old")
        new = function("F", [node("Neg", "x", "y")])
        nodes = [call("F", "x", "a", overload="old"), call("F", "x", "b")]
        self.check(
            unchecked(nodes, X, "a b", functions=[old, new]), X, peer=[X["x"][None], -X["x"]]
        )

    def test_inputs_that_are_left_out_stay_absent(self):
        clip = function("F", [node("Clip", "x low high", "y")], "x low high")
        nodes = [call("F", "x _ zero", "a"), call("F", "x zero", "b")]
        feeds = X | {"zero": np.array(0, np.float32)}
        want = [np.minimum(X["x"], 0), np.maximum(X["x"], 0)]
        self.check(unchecked(nodes, feeds, "a b", functions=[clip]), feeds, peer=want)

    def test_a_graph_attribute_sees_the_values_of_its_caller(self):
        choice = node("If", "test", "y", else_branch=graph([node("Neg", "x", "r")], "", "r"))
        referring(choice, "then_branch", "body", onnx.AttributeProto.GRAPH)
        callee = function("F", [choice], "x test", attributes=["body"])
        nodes = [
            node("Abs", "x", "a"),
            call("F", "a test", body=graph([node("Neg", "x", "r")], "", "r")),
        ]
        proto = unchecked(nodes, X | {"test": np.array(True)}, functions=[callee])
        self.check(proto, X | {"test": np.array(True)}, peer=[-X["x"]])
        self.check(proto, X | {"test": np.array(False)}, peer=[-abs(X["x"])])

    def test_an_error_names_the_call(self):
        callee = function("F", [node("Add", "x", "y")])
        proto = unchecked([call("F", name="here")], functions=[callee])
        self.refuses(proto, X, 'node 0 (Add) in node "here" (F)')

    def test_expansion_is_bounded(self):
        def chain(count, body):
            last = function(f"F{count}", [node("Neg", "x", "y")])
            return [last, *(function(f"F{i}", body(f"F{i + 1}")) for i in range(count))]

        for functions, phrase in [
            ([function("F0", [call("F1")]), function("F1", [call("F0")])], "recursive"),
            (chain(3000, lambda inner: [call(inner)]), "64 deep"),
            (chain(60, lambda inner: [call(inner, "x", "t"), call(inner, "t")]), "expands to more"),
        ]:
            self.refuses(unchecked([call("F0")], functions=functions), X, phrase)


class DamagedFiles(ModelTest):
    def whole(self):
        nodes = [
            node("Shape", "x", "shape"),
            node("Pad", "x pads", "padded", mode="reflect"),
            node("Slice", "padded zeros shape", "part"),
            call("F", "part w", "sum"),
            node("Transpose", "sum", "y", perm=[1, 0]),
        ]
        constants = {"pads": np.array([1, 1, 0, 0]), "zeros": np.array([0, 0]), "w": floats(3)}
        tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
        callee = function("F", [node("Add", "x w", "y")], "x w")
        return unchecked(nodes, X, "y", tensors, [callee]).SerializeToString()

    def test_empty_or_cut_off(self):
        whole = self.whole()
        run_firth(whole, X)
        for length in range(len(whole)):
            self.refuses(whole[:length], X, "error")
        self.refuses(b"not a model\n", X, "not an ONNX model")

    def test_graphs_nested_too_deep(self):
        inner = b""
        for _ in range(5000):
            inner = field(1, field(5, field(6, inner)))
        self.refuses(field(7, inner), X, "nested more than 64 deep")

    def test_changed_bytes_give_a_result_or_a_clear_error(self):
        chance, whole, refused = random.Random(3), self.whole(), 0
        for _ in range(1000):
            changed = bytearray(whole)
            changed[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
            try:
                firth.InferenceSession(bytes(changed), target="interp")
            except (firth.InputError, firth.UnsupportedError):
                refused += 1
        self.assertGreater(refused, 500)


if __name__ == "__main__":
    unittest.main()
