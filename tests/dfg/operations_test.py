"""What each operation computes, against NumPy or plain Python, interpreted and compiled."""

import math
import unittest

import numpy as np
from support import FUSED, INTERPRETED, NetworkTest

NAMES = {"bool": "i1", "float32": "f32", "float64": "f64"}
NAMES |= {f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)}
BOTH = (INTERPRETED, FUSED)


def type_of(stream):
    name = NAMES[stream.dtype.name]
    return f"vector<{'x'.join(map(str, stream.shape[1:]))}x{name}>" if stream.ndim > 1 else name


def unsigned(array):
    return array.view(array.dtype.name.replace("int", "uint"))


def pairs(values, dtype):
    a, b = np.meshgrid(np.array(values, dtype), np.array(values, dtype))
    return a.ravel(), b.ravel()


def whole(function, *arrays):
    """Exact arithmetic on each element, wrapped to the first array's width."""
    exact = [function(*map(int, row)) % 2**64 for row in zip(*arrays, strict=True)]
    return np.array(exact, np.uint64).astype(arrays[0].dtype.name.lstrip("u"))


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


class Operator:
    """One operator with an output for each case, so that one compilation checks them all."""

    def __init__(self, preamble="", types=None, **inputs):
        self.preamble, self.inputs = preamble, inputs
        self.types = {name: type_of(array) for name, array in inputs.items()} | (types or {})
        self.lines, self.cases = [], []

    def add(self, text, expected, given=None, rtol=0):
        """`text` is one operation, or lines that define %r. Its $ makes names unique."""
        number = len(self.cases)
        lines = text if "%r$" in text else f"%r$ = {text}"
        self.lines.append(lines.replace("$", f"_{number}"))
        self.cases.append((text, expected, given or type_of(expected), rtol))

    def text(self):
        inputs = ", ".join(f"%{name}: {kind}" for name, kind in self.types.items())
        outputs = ", ".join(f"%out{i}: {case[2]}" for i, case in enumerate(self.cases))
        values = ", ".join(f"%r_{i}" for i in range(len(self.cases)))
        constants = [f"%c{i} = arith.constant {i} : index" for i in range(9)]
        last = f"dfg.output {values} : {', '.join(case[2] for case in self.cases)}"
        body = "\n".join([*constants, *self.lines, last])
        return (
            f"{self.preamble}\ndfg.operator @f inputs({inputs}) outputs({outputs}) {{\n{body}\n}}"
        )


class OperationTest(NetworkTest):
    def setUp(self):
        super().setUp()
        self.environment |= {"FIRTH_VERIFY": "1", "FIRTH_CFLAGS": "-O0"}
        self.random = np.random.default_rng(4)
        state = np.seterr(all="ignore")
        self.addCleanup(lambda: np.seterr(**state))

    def small(self, *shape, dtype=np.float32):
        """Whole numbers, whose sums and products are exact in any order."""
        return self.random.integers(-4, 5, (5, *shape)).astype(dtype)

    def verify(self, operator, ways=BOTH):
        for way in ways:
            results = self.outputs(operator.text(), operator.inputs, "--entry", "f", *way)
            for i, (text, expected, _, rtol) in enumerate(operator.cases):
                got, message = results[f"out{i}"], f"{text} {way}"
                if rtol:
                    np.testing.assert_allclose(got, expected, rtol, rtol, err_msg=message)
                else:
                    np.testing.assert_array_equal(got, expected, message, strict=True)

    def process(self, body, inputs, expected, preamble="", ways=BOTH):
        ports = [", ".join(f"%{k}: {type_of(v)}" for k, v in d.items()) for d in (inputs, expected)]
        constants = "\n".join(f"%c{i} = arith.constant {i} : index" for i in range(9))
        text = f"{preamble}\ndfg.process @f inputs({ports[0]}) outputs({ports[1]}) {{\n"
        self.check(f"{text}{constants}\n{body}\n}}", inputs, expected, "--entry", "f", ways=ways)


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


class Arrays(OperationTest):
    def test_vectors(self):
        u, v, m, x = self.small(12), self.small(12), self.small(3, 4), self.small()
        k, i = self.small(12, dtype=np.int32), np.arange(5) % 3
        f = Operator(types={"i": "index"}, u=u, v=v, m=m, x=x, k=k, i=i)
        V, M, R, every = "vector<12xf32>", "vector<3x4xf32>", "vector<4xf32>", np.arange(5)

        def changed(array, index, value):
            copy = array.copy()
            copy[index] = value
            return copy

        f.add(f"arith.mulf %u, %v : {V}", u * v)
        f.add(f"vector.fma %u, %v, %u : {V}", u * v + u)
        less = f"%l$ = arith.cmpf olt, %u, %v : {V}\n"
        f.add(less + f"%r$ = arith.select %l$, %u, %v : vector<12xi1>, {V}", np.minimum(u, v))
        f.add(f"arith.sitofp %k : vector<12xi32> to {V}", k.astype(np.float32))
        f.add(f"vector.splat %x : {R}", np.repeat(x[:, None], 4, 1))
        f.add(f"vector.broadcast %x : f32 to {M}", x[:, None, None] + 0 * m)
        f.add(f"vector.broadcast %u : {V} to vector<2x12xf32>", np.stack([u, u], 1))
        column = f"%s$ = vector.shape_cast %u : {V} to vector<12x1xf32>\n"
        stretch = "%r$ = vector.broadcast %s$ : vector<12x1xf32> to vector<12x2xf32>"
        f.add(column + stretch, np.stack([u, u], 2))
        f.add(f"vector.extract %m[1, 2] : f32 from {M}", m[:, 1, 2])
        f.add(f"vector.extract %m[2] : {M}", m[:, 2])
        f.add(f"vector.extract %m[%i] : {R} from {M}", m[every, i])
        f.add(f"vector.extractelement %u[%i : index] : {V}", u[every, i])
        f.add(f"vector.insert %x, %m[%i, 3] : f32 into {M}", changed(m, (every, i, 3), x))
        f.add(f"vector.insertelement %x, %u[%i : index] : {V}", changed(u, (every, i), x))
        row = f"%a$ = vector.extract %m[0] : {R} from {M}\n"
        f.add(row + f"%r$ = vector.insert %a$, %m[2] : {R} into {M}", m[:, [0, 1, 0]])
        where = "{offsets = [5], strides = [1]}"
        text = f"%r$ = vector.insert_strided_slice %a$, %u {where} : {R} into {V}"
        f.add(row + text, changed(u, np.s_[:, 5:9], m[:, 0]))
        where = "{offsets = [1, 1], sizes = [2, 3], strides = [1, 1]}"
        f.add(f"vector.extract_strided_slice %m {where} : {M} to vector<2x3xf32>", m[:, 1:, 1:])
        f.add(f"vector.shape_cast %m : {M} to {V}", m.reshape(5, 12))
        f.add(f"vector.transpose %m, [1, 0] : {M} to vector<4x3xf32>", m.transpose(0, 2, 1))
        mask = [23, 0, 1, 2, 9, 6, 3, 11, 12, 13, 5, 5]
        f.add(f"vector.shuffle %u, %v {mask} : {V}, {V}", np.hstack([u, v])[:, mask])
        f.add(f"vector.shuffle %m, %m [4, 0] : {M}, {M}", m[:, [1, 0]])
        mixed = np.stack([u, v], 2).reshape(5, 24)
        f.add(f"vector.interleave %u, %v : {V} -> vector<24xf32>", mixed)
        f.add(f"%e$, %r$ = vector.deinterleave %u : {V} -> vector<6xf32>", u[:, 1::2])
        parts = row + f"%p$:4 = vector.to_elements %a$ : {R}\n"
        text = "%r$ = vector.from_elements %p$#3, %x : vector<2xf32>"
        f.add(parts + text, np.stack([m[:, 0, 3], x], 1))
        f.add("vector.step : vector<3xindex>", np.tile(np.arange(3), (5, 1)), "vector<3xindex>")
        f.add("vector.create_mask %i : vector<3xi1>", np.arange(3) < i[:, None])
        f.add("vector.constant_mask [1] : vector<2xi1>", np.tile([True, False], (5, 1)))
        f.add(row + f"%r$ = vector.outerproduct %u, %a$ : {V}, {R}", u[..., None] * m[:, :1])
        f.add(f"vector.outerproduct %u, %x, %v : {V}, f32", u * x[:, None] + v)
        for text, expected in [
            (f"%m, %a$, %z$ : {M}, {R} into vector<3xf32>", np.einsum("nij,nj->ni", m, m[:, 0])),
            (f"%m, %a$, %x : {M}, {R} into f32", np.einsum("nij,nj->n", m, m[:, 0]) + x),
        ]:
            axes = "i, j", "j", "i" * (expected.ndim - 1)
            maps = ", ".join(f"affine_map<(i, j) -> ({each})>" for each in axes)
            zeros = "%z$ = arith.constant dense<0.0> : vector<3xf32>\n"
            f.add(
                f"{row}{zeros}%r$ = vector.contract {{indexing_maps = [{maps}]}} {text}", expected
            )
        for kind, reduce in ("add", np.sum), ("mul", np.prod), ("maximumf", np.max):
            f.add(f"vector.reduction <{kind}>, %u : {V} into f32", reduce(u, 1))
        f.add(f"vector.reduction <minnumf>, %u, %x : {V} into f32", np.minimum(u.min(1), x))
        for kind, expected in [
            ("add", k.sum(1)),
            ("and", np.bitwise_and.reduce(k, 1)),
            ("xor", np.bitwise_xor.reduce(k, 1)),
            ("minsi", k.min(1)),
            ("maxui", unsigned(k).max(1)),
        ]:
            f.add(f"vector.reduction <{kind}>, %k : vector<12xi32> into i32", expected.astype("i4"))
        text = f"%r$ = vector.multi_reduction <add>, %m, %a$ [0] : {M} to {R}"
        f.add(row + text, m.sum(1) + m[:, 0])
        f.add(f"vector.multi_reduction <add>, %m, %x [0, 1] : {M} to f32", m.sum((1, 2)) + x)
        self.verify(f)

    def test_memrefs_and_tensors(self):
        m, t, x, i = self.small(3, 4), self.small(2, 2), self.small(), np.arange(5) % 3
        M, T, R, every = "memref<3x4xf32>", "tensor<2x2xf32>", "vector<4xf32>", np.arange(5)
        table = "memref.global constant @table : memref<3xf32> = dense<[5.0, 6.0, 7.0]>"
        f = Operator(table, {"m": M, "t": T, "i": "index"}, m=m, t=t, x=x, i=i)
        f.add(f"memref.load %m[%i, %c3] : {M}", m[every, i, 3])
        f.add(f"memref.dim %m, %c1 : {M}", np.full(5, 4), "index")
        f.add(f"vector.load %m[%i, %c0] : {M}, {R}", m[every, i])
        padded = np.concatenate([m[:, 1], np.repeat(x[:, None], 2, 1)], 1)
        text = f"vector.transfer_read %m[%c1, %i], %x : {M}, {R}"
        f.add(text, np.array([padded[n, i[n] : i[n] + 4] for n in every]))
        stored = m.copy()
        stored[every, i, 1] = x
        stored[:, 2] = m[:, 0]
        stored[:, 1, 2:] = m[:, 0, :2]
        f.add(
            f"""%r$ = memref.alloc() {{alignment = 64 : i64}} : {M}
            %alias$ = memref.cast %r$ : {M} to {M}
            memref.copy %m, %r$ : {M} to {M}
            memref.store %x, %alias$[%i, %c1] : {M}
            %v$ = vector.transfer_read %m[%c0, %c0], %x {{in_bounds = [true]}} : {M}, {R}
            vector.store %v$, %r$[%c2, %c0] : {M}, {R}
            vector.transfer_write %v$, %r$[%c1, %c2] : {R}, {M}""",
            stored,
            M,
        )
        text = f"memref.collapse_shape %m [[0, 1]] : {M} into memref<12xf32>"
        f.add(text, m.reshape(5, 12), "memref<12xf32>")
        text = "%g$ = memref.get_global @table : memref<3xf32>\n"
        f.add(text + "%r$ = memref.load %g$[%i] : memref<3xf32>", np.float32(i + 5))
        text = "%s$ = memref.alloca() : memref<f32>\nmemref.store %x, %s$[] : memref<f32>\n"
        f.add(text + "%r$ = memref.load %s$[] : memref<f32>", x)
        B = "memref<3xvector<4xf32>>"
        text = f"""%b$ = memref.alloca() : {B}
        %v$ = vector.load %m[%c1, %c0] : {M}, {R}
        memref.store %v$, %b$[%i] : {B}
        %r$ = memref.load %b$[%c1] : {B}"""
        f.add(text, m[:, 1] * (i == 1)[:, None])
        lanes = f"""%k$ = vector.create_mask %i : vector<4xi1>
        %o$ = arith.constant dense<[5, -1, 99, 99]> : vector<4xi32>
        %v$ = vector.splat %x : {R}
        """
        chosen, rest = np.arange(4) < i[:, None], f"vector<4xi1>, {R}"
        text = f"%r$ = vector.maskedload %m[%c2, %c2], %k$, %v$ : {M}, {rest} into {R}"
        f.add(lanes + text, np.where(chosen, m[:, 2, [2, 3, 0, 0]], x[:, None]))
        scattered = f"[%c1, %c0][%o$], %k$, %v$ : {M}, vector<4xi32>, {rest}"
        text = f"%r$ = vector.gather %m{scattered} into {R}"
        f.add(lanes + text, np.where(chosen, m.reshape(5, 12)[:, [9, 3, 0, 0]], x[:, None]))
        marked = np.zeros((5, 12), np.float32)
        marked[:, [9, 3]] = marked[:, [10, 11]] = chosen[:, :2] * x[:, None]
        text = f"""%r$ = memref.alloc() : {M}
        vector.scatter %r${scattered}
        vector.maskedstore %r$[%c2, %c2], %k$, %v$ : {M}, {rest}"""
        f.add(lanes + text, marked.reshape(m.shape), M)
        text = f"""%s$ = tensor.extract_slice %t[1, 0] [1, 2] [1, 1] : {T} to tensor<2xf32>
        %r$ = tensor.insert_slice %s$ into %t[%c0, 0] [1, 2] [1, 1] : tensor<2xf32> into {T}"""
        f.add(text, t[:, [1, 1]], T)
        f.add(f"arith.addf %t, %t : {T}", t + t, T)
        f.add(f"tensor.extract %t[%c1, %c0] : {T}", t[:, 1, 0])
        corner = np.zeros_like(t)
        corner[:, 0, 1] = x
        text = f"%e$ = tensor.empty() : {T}\n%r$ = tensor.insert %x into %e$[%c0, %c1] : {T}"
        f.add(text, corner, T)
        f.add("tensor.from_elements %x, %x : tensor<2xf32>", np.stack([x, x], 1), "tensor<2xf32>")
        self.verify(f)


class Control(OperationTest):
    def test_loops_and_branches(self):
        n, x = np.array([-3, 0, 1, 6, 7, 27], np.int32), np.arange(6, dtype=np.int64) - 1
        f = Operator(
            """func.func @twice(%a: i32) -> (i32, i32) {
                %b = arith.addi %a, %a : i32
                return %b, %a : i32, i32
            }""",
            {"x": "index"},
            n=n,
            x=x,
        )
        numbers = "".join(f"%k{i}$ = arith.constant {i} : i32\n" for i in range(4))
        f.add(
            numbers
            + """%low$ = arith.constant -2 : i32
            %r$ = scf.for %i = %low$ to %n step %k3$ iter_args(%s = %k0$) -> (i32) : i32 {
                %d:2 = func.call @twice(%i) : (i32) -> (i32, i32)
                %t = arith.addi %s, %d#0 : i32
                scf.yield %t : i32
            }""",
            np.int32([2 * sum(range(-2, end, 3)) for end in n]),
        )
        f.add(
            """%r$, %b$ = scf.for %i = %c0 to %x step %c1
                    iter_args(%a = %c1, %b = %c2) -> (index, index) {
                %t = arith.addi %a, %b : index
                scf.yield %b, %t : index, index
            }""",
            np.int64([1, 1, 2, 3, 5, 8]),
            "index",
        )
        f.add(
            numbers
            + """%v$, %r$ = scf.while (%v = %n, %steps = %k0$) : (i32, i32) -> (i32, i32) {
                %more = arith.cmpi sgt, %v, %k1$ : i32
                scf.condition(%more) %v, %steps : i32, i32
            } do {
            ^bb0(%v: i32, %steps: i32):
                %odd = arith.trunci %v : i32 to i1
                %next = scf.if %odd -> i32 {
                    %t = arith.muli %v, %k3$ : i32
                    %u = arith.addi %t, %k1$ : i32
                    scf.yield %u : i32
                } else {
                    %h = arith.divsi %v, %k2$ : i32
                    scf.yield %h : i32
                }
                %one_more = arith.addi %steps, %k1$ : i32
                scf.yield %next, %one_more : i32, i32
            }""",
            np.int32([0, 0, 0, 8, 16, 111]),
        )
        f.add(
            numbers
            + """%r$ = scf.index_switch %x -> i32
            case -1 { scf.yield %k1$ : i32 }
            case 2 {
                %e = scf.execute_region -> i32 { scf.yield %k2$ : i32 }
                scf.yield %e : i32
            }
            default { scf.yield %n : i32 }""",
            np.int32([1, 0, 1, 2, 7, 27]),
        )
        self.verify(f)

    def test_an_update_leaves_the_old_vector_alone(self):
        u, v, x, c = self.small(12), self.small(12), self.small(), np.arange(5) % 2 == 0
        V = "vector<12xf32>"
        put = f"""func.func @put(%a: {V}, %x: f32) -> ({V}, {V}) {{
            %b = vector.insert %x, %a[0] : f32 into {V}
            return %b, %a : {V}, {V}
        }}"""
        f = Operator(put, u=u, v=v, x=x, c=c)
        first = np.hstack([x[:, None], u[:, 1:]])
        own = f"%o$ = arith.negf %u : {V}\n%w$ = arith.negf %o$ : {V}\n"
        f.add(own + f"%r$, %s$ = func.call @put(%w$, %x) : ({V}, f32) -> ({V}, {V})", first)
        f.add(own + f"%s$, %r$ = func.call @put(%w$, %x) : ({V}, f32) -> ({V}, {V})", u)
        choice = f"""%a$, %b$ = scf.if %c -> ({V}, {V}) {{
            %n = vector.insert %x, %w$[0] : f32 into {V}
            scf.yield %n, %w$ : {V}, {V}
        }} else {{
            %n = vector.insert %x, %w$[0] : f32 into {V}
            scf.yield %w$, %n : {V}, {V}
        }}
        %r$ = arith.subf %a$, %b$ : {V}"""
        f.add(own + choice, np.where(c[:, None], first - u, u - first))
        swap = f"""%a$, %b$ = scf.for %i = %c0 to %c3 step %c1
                iter_args(%a = %w$, %b = %v) -> ({V}, {V}) {{
            %n = vector.insert %x, %a[%i] : f32 into {V}
            scf.yield %b, %n : {V}, {V}
        }}
        %r$ = arith.subf %a$, %b$ : {V}"""
        a, b = u.copy(), v.copy()
        a[:, 0] = b[:, 1] = a[:, 2] = x
        f.add(own + swap, b - a)
        reread = f"""%r$ = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %w$) -> ({V}) {{
            %n = vector.insert %x, %w$[%i] : f32 into {V}
            %s = arith.addf %a, %n : {V}
            scf.yield %s : {V}
        }}"""
        total = 4 * u
        total[:, :3] += x[:, None] - u[:, :3]
        f.add(own + reread, total)
        repeat = f"""%r$, %j$ = scf.while (%i = %c0, %a = %w$) : (index, {V}) -> ({V}, index) {{
            %n = vector.insert %x, %a[%i] : f32 into {V}
            %more = arith.cmpi ult, %i, %c2 : index
            scf.condition(%more) %n, %i : {V}, index
        }} do {{
        ^bb0(%a: {V}, %i: index):
            %j = arith.addi %i, %c1 : index
            %m = arith.negf %a : {V}
            scf.yield %j, %m : index, {V}
        }}"""
        f.add(own + repeat, np.hstack([np.stack([x, -x, x], 1), u[:, 3:]]))
        self.verify(f)

    def test_parallel_loops(self):
        m = self.small(3, 4)
        M, T = "memref<3x4xf32>", "memref<4x3xf32>"
        f = Operator(types={"m": M}, m=m)
        text = f"""%r$ = memref.alloc() : {T}
        scf.forall (%i, %j) in (3, %c4) {{
            %v = memref.load %m[%i, %j] : {M}
            memref.store %v, %r$[%j, %i] : {T}
        }}"""
        f.add(text, m.transpose(0, 2, 1), T)
        text = f"""%one$ = arith.constant 1.0 : f32
        %r$ = scf.parallel (%i, %j) = (%c1, %c0) to (%c3, %c4) step (%c1, %c2)
                init (%one$) -> f32 {{
            %v = memref.load %m[%i, %j] : {M}
            scf.reduce(%v : f32) {{
            ^bb0(%a: f32, %b: f32):
                %s = arith.addf %a, %b : f32
                scf.reduce.return %s : f32
            }}
        }}"""
        f.add(text, 1 + m[:, 1:, ::2].sum((1, 2)))
        self.verify(f)

    def test_subviews(self):
        m, i = self.small(3, 4), np.arange(5) % 2
        M, S = "memref<3x4xf32>", "memref<2x2xf32, strided<[4, 2], offset: ?>>"
        C, A = "memref<2xf32, strided<[4], offset: ?>>", "memref<2x4xf32, strided<[4, 1]>>"
        B = "memref<2x4xf32, strided<[4, 1], offset: 4>>"
        body = f"""
            %kept = memref.alloc() : {M}
            %upper = memref.subview %kept[0, 0] [2, 4] [1, 1] : {M} to {A}
            dfg.loop {{
                %v = dfg.pull %m : vector<3x4xf32>
                %k = dfg.pull %i : i64
                %at = arith.index_cast %k : i64 to index
                %lower = memref.subview %kept[1, 0] [2, 4] [1, 1] : {M} to {B}
                memref.copy %upper, %lower : {A} to {B}
                %row = vector.extract %v[0] : vector<4xf32> from vector<3x4xf32>
                vector.store %row, %upper[%c0, %c0] : {A}, vector<4xf32>
                %some = memref.subview %kept[1, %at] [2, 2] [1, 2] : {M} to {S}
                %column = memref.subview %some[0, 1] [2, 1] [1, 1] : {S} to {C}
                %r = vector.load %column[%c0] : {C}, vector<2xf32>
                dfg.push(%r) %y : vector<2xf32>
            }}"""
        rows = np.vstack([0 * m[:2, 0], m[:, 0]])
        y = np.array([rows[[n + 1, n], 2 + i[n]] for n in range(5)])
        self.process(body, {"m": m, "i": i}, {"y": y})

    def test_buffers_that_swap(self):
        m = self.small(12)
        M = "memref<12xf32>"
        f = Operator(types={"m": M}, m=m)
        text = f"""%t$ = memref.alloc() : {M}
        %r$, %s$ = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %m, %b = %t$) -> ({M}, {M}) {{
            %v = vector.load %a[%c0] : {M}, vector<11xf32>
            vector.store %v, %b[%c1] : {M}, vector<11xf32>
            scf.yield %b, %a : {M}, {M}
        }}
        memref.dealloc %t$ : {M}"""
        f.add(text, np.hstack([0 * m[:, :1], m[:, :1], 0 * m[:, :1], m[:, :9]]), M)
        self.verify(f)

    def test_state_of_every_kind(self):
        x = np.arange(1, 24, dtype=np.float32)
        V, M = "vector<4xf32>", "memref<3xf32>"
        body = f"""
            %gain = dfg.pull %x : f32
            %gains = vector.splat %gain : {V}
            %taps = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : {V}
            %line = arith.constant dense<0.0> : {V}
            %ring = memref.alloc() : {M}
            %same = memref.cast %ring : {M} to {M}
            memref.store %gain, %ring[%c2] : {M}
            %total = memref.get_global @total : memref<f32>
            %at = arith.constant 1 : index
            dfg.loop inputs(%x: f32) iter_args(%line: {V}, %at: index) {{
                %v = dfg.pull %x : f32
                %next = vector.insert %v, %line[%at] : f32 into {V}
                %terms = vector.fma %next, %taps, %gains : {V}
                %sum = vector.reduction <add>, %terms : {V} into f32
                dfg.push(%sum) %y : f32
                %step = arith.addi %at, %c1 : index
                %wrapped = arith.remui %step, %c3 : index
                %old = memref.load %same[%at] : {M}
                memref.store %v, %ring[%at] : {M}
                %before = memref.load %total[] : memref<f32>
                %after = arith.addf %before, %old : f32
                memref.store %after, %total[] : memref<f32>
                dfg.push(%after) %z : f32
                dfg.yield %next, %wrapped : {V}, index
            }}"""
        line, ring, total, y, z = np.zeros(4), [0, 0, x[0]], 100, [], []
        for n, value in enumerate(x[1:], 1):
            total += ring[n % 3]
            line[n % 3] = ring[n % 3] = value
            y.append(line @ [1, 2, 3, 4] + 4 * x[0])
            z.append(total)
        total = 'memref.global "private" @total : memref<f32> = dense<100.0>'
        self.process(body, {"x": x}, {"y": np.float32(y), "z": np.float32(z)}, total)


class Ownership(OperationTest):
    """Random nests of updates, whose vectors share storage wherever that cannot be seen."""

    V = "vector<3xi32>"
    BOUNDS = "".join(f"%c{i} = arith.constant {i} : index\n" for i in range(3))

    def fresh(self):
        self.count += 1
        return f"%t{self.count}"

    def pick(self, names):
        return names[-1 - min(self.random.geometric(0.5) - 1, len(names) - 1)]

    def block(self, names, depth):
        """Its text, and a model that takes the values of names and gives those that it yields."""
        names, lines, steps = list(names), [], []
        for _ in range(self.random.integers(4)):
            made, text, step = self.statement(names, depth)
            lines.append(f"{', '.join(made)} = {text}")
            steps.append((made, step))
            names += made[-2:]
        given = [self.pick(names) for _ in range(2)]

        def model(values):
            values = dict(values)
            for made, step in steps:
                values.update(zip(made, step(values), strict=True))
            return [values[name] for name in given]

        return "\n".join(lines), f"{', '.join(given)} : {self.V}, {self.V}", model

    def statement(self, names, depth):
        V, pair = self.V, f"({self.V}, {self.V})"
        a, b, kind = self.pick(names), self.pick(names), self.random.integers(7 if depth else 3)
        made, x, y = [self.fresh(), self.fresh()], self.fresh(), self.fresh()
        if kind == 0:
            return made[:1], f"arith.addi {a}, {b} : {V}", lambda v: [v[a] + v[b]]
        if kind < 3:
            at = self.random.integers(3)
            text = f"vector.insert %x, {a}[{at}] : i32 into {V}"
            return made[:1], text, lambda v: [np.where(np.arange(3) == at, v["%x"], v[a])]
        if kind == 3:
            sides = [self.block(names, depth - 1) for _ in range(2)]
            then, otherwise = (f"{{\n{text}\nscf.yield {given}\n}}" for text, given, _ in sides)
            text = f"scf.if %c -> {pair} {then} else {otherwise}"
            return made, text, lambda v: sides[not v["%c"]][2](v)
        body, given, model = self.block([x, y] if kind == 4 else [*names, x, y], depth - 1)

        def step(v, trips=2):
            values = v[a], v[b]
            for _ in range(trips):
                values = model(v | {x: values[0], y: values[1]})
            return values

        if kind == 4:
            head = f"@g{x[1:]}({x}: {V}, {y}: {V}, %x: i32, %c: i1) -> {pair}"
            self.functions.append(f"func.func {head} {{\n{self.BOUNDS}{body}\nreturn {given}\n}}")
            text = f"func.call @g{x[1:]}({a}, {b}, %x, %c) : ({V}, {V}, i32, i1) -> {pair}"
            return made, text, lambda v: step(v, 1)
        i, start = self.fresh(), f"{x} = {a}, {y} = {b}"
        if kind == 5:
            text = f"scf.for {i} = %c0 to %c2 step %c1 iter_args({start}) -> {pair}"
            return made, f"{text} {{\n{body}\nscf.yield {given}\n}}", step
        text = f"""scf.while ({i} = %c0, {start}) : (index, {V}, {V}) -> (index, {V}, {V}) {{
            {body}
            {i}.more = arith.cmpi slt, {i}, %c1 : index
            scf.condition({i}.more) {i}, {given.replace(":", ": index,")}
        }} do {{
        ^bb0({i}: index, {x}: {V}, {y}: {V}):
            scf.yield %c1, {x}, {y} : index, {V}, {V}
        }}"""
        return [self.fresh(), *made], text, lambda v: [None, *step(v)]

    def case(self, ways):
        V, x, u = self.V, np.arange(100, 105, dtype=np.int32), self.small(3, dtype=np.int32)
        self.count = 0
        while self.count < 40:
            self.count, self.functions = 0, []
            body, given, model = self.block(["%k", "%u", "%p", "%q"], 3)
        state, rows = [np.int32([1, 2, 3])] * 2, []
        for scalar, vector in zip(x, u, strict=True):
            values = {"%x": scalar, "%c": scalar % 2, "%k": np.int32([1, 2, 3]), "%u": vector}
            rows.append(state[0] + 3 * state[1])
            state = model(values | {"%p": state[0], "%q": state[1]})
        text = f"""%k = arith.constant dense<[1, 2, 3]> : {V}
        %three = arith.constant dense<3> : {V}
        dfg.loop iter_args(%p = %k, %q = %k) {{
            %x = dfg.pull %xs : i32
            %u = dfg.pull %us : {V}
            %c = arith.trunci %x : i32 to i1
            %scaled = arith.muli %q, %three : {V}
            %seen = arith.addi %p, %scaled : {V}
            dfg.push(%seen) %y : {V}
            {body}
            dfg.yield {given}
        }}"""
        preamble = "\n".join(self.functions)
        self.process(text, {"xs": x, "us": u}, {"y": np.int32(rows)}, preamble, ways)

    def test_against_a_model(self):
        for number in range(20):
            with self.subTest(number):
                self.case(BOTH if number % 10 == 0 else [INTERPRETED])


class Faults(OperationTest):
    def test_each_is_located(self):
        cases = {
            "%r = arith.divui %c1, %x : index": "division by zero",
            "%r = arith.remsi %c1, %x : index": "division by zero",
            "%r = arith.divsi %least, %m : index": "the quotient overflows",
            "%r = vector.extract %v[%m] : index from vector<2xindex>": "it must be 0 to 1",
            "%r = vector.extract %v[%p] : index from vector<2xindex>": "it must be 0 to 1",
            "%r = math.ipowi %x, %m : index": "0 is raised to a negative power",
            "%r = scf.for %i = %c1 to %most step %x iter_args(%s = %x) -> index "
            "{ scf.yield %i : index }": "the step of this loop is not positive",
        }
        for line, phrase in cases.items():
            network = f"""dfg.operator @f inputs(%x: index) outputs(%y: index) {{
                %c1 = arith.constant 1 : index %v = arith.constant dense<[1, 2]> : vector<2xindex>
                %least = index.constant -9223372036854775808 %most = index.sub %least, %c1
                %m = index.sub %x, %c1 %c2 = index.constant 2 %p = index.add %x, %c2
                {line}
                dfg.output %r : index
            }}"""
            options = *INTERPRETED, "--entry", "f"
            self.refuses(network, {"x": np.int64([0])}, "net.mlir:5:22:", phrase, options=options)

    def test_a_loop_ends_after_a_fault(self):
        network = """dfg.operator @f inputs(%x: i32) outputs(%y: i32) {
            %r = scf.while (%v = %x) : (i32) -> i32 {
                %always = arith.constant true
                cf.assert %always, "never"
                scf.condition(%always) %v : i32
            } do {
            ^bb0(%v: i32):
                %q = arith.divsi %v, %x : i32
                scf.yield %q : i32
            }
            dfg.output %r : i32
        }"""
        for way in BOTH:
            options = *way, "--entry", "f"
            self.refuses(network, {"x": np.int32([0])}, ":8:22:", "by zero", options=options)


if __name__ == "__main__":
    unittest.main()
