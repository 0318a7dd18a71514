"""Networks of about n channels, all of f32."""

from collections.abc import Callable, Sequence

SCALE = """
dfg.operator @{name} inputs(%x: f32) outputs(%y: f32) {{
  %factor = arith.constant {factor} : f32
  %product = arith.mulf %x, %factor : f32
  %sum = arith.addf %product, %factor : f32
  dfg.output %sum : f32
}}
"""
SMOOTH = """
dfg.operator @{name} inputs(%x: f32) outputs(%y: f32) iter_args(%last: f32) initialize {{
  %zero = arith.constant 0.0 : f32
  dfg.yield %zero : f32
}} {{
  %factor = arith.constant {factor} : f32
  %product = arith.mulf %last, %factor : f32
  %sum = arith.addf %product, %x : f32
  dfg.output %sum : f32
  dfg.yield %sum : f32
}}
"""
SIEVE = """
dfg.process @{name} inputs(%x: f32) outputs(%y: f32) {{
  %limit = arith.constant {factor} : f32
  dfg.loop inputs(%x: f32) outputs(%y: f32) {{
    %token = dfg.pull %x : f32
    %passes = arith.cmpf olt, %token, %limit : f32
    scf.if %passes {{
      dfg.push(%token) %y : f32
    }}
  }}
}}
"""
DELAY = """
dfg.process @{name} inputs(%x: f32) outputs(%y: f32) {{
  %first = arith.constant {factor} : f32
  dfg.push(%first) %y : f32
  dfg.loop inputs(%x: f32) outputs(%y: f32) {{
    %token = dfg.pull %x : f32
    dfg.push(%token) %y : f32
  }}
}}
"""
PAIRS = """
dfg.process @{name} inputs(%x: f32) outputs(%y: f32) {{
  dfg.loop inputs(%x: f32) outputs(%y: f32) {{
    %a = dfg.pull %x : f32
    %b = dfg.pull %x : f32
    %sum = arith.addf %a, %b : f32
    dfg.push(%sum) %y : f32
    dfg.push(%a) %y : f32
  }}
}}
"""
JUNCTIONS = """
dfg.operator @fork inputs(%x: f32) outputs(%y: f32, %z: f32) {
  %square = arith.mulf %x, %x : f32
  dfg.output %x, %square : f32, f32
}
dfg.operator @add inputs(%x: f32, %y: f32) outputs(%z: f32) {
  %sum = arith.addf %x, %y : f32
  dfg.output %sum : f32
}
"""


def typed(names: Sequence[str]) -> str:
    return ", ".join(f"%{name}: f32" for name in names)


class Network:
    def __init__(self) -> None:
        self.definitions = [JUNCTIONS]
        self.lines: list[str] = []
        self.inputs: list[str] = []

    def define(self, template: str) -> str:
        name = f"p{len(self.definitions)}"
        self.definitions.append(template.format(name=name, factor=1 / len(self.definitions) + 0.5))
        return name

    def channel(self) -> str:
        name = f"%c{len(self.lines)}"
        self.lines.append(f"{name}_tx, {name}_rx = dfg.channel(8) : f32")
        return name

    def input(self) -> str:
        self.inputs.append(f"x{len(self.inputs) or ''}")
        channel = self.channel()
        self.lines.append(f"dfg.connect.input %{self.inputs[-1]}, {channel}_tx : f32")
        return channel

    def add(self, process: str, *inputs: str, count: int = 1) -> list[str]:
        outputs = [self.channel() for _ in range(count)]
        taken, given = ", ".join(f"{c}_rx" for c in inputs), ", ".join(f"{c}_tx" for c in outputs)
        types = " -> ".join(f"({', '.join(['f32'] * len(ends))})" for ends in (inputs, outputs))
        self.lines.append(f"dfg.instantiate @{process} inputs({taken}) outputs({given}) : {types}")
        return outputs

    def text(self, *results: str) -> bytes:
        names = [f"y{i}" for i in range(len(results))]
        ends = [f"dfg.connect.output %y{i}, {c}_rx : f32" for i, c in enumerate(results)]
        head = f"dfg.region @top inputs({typed(self.inputs)}) outputs({typed(names)}) {{"
        return "\n".join([*self.definitions, head, *self.lines, *ends, "}\n"]).encode()


def pipeline(*templates: str, are_distinct: bool = False) -> Callable[[int], bytes]:
    def make(n: int) -> bytes:
        net = Network()
        kinds = [net.define(t) for t in templates * (n // len(templates) if are_distinct else 1)]
        channel = net.input()
        for i in range(n):
            (channel,) = net.add(kinds[i % len(kinds)], channel)
        return net.text(channel)

    return make


def diamonds(n: int) -> bytes:
    """The short side of each needs room for more than one token."""
    net = Network()
    pairs, channel = net.define(PAIRS), net.input()
    for _ in range(n // 4):
        left, right = net.add("fork", channel, count=2)
        (channel,) = net.add("add", left, *net.add(pairs, right))
    return net.text(channel)


def tree(n: int) -> bytes:
    net = Network()
    ends = [net.input()]
    for at in range(n // 3):
        ends += net.add("fork", ends[at], count=2)
    for at in range(n // 3, 3 * (n // 3), 2):
        ends += net.add("add", ends[at], ends[at + 1])
    return net.text(ends[-1])


def lanes(template: str) -> Callable[[int], bytes]:
    """Each has an input and a result of its own."""

    def make(n: int) -> bytes:
        net = Network()
        process = net.define(template)
        return net.text(*(net.add(process, net.input())[0] for _ in range(n // 2)))

    return make


def ports(template: str) -> Callable[[int], bytes]:
    """One process deals tokens to all the others, and one adds up what they give."""

    def make(n: int) -> bytes:
        net, count = Network(), n // 2
        names = [f"p{i}" for i in range(count)]
        deals = "".join(f"%t{p} = dfg.pull %x : f32\ndfg.push(%t{p}) %{p} : f32\n" for p in names)
        adds = "".join(f"%s{i + 1} = arith.addf %s{i}, %p{i} : f32\n" for i in range(count))
        net.definitions += [
            f"dfg.process @deal inputs(%x: f32) outputs({typed(names)}) {{\n"
            f"dfg.loop inputs(%x: f32) {{\n{deals}}}\n}}",
            f"dfg.operator @total inputs({typed(names)}) outputs(%y: f32) {{\n"
            f"%s0 = arith.constant 0.0 : f32\n{adds}dfg.output %s{count} : f32\n}}",
        ]
        worker, dealt = net.define(template), net.add("deal", net.input(), count=count)
        return net.text(*net.add("total", *(net.add(worker, c)[0] for c in dealt)))

    return make
