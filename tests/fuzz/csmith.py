"""Csmith's random programs must print the same checksum under `firth cc` as under cc alone.

Their loops are short, so Firth would leave nearly all as written. Each program is therefore built a
second time with --eager, and the summary says in how many a kernel was made, and in how many one ran.
"""

import argparse
import collections
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = "/usr/include/csmith"
INCLUDES = ["-isystem", HEADERS]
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


def run(words, folder, timeout=300, **environment):
    return subprocess.run(
        words,
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=True,
    )


def build_with_firth(firth, folder, flags):
    """A source that Firth gave up on is a failure too."""
    words = [firth, "cc", "-O1", "-w", *INCLUDES, "program.c", "witness.o", "-o", "tested"]
    report = run(
        words, folder, FIRTH_FLAGS=flags, FIRTH_EXPLAIN="1", FIRTH_CFLAGS="-finstrument-functions"
    ).stderr
    assert not re.search("(compiled|linked) as written|cannot read", report), report


def check(firth, folder, seed, tally):
    style = f"{SMALL} {STYLES[seed % len(STYLES)]}".split()
    run(["csmith", "--seed", str(seed), *style, "--output", "program.c"], folder)
    if "for (" not in Path(folder, "program.c").read_text().partition("int main")[0]:
        tally["have no loop, and are skipped"] += 1
        return
    run(["cc", "-w", *INCLUDES, "program.c", "-o", "reference"], folder)
    try:
        expected = run(["./reference"], folder, timeout=1).stdout
    except subprocess.TimeoutExpired:
        tally["never end, and are skipped"] += 1
        return
    assert expected.startswith("checksum"), expected
    for name, flags in (("by default", ""), ("under --eager", "--eager")):
        build_with_firth(firth, folder, flags)
        result = run(["./tested"], folder, timeout=20)
        assert result.stdout == expected, f"{name}: {result.stdout!r}, not {expected!r}"
        symbols = run(["nm", "tested"], folder).stdout
        kernels = set(re.findall(r"^(\w+) t firth_func_\d+_\d+$", symbols, re.MULTILINE))
        tally[f"have a kernel {name}"] += bool(kernels)
        tally[f"call one {name}"] += bool(kernels & set(result.stderr.split()))
    tally["agree"] += 1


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

    tally = collections.Counter({"agree": 0, "fail": 0})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "witness.c").write_text(WITNESS)
        Path(folder, "csmith.h").write_text(WRAPPER)
        run(["cc", "-c", "witness.c"], folder)
        for seed in range(options.seed, options.seed + options.cases):
            try:
                check(options.firth.resolve(), folder, seed, tally)
            except (AssertionError, subprocess.SubprocessError) as failure:
                options.failures.mkdir(parents=True, exist_ok=True)
                kept = shutil.copy(Path(folder, "program.c"), options.failures / f"csmith{seed}.c")
                print(
                    f"{kept}: {str(failure)[-600:]} {getattr(failure, 'stderr', '') or ''}"[:1500]
                )
                tally["fail"] += 1
    print(", ".join(f"{count} {what}" for what, count in tally.items()))
    return 1 if tally["fail"] or not tally["call one under --eager"] else 0


if __name__ == "__main__":
    sys.exit(main())
