"""Seeded random nodes against ONNX Runtime, in every floating type and with symbolic axes.

A longer run, which compiles larger nodes, is

    SEEDS=0:500 TARGET=cpu python3 tests/onnx/neural_random_test.py -k convolution
"""

import os
import unittest

import numpy as np
from neural_cases import MAKERS, Dice, bare_model
from support import (
    TOLERANCES,
    assert_close,
    bfloat16,
    firth,
    model,
    node,
    run_firth,
    run_onnxruntime,
    run_reference,
)

SEEDS = range(*map(int, os.environ.get("SEEDS", "0:24").split(":")))
TARGET = os.environ.get("TARGET", "interp")
DTYPES = [np.float32, np.float64, np.float32, np.float16, np.float32, bfloat16]


def as_dtype(array, old, new):
    return array.astype(new) if array.dtype == old else array


def declared_shape(dice, name, shape, chance):
    return [f"{name}_{i}" if dice.random() < chance else n for i, n in enumerate(shape)]


def build(case, arrays, dice=None):
    """The model and its feeds. The dice make some inputs constant, and some axes symbolic."""
    names = ["" if array is None else f"x{i}" for i, array in enumerate(case.inputs)]
    results = [f"y{i}" for i in range(case.outputs)]
    attributes = {key: value for key, value in case.attributes.items() if value is not None}
    feeds = dict(arrays)
    constants = {name: feeds.pop(name) for name in list(feeds)[1:] if dice and dice.flip()}
    chance = dice.choice([0, 0.3, 1]) if dice else 0
    ports = {
        name: (
            array.dtype,
            declared_shape(dice, name, array.shape, chance) if dice else array.shape,
        )
        for name, array in feeds.items()
    }
    nodes = [node(case.operator, names, results, **attributes)]
    return (bare_model if dice else model)(nodes, ports, results, constants, case.opset), feeds


def check(maker, seed):
    """The peer works in float32, on inputs that both types hold exactly."""
    dice = Dice(f"{maker.__name__} {seed}")
    dice.is_large = TARGET != "interp"
    case = maker(dice)
    dtype = np.float32 if case.only_float32 else DTYPES[seed % len(DTYPES)]
    given = {f"x{i}": np.asarray(a) for i, a in enumerate(case.inputs) if a is not None}
    ours = {name: as_dtype(array, np.float32, dtype) for name, array in given.items()}
    theirs = {name: as_dtype(array, dtype, np.float32) for name, array in ours.items()}
    wanted = (run_reference if case.by_reference else run_onnxruntime)(*build(case, theirs))
    shapes = {name: f"{array.dtype}{list(array.shape)}" for name, array in ours.items()}
    what = f"{case.operator}-{case.opset} {shapes} {case.attributes}"
    tolerance = max(TOLERANCES[np.dtype(dtype).name], 1e-4)  # sums of few terms may cancel
    for got, want in zip(run_firth(*build(case, ours, dice), TARGET), wanted, strict=True):
        if case.slack:
            np.testing.assert_equal((got.dtype, got.shape), (want.dtype, want.shape), what)
            np.testing.assert_allclose(got.astype(int), want, atol=case.slack, err_msg=what)
        else:
            assert_close(got, as_dtype(want, np.float32, dtype), tolerance, what)


def damage(dice, case):
    """Changes one extent, rank, integer input or attribute, most likely to something invalid."""
    numbers = [-1, 0, 1, 2, 5, 2**40, -(2**63), 2**63 - 1]
    keys = [key for key, value in case.attributes.items() if np.asarray(value).dtype.kind == "i"]
    if keys and dice.random() < 0.3:
        key, number = dice.choice(keys), dice.choice(numbers)
        old = case.attributes[key]
        case.attributes[key] = [number, *old[dice.flip() :]] if isinstance(old, list) else number
        return
    index = dice.choice([i for i, array in enumerate(case.inputs) if array is not None])
    array = np.array(case.inputs[index])
    shape = list(array.shape)
    if array.dtype.kind == "i" and array.size and dice.flip():
        array.flat[-1] = np.array(dice.choice(numbers)).astype(array.dtype)
    else:
        axis = dice.randint(0, max(array.ndim - 1, 0))
        shape[axis : axis + (dice.random() < 0.8)] = dice.choice([[], [0], [1], [2], [3], [6]])
    case.inputs[index] = np.resize(array, shape)


def check_damaged(maker, seed):
    """The interpreter raises another error at an access out of bounds or an undefined read."""
    dice = Dice(f"damaged {maker.__name__} {seed}")
    case = maker(dice)
    damage(dice, case)
    arrays = {f"x{i}": np.asarray(a) for i, a in enumerate(case.inputs) if a is not None}
    try:
        np.testing.assert_equal(len(run_firth(*build(case, arrays, dice))), case.outputs)
    except (firth.InputError, firth.UnsupportedError) as error:
        np.testing.assert_(f"({case.operator})" in str(error), str(error))


class RandomNodes(unittest.TestCase):
    def sample(self, maker):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                check(maker, seed)
            with self.subTest(damaged=seed):
                check_damaged(maker, seed)


for each in MAKERS:
    setattr(RandomNodes, f"test_{each.__name__}", lambda self, maker=each: self.sample(maker))

if __name__ == "__main__":
    unittest.main()
