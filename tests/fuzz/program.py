"""A generated function: its text as a tree that can be shrunk, and what its inputs must obey."""

import math
import re
from dataclasses import dataclass, field

REALS = ("float", "double")
SIZES = ("n", "m", "p")
DTYPES = {
    "float": "f4",
    "double": "f8",
    "signed char": "i1",
    "unsigned char": "u1",
    "short": "i2",
    "unsigned short": "u2",
    "int": "i4",
    "unsigned": "u4",
    "long": "i8",
    "unsigned long": "u8",
}
MAY_OVERFLOW = ("int", "long")

# Signed arithmetic stays in range because of these limits.
MAX_INPUT = 9
MAX_SIZE = 20011
MAX_TRIPS = 2_000_000
MAX_TERM = 400

HEADER = """#include <math.h>
#include <stddef.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
"""


@dataclass(frozen=True)
class Code:
    """The role says what shrinking may do: drop a "statement", or simplify a "real" or an
    "integer". An integer's size is at most its bound."""

    parts: tuple
    role: str = "fixed"
    bound: int = 0

    def __str__(self):
        return "".join(map(str, self.parts))


def real(*parts):
    return Code(parts, "real")


def integer(bound, *parts):
    return Code(parts, "integer", bound)


def statement(*parts):
    return Code((*parts, ";\n"), "statement")


def block(head, body):
    return Code((*head, " {\n", *body, "}\n"), "statement")


def plus(text, offset):
    return f"{text} {'-+'[offset > 0]} {abs(offset)}" if offset else text


@dataclass(frozen=True)
class Axis:
    """Its extent is scale * (the sum of the sizes) + pad."""

    sizes: tuple
    pad: int = 0
    scale: int = 1

    def __str__(self):
        if not self.sizes:
            return str(self.pad)
        factor = f"{self.scale} * " if self.scale > 1 else ""
        return plus(" + ".join(factor + size for size in self.sizes), self.pad)

    def extent(self, sizes):
        return self.scale * sum(sizes[size] for size in self.sizes) + self.pad


@dataclass
class Array:
    name: str
    type: str
    axes: tuple
    is_flat: bool
    is_written: bool = False
    points_into: str | None = None  # it holds indices from 0 to this size, inclusive
    is_damped: bool = False  # it needs small values, or a recurrence through it would blow up

    def at(self, *indices):
        if not self.is_flat:
            return self.name + "".join(f"[{index}]" for index in indices)
        flat = indices[0]
        for axis, index in zip(self.axes[1:], indices[1:], strict=True):
            flat = f"{grouped(flat)} * {grouped(axis)} + {grouped(index)}"
        return f"{self.name}[{flat}]"

    def shape(self, sizes):
        extents = [axis.extent(sizes) for axis in self.axes]
        return [math.prod(extents)] if self.is_flat else extents

    def pointer(self, name):
        rows = "" if self.is_flat else "".join(f"[{axis}]" for axis in self.axes[1:])
        return f"{self.type} (*{name}){rows}" if rows else f"{self.type} *{name}"

    def parameter(self, restrict):
        start = f"{'' if self.is_written else 'const '}{self.type} "
        if self.is_flat:
            return f"{start}*{restrict}{self.name}"
        return f"{start}{self.name}[{restrict}{']['.join(map(str, self.axes))}]"


def grouped(text):
    return str(text) if re.fullmatch(r"\w+", str(text)) else f"({text})"


@dataclass
class Case:
    seed: int
    body: Code = field(default_factory=lambda: Code(()))
    arrays: list = field(default_factory=list)
    nests: list = field(default_factory=list)  # for each loop, the factors of its trip count
    least_size: int = 0  # a declared extent may not be zero
    is_restrict: bool = False
    has_jumps: bool = False  # the result is not continuous in the floating inputs
    has_computed_jumps: bool = False  # nor in values that rounding may change

    @property
    def name(self):
        return f"case_{self.seed}"

    def __str__(self):
        restrict = "restrict " if self.is_restrict else ""
        arrays = "".join(f",\n{array.parameter(restrict)}" for array in self.arrays)
        head = f"double {self.name}(int n, int m, int p, int steps{arrays})"
        return indented(f"{head} {{\n{self.body}}}\n")


def indented(text):
    lines, depth = [], 0
    for number, line in enumerate(text.splitlines()):
        depth -= line.startswith("}")
        lines.append("    " * (depth or 2 * (number > 0 and line != "}")) + line + "\n")
        depth += line.endswith("{")
    return "".join(lines)
