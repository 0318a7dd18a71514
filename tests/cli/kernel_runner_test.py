"""The runner of tests/kernels must fail when a directive does not hold."""

import sys
import unittest

from support import FIRTH, ROOT, SCALE, ProgramTest


class KernelRunnerTest(ProgramTest):
    def run_kernel(self, directives, status):
        self.write("k.c", directives + SCALE)
        self.environment["FIRTH"] = FIRTH
        runner = self.start(sys.executable, str(ROOT / "tests/run_kernel.py"), "k.c")
        return self.finish(runner, status).stderr

    def test_directives_that_hold(self):
        directives = (
            "// flags: --strict\n// check: n=0, n=9 a=2\n// after front: Fork == 0\n"
            "// after forkify: Fork == 1, Read >= 1\n// code: scale\n// code not: unicorn\n"
            "// explain not: unicorn\n"
        )
        self.assertEqual(self.run_kernel(directives, 0), "")

    def test_directives_that_do_not(self):
        for directive, phrase in {
            "check: m=1": "nothing named 'm'",
            "after forkify: Fork == 2": "found 1",
            "after forkify: Spoon == 0": "no kind of node",
            "code: unicorn": "lacks 'unicorn'",
            "code not: scale": "has 'scale'",
            "explain: unicorn": "lacks 'unicorn'",
            "a comment": "nothing is tested",
        }.items():
            with self.subTest(directive):
                self.assertIn(phrase, self.run_kernel(f"// {directive}\n", 1))


if __name__ == "__main__":
    unittest.main()
