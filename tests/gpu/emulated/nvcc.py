#!/usr/bin/env python3
"""Stands in for nvcc, with g++. A fat binary is a mark, a size and a shared library."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = re.compile(
    r'(?:extern "C"\s+|static\s+)?__global__\s+void\s+'
    r"(?:__launch_bounds__\((\d+)[^)]*\)\s*)?(\w+)\([^)]*\)(?=\s*\{)"
)
GXX = "g++", "-std=c++17", "-O1", "-w", "-ffp-contract=off", "-fno-strict-aliasing", "-fPIC"


def listed(kernel):
    heading, threads, name = " ".join(kernel[0].split()), kernel[1] or 1024, kernel[2]
    entry = f'static const emulated::Listed emulated_{name}("{name}", {name}, {threads});'
    return f"{heading}; {entry} {kernel[0]}"


def as_input(path, copy):
    """The words that give g++ a file."""
    if path.suffix != ".cu":
        return ["-x", "none", path]
    header = Path(__file__).resolve().with_name("kernels.h")
    copy.write_text(
        f'#include "{header}"\n#line 1 "{path}"\n{KERNEL.sub(listed, path.read_text())}'
    )
    return ["-iquote", path.parent, f"-Wa,-I{path.parent}", "-x", "c++", copy]


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--version", action="version", version="a stand-in for nvcc")
    parser.add_argument("-o", type=Path, default="a.out")
    options, words = parser.parse_known_args()
    is_fat = "-fatbin" in words
    flags = [word for word in words if re.match(r"-[DIlL].|-c$|-shared$", word)]
    with tempfile.TemporaryDirectory() as folder:
        for number, word in enumerate(words):
            if re.fullmatch(r"[^-].*\.(cu|c|cpp|o|so)", word):
                flags = as_input(Path(word), Path(folder, f"{number}.cu")) + flags
        if is_fat:
            flags += ["-shared", "-s", "-fno-gnu-unique", "-Wl,-Bsymbolic"]
        if status := subprocess.run([*GXX, *flags, "-o", options.o]).returncode:
            sys.exit(status)
    if is_fat:
        library = options.o.read_bytes()
        options.o.write_bytes(b"emulated" + len(library).to_bytes(8, sys.byteorder) + library)


if __name__ == "__main__":
    main()
