"""Grows a random network, a step at a time, from the streams that nothing reads yet.

Streams whose rates are tied to each other share a clock, so joins are always consistent. Tokens
stay below 256, and no sum or product leaves a float's whole numbers.
"""

import math
import random
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from .network import WIDTH, Channel, Network, Process

LONGEST_ROUND = 240


@dataclass(eq=False)
class Clock:
    """How often each of its channels moves a token, and each of its processes makes a trip."""

    rates: dict = field(default_factory=dict)

    def round(self):
        return math.lcm(*(rate.denominator for rate in self.rates.values()))


def lines(*parts):
    """A list among the parts is indented."""
    nested = (
        "    " + lines(*p).replace("\n", "\n    ") if isinstance(p, list) else p for p in parts
    )
    return "\n".join(nested)


def forever(*body):
    return lines("while True:", list(body))


def pulls(port, count):
    return [f"{port}{k} = yield '{port}'" for k in range(count)]


def memory(name, channel, length):
    return f"{name} = {'vectors' if channel.is_vector else 'scalars'}({length})"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.network, self.open, self.clocks = Network(), [], {}
        self.reserved = []  # what the next step must take
        self.is_tight = self.chance(0.4)
        self.steps = self.FIXED if self.chance(0.45) else self.FIXED + self.DYNAMIC
        self.rounds = self.random.choice([0, 1, 2, 3, 5, 9, 17, 40, 40, 150, 150, 9000])
        self.network.is_ragged = self.chance(0.15)
        self.new_input()

    # Choices

    def chance(self, probability):
        return self.random.random() < probability

    def between(self, least, most):
        return self.random.randint(least, most)

    def operand(self, names):
        return self.random.choice(names)

    def scalar(self, names):
        a, b, c = (self.operand(names) for _ in range(3))
        k = self.between(1, 9)
        forms = [f"{a} + {k}", f"{a} * {b} - {c}", f"{a} * {k} + {b}", f"look_up({a}) + {b}"]
        return f"({self.random.choice([*forms, f'{a} if {b} < {c} else {b} + {k}'])}) & 255"

    def token(self, scalars, vectors, is_vector):
        scalars = scalars + [f"{v}[{self.between(0, WIDTH - 1)}]" for v in vectors]
        if not is_vector:
            return self.scalar(scalars)
        if vectors and self.chance(0.6):
            return f"({self.operand(vectors)} * 3 + {self.operand(vectors + scalars)}) & 255"
        return f"vector({', '.join(self.scalar(scalars) for _ in range(WIDTH))})"

    def constant(self, channel):
        numbers = [str(self.between(0, 255)) for _ in range(WIDTH)]
        return f"vector({', '.join(numbers)})" if channel.is_vector else numbers[0]

    def test(self, name, channel):
        first = f"{name}[0]" if channel.is_vector else name
        return self.random.choice([f"{first} & 1 == 0", f"{first} < 200", f"{first} & 7 == 3"])

    # Wiring

    def channel(self, is_vector=None):
        is_vector = self.chance(0.2) if is_vector is None else is_vector
        sizes = [None, 1, 1, 2, 3, 5, 8] if self.is_tight else [None, None, None, 64, 1000]
        name = f"c{len(self.network.channels)}"
        self.network.channels.append(Channel(name, is_vector, self.random.choice(sizes)))
        return self.network.channels[-1]

    def like(self, channel):
        return self.channel(channel.is_vector)

    def time(self, thing, clock=None, rate=1):
        self.clocks[thing] = clock or Clock()
        self.clocks[thing].rates[thing] = Fraction(rate)

    def rate(self, thing):
        return self.clocks[thing].rates[thing]

    def offer(self, *channels):
        self.open += channels

    def take(self):
        if self.reserved:
            return self.reserved.pop()
        if not self.open or self.chance(0.08):
            self.new_input()
        return self.open.pop(self.random.randrange(len(self.open)))

    def new_input(self):
        channel = self.channel()
        channel.source = f"in_{channel.name}"
        self.time(channel)
        self.offer(channel)
        if self.chance(0.25):
            twin = self.like(channel)
            twin.source = channel.source
            self.time(twin, self.clocks[channel])
            self.offer(twin)

    def process(self, kind, body, inputs, outputs, **counts):
        """With the tokens that each port moves in a trip, it has fixed rates."""
        process = Process(f"{kind}{len(self.network.processes)}", body, inputs, outputs)
        process.has_fixed_rates = bool(counts)
        self.network.processes.append(process)
        if not counts:
            for channel in outputs.values():
                self.time(channel)
            return
        port, first = next(iter(inputs.items()))
        clock, trips = self.clocks[first], self.rate(first) / counts[port]
        self.time(process, clock, trips)
        for port, channel in inputs.items():
            if self.clocks.get(channel, clock) is not clock:
                scale = trips * counts[port] / self.rate(channel)
                for thing, rate in self.clocks[channel].rates.items():
                    self.time(thing, clock, rate * scale)
        for port, channel in outputs.items():
            self.time(channel, clock, trips * counts[port])

    def stage(self, kind, body, a, y, /, **counts):
        self.process(kind, body, {"a": a}, {"y": y}, **counts)
        self.offer(y)

    def shuffled(self, *sequences):
        """Interleaves the sequences, each in its own order."""
        turns = [iter(s) for s in sequences]
        turns = [turn for turn, s in zip(turns, sequences, strict=True) for _ in s]
        self.random.shuffle(turns)
        return [next(turn) for turn in turns]

    def compute(self, inputs, outputs, counts):
        """Any order of pulls and pushes, once a token is at hand."""
        has_state = self.chance(0.3)
        scalars, vectors, body = ["s"] if has_state else [], [], []
        takes = self.shuffled(*([(p, k) for k in range(counts[p])] for p in inputs))
        gives = self.shuffled(*([(p, k) for k in range(counts[p])] for p in outputs))
        rest = self.shuffled(takes[1:], gives) if self.chance(0.3) else takes[1:] + gives
        for port, k in [takes[0], *rest]:
            if port in inputs:
                body.append(f"{port}{k} = yield '{port}'")
                (vectors if inputs[port].is_vector else scalars).append(f"{port}{k}")
            else:
                body.append(
                    f"yield '{port}', {self.token(scalars, vectors, outputs[port].is_vector)}"
                )
        start = [f"s = {self.between(0, 9)}"] if has_state else []
        body += [f"s = {self.token(scalars, vectors, False)}"] if has_state else []
        self.process("compute", lines(*start, forever(*body)), inputs, outputs, **counts)

    def count(self):
        return self.random.choice([1, 1, 1, 1, 2, 2, 3, 4])

    # Steps with fixed rates

    def add_map(self):
        outputs = {port: self.channel() for port in "yz"[: self.between(1, 2)]}
        self.compute({"a": self.take()}, outputs, {port: self.count() for port in "ayz"})
        self.offer(*outputs.values())

    def join_counts(self, a, b):
        if self.clocks[a] is not self.clocks[b]:
            return {"a": self.count(), "b": self.count()}
        return dict(zip("ab", (self.rate(a) / self.rate(b)).as_integer_ratio(), strict=True))

    def add_join(self):
        a, b, y = self.take(), self.take(), self.channel()
        self.compute({"a": a, "b": b}, {"y": y}, self.join_counts(a, b) | {"y": self.count()})
        self.offer(y)

    def fork(self, a):
        outputs = {port: self.like(a) for port in "yz"}
        body = forever("x = yield 'a'", "yield 'y', x", "yield 'z', x")
        self.process("fork", body, {"a": a}, outputs, a=1, y=1, z=1)
        return outputs.values()

    def add_fork(self):
        self.offer(*self.fork(self.take()))

    def add_diamond(self):
        """One arm of a fork is longer than the other, which must hold the difference."""
        short, long = self.fork(self.take())
        for _ in range(self.between(1, 2)):
            self.reserved = [long]
            self.random.choice([s for s in self.steps if s in self.ARMS])(self)
            long = self.open.pop()
        self.reserved = self.random.sample([short, long], 2)
        self.add_join()

    def add_sort(self):
        a, outputs = self.take(), {port: self.channel(False) for port in "yz"}
        pair = "x[0], x[2]" if a.is_vector else "x, 100"
        body = forever("x = yield 'a'", f"u, v = order({pair})", "yield 'y', u", "yield 'z', v")
        self.process("sort", body, {"a": a}, outputs, a=1, y=1, z=1)
        self.offer(*outputs.values())

    def add_reorder(self):
        a, taken, given = self.take(), self.between(1, 6), self.between(1, 6)
        pushes = [f"yield 'y', a{self.random.randrange(taken)}" for _ in range(given)]
        self.stage(
            "reorder", forever(*pulls("a", taken), *pushes), a, self.like(a), a=taken, y=given
        )

    def add_shuffle(self):
        """Copies from two streams to two others."""
        a, b = self.fork(self.take()) if self.chance(0.3) else (self.take(), self.take())
        counts = self.join_counts(a, b) | {"y": self.count(), "z": self.count()}
        body, outputs = pulls("a", counts["a"]) + pulls("b", counts["b"]), {}
        for port, model in zip("yz", self.random.sample([a, b], 2), strict=True):
            outputs[port] = self.like(model)
            ports = [p for p, c in (("a", a), ("b", b)) if c.is_vector == model.is_vector]
            held = [f"{p}{k}" for p in ports for k in range(counts[p])]
            body += [f"yield '{port}', {self.operand(held)}" for _ in range(counts[port])]
        self.process("shuffle", forever(*body), {"a": a, "b": b}, outputs, **counts)
        self.offer(*outputs.values())

    def add_spread(self):
        """Repeats each token, beside its number among the repeats."""
        a, count = self.take(), self.between(1, 9)
        outputs = {"y": self.like(a), "z": self.channel(False)}
        loop = f"for k in range({count}):", ["yield 'y', x", "yield 'z', k"]
        body = forever("x = yield 'a'", *loop)
        self.process("spread", body, {"a": a}, outputs, a=1, y=count, z=count)
        self.offer(*outputs.values())

    def add_block(self):
        """Repeats, transposes, reverses or rotates a block that it holds in memory."""
        a, rows, columns = self.take(), self.between(1, 4), self.between(1, 4)
        size = rows * columns
        place = self.random.choice(
            [
                "j",
                "i",
                f"j * {rows} + i",
                f"{size - 1} - i * {columns} - j",
                f"(i * 3 + j) % {size}",
            ]
        )
        fill = f"for k in range({size}):", ["m[k] = yield 'a'"]
        drain = (
            f"for i in range({rows}):",
            [f"for j in range({columns}):", [f"yield 'y', m[{place}]"]],
        )
        storage = memory("m", a, size)
        inside = self.chance(0.5)
        body = forever(storage, *fill, *drain) if inside else lines(storage, forever(*fill, *drain))
        self.stage("block", body, a, self.like(a), a=size, y=size)

    def add_window(self):
        a, length = self.take(), self.between(2, 5)
        shift = (
            f"for k in range({length - 1}):",
            ["m[k] = m[k + 1]"],
            f"m[{length - 1}] = yield 'a'",
        )
        body = lines(
            memory("m", a, length), forever(*shift, f"yield 'y', (m[0] + m[{length - 1}]) & 255")
        )
        self.stage("window", body, a, self.like(a), a=1, y=1)

    def add_total(self):
        a, count = self.take(), self.between(2, 6)
        loop = f"for k in range({count}):", ["x = yield 'a'", "t = (t + x * k) & 255"]
        body = forever(f"t = {self.constant(a)}", *loop, "yield 'y', t")
        self.stage("total", body, a, self.like(a), a=count, y=1)

    def add_histogram(self):
        a = self.take()
        bin_ = "m[x[1] & 3]" if a.is_vector else "m[x & 3]"
        trip = forever("x = yield 'a'", f"{bin_} = ({bin_} + 1) & 255", f"yield 'y', {bin_}")
        self.stage("histogram", lines("m = scalars(4)", trip), a, self.channel(False), a=1, y=1)

    def delay(self, a, y, count):
        if count == 1 and self.chance(0.5):
            body = lines(f"s = {self.constant(a)}", forever("yield 'y', s", "s = yield 'a'"))
        else:
            start = [f"yield 'y', {self.constant(a)}" for _ in range(count)]
            body = lines(*start, forever("x = yield 'a'", "yield 'y', x"))
        self.process("delay", body, {"a": a}, {"y": y}, a=1, y=1)

    def add_delay(self):
        a = self.take()
        self.offer(self.like(a))
        self.delay(a, self.open[-1], self.random.choice([1, 1, 2, 5]))

    def add_feedback(self):
        a, y, count = self.take(), self.channel(), self.count()
        back = self.like(y)
        self.compute({"a": a, "b": back}, {"y": y}, {"a": self.count(), "b": count, "y": count})
        onward, returning = self.fork(y)
        self.delay(returning, back, count + self.random.choice([-1, 0, 0, 0, 0, 0, 0, 1, 1, 3]))
        self.offer(onward)

    def add_counter(self):
        a, b, y = self.take(), self.channel(False), self.channel()
        b.is_endless = True
        body = lines("s = 1", forever("yield 'y', s", f"s = {self.scalar(['s'])}"))
        self.process("counter", body, {}, {"y": b})
        self.compute({"a": a, "b": b}, {"y": y}, {port: self.count() for port in "aby"})
        self.offer(y)

    def add_sink(self):
        if len(self.open) > 2:
            self.process("sink", forever("x = yield 'a'"), {"a": self.take()}, {}, a=1)

    def add_header(self):
        """It pulls before its loop."""
        a, count = self.take(), self.between(1, 3)
        trip = forever("x = yield 'a'", "yield 'y', (x + a0) & 255")
        self.stage("header", lines(*pulls("a", count), trip), a, self.like(a), a=1, y=1)

    # Steps whose rates depend on data, or that end by themselves

    def add_filter(self):
        a = self.take()
        body = forever("x = yield 'a'", f"if {self.test('x', a)}:", ["yield 'y', x"])
        self.stage("filter", body, a, self.like(a))

    def add_changes(self):
        a = self.take()
        level = f"v = {'x[1]' if a.is_vector else 'x'} & 3"
        trip = forever("x = yield 'a'", level, "if v != s:", ["yield 'y', x", "s = v"])
        self.stage("changes", lines("s = 0", trip), a, self.like(a))

    def add_repeater(self):
        a = self.take()
        loop = (
            f"for k in range({'x[2]' if a.is_vector else 'x'} & 3):",
            ["yield 'y', (x + k) & 255"],
        )
        self.stage("repeater", forever("x = yield 'a'", *loop), a, self.like(a))

    def add_packets(self):
        a = self.take()
        loop = f"while {self.test('x', a)}:", ["x = yield 'a'", "t = (t + x) & 255"]
        self.stage(
            "packets", forever("x = yield 'a'", "t = x", *loop, "yield 'y', t"), a, self.like(a)
        )

    def add_take(self):
        a = self.take()
        copy = ["x = yield 'a'", "yield 'y', x"]
        counted = lines(f"for k in range({self.between(1, 30)}):", copy)
        body = self.random.choice(
            [lines(*copy), counted, lines(*copy, f"while {self.test('x', a)}:", copy)]
        )
        self.stage("take", body, a, self.like(a))

    def add_series(self):
        y = self.channel(False)
        body = lines(f"for k in range({self.between(1, 50)}):", ["yield 'y', (k * 7) & 255"])
        self.process("series", body, {}, {"y": y})
        self.offer(y)

    def switch(self, a, test):
        y, z = self.like(a), self.like(a)
        body = forever("x = yield 'a'", f"if {test}:", ["yield 'y', x"], "else:", ["yield 'z', x"])
        self.process("switch", body, {"a": a}, {"y": y, "z": z})
        return y, z

    def add_switch(self):
        a = self.take()
        self.offer(*self.switch(a, self.test("x", a)))

    def add_conditional(self):
        """A switch and a select on the same test, with work in one of the arms between them."""
        data, control = self.fork(self.take())
        test = self.test("x", data)
        taken, other = self.switch(data, test)
        worked, y = self.like(data), self.like(data)
        self.compute({"a": taken}, {"y": worked}, {"a": 1, "y": 1})
        choose = f"if {test}:", ["x = yield 'b'"], "else:", ["x = yield 'c'"]
        body = forever("x = yield 'a'", *choose, "yield 'y', x")
        self.process("select", body, {"a": control, "b": worked, "c": other}, {"y": y})
        self.offer(y)

    def add_retry(self):
        """A cycle that only some tokens go round."""
        a, y = self.take(), self.channel(False)
        out, back = self.like(a), self.like(a)
        again = f"if {self.test('x', a)}:", ["yield 'z', x", "x = yield 'b'"]
        body = forever("x = yield 'a'", *again, f"yield 'y', {'x[1]' if a.is_vector else 'x'}")
        self.process("retry", body, {"a": a, "b": back}, {"y": y, "z": out})
        self.compute({"a": out}, {"y": back}, {"a": 1, "y": 1})
        self.offer(y)

    ARMS = add_map, add_reorder, add_block, add_total, add_delay, add_filter, add_repeater
    FIXED = (
        *(add_map, add_join, add_fork, add_diamond) * 2,
        *(add_sort, add_reorder, add_block, add_window, add_total, add_histogram),
        *(add_shuffle, add_spread, add_shuffle, add_spread),
        *(add_reorder, add_block, add_delay, add_feedback, add_counter, add_sink),
    )
    DYNAMIC = (
        *(add_header, add_filter, add_changes, add_repeater, add_packets, add_take),
        *(add_series, add_switch, add_conditional, add_retry, add_filter, add_join),
    )

    def tokens(self, channel):
        """Whole rounds, unless the network is to be ragged."""
        length = min(int(self.rate(channel) * self.clocks[channel].round()), 10 * LONGEST_ROUND)
        count = length * min(self.rounds, 1 + max(self.rounds, 3 * LONGEST_ROUND) // length)
        count += self.between(0, 2) * self.network.is_ragged
        shape = (count, WIDTH) if channel.is_vector else count
        return np.random.default_rng(self.between(0, 999)).integers(0, 256, shape)

    def finish(self):
        for channel in self.open:
            if channel.source:
                source, channel = channel, self.like(channel)
                self.compute({"a": source}, {"y": channel}, {"a": 1, "y": 1})
            self.network.results.append(channel)
        self.network.inputs = {c.source: self.tokens(c) for c in self.network.channels if c.source}
        return self.network


def generate(seed, steps):
    """With fewer steps, a seed gives the beginning of the same network."""
    generator = Generator(seed)
    for _ in range(steps):
        generator.random.choice(generator.steps)(generator)
    return generator.finish()
