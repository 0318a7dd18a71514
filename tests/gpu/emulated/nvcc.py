#!/usr/bin/env python3
"""Stands in for nvcc, with g++. A fat binary is a mark, a size and a shared library."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = re.compile(
    r'(extern "C"\s+|static\s+)?__global__\s+([^{};()]*(?:\(\d+\)[^{};()]*)?\([^{};()]*\))(?=\s*\{)'
)
BOUNDS = re.compile(r"__launch_bounds__\((\d+)\)")


def gxx(*words):
    flags = "-std=c++17", "-O1", "-w", "-ffp-contract=off", "-fno-strict-aliasing", "-fPIC"
    result = subprocess.run(
        ["g++", *flags, *words], stdout=subprocess.PIPE, errors="surrogateescape"
    )
    if result.returncode:
        sys.exit(result.returncode)
    return result.stdout


def listed(kernel):
    """A kernel's heading as plain C++, after an entry in the list that the driver reads."""
    threads = bounds[1] if (bounds := BOUNDS.search(kernel[2])) else 1024
    heading = (kernel[1] or "") + BOUNDS.sub("", kernel[2])
    name = re.search(r"(\w+)\s*\(", heading)[1]
    entry = f'static const emulated::Listed emulated_{name}("{name}", {name}, {threads});'
    return f"{heading}; {entry} {heading}"


def translate(path, flags, copy):
    header = Path(__file__).resolve().with_name("kernels.h")
    text = gxx("-E", "-include", header, *flags, "-x", "c++", path)
    copy.write_text(KERNEL.sub(listed, text), errors="surrogateescape")
    return copy


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--version", action="version", version="a stand-in for nvcc")
    parser.add_argument("-o", type=Path, default="a.out")
    options, words = parser.parse_known_args()
    flags = [word for word in words if re.match(r"-[DIlL].|-c$|-shared$", word)]
    if is_fat := "-fatbin" in words:
        flags += ["-shared", "-s", "-fno-gnu-unique", "-Wl,-Bsymbolic"]
    with tempfile.TemporaryDirectory() as folder:
        inputs = [
            translate(word, flags, Path(folder, f"{number}.ii")) if word.endswith(".cu") else word
            for number, word in enumerate(words)
            if re.fullmatch(r"[^-].*\.(cu|c|cpp|o|so)", word)
        ]
        gxx(*inputs, *flags, "-o", options.o)
    if is_fat:
        library = options.o.read_bytes()
        options.o.write_bytes(b"emulated" + len(library).to_bytes(8, sys.byteorder) + library)


if __name__ == "__main__":
    main()
