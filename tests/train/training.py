"""Small models, and training by the textbook: NumPy, with gradients from finite differences."""

import csv
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from folders import support_of

cli = support_of("cli")
ROWS, BATCH = 11, 4  # the last batch is short
DATA = ["x=x.npy", "target=target.npy"]
IN_ORDER = ["--batch", str(BATCH), "--no-shuffle", "--epochs", "2"]
SGD = ["--optimizer", "sgd", "--lr", "0.1"]


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def first_weights(outputs=3):
    return {"w1": normal(3, 5), "b1": normal(5), "w2": normal(5, outputs), "b2": normal(outputs)}


def forward(w, x):
    return np.tanh(x @ w["w1"] + w["b1"]) @ w["w2"] + w["b2"]


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(",") if inputs else [], [output], **attributes)


def layers(*middle):
    """The nodes of `forward`, with any others from h to g between its layers."""
    last = node("Gemm", f"{'g' if middle else 'h'},w2,b2", "y")
    return [node("Gemm", "x,w1,b1", "a"), node("Tanh", "a", "h"), *middle, last]


def make_model(nodes, weights, rows="rows", dtype=np.float64):
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x = helper.make_tensor_value_info("x", kind, [rows, 3])
    y = helper.make_tensor_value_info("y", kind, [rows, len(weights["b2"])])
    tensors = [
        numpy_helper.from_array(a.astype(dtype) if a.dtype.kind == "f" else a, name)
        for name, a in weights.items()
    ]
    graph = helper.make_graph(nodes, "net", [x], [y], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def with_batch_norm(weights):
    statistics = {"mean": normal(5, seed=1), "variance": 1 + normal(5, seed=2) ** 2}
    weights = {
        **weights,
        "gain": 1 + normal(5, seed=3) / 9,
        "bias": normal(5, seed=4),
        **statistics,
    }
    return node("BatchNormalization", "h,gain,bias,mean,variance", "g"), weights


def mse(y, target):
    return np.mean((y - target) ** 2)


def log_softmax(y):
    return y - np.log(np.exp(y).sum(1, keepdims=True))


def gradient_of(function, weights, name, step=1e-6):
    gradient = np.zeros_like(weights[name])
    for index in np.ndindex(gradient.shape):
        nudge = np.zeros_like(gradient)
        nudge[index] = step
        above, below = (function({**weights, name: weights[name] + n}) for n in (nudge, -nudge))
        gradient[index] = (above - below) / (2 * step)
    return gradient


def sgd(momentum=0.0, decay=0.0):
    def update(w, g, state, rate, _):
        state["v"] = momentum * state.get("v", 0) + g + decay * w
        return w - rate * state["v"]

    return update


def adam(betas=(0.9, 0.999), epsilon=1e-8, decay=0.0, decoupled_decay=0.0):
    def update(w, g, state, rate, step):
        g = g + decay * w
        state["m"] = betas[0] * state.get("m", 0) + (1 - betas[0]) * g
        state["v"] = betas[1] * state.get("v", 0) + (1 - betas[1]) * g * g
        m, v = state["m"] / (1 - betas[0] ** step), state["v"] / (1 - betas[1] ** step)
        return w * (1 - rate * decoupled_decay) - rate * m / (np.sqrt(v) + epsilon)

    return update


def reference(weights, x, target, *, model=forward, loss=mse, rule=None, rates=None, **options):
    """Two epochs in order. Gives each step's loss, and the last weights."""
    rule, names = rule or sgd(), options.get("learn", list(weights))
    weights, states, losses = dict(weights), {name: {} for name in names}, []
    for step, first in enumerate(2 * list(range(0, len(x), BATCH))):
        rows = slice(first, first + BATCH)

        def objective(w, rows=rows):
            return loss(model(w, x[rows]), target[rows])

        losses.append(objective(weights))
        gradients = {name: gradient_of(objective, weights, name) for name in names}
        options.get("observe", lambda *_: None)(weights, x[rows])
        norm = np.sqrt(sum((g**2).sum() for g in gradients.values()))
        share = min(1, options.get("clip", np.inf) / (norm + 1e-6))
        for name, g in gradients.items():
            rate = rates[step] if rates else 0.1
            weights[name] = rule(weights[name], share * g, states[name], rate, step + 1)
    return losses, weights


class TrainingTest(cli.ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment.setdefault("FIRTH_CFLAGS", "-O0")
        self.w, self.x, self.target = first_weights(), normal(ROWS, 3), normal(ROWS, 3, seed=1)
        self.save(x=self.x, target=self.target)
        self.put_model(layers(), self.w)

    def put_model(self, *parts, **options):
        onnx.save(make_model(*parts, **options), self.folder / "net.onnx")

    def words(self, *words, out="out"):
        return ["train", "net.onnx", *DATA, *words, "-o", f"{out}.onnx"]

    def train(self, *words, out="out", status=0):
        return self.firth(*self.words(*words, out=out), status=status)

    def metrics(self, column, out="out"):
        with (self.folder / f"{out}.metrics.csv").open() as file:
            return [float(row[column]) for row in csv.DictReader(file) if row[column]]

    def weights(self, out="out"):
        tensors = onnx.load(self.folder / f"{out}.onnx").graph.initializer
        return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}

    def predict(self, x, out="out"):
        return onnxruntime.InferenceSession(self.folder / f"{out}.onnx").run(None, {"x": x})[0]

    def bytes_of(self, name):
        return (self.folder / name).read_bytes()

    def assert_follows(self, expected):
        # Central differences in double are good to about 1e-9, and Adam divides by the gradient.
        losses, weights = expected
        np.testing.assert_allclose(self.metrics("loss"), losses, rtol=1e-6)
        trained = self.weights()
        for name, values in weights.items():
            np.testing.assert_allclose(trained[name], values, atol=1e-6, err_msg=name)

    def wait_for_steps(self, process, count, out="out"):
        """Until the metrics of a running process have so many steps."""
        path = self.folder / f"{out}.metrics.csv"
        self.addCleanup(process.terminate)
        while not path.exists() or path.read_bytes().count(b"\n") <= count:
            if process.poll() is not None:
                self.fail(process.communicate())
            time.sleep(0.005)
