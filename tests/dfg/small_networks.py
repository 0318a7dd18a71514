"""Networks for the tests of the commands, the package and built code, with their answers."""

import numpy as np


def region(name, inputs, outputs, *instances):
    """Each instance is "process a b -> c". Streams map names to types, and any other is i32."""
    types = inputs | outputs
    wired = [
        (w[0], w[1 : w.index("->")], w[w.index("->") + 1 :]) for w in map(str.split, instances)
    ]
    channels = dict.fromkeys(c for _, ins, outs in wired for c in ins + outs)
    lines = [f"%{c}_tx, %{c}_rx = dfg.channel() : {types.get(c, 'i32')}" for c in channels]
    lines += [f"dfg.connect.input %{c}, %{c}_tx : {t}" for c, t in inputs.items()]
    lines += [f"dfg.connect.output %{c}, %{c}_rx : {t}" for c, t in outputs.items()]
    for process, ins, outs in wired:
        ends = f"inputs({', '.join(f'%{c}_rx' for c in ins)}) " if ins else ""
        ends += f"outputs({', '.join(f'%{c}_tx' for c in outs)})"
        taken, given = (", ".join(types.get(c, "i32") for c in side) for side in (ins, outs))
        lines.append(f"dfg.instantiate @{process} {ends} : ({taken}) -> ({given})")
    ports = " ".join(
        f"{side}({', '.join(f'%{c}: {t}' for c, t in streams.items())})"
        for side, streams in (("inputs", inputs), ("outputs", outputs))
        if streams
    )
    return f"dfg.region @{name} {ports} {{\n  " + "\n  ".join(lines) + "\n}\n"


OPERATORS = """\
dfg.operator @add inputs(%a: i32, %b: i32) outputs(%c: i32) {
  %sum = arith.addi %a, %b : i32
  dfg.output %sum : i32
}
dfg.operator @divide inputs(%a: i32, %b: i32) outputs(%c: i32) {
  %quotient = arith.divsi %a, %b : i32
  dfg.output %quotient : i32
}
dfg.process @keep_odd inputs(%x: i32) outputs(%y: i32) {
  %one = arith.constant 1 : i32
  dfg.loop inputs(%x: i32) outputs(%y: i32) {
    %n = dfg.pull %x : i32
    %bit = arith.andi %n, %one : i32
    %is_odd = arith.cmpi eq, %bit, %one : i32
    scf.if %is_odd {
      dfg.push(%n) %y : i32
    }
  }
}
dfg.process @repeat inputs(%x: i32) outputs(%y: i32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  dfg.loop inputs(%x: i32) outputs(%y: i32) {
    %n = dfg.pull %x : i32
    %times = arith.index_cast %n : i32 to index
    scf.for %i = %zero to %times step %one {
      dfg.push(%n) %y : i32
    }
  }
}
dfg.process @count outputs(%y: i32) {
  %one = arith.constant 1 : i32
  %n = arith.constant 0 : i32
  dfg.loop outputs(%y: i32) iter_args(%n: i32) {
    dfg.push(%n) %y : i32
    %next = arith.addi %n, %one : i32
    dfg.yield %next : i32
  }
}
dfg.process @mix inputs(%x: i32, %v: vector<3xf32>) outputs(%total: i32, %w: vector<3xf32>) {
  %sum = arith.constant 0 : i32
  dfg.loop inputs(%x: i32, %v: vector<3xf32>) outputs(%total: i32, %w: vector<3xf32>)
      iter_args(%sum: i32) {
    %a = dfg.pull %x : i32
    %b = dfg.pull %x : i32
    %u = dfg.pull %v : vector<3xf32>
    %step = arith.subi %a, %b : i32
    %next = arith.addi %sum, %step : i32
    %twice = arith.addf %u, %u : vector<3xf32>
    dfg.push(%next) %total : i32
    dfg.push(%twice) %w : vector<3xf32>
    dfg.yield %next : i32
  }
}
"""

X, XY, Z = {"x": "i32"}, {"x": "i32", "y": "i32"}, {"z": "i32"}
VECTOR = "vector<3xf32>"

# A round takes two of x and one of v, and there is state.
MIXER = OPERATORS + region(
    "mixer", X | {"v": VECTOR}, {"total": "i32", "w": VECTOR}, "mix x v -> total w"
)
ADDER = OPERATORS + region("adder", XY, Z, "add x y -> z")
DIVIDER = OPERATORS + region("divider", XY, Z, "divide x y -> z")
SIEVE = OPERATORS + region("sieve", X, Z, "keep_odd x -> z")
REPEATER = OPERATORS + region("repeater", X, Z, "repeat x -> z")
SIEVED_SUM = OPERATORS + region("sieved_sum", XY, Z, "keep_odd x -> odd", "add odd y -> z")
APART = OPERATORS + region("apart", XY, {"u": "i32"} | Z, "keep_odd x -> u", "keep_odd y -> z")
COUNTER = OPERATORS + region("counter", {}, Z, "count -> z")

LOOKUP = """\
func.func private @look(i32) -> f32
dfg.operator @looking inputs(%i: i32) outputs(%y: f32) {
  %found = func.call @look(%i) : (i32) -> f32
  dfg.output %found : f32
}
""" + region("lookup", X, {"z": "f32"}, "looking x -> z")

LOOK = """\
#include <stdint.h>
extern const float grid[4][2];
const float *shifts;
float gain = 2;
float look(int32_t i) { return gain * grid[i][1] + shifts[2]; }
"""
TABLES = {"grid": np.arange(8, dtype=np.float32).reshape(4, 2), "shifts": np.float32([0, 0, 100])}


def integers(count):
    return np.random.default_rng(count).integers(-99, 100, count, dtype=np.int32)


def mixer_inputs(rounds):
    return {"x": integers(2 * rounds), "v": np.float32(integers(3 * rounds)).reshape(-1, 3)}


def mixed(x, v):
    return {"total": np.cumsum(x[::2] - x[1::2], dtype=np.int32), "w": 2 * v}
