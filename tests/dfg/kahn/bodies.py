"""Prints a process's Python as MLIR. Every number has one type, except the counters of loops."""

import ast
from itertools import count
from typing import NamedTuple

from .network import WIDTH

ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.BitAnd: "and", ast.Mod: "rems"}
PREDICATES = {ast.Eq: ("eq", "oeq"), ast.NotEq: ("ne", "one"), ast.Lt: ("slt", "olt")}


class Value(NamedTuple):
    name: str
    type: str


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def typed(values):
    return f"{names(values)} : {types(values)}" if values else ""


def declared(keyword, values):
    return f"{keyword}({', '.join(f'{v.name}: {v.type}' for v in values)})"


def is_forever(statement):
    return isinstance(statement, ast.While) and isinstance(statement.test, ast.Constant)


def is_operator(statements):
    """Is it one loop that pulls each port in order, and then pushes each, with no other turns?"""
    turns = [n for s in statements for n in ast.walk(s) if isinstance(n, ast.Yield)]
    plain = [getattr(s, "value", None) for s in getattr(statements[-1], "body", [])]
    if not is_forever(statements[-1]) or any(turn not in plain for turn in turns):
        return False
    ports = [ast.unparse(turn.value).lstrip("('")[0] for turn in turns]
    return ports == sorted(set(ports)) and ports[0] == "a" and ports[-1] >= "y"


class Body:
    def __init__(self, process, scalar, is_newer):
        self.process, self.scalar, self.is_newer = process, scalar, is_newer
        self.vector = f"vector<{WIDTH}x{scalar}>"
        self.ports = {
            port: Value(f"%{port}", self.vector if channel.is_vector else scalar)
            for port, channel in (process.inputs | process.outputs).items()
        }
        self.lines, self.variables, self.numbers = [], {}, count()
        self.given = None  # by an operator

    def fresh(self, type_):
        return Value(f"%v{next(self.numbers)}", type_)

    def define(self, type_, text):
        value = self.fresh(type_)
        self.lines.append(f"{value.name} = {text}")
        return value

    # Expressions

    def convert(self, value, type_):
        """A Python number takes any type."""
        if isinstance(value, int):
            number = f"{value}.0" if "f32" in type_ else value
            literal = f"dense<{number}>" if type_.startswith("vector") else number
            return self.define(type_, f"arith.constant {literal} : {type_}")
        if value.type == type_:
            return value
        if type_.startswith("vector") and not value.type.startswith("vector"):
            operation, value = "vector.broadcast", self.convert(value, self.scalar)
        elif {value.type, type_} == {"f32", "index"}:
            return self.convert(self.convert(value, "i32"), type_)
        elif "f32" in value.type + type_:
            operation = "arith.sitofp" if "f32" in type_ else "arith.fptosi"
        else:
            operation = "arith.index_cast"
        return self.define(type_, f"{operation} {value.name} : {value.type} to {type_}")

    def value(self, node, type_=None):
        value = getattr(self, type(node).__name__.lower())(node)
        return self.convert(value, type_) if type_ else value

    def alike(self, *nodes):
        values = [self.value(node) for node in nodes]
        present = [value.type for value in values if isinstance(value, Value)]
        common = next((t for t in (self.vector, self.scalar, "index") if t in present), self.scalar)
        return [self.convert(value, common) for value in values]

    def constant(self, node):
        return node.value

    def name(self, node):
        return self.variables[node.id]

    def binop(self, node):
        operands = self.alike(node.left, node.right)
        type_ = operands[0].type
        own = type_.replace("f32", "i32") if isinstance(node.op, ast.BitAnd) else type_
        operands = [self.convert(operand, own) for operand in operands]
        operation = ARITHMETIC[type(node.op)] + ("f" if "f32" in own else "i")
        return self.convert(self.define(own, f"arith.{operation} {names(operands)} : {own}"), type_)

    def compare(self, node):
        operands = self.alike(node.left, *node.comparators)
        is_real = operands[0].type == "f32"
        operation = f"arith.cmp{'if'[is_real]} {PREDICATES[type(node.ops[0])][is_real]}"
        return self.define("i1", f"{operation}, {names(operands)} : {operands[0].type}")

    def ifexp(self, node):
        operands = [self.value(node.test), *self.alike(node.body, node.orelse)]
        return self.define(operands[1].type, f"arith.select {names(operands)} : {operands[1].type}")

    def element(self, node):
        """The type that a memref holds, and how to name this element."""
        memory = self.value(node.value)
        place = f"{memory.name}[{self.value(node.slice, 'index').name}] : {memory.type}"
        return memory.type.split("x", 1)[1][:-1], place

    def subscript(self, node):
        whole = self.value(node.value)
        if whole.type == self.vector:
            place = f"{whole.name}[{node.slice.value}] : {self.scalar} from {whole.type}"
            return self.define(self.scalar, f"vector.extract {place}")
        type_, place = self.element(node)
        return self.define(type_, f"memref.load {place}")

    def zeros(self, element, length):
        type_ = f"memref<{length}x{element}>"
        memory, zero = self.define(type_, f"memref.alloca() : {type_}"), self.convert(0, element)
        for k in range(length):
            place = self.convert(k, "index").name
            self.lines.append(f"memref.store {zero.name}, {memory.name}[{place}] : {type_}")
        return memory

    def call(self, node):
        function = node.func.id
        if function in ("scalars", "vectors"):
            return self.zeros(getattr(self, function[:-1]), node.args[0].value)
        operands = [self.value(argument, self.scalar) for argument in node.args]
        if function == "vector":
            return self.define(
                self.vector, f"vector.from_elements {names(operands)} : {self.vector}"
            )
        results = [self.fresh(self.scalar) for _ in operands]
        signature = f"({types(operands)}) -> ({types(results)})"
        self.assigning(results, f"func.call @{function}({names(operands)}) : {signature}")
        return results if len(results) > 1 else results[0]

    def turn(self, node):
        if isinstance(node.value, ast.Constant):
            port = self.ports[node.value.value]
            is_process = self.given is None
            return self.define(port.type, f"dfg.pull {typed([port])}") if is_process else port
        port = self.ports[node.value.elts[0].value]
        token = self.value(node.value.elts[1], port.type)
        if self.given is None:
            return self.lines.append(f"dfg.push({token.name}) {typed([port])}")
        return self.given.append(token)

    # Statements

    def assigning(self, results, text):
        self.lines.append(f"{names(results)} = {text}" if results else text)

    def run(self, statements):
        for statement in statements:
            getattr(self, f"run_{type(statement).__name__.lower()}")(statement)

    def run_expr(self, node):
        self.turn(node.value)

    def run_assign(self, node):
        target = node.targets[0]
        value = (
            self.turn(node.value) if isinstance(node.value, ast.Yield) else self.value(node.value)
        )
        if isinstance(target, ast.Tuple):
            self.bind([element.id for element in target.elts], value)
        elif isinstance(target, ast.Subscript):
            type_, place = self.element(target)
            self.lines.append(f"memref.store {self.convert(value, type_).name}, {place}")
        else:
            is_number = isinstance(value, int)
            self.variables[target.id] = self.convert(value, self.scalar) if is_number else value

    def carried(self, node):
        """The variables that exist before a statement, and that it changes."""
        stored = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
        return sorted({getattr(n, "id", None) for n in stored} & set(self.variables))

    def values(self, variables):
        return [self.variables[variable] for variable in variables]

    def renewed(self, variables):
        return [self.fresh(value.type) for value in self.values(variables)]

    def bind(self, variables, values):
        self.variables |= zip(variables, values, strict=True)

    def block(self, statements, carried, bound, ending="scf.yield"):
        outside = self.variables
        self.variables = outside | bound
        self.run(statements)
        if carried or ending == "scf.yield":
            self.lines.append(f"{ending} {typed(self.values(carried))}")
        self.lines.append("}")
        self.variables = outside

    def run_if(self, node):
        carried = self.carried(node)
        results, test = self.renewed(carried), self.value(node.test)
        self.assigning(results, f"scf.if {test.name} {f'-> ({types(results)}) ' * bool(results)}{{")
        self.block(node.body, carried, {})
        self.lines[-1] = "} else {"
        self.block(node.orelse, carried, {})
        self.bind(carried, results)

    def initialised(self, arguments, carried):
        pairs = zip(arguments, self.values(carried), strict=True)
        return ", ".join(f"{argument.name} = {value.name}" for argument, value in pairs)

    def run_for(self, node):
        carried, counter = self.carried(node), self.fresh("index")
        results, arguments = self.renewed(carried), self.renewed(carried)
        first, step = self.convert(0, "index"), self.convert(1, "index")
        end = self.value(node.iter.args[0], "index")
        head = f"scf.for {counter.name} = {first.name} to {end.name} step {step.name}"
        if carried:
            head += f" iter_args({self.initialised(arguments, carried)}) -> ({types(results)})"
        self.assigning(results, head + " {")
        bound = dict(zip(carried, arguments, strict=True)) | {node.target.id: counter}
        self.block(node.body, carried, bound)
        self.bind(carried, results)

    def run_while(self, node):
        if is_forever(node):
            return self.run_loop(node)
        carried = self.carried(node)
        results, before, after = (self.renewed(carried) for _ in range(3))
        signature = f"({types(results)}) -> ({types(results)})"
        self.assigning(results, f"scf.while ({self.initialised(before, carried)}) : {signature} {{")
        self.bind(carried, before)
        test = self.value(node.test)
        self.lines += [f"scf.condition({test.name}) {typed(before)}", "} do {"]
        self.lines.append(declared("^body", after) + ":")
        self.block(node.body, carried, dict(zip(carried, after, strict=True)))
        return self.bind(carried, results)

    def heading(self):
        sides = {"inputs": self.process.inputs, "outputs": self.process.outputs}
        return " ".join(declared(k, [self.ports[p] for p in ports]) for k, ports in sides.items())

    def run_loop(self, node):
        carried = self.carried(node)
        state = declared(" iter_args", self.values(carried)) if carried else ""
        self.lines.append(f"dfg.loop {self.heading()}{state} {{")
        self.block(node.body, carried, {}, "dfg.yield")

    # The whole

    def as_operator(self, start, loop):
        self.run(start)
        carried = self.carried(loop)
        head = f"dfg.operator @{self.process.name} {self.heading()}"
        if carried:
            arguments = self.renewed(carried)
            self.lines.insert(0, f"{head} {declared('iter_args', arguments)} initialize {{")
            self.lines += [f"dfg.yield {typed(self.values(carried))}", "} {"]
            self.bind(carried, arguments)
        else:
            self.lines.append(head + " {")
        self.given = []
        self.run(loop.body)
        self.lines.append(f"dfg.{'output' if self.is_newer else 'yield'} {typed(self.given)}")
        self.lines += [f"dfg.yield {typed(self.values(carried))}"] * bool(carried)

    def text(self):
        statements = ast.parse(self.process.body).body
        start = [ast.unparse(statement) for statement in statements[:-1]]
        fits = not start or (self.is_newer and start[0].startswith("s = "))
        if fits and is_operator(statements):
            self.as_operator(statements[:-1], statements[-1])
        else:
            self.lines.append(f"dfg.process @{self.process.name} {self.heading()} {{")
            self.run(statements)
        return "\n".join([*self.lines, "}", ""])
