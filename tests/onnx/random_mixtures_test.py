"""Seeded mixtures of operators, types and control flow: compiled code agrees with the interpreter,
at several sizes. A step is kept if the interpreter can run it, so none has to know its shapes.

    python3 tests/onnx/random_mixtures_test.py FIRST COUNT      runs other seeds
"""

import random

import numpy as np
from support import assert_close, check_seeds, firth, graph, model, node, run_firth, tensor_type

SEEDS = range(6)
LENGTHS = (1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 33, 50, 70, 101)
MOST_ELEMENTS = 24000
TYPES = "fffdd?bBhiiqe"


def inputs_of(nodes):
    for each in nodes:
        yield from each.input
        for attribute in each.attribute:
            yield from inputs_of(attribute.g.node)
            yield from (port.name for port in attribute.g.output)


class Builder:
    """A value is a name, and an array for each set of feeds. Steps see the first of them."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes, self.constants, self.values = [], {}, {}
        self.count = self.depth = 0
        self.is_exact = self.chance(0.3)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def name(self):
        self.count += 1
        return f"t{self.count}"

    def noise(self, shape, dtype, scale=1.0):
        kind = np.dtype(dtype).kind
        if kind == "f":
            return np.asarray(self.numbers.standard_normal(shape) * scale, dtype)
        bounds = {"b": (0, 2), "u": (0, 9), "i": (-5, 6)}[kind]
        return np.asarray(self.numbers.integers(*bounds, shape), dtype)

    def constant(self, array, dtype=np.int64):
        name = self.name()
        self.constants[name] = np.asarray(array, dtype)
        return name

    def weights(self, like, *shape, scale=1.0):
        """Now and then they are stored the other way round, or depend on data."""
        if len(shape) > 1 and self.chance(0.2):
            return self.add("Transpose", self.weights(like, *shape[::-1], scale=scale))
        made = self.constant(self.noise(shape, like.dtype, scale), like.dtype)
        if like.dtype.kind == "f" and self.chance(0.1):
            factor = self.add("ReduceMax", self.add("Tanh", self.cast("x", like.dtype)), keepdims=0)
            return self.add("Mul", made, self.add("Max", factor, self.constant(0.5, like.dtype)))
        return made

    def add(self, operator, *inputs, outputs=1, **attributes):
        results = [self.name() for _ in range(outputs)]
        self.nodes.append(node(operator, list(inputs), results, **attributes))
        return results[0] if outputs == 1 else results

    def cast(self, x, dtype):
        return self.add("Cast", x, to=tensor_type(dtype))

    def axis(self, a):
        return self.random.randrange(max(a.ndim, 1))

    def extent(self, x, axis):
        return self.add("Gather", self.add("Shape", x), self.constant(axis))

    def places(self, x, axis):
        return self.add("Range", self.constant(0), self.extent(x, axis), self.constant(1))

    def partner(self, a):
        shapes = (a.shape, a.shape[1:], (1, *a.shape[1:]), (*a.shape[:-1], 1))
        alike = [k for k, v in self.values.items() if v[0].shape in shapes]
        if alike and self.chance(0.6):
            return self.cast(self.pick(*alike), a.dtype)
        return self.weights(a, *[self.pick(1, n) for n in a.shape][self.axis(a) :])

    def unary(self, x, a):
        smooth = ("Relu", "Tanh", "Sigmoid", "Neg", "Erf", "Abs", "Gelu", "Softplus", "HardSwish")
        return self.add(self.pick(*smooth, "LeakyRelu", "Not", "BitwiseNot", "Identity"), x)

    def binary(self, x, a):
        operators = ("Add", "Add", "Mul", "Mul", "Sub", "Max", "Min", "PRelu", "Xor", "BitwiseAnd")
        if a.dtype.kind in "iu" and self.chance(0.4):
            return self.add(self.pick("Div", "Mod"), x, self.constant(self.pick(2, 3, 7), a.dtype))
        return self.add(self.pick(*operators), x, self.partner(a))

    def convert(self, x, a):
        dtype = np.dtype(self.pick(*TYPES))
        if a.dtype.kind == "f" and dtype.kind != "f" and not (self.is_exact or x == "x"):
            return None
        return self.cast(self.add("Abs", x) if dtype.kind == "u" else x, dtype)

    def select(self, x, a):
        if a.ndim > 1 and self.chance(0.5):
            down = self.add("Unsqueeze", self.places(x, -2), self.constant([1]))
            test = self.add(self.pick("Less", "GreaterOrEqual"), down, self.places(x, -1))
        else:
            test = self.add("Less", self.partner(a), self.partner(a))
        return self.add("Where", test, x, self.partner(a))

    def dense(self, x, a):
        columns, depth = self.pick(*LENGTHS, 64), a.shape[-1]
        if a.dtype.itemsize == 1:
            return self.add("MatMulInteger", x, self.weights(a, depth, columns))
        if a.ndim > 1 and self.chance(0.2):
            return self.add("MatMul", self.weights(a, columns, a.shape[-2], scale=0.2), x)
        batch = a.shape[-3:-2] if self.chance(0.2) else ()
        return self.add("MatMul", x, self.weights(a, *batch, depth, columns, scale=0.2))

    def wide(self, x, a):
        """Weights that do not stay in the cache."""
        if a.size > 40 * a.shape[-1]:
            return None
        depth, columns = self.pick(96, 128, 250), self.pick(300, 384)
        x = self.add("Relu", self.add("MatMul", x, self.weights(a, a.shape[-1], depth, scale=0.2)))
        return self.add("MatMul", x, self.weights(a, depth, columns, scale=0.1))

    def contract(self, x, a):
        other = self.pick(*(k for k, v in self.values.items() if set(v[0].shape) & set(a.shape)))
        letters = {n: chr(ord("a") + i) for i, n in enumerate(self.values[other][0].shape)}
        right = [chr(ord("a") + i) for i in range(self.values[other][0].ndim)]
        left = [letters.pop(n, chr(ord("m") + i)) for i, n in enumerate(a.shape)]
        kept = [
            k for k in sorted({*left, *right}) if (k in left) != (k in right) or self.chance(0.4)
        ]
        if a.size * self.values[other][0].size > 200 * MOST_ELEMENTS:
            return None
        self.random.shuffle(kept)
        equation = "{},{}->{}".format(*map("".join, (left, right, kept)))
        return self.add("Einsum", x, self.cast(other, a.dtype), equation=equation)

    def quantised(self, x, a):
        if not (self.is_exact or x == "x" or a.dtype.kind != "f"):
            return None
        kind, columns = self.pick(np.int8, np.uint8), self.pick(*LENGTHS)
        zero, unit = self.constant(self.pick(0, 100), kind), self.constant(0.02, np.float32)
        x = self.add("QuantizeLinear", self.cast(x, np.float32), unit, zero)
        window = self.window(a) if a.ndim > 2 and self.chance(0.6) else {}
        shape = [columns, a.shape[1], *window["kernel_shape"]] if window else [a.shape[-1], columns]
        w = self.constant(self.numbers.integers(-128, 128, shape), np.int8)
        operator = "ConvInteger" if window else "MatMulInteger"
        sums = self.add(operator, x, w, zero, self.constant(self.pick(0, 3), np.int8), **window)
        return self.add("Mul", self.cast(sums, np.float32), self.constant(1e-4, np.float32))

    def attention(self, x, a):
        if a.dtype.kind != "f" or a.ndim < 2 or a.size * a.shape[-2] > 30 * MOST_ELEMENTS:
            return None
        order = [*range(a.ndim - 2), a.ndim - 1, a.ndim - 2]
        small = self.add("Tanh", x)
        if a.ndim == 4 and self.chance(0.3):
            return self.add("Attention", small, small, x, is_causal=self.pick(0, 1))
        keys = self.add("Transpose", self.pick(small, self.add("Sigmoid", x)), perm=order)
        scores = self.add("MatMul", small, keys)
        if self.chance(0.4):
            down = self.add("Unsqueeze", self.places(x, -2), self.constant([1]))
            is_later = self.add("Less", down, self.places(x, -2))
            scores = self.add("Where", is_later, self.constant(-1e4, a.dtype), scores)
        shares = self.add(self.pick("Softmax", "Softmax", "Sigmoid"), scores)
        return self.pick(scores, *[self.add("MatMul", shares, x)] * 4)

    def transpose(self, x, a):
        return self.add("Transpose", x, perm=self.random.sample(range(a.ndim), a.ndim))

    def reshape(self, x, a):
        axis = self.axis(a)
        sizes = self.add("Shape", x, end=axis), self.add("Shape", x, start=axis + self.pick(1, 2))
        middle = self.pick([-1], [-1], [-1, 2], [2, -1], [3, -1], [-1, 4], [1, -1])
        shape = self.add("Concat", sizes[0], self.constant(middle), sizes[1], axis=0)
        if self.chance(0.2):
            shape = self.add("Shape", self.add("Transpose", x))
        return self.add("Reshape", x, shape)

    def normalise(self, x, a):
        axis = self.axis(a)
        if self.chance(0.5):
            return self.add(self.pick("Softmax", "LogSoftmax"), x, axis=axis)
        if self.chance(0.3):
            scales = [self.weights(a, *a.shape[1:2]) for _ in range(2)]
            return self.add("InstanceNormalization", x, *scales, epsilon=0.1)
        operator = self.pick("LayerNormalization", "RMSNormalization")
        return self.add(operator, x, self.weights(a, a.shape[-1]), axis=axis, epsilon=0.1)

    def reduce(self, x, a):
        axes = self.random.sample(range(a.ndim), min(a.ndim, self.pick(1, 1, 2, 3)))
        operator = "Reduce" + self.pick("Mean", "Max", "Min", "Sum", "Sum", "L1", "SumSquare")
        if self.chance(0.3):
            x = self.add("Mul", x, self.partner(a))
        if self.chance(0.4):
            return self.add("Sub", x, self.add(operator, x, self.constant(axes)))
        return self.add(operator, x, self.constant(axes), keepdims=self.pick(0, 1))

    def order(self, x, a):
        axis = self.axis(a)
        if not (self.is_exact or x == "x" or a.dtype.kind != "f") or self.chance(0.3):
            return self.add("CumSum", x, self.constant(axis), reverse=self.pick(0, 1))
        best = self.add(self.pick("ArgMax", "ArgMin"), x, axis=axis)
        tops = self.add("TopK", x, self.constant([2]), axis=axis, outputs=2)
        return self.pick(best, self.add("GatherElements", x, best, axis=axis), *tops)

    def window(self, a):
        rank = a.ndim - 2
        if self.chance(0.4):
            return {"kernel_shape": [3] * rank, "pads": [self.pick(0, 1, 1)] * 2 * rank}
        sizes = [self.pick(1, 2, 3, 3, 3, 5) for _ in range(rank)]
        return {
            "kernel_shape": sizes,
            "strides": [self.pick(1, 1, 1, 2, 3) for _ in sizes],
            "dilations": [self.pick(1, 1, 1, 2) for _ in sizes],
            "pads": [self.random.randrange(size) for size in sizes * 2],
        }

    def convolve(self, x, a):
        if a.ndim < 3 or a.size > MOST_ELEMENTS / 2:
            return None
        window, channels = self.window(a), a.shape[1]
        groups = self.pick(1, 1, 1, channels, 2 - channels % 2)
        each = self.pick(3, 8, 16, 20, 33, 48) if groups <= 2 else self.pick(1, 2)
        if self.chance(0.2):
            w = self.weights(a, channels, each, *window["kernel_shape"], scale=0.1)
            return self.add("ConvTranspose", x, w, group=groups, **window)
        w = self.weights(a, groups * each, channels // groups, *window["kernel_shape"], scale=0.1)
        if a.dtype.itemsize == 1:
            return self.add("ConvInteger", x, w, group=groups, **window)
        return self.add("Conv", x, w, self.weights(a, groups * each), group=groups, **window)

    def pool(self, x, a):
        if a.ndim < 3:
            return None
        operator = self.pick("MaxPool", "AveragePool", "LpPool")
        return self.add(operator, x, ceil_mode=self.pick(0, 1), **self.window(a))

    def resize(self, x, a):
        scales = [self.pick(1, 2, 2, 0.5, 1.5) if i >= a.ndim - 2 else 1 for i in range(a.ndim)]
        mode = self.pick("nearest", "linear")
        return self.add("Resize", x, "", self.constant(scales, np.float32), mode=mode)

    def cut(self, x, a):
        axis = self.axis(a)
        if self.chance(0.3):
            parts = self.add("Split", x, axis=axis, num_outputs=2, outputs=2)
            return self.pick(*parts, self.add("Mul", parts[0], self.add("Abs", parts[1])))
        step = self.pick(1, 1, 1, 2, 3, -1, -2)
        ends = [self.pick(0, 0, 1, 2, -3), self.pick(-1, 5, 2**63 - 1, 2**63 - 1)]
        bounds = (*ends[:: 1 if step > 0 else -1], axis, step)
        return self.add("Slice", x, *(self.constant([bound]) for bound in bounds))

    def join(self, x, a):
        alike = [k for k, v in self.values.items() if v[0].shape == a.shape]
        parts = [x, *(self.cast(self.pick(*alike), a.dtype) for _ in range(self.pick(1, 1, 2)))]
        return self.add("Concat", *self.random.sample(parts, len(parts)), axis=self.axis(a))

    def spread(self, x, a):
        axis = self.axis(a)
        if self.chance(0.2):
            return self.add("Tile", x, self.constant([self.pick(1, 1, 2) for _ in a.shape]))
        if self.chance(0.2):
            return self.add("Trilu", x, self.constant(self.pick(-1, 0, 2)), upper=self.pick(0, 1))
        if self.chance(0.2):
            return self.add(self.pick("DepthToSpace", "SpaceToDepth"), x, blocksize=2)
        pads = self.constant([self.pick(0, 1, 2, -1), self.pick(0, 1, 3, -1)])
        mode = self.pick("constant", "constant", "edge", "reflect", "wrap")
        return self.add("Pad", x, pads, "", self.constant([axis]), mode=mode)

    def index(self, x, a):
        axis = self.axis(a)
        places = self.numbers.integers(-2, 2, self.pick((), (3,), (9,), (2, 5)))
        if self.chance(0.4):
            return self.add("Gather", x, self.constant(places), axis=axis)
        if self.chance(0.5):
            row = self.add("Neg", self.add("Gather", x, self.constant([-1])))
            return self.add("ScatterND", x, self.constant([[0]]), row)
        line = self.add("Reshape", self.cast("x", np.float32), self.constant([-1]))
        first = self.add("Slice", line, self.constant([0]), self.add("Shape", x, start=-1))
        keeps = self.add("Less", first, self.constant(0.5, np.float32))
        return self.add("Compress", x, keeps, axis=-1)

    def recur(self, x, a):
        kind, gates = self.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
        size, ways = self.pick(3, 8, 20), self.pick(1, 2)
        both = [self.weights(a, ways, gates * size, n, scale=0.2) for n in (a.shape[-1], size)]
        direction = "bidirectional" if ways == 2 else self.pick("forward", "reverse")
        return self.pick(
            *self.add(kind, x, *both, hidden_size=size, direction=direction, outputs=2)
        )

    def nested(self, start, arrays, count):
        """Gives the nodes of a subgraph, its last value, and one that is shaped like its first."""
        outside = self.nodes, self.values
        self.nodes, self.values = [], {k: v for k, v in self.values.items() if k != start}
        self.values[start] = arrays
        self.depth += 1
        last = self.grow(count)
        forms = {k: [(a.shape, a.dtype) for a in v] for k, v in self.values.items()}
        alike = [k for k in forms if forms[k] == forms[start]][-1]
        results = [self.add("Identity", k) for k in (last, alike)]
        nodes, (self.nodes, self.values) = self.nodes, outside
        self.depth -= 1
        return nodes, *results

    def branch(self, x, _):
        sides = [self.nested(x, self.values[x], 2) for _ in range(2)]
        which = self.pick(1, 2)
        then, other = (graph(side[0], {}, [side[which]]) for side in sides)
        top = self.add("ReduceMax", self.cast("x", np.float32), keepdims=0)
        test = self.add("Less", top, self.constant(self.pick(2, 3, 4), np.float32))
        return self.add("If", test, then_branch=then, else_branch=other)

    def loop(self, x, _):
        trip, goes, carried, still = (self.name() for _ in range(4))
        nodes, last, alike = self.nested(carried, self.values[x], 3)
        if self.chance(0.3):
            added, alike, last = alike, self.name(), self.name()
            nodes.append(node("Concat", [carried, added], alike, axis=0))
            nodes.append(node("ReduceMax", [added], last, keepdims=0))
        limit = self.constant(self.pick(1, 9))
        nodes.append(self.pick(node("Identity", [goes], still), node("Less", [trip, limit], still)))
        body = graph(nodes, [trip, goes, carried], [still, alike, last])
        most = self.constant(self.pick(1, 2, 3))
        most = self.pick(most, self.add("Min", self.extent("x", 0), self.constant(3)))
        starts = self.constant(True, bool)
        return self.pick(*self.add("Loop", most, starts, x, body=body, outputs=2))

    def scan(self, x, a):
        if a.ndim < 2 or not all(0 < len(each) < 20 for each in self.values[x]):
            return None
        state, row, both = (self.name() for _ in range(3))
        nodes, last, alike = self.nested(both, [each[0] for each in self.values[x]], 3)
        nodes = [node("Sub", [state, row], both), *nodes, node("Tanh", [alike], f"{both}_next")]
        body = graph(nodes, [state, row], [f"{both}_next", last])
        first = self.add("Gather", x, self.constant(0))
        return self.pick(*self.add("Scan", first, x, body=body, num_scan_inputs=1, outputs=2))

    def evaluate(self, nodes, result):
        """Arrays for each set of feeds, or None if the step is not wanted."""
        used = set(inputs_of(nodes))
        constants = {k: v for k, v in self.constants.items() if k in used}
        arrays = []
        for i in range(len(self.values["x"])):
            feeds = {k: v[i] for k, v in self.values.items() if k in used}
            try:
                arrays += run_firth(model(nodes, feeds, [result], constants, 23), feeds)
            except (firth.InputError, firth.UnsupportedError):
                return None
            a = arrays[-1]
            if a.size > MOST_ELEMENTS or a.ndim > 5 or not np.all(np.abs(a.astype(float)) < 2e4):
                return None
            # What is left of a cancellation is only rounding.
            if a.size and a.dtype.kind == "f" and np.abs(a).max() < 1e-3:
                return None
        return arrays if arrays[0].size > 1 or self.chance(0.2) else None

    def grow(self, count):
        steps = [self.unary, self.binary, self.convert, self.select, self.dense, self.attention]
        steps += [self.transpose, self.reshape, self.normalise, self.reduce, self.order, self.pool]
        steps += [self.convolve, self.resize, self.cut, self.join, self.spread, self.index]
        steps += [self.dense, self.convolve, self.reshape, self.binary, self.recur]
        steps += [self.wide, self.contract, self.quantised, self.attention]
        steps += [self.branch, self.loop, self.scan] if self.depth < self.pick(1, 1, 2) else []
        goal = len(self.values) + count
        for _ in range(10 * count):
            names, kept = list(self.values), len(self.nodes)
            x = self.pick(*names[-3:], *names[-1:] * 4)
            made = self.values[x][0].ndim and self.pick(*steps)(x, self.values[x][0])
            arrays = made and self.evaluate(self.nodes[kept:], made)
            if not arrays:
                del self.nodes[kept:]
                continue
            self.values[made] = arrays
            if len(self.values) == goal:
                break
        return list(self.values)[-1]

    def build(self):
        shape = self.pick(
            [self.pick(*LENGTHS) for _ in range(self.pick(1, 2, 2))],
            [self.pick(*LENGTHS[:12]) for _ in range(3)],
            [self.pick(1, 2), self.pick(16, 32, 40), self.pick(5, 12, 13), self.pick(6, 8, 14)],
            [*self.pick([4], [2, 2], [1, 5]), self.pick(49, 50, 70), self.pick(4, 8, 20)],
        )
        axes = [self.pick(n, n, f"size{i}") for i, n in enumerate(shape)]
        pairs = list(zip(shape, axes, strict=True))
        other = [n if n == axis else self.pick(1, 2, n + 2, n // 2) for n, axis in pairs]
        dtype = self.pick(*"fffffdd", self.pick(*TYPES))
        self.values["x"] = [self.noise(each, dtype) for each in (shape, other)]
        last = self.grow(self.pick(4, 8, 12))
        results = list(
            dict.fromkeys([last, self.pick(*self.values), self.pick(last, *self.values)])
        )
        results = [self.add("Identity", name) for name in results]
        used = set(inputs_of(self.nodes))
        constants = {k: v for k, v in self.constants.items() if k in used}
        empty = self.noise([n if n == axis else self.pick(0, 1) for n, axis in pairs], dtype)
        proto = model(self.nodes, {"x": (dtype, axes)}, results, constants, 23)
        return proto, [*self.values["x"], empty]


def outcome(session, x):
    try:
        return session.run(None, {"x": x})
    except (firth.InputError, firth.UnsupportedError) as refusal:
        return str(refusal)


def check(seed, **options):
    builder = Builder(seed)
    proto, feeds = builder.build()
    has_halves = any(v[0].dtype == np.float16 for v in builder.values.values())
    tolerance = 0 if builder.is_exact else 5e-3 if has_halves else 3e-4
    peer = firth.InferenceSession(proto, target="interp")
    compiled = firth.InferenceSession(proto, threads=3, exact=builder.is_exact, **options)
    for x in feeds:
        wanted, results = outcome(peer, x), outcome(compiled, x)
        if isinstance(wanted, str) or isinstance(results, str):
            np.testing.assert_equal(results, wanted)
            continue
        for port, got, want in zip(proto.graph.output, results, wanted, strict=True):
            assert_close(got, want, tolerance, f"{port.name} from {x.shape}")


if __name__ == "__main__":
    check_seeds(check, SEEDS)
