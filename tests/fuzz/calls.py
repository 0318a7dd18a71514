"""The arguments that a case is called with, and their form on the way to and from driver.c."""

import math
import random
import struct
from dataclasses import dataclass

import numpy as np
from program import DTYPES, MAX_INPUT, MAX_SIZE, MAX_TRIPS, MAY_OVERFLOW, REALS, SIZES, Case

TINY = (0, 1, 1, 2, 3)
SMALL = (3, 4, 5, 7, 8, 9, 11, 13, 16, 17)
LARGE = (2, 7, 16, 24, 31, 32, 33, 50, 64, 67, 97, 128, 131, 200, 257, 520, 1031, 4099, MAX_SIZE)
MAX_ELEMENTS = 100_000
WILD_VALUES = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, 3e38)


@dataclass
class Call:
    """The data is "whole" (small integers, which add up exactly), "real", or "wild" (real, with
    NaN and the like). Each array is at a place: a buffer's number, and an offset in elements."""

    case: Case
    sizes: dict
    data: str
    buffers: list
    places: list
    overlap: str = ""

    def __str__(self):
        sizes = " ".join(f"{name}={value}" for name, value in self.sizes.items())
        return f"{sizes}, {self.data} data{self.overlap}"

    def encode(self, function):
        words = [function, *self.sizes.values(), len(self.buffers), len(self.places)]
        words += [buffer.nbytes for buffer in self.buffers]
        for number, offset in self.places:
            words += [number, offset * self.buffers[number].itemsize]
        return b"".join([struct.pack(f"{len(words)}q", *words), *map(bytes, self.buffers)])


@dataclass
class Result:
    values: list  # the call's buffers, and then what it returned
    is_inexact: bool = False
    left_range: bool = False


def decode(calls, output):
    results, at = [], 0
    for call in calls:
        values = []
        for like in (*call.buffers, np.zeros(1), np.zeros(2, "i8")):
            values.append(np.frombuffer(output, like.dtype, like.size, at))
            at += like.nbytes
        results.append(Result(values[:-1], *map(bool, values[-1])))
    return results


def fits(case, sizes, trips):
    elements = sum(math.prod(array.shape(sizes)) for array in case.arrays)
    work = sum(math.prod(max(sizes.get(x, x), 1) for x in nest) for nest in case.nests)
    return elements <= MAX_ELEMENTS and work <= trips


def choose_sizes(case, chance, pool):
    for _ in range(200):
        sizes = {name: max(chance.choice(pool), case.least_size) for name in SIZES}
        sizes["steps"] = max(chance.choice(TINY if pool is TINY else (2, 3, 5)), case.least_size)
        if fits(case, sizes, MAX_TRIPS):
            return sizes
    return choose_sizes(case, chance, SMALL)


def fill(array, sizes, data, noise):
    count, dtype = math.prod(array.shape(sizes)), np.dtype(DTYPES[array.type])
    if array.points_into:
        most = min(sizes[array.points_into], np.iinfo(dtype).max)
        return noise.integers(0, most, count, dtype, endpoint=True)
    if array.type not in REALS:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        if array.type in MAY_OVERFLOW or data == "whole":
            least, most = max(least, -MAX_INPUT), MAX_INPUT
        return noise.integers(least, most, count, dtype, endpoint=True)
    damping = 1 / max(sizes["n"], 1) if array.is_damped else 1
    if data == "whole":
        return (noise.integers(-3, 4, count) * (noise.random(count) < damping)).astype(dtype)
    values = noise.uniform(-2, 2, count) * damping
    if data == "wild":
        values = np.where(noise.random(count) < 0.04, noise.choice(WILD_VALUES, count), values)
    return values.astype(dtype)


def overlap(call, chance):
    """Moves one array into the buffer of another: equal to it, across it, or just past it."""
    arrays = call.case.arrays
    movable = [k for k, a in enumerate(arrays) if a.type not in MAY_OVERFLOW and not a.points_into]
    pairs = [
        (j, k)
        for j in movable
        for k in movable
        if j != k and arrays[j].type == arrays[k].type
        if arrays[j].is_written or arrays[k].is_written
    ]
    if call.case.is_restrict or not pairs:
        return None
    j, k = chance.choice(pairs)
    first, second = call.buffers[j], call.buffers[k]
    offsets = [0, 0, 0, 1, 3, chance.randint(0, first.size), max(first.size - 1, 0), first.size]
    offset = min(chance.choice(offsets), first.size)
    call.buffers[j] = np.concatenate([first, second[first.size - offset :]])
    call.buffers[k] = second[:0]
    call.places[k] = (j, offset)
    call.overlap = f", {arrays[k].name} = {arrays[j].name} + {offset}"
    return call


def make_calls(case, is_small=False):
    """The same for a case and its shrunk forms. The first is small enough to interpret."""
    chance, noise = random.Random(case.seed), np.random.default_rng(case.seed)

    def call(pool, data):
        sizes = choose_sizes(case, chance, pool)
        buffers = [fill(array, sizes, data, noise) for array in case.arrays]
        return Call(case, sizes, data, buffers, [(k, 0) for k in range(len(buffers))])

    large = SMALL if is_small else LARGE
    calls = [
        call(chance.choice((TINY, SMALL, SMALL, SMALL)), "real"),
        call(TINY, "whole"),
        call(TINY + SMALL, "whole"),
        call(SMALL, "whole"),
        call(SMALL, "wild"),
        overlap(call(SMALL, "whole"), chance),
        overlap(call(SMALL, "real"), chance),
        call(large, "whole"),
        call(large, "real"),
        overlap(call(large, "whole"), chance),
    ]
    return [call for call in calls if call]
