"""Random nests with blocks, symbolic strides or rows of a batch must give cc's results.

The data are unsigned, so sums agree however they are grouped. Many of the nests depend on their
blocks, and many of the calls have strides that overlap or are negative, or arrays that overlap.
"""

import argparse
import ctypes
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SIZES, STRIDES = ("n", "m", "p"), ("s0", "s1", "s2")
ELEMENTS, CALLS, BATCH = 1 << 18, 12, 8


def blocked_loops(r, index, size):
    """The loop over blocks, the one over a block's points, and a point's place."""
    step, first, outer = r.choice((2, 3, 4, 8, 16)), r.choice((0, 0, 1)), index * 2
    test = r.choice((f"{outer} < {size}", f"{outer} + {step} <= {size}"))
    blocks = f"for (int {outer} = {first}; {test}; {outer} += {step})"
    begin, end, place = r.choice(
        (
            (outer, f"{index} < {outer} + {step}", index),
            (outer, f"{index} < {outer} + {step} && {index} < {size}", index),
            (0, f"{index} < {step}", f"({outer} + {index})"),
            (0, f"{index} < {step} && {index} < {size} - {outer}", f"({outer} + {index})"),
        )
    )
    own = index if begin == 0 else f"{index} - {outer}"
    return blocks, f"for (int {index} = {begin}; {end}; {index}++)", place, own


def blocked_product(r):
    loops = {
        index: blocked_loops(r, index, size)
        if r.random() < 0.7
        else ("", f"for (int {index} = 0; {index} < {size}; {index}++)", index, None)
        for index, size in zip("ijk", SIZES, strict=True)
    }
    i, j, k = (loops[index][2] for index in "ijk")
    target = f"c[{i} * 64 + {j}]"
    others = f"c[({i} + 1) * 64 + {j}]", f"c[{i} * 64 + {j} + 1]", f"c[{k} * 64 + {j}]"
    term = f"a[{i} * p + {k}] * {r.choice((*others, *[f'b[{k} * m + {j}]'] * 6))}"
    blocks = " ".join(loops[index][0] for index in r.sample("ijk", 3))
    if loops["i"][3] and not loops["k"][3] and r.random() < 0.8:
        each, own = loops["i"][1], loops["i"][3]
        read = r.choice((own, own, own, "0"))
        return f"""{blocks} {loops["j"][1]} {{
            unsigned sums[16], start = s0 > 0 ? {r.choice("bbc")}[{j}] / (b[0] | 1) : 0;
            {each} sums[{own}] = start;
            {loops["k"][1]} {each} sums[{own}] += {term};
            {each} {target} = sums[{read}]; }}"""
    points = " ".join(loops[index][1] for index in r.sample("ijk", 3))
    return f"{blocks} {points} {target} = {target} * {r.choice((1, 1, 3))} + {term};"


def strided_nest(r):
    def element(array, strides, shifts):
        terms = (f"({x} + {r.choice(shifts)}) * {s}" for x, s in zip("ijk", strides, strict=True))
        return f"{array}[{' + '.join(terms)} + {r.choice(('0', '0', '0', 's2', 'm', '1'))}]"

    def strides():
        choices = ("s0", "s1", "s2", "1", "1", "0", "p", "m * p", "3 * s0", "(s1 + 2)", "s1 * m")
        return r.choice((("m * p", "p", "1"), *(r.sample(choices, 3) for _ in range(4))))

    own = strides()
    statements = (
        f"{element('c', own, (0,))} += 3 * {element('c', own, (0, 0, 1, -1))}"
        f" + {element('a', strides(), (0,))} * {element('b', strides(), (0,))};"
        for _ in range(r.choice((1, 1, 2)))
    )
    loops = (f"for (int {x} = 0; {x} < {n}; {x}++)" for x, n in zip("ijk", SIZES, strict=True))
    return f"{' '.join(loops)} {{ {' '.join(statements)} }}"


def rows_of_a_batch(r):
    def row():
        return r.choice(("(i * m + j)",) * 6 + ("(i * m + j + 1)", "(j * n + i)", "j"))

    loops = (
        f"for (int {x} = {r.choice((0, 0, 0, 1))}; {x} < {n}; {x}++)"
        for x, n in zip("ijk", SIZES, strict=True)
    )
    term = f"{r.choice('aac')}[{row()} * {r.choice(('p', 'p', 's0'))} + k]"
    return f"{' '.join(loops)} c[{row()} * p + k] += 3 * {term} + b[k];"


def source_of(seed):
    r = random.Random(seed)
    numbers = ", ".join(f"int {name}" for name in SIZES + STRIDES)
    body = r.choice(
        (blocked_product, blocked_product, strided_nest, strided_nest, rows_of_a_batch)
    )(r)
    body = body.replace("(int ", r.choice(("(int ", "(long ")))
    return f"void f{seed}({numbers}, unsigned *a, unsigned *b, unsigned *c) {{\n{body}\n}}\n"


def load(source):
    library = source.with_suffix(".so")
    flags = "-O1", "-fopenmp", "-DFIRTH_GRAIN=1", "-shared", "-fPIC"
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def agree(seed, libraries):
    r = random.Random(seed)
    data = np.random.default_rng(seed).integers(0, 1 << 32, (3, ELEMENTS), np.uint32)
    for _ in range(CALLS):
        numbers = [r.choice((-1, 0, 1, 2, 7, 8, 12, 16, 19)) for _ in SIZES]
        numbers += r.sample((-450, -21, -1, 0, 1, 2, 7, 19, 21, 24, 440, 450), len(STRIDES))
        if abs(numbers[4]) * 19 > 1000:
            numbers[3:5] = numbers[4], 21
        results = [data.copy() for _ in libraries]
        first, shift = r.choice(((0, 0),) * 4 + ((2, 0), (2, 1)))  # `a` may lie in `c`
        for library, arrays in zip(libraries, results, strict=True):
            starts = arrays[first, shift:], arrays[1], arrays[2]
            middles = (ctypes.c_void_p(array[ELEMENTS // 2 :].ctypes.data) for array in starts)
            library[f"f{seed}"](*numbers, *middles)
        if not np.array_equal(*results):
            print(f"seed {seed} differs for {numbers}:\n{source_of(seed)}")
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=16)
    parser.add_argument("--firth", default=Path(__file__).parents[2] / "build/firth")
    options = parser.parse_args()
    seeds, failures = range(options.seed, options.seed + options.cases), 0
    with tempfile.TemporaryDirectory() as folder:
        for batch in (seeds[at : at + BATCH] for at in range(0, len(seeds), BATCH)):
            source, built = (Path(folder, f"{name}{batch[0]}.c") for name in ("source", "built"))
            source.write_text("".join(map(source_of, batch)))
            subprocess.run([options.firth, "build", source, "-o", built], check=True)
            libraries = load(source), load(built)
            failures += sum(not agree(seed, libraries) for seed in batch)
    print(f"{len(seeds)} cases, {failures} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
