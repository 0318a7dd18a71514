"""How networks may be written and joined, and where their errors are reported."""

import random
import re
import unittest

import numpy as np
from support import FIRTH, NetworkTest

X = np.arange(5, dtype=np.int32)

PARTS = """\
dfg.operator @twice inputs(%a: i32) outputs(%b: i32) {
    %r = arith.addi %a, %a : i32
    dfg.yield %r : i32
}
dfg.operator @add inputs(%a: i32, %b: i32) outputs(%c: i32) {
    %r = arith.addi %a, %b : i32
    dfg.output %r : i32
}
"""

DECORATED = """\
// A comment, with a "quote" and a brace: {
#size = 4 : i32
#map = affine_map<(d0)[s0] -> (d0 + s0)>
#set = affine_set<(d0) : (d0 - 1 >= 0, d0 <= 9)>
!word = i32
!pair = vector<2 x !word>
module @outer attributes {a.b = [1, "two", {three = 3.0 : f32}], unit, t = (i32) -> i32} {
  dfg.region @top inputs(%x : !word loc("a":1:2)) outputs(%y : i32) {
    %0:2 = dfg.channel(#size) : i32 loc(#loc1)
    dfg.embed @inner inputs (%x) outputs (%0#0) : (i32) -> (i32)
    dfg.instantiate offloaded @"running sum" inputs(%0#1) outputs(%y) {n = 1} : (i32) -> i32
  } loc(unknown)
  dfg.region @inner inputs(%in: i32) outputs(%out: i32) {
    %a-tx, %a-rx = dfg.channel() : i32
    %b.tx, %b.rx = dfg.channel(1) : i32
    dfg.connect.input %in, %a-tx : i32
    dfg.instantiate @double inputs(%a-rx) outputs(%b.tx) : (i32) -> i32
    dfg.connect.output %out, %b.rx : i32
  }
  dfg.operator @"running sum" inputs(%v: i32) outputs(%s: i32) iter_args(%sum: i32) initialize {
    %zero = "arith.constant"() <{value = 0 : i32}> : () -> i32
    dfg.yield %zero : i32
  } {
    %next = "arith.addi"(%sum, %v) {tag = array<i64: 1, 2>} : (i32, i32) -> i32
    dfg.output %next : i32
    dfg.yield %next : i32
  }
  dfg.process @double inputs(%a: i32) outputs(%b: i32) attributes {dfg.path = "a\\"b.cpp"} {
    dfg.loop inputs (%a : i32) outputs (%b : i32) {
      %v = dfg.pull %a : i32
      %w = func.call @sum(%v) : (i32) -> i32
      dfg.push (%w) %b : i32
    }
  }
  func.func private @sum(%v: i32 {llvm.noundef}) -> (i32 {x}) attributes {inline} {
    %p = vector.broadcast %v : i32 to !pair
    %s = vector.reduction <add>, %p : !pair into i32
    %zero = arith.constant 0 : i32
    %r = arith.addi %s, %zero overflow<nsw, nuw> : i32 loc(fused[#loc1, "b"])
    return %r : i32
  }
}
#loc1 = loc("some file.py":3:4)
"""


def top(body, signature="(%x: i32) -> i32"):
    return f"{PARTS}func.func @top{signature} {{\n{body}\n}}\n"


def channels(*names):
    return "".join(f"%{name}:2 = dfg.channel() : i32\n" for name in names)


def twice(source, sink):
    return f"dfg.instantiate @twice inputs({source}) outputs({sink}) : (i32) -> i32\n"


def region(body):
    return f"{PARTS}dfg.region @top inputs(%x: i32) outputs(%y: i32) {{\n{body}\n}}\n"


def process(body):
    return f"dfg.process @p inputs(%i: i32) outputs(%o: i32) {{\n{body}\n}}\n"


def function(body):
    arguments = "%i: i32, %x: f32, %n: index, %v: vector<4xf32>, %m: memref<4xf32>, %c: i1"
    return f"func.func @f({arguments}) {{\n{body}\n}}\n"


class Spellings(NetworkTest):
    def test_decorations_and_line_ends(self):
        sums = {"y": np.cumsum(2 * X, dtype=np.int32)}
        windows = "\ufeff" + DECORATED.replace("\n", "\r\n")
        for text in DECORATED, windows, DECORATED.replace("\n", "\r"), DECORATED.rstrip():
            self.check(text.encode(), {"x": X}, sums)

    def test_the_entry_names_the_top(self):
        self.check(DECORATED, {"in": X}, {"out": 2 * X}, "--entry", "inner")
        self.refuses(DECORATED, {}, "no network 'sum'", "top, inner", options=("--entry", "sum"))

    def test_streams_that_fan_out_or_pass_through(self):
        body = channels("a", "b", "c", "d") + "dfg.push(%x) %a#0 : i32 dfg.push(%x) %b#0 : i32\n"
        body += twice("%a#1", "%c#0") + "%r = dfg.pull %c#1 : i32 %s = dfg.pull %b#1 : i32\n"
        body += "dfg.push(%r) %d#0 : i32 %t = dfg.pull %d#1 : i32\n"
        body += "return %r, %r, %s, %t, %x : i32, i32, i32, i32, i32"
        expected = {f"out{i}": k * X for i, k in enumerate([2, 2, 1, 2, 1])}
        self.check(top(body, "(%x: i32) -> (i32, i32, i32, i32, i32)"), {"x": X}, expected)

    def test_constants_are_a_channel_s_first_tokens(self):
        start = channels("a", "b") + "%k = arith.constant 7 : i32 dfg.push(%k) %a#0 : i32\n"
        end = twice("%a#1", "%b#0") + "%r = dfg.pull %b#1 : i32 return %r : i32"
        self.check(top(start + end, "() -> i32"), {}, {"out0": np.int32([14])})
        delayed = top(start + "dfg.push(%x) %a#0 : i32\n" + end)
        self.check(delayed, {"x": X}, {"out0": np.int32([14, *2 * X])})
        feedback = start + channels("c") + "dfg.push(%x) %c#0 : i32\n"
        feedback += "dfg.instantiate @add inputs(%c#1, %a#1) outputs(%b#0) : (i32, i32) -> i32\n"
        feedback += "%r = dfg.pull %b#1 : i32 dfg.push(%r) %a#0 : i32 return %r : i32"
        self.check(top(feedback), {"x": X}, {"out0": 7 + np.cumsum(X, dtype=np.int32)})


class Errors(NetworkTest):
    def assert_errors(self, cases):
        """In each text, » stands just before the place of the error."""
        for text, phrase in cases:
            before = text[: text.index("»")]
            place = f"net.mlir:{before.count(chr(10)) + 1}:{len(before) - before.rfind(chr(10))}: "
            self.write("net.mlir", text.replace("»", "").encode())
            errors = self.firth("explain", "net.mlir", status=1).stderr
            self.assertRegex(errors, f"^{re.escape(place)}error: .*{re.escape(phrase)}", text)

    def test_syntax(self):
        self.assert_errors(
            [
                ("»dfg.proces @p", "found `dfg.proces`"),
                ("func.func @f() {\n»", "the end of the file"),
                ("func.func @f() {\n»dfg.process @p", "a `}` is missing"),
                ("func.func @f() {\nfunc.return\n»func.func @g()", "a `}` is missing"),
                ("func.func »\u00a0@f()", "no-break space"),
                ("func.func private @f(»float)", "`float` is not a type"),
                ("func.func private @f(»!real)", "`!real` is not defined"),
                ("!a = i32\n»!a = i64", "already defined"),
                ("!a = »vector<99999x99999xf32>", "more than 67108864 elements"),
                ('#a = »"open\n', "never closed"),
                ("#a = " + "[" * 200 + "»" + "[" * 9999, "more than 200 levels"),
                ("func.func private @f()\nfunc.func private »@f()", "at net.mlir:1:19"),
                (function("»linalg.fill ins(%x : f32)"), "`linalg.fill` is not supported"),
                (function("%r = arith.addi %i »%i : i32"), "expected `,`"),
                (function("%r = arith.addi %i, »%j : i32"), "`%j` is not defined"),
                (function("»%x = arith.negf %x : f32"), "`%x` is already defined"),
                (function("%r = arith.negf »%x#1 : f32"), "has only 1 value"),
                (function("%r, %s = »arith.negf %x : f32"), "has 1 result"),
                (function("scf.if %c { %r = math.exp %x : f32 } math.exp »%r : f32"), "`%r`"),
                (function("»return\narith.negf %x : f32"), "must be the last"),
                (function("%r = arith.cmpi »olt, %i, %i : i32"), "no predicate `olt`"),
            ]
        )

    def test_types(self):
        bodies = [
            ("arith.addf %x, »%i : f32", "needs f32 here, but `%i` is i32"),
            ("»arith.addi %x, %x : f32", "needs an integer or an index, not f32"),
            ("»math.exp %m : memref<4xf32>", "needs a float"),
            ("»arith.extsi %i : i32 to i8", "wider"),
            ("»arith.sitofp %i : i32 to vector<4xf32>", "keep the shape"),
            ("arith.constant »256 : i8", "out of range for i8"),
            ("arith.constant »1.5 : i32", "not a value of i32"),
            ("arith.constant dense<»[1, 2]> : vector<3xi32>", "a list of 3"),
            ("arith.select »%i, %x, %x : f32", "needs i1"),
            ("»vector.extract %v[4] : f32 from vector<4xf32>", "past the end"),
            ("»vector.reduction <xor>, %v : vector<4xf32> into f32", "no kind `xor`"),
            ("»vector.shape_cast %v : vector<4xf32> to vector<5xf32>", "cannot make"),
            ("»vector.shuffle %v, %v [8] : vector<4xf32>, vector<4xf32>", "no row 8"),
            ("»memref.load %m[%n, %n] : memref<4xf32>", "needs 1 subscript"),
            ("memref.store »%i, %m[%n] : memref<4xf32>", "needs f32"),
            ("scf.for %k = %n to »%i step %n {}", "needs index"),
            ("scf.if %c -> f32 { scf.yield »%i : i32 }", "for the f32 that is declared"),
            ("»scf.if %c -> f32 { scf.yield %x : f32 }", "needs an `else`"),
            ("scf.while : () -> () { »} do {}", "must end with scf.condition"),
            ("»return %x : f32", "gives 1 value, but must give 0"),
            ("»func.call @g() : () -> ()", "`@g` is not defined"),
            ("»func.call @f(%i) : (i32) -> ()", "`@f` has 6 arguments"),
        ]
        self.assert_errors((function(body), phrase) for body, phrase in bodies)

    def test_processes(self):
        wrong = "dfg.operator @o outputs(»%y: f32) { %k = arith.constant 1 dfg.output %k : i64 }"
        self.assert_errors(
            [
                (process("dfg.pull »%o : i32"), "`%o` is an output"),
                (process("%v = dfg.pull %i : i32 dfg.push(%v) »%i : i32"), "`%i` is an input"),
                (process("dfg.pull »%i : f32"), "`%i` carries i32"),
                (process("arith.addi »%i, %i : i32"), "needs a value"),
                (process("dfg.loop {} »dfg.pull %i : i32"), "would never run"),
                (process("dfg.loop { »dfg.loop {} }"), "directly in the body"),
                (process("»dfg.channel() : i32"), "belongs directly in a dfg.region"),
                (process("»dfg.output"), "operator"),
                (wrong, "at net.mlir:1:69"),
                ("dfg.operator @o outputs(%y: f32) { »}", "dfg.output"),
                ("func.func @f() { »call @f() : () -> () return }", "recursive"),
            ]
        )

    def test_wiring(self):
        first, last = twice("%x", "%a#0"), twice("%a#1", "%y")
        pair = "%tx, »%rx = dfg.channel() : i32\n"
        self.assert_errors(
            [
                (region(pair + twice("%x", "%tx") + twice("%x", "%y")), "has no receiver"),
                (region("»" + channels("a") + twice("%x", "%y")), "has no sender"),
                (region(channels("a") + first + twice("%x", "»%a#0") + last), "one sender"),
                (region(channels("a") + first + last + twice("»%a#1", "%y")), "one receiver"),
                (region("").replace("%x: i32", "»%x: i32"), "never used"),
                (region(channels("a") + twice("»%a#0", "%y")), "sending end"),
                (region("dfg.channel(»0) : i32"), "capacity"),
                (region("»" + twice("%x", "%y").replace("twice", "add")), "has 2 inputs"),
                (region("»dfg.embed @top inputs(%x) outputs(%y) : (i32) -> i32"), "recursive"),
                (region("»dfg.embed @twice inputs(%x) outputs(%y) : (i32) -> i32"), "a region"),
                (top(channels("a") + "%r = »arith.addi %x, %x : i32 return %r : i32"), "stream"),
            ]
        )

    def test_growth_is_limited(self):
        lines = ["dfg.process @p {}", "dfg.region @r0 { dfg.instantiate @p : () -> () }"]
        lines += [
            f"dfg.region @r{i + 1} {{ {f'dfg.embed @r{i} : () -> () ' * 2} }}" for i in range(60)
        ]
        self.refuses("\n".join(lines), {}, "more than 10000 processes")

    def test_what_cannot_run_is_still_explained(self):
        for line, phrase in [
            ('%r = "my.op"(%a) : (i32) -> i32', "`my.op` is not supported"),
            ("%h = arith.sitofp %a : i32 to f16 %r = arith.fptosi %h : f16 to i32", "f16"),
        ]:
            network = region(twice("%x", "%y")).replace("%r = arith.addi %a, %a : i32", line)
            self.refuses(network, {"x": X}, "net.mlir:2:10:", phrase)
            self.assertIn("1 token a round", self.firth("explain", "net.mlir").stdout)

    def test_damaged_files_get_an_answer(self):
        chance = random.Random(4)
        words = re.findall(r"[\w.%@#!]+|\s+|.", DECORATED)
        for _ in range(40):
            at, damaged = chance.randrange(len(words)), words.copy()
            damaged[at : chance.choice([at, at + 1, None])] = chance.sample(words, 1)
            self.write("net.mlir", "".join(damaged).encode())
            run = self.start(FIRTH, "show", "--as", "dot", "net.mlir")
            errors = run.communicate()[1]
            self.assertIn(run.returncode, (0, 1), errors)
            self.assertRegex(errors, r"^(net\.mlir:.*\n)?\Z")


if __name__ == "__main__":
    unittest.main()
