"""Builds small programs with `firth cc`, and with the real compiler for comparison."""

import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from folders import support_of

cli = support_of("cli")
FIRTH = cli.FIRTH
CLANG = next(filter(shutil.which, (f"clang-{n}" for n in range(22, 17, -1))), None)

# Its results are whole numbers, which no order of arithmetic changes.
FILL = """\
#ifndef STEP
#define STEP 3
#endif
void fill(int n, const int *x, int *y) {
    int i;
    for (i = 0; i < n; i++)
        y[i] = x[i] * STEP + i % 7;
}
"""

# Prints a sum, and whether any thread was started.
MAIN = """\
#include <stdio.h>
#include <sys/stat.h>
void fill(int n, const int *x, int *y);
static int x[1000000], y[1000000];
int main(void) {
    struct stat tasks;
    x[5] = 100;
    fill(1000000, x, y);
    stat("/proc/self/task", &tasks);
    printf("%d %s\\n", y[5] + y[999998], tasks.st_nlink > 3 ? "threads" : "alone");
    return 0;
}
"""


class DriverTest(cli.ProgramTest):
    def setUp(self):
        super().setUp()
        for name in ("FIRTH_FLAGS", "FIRTH_EXPLAIN", "FIRTH_CFLAGS", "CFLAGS", "MAKEFLAGS"):
            self.environment.pop(name, None)
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.environment.update(TMPDIR=str(self.scratch), OMP_NUM_THREADS="2", LC_ALL="C")
        self.write("fill.c", FILL)
        self.write("main.c", MAIN)

    def call(self, *words, status=0, **environment):
        before = self.environment
        self.environment = {**before, **environment}
        try:
            return self.finish(self.start(*words), status)
        finally:
            self.environment = before

    def cc(self, line, status=0, **environment):
        result = self.call(FIRTH, "cc", *line.split(), status=status, **environment)
        self.assertEqual(list(self.scratch.iterdir()), [])
        return result

    def real(self, line, status=0):
        return self.call("cc", *line.split(), status=status)

    def output_of(self, program="./a.out"):
        return self.call(program).stdout.strip()

    def read(self, name):
        return (self.folder / name).read_bytes()

    def has_kernel(self, name, function="fill"):
        return f" firth_{function}_" in self.call("nm", name).stdout
