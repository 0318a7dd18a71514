"""C with about n statements or terms. Each has `void f(int n, const double *x, double *y)`."""

from collections.abc import Iterable

LOOP = "for (int i = 0; i < n; i++)"


def function(lines: Iterable[str], name: str = "f", more: str = "") -> str:
    body = "".join(f"    {line}\n" for line in lines)
    return f"void {name}(int n, const double *x, double *y{more}) {{\n{body}}}\n"


def source(*parts: str) -> bytes:
    return "".join(("#include <math.h>\n", *parts)).encode()


def one_loop(lines: Iterable[str], before: str = "") -> bytes:
    return source(before, function([f"{LOOP} {{", *lines, "}"]))


def factor(k: int) -> str:
    return f"{1 + k / 65536:.6f}"


def statements(n: int) -> bytes:
    steps = (f"t = t * {factor(k)} + x[i];" for k in range(n))
    return one_loop(["double t = x[i];", *steps, "y[i] = t;"])


def scalars(n: int) -> bytes:
    """As algebra systems write them: each reads the last, and one from long before."""
    steps = (f"double t{k} = t{k - 1} * {factor(k)} + t{k // 2} * x[i];" for k in range(1, n))
    return one_loop(["double t0 = x[i];", *steps, f"y[i] = t{n - 1};"])


def stores(n: int) -> bytes:
    return one_loop(
        f"y[{n} * i + {k}] = x[{n} * i + {k}] * x[{n} * i + {k // 2}];" for k in range(n)
    )


def updates(n: int) -> bytes:
    return one_loop(f"y[i] += {factor(k)} * x[i + {k}];" for k in range(n))


def expression(n: int) -> bytes:
    terms = "\n        + ".join(f"{factor(k)} * x[i + {k}]" for k in range(n))
    return one_loop([f"y[i] = {terms};"])


def conditions(n: int) -> bytes:
    steps = (f"if (t > {factor(k)}) t = sqrt(t) + x[i];" for k in range(n))
    return one_loop(["double t = x[i];", *steps, "y[i] = t;"])


def else_ifs(n: int) -> bytes:
    cases = (f"if (x[i] < {k}) y[i] = x[i] * {factor(k)}; else" for k in range(n))
    return one_loop([*cases, "y[i] = 0;"])


def cases(n: int) -> bytes:
    labels = (f"case {k}: y[i] = x[i] * {factor(k)}; break;" for k in range(n))
    return one_loop(["switch ((int)x[i]) {", *labels, "}"])


def calls(n: int) -> bytes:
    helpers = (
        f"static double g{k}(double t) {{ return t * t + {factor(k)}; }}\n" for k in range(n)
    )
    steps = (f"t = g{k}(t);" for k in range(n))
    return one_loop(["double t = x[i];", *steps, "y[i] = t;"], "".join(helpers))


def loops(n: int) -> bytes:
    return source(function(f"{LOOP} y[i] = y[i] * {factor(k)} + x[i];" for k in range(n)))


def stencils(n: int) -> bytes:
    """Loops in a loop over time, none of which can be fused with the next."""
    ends = ("y", "z"), ("z", "y")
    steps = (
        f"for (int i = 1; i < n - 1; i++) {ends[k % 2][0]}[i] = "
        f"{factor(k)} * ({ends[k % 2][1]}[i - 1] + {ends[k % 2][1]}[i + 1]) + x[i];"
        for k in range(n)
    )
    return source(function(["for (int t = 0; t < 100; t++) {", *steps, "}"], more=", double *z"))


def sums(n: int) -> bytes:
    steps = (
        f"double s{k} = 0; for (int i = {k}; i < n; i++) s{k} += x[i] * x[i - {k}]; y[{k}] = s{k};"
        for k in range(n)
    )
    return source(function(steps))


def relaxations(n: int) -> bytes:
    """Each loop changes the array by the sum that the one before took over it."""
    steps = (
        f"double s{k} = 0; {LOOP} s{k} += y[i] * y[i]; "
        f"{LOOP} y[i] = y[i] * {factor(k)} + x[i] / (1 + s{k});"
        for k in range(n // 2)
    )
    return source(function(steps))


def temporaries(n: int) -> bytes:
    steps = (
        f"double t{k}[n]; {LOOP} t{k}[i] = {f't{k - 1}' if k else 'x'}[n - 1 - i] * x[i];"
        for k in range(n)
    )
    return source(function([*steps, f"{LOOP} y[i] = t{n - 1}[i];"]))


def arrays(n: int) -> bytes:
    declarations = "".join(f"double a{k}[1000];\n" for k in range(n + 1))
    steps = (f"a{k + 1}[i] = a{k}[i] * x[i];" for k in range(n))
    return one_loop([*steps, f"y[i] = a{n}[i];"], declarations)


def functions(n: int) -> bytes:
    loops = ([f"{LOOP} y[i] += x[i] * {factor(k)};"] for k in range(n))
    return source(*(function(loop, f"f{k or ''}") for k, loop in enumerate(loops)))
