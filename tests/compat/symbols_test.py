"""The libraries define just the names in symbols.txt. No name may ever leave that list."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

cli = support_of("cli")
BUILD = Path(cli.FIRTH).parent
PROMISED = Path(__file__).with_name("symbols.txt").read_text().split()


def defined(*words):
    listing = subprocess.check_output(["nm", "--defined-only", "--extern-only", *words], text=True)
    return sorted(line.split()[2] for line in listing.splitlines() if len(line.split()) == 3)


class Symbols(cli.ProgramTest):
    def test_the_shared_library(self):
        self.assertEqual(defined("--dynamic", BUILD / "libfirth.so"), PROMISED)

    def test_the_static_library(self):
        self.assertEqual(defined(BUILD / "libfirth.a"), PROMISED)

    def test_the_headers_as_the_compiler_reads_them(self):
        include = cli.ROOT / "include"
        self.write("all.c", "".join(f'#include "{header}"\n' for header in include.rglob("*.h")))
        self.finish(
            self.start("gcc", "-fsyntax-only", f"-I{include}", "-aux-info", "seen", "all.c")
        )
        declared = re.findall(
            r"\*/ extern [^(]*\b(firth_\w+) \(", (self.folder / "seen").read_text()
        )
        self.assertEqual(sorted(set(declared)), PROMISED)

    def test_the_soname(self):
        table = subprocess.check_output(["readelf", "--dynamic", BUILD / "libfirth.so"], text=True)
        self.assertRegex(table, r"SONAME.*\[libfirth\.so\.0\]")
        self.assertNotRegex(table, "libclang|libmpi")


if __name__ == "__main__":
    unittest.main()
