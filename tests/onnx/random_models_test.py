"""Seeded random models: the compiled code agrees with ONNX Runtime, and a row's bits depend on
neither the batch nor the threads.

    python3 tests/onnx/random_models_test.py FIRST COUNT      runs other seeds
"""

import math
import random

import numpy as np
from support import assert_close, assert_same, check_seeds, firth, model, node, run_onnxruntime

SEEDS = range(10)
LENGTHS = (1, 2, 3, 5, 7, 8, 12, 16, 17, 24, 32, 40)
MOST_ELEMENTS = 30000


class Builder:
    """A value is a name and the shape of one row. No operator mixes the rows of a batch."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.dtype = np.float32
        self.nodes, self.constants, self.values = [], {}, []

    def pick(self, *choices):
        return self.random.choice(choices)

    def constant(self, array, dtype=None):
        name = f"w{len(self.constants)}"
        self.constants[name] = np.asarray(array, dtype or np.int64)
        return name

    def weights(self, *shape, scale=1.0):
        return self.constant(self.numbers.standard_normal(shape) * scale, self.dtype)

    def add(self, operator, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(node(operator, list(inputs), [name], **attributes))
        return name

    def axis(self, shape):
        return self.random.randrange(len(shape))

    def unary(self, x, shape):
        return self.add(self.pick("Relu", "Tanh", "Sigmoid", "Neg", "Erf", "Abs"), x), shape

    def binary(self, x, shape):
        alike = [name for name, other in self.values if other == shape]
        stretched = [self.pick(1, n) for n in shape][self.axis(shape) :]
        other = self.pick(self.pick(*alike), self.weights(*stretched))
        return self.add(self.pick("Add", "Mul", "Sub", "Max"), x, other), shape

    def dense(self, x, shape):
        columns = self.pick(*LENGTHS, 100)
        weights = self.weights(shape[-1], columns, scale=shape[-1] ** -0.5)
        return self.add("MatMul", x, weights), [*shape[:-1], columns]

    def attention(self, x, shape):
        if len(shape) < 2:
            return None
        order = [*range(len(shape) - 1), len(shape), len(shape) - 1]
        scores = self.add("MatMul", self.add("Tanh", x), self.add("Transpose", x, perm=order))
        if self.pick(True, False):
            return scores, [*shape[:-1], shape[-2]]
        return self.add("MatMul", self.add("Softmax", scores, axis=-1), x), shape

    def transpose(self, x, shape):
        order = self.random.sample(range(len(shape)), len(shape))
        permutation = [0, *(1 + axis for axis in order)]
        return self.add("Transpose", x, perm=permutation), [shape[axis] for axis in order]

    def reshape(self, x, shape):
        first = self.axis(shape)
        end = self.random.randint(first + 1, len(shape))
        count = math.prod(shape[first:end])
        factor = self.pick(*(n for n in range(1, count + 1) if count % n == 0))
        middle = self.pick([count], [factor, count // factor])
        new = [*shape[:first], *middle, *shape[end:]]
        return (self.add("Reshape", x, self.constant([0, *new])), new) if len(new) < 5 else None

    def normalise(self, x, shape):
        axis = self.axis(shape)
        if self.pick(True, False):
            return self.add(self.pick("Softmax", "LogSoftmax"), x, axis=1 + axis), shape
        scale, bias = self.weights(*shape[axis:]), self.weights(*shape[axis:])
        return self.add("LayerNormalization", x, scale, bias, axis=1 + axis, epsilon=0.1), shape

    def reduce(self, x, shape):
        axes = self.random.sample(range(len(shape)), self.random.randint(1, len(shape)))
        operator = self.pick("ReduceMean", "ReduceMax", "ReduceL2")
        reduced = self.add(operator, x, self.constant([1 + axis for axis in axes]))
        if self.pick(True, False):
            return self.add("Sub", x, reduced), shape
        return reduced, [1 if axis in axes else n for axis, n in enumerate(shape)]

    def window(self, shape):
        size, stride = self.pick(1, 2, 3, 3, 3), self.pick(1, 1, 1, 2)
        pads = [self.random.randrange(min(size, 2)) for _ in range(2 * len(shape[1:]))]
        room = [n + pads[i] + pads[i + len(shape) - 1] - size for i, n in enumerate(shape[1:])]
        if len(shape) not in (2, 3) or min(room) < 0:
            return None, None
        attributes = {"kernel_shape": [size] * len(room), "strides": [stride] * len(room)}
        return attributes | {"pads": pads}, [n // stride + 1 for n in room]

    def convolve(self, x, shape):
        attributes, places = self.window(shape)
        if not attributes:
            return None
        groups = self.pick(1, 1, 1, shape[0], 2 - shape[0] % 2)
        filters = groups * (self.pick(*LENGTHS, 64) if groups <= 2 else 1)
        each = [shape[0] // groups, *attributes["kernel_shape"]]
        weights = self.weights(filters, *each, scale=math.prod(each) ** -0.5)
        result = self.add("Conv", x, weights, self.weights(filters), group=groups, **attributes)
        return result, [filters, *places]

    def pool(self, x, shape):
        attributes, places = self.window(shape)
        operator = self.pick("MaxPool", "AveragePool")
        return attributes and (self.add(operator, x, **attributes), [shape[0], *places])

    def move(self, x, shape):
        axis, new = self.axis(shape), list(shape)
        kind = self.pick("Slice", "Concat", "Pad", "Gather")
        if kind == "Slice":
            start, step = self.random.randrange(shape[axis]), self.pick(1, 1, 2)
            new[axis] = len(range(start, shape[axis], step))
            operands = map(self.constant, ([start], [shape[axis]], [1 + axis], [step]))
            return self.add(kind, x, *operands), new
        if kind == "Concat":
            new[axis] *= 2
            other = self.pick(*(name for name, like in self.values if like == shape))
            return self.add(kind, x, other, axis=1 + axis), new
        if kind == "Pad":
            new[axis] += 3
            return self.add(kind, x, self.constant([1, 2]), "", self.constant([1 + axis])), new
        new[axis] = self.pick(*LENGTHS)
        indices = self.constant(self.numbers.integers(-shape[axis], shape[axis], new[axis]))
        return self.add(kind, x, indices, axis=1 + axis), new

    def build(self):
        shape = [self.pick(*LENGTHS) for _ in range(self.pick(1, 2, 2, 3, 3, 3))]
        if len(shape) == 3 and self.pick(True, False):
            shape = [self.pick(32, 64), self.pick(7, 12, 13), self.pick(8, 14)]
        self.values.append(("x", shape))
        steps = [self.unary, self.binary, self.dense, self.attention, self.transpose, self.reshape]
        steps += [self.normalise, self.reduce, self.convolve, self.convolve, self.pool, self.move]
        while len(self.values) < 10:
            made = self.pick(*steps)(*self.pick(*self.values[-2:], self.values[-1]))
            if made and math.prod(made[1]) <= MOST_ELEMENTS:
                self.values.append(made)
        axes = ["batch", *(self.pick(n, n, f"size{i}") for i, n in enumerate(shape))]
        results = list(dict.fromkeys([self.values[-1][0], self.pick(*self.values[-4:])[0]]))
        x = self.numbers.standard_normal([self.pick(2, 5, 9), *shape]).astype(self.dtype)
        return model(self.nodes, {"x": (self.dtype, axes)}, results, self.constants), x


def check(seed):
    proto, x = Builder(seed).build()
    one, three = (firth.InferenceSession(proto, threads=count) for count in (1, 3))
    results = one.run(None, {"x": x})
    others = zip(
        run_onnxruntime(proto, {"x": x}),
        three.run(None, {"x": x}),
        one.run(None, {"x": x[1:2]}),
        one.run(None, {"x": x[:0]}),
        strict=True,
    )
    for got, (want, threaded, row, nothing) in zip(results, others, strict=True):
        # Ten operators deep, with softmaxes that magnify Winograd's rounding.
        assert_close(got, want, 2e-4)
        assert_same(threaded, got)
        assert_same(row, got[1:2])
        assert_same(nothing, got[:0])


if __name__ == "__main__":
    check_seeds(check, SEEDS)
