"""Builds a derivative, and runs a C program against it under the sanitizers."""

from support import DerivativeTest

WARNINGS = "-O1", "-Wall", "-Werror", "-Wno-unknown-pragmas"
SANITIZERS = "-fsanitize=address,undefined", "-fno-sanitize-recover"

# Central differences of smooth functions of about 1 are good to 1e-8 with this step.
PRELUDE = """\
#include "out.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(test) ((test) ? 0 : (printf("line %d: %s\\n", __LINE__, #test), exit(1), 0))
#define NEAR(a, b) CHECK(fabs((a) - (b)) <= 1e-6 * (1 + fabs(b)))
#define SLOPE(value, of) __extension__({ \\
    double kept = (of); \\
    (of) = kept + 1e-5; double above = (value); \\
    (of) = kept - 1e-5; double below = (value); \\
    (of) = kept; (above - below) / 2e-5; })
#define GRADIENT(d, value, of, count) \\
    for (int at = 0; at < (count); at++) { \\
        double slope = SLOPE(value, (of)[at]); NEAR((d)[at], slope); }

/* On the heap, where the sanitizer sees both ends. */
static void *held[64];
static int held_count;
static inline double *reals(int count) {
    double *x = held[held_count++] = malloc(count * sizeof *x);
    for (int i = 0; i < count; i++) x[i] = sin(1.7 * i + held_count);
    return x;
}
"""


class DriverTest(DerivativeTest):
    def drive(self, words, body, before=""):
        """Returns the header and what was printed."""
        self.firth("build", *words, "-o", "out.c")
        end = "while (held_count) free(held[--held_count]);"
        self.write("main.c", f"{PRELUDE}{before}\nint main(void) {{{body}\n{end}\n}}\n")
        self.finish(
            self.start("cc", *WARNINGS, *SANITIZERS, "main.c", "out.c", "-lm", "-o", "main")
        )
        return (self.folder / "out.h").read_text(), self.finish(self.start("./main")).stdout

    def header(self, *words):
        self.firth("build", *words, "--cpu", "scalar", "-o", "out.c")
        return (self.folder / "out.h").read_text()

    def assert_refused(self, words, *phrases):
        self.assert_fails(["build", *words, "-o", "out.c"], *phrases)
