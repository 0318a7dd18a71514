"""Seeded random nodes against ONNX Runtime, in every floating type and with symbolic axes.

A longer run, which also compiles, is

    SEEDS=0:500 TARGET=cpu python3 tests/onnx/neural_random_test.py -k convolution
"""

import os
import unittest

import numpy as np
from neural_cases import MAKERS, Dice
from support import TOLERANCES, assert_close, bfloat16, model, node, run_firth, run_onnxruntime, run_reference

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
        name: (array.dtype, declared_shape(dice, name, array.shape, chance) if dice else array.shape)
        for name, array in feeds.items()
    }
    nodes = [node(case.operator, names, results, **attributes)]
    return model(nodes, ports, results, constants, case.opset), feeds


def check(maker, seed):
    """The peer works in float32, on inputs that both types hold exactly."""
    dice = Dice(f"{maker.__name__} {seed}")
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


class RandomNodes(unittest.TestCase):
    def sample(self, maker):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                check(maker, seed)


for each in MAKERS:
    setattr(RandomNodes, f"test_{each.__name__}", lambda self, maker=each: self.sample(maker))

if __name__ == "__main__":
    unittest.main()
