"""Random loops, subscripts and expressions, each well defined by construction."""

import random
from dataclasses import dataclass, replace

from program import (
    DTYPES,
    MAX_INPUT,
    MAX_SIZE,
    MAX_TERM,
    MAY_OVERFLOW,
    REALS,
    SIZES,
    Array,
    Axis,
    Case,
    Code,
    block,
    integer,
    plus,
    real,
    statement,
)

INTEGERS = [type_ for type_ in DTYPES if type_ not in REALS]
SMOOTH_CALLS = [
    ("sqrt", "fabs{f}(", ")"),
    ("exp", "-fabs{f}(", ")"),
    ("log", "1 + fabs{f}(", ")"),
    ("log1p", "fabs{f}(", ")"),
    ("pow", "1 + fabs{f}(", "), 0.75{f}"),
    *((name, "", "") for name in ("tanh", "sin", "cos", "erf", "atan")),
]


@dataclass(frozen=True)
class Loop:
    """In its body, low <= counter < size - high."""

    counter: str
    type: str
    size: str
    low: int
    high: int
    head: str

    @property
    def signed(self):
        return self.counter if self.type in ("int", "long") else f"(int){self.counter}"

    def around(self, body):
        return block([self.head], body)


@dataclass(frozen=True)
class Scope:
    loops: tuple = ()
    values: tuple = ()  # (text, type) of the scalars and elements that may be read

    def inside(self, *loops):
        return replace(self, loops=self.loops + loops)

    def knowing(self, text, type_):
        return replace(self, values=(*self.values, (text, type_)))


class Expressions:
    """A case's habits are drawn once, so that most cases have few oddities and can be optimised."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.case = Case(seed, is_restrict=self.chance(0.15))
        self.oddity = self.pick(0, 0.1, 0.1, 0.2, 0.4)
        self.main_type = self.pick(*REALS * 6, "int", "int", *self.random.sample(INTEGERS, 2))
        self.mixing = self.pick(0, 0, 0, 0.15, 0.5)
        self.flatness = self.pick(0, 0, 1, 1, 0.5)
        self.counter_type = self.pick(*["int"] * 6, "long", "unsigned", "size_t", "size_t")
        self.has_rounding = self.chance(0.35)
        self.declarations = []
        self.settled = []  # arrays that the current nest does not write
        self.name_count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def is_odd(self):
        return self.chance(self.oddity)

    def name(self, stem):
        self.name_count += 1
        return f"{stem}{self.name_count}"

    def element_type(self):
        return self.pick(*REALS * 3, *INTEGERS) if self.chance(self.mixing) else self.main_type

    def real_type(self):
        return self.main_type if self.main_type in REALS else self.pick(*REALS)

    # Loops

    def loop(self, scope, size, low=0, high=0, first=None, end=None, is_down=None):
        """`first` and `end` narrow the range further. Both are signed and not negative."""
        counter = self.name("ijklq"[min(len(scope.loops), 4)])
        type_ = self.pick("int", "long", "unsigned") if self.is_odd() else self.counter_type
        is_signed = type_ in ("int", "long")
        if first is None and end is None and scope.loops and self.is_odd():
            first, end = self.dependent_bounds(self.pick(*scope.loops), size, low, high)
        step = self.pick(2, 2, 3, 5) if self.is_odd() and self.chance(0.6) else 1
        first = first or str(low)
        if is_down is None:
            is_down = self.is_odd() and self.chance(0.6)
        if high and not is_signed and is_down:
            end = end or f"MAX({size} - {high}, 0)"
        test = f"{plus(counter, high)} < {size}" if not (is_signed or end) else None
        end = end or plus(size, -high)
        if is_down and is_signed:
            control = f"{end} - 1; {counter} >= {first}; {counter} -= {step}"
        elif is_down:
            control = f"{end}; {counter}-- > {first};"
        else:
            inclusive = is_signed and self.chance(0.15)
            test = test or (f"{counter} <= {end} - 1" if inclusive else f"{counter} < {end}")
            control = f"{first}; {test}; {counter}{'++' if step == 1 else f' += {step}'}"
        self.case.nests.append([size, *(loop.size for loop in scope.loops)])
        head = f"for ({self.declared(type_, counter)} = {control})"
        return Loop(counter, type_, size, low, high, head)

    def declared(self, type_, counter):
        if self.chance(0.75):
            return f"{type_} {counter}"
        self.declarations.append(statement(f"{type_} {counter}"))
        return counter

    def dependent_bounds(self, outer, size, low, high):
        o = outer.signed
        limit = f"MAX({size} - {high}, 0)" if high else size
        if outer.size == size and low == high == 0 and self.chance(0.7):
            return self.pick((o, None), (f"{o} + 1", None), (None, o), (None, f"{o} + 1"))
        return self.pick(
            (f"MAX({o} - 2, {low})", f"MIN({o} + {self.pick(3, 20)}, {limit})"),
            (None, f"MIN({self.pick('', '2 * ')}{o} + 1, {limit})"),
            (plus(self.pick(o, f"{o} / 2"), low), None),
        )

    def nest(self, scope, sizes, margin=0):
        loops = []
        for size in sizes:
            loops.append(self.loop(scope.inside(*loops), size, margin, margin))
        return loops

    # Arrays

    def array(self, type_, axes, **traits):
        is_flat = self.chance(self.flatness)
        array = Array(self.name("a"), type_, tuple(axes), is_flat, **traits)
        if not is_flat and any(axis.pad == 0 for axis in axes):
            self.case.least_size = 1
        self.case.arrays.append(array)
        return array

    def axis(self, loop):
        scale = self.pick(2, 2, 3) if self.is_odd() and self.chance(0.4) else 1
        return Axis((loop.size,), self.pick(0, 0, 0, 1, 2, 3), scale)

    def subscript(self, axis, loop, may_repeat=True):
        c, n = loop.counter, loop.size
        if self.is_odd():
            periodic, clamped = f"({c} + 1) % {n}", f"MAX({loop.signed} - 1, 0)"
            others = [periodic, clamped, f"MIN({c} + 2, {n} - 1)", f"{c} / 2"]
            return self.pick(f"{n} - 1 - {c}", *(others if may_repeat else []))
        least, most = -axis.scale * loop.low, axis.scale * (loop.high + 1) + axis.pad - 1
        offset = self.random.randint(least, most) if self.chance(0.5) else 0
        return plus(c if axis.scale == 1 else f"{axis.scale} * {c}", offset)

    def element(self, array, scope):
        """Some element of the array, or None if the loops do not cover its axes."""
        subscripts, used = [], []
        for axis in reversed(array.axes):
            fitting = [loop for loop in scope.loops if loop.size in axis.sizes]
            unused = [loop for loop in fitting if loop not in used] or fitting
            if unused:
                used.append(self.pick(*unused) if self.is_odd() else unused[-1])
                subscripts.insert(0, self.subscript(axis, used[-1]))
            elif axis.pad:
                subscripts.insert(0, str(self.random.randrange(axis.pad)))
            else:
                return None
        return array.at(*subscripts)

    def indirect(self, scope, type_, **traits):
        """table[indices[i]], with the indices fit for any size."""
        size, loop = self.pick(*SIZES), scope.loops[-1]
        index_type = self.pick("int", "int", "long", "unsigned", "unsigned char", "short")
        indices = self.array(index_type, [Axis((loop.size,))], points_into=size)
        return self.array(type_, [Axis((size,), 1)], **traits).at(indices.at(loop.counter))

    def fresh_input(self, scope, type_):
        loops = [loop for loop in scope.loops if self.chance(0.75)] or scope.loops[-1:]
        if self.is_odd():
            loops = self.random.sample(loops, len(loops))
        array = self.array(type_, [self.axis(loop) for loop in loops] or [Axis((), 2)])
        self.settled.append(array)
        return self.element(array, scope)

    def read(self, scope):
        """(text, type, is it an input that nothing writes?)"""
        if scope.values and self.chance(0.35):
            return (*self.pick(*scope.values), False)
        type_ = self.element_type()
        if scope.loops and self.is_odd() and self.chance(0.3):
            return self.indirect(scope, type_), type_, True
        pool = self.case.arrays if self.is_odd() and self.chance(0.5) else self.settled
        if self.chance(0.55) or len(self.case.arrays) > 6:
            for array in self.random.sample(pool, len(pool)):
                if not array.points_into and (text := self.element(array, scope)):
                    return text, array.type, not array.is_written
        return self.fresh_input(scope, type_), type_, True

    # Expressions

    def suffix(self, type_):
        return "f" if (type_ == "float") != self.chance(self.mixing / 2) else ""

    def literal(self, type_):
        digits = self.pick("2.0", "3.0", "1.0", "0.5", "0.25", *["0.1"] * 2 * self.has_rounding)
        return real(digits + self.suffix(type_))

    def real(self, scope, type_, depth):
        f = self.suffix(type_)
        if depth == 0 or self.chance(0.15):
            if self.chance(0.12):
                return self.literal(type_)
            if scope.loops and self.chance(0.06):
                return real(f"({type_})(", self.integer(scope, 1), ")")
            text, read_type, _ = self.read(scope)
            return real(text if read_type in REALS else f"({type_}){text}")
        a = self.real(scope, type_, depth - 1)
        if self.has_rounding and self.chance(0.25):
            name, before, after = self.pick(*SMOOTH_CALLS)
            return real(f"{name}{f}(", before.format(f=f), a, after.format(f=f), ")")
        if self.chance(0.08):
            return real(self.pick("-(", f"fabs{f}(", "(float)(", "(double)("), a, ")")
        if self.is_odd() and self.chance(0.1):
            self.case.has_jumps = self.case.has_computed_jumps = True
            return real(self.pick("floor", "ceil", "trunc", "round", "rint"), f, "(", a, ")")
        b = self.real(scope, type_, depth - 1)
        if self.has_rounding and self.chance(0.2):
            return real("(", a, f" / (1 + fabs{f}(", b, ")))")
        if self.chance(0.07):
            return real("(", self.condition(scope), " ? ", a, " : ", b, ")")
        if self.chance(0.07):
            return real(self.pick(f"fmin{f}(", f"fmax{f}(", "MIN(", "MAX("), a, ", ", b, ")")
        return real("(", a, self.pick(" + ", " + ", " - ", " * ", " * "), b, ")")

    def integer_of(self, text, type_, is_input):
        if type_ in REALS:
            self.case.has_jumps = True
            self.case.has_computed_jumps |= not is_input
            return integer(50, f"(int)fmin(fmax({text}, -50), 50)")
        if type_ in MAY_OVERFLOW and is_input:
            return integer(MAX_INPUT, text)
        if "char" in type_ or "short" in type_:
            return integer(255 if "char" in type_ else 65535, text)
        return integer(96, f"(int)({text} {self.pick('% 97', '& 63')})")

    def within(self, value, bound):
        if value.bound <= bound:
            return value
        return integer(96, "(", value, self.pick(" % 97)", " & 63)"))

    def integer(self, scope, depth):
        if depth == 0 or self.chance(0.15):
            if self.chance(0.15):
                return integer(7, str(self.random.randint(1, 7)))
            if scope.loops and self.chance(0.2):
                return integer(MAX_SIZE, self.pick(*scope.loops).signed)
            return self.integer_of(*self.read(scope))
        a = self.within(self.integer(scope, depth - 1), 30000)
        if self.chance(0.15):
            return integer(a.bound, "(", a, self.pick(" / 3", " / 4", " % 5", " >> 1"), ")")
        b = self.within(self.integer(scope, depth - 1), 30000)
        both = 2 * max(a.bound, b.bound) + 1
        if self.chance(0.1):
            return integer(both, "(", self.condition(scope), " ? ", a, " : ", b, ")")
        return self.pick(
            *[integer(both, "(", a, sign, b, ")") for sign in (" + ", " + ", " - ")],
            *[integer(max(a.bound * b.bound, both), "(", a, " * ", b, ")")] * 2,
            integer(both, "(", a, self.pick(" & ", " | ", " ^ ", " < ", " == "), b, ")"),
            integer(both, self.pick("MIN(", "MAX("), a, ", ", b, ")"),
            integer(both, "(", a, self.pick(" / (", " % ("), b, " | 1))"),
        )

    def value(self, scope, type_, depth=None):
        """A value that is safe to store in, or add to, an object of the type."""
        depth = self.pick(0, 1, 1, 2, 2, 3) if depth is None else depth
        if type_ in REALS:
            return self.real(scope, type_, depth)
        value = self.integer(scope, min(depth, 2))
        if type_ in MAY_OVERFLOW:
            return self.within(value, MAX_TERM)
        if type_ in ("unsigned", "unsigned long") and self.chance(0.4):
            return integer(2**64, f"({type_})", value, " * 2654435761u")
        return value

    def condition(self, scope):
        if self.chance(0.12):
            joint = self.pick(" && ", " || ")
            return Code(("(", self.condition(scope), joint, self.condition(scope), ")"))
        compare = self.pick(" < ", " <= ", " > ", " >= ", " < ", " > ", " == ", " != ")
        if scope.loops and self.chance(0.4):
            i, j = self.pick(*scope.loops), self.pick(*scope.loops)
            left = self.pick(i.signed, i.signed, f"{i.signed} + {j.signed}", f"{i.signed} % 3")
            right = self.pick(j.signed, "0", "2", f"{i.size} - 1", f"{j.size} / 2")
            return Code((left, compare, right))
        text, type_, is_input = self.read(scope)
        if type_ in REALS:
            self.case.has_jumps = True
            self.case.has_computed_jumps |= not is_input
        return Code((text, compare, self.pick("0", "0", "1", "2")))
