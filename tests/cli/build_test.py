"""`firth build`, `explain` and `show`."""

import os
import unittest
from xml.etree import ElementTree

from support import SCALE, ProgramTest

CALLER = """\
#include "out.h"
#include <stdio.h>
int main(void) {
    static float x[1000], y[1000];
    for (int i = 0; i < 1000; i++) x[i] = i;
    scale(1000, 2, x, y);
    printf("%g %g", y[1], y[999]);
}
"""
TALKER = """\
#include <stdio.h>
void talk(int n) {
    for (int i = 0; i < n; i++) puts("hello");
}
"""


class SourceTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("scale.c", SCALE)

    def read(self, name):
        return (self.folder / name).read_text()


class BuildTest(SourceTest):
    def test_only_its_own_neighbours_are_replaced(self):
        words = "build", "scale.c", "--fortran", "-o", "out.c"
        for name in "out.h", "out.f90":
            mine = self.write(name, "mine")
            self.assert_fails(words, f"{name}: error: ", "did not write")
            self.assertEqual((self.read(name), list(self.folder.glob("out.*"))), ("mine", [mine]))
            mine.unlink()
        self.firth(*words)
        self.firth(*words)

    def call_through(self, *files):
        self.write("caller.c", CALLER)
        flags = self.environment.get("FIRTH_CFLAGS", "").split()
        self.finish(self.start("cc", *flags, "caller.c", *files, "-lm", "-o", "caller"))
        self.assertEqual(self.finish(self.start("./caller")).stdout, "2 1998")

    def test_c_and_its_header_replace_the_source(self):
        self.firth("build", "scale.c", "-o", "out.c")
        self.assertEqual(sorted(os.listdir(self.folder)), ["out.c", "out.h", "scale.c"])
        self.assertEqual(self.read("out.c"), self.firth("show", "scale.c", "--as", "c").stdout)
        self.call_through("out.c")

    def test_a_shared_library(self):
        self.firth("build", "scale.c", "-o", "out.so")
        self.assertEqual(sorted(os.listdir(self.folder)), ["out.h", "out.so", "scale.c"])
        self.call_through("./out.so")

    def test_kernels_take_the_given_name(self):
        self.firth("build", "scale.c", "-o", "out.c", "--name", "unusual")
        self.assertIn("unusual", self.read("out.c"))

    def test_a_source_is_never_overwritten(self):
        (self.folder / "link.c").symlink_to("scale.c")
        for words in ("build -o scale.c", "build -o ./link.c", "show -o scale.c"):
            self.assert_fails([*words.split(), "scale.c"], "would overwrite a source")
        self.assertEqual(self.read("scale.c"), SCALE)

    def test_the_users_header_is_neither_replaced_nor_hidden(self):
        self.write("k.h", "#define N 4\n")
        self.write("k.c", f'#include "k.h"\n{SCALE}')
        (self.folder / "out").mkdir()
        for output in ("k.so", "out/k.c"):
            self.assertIn("not written", self.firth("build", "k.c", "-o", output).stderr)
        self.assertEqual(self.read("k.h"), "#define N 4\n")
        self.assertEqual(os.listdir(self.folder / "out"), ["k.c"])

    def test_a_failure_leaves_the_old_output(self):
        self.write("talk.c", TALKER)
        self.write("out.c", "old")
        self.write("out.so", "old")
        (self.folder / "out.h").mkdir()
        before = sorted(os.listdir(self.folder))
        self.assert_fails(["build", "talk.c", "--strict", "-o", "out.c"], "talk.c:3:")
        self.assert_fails(["build", "scale.c", "-o", "out.c"], "out.h: error: ")
        self.assert_fails(["build", "scale.c", "-o", "absent/out.c"], "absent/out.c: error: ")
        self.environment["FIRTH_CC"] = "false"
        self.assert_fails(["build", "scale.c", "-o", "out.so"], "C compiler 'false' failed")
        self.assertEqual((self.read("out.c"), self.read("out.so")), ("old", "old"))
        self.assertEqual(sorted(os.listdir(self.folder)), before)

    def test_links_and_permissions_are_kept(self):
        self.write("real.c", "old").chmod(0o640)
        (self.folder / "out.c").symlink_to("real.c")
        self.firth("build", "scale.c", "-o", "out.c")
        self.assertIn("scale", self.read("real.c"))
        self.assertEqual((self.folder / "real.c").stat().st_mode & 0o777, 0o640)


class ViewTest(SourceTest):
    def test_explain_has_a_line_for_each_loop(self):
        self.write("talk.c", TALKER)
        output = self.firth("explain", "scale.c", "talk.c").stdout
        self.assertRegex(output, r"^scale\.c:2:5: .+\ntalk\.c:3:5: .*puts.*\n$")
        self.assertNotIn("scale", self.firth("explain", "scale.c", "talk.c", "--entry=talk").stdout)

    def test_views(self):
        for view in ("ir", "schedule", "plan", "c"):
            self.assertIn("scale", self.firth("show", "scale.c", "--as", view).stdout)
        for after, has_fork in (("front", False), ("forkify", True)):
            dot = self.firth("show", "scale.c", "--as", "dot", "--after", after).stdout
            self.assertEqual("Fork" in dot, has_fork)

    def test_a_picture(self):
        self.firth("show", "scale.c", "--as", "svg", "-o", "graph.svg")
        self.assertTrue(ElementTree.parse(self.folder / "graph.svg").getroot().tag.endswith("svg"))
        self.environment["PATH"] = str(self.folder)
        self.assert_fails(["show", "scale.c", "--as", "svg"], "install Graphviz")


if __name__ == "__main__":
    unittest.main()
