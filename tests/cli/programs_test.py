"""Whole programs from tests/front/programs must print what cc's build of them prints.

A comment after a loop is part of what `firth explain` says of it. report.h counts kernels' runs.
"""

import re
import unittest

from support import ROOT, ProgramTest

PROGRAMS = ROOT / "tests/front/programs"
CALL = re.compile(r"^( +)(firth_\w+_\d+\(.*\)) == 0", re.MULTILINE)
FLAGS = ["-O1", "-fopenmp", f"-I{PROGRAMS}"]


class Programs(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment.update(OMP_NUM_THREADS="3", ASAN_OPTIONS="detect_leaks=0")

    def output_of(self, *words):
        return self.finish(self.start(*words)).stdout

    def assert_explained(self, source, report):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if claim := re.search(r"\b(?:for|while) \(.* // (.*)", line):
                place = re.escape(f"{source.name}:{number}:")
                self.assertRegex(report, f"{place}.*{re.escape(claim[1])}")

    def assert_agrees(self, name, *flags):
        source = PROGRAMS / name
        self.assert_explained(source, self.firth("explain", source, "--cpu", "avx2").stdout)
        code = self.firth("show", source, "--as", "c").stdout
        self.write("built.c", CALL.sub(r"\1counted(\2) == 0", code))
        self.output_of("cc", *FLAGS, source, "-o", "plain")
        self.output_of("cc", *FLAGS, *flags, "-DFIRTH_GRAIN=100", "built.c", "-o", "built")
        expected = self.output_of("./plain")
        self.assertEqual(self.output_of("env", "COUNTS_RUNS=1", "./built"), expected)

    def test_rows_of_pointers(self):
        self.assert_agrees("rows.c", "-fsanitize=address")

    def test_teams(self):
        self.assert_agrees("teams.c")


if __name__ == "__main__":
    unittest.main()
