"""A network, and a simulator that is the oracle for what it gives.

A process is the body of a Python generator. `x = yield "a"` pulls from port a, `yield "y", x`
pushes to port y, and `while True:` is its dfg.loop. A vector is a NumPy array.
"""

import textwrap
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

WIDTH = 3
TURN = 100  # the most steps of one process in a row
TABLE = [3, 1, 4, 1, 5, 9, 2, 6]

# What bodies may call. The last two are C functions in the network that Firth gets.
FUNCTIONS = {
    "vector": lambda *elements: np.array(elements),
    "scalars": lambda count: [0] * count,
    "vectors": lambda count: [np.zeros(WIDTH, int)] * count,
    "look_up": lambda x: TABLE[x % 8] + (x if x > 9 else 0),
    "order": lambda a, b: (min(a, b), max(a, b)),
}


@dataclass(eq=False)
class Channel:
    name: str
    is_vector: bool = False
    capacity: int | None = None
    source: str | None = None  # the input that feeds it
    is_endless: bool = False  # nothing but a generator feeds it


@dataclass(eq=False)
class Process:
    name: str
    body: str
    inputs: dict[str, Channel]
    outputs: dict[str, Channel]
    has_fixed_rates: bool = False


@dataclass
class Network:
    inputs: dict[str, np.ndarray] = field(default_factory=dict)
    channels: list[Channel] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    results: list[Channel] = field(default_factory=list)
    is_ragged: bool = False  # its inputs may end in mid-round

    def is_inner(self, channel):
        return not channel.source and channel not in self.results

    def __str__(self):
        def ports(channels):
            return ", ".join(f"{port}={c.name}[{c.capacity}]" for port, c in channels.items())

        return "\n".join(
            f"{p.name}({ports(p.inputs)}) -> ({ports(p.outputs)})\n{textwrap.indent(p.body, '  ')}"
            for p in self.processes
        )


class Fate(NamedTuple):
    results: list[list]
    is_deadlocked: bool
    unused: set[Channel]  # with tokens that were never pulled
    has_broken_trip: bool  # a process ended with tokens in hand


class Simulation:
    def __init__(self, network, is_bounded):
        self.network = network
        self.queues = {c: deque(self.given(c)) for c in network.channels}
        self.senders = {c: p for p in network.processes for c in p.outputs.values()}
        self.receivers = {c: p for p in network.processes for c in p.inputs.values()}
        self.limits = {
            c: c.capacity for c in network.channels if is_bounded and network.is_inner(c)
        }
        self.limits |= {c: 1 for c in network.channels if c.is_endless}
        self.generators, self.requests, self.holders = {}, {}, set()
        for process in network.processes:
            names = dict(FUNCTIONS)
            exec(f"def body():\n{textwrap.indent(process.body, '    ')}", names)
            self.generators[process] = names["body"]()
            self.resume(process, None)

    def given(self, channel):
        return list(self.network.inputs[channel.source]) if channel.source else []

    def resume(self, process, token):
        """A process has a request for as long as it lives."""
        try:
            self.requests[process] = self.generators[process].send(token)
        except StopIteration:
            self.requests.pop(process, None)

    def pull(self, process, channel):
        if self.queues[channel]:
            self.holders.add(process)
            self.resume(process, self.queues[channel].popleft())
        elif self.senders.get(channel) in self.requests:
            return False
        else:
            del self.requests[process]
        return True

    def push(self, process, channel, token):
        is_read = self.receivers.get(channel) in self.requests
        if is_read and len(self.queues[channel]) == self.limits.get(channel):
            return False
        self.queues[channel].append(token)
        self.holders.discard(process)
        self.resume(process, None)
        return True

    def step(self, process):
        request = self.requests[process]
        if isinstance(request, str):
            return self.pull(process, process.inputs[request])
        return self.push(process, process.outputs[request[0]], request[1])

    def end_the_useless(self):
        wanted = [self.senders[channel] for channel in self.network.results]
        wanted += [p for p in self.network.processes if not p.outputs]
        useful = {}
        while wanted:
            process = wanted.pop()
            if process in self.requests and process not in useful:
                useful[process] = self.requests[process]
                wanted += [self.senders.get(channel) for channel in process.inputs.values()]
        self.requests = useful

    def run(self):
        has_moved = True
        while has_moved:
            self.end_the_useless()
            has_moved = False
            for process in list(self.requests):
                for _ in range(TURN):
                    if process not in self.requests or not self.step(process):
                        break
                    has_moved = True
        results = [list(self.queues.pop(channel)) for channel in self.network.results]
        unused = {
            channel for channel, queue in self.queues.items() if queue and not channel.is_endless
        }
        return Fate(results, bool(self.requests), unused, bool(self.holders))


def simulate(network, is_bounded=True):
    return Simulation(network, is_bounded).run()
