"""Csmith's random programs must print the same checksum under `firth cc` as under cc alone.

Their loops are short, so Firth would leave nearly all as written. Each program is therefore built a
second time with --eager, and the summary says how many have a kernel, and how many call one.
"""

import argparse
import collections
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = "/usr/include/csmith"
INCLUDES = ["-isystem", HEADERS]
BATCH = 16
SKIPPED = 77

SMALL = "--max-funcs 3 --max-block-depth 3 --max-block-size 3 --max-expr-complexity 6"
# One volatile, union or goto leaves its loop as written, so most programs go without.
PLAIN = "--no-volatiles --no-unions --no-bitfields --no-packed-struct --no-jumps"
STYLES = [
    "",
    PLAIN,
    f"{PLAIN} --no-pointers",
    f"{PLAIN} --no-structs --max-pointer-depth 1",
    f"{PLAIN} --no-pointers --no-structs --no-consts --max-array-dim 2",
]

# Firth expands Csmith's safe arithmetic, but leaves its checksum alone, as in any system header.
WRAPPER = f"""
#include <float.h>
#include <math.h>
#include "{HEADERS}/random_inc.h"
#include <csmith.h>
"""

# Kernels are compiled with -finstrument-functions, and so print their addresses.
WITNESS = r"""
#include <stdio.h>
extern char __executable_start;
void __cyg_profile_func_exit(void *function, void *caller) {}
void __cyg_profile_func_enter(void *function, void *caller) {
    static void *seen[4096];
    void **slot = &seen[(unsigned long)function / 16 % 4096];
    if (*slot != function) fprintf(stderr, "%016lx\n", (char *)function - &__executable_start);
    *slot = function;
}
"""


def run(words, folder, **environment):
    return subprocess.run(
        words,
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=True,
    )


def run_briefly(program, seed, folder, seconds):
    """The limit is on the processor's time, which a busy machine does not stretch."""
    return subprocess.run(
        [program, str(seed)],
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
    )


def build_with_firth(firth, folder, flags):
    """A source that Firth gave up on is a failure too."""
    words = [firth, "cc", "-O1", "-w", *INCLUDES, "program.c", "witness.o", "-o", "tested"]
    report = run(
        words, folder, FIRTH_FLAGS=flags, FIRTH_EXPLAIN="1", FIRTH_CFLAGS="-finstrument-functions"
    ).stderr
    assert not re.search("(compiled|linked) as written|cannot read", report), report


def generate(folder, seed):
    """The program, with the seed after each of its global names."""
    style = f"{SMALL} {STYLES[seed % len(STYLES)]}".split()
    text = run(["csmith", "--seed", str(seed), *style], folder).stdout
    return re.sub(r"\b(g_\d+|func_\d+|[SU]\d+|main|__undefined)\b", rf"\1_seed{seed}", text)


def join(programs):
    """One source, whose argument chooses a program. Compilers take far longer to start than to
    compile one of these."""
    calls = "".join(f"    case {seed}: return main_seed{seed}(1, v);\n" for seed in programs)
    main = f"int main(int c, char **v) {{\n    switch (atoi(v[1])) {{\n{calls}    }}\n}}\n"
    return "".join(programs.values()) + "int atoi(const char *);\n" + main


def check(firth, folder, programs):
    tally = collections.Counter()
    Path(folder, "program.c").write_text(join(programs))
    run(["cc", "-w", *INCLUDES, "program.c", "-o", "reference"], folder)
    expected = {}
    for seed in programs:
        result = run_briefly("./reference", seed, folder, seconds=1)
        if result.returncode == 0 and result.stdout.startswith("checksum"):
            expected[seed] = result.stdout
    for name, flags in (("by default", ""), ("under --eager", "--eager")):
        build_with_firth(firth, folder, flags)
        symbols = run(["nm", "tested"], folder).stdout
        for seed, checksum in expected.items():
            result = run_briefly("./tested", seed, folder, seconds=10)
            assert result.stdout == checksum, f"{name}: {result.stdout!r}, not {checksum!r}"
            pattern = rf"^(\w+) t firth_func_\d+_seed{seed}_\d+$"
            kernels = set(re.findall(pattern, symbols, re.MULTILINE))
            tally[f"have a kernel {name}"] += bool(kernels)
            tally[f"call one {name}"] += bool(kernels & set(result.stderr.split()))
    tally["agree"] = len(expected)
    tally["run for over a second, and are skipped"] = len(programs) - len(expected)
    return tally


def check_or_blame(options, folder, programs):
    try:
        return check(options.firth.resolve(), folder, programs)
    except (AssertionError, subprocess.SubprocessError) as failure:
        said = f"{str(failure)[-600:]} {getattr(failure, 'stderr', '') or ''}"[:1500]
    if len(programs) > 1:
        parts = [check_or_blame(options, folder, dict([each])) for each in programs.items()]
        if any(part["fail"] for part in parts):
            return sum(parts, collections.Counter())
    options.failures.mkdir(parents=True, exist_ok=True)
    kept = options.failures / f"csmith{min(programs)}.c"
    kept.write_text(join(programs))
    print(f"{kept}: {said}", flush=True)
    return collections.Counter(fail=len(programs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--firth", type=Path, default=ROOT / "build/firth")
    parser.add_argument("--failures", type=Path, default=ROOT / "build/fuzz")
    options = parser.parse_args()
    if not shutil.which("csmith") or not Path(HEADERS).is_dir():
        print("skipped: Csmith or its headers are not installed")
        return SKIPPED

    tally = collections.Counter(agree=0, fail=0)
    seeds = range(options.seed, options.seed + options.cases)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "witness.c").write_text(WITNESS)
        Path(folder, "csmith.h").write_text(WRAPPER)
        run(["cc", "-c", "witness.c"], folder)
        for first in range(0, len(seeds), BATCH):
            programs = {seed: generate(folder, seed) for seed in seeds[first : first + BATCH]}
            looping = {s: p for s, p in programs.items() if "for (" in p.partition("int main")[0]}
            tally["have no loop, and are skipped"] += len(programs) - len(looping)
            if looping:
                tally.update(check_or_blame(options, folder, looping))
    print(", ".join(f"{count} {what}" for what, count in tally.items()))
    return 1 if tally["fail"] or not tally["call one under --eager"] else 0


if __name__ == "__main__":
    sys.exit(main())
