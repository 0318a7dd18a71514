"""Loops, branches and state inside a process, and the faults that end one."""

import unittest

import numpy as np
from operations import BOTH, OperationTest, Operator
from support import INTERPRETED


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
