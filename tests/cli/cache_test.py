"""The C compiler, and the cache's keys. tests/mishaps has what may befall the cache."""

import platform
import unittest

from support import ProgramTest

ANSWER = '#include "k.h"\nint answer(void) { return K; }\n'


class CacheTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("k.c", ANSWER)
        self.write("k.h", "#define K 42\n")
        self.entries = self.folder / "cache"
        self.environment["FIRTH_CACHE"] = "cache"
        self.environment["FIRTH_CC"] = self.logging_compiler()

    def logging_compiler(self, flags=""):
        return self.script("logged-cc", f'echo "$@" >> log; exec cc {flags} "$@"')

    def answer(self, *words):
        """The answer, and the commands that compiled something for it."""
        log = self.write("log", "")
        value = self.results("k.c", *words)["return"]
        return value, [line for line in log.read_text().splitlines() if "-shared" in line]

    def assert_compiles(self, value, *words):
        answer, commands = self.answer(*words)
        self.assertEqual((answer, len(commands)), (value, 1))
        self.assertEqual(self.answer(*words), (value, []))
        return commands[0]

    def test_whatever_changes_the_code_changes_the_key(self):
        self.assertIn("-O3 -fopenmp -march=native", self.assert_compiles(42))
        self.write("k.h", "#define K 43\n")
        self.assert_compiles(43)
        self.write("k.c", ANSWER.replace("K;", "-K;"))
        self.assert_compiles(-43)
        self.assertIn("-ffp-contract=off", self.assert_compiles(-43, "--exact"))
        self.assertNotIn("native", self.assert_compiles(-43, "--cpu", "scalar"))
        self.assert_compiles(-43, "--threads", "3")
        self.assert_compiles(-43, "-DOTHER")
        self.logging_compiler("-U__VERSION__ -D__VERSION__=99")
        self.assert_compiles(-43)
        self.environment["FIRTH_CFLAGS"] = "-O1 -g"
        self.assertIn("-O1 -g", self.assert_compiles(-43))

    def test_which_compiler_is_used(self):
        self.environment.update(FIRTH_CC="", CC=f"env  {self.logging_compiler()} -g0")
        self.assertIn("-g0 ", self.assert_compiles(42))
        self.environment["FIRTH_CC"] = "no-such-cc"
        self.assert_fails(["run", "k.c"], "cannot start the C compiler 'no-such-cc'", "FIRTH_CC")

    def test_a_failing_compiler(self):
        for body, phrase in (
            ("echo out of cheese >&2; exit 3", "status 3:\nout of cheese"),
            ("kill -9 $$", "signal 9"),
            ("exit 0", "wrote no library"),
        ):
            self.environment["FIRTH_CC"] = self.script("bad-cc", body)
            self.assert_fails(["run", "k.c"], "the C compiler", phrase)
        self.assertEqual({path.suffix for path in self.entries.iterdir()}, {".reach"})

    def test_code_for_another_processor_is_not_run(self):
        other = "neon" if platform.machine() == "x86_64" else "avx2"
        self.assert_fails(["run", "k.c", "--cpu", other], f"cannot run code for --cpu {other}")


if __name__ == "__main__":
    unittest.main()
