"""Random loop nests, of the kinds that numeric programs have."""

from dataclasses import replace

from expressions import Expressions, Scope
from program import MAY_OVERFLOW, REALS, SIZES, Array, Axis, Code, block, plus, real, statement


def generate(seed):
    return Nests(seed).function()


def nested(loops, body):
    for loop in reversed(loops):
        body = [loop.around(body)]
    return body


class Nests(Expressions):
    """Each kind of nest or statement gives a list of statements."""

    def function(self):
        self.returned = "0"
        kinds = [self.map] * 7 + [self.total] * 2 + [self.product] * 3 + [self.stencil] * 2
        kinds += [self.in_place_product, self.column_solver, self.window]
        body = []
        is_layered = self.chance(0.08)
        for _ in range(1 if is_layered else self.pick(1, 1, 1, 2, 2, 3)):
            body += self.layers() if is_layered else self.pick(*kinds)()
            self.settled = list(self.case.arrays)
        self.case.body = Code((*self.declarations, *body, f"return {self.returned};\n"))
        return self.case

    def sizes(self, count):
        if self.chance(0.3):
            return [self.pick("n", "n", "m") for _ in range(count)]
        return self.random.sample(SIZES, count) if self.chance(0.3) else SIZES[:count]

    def output(self, type_, axes, **traits):
        return self.array(type_, axes, is_written=True, **traits)

    def target(self, scope):
        """(element, type): mostly a different element for each trip."""
        loops = list(scope.loops)
        if self.is_odd():
            loops = self.random.sample(loops, self.random.randint(1, len(loops)))
        sizes = [(loop.size,) for loop in loops]
        old = [a for a in self.case.arrays if a.is_written and [x.sizes for x in a.axes] == sizes]
        if old and self.chance(0.4):
            array = self.pick(*old)
            self.settled = [other for other in self.settled if other is not array]
        else:
            array = self.output(self.element_type(), [self.axis(loop) for loop in loops])
        pairs = zip(array.axes, loops, strict=True)
        return array.at(*(self.subscript(x, loop, False) for x, loop in pairs)), array.type

    def scalar(self, scope, type_=None):
        """(declaration, name, type)"""
        name, type_ = self.name("s"), type_ or self.element_type()
        first = self.value(scope, type_, 1) if scope.loops and self.chance(0.5) else self.pick(0, 1)
        return statement(f"{type_} {name} = ", first), name, type_

    def keep(self, name, type_):
        if self.returned == "0" and self.chance(0.5):
            self.returned = name
            return []
        return [statement(self.output(type_, [Axis((), 1)]).at("0"), f" = {name}")]

    # Statements

    def store(self, scope):
        target, type_ = self.target(scope)
        if self.chance(0.2):
            scope = scope.knowing(target, type_)
        operator = self.pick(" = ", " = ", " = ", " += ", " -= ")
        return [statement(target, operator, self.value(scope, type_))]

    def store_of(self, scope, name, type_):
        """A store that is sure to use the scalar."""
        target, target_type = self.target(scope)
        if target_type not in REALS:
            return [statement(target, " = ", self.integer_of(name, type_, False))]
        operand = self.real(scope.knowing(name, type_), target_type, 1)
        return [statement(target, " = ", real(name, self.pick(" + ", " * "), operand))]

    def accumulate(self, scope, name, type_):
        value = self.value(scope, type_, self.pick(0, 1, 1, 2))
        forms = [(f"{name} += ", value)] * 4 + [
            (f"{name} -= ", value),
            (f"{name} = ", value, f" + {name}"),
            (f"{name} = {self.pick('MIN', 'MAX')}({name}, ", value, ")"),
            ("if (", value, f" > {name}) {name} = ", value),
        ]
        if type_ in REALS:
            f = self.suffix(type_)
            forms.append((f"{name} = {self.pick('fmin', 'fmax')}{f}({name}, ", value, ")"))
            forms.append((f"{name} *= 1 + ", value, " / 1024"))
        else:
            forms.append((name, self.pick(" ^= ", " |= ", " &= "), value))
        if type_ not in MAY_OVERFLOW and self.chance(0.08):
            forms = [(f"{name} *= ", self.condition(scope), " ? -1 : 1")]
        update = statement(*self.pick(*forms))
        return [block(["if (", self.condition(scope), ")"], [update]) if self.is_odd() else update]

    def leave(self, scope):
        if not (self.is_odd() and self.chance(0.5)):
            return []
        exit_ = self.pick("continue", "continue", "break")
        return [statement("if (", self.condition(scope), f") {exit_}")]

    def branch(self, scope):
        then = block(["if (", self.condition(scope), ")"], self.statements(scope, 1))
        if self.chance(0.5):
            return [then]
        return [Code((*then.parts[:-1], "} else {\n", *self.store(scope), "}\n"), "statement")]

    def temporary(self, scope):
        declaration, name, type_ = self.scalar(scope)
        if self.chance(0.3):
            self.declarations.append(statement(f"{type_} {name} = 0"))
            declaration = statement(f"{name} = ", self.value(scope, type_))
        rest = self.statements(scope.knowing(name, type_), self.pick(0, 1))
        return [declaration, *rest, *self.store_of(scope, name, type_)]

    def inner_reduction(self, scope):
        declaration, name, type_ = self.scalar(scope)
        loop = self.loop(scope, self.pick(*SIZES))
        inner = scope.inside(loop)
        body = [declaration, loop.around(self.leave(inner) + self.accumulate(inner, name, type_))]
        if self.chance(0.6):
            return body + self.store_of(scope, name, type_)
        again = self.loop(scope, loop.size)
        return [*body, again.around(self.store_of(scope.inside(again), name, type_))]

    def inner_loop(self, scope):
        loop = self.loop(scope, self.pick(*SIZES))
        return [loop.around(self.body(scope.inside(loop)))]

    def recurrence(self, scope):
        declaration, name, type_ = self.scalar(scope, self.real_type())
        loop = self.loop(scope, self.pick(*SIZES))
        inner = scope.inside(loop)
        old = self.pick(f"{name} + ", f"0.5f * {name} + ", f"-{name} + ", "")
        body = [statement(f"{name} = {old}", self.value(inner, type_, 1))]
        body.insert(self.pick(0, 1), *self.store_of(inner, name, type_))
        return [declaration, loop.around(body)]

    def iteration(self, scope):
        declaration, name, type_ = self.scalar(scope, self.real_type())
        count = self.name("count")
        self.case.has_jumps = self.case.has_computed_jumps = True
        self.case.nests.append([6, *(loop.size for loop in scope.loops)])
        step = self.value(scope.knowing(name, type_), type_, 1)
        body = [statement(f"{name} = {name} * {self.pick(2, name)} + ", step), f"{count}++;\n"]
        test = f"{count} < 6 && {name} < 20"
        loop = self.pick(
            block([f"while ({test})"], body),
            block([f"while ({count} < 6)"], [*body, statement(f"if ({name} > 20) break")]),
            Code(("do {\n", *body, f"}} while ({test});\n"), "statement"),
        )
        kept = self.pick((name, type_), (count, "int"))
        return [declaration, statement(f"int {count} = 0"), loop, *self.store_of(scope, *kept)]

    def scatter(self, scope):
        type_ = self.element_type()
        target = self.indirect(scope, type_, is_written=True)
        return [statement(target, self.pick(" = ", " += "), self.value(scope, type_, 1))]

    def local_array(self, scope):
        """Filled whole, in a loop that shrinking keeps, and then read."""
        size, type_ = self.pick(*SIZES), self.real_type()
        axis = self.pick(Axis((size,), 1), Axis((), self.pick(3, 4, 9)))
        local = Array(self.name("local"), type_, (axis,), False, is_written=True)
        end = size if axis.sizes else str(axis.pad)
        fill = replace(self.loop(scope, size), counter="e", type="int")
        fill = replace(fill, head=f"for (int e = 0; e < {end}; e++)")
        value = self.value(scope.inside(fill) if axis.sizes else scope, type_)
        self.case.nests.append([axis.pad, *(loop.size for loop in scope.loops)])
        filled = Code((f"{fill.head} {local.at('e')} = e + ", value, ";\n"))
        use = self.loop(scope, size)
        index = self.subscript(Axis((size,)), use) if axis.sizes else f"{use.counter} % {end}"
        uses = use.around(self.store_of(scope.inside(use), local.at(index), type_))
        return [Code((f"{type_} {local.name}[{axis}];\n", filled, uses), "statement")]

    def statements(self, scope, count):
        kinds = [self.store] * 10 + [self.branch, self.temporary] * 2
        kinds += [self.iteration, self.scatter] * self.is_odd() * 2
        if len(scope.loops) < 3:
            kinds += [self.inner_reduction] * 4 + [self.inner_loop] * 2
            kinds += [self.recurrence, self.local_array]
        return [code for _ in range(count) for code in self.pick(*kinds)(scope)]

    def body(self, scope):
        return self.leave(scope) + self.statements(scope, self.pick(1, 1, 1, 2, 2, 3))

    # Nests

    def map(self):
        loops = self.nest(Scope(), self.sizes(self.pick(1, 1, 2, 2, 2, 3)), self.pick(0, 0, 0, 1))
        return nested(loops, self.body(Scope(tuple(loops))))

    def total(self):
        loops = self.nest(Scope(), self.sizes(self.pick(1, 1, 2, 2, 3)))
        scope = Scope(tuple(loops))
        before, body, after = [], self.leave(scope), []
        for _ in range(self.pick(1, 1, 2)):
            declaration, name, type_ = self.scalar(Scope())
            before.append(declaration)
            body += self.accumulate(scope, name, type_)
            after += self.keep(name, type_)
        return before + nested(loops, body + self.statements(scope, self.pick(0, 0, 1))) + after

    def operand(self, type_, *loops):
        loops = self.random.sample(loops, len(loops)) if self.chance(0.35) else loops
        axes = [Axis((loop.size,), self.pick(0, 0, 0, 1)) for loop in loops]
        old = [a for a in self.settled if list(a.axes) == axes and a.type == type_ in REALS]
        array = self.pick(*old) if old and self.chance(0.5) else self.array(type_, axes)
        if not array.is_written:
            self.settled.append(array)
        return array.at(*(loop.counter for loop in loops))

    def product_term(self, type_, left, right):
        type_ = type_ if type_ in (*REALS, *MAY_OVERFLOW) else "signed char"
        other = self.pick(*REALS) if type_ in REALS and self.chance(self.mixing) else type_
        a, b = self.operand(type_, *left), self.operand(other, *right)
        if type_ in REALS and self.chance(0.15):
            return self.pick(f"({a} - {b}) * ({a} - {b})", f"fabs({a} - {b})", f"{a} * {b} + 1")
        return self.pick(f"{a} * {b}", f"{a} * {b}", f"2 * {a} * {b}", f"{b} * ({a} * 3)")

    def product(self):
        """Matrix by matrix, or by vector, in any loop order."""
        type_, is_scalar = self.main_type, self.chance(0.4)
        batch = self.nest(Scope(), ["steps"] * self.chance(0.1))
        loops = self.nest(Scope(tuple(batch)), self.sizes(self.pick(2, 3, 3, 3)))
        k, i, *j = [loops[-1], *loops[:-1]] if is_scalar else self.random.sample(loops, len(loops))
        kept = [*batch, i, *j]
        result = self.output(type_, [Axis((loop.size,), self.pick(0, 0, 2)) for loop in kept])
        target = result.at(*(loop.counter for loop in kept))
        term = self.product_term(type_, [*batch, i, k], [k, *j])
        operator = self.pick(" += ", " += ", " -= ")
        if not is_scalar:
            start = self.pick(" = 0", " *= 2" if type_ in REALS else " = 1")
            before = []
            if self.chance(0.5):
                again = self.nest(Scope(), [loop.size for loop in kept])
                before = nested(again, [statement(result.at(*(x.counter for x in again)), start)])
            return before + nested(batch + loops, [statement(target, operator, term)])
        scope = Scope(tuple(kept))
        declaration, name, _ = self.scalar(scope, type_)
        value = name
        if type_ in REALS:
            bias = self.real(scope, type_, 1)
            value = self.pick(name, real(f"2 * {name} + ", bias), f"MAX({name}, 0) + {target}")
        body = [declaration, k.around([statement(name, operator, term)])]
        return nested(kept, [*body, statement(target, " = ", value)])

    def layer(self, source, sizes, is_last):
        """One nest that fills an array of these sizes from the last one's, which may be None."""
        type_, loops = self.real_type(), self.nest(Scope(), sizes)
        counters = [loop.counter for loop in loops]
        axes = tuple(Axis((size,)) for size in sizes)
        result = self.output(type_, axes) if is_last else Array(self.name("t"), type_, axes, False)
        before = [] if is_last else [statement(f"{type_} {result.at(*axes)}")]
        scope = Scope(tuple(loops))
        if source and source.axes == axes and self.chance(0.6):
            scope = scope.knowing(source.at(*counters), type_)
            value = real(source.at(*counters), " + ", self.real(scope, type_, 1))
            return result, before + nested(loops, [statement(result.at(*counters), " = ", value)])
        k = self.loop(scope, source.axes[-1].sizes[0] if source else self.pick(*SIZES))
        rows = [*loops[:-1], k]
        a = source.at(*(loop.counter for loop in rows)) if source else self.operand(type_, *rows)
        b = self.operand(type_, *loops[: self.pick(0, len(loops) - 2)], k, loops[-1])
        declaration, name, _ = self.scalar(scope, type_)
        value = self.pick(name, f"MAX({name}, 0)")
        body = [declaration, k.around([statement(name, f" += {a} * {b}")])]
        return result, before + nested(
            loops, [*body, statement(result.at(*counters), " = ", value)]
        )

    def layers(self):
        """A small network over local arrays."""
        self.case.least_size, self.oddity = 1, 0  # an odd loop would leave elements unset
        rows = self.pick(["n"], ["steps", "n"])
        count, source, body = self.pick(1, 2, 3), None, []
        for number in range(count):
            source, steps = self.layer(source, [*rows, self.pick("m", "p")], number == count - 1)
            body += steps
        return body

    def in_place_product(self):
        """Factorisations, triangular solves and triangular products."""
        type_, top = self.real_type(), Scope()
        square = self.output(type_, [Axis(("n",), self.pick(0, 1))] * 2, is_damped=True)
        a, kind = square.at, self.pick("right", "left", "solve", "solve")

        def pivot(k):
            return f"1 + fabs({a(k, k)})" if self.has_rounding else "-1"

        outer = self.loop(top, "n", is_down=kind == "solve" and self.chance(0.4))
        o, scope = outer.counter, top.inside(outer)
        after = {"first": f"{outer.signed} + 1"}
        if kind == "right":
            rows = self.loop(scope, "n", **after)
            columns = self.loop(scope.inside(rows), "n", **after)
            i, j = rows.counter, columns.counter
            update = columns.around([statement(f"{a(i, j)} -= {a(i, o)} * {a(o, j)}")])
            return nested([outer, rows], [statement(f"{a(i, o)} /= {pivot(o)}"), update])
        if kind == "left":
            columns = self.loop(scope, "n", end=self.pick(outer.signed, "n"))
            end = f"MIN({outer.signed}, {columns.signed})"
            inner = self.loop(scope.inside(columns), "n", end=end)
            j, k = columns.counter, inner.counter
            update = statement(f"{a(o, j)} -= {a(o, k)} * {self.pick(a(k, j), a(j, k))}")
            body = [inner.around([update]), statement(f"{a(o, j)} /= {pivot(j)}")]
            return nested([outer, columns], body)
        square.is_written = False
        b = self.output(type_, [Axis(("n",)), Axis(("m",))]).at
        inner = self.loop(scope, "n", **self.pick(after, {"end": outer.signed}))
        columns = self.loop(scope.inside(inner), "m", end="m")
        j, k = columns.counter, inner.counter
        update = statement(f"{b(o, j)} -= {self.pick(a(o, k), a(k, o))} * {b(k, j)}")
        scale = statement(f"{b(o, j)} /= {pivot(o)}")
        if self.chance(0.5):
            return nested([outer, inner, columns], [update])
        order = self.pick([outer, columns], [columns, outer])
        return nested(order, [inner.around([update]), scale])

    def window(self):
        """A convolution, whose window is `steps` wide."""
        type_, rank, stride = self.real_type(), self.pick(1, 2), self.pick(1, 1, 2)
        loops = self.nest(Scope(), [*self.sizes(rank), *["steps"] * rank])
        places, taps = loops[:rank], loops[rank:]
        image = self.array(type_, [Axis((loop.size, "steps"), 1, stride) for loop in places])
        scale = f"{stride} * " if stride > 1 else ""
        pairs = zip(places, taps, strict=True)
        pixel = image.at(*(f"{scale}{x.counter} + {tap.counter}" for x, tap in pairs))
        result = self.output(type_, [Axis((loop.size,)) for loop in places])
        target = result.at(*(loop.counter for loop in places))
        return nested(loops, [statement(f"{target} += {pixel} * {self.operand(type_, *taps)}")])

    def column_solver(self):
        """A sweep along one axis, and perhaps back, for each place on the other."""
        type_, (along, across) = self.real_type(), self.sizes(2)
        order = self.pick(1, -1)
        grid = self.output(type_, [Axis((along,)), Axis((across,))][::order])
        column = self.loop(Scope(), across)
        is_column_outside, sweeps = self.chance(0.7), []
        for back in range(self.pick(1, 2)):
            outside = Scope((column,) * is_column_outside)
            row = self.loop(outside, along, 1 - back, back, is_down=bool(back))
            here = grid.at(*[row.counter, column.counter][::order])
            last = grid.at(*[plus(row.counter, 2 * back - 1), column.counter][::order])
            term = self.real(Scope((column, row)).knowing(here, type_), type_, 2)
            update = [statement(f"{here} = ", term, self.pick(" + ", " - 0.5f * "), last)]
            sweeps += nested([row] if is_column_outside else [row, column], update)
        return nested([column] * is_column_outside, sweeps)

    def sweep(self, time, margin, source, destination):
        outer = Scope((time,))
        loops = self.nest(outer, [axis.sizes[0] for axis in source.axes], margin)
        total = None
        for _ in range(self.pick(2, 3, 4, 5)):
            steps = [self.pick(0, self.random.randint(-margin, margin)) for _ in loops]
            point = source.at(*(plus(x.counter, d) for x, d in zip(loops, steps, strict=True)))
            total = real(total, self.pick(" + ", " + ", " - "), point) if total else real(point)
        value = real(self.pick("0.25f", "0.5f"), " * (", total, ")")
        if self.chance(0.3):
            value = real(value, " + ", self.real(Scope(tuple(loops)), source.type, 1))
        return nested(loops, [statement(destination.at(*(x.counter for x in loops)), " = ", value)])

    def stencil(self):
        """A time loop: in place, back and forth, or with its pointers swapped."""
        axes = [Axis((size,)) for size in self.sizes(self.pick(1, 2, 2, 2, 3))]
        time, margin = self.loop(Scope(), "steps"), self.pick(1, 1, 2)
        u = self.output(self.real_type(), axes)
        if self.chance(0.3):
            return nested([time], self.sweep(time, margin, u, u))
        v = self.output(u.type, axes)
        v.is_flat = u.is_flat or v.is_flat
        u.is_flat = v.is_flat
        if self.chance(0.4):
            return nested([time], self.sweep(time, margin, u, v) + self.sweep(time, margin, v, u))
        self.case.is_restrict, before = False, []
        if self.chance(0.5):
            copies = replace(u, name=self.name("now")), replace(v, name=self.name("next"))
            pairs = zip(copies, (u, v), strict=True)
            before = [statement(f"{x.pointer(x.name)} = {y.name}") for x, y in pairs]
            u, v = copies
        swap = statement(f"{u.pointer('old')} = {u.name};\n{u.name} = {v.name};\n{v.name} = old")
        return before + nested([time], [*self.sweep(time, margin, u, v), swap])
