"""Prints a network as MLIR, in either spelling, and the C functions that it calls."""

import random

import numpy as np

from .bodies import Body, Value, declared, names, typed, types
from .network import TABLE, WIDTH

SCALARS = {
    "i32": (np.int32, "int32_t"),
    "i64": (np.int64, "int64_t"),
    "index": (np.int64, "int64_t"),
    "f32": (np.float32, "float"),
}

C_FUNCTIONS = """\
#include <stdint.h>
typedef {0} number;
static const number table[8] = {{{1}}};
number look_up(number x) {{
    if (x > 9) return table[(int)x % 8] + x;
    return table[(int)x & 7];
}}
void order(number a, number b, number *least, number *most) {{
    *least = a < b ? a : b;
    *most = a + b - *least;
}}
"""


def channels_of(process):
    return [*process.inputs.values(), *process.outputs.values()]


class Sources:
    """The seed chooses the type of the numbers, the spelling, and the order of the instances."""

    def __init__(self, network, seed):
        choices = random.Random(seed)
        self.network = network
        self.scalar = choices.choice(list(SCALARS))
        self.dtype, c_type = SCALARS[self.scalar]
        self.c = C_FUNCTIONS.format(c_type, ", ".join(map(str, TABLE)))
        self.is_newer = choices.random() < 0.6
        self.instances = choices.sample(network.processes, len(network.processes))
        chosen = [p for p in self.instances if self.is_newer and choices.random() < 0.3]
        self.embedded = [p for p in chosen if all((c.capacity or 3) > 2 for c in channels_of(p))]
        self.results = [f"out{k}" for k in range(len(network.results))]

    def value(self, name, channel):
        return Value(
            f"%{name}", f"vector<{WIDTH}x{self.scalar}>" if channel.is_vector else self.scalar
        )

    def sending(self, channel):
        return self.value(f"{channel.name}_tx", channel)

    def receiving(self, channel):
        return self.value(f"{channel.name}_rx", channel)

    def channel(self, channel, capacity):
        ends = self.sending(channel), self.receiving(channel)
        return f"{names(ends)} = dfg.channel({capacity or ''}) : {ends[0].type}"

    def use(self, verb, name, process):
        inputs = [self.receiving(channel) for channel in process.inputs.values()]
        outputs = [self.sending(channel) for channel in process.outputs.values()]
        ends = f"inputs({names(inputs)}) outputs({names(outputs)})"
        return f"dfg.{verb} @{name} {ends} : ({types(inputs)}) -> ({types(outputs)})"

    def region(self, name, inputs, outputs, lines):
        """Inputs and outputs are pairs of a port and its channel."""
        sides = {"inputs": inputs, "outputs": outputs}
        heading = (declared(k, dict.fromkeys(self.value(*p) for p in v)) for k, v in sides.items())
        lines = [f"dfg.region @{name} {' '.join(heading)} {{", *lines]
        lines += [f"dfg.connect.input %{p}, {typed([self.sending(c)])}" for p, c in inputs]
        lines += [f"dfg.connect.output %{p}, {typed([self.receiving(c)])}" for p, c in outputs]
        return "\n".join([*lines, "}", ""])

    def wrapper(self, process):
        """A region around one process. It holds one place of each of its channels."""
        lines = [self.channel(channel, 1) for channel in channels_of(process)]
        lines.append(self.use("instantiate", process.name, process))
        return self.region(
            f"{process.name}_region", process.inputs.items(), process.outputs.items(), lines
        )

    def function(self, inputs, outputs, lines):
        arguments = dict.fromkeys(self.value(*pair) for pair in inputs)
        results = [self.value(*pair) for pair in outputs]
        lines = [f"func.func {declared('@top', arguments)} -> ({types(results)}) {{", *lines]
        lines += [f"dfg.push(%{name}) {typed([self.sending(c)])}" for name, c in inputs]
        lines += [f"%{name} = dfg.pull {typed([self.receiving(c)])}" for name, c in outputs]
        return "\n".join([*lines, f"return {typed(results)}", "}", ""])

    def top(self):
        inside = [channel for process in self.embedded for channel in channels_of(process)]
        channels = self.network.channels
        lines = [self.channel(c, c.capacity and c.capacity - inside.count(c)) for c in channels]
        for process in self.instances:
            verb, suffix = ("embed", "_region") if process in self.embedded else ("instantiate", "")
            lines.append(self.use(verb, process.name + suffix, process))
        inputs = [(c.source, c) for c in self.network.channels if c.source]
        outputs = list(zip(self.results, self.network.results, strict=True))
        if self.is_newer:
            return self.region("top", inputs, outputs, lines)
        return self.function(inputs, outputs, lines)

    def mlir(self):
        one, two = self.scalar, f"{self.scalar}, {self.scalar}"
        parts = [f"func.func private @look_up({one}) -> {one}"]
        parts.append(f"func.func private @order({two}) -> ({two})")
        parts += [Body(p, self.scalar, self.is_newer).text() for p in self.network.processes]
        return "\n".join([*parts, *map(self.wrapper, self.embedded), self.top()])
