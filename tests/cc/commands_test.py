"""The other commands take a source's flags from compile_commands.json."""

import json
import unittest

from support import DriverTest

SOURCE = """\
#include "quoted.h"
#include <angled.h>
#include <system.h>
#ifdef GONE
#error it was undefined
#endif
int total(void) { return QUOTED + ANGLED + SYSTEM + FORCED + sizeof(TEXT) + EXTRA; }
"""
FLAGS = ["-iquote", "../q", "-I../my headers", "-isystem../s", "-include", "../forced.h"]
FLAGS += ['-DTEXT="a b"', "-DEXTRA=7", "-DEXTRA=50000", "-DGONE", "-UGONE", "-c", "../src/total.c"]


class Commands(DriverTest):
    def setUp(self):
        super().setUp()
        self.write("src/total.c", SOURCE)
        self.write("q/quoted.h", "#define QUOTED 10\n")
        self.write("my headers/angled.h", "#define ANGLED 200\n")
        self.write("s/system.h", "#define SYSTEM 3000\n")
        self.write("forced.h", "#define FORCED 600000\n")

    def record(self, path, *entries):
        self.write(path, json.dumps(entries))

    def total(self, *words):
        return int(self.results("src/total.c", "--entry", "total", *words)["return"])

    def test_arguments_in_the_build_folder(self):
        other = {"directory": "/", "file": "total.c", "command": "cc -DEXTRA=1"}
        entry = {"directory": ".", "file": "../src/total.c", "arguments": ["cc", *FLAGS]}
        self.record("build/compile_commands.json", other, entry)
        self.assertEqual(self.total(), 653214)
        self.assertEqual(self.total("-DEXTRA=0"), 603214)
        note = self.firth("check", "src/total.c", "--entry", "total").stderr
        self.assertRegex(note, "src/total.c: note: .*/build/compile_commands.json")
        self.assert_fails(["explain", "src/total.c", "--compile-commands", "none"], "quoted.h")

    def test_command_in_a_named_file(self):
        command = r"""cc -iquote ../q "-I../my headers" -isystem ../s -include ../forced.h"""
        command += r""" -DTEXT=\"a\ b\" '-DEXTRA=(1 + 1)' -fwrapv"""
        folder, file = str(self.folder / "out"), str(self.folder / "src/total.c")
        self.record(
            "out/compile_commands.json", {"directory": folder, "file": file, "command": command}
        )
        self.assertEqual(self.total("--compile-commands", "out"), 603216)
        errors = self.firth("explain", "src/total.c", "--compile-commands", "out").stderr
        self.assertIn("-fwrapv changes what C means", errors)
        self.assert_fails(["explain", "fill.c", "--compile-commands", "out"], "no entry for fill.c")

    def test_contraction_off_is_exact(self):
        entry = {"directory": ".", "file": "fill.c", "command": "cc -ffp-contract=off"}
        exact = self.firth("show", "fill.c", "--as", "c", "--exact").stdout
        self.assertNotEqual(self.firth("show", "fill.c", "--as", "c").stdout, exact)
        self.record("compile_commands.json", entry)
        self.assertEqual(self.firth("show", "fill.c", "--as", "c").stdout, exact)

    def test_sources_that_disagree(self):
        self.record(
            "compile_commands.json",
            {"directory": ".", "file": "fill.c", "command": "cc -DSTEP=1"},
            {"directory": ".", "file": "main.c", "command": "cc -DSTEP=2"},
        )
        self.assert_fails(["explain", "fill.c", "main.c"], "-DSTEP=2", "-DSTEP=1")
        self.firth("explain", "fill.c", "main.c", "-DSTEP=2")

    def test_damage(self):
        entry = '[{"directory": ".", "file": "fill.c", %s}]'
        for text, phrase in (
            ("[\n{,", "compile_commands.json:2:2: error"),
            ("{}", "expected a list"),
            ("[3]", "entry 1 needs"),
            (entry % '"arguments": ["cc", 3]', "entry 1 needs"),
            (entry % '"command": "cc \'-DA"', "entry 1 needs"),
        ):
            self.write("compile_commands.json", text)
            self.assert_fails(["explain", "fill.c"], phrase)


if __name__ == "__main__":
    unittest.main()
