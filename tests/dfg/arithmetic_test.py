"""Operations on integers and reals."""

import math
import unittest

import numpy as np
from operations import BOTH, NAMES, OperationTest, Operator, unsigned
from support import INTERPRETED


def pairs(values, dtype):
    a, b = np.meshgrid(np.array(values, dtype), np.array(values, dtype))
    return a.ravel(), b.ravel()


def whole(function, *arrays):
    """Exact arithmetic on each element, wrapped to the first array's width."""
    exact = [function(*map(int, row)) % 2**64 for row in zip(*arrays, strict=True)]
    return np.array(exact, np.uint64).astype(arrays[0].dtype.name.lstrip("u"))


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


class Integers(OperationTest):
    def arithmetic(self, dtype, t):
        limits = np.iinfo(dtype)
        bits = limits.bits
        a, b = pairs([limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 7, 100, limits.max], dtype)
        d = np.where((b == 0) | ((b == -1) & (a == limits.min)), dtype(3), b)
        s = (unsigned(b) % bits).astype(dtype)
        ua, ub, ud = unsigned(a), unsigned(b), unsigned(d)
        f = Operator(types=dict.fromkeys("abds", t), a=a, b=b, d=d, s=s)
        for name, operand, expected in [
            ("addi", "b", a + b),
            ("subi", "b", a - b),
            ("muli", "b", a * b),
            ("andi", "b", a & b),
            ("ori", "b", a | b),
            ("xori", "b", a ^ b),
            ("minsi", "b", np.minimum(a, b)),
            ("maxsi", "b", np.maximum(a, b)),
            ("minui", "b", np.minimum(ua, ub)),
            ("maxui", "b", np.maximum(ua, ub)),
            ("divsi", "d", whole(truncated, a, d)),
            ("divui", "d", ua // ud),
            ("floordivsi", "d", a // d),
            ("ceildivsi", "d", whole(lambda x, y: -(-x // y), a, d)),
            ("ceildivui", "d", whole(lambda x, y: -(-x // y), ua, ud)),
            ("remsi", "d", np.fmod(a, d)),
            ("remui", "d", ua % ud),
            ("shli", "s", a << s),
            ("shrsi", "s", a >> s),
            ("shrui", "s", ua >> unsigned(s)),
        ]:
            f.add(f"arith.{name} %a, %{operand} : {t}", expected.astype(dtype), t)
        for order, x, y in ("s", a, b), ("u", ua, ub):
            for name, holds in ("lt", x < y), ("le", x <= y), ("gt", x > y), ("ge", x >= y):
                f.add(f"arith.cmpi {order}{name}, %a, %b : {t}", holds)
            high = whole(lambda p, q: p * q >> bits, x, y)
            f.add(f"%l$, %r$ = arith.mul{order}i_extended %a, %b : {t}", high, t)
            f.add(f"%r$, %h$ = arith.mul{order}i_extended %a, %b : {t}", a * b, t)
        f.add(f"arith.cmpi eq, %a, %b : {t}", a == b)
        f.add(f"arith.cmpi ne, %a, %b : {t}", a != b)
        f.add(f"%s$, %r$ = arith.addui_extended %a, %b : {t}, i1", ua + ub < ua)
        f.add(f"math.absi %a : {t}", np.abs(a), t)
        f.add(f"math.ctpop %a : {t}", whole(int.bit_count, ua), t)
        f.add(f"math.ctlz %a : {t}", whole(lambda x: bits - x.bit_length(), ua), t)
        zeros = whole(lambda x: (x & -x).bit_length() - 1 if x else bits, ua)
        f.add(f"math.cttz %a : {t}", zeros, t)
        power = whole(lambda x, y: pow(x, abs(y), 2**64) * (y >= 0 or abs(x) == 1), d, b)
        f.add(f"math.ipowi %d, %b : {t}", power, t)
        return f

    def test_every_width_wraps(self):
        for dtype in np.int8, np.int16, np.int32, np.int64:
            f = self.arithmetic(dtype, NAMES[np.dtype(dtype).name])
            self.verify(f, BOTH if dtype in (np.int8, np.int64) else [INTERPRETED])

    def test_indices(self):
        f = self.arithmetic(np.int64, "index")
        a, b, d = (f.inputs[name] for name in "abd")
        f.add("index.sub %a, %b", a - b, "index")
        f.add("index.floordivs %a, %d", a // d, "index")
        f.add("index.cmp ult(%a, %b)", unsigned(a) < unsigned(b))
        f.add("index.casts %a : index to i16", a.astype(np.int16))
        f.add("index.constant -3", np.full_like(a, -3), "index")
        self.verify(f, [INTERPRETED])

    def test_one_bit_is_minus_one_when_signed(self):
        a, b = pairs([False, True], bool)
        f = Operator(a=a, b=b)
        for name, expected in ("addi", a ^ b), ("muli", a & b), ("maxsi", a & b), ("maxui", a | b):
            f.add(f"arith.{name} %a, %b : i1", expected)
        f.add("llvm.xor %a, %b : i1", a ^ b)
        f.add("arith.cmpi slt, %a, %b : i1", a & ~b)
        f.add("arith.cmpi ult, %a, %b : i1", ~a & b)
        f.add("arith.extsi %a : i1 to i32", -a.astype(np.int32))
        f.add("arith.extui %a : i1 to i32", a.astype(np.int32))
        f.add("arith.sitofp %a : i1 to f32", 0 - a.astype(np.float32))
        f.add("arith.uitofp %a : i1 to f32", a.astype(np.float32))
        f.add("%t$ = arith.constant true\n%r$ = arith.select %a, %b, %t$ : i1", b | ~a)
        self.verify(f)

    def test_conversions_and_constants(self):
        i = np.array([-(2**31), -129, -1, 0, 2, 255, 2**31 - 1], np.int32)
        x = np.array([-100.9, -0.5, 0, 0.5, 1.5, 99.9, 127], np.float32)
        f = Operator(i=i, x=x)
        f.add("arith.extsi %i : i32 to i64", i.astype(np.int64))
        f.add("arith.extui %i : i32 to i64", unsigned(i).astype(np.int64))
        f.add("arith.trunci %i overflow<none> : i32 to i8", i.astype(np.int8))
        f.add("arith.trunci %i : i32 to i1", i % 2 == 1)
        f.add("arith.index_cast %i : i32 to index", i.astype(np.int64), "index")
        f.add("arith.index_castui %i : i32 to index", unsigned(i).astype(np.int64), "index")
        f.add("arith.sitofp %i : i32 to f64", i.astype(np.float64))
        f.add("arith.uitofp %i : i32 to f32", unsigned(i).astype(np.float32))
        f.add("arith.fptosi %x : f32 to i16", x.astype(np.int16))
        doubled = "%a$ = math.absf %x : f32\n%d$ = arith.addf %a$, %a$ : f32\n"
        f.add(doubled + "%r$ = arith.fptoui %d$ : f32 to i8", (2 * abs(x)).astype("u1").view("i1"))
        f.add("%w$ = arith.extf %x : f32 to f64\n%r$ = arith.truncf %w$ : f64 to f32", x)
        f.add("arith.bitcast %x : f32 to i32", x.view(np.int32))
        f.add("builtin.unrealized_conversion_cast %i : i32 to ui32", unsigned(i), "ui32")
        f.add('"arith.cmpi"(%i, %i) <{predicate = 3 : i64}> : (i32, i32) -> i1', i == i)
        for text, value in [
            ("255 : i8", np.int8(-1)),
            ("-0x10 : i32", np.int32(-16)),
            ("-9223372036854775808 : i64", np.int64(-(2**63))),
            ("1.000000e-01 : f32", np.float32(0.1)),
            ("-12.5E+3 : f64", np.float64(-12500)),
            ("0xFF800000 : f32", np.float32(-np.inf)),
            ("dense<2.5> : vector<2xf32>", np.float32([2.5, 2.5])),
            ("dense<[[1, 2], [3, -4]]> : vector<2x2xi16>", np.int16([[1, 2], [3, -4]])),
            ("dense<[true, false]> : vector<2xi1>", np.array([True, False])),
            ('dense<"0x0000803F000000C0"> : vector<2xf32>', np.float32([1, -2])),
        ]:
            f.add(f"arith.constant {text}", np.array([value] * len(i)))
        self.verify(f)


class Floats(OperationTest):
    def test_arithmetic_at_its_edges(self):
        a, b = pairs([np.nan, -np.inf, -2.5, -0.0, 0.0, 1e-40, 0.5, 1.5, 3, np.inf], np.float32)
        f = Operator(a=a, b=b)
        for name, expected in [
            ("arith.addf", a + b),
            ("arith.subf", a - b),
            ("arith.mulf", a * b),
            ("arith.divf", a / b),
            ("arith.remf", np.fmod(a, b)),
            ("arith.maxnumf", np.fmax(a, b)),
            ("arith.minnumf", np.fmin(a, b)),
            ("arith.maximumf", np.maximum(a, b)),
            ("arith.minimumf", np.minimum(a, b)),
            ("math.copysign", np.copysign(a, b)),
        ]:
            f.add(f"{name} %a, %b fastmath<none> : f32", expected)
        for name, both in ("maximumf", np.logical_and), ("minimumf", np.logical_or):
            sign = "%b$ = arith.bitcast %m$ : f32 to i32\n%z$ = arith.constant 0x80000000 : i32\n"
            text = f"%m$ = arith.{name} %a, %b : f32\n{sign}%r$ = arith.cmpi eq, %b$, %z$ : i32"
            value = np.maximum(a, b) if name == "maximumf" else np.minimum(a, b)
            f.add(text, (value == 0) & both(np.signbit(a), np.signbit(b)))
        unordered = np.isnan(a) | np.isnan(b)
        relations = {"eq": a == b, "gt": a > b, "ge": a >= b, "lt": a < b, "le": a <= b}
        for name, holds in (relations | {"ne": (a < b) | (a > b)}).items():
            f.add(f"arith.cmpf o{name}, %a, %b : f32", holds)
            f.add(f"arith.cmpf u{name}, %a, %b : f32", holds | unordered)
        always = np.ones_like(unordered)
        for name, holds in ("ord", ~unordered), ("uno", unordered), ("true", always):
            f.add(f"arith.cmpf {name}, %a, %b : f32", holds)
        f.add("arith.cmpf false, %a, %b : f32", ~always)
        for name, expected in [
            ("arith.negf", -a),
            ("math.absf", abs(a)),
            ("math.ceil", np.ceil(a)),
            ("math.floor", np.floor(a)),
            ("math.trunc", np.trunc(a)),
            ("math.round", np.trunc(a + np.copysign(np.float32(0.5), a))),
            ("math.roundeven", np.rint(a)),
            ("math.isnan", np.isnan(a)),
            ("math.isinf", np.isinf(a)),
            ("math.isfinite", np.isfinite(a)),
            ("math.isnormal", np.isfinite(a) & (abs(a) > 1e-38)),
        ]:
            f.add(f"{name} %a : f32", expected)
        self.verify(f)

    def test_functions(self):
        """The fast forms of functions are within a few units in the last place."""
        x, y = self.random.uniform(0.1, 0.9, (2, 12))
        n = np.arange(-5, 7, dtype=np.int32)
        f = Operator(x=x, y=y, z=x + 1, n=n)
        plain = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan"
        for name in f"{plain} sinh cosh tanh asinh atanh erf erfc".split():
            f.add(f"math.{name} %x : f64", np.vectorize(getattr(math, name))(x), rtol=1e-14)
        for text, expected in [
            ("math.acosh %z : f64", np.arccosh(x + 1)),
            ("math.rsqrt %x : f64", x**-0.5),
            ("math.powf %x, %y : f64", x**y),
            ("math.atan2 %x, %y : f64", np.arctan2(x, y)),
            ("math.fma %x, %y, %z : f64", x * y + x + 1),
            ("math.fpowi %x, %n : f64, i32", x**n),
            ("%k$ = arith.constant 3 : i32\n%r$ = math.fpowi %x, %k$ : f64, i32", x**3),
            ("%s$, %r$ = math.sincos %x : f64", np.cos(x)),
            ("math.clampf %x to [%y, %z] : f64", np.maximum(x, y)),
        ]:
            f.add(text, expected, rtol=1e-14)
        self.verify(f)


if __name__ == "__main__":
    unittest.main()
