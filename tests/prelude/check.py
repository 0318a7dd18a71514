"""Compiles every instance of the prelude for one CPU, and runs it against plain C and libm.

Usage: check.py WITH_PRELUDE CPU COMPILER [--samples N]
Exits with 77, a skip, if the compiler is missing or if this machine can only compile the code.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
SKIP = 77
ENTRIES = "/* Entries: these run on any processor. */\n"
VECTOR_BYTES = {"scalar": 0, "neon": 16, "avx2": 32, "avx512": 64}
INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long long"}
TYPES = {
    **{f"i{bits}": f"signed {name}" for bits, name in INTEGERS.items()},
    **{f"u{bits}": f"unsigned {name}" for bits, name in INTEGERS.items()},
    "f32": "float",
    "f64": "double",
}
EXACT = [
    *("fabs", "sqrt", "floor", "ceil", "trunc", "round", "rint", "nearbyint"),
    *("fmin", "fmax", "copysign", "fma"),
]
ARITY = {"fmin": 2, "fmax": 2, "copysign": 2, "pow": 2, "atan2": 2, "fma": 3}


def lane_counts(cpu, type_):
    return [n for n in (2, 4, 8, 16, 32, 64) if n * int(type_[1:]) <= 8 * VECTOR_BYTES[cpu]]


def stated_bounds():
    """The bounds under test are the ones in the manual."""
    manual = (HERE / "../../docs/numbers.md").read_text()
    bounds = dict(re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", manual, re.MULTILINE))
    assert len(bounds) == 19, bounds
    return bounds


def math_width(name, type_, lanes):
    element = TYPES[type_]
    inputs = "xyz"[: ARITY.get(name, 1)]
    if lanes == 1:
        body = f"out[i] = firth_{name}_{type_}({', '.join(f'({element}){v}[i]' for v in inputs)});"
    else:
        vector, doubles = f"{type_}x{lanes}", range(lanes)
        loads = [
            f"(firth_{vector}){{{', '.join(f'({element}){v}[i + {k}]' for k in doubles)}}}"
            for v in inputs
        ]
        body = f"""firth_{vector} result = firth_{name}_{vector}({", ".join(loads)});
        for (int k = 0; k < {lanes}; k++) out[i + k] = result[k];"""
    return f"""static void {name}_{type_}_{lanes}(int n, const double *x, const double *y,
        const double *z, double *out) {{
    (void)y, (void)z;
    for (int i = 0; i < n; i += {lanes}) {{
        {body}
    }}
}}
"""


def math_program(cpu):
    bounds = dict.fromkeys(EXACT, "0") | (stated_bounds() if VECTOR_BYTES[cpu] else {})
    functions, cases = "", ""
    for name, bound in bounds.items():
        for type_ in ("f32", "f64"):
            widths = [1, *lane_counts(cpu, type_)]
            functions += "".join(math_width(name, type_, n) for n in widths)
            # Rounding a long double square root a second time can miss.
            oracle = "double_sqrt" if name == "sqrt" else f"{name}l"
            slots = {1: f"{oracle}, 0", 2: f"0, {oracle}", 3: "0, 0"}[ARITY.get(name, 1)]
            listed = ", ".join(f"{name}_{type_}_{n}" for n in widths)
            cases += f'{{"{name}", {int(type_ == "f32")}, {bound}, {slots}, {{{listed}}}}},\n'
    return f"""{functions}{ENTRIES}#include <math.h>
static long double double_sqrt(long double x) {{ return sqrt((double)x); }}
typedef struct math_case {{
    const char *name;
    int is_float;
    double bound;
    long double (*unary)(long double), (*binary)(long double, long double);
    void (*widths[6])(int, const double *, const double *, const double *, double *);
}} math_case;
static const math_case math_cases[] = {{{cases}{{0}}}};
{(HERE / "math_driver.inc").read_text()}"""


def vector_check(type_, n):
    """`in` holds 2n elements. `edge` is followed by a page that may not be touched."""
    element, s, m = TYPES[type_], f"{type_}x{n}", f"i{type_[1:]}x{n}"
    claims = {
        "a": "in[k]",
        f"firth_splat_{s}(in[1])": "in[1]",
        f"firth_iota_{s}()": "k",
        f"firth_reverse_{s}(a)": f"in[{n - 1} - k]",
        f"firth_even_{s}(a, b)": "in[2 * k]",
        f"firth_odd_{s}(a, b)": "in[2 * k + 1]",
        f"firth_zip_low_{s}(a, b)": "k % 2 ? b[k / 2] : a[k / 2]",
        f"firth_zip_high_{s}(a, b)": f"k % 2 ? b[({n} + k) / 2] : a[({n} + k) / 2]",
        f"firth_select_{s}(mask, a, b)": "mask[k] ? a[k] : b[k]",
        f"firth_load_masked_{s}(last, mask)": "mask[k] ? a[k] : 0",
    }
    if type_[0] == "f":
        claims[f"firth_copysign_{s}(firth_splat_{s}(1), firth_splat_{s}(-0.0f))"] = "-1"
    else:
        claims[f"firth_min_{s}(a, b)"] = "a[k] < b[k] ? a[k] : b[k]"
        claims[f"firth_max_{s}(a, b)"] = "a[k] > b[k] ? a[k] : b[k]"
    results = ", ".join(claims)
    tests = "".join(
        f'if (got[{i}][k] != ({element})({want})) return "{got} in {s}";\n'
        for i, (got, want) in enumerate(claims.items())
    )
    return f"""static const char *check_{s}(const int *noise, int active, void *edge) {{
    {element} in[{2 * n}], *last = ({element} *)edge - (active %= {n + 1});
    firth_{m} mask = {{0}};
    int count = 0;
    for (int k = 0; k < {2 * n}; k++) in[k] = ({element})noise[k];
    for (int k = 0; k < active; k++) count -= mask[k] = noise[0] & 1 || noise[k] & 2 ? -1 : 0;
    firth_{s} a = firth_load_{s}(in), b = firth_load_{s}(in + {n});
    firth_store_{s}(({element} *)edge - {n}, firth_splat_{s}(7));
    firth_store_masked_{s}(last, mask, a);
    firth_{s} got[] = {{{results}}};
    for (int k = 0; k < {n}; k++) {{
        if (k < active && last[k] != (mask[k] ? a[k] : 7)) return "stores in {s}";
        {tests}
    }}
    if (firth_any_{m}(mask) != (count > 0)) return "any in {m}";
    return firth_all_{m}(mask) == (count == {n}) ? 0 : "all in {m}";
}}
"""


def vector_program(cpu):
    shapes = [(type_, n) for type_ in TYPES for n in lane_counts(cpu, type_)]
    checks = "".join(vector_check(*shape) for shape in shapes)
    listed = "".join(f"check_{type_}x{n}, " for type_, n in shapes)
    return f"""{checks}{ENTRIES}#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
int main(void) {{
    const char *(*checks[])(const int *, int, void *) = {{{listed}0}}, *fault;
    enum {{ PAGE = 65536 }};
    char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + PAGE, PAGE, PROT_NONE)) return 2;
    for (int round = 0; round < 500; round++) {{
        int noise[128];
        for (int k = 0; k < 128; k++) noise[k] = rand() - RAND_MAX / 2;
        for (int i = 0; checks[i]; i++)
            if ((fault = checks[i](noise, round, pages + PAGE))) return puts(fault), 1;
    }}
    return 0;
}}
"""


class Toolchain:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.compiler = shlex.split(options.compiler)
        self.is_cross = "aarch64" in options.compiler
        self.runs = True

    def check(self, code, flags=(), arguments=()):
        command = [self.options.with_prelude, self.options.cpu]
        printed = subprocess.run(command, input=code, text=True, capture_output=True, check=False)
        assert printed.returncode in (0, 3), printed.stderr
        source, program = self.folder / "test.c", self.folder / "test"
        source.write_text(printed.stdout)
        flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", *flags]
        if "-march=native" in self.compiler:
            flags.append("-DHAS_OWN_TARGET")
        if self.is_cross:
            flags.append("-static")
        subprocess.run([*self.compiler, *flags, source, "-o", program, "-lm"], check=True)
        self.runs = shutil.which("qemu-aarch64") if self.is_cross else printed.returncode == 0
        if self.runs:
            emulator = ["qemu-aarch64"] if self.is_cross else []
            subprocess.run([*emulator, program, *arguments], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("with_prelude", "cpu", "compiler"):
        parser.add_argument(name)
    parser.add_argument("--samples", default="20000", help="random arguments for each function")
    options = parser.parse_args()
    if not shutil.which(shlex.split(options.compiler)[0]):
        return SKIP
    with tempfile.TemporaryDirectory() as folder:
        toolchain = Toolchain(options, Path(folder))
        runtime = (HERE / "runtime_driver.inc").read_text()
        toolchain.check(runtime)
        toolchain.check(runtime, ["-O3", "-std=gnu11"])
        if options.compiler.startswith("gcc"):
            toolchain.check(runtime, ["-Ofast", "-fopenmp", "-DFIRTH_THREADS=3"])
        toolchain.check(vector_program(options.cpu))
        toolchain.check(math_program(options.cpu), arguments=[options.samples])
    return 0 if toolchain.runs else SKIP


if __name__ == "__main__":
    sys.exit(main())
