"""Small networks of i32 tokens, from a line for each process.

    network("x", "y", ("pairs", "x", "a"), ("thrice", "a", "y"), a=4)

gives a region whose channels are the names that are not its ports, with the given capacities.
"""

LONG_MIRROR = " ".join(
    [*(f"x{n}<a y{n}<b" for n in range(12)), *(f"x{11 - n}>o" for n in range(12))]
)
BEHAVIOURS = {
    # name: inputs, outputs, what comes before its loop, and its trip
    "copy": ("a", "o", "", "x<a x>o"),
    "fork": ("a", "o p", "", "x<a x>o x>p"),
    "twice": ("a", "o", "", "x<a x>o x>o"),
    "thrice": ("a", "o", "", "x<a x>o x>o x>o"),
    "reverse": ("a", "o", "", "x<a y<a z<a z>o y>o x>o"),
    "shuffle": ("a", "o", "", "v<a w<a x<a y<a z<a x>o v>o z>o y>o w>o"),
    "mirror": ("a b", "o", "", LONG_MIRROR),
    "pairs": ("a", "o", "", "x<a y<a z=x+y z>o"),
    "add": ("a b", "o", "", "x<a y<b z=x+y z>o"),
    "add_last_first": ("a b", "o", "", "y<b x<a z=x+y z>o"),
    "square": ("a", "o", "", "x<a y=x*x y>o"),
    "ratio": ("a b", "o", "", "x<a y<b z=x/y z>o"),
    "delay": ("a", "o", "c7>o", "x<a x>o"),
    "delay3": ("a", "o", "c1>o c2>o c3>o", "x<a x>o"),
    "skip": ("a", "o", "w<a", "x<a x>o"),
    "sevens": ("", "o", "", "c7>o"),
    "first": ("a", "o", "x<a x>o", None),
}
OPERATIONS = {"+": "addi", "*": "muli", "/": "divsi"}

WRITTEN_OUT = {
    # Pushes what it pulled in the trip before.
    "lag": """(%a: i32) outputs(%o: i32) {
      %last = arith.constant 7 : i32
      dfg.loop inputs(%a: i32) iter_args(%last: i32) {
        dfg.push(%last) %o : i32
        %x = dfg.pull %a : i32
        dfg.yield %x : i32
      }}""",
    # 6/3, 6/2, 6/1, and then a fault.
    "shares": """() outputs(%o: i32) {
      %one = arith.constant 1 : i32
      %n = arith.constant 3 : i32
      %six = arith.constant 6 : i32
      dfg.loop iter_args(%n: i32) {
        %share = arith.divsi %six, %n : i32
        dfg.push(%share) %o : i32
        %fewer = arith.subi %n, %one : i32
        dfg.yield %fewer : i32
      }}""",
    "positive": """(%a: i32) outputs(%o: i32) {
      %zero = arith.constant 0 : i32
      dfg.loop inputs(%a: i32) {
        %x = dfg.pull %a : i32
        %is = arith.cmpi sgt, %x, %zero : i32
        scf.if %is { dfg.push(%x) %o : i32 }
      }}""",
    "magnitude": """(%a: i32) outputs(%o: i32) {
      %zero = arith.constant 0 : i32
      dfg.loop inputs(%a: i32) {
        %x = dfg.pull %a : i32
        %is = arith.cmpi sgt, %x, %zero : i32
        scf.if %is { dfg.push(%x) %o : i32 } else {
          %y = arith.subi %zero, %x : i32
          dfg.push(%y) %o : i32
        }
      }}""",
    # For each token n, pushes it n times to one output, and only then to the other.
    "bursts": """(%a: i32) outputs(%o: i32, %p: i32) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      dfg.loop inputs(%a: i32) {
        %n = dfg.pull %a : i32
        scf.for %i = %zero to %n step %one : i32 { dfg.push(%n) %o : i32 }
        scf.for %i = %zero to %n step %one : i32 { dfg.push(%i) %p : i32 }
      }}""",
}


def ports(names):
    return ", ".join(f"%{name}: i32" for name in names.split())


def operation(word):
    if "<" in word:
        return "%{} = dfg.pull %{} : i32".format(*word.split("<"))
    if ">" in word:
        return "dfg.push(%{}) %{} : i32".format(*word.split(">"))
    return f"%{word[0]} = arith.{OPERATIONS[word[3]]} %{word[2]}, %{word[4]} : i32"


def definition(name):
    if name in WRITTEN_OUT:
        return f"dfg.process @{name} inputs{WRITTEN_OUT[name]}"
    inputs, outputs, start, trip = BEHAVIOURS[name]
    lines = [f"%c{n} = arith.constant {n} : i32" for n in (1, 2, 3, 7)]
    lines += map(operation, start.split())
    if trip:
        lines += ["dfg.loop {", *map(operation, trip.split()), "}"]
    head = f"dfg.process @{name} inputs({ports(inputs)}) outputs({ports(outputs)}) {{"
    return "\n".join([head, *lines, "}"])


def network(inputs, results, *processes, **capacities):
    streams = f"{inputs} {results}".split()

    def ends(names, side):
        return ", ".join(f"%{n}" if n in streams else f"%{n}#{side}" for n in names.split())

    def types(names):
        return ", ".join("i32" for _ in names.split())

    lines = [definition(name) for name in dict.fromkeys(name for name, _, _ in processes)]
    lines.append(f"dfg.region @top inputs({ports(inputs)}) outputs({ports(results)}) {{")
    for name in (n for _, _, made in processes for n in made.split() if n not in streams):
        lines.append(f"%{name}:2 = dfg.channel({capacities.get(name, '')}) : i32")
    for name, taken, made in processes:
        lines.append(
            f"dfg.instantiate @{name} inputs({ends(taken, 1)}) outputs({ends(made, 0)})"
            f" : ({types(taken)}) -> ({types(made)})"
        )
    return "\n".join([*lines, "}\n"])
