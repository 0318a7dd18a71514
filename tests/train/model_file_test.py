"""What `firth train` makes of an ONNX file, as onnx.checker and ONNX Runtime see it."""

import json
import math
import unittest

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node
from training import cli

ROWS = 12
UNKNOWN_FIELD = b"\xba\x3e\x05later"  # number 999
NO_MAPS = "--map", "x=none", "--map", "target=none"
ONES, ZEROS = np.ones(3, np.float32), np.zeros(3, np.float32)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def model_of(nodes, weights, x=("n", 3), y=("n", 3), opset=17, dtype=TensorProto.FLOAT):
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", dtype, x)],
        [helper.make_tensor_value_info("y", dtype, y)],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def linear(**options):
    dtype = helper.tensor_dtype_to_np_dtype(options.get("dtype", TensorProto.FLOAT))
    weights = {"w": normal(3, 3).astype(dtype) / 4}
    return model_of([make_node("MatMul", ["x", "w"], ["y"])], weights, **options)


def weights_of(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def predict(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(["y"], {"x": x})[0]


def standardised(a, axes=0):
    return (a - a.mean(axes, keepdims=True)) / a.std(axes, keepdims=True)


class ModelFileTest(cli.ProgramTest):
    x, target = normal(ROWS, 3), normal(3, ROWS).T.copy()

    def setUp(self):
        super().setUp()
        self.environment.setdefault("FIRTH_CFLAGS", "-O0")

    def words(self, model, *options, rate=0.1, **data):
        """For one step of SGD on all rows."""
        if isinstance(model, onnx.ModelProto):
            model = self.write("net.onnx", model.SerializeToString()).name
        data = {"x": self.x, "target": self.target} | data
        words = self.save(**{name: a for name, a in data.items() if a is not None})
        words += f"--optimizer sgd --lr {rate} --batch {ROWS} --epochs 1".split()
        words += [] if "--loss" in options else ["--loss", "mse"]
        return ["train", *filter(None, [model]), *words, "-o", "out.onnx", *options]

    def train(self, *arguments, **options):
        self.firth(*self.words(*arguments, **options))
        result = onnx.load(self.folder / "out.onnx", load_external_data=False)
        onnx.checker.check_model(result, full_check=True)
        return result

    def stepped(self, w):
        """The weights of `linear` after that step."""
        return w - 0.1 * self.x.T @ (2 * (self.x @ w - self.target) / self.target.size)


class Weights(ModelFileTest):
    def test_all_else_survives(self):
        model = model_of(
            [
                make_node("MatMul", ["x", "w"], ["h"], "a\0b", "why"),
                make_node("Same", ["h"], ["y"], domain="own"),
            ],
            {"w": normal(3, 3), "unread": normal(2)},
        )
        same = make_node("Identity", ["a"], ["b"])
        model.functions.append(
            helper.make_function("own", "Same", ["a"], ["b"], [same], model.opset_import)
        )
        model.opset_import.append(helper.make_opsetid("own", 1))
        helper.set_model_props(model, {"licence": "MIT"})
        graph, w = model.graph, model.graph.initializer[0]
        for part in (model, graph, graph.node[0], graph.input[0], w, model.functions[0]):
            part.doc_string = "kept"
            part.MergeFromString(UNKNOWN_FIELD)
        result = self.train(model)
        np.testing.assert_allclose(weights_of(result)["w"], self.stepped(normal(3, 3)), 1e-5)
        w.raw_data = result.graph.initializer[0].raw_data
        self.assertEqual(result.SerializeToString(), model.SerializeToString())

    def test_listed_elements(self):
        for dtype in (TensorProto.FLOAT, TensorProto.DOUBLE):
            model = linear(dtype=dtype)
            w = weights_of(model)["w"]
            model.graph.initializer[0].CopyFrom(helper.make_tensor("w", dtype, w.shape, w.ravel()))
            trained = weights_of(self.train(model))["w"]
            self.assertEqual(trained.dtype, w.dtype)
            np.testing.assert_allclose(trained, self.stepped(w), 1e-5)

    def test_sixteen_bits(self):
        nodes = [make_node("Cast", ["w"], ["v"], to=1), make_node("MatMul", ["x", "v"], ["y"])]
        for dtype, tolerance in ((TensorProto.FLOAT16, 2**-10), (TensorProto.BFLOAT16, 2**-7)):
            model, w = model_of(nodes, {}), np.eye(3) / 2
            model.graph.initializer.append(helper.make_tensor("w", dtype, w.shape, w.ravel()))
            result = self.train(model)
            self.assertEqual(result.graph.initializer[0].data_type, dtype)
            trained = weights_of(result)["w"].astype(float)
            np.testing.assert_allclose(trained, self.stepped(w), tolerance)
            if dtype == TensorProto.FLOAT16:
                self.assert_fails(self.words(model, rate=1e7), "too large for float16")

    def test_sparse_becomes_dense(self):
        model = linear()
        del model.graph.initializer[:]
        parts = numpy_helper.from_array(ONES, "w"), numpy_helper.from_array(np.int64([0, 4, 8]))
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [3, 3]))
        result = self.train(model)
        self.assertFalse(result.graph.sparse_initializer)
        np.testing.assert_allclose(weights_of(result)["w"], self.stepped(np.eye(3)), 1e-5)

    def test_external_data_comes_inside(self):
        shift = make_node("Constant", [], ["c"], value=numpy_helper.from_array(ONES))
        nodes = [shift, make_node("MatMul", ["x", "w"], ["h"]), make_node("Add", ["h", "c"], ["y"])]
        (self.folder / "far").mkdir()
        outside = {"location": "data", "size_threshold": 0, "convert_attribute": True}
        model = model_of(nodes, {"w": normal(3, 3)})
        onnx.save(model, self.folder / "far/net.onnx", save_as_external_data=True, **outside)
        result = self.train("far/net.onnx", target=self.target + 1)
        expected = self.x @ self.stepped(normal(3, 3)) + 1
        np.testing.assert_allclose(predict(result, self.x), expected, atol=1e-5)
        (self.folder / "far/data").unlink()
        self.assert_fails(self.words("far/net.onnx"), "cannot find the external data")

    def test_too_large_is_refused_first(self):
        model = linear()
        large = model.graph.initializer.add(name="large", data_type=1, dims=[2**29])
        large.data_location = TensorProto.EXTERNAL
        large.external_data.add(key="location", value="hole")
        with (self.folder / "hole").open("wb") as hole:
            hole.truncate(2**31)
        self.assert_fails(self.words(model), "holds at most 2")


def batch_norm(*inputs, outputs=("y",), **attributes):
    return make_node("BatchNormalization", ["x", *inputs], outputs, **attributes)


def layer_norm(x, y, module, parameter):
    """As PyTorch's newer exporter writes it, after it has merged all scales."""
    node = make_node("LayerNormalization", [x, "a.weight"], [y])
    call = f"%{y} = call_function[target=f](args = (%{x}, [3], %p_{parameter}), kwargs = {{}})"
    node.metadata_props.add(key="pkg.torch.onnx.fx_node", value=call)
    node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=str(["", module, y]))
    return node


APART = {"scale": ONES, "bias": ZEROS, "mean": ZEROS, "var": ONES}


class Exports(ModelFileTest):
    def assert_trains_as_batch_norm(self, model):
        result = self.train(model)
        (node,) = (node for node in result.graph.node if node.op_type == "BatchNormalization")
        scale, bias, mean, variance = (weights_of(result)[name] for name in node.input[1:])
        slopes = 2 * (standardised(self.x) - self.target) / self.target.size
        np.testing.assert_allclose(scale, 1 - 0.1 * (slopes * standardised(self.x)).sum(0), 1e-4)
        np.testing.assert_allclose(bias, -0.1 * slopes.sum(0), 1e-4)
        np.testing.assert_allclose(mean, 0.1 * self.x.mean(0), 1e-4)
        np.testing.assert_allclose(variance, 0.9 + 0.1 * self.x.var(0, ddof=1), 1e-4)
        expected = (self.x - mean) / np.sqrt(variance + 1e-5) * scale + bias
        np.testing.assert_allclose(predict(result, self.x), expected, atol=1e-5)

    def test_identity_nodes_become_weights(self):
        nodes = [
            make_node("Identity", ["scale"], ["var"]),
            make_node("Identity", ["bias"], ["mean"]),
        ]
        model = model_of([*nodes, batch_norm(*APART)], {"scale": ONES, "bias": ZEROS}, opset=8)
        self.assert_trains_as_batch_norm(model)
        model.ir_version = 3
        model.graph.input.extend(
            helper.make_tensor_value_info(n, 1, [3]) for n in ("scale", "bias")
        )
        self.assert_trains_as_batch_norm(model)

    def test_shared_inputs_are_separated(self):
        node = batch_norm("ones", "zeros", "zeros", "ones")
        self.assert_trains_as_batch_norm(model_of([node], {"ones": ONES, "zeros": ZEROS}))

    def test_batch_norm_leaves_training_mode(self):
        node = batch_norm(*APART, outputs=["y", "m", "v"], training_mode=1)
        model = model_of([node], APART)
        model.graph.output.append(helper.make_tensor_value_info("v", 1, [3]))
        self.assert_trains_as_batch_norm(model)
        node = batch_norm(*APART, outputs=["y", "m", "v", "saved_m", "saved_v"])
        self.assert_trains_as_batch_norm(model_of([node], APART, opset=9))

    def test_dropout_leaves_training_mode(self):
        nodes = [make_node("Mul", ["x", "w"], ["h"]), make_node("Dropout", ["h", "p", "on"], ["y"])]
        result = self.train(
            model_of(nodes, {"w": ONES, "p": np.float32(0.5), "on": np.array(True)})
        )
        self.assertEqual(set(weights_of(result)), {"w", "p"})
        np.testing.assert_allclose(predict(result, self.x), self.x * weights_of(result)["w"])

    def test_layers_are_separated_by_their_parameters(self):
        nodes = [
            layer_norm("x", "h1", "a", "a_weight"),
            layer_norm("h1", "h2", "deep.b", "deep_b_weight"),
            layer_norm("h2", "h3", "tied", "a_weight"),
            layer_norm("h3", "y", "deep.b", "deep_b_weight"),
        ]
        result = self.train(model_of(nodes, {"a.weight": ONES}))
        self.assertEqual([n.input[1] for n in result.graph.node], ["a.weight", "deep.b.weight"] * 2)
        self.assertFalse(np.array_equal(*weights_of(result).values()))

    def test_tied_weights_stay_tied(self):
        nodes = [
            make_node("Identity", ["w"], ["alias"]),
            make_node("MatMul", ["x", "w"], ["h1"]),
            make_node("MatMul", ["h1", "w"], ["h2"]),
            make_node("MatMul", ["h2", "alias"], ["y"]),
        ]
        self.assertEqual(set(weights_of(self.train(model_of(nodes, {"w": normal(3, 3)})))), {"w"})

    def test_a_layer_that_is_applied_twice_stays_tied_but_its_copy_does_not(self):
        nodes = [
            make_node("Identity", ["onnx::w"], ["onnx::again"]),
            make_node("Identity", ["onnx::w"], ["onnx::copy"]),
            make_node("MatMul", ["x", "onnx::w"], ["h1"], "/a.0/fc/MatMul"),
            make_node("MatMul", ["h1", "onnx::again"], ["h2"], "/a.0/fc_1/MatMul"),
            make_node("MatMul", ["h2", "onnx::copy"], ["y"], "/a.1/fc/MatMul"),
        ]
        model = model_of(nodes, {"onnx::w": normal(3, 3)})
        model.producer_name = "pytorch"
        self.assertEqual(set(weights_of(self.train(model))), {"onnx::w", "onnx::copy"})

    def test_buffers_and_folded_constants_are_not_learned(self):
        kind = "pkg.torch.export.graph_signature.InputSpec.kind"
        folded = "pkg.onnxscript.optimizer.folded_from"
        notes = {
            "a": (kind, "BUFFER"),
            "b": (folded, "['val_1', 'zeros']"),
            "c": (folded, "['val_1', 'value']"),
            "d": (kind, "PARAMETER"),
        }
        model = model_of([make_node("Sum", ["x", *notes], ["y"])], dict.fromkeys(notes, ONES))
        for name, (key, value) in notes.items():
            model.graph.value_info.append(helper.make_tensor_value_info(name, 1, [3]))
            model.graph.value_info[-1].metadata_props.add(key=key, value=value)
        for options, learned in ((), ["c", "d"]), (("--learn", "a"), ["a"]):
            weights = weights_of(self.train(model, *options))
            self.assertEqual([name for name, w in weights.items() if (w != 1).any()], learned)


class Transforms(ModelFileTest):
    def test_takes_and_gives_the_users_units(self):
        x, target = np.exp(self.x) * [1, 1e3, 1e-3], np.exp(self.target) * [5, 1e-4, 1e6]
        x, logs = np.float32(x), np.log(target + 2e-5)
        maps = "--map", "x=log,standardise", "--map", "target=log:2e-5,standardise"
        self.x, self.target = standardised(np.log(x)), standardised(logs)
        for opset in (7, 21):
            model = linear(opset=opset)
            result = self.train(model, *maps, x=x, target=np.float32(target))
            self.assertEqual(result.graph.input, model.graph.input)
            self.assertEqual(result.graph.output, model.graph.output)
            learned = self.x @ self.stepped(weights_of(model)["w"])
            expected = np.exp(learned * logs.std(0) + logs.mean(0)) - 2e-5
            np.testing.assert_allclose(predict(result, x), expected, 1e-4)

        # Training it again moves the weights alone, and can add more transforms.
        again = self.train(result, "--map", "x=scale:2", rate=1e-14, x=x, target=np.float32(target))
        self.assertEqual(set(weights_of(again)), {"w"})
        self.assertEqual(
            [n for n in result.graph.node if n.op_type == "Constant" and n not in again.graph.node],
            [],
        )
        np.testing.assert_allclose(predict(again, x / 2), expected, 1e-2)

    def test_rows_that_the_model_declares_otherwise(self):
        images = normal(ROWS, 2, 3) * np.float32([1, 10, 100])
        for shape in ([6], [1, 2, 3], [2, 3, 1], [2, 3]):
            ports = {"x": ["n", *shape], "y": ["n", *shape]}
            model = model_of([make_node("Mul", ["x", "w"], ["y"])], {"w": ONES[:1]}, **ports)
            maps = "--map", "x=standardise:channel", "--map", "target=standardise:element"
            result = self.train(model, *maps, rate=1e-9, x=images, target=images)
            expected = standardised(images, (0, 2)) * images.std(0) + images.mean(0)
            got = predict(result, images.reshape(-1, *shape))
            np.testing.assert_allclose(got, expected.reshape(-1, *shape), 1e-4, 1e-4)
            words = self.save(x=images.reshape(-1, *shape))
            own = self.results("out.onnx", *words, "--target", "interp")["y"]
            np.testing.assert_allclose(own, got, 1e-4, 1e-4)

    def test_what_cannot_be_stored_is_refused_first(self):
        self.assert_fails(self.words(linear(opset=6), "--map", "x=standardise"), "older than 7")
        words = self.words(linear(), "--map", "x=scale:1e-40")
        self.assert_fails(words, "'x' cannot be stored", "not a finite number")
        self.assertFalse((self.folder / "out.metrics.csv").exists())

    def test_subgraphs_and_taken_names(self):
        node, result = (
            make_node("Neg", ["x"], ["x.Div"]),
            helper.make_tensor_value_info("x.Div", 1, None),
        )
        branch = helper.make_graph([node], "branch", [], [result])
        nodes = [
            make_node("If", ["yes"], ["x.prepared"], then_branch=branch, else_branch=branch),
            make_node("Mul", ["x.prepared", "w"], ["y"]),
        ]
        result = self.train(
            model_of(nodes, {"w": ONES, "yes": np.array(True)}), "--map", "x=scale:4"
        )
        np.testing.assert_allclose(predict(result, self.x), -4 * self.x * weights_of(result)["w"])

    def test_a_half_input_is_transformed_in_float(self):
        nodes = [make_node("Cast", ["x"], ["h"], to=1), make_node("Mul", ["h", "w"], ["y"])]
        model, x = model_of(nodes, {"w": ONES}), np.float16(1000 + 4 * self.x)
        model.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT16
        result = self.train(model, "--map", "x=standardise", x=np.float32(x))
        expected = standardised(np.float64(x)) * weights_of(result)["w"]
        np.testing.assert_allclose(predict(result, x), expected, atol=2e-3)

    def test_names_of_fields_and_classes(self):
        rows = "".join(f"{i},{i % 5},{name}\n" for i, name in enumerate(['"a ""b"""', "é\\"] * 6))
        self.write("t.csv", f"länge,b,kind\n{rows}")
        words = "--mlp", "2,2", "x=t.csv:länge,b", "target=t.csv:kind", "--loss", "cross-entropy"
        result = self.train(None, *words, x=None, target=None)
        properties = {entry.key: json.loads(entry.value) for entry in result.metadata_props}
        self.assertEqual(properties["x.fields"], ["länge", "b"])
        self.assertEqual(properties["y.classes"], ['a "b"', "é\\"])

    def test_a_run_warns_of_columns_that_have_moved(self):
        self.write("t.csv", "a,°C\n" + "".join(f"{i},{i % 5}\n" for i in range(6)))
        data = "x=t.csv:a,°C", "target=t.csv:a", "--loss=mse", "--steps=1", *NO_MAPS
        self.firth("train", "--mlp", "2,1", *data, "-o", "pair.onnx")
        run = "run", "pair.onnx", "--target=interp"
        self.assertEqual(self.firth(*run, "x=t.csv").stderr, "")
        self.assertIn(
            "'°C' is another column than in training; 'x' was trained on a, °C",
            self.firth(*run, "x=t.csv:°C,a").stderr,
        )
        self.assert_fails([*run, "x=t.csv:a,°F"], "did you mean '°C'?")


class Perceptrons(ModelFileTest):
    def test_activations(self):
        erf = np.vectorize(math.erf)
        curves = {
            "relu": lambda h: np.maximum(h, 0),
            "leaky-relu": lambda h: np.maximum(h, h / 100),
            "elu": lambda h: np.where(h > 0, h, np.expm1(h)),
            "gelu": lambda h: h * (1 + erf(h / 2**0.5)) / 2,
            "silu": lambda h: h / (1 + np.exp(-h)),
            "tanh": np.tanh,
            "sigmoid": lambda h: 1 / (1 + np.exp(-h)),
            "softplus": lambda h: np.logaddexp(0, h),
            "softsign": lambda h: h / (1 + abs(h)),
        }
        self.assert_fails(self.words(None, "--mlp", "3,3", "--activation", "x"), ", ".join(curves))
        for name, curve in curves.items():
            result = self.train(
                None, "--mlp", "3,5,4,3", "--activation", name, "--dropout", "0.2", *NO_MAPS
            )
            w, h = weights_of(result), self.x
            for layer in (1, 2, 3):
                h = (curve(h) if layer > 1 else h) @ w[f"fc{layer}.weight"].T + w[f"fc{layer}.bias"]
            np.testing.assert_allclose(predict(result, self.x), h, atol=1e-5, err_msg=name)

    def test_first_weights(self):
        drawn = [
            weights_of(self.train(None, "--mlp", "3,400,3", "--seed", seed, rate=1e-12))
            for seed in "112"
        ]
        for name, inputs in (("fc1.weight", 3), ("fc1.bias", 3), ("fc2.weight", 400)):
            first, same, other = (each[name].ravel() * inputs**0.5 for each in drawn)
            self.assert_same(same, first)
            self.assertLess(abs(np.corrcoef(first, other)[0, 1]), 0.2)
            np.testing.assert_allclose(np.sort(first), np.linspace(-1, 1, first.size), atol=0.15)

    def test_bad_widths(self):
        faults = {
            "3": "at least",
            "3,0,3": "'0'",
            "3,,3": "''",
            "3,4x": "'4x'",
            "3,999999999": "more than",
        }
        for widths, phrase in faults.items():
            self.assert_fails(self.words(None, "--mlp", widths), phrase)


if __name__ == "__main__":
    unittest.main()
