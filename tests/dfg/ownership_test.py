"""Random programs on arrays, whose storage is shared or copied, against a model."""

import unittest

import numpy as np
from operations import BOTH, OperationTest
from support import INTERPRETED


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


if __name__ == "__main__":
    unittest.main()
