"""Random nodes of the operators that neural networks are made of.

A maker takes a Dice and gives a Case that a peer can run in float32. Makers stay away from
the corners where the peers depart from the standard; neural_test.py has fixed cases for those.
"""

import math
import random
from dataclasses import dataclass, field

import numpy as np
from onnx import helper
from support import graph


def bare_model(nodes, inputs, outputs, constants=None, opset=21):
    """Skips ONNX's shape inference, which crashes on some invalid nodes."""
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph(nodes, inputs, outputs, constants), opset_imports=opsets)


class Dice(random.Random):
    is_large = False  # extents then fill vectors and tiles, which would slow the interpreter

    def grow(self, n):
        return self.choice([n, 8 * n, self.randint(n, 70)]) if self.is_large else n

    def flip(self):
        return self.random() < 0.5

    def numbers(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def shape(self, low_rank, high_rank, least=1):
        shape = self.numbers(self.randint(low_rank, high_rank), least, 4)
        if shape and self.flip():
            shape[self.randrange(len(shape))] = self.grow(self.choice([7, 9, 17]))
        return shape

    def numpy(self):
        return np.random.default_rng(self.getrandbits(32))

    def floats(self, *shape):
        return self.numpy().standard_normal(shape).astype(np.float32)

    def positive(self, *shape):
        return self.numpy().uniform(0.5, 2, shape).astype(np.float32)

    def integers(self, low, high, *shape, dtype=np.int64):
        return np.asarray(self.numpy().integers(low, high, shape), dtype)

    def quanta(self, dtype, *shape):
        return self.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, *shape, dtype=dtype)

    def maybe(self, value):
        return value if self.flip() else None

    def axis(self, rank, opset=11):
        return self.randrange(-rank if opset >= 11 else 0, rank)

    def opset(self, first=7):
        return self.choice([first, self.randint(first, max(first, 13)), self.randint(first, 24)])

    def shrink(self, shape):
        """A shape that broadcasts to this one."""
        return [self.choice([1, n, n]) for n in shape[self.randint(0, len(shape)) :]]


@dataclass
class Case:
    operator: str
    opset: int
    inputs: list
    attributes: dict = field(default_factory=dict)  # None leaves one out
    outputs: int = 1
    only_float32: bool = False
    by_reference: bool = False  # ONNX Runtime lacks it, refuses valid forms or errs
    slack: int = 0  # how far an integer result may be off, where it is rounded from a float


def matmul(d):
    batch = d.numbers(d.randint(0, 3), 1, 3)
    m, k, n = (d.grow(d.choice([1, 2, 5, 7, 17])) for _ in range(3))
    a = d.choice([[k], [*d.shrink(batch), m, k], [*batch, m, k], [*batch, 0, k]])
    b = d.choice([[k] if all(a) else [k, n], [*d.shrink(batch), k, n], [k, n]])
    if d.random() < 0.2:
        return Case("MatMul", d.opset(9), [d.integers(-9, 9, *a), d.integers(-9, 9, *b)])
    return Case("MatMul", d.opset(), [d.floats(*a), d.floats(*b)])


def gemm(d):
    opset = d.opset()
    m, k, n = (d.grow(d.choice([1, 3, 3, 18])) for _ in range(3))
    flips = {"transA": d.maybe(d.randint(0, 1)), "transB": d.maybe(d.randint(0, 1))}
    a = d.floats(k, m) if flips["transA"] else d.floats(m, k)
    b = d.floats(n, k) if flips["transB"] else d.floats(k, n)
    c = d.floats(*d.shrink([m, n]))
    scales = {"alpha": d.maybe(0.5), "beta": d.choice([None, 0.0, -2.0])}
    return Case("Gemm", opset, [a, b, c if opset < 11 else d.maybe(c)], flips | scales)


def einsum(d):
    extents = {letter: d.randint(1, 4) for letter in "cdZ"} | {"a": d.grow(2), "b": d.grow(3)}
    batch = d.maybe(d.numbers(d.randint(1, 2), 1, 3))
    terms, inputs = [], []
    for _ in range(d.randint(1, 4)):
        letters = d.sample(list(extents), d.randint(1, 3))
        if d.random() < 0.2:
            letters.append(letters[0])
        shape = [extents[letter] for letter in letters]
        if batch:
            place = d.choice([0, len(letters)])
            letters.insert(place, "...")
            shape[place:place] = [d.choice([1, n]) for n in batch]
        terms.append("".join(letters))
        inputs.append(d.floats(*shape))
    used = sorted(set("".join(terms)) - {"."})
    result = " -> " + "..." * bool(batch) + "".join(d.sample(used, d.randint(0, len(used))))
    attributes = {"equation": ",".join(terms) + result * d.flip()}
    return Case("Einsum", d.opset(12), inputs, attributes, by_reference=True)


def determinant(d):
    order = d.randint(1, 5)
    return Case("Det", d.opset(11), [d.floats(*d.numbers(d.randint(0, 2), 1, 3), order, order)])


def window(d, dilates=True, automatic=True, rank=None):
    """The extents of an image and of a kernel, and the attributes."""
    rank = rank or d.choice([1, 2, 2, 3])
    kernel = d.numbers(rank, 1, 3)
    padding = d.choice([None] * 3 + ["VALID", "SAME_UPPER", "SAME_LOWER"] * automatic)
    is_same = padding and padding != "VALID"
    strides = [d.randint(1, k if is_same else 3) for k in kernel]
    dilations = d.maybe(d.numbers(rank, 1, 2)) if dilates and not is_same else None
    pads = None if padding else d.maybe([d.randrange(k) for k in kernel * 2])
    spans = [(k - 1) * step + 1 for k, step in zip(kernel, dilations or [1] * rank, strict=True)]
    image = [span + d.randint(0, (36 if d.is_large and rank < 3 else 12) // rank) for span in spans]
    names = ["auto_pad", "strides", "dilations", "pads"]
    return (
        image,
        kernel,
        dict(zip(names, [padding, d.maybe(strides), dilations, pads], strict=True)),
    )


def convolution_shapes(d):
    image, kernel, attributes = window(d)
    groups, depth, each = d.choice([1, 1, 2, 5]), d.choice([1, 1, 3]), d.choice([1, 2, 3])
    if depth * each == 1 or d.random() < 0.1:
        groups, depth, each = d.grow(groups), 1, 1
    else:
        depth, each = d.grow(depth), d.grow(each)
    attributes |= {"group": groups if groups > 1 else None, "kernel_shape": d.maybe(kernel)}
    return [d.randint(1, 2), groups * depth, *image], [groups * each, depth, *kernel], attributes


def convolution(d):
    x, w, attributes = convolution_shapes(d)
    inputs = [d.floats(*x), d.floats(*w), d.maybe(d.floats(w[0]))]
    return Case("Conv", d.opset(), inputs, attributes)


def transposed_convolution(d):
    x, w, attributes = convolution_shapes(d)
    strides = attributes["strides"] or [1] * (len(x) - 2)
    if attributes["auto_pad"] is None:
        attributes["output_padding"] = d.maybe([d.randrange(s) for s in strides])
        if attributes["pads"] is None and d.flip():
            sizes = zip(x[2:], strides, w[2:], strict=True)
            attributes["output_shape"] = [(n - 1) * s + d.randint(1, k) for n, s, k in sizes]
    weights = d.floats(x[1], w[0] // (attributes["group"] or 1), *w[2:])
    inputs = [d.floats(*x), weights, d.maybe(d.floats(w[0]))]
    return Case("ConvTranspose", d.opset(11), inputs, attributes)


def count_windows(image, kernel, attributes):
    rank = len(image)
    pads = attributes["pads"] or [0] * 2 * rank
    strides, dilations = (attributes[name] or [1] * rank for name in ("strides", "dilations"))
    return [
        (image[i] + pads[i] + pads[rank + i] - (kernel[i] - 1) * dilations[i] - 1) // strides[i] + 1
        for i in range(rank)
    ]


def columns_to_image(d):
    image, kernel, attributes = window(d, automatic=False)
    blocks = math.prod(count_windows(image, kernel, attributes))
    columns = d.floats(d.randint(1, 2), d.randint(1, 3) * math.prod(kernel), blocks)
    inputs = [columns, np.array(image), np.array(kernel)]
    return Case("Col2Im", d.opset(18), inputs, attributes, by_reference=len(image) != 2)


def deformable_convolution(d):
    image, kernel, attributes = window(d, automatic=False, rank=2)
    image = [min(n + 1, 5) for n in image]
    batch, groups, offset_groups, each = d.numbers(4, 1, 2)
    attributes |= {"group": groups, "offset_group": offset_groups, "kernel_shape": kernel}
    taps, windows = offset_groups * math.prod(kernel), count_windows(image, kernel, attributes)
    inputs = [d.floats(batch, 2, *image), d.floats(groups * each, 2 // groups, *kernel)]
    inputs += [d.floats(batch, 2 * taps, *windows) * 2, d.maybe(d.floats(groups * each))]
    inputs.append(d.maybe(d.floats(batch, taps, *windows)))
    return Case("DeformConv", d.opset(19), inputs, attributes, by_reference=True)


def pool(d):
    operator, opset = d.choice(["MaxPool", "AveragePool", "LpPool"]), d.opset()
    dilates = opset >= {"MaxPool": 10, "AveragePool": 19, "LpPool": 18}[operator]
    image, kernel, attributes = window(d, dilates)
    attributes["kernel_shape"] = kernel
    if opset >= (18 if operator == "LpPool" else 10):
        attributes["ceil_mode"] = d.maybe(1)
    x, outputs = d.floats(d.randint(1, 2), d.grow(d.choice([1, 3, 9])), *image), 1
    if operator == "AveragePool" and (opset >= 19 or not attributes.get("ceil_mode")):
        attributes["count_include_pad"] = d.maybe(1)
    if operator == "LpPool":
        attributes["p"] = d.maybe(d.randint(1, 3))
    if operator == "MaxPool" and opset >= 8:
        attributes["storage_order"], outputs = d.maybe(1), d.randint(1, 2)
        if opset >= 12 and d.flip():
            x = d.quanta(d.choice([np.int8, np.uint8]), *x.shape) | 1
    return Case(operator, opset, [x], attributes, outputs)


def global_pool(d):
    operator = d.choice(["GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"])
    attributes = {"p": d.maybe(d.randint(1, 3))} if "Lp" in operator else {}
    return Case(operator, d.randint(7, 21), [d.floats(*d.shape(3, 5))], attributes)


def local_response(d):
    attributes = {"size": d.choice([1, 3, 5]), "alpha": d.maybe(0.3), "beta": d.maybe(0.5)}
    return Case("LRN", d.opset(), [d.floats(*d.shape(4, 4))], attributes | {"bias": d.maybe(2.0)})


def reduction(d):
    kinds = ["Sum", "Mean", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp", "Min", "Max"]
    kind, opset = d.choice(kinds), d.opset()
    shape = d.shape(1, 4, least=0 if kind in ("Sum", "L1", "L2", "SumSquare") else 1)
    x = d.positive(*shape) if kind == "LogSum" else d.floats(*shape)
    if kind in ("Sum", "Mean", "L1", "Min", "Max") and d.random() < 0.3:
        x = d.integers(-99, 99, *shape, dtype=np.int32)
    axes = d.maybe(d.sample(range(len(shape)), d.randint(1, len(shape))))
    if axes and opset >= 11:
        axes = [axis - len(shape) * d.flip() for axis in axes]
    inputs, attributes = [x], {"keepdims": d.maybe(d.randint(0, 1))}
    if opset < (13 if kind == "Sum" else 18):
        attributes["axes"] = axes
    else:
        inputs.append(axes and np.array(axes))
        attributes["noop_with_empty_axes"] = d.maybe(1)
    is_corner = not all(shape) or attributes.get("noop_with_empty_axes")
    return Case("Reduce" + kind, opset, inputs, attributes, by_reference=bool(is_corner))


def place_of_extreme(d):
    opset, shape = d.opset(), d.shape(1, 4)
    x = d.integers(-2, 3, *shape, dtype=d.choice([np.float32, np.int32]))
    attributes = {"axis": d.maybe(d.axis(len(shape), opset)), "keepdims": d.maybe(0)}
    attributes["select_last_index"] = d.maybe(1) if opset >= 12 else None
    return Case(d.choice(["ArgMax", "ArgMin"]), opset, [x], attributes)


def running_sum(d):
    shape = d.shape(1, 4, least=0)
    x = d.floats(*shape) if d.flip() else d.integers(-9, 9, *shape)
    axis = np.array(d.axis(len(shape)), d.choice([np.int32, np.int64]))
    return Case("CumSum", d.opset(11), [x, axis], {"exclusive": d.maybe(1), "reverse": d.maybe(1)})


def softmax(d):
    opset, shape = d.opset(), d.shape(2, 4)
    operator = d.choice(["Softmax", "LogSoftmax", "Hardmax"])
    x = d.floats(*shape) * d.choice([1, 50])
    return Case(operator, opset, [x], {"axis": d.maybe(d.axis(len(shape), opset))})


def batch_normalisation(d):
    opset, shape = d.opset(), d.shape(2, 5)
    attributes = {"epsilon": d.maybe(0.1), "spatial": d.maybe(0) if opset < 9 else None}
    each = shape[1:] if attributes["spatial"] == 0 else shape[1:2]
    trains = opset >= 14 and d.flip()
    if trains:
        shape[0] += 3
        attributes |= {"training_mode": 1, "momentum": d.maybe(0.6)}
    inputs = [d.floats(*shape), *(d.floats(*each) for _ in range(3)), d.positive(*each)]
    return Case("BatchNormalization", opset, inputs, attributes, 3 if trains else 1)


def plane_normalisation(d):
    shape, attributes = [*d.shape(2, 4), 5], {"epsilon": d.maybe(0.1)}
    operator, opset = d.choice([("InstanceNormalization", d.opset()), ("GroupNormalization", 21)])
    if operator == "GroupNormalization":
        attributes["num_groups"] = d.randint(1, 3)
        shape[1] *= attributes["num_groups"]
    inputs = [d.floats(*shape), d.floats(shape[1]), d.floats(shape[1])]
    return Case(operator, opset, inputs, attributes)


def layer_normalisation(d):
    shape = [*d.shape(0, 3), d.grow(d.choice([5, 19]))]
    axis = d.maybe(d.axis(len(shape)))
    attributes, row = {"axis": axis, "epsilon": d.maybe(0.1)}, shape[-1 if axis is None else axis :]
    inputs = [d.floats(*shape), d.floats(*d.choice([row, [*d.shrink(shape[:-1]), shape[-1]]]))]
    if d.flip():
        return Case("RMSNormalization", 23, inputs, attributes)
    inputs.append(d.maybe(d.floats(*row)))
    outputs = d.randint(1, 3)
    return Case("LayerNormalization", d.opset(17), inputs, attributes, outputs, outputs > 1)


def other_normalisation(d):
    x = d.floats(*d.shape(3, 3), 6)
    if d.flip():
        axes = d.maybe([*d.sample(range(3), d.randint(0, 2)), 3])
        return Case("MeanVarianceNormalization", d.opset(13), [x], {"axes": axes})
    attributes = {"axis": d.maybe(d.axis(4)), "p": d.maybe(d.randint(1, 2))}
    return Case("LpNormalization", d.randint(7, 21), [x], attributes)


def attention(d):
    batch, heads, sharing, queries, keys, size, value_size = d.numbers(7, 1, 3)
    queries, keys, size, value_size = map(d.grow, [queries, keys, size, value_size])
    past = d.choice([0, d.randint(1, 9)])
    shapes = [(heads * sharing, queries, size), (heads, keys, size), (heads, keys, value_size)]
    attributes = {"scale": d.maybe(0.3), "is_causal": d.maybe(1)}
    if d.flip():
        inputs = [d.floats(batch, *shape) for shape in shapes]
    else:
        inputs = [d.floats(batch, tokens, count * each) for count, tokens, each in shapes]
        attributes |= {"q_num_heads": heads * sharing, "kv_num_heads": heads}
    mask = d.floats(*d.shrink([batch, heads * sharing]), queries, past + keys)
    mask[..., 0] = 1
    opset = d.randint(23, 24)
    attributes["qk_matmul_output_mode"] = d.maybe(d.randint(0, 3))
    # The peers add a mask before the cap, which ONNX has since corrected.
    if not attributes["is_causal"] and d.flip():
        attributes["softcap"] = 1.5
    forbids = not attributes["is_causal"] and "softcap" not in attributes
    if opset == 24 and forbids:
        mask = mask[..., : d.randint(1, past + keys)]
    masks = [] if "softcap" in attributes else [mask, mask > 0 if forbids else mask]
    inputs.append(d.choice([None, *masks]))
    if past:
        inputs += [d.floats(batch, heads, past, size), d.floats(batch, heads, past, value_size)]
    elif opset == 24 and inputs[-1] is None and "softcap" not in attributes:
        lengths = d.integers(1, keys + 1, batch)
        inputs += [None, None, lengths if batch == 1 else None]
    return Case("Attention", opset, inputs, attributes, d.choice([1, 3, 4]), by_reference=True)


def rotary_embedding(d):
    batch, heads, tokens, pairs = d.numbers(4, 1, 4)
    size = 2 * pairs + d.choice([0, 2])
    attributes = {"interleaved": d.maybe(1), "num_heads": heads}
    attributes["rotary_embedding_dim"] = 2 * pairs if size > 2 * pairs or d.flip() else None
    x = d.floats(batch, heads, tokens, size) if d.flip() else d.floats(batch, tokens, heads * size)
    positions = d.maybe(d.integers(0, 9, batch, tokens))
    table = (batch, tokens, pairs) if positions is None else (9, pairs)
    inputs = [x, d.floats(*table), d.floats(*table), positions]
    return Case("RotaryEmbedding", 23, inputs, attributes)


CURVES = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "Softsign": 0, "Softplus": 0, "LeakyRelu": 1}
CURVES |= {"ThresholdedRelu": 1, "Elu": 1, "Affine": 2, "ScaledTanh": 2, "HardSigmoid": 2}


def activations(d, operator, count):
    # ONNX Runtime's RNN takes an alpha and a beta for each activation, whether it has one or not.
    names = [name for name, needs in CURVES.items() if operator != "RNN" or needs == 0]
    names = d.choices(names, k=count)
    alphas, betas = ([d.uniform(0.2, 0.9) for n in names if CURVES[n] > i] for i in range(2))
    return {
        "activations": names,
        "activation_alpha": alphas or None,
        "activation_beta": betas or None,
    }


def recurrent(d):
    operator, gates, curves = d.choice([("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3)])
    steps, batch, size, width = *d.numbers(3, 1, 4), d.choice([1, 3, 9])
    batch, size, width = map(d.grow, [batch, size, width])
    direction = d.choice([None, "reverse", "bidirectional"])
    passes, rows = 1 + (direction == "bidirectional"), gates * width
    attributes = {"hidden_size": width, "direction": direction, "clip": d.maybe(0.7)}
    if d.flip():
        attributes |= activations(d, operator, curves * passes)
    weights = [d.floats(passes, rows, n) / (n + 1) for n in (size, width)]
    lengths = d.integers(1, steps + 1, batch, dtype=np.int32)
    rest = [d.floats(passes, 2 * rows) / 2, lengths, d.floats(passes, batch, width)]
    if operator == "GRU":
        attributes["linear_before_reset"] = d.maybe(1)
    if operator == "LSTM":
        attributes["input_forget"] = d.maybe(1)
        rest += [d.floats(passes, batch, width), d.floats(passes, 3 * width) / 2]
    inputs = [d.floats(steps, batch, size), *weights, *map(d.maybe, rest)]
    return Case(operator, d.randint(7, 22), inputs, attributes, d.randint(1, 2 + (gates == 4)))


def loss(d):
    shape = d.shape(2, 4, least=2)
    labels = d.integers(0, shape[1], shape[0], *shape[2:])
    ignored = d.choice([None, 1, -100])
    if ignored:
        labels.flat[:2] = ignored, 0
    inputs = [d.floats(*shape), labels, d.maybe(d.positive(shape[1]))]
    attributes = {"ignore_index": ignored, "reduction": d.choice([None, "sum", "none"])}
    if d.flip():
        return Case("NegativeLogLikelihoodLoss", 13, inputs, attributes)
    return Case("SoftmaxCrossEntropyLoss", 13, inputs, attributes, d.randint(1, 2))


def linear_quantisation(d):
    opset, shape = d.opset(10), d.shape(2, 4)
    dtype = d.choice([np.uint8, np.int8] + [np.uint16, np.int16] * (opset >= 21))
    attributes, each = {}, []
    if opset >= 13 and d.flip():
        axis = d.axis(len(shape))
        attributes, each = {"axis": None if axis == 1 else axis}, [shape[axis]]
        if opset >= 21 and d.flip():
            attributes["block_size"], each = d.randint(1, 3), list(shape)
            each[axis] = -(-shape[axis] // attributes["block_size"])
    parameters = [np.asarray(d.positive(*each)), d.maybe(d.quanta(dtype, *each))]
    operator, x = d.choice(
        [("QuantizeLinear", d.floats(*shape) * 99), ("DequantizeLinear", d.quanta(dtype, *shape))]
    )
    return Case(operator, opset, [x, *parameters], attributes, only_float32=True)


def dynamic_quantisation(d):
    x = d.floats(*d.shape(1, 3)) * d.choice([0, 1, 1, 1]) + d.choice([0, 5, -5])
    return Case("DynamicQuantizeLinear", d.opset(11), [x], outputs=3, only_float32=True)


def integer_product(d):
    """The right factor has seven bits, since ONNX Runtime's sums of two products may saturate."""
    if d.flip():
        left, right, attributes = convolution_shapes(d)
        names, channels = ["ConvInteger", "QLinearConv"], right[0]
    else:
        batch, (m, k, channels) = d.numbers(d.randint(0, 2), 1, 3), map(d.grow, d.numbers(3, 1, 9))
        left, right, attributes = [*batch, m, k], [k, channels], {}
        names = ["MatMulInteger", "QLinearMatMul"]
    dtypes = d.choice([(np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8)])
    a, b = d.quanta(dtypes[0], *left), d.quanta(dtypes[1], *right) // 2
    each = d.choice([[], [channels]])
    zeros = [d.quanta(dtypes[0]), d.quanta(dtypes[1], *([] if attributes else each))]
    if d.flip():
        return Case(names[0], d.opset(10), [a, b, *map(d.maybe, zeros)], attributes)
    scales = [np.asarray(d.positive(*shape)) for shape in ([], each, [])]
    inputs = [a, scales[0], zeros[0], b, scales[1] / 300, zeros[1], scales[2], d.quanta(dtypes[0])]
    if attributes:
        inputs.append(d.maybe(d.integers(-999, 999, channels, dtype=np.int32)))
    return Case(names[1], d.randint(10, 20), inputs, attributes, only_float32=True, slack=1)


MAKERS = [
    matmul,
    gemm,
    einsum,
    determinant,
    convolution,
    transposed_convolution,
    columns_to_image,
    deformable_convolution,
    pool,
    global_pool,
    local_response,
    reduction,
    place_of_extreme,
    running_sum,
    softmax,
    batch_normalisation,
    plane_normalisation,
    layer_normalisation,
    other_normalisation,
    attention,
    rotary_embedding,
    recurrent,
    loss,
    linear_quantisation,
    dynamic_quantisation,
    integer_product,
]
