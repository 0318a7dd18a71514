"""Compares a model's derivatives, in both modes, with finite differences taken in double.

    compare(proto, feeds)      for every floating input and initializer

The differences are those of ONNX Runtime, or else of ONNX's evaluator. Where neither works in
double they are of Firth's ordinary interpreter, which tests/onnx compares with both.
"""

import importlib
import sys
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "onnx"))
models = importlib.import_module("support")
firth = models.firth

STEP = 1e-6

# Relative to the largest slope. In double, the differences themselves are off by 1e-9 to 1e-6.
TOLERANCES = {"float64": 1e-5, "float32": 3e-4}

# The first input of each operator that is a setting, such as a scale or a count, and no quantity.
SETTINGS = {"Resize": 1, "Upsample": 1, "Range": 0, "Dropout": 1}


class NotSmooth(Exception):
    """The slopes on the two sides differ, so differences say nothing."""


def is_real(array):
    return np.asarray(array).dtype in (np.float32, np.float64)


def graphs_of(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def widen_tensor(tensor):
    if tensor.data_type == TensorProto.FLOAT:
        wide = numpy_helper.to_array(tensor).astype(np.float64)
        tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))


def widen_node(node):
    for attribute in node.attribute:
        widen_tensor(attribute.t)
        if attribute.name in ("to", "dtype", "stash_type") and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.DOUBLE
        if attribute.name == "value_float" and not attribute.ref_attr_name:
            tensor = numpy_helper.from_array(np.array(attribute.f))
            attribute.CopyFrom(onnx.helper.make_attribute("value", tensor))
    if node.op_type == "LayerNormalization" and "stash_type" not in str(node.attribute):
        node.attribute.append(onnx.helper.make_attribute("stash_type", TensorProto.DOUBLE))
    if node.op_type == "ConstantOfShape" and not node.attribute:
        node.attribute.append(
            onnx.helper.make_attribute("value", numpy_helper.from_array(np.zeros(1)))
        )


def copy_of(proto):
    return onnx.ModelProto.FromString(proto.SerializeToString())


def in_double(proto, feeds):
    proto = copy_of(proto)
    for graph in graphs_of(proto.graph):
        for port in (*graph.input, *graph.output, *graph.value_info):
            if port.type.tensor_type.elem_type == TensorProto.FLOAT:
                port.type.tensor_type.elem_type = TensorProto.DOUBLE
        for tensor in graph.initializer:
            widen_tensor(tensor)
        for node in graph.node:
            widen_node(node)
    return proto, {k: a.astype(np.float64) if is_real(a) else a for k, a in feeds.items()}


def quantities(proto, feeds):
    """The floating inputs and initializers, but for settings."""
    nodes = [node for graph in graphs_of(proto.graph) for node in graph.node]
    settings = {name for n in nodes for name in n.input[SETTINGS.get(n.op_type, len(n.input)) :]}
    arrays = {t.name: numpy_helper.to_array(t) for t in proto.graph.initializer} | feeds
    return {k: a for k, a in arrays.items() if is_real(a) and k not in settings}


def with_inputs(proto, arrays):
    """The initializers of these names become inputs."""
    proto, graph = copy_of(proto), proto.graph
    del proto.graph.initializer[:]
    proto.graph.initializer.extend(t for t in graph.initializer if t.name not in arrays)
    known = {port.name for port in graph.input}
    proto.graph.input.extend(models.declare({k: a for k, a in arrays.items() if k not in known}))
    return proto


def peers(proto):
    yield partial(models.run_onnxruntime, proto)
    yield partial(models.run_reference, proto)


def is_exact(peer, feeds, results):
    """Some kernels lack double, and some round to float inside."""
    try:
        with np.errstate(all="ignore"):
            for want, got in zip(peer(feeds), results, strict=True):
                models.assert_close(got, want, 1e-13)
    except Exception:
        return False
    return True


class Differences:
    def __init__(self, proto, feeds, varied):
        proto, self.feeds = in_double(with_inputs(proto, varied), feeds | varied)
        own = partial(firth.InferenceSession(proto, target="interp").run, None)
        self.results = own(self.feeds)
        probe = self.feeds | {k: np.asarray(self.feeds[k] * (1 + STEP) + STEP) for k in varied}
        self.run = next((p for p in peers(proto) if is_exact(p, probe, own(probe))), own)

    def moved(self, directions, step):
        feeds = {k: np.asarray(self.feeds[k] + step * v) for k, v in directions.items()}
        with np.errstate(all="ignore"):
            return self.run(self.feeds | feeds)

    def along(self, directions):
        """The slope of each floating result. Where that is not finite, it counts as 0."""
        slopes = []
        sides = self.moved(directions, -STEP), self.results, self.moved(directions, STEP)
        for before, middle, after in zip(*sides, strict=True):
            if not np.shape(before) == middle.shape == np.shape(after):
                raise NotSmooth
            if is_real(middle):
                before, middle, after = (
                    np.where(np.isfinite(middle), a, 0) for a in (before, middle, after)
                )
                slopes.append((after - before) / (2 * STEP))
                if not largest(after - 2 * middle + before) < 1e-4 * STEP * (
                    1 + largest(slopes[-1])
                ):
                    raise NotSmooth
        return slopes


def largest(*arrays):
    return max((np.abs(array).max(initial=0) for array in arrays), default=0)


class Comparison:
    def __init__(self, proto, feeds, names=None):
        varied = {k: a for k, a in quantities(proto, feeds).items() if k in (names or [k])}
        self.compile = partial(firth.compile, proto)
        self.feeds, self.random = feeds, np.random.default_rng(0)
        self.differences = Differences(proto, feeds, varied)
        self.values = models.run_firth(proto, feeds)
        named = zip(proto.graph.output, self.values, strict=True)
        self.results = {port.name: array for port, array in named if is_real(array)}
        self.directions = {name: self.noise(array) for name, array in varied.items()}
        types = {array.dtype.name for array in (*varied.values(), *self.results.values())}
        self.tolerance = max(map(TOLERANCES.get, types), default=0)

    def noise(self, like):
        """It is 0 where a number is not finite, as in a mask."""
        return np.where(np.isfinite(like), self.random.normal(size=like.shape), 0).astype(
            like.dtype
        )

    def derivatives(self, seeds, **mode):
        """The model's own results must be as they were."""
        results = self.compile(**mode)(**self.feeds, **{f"d_{k}": a for k, a in seeds.items()})
        for got, want in zip(results, self.values, strict=False):
            models.assert_close(got, want, self.tolerance, "a result")
        return results[len(self.values) :]

    def allowance(self, size):
        """The second term is for the rounding of slopes that are 0."""
        values = largest(*(a[np.isfinite(a)] for a in self.results.values()))
        return self.tolerance * (size + 1e-2 * min(values, 1e3)) + 1e-9

    def forward(self, target):
        tangents = self.derivatives(self.directions, jvp=list(self.directions), target=target)
        slopes = self.differences.along(self.directions)
        for (name, result), got, want in zip(self.results.items(), tangents, slopes, strict=True):
            np.testing.assert_equal((got.dtype, got.shape), (result.dtype, result.shape), name)
            got, allowed = np.where(np.isfinite(result), got, 0), self.allowance(largest(want))
            np.testing.assert_allclose(got, want, 0, allowed, err_msg=f"the tangent of {name}")

    def reverse(self, target):
        """A wrong gradient is all but certain to have a wrong slope in a random direction."""
        seeds = {name: self.noise(result) for name, result in self.results.items()}
        gradients = self.derivatives(seeds, vjp=list(self.directions), target=target)
        for (name, direction), got in zip(self.directions.items(), gradients, strict=True):
            np.testing.assert_equal(
                (got.dtype, got.shape), (direction.dtype, direction.shape), name
            )
            slopes = self.differences.along({name: direction})
            terms = np.concatenate(
                [np.ravel(w * s) for w, s in zip(seeds.values(), slopes, strict=True)]
            )
            slope, size = np.sum(got * direction, dtype=np.float64), np.linalg.norm(terms)
            allowed = self.allowance(size)
            np.testing.assert_allclose(slope, terms.sum(), 0, allowed, err_msg=f"d_{name}")


def compare(proto, feeds, target="interp", names=None, forward_target=None):
    """Gives whether there was anything to differentiate."""
    comparison = Comparison(proto, feeds, names)
    if not comparison.directions or not comparison.results:
        return False
    comparison.reverse(target)
    comparison.forward(forward_target or target)
    return True


def compare_second(proto, feeds):
    """The Hessian times a vector, against differences of the gradient. The model is in double."""
    c = Comparison(proto, feeds)
    names, given = list(c.directions), feeds | {f"d_{k}": c.noise(a) for k, a in c.results.items()}
    gradient = c.compile(vjp=names, target="interp")
    before, after = (
        gradient(**given | {k: np.asarray(feeds[k] + step * v) for k, v in c.directions.items()})
        for step in (-STEP, STEP)
    )
    both = c.compile(vjp=names, jvp=names, target="interp")
    results = both(**given, **{f"t_{k}": v for k, v in c.directions.items()})
    for name in (f"d_{name}" for name in names):
        want = (after[name] - before[name]) / (2 * STEP)
        allowed = c.allowance(largest(want, after[name]))
        np.testing.assert_allclose(results[f"t_{name}"], want, 0, allowed, err_msg=f"t_{name}")
