"""What `cmake --install` leaves, after it has been moved: used as its users would use it."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

cli = support_of("cli")
BUILD = Path(cli.FIRTH).parent

# It also defines a name that the library uses inside.
HOST = """\
#include <firth.h>
#include <stdio.h>

int firth_format(void) { return 0; }

int main(void) {
    const char *path = "twice.c";
    firth_module *module;
    firth_error error;
    float x = 21;
    firth_data input = {.dtype = FIRTH_FLOAT32, .elements = &x}, result = {0};
    if (firth_open_module(&(firth_config){.sources = &path, .source_count = 1}, &module, &error) ||
        firth_run(module, &input, &result, &error))
        return puts(error.message);
    printf("%g", *(float *)result.elements);
    return firth_format();
}
"""

PROJECT = """\
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C)
find_package(Firth 0.1 REQUIRED)
add_executable(with_shared host.c)
target_link_libraries(with_shared PRIVATE Firth::firth)
add_executable(with_static host.c)
target_link_libraries(with_static PRIVATE Firth::static)
firth_add_library(fast SOURCES twice.c SERIAL)
add_executable(with_built built.c)
target_link_libraries(with_built PRIVATE fast)
"""

BUILT = '#include "fast.h"\n#include <stdio.h>\nint main(void) { printf("%g", twice(21)); }\n'


class Installed(cli.ProgramTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        place = tempfile.TemporaryDirectory()
        cls.addClassCleanup(place.cleanup)
        subprocess.run(
            ["cmake", "--install", BUILD, "--prefix", "/opt/firth"],
            env={**os.environ, "DESTDIR": place.name},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        cls.prefix = Path(place.name, "opt/firth").rename(Path(place.name, "moved"))
        cls.libraries = next(cls.prefix.rglob("libfirth.a")).parent
        cls.command = cls.prefix / "bin/firth"

    def setUp(self):
        super().setUp()
        self.write("twice.c", "float twice(float x) { return 2 * x; }\n")
        self.write("host.c", HOST)

    def output_of(self, *words):
        return self.finish(self.start(*words)).stdout

    def test_the_command_finds_its_parts(self):
        version = self.output_of(self.command, "--version")
        self.assertEqual(version, self.firth("--version").stdout)
        self.assertEqual("MPI: yes" in version, (BUILD / "libfirth_mpi.so").exists())
        alone = shutil.copy(self.command, self.folder)
        self.assertIn("MPI: no", self.output_of(alone, "--version"))

    def test_pkg_config(self):
        self.environment["PKG_CONFIG_PATH"] = str(self.libraries / "pkgconfig")
        flags = self.output_of("pkg-config", "--cflags", "--libs", "--static", "firth")
        self.output_of("cc", "host.c", *shlex.split(flags.replace("-lfirth", "-l:libfirth.a")))
        self.assertEqual(self.output_of("./a.out"), "42")
        flags = self.output_of("pkg-config", "--cflags", "--libs", "firth")
        self.output_of("cc", "host.c", *shlex.split(flags), f"-Wl,-rpath,{self.libraries}")
        self.assertEqual(self.output_of("./a.out"), "42")

    def test_find_package(self):
        self.write("CMakeLists.txt", PROJECT)
        self.write("built.c", BUILT)
        self.output_of("cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assertIn(str(self.command), self.output_of("cmake", "--build", "out", "--verbose"))
        for program in ("with_shared", "with_static", "with_built"):
            self.assertEqual(self.output_of(f"out/{program}"), "42")

    def options_of(self, command):
        lines = self.firth(command, "--help").stdout.splitlines()
        return {line.split()[0] for line in lines if line.startswith("  -")}

    def test_the_manual_page(self):
        page = self.prefix / "share/man/man1/firth.1"
        shown = self.finish(self.start("groff", "-man", "-ww", "-Tascii", "-P-cbou", page))
        self.assertEqual(shown.stderr, "")
        for command in ("build", "run", "bench", "tune", "show", "train"):
            self.assertIn(f"firth {command} SOURCE", shown.stdout)
            self.assertLessEqual(self.options_of(command), set(shown.stdout.split()))

    def complete(self, *words):
        script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _firth firth "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
        path = self.prefix / "share/bash-completion/completions/firth"
        return self.output_of("bash", "-c", script, path, "firth", *words).split()

    def test_completion(self):
        self.assertEqual(self.complete("b"), ["build", "bench"])
        for command in ("build", "train"):
            self.assertEqual(set(self.complete(command, "a.c", "-")), self.options_of(command))
        self.assertEqual(self.complete("run", "--target", "=", "c"), ["cpu", "cuda"])
        self.assertEqual(self.complete("run", "tw"), [])  # which leaves files to the shell
        for option in ("--as", "--cpu", "--target"):
            choices = self.complete("show", option, "")
            self.assertTrue(choices)
            for choice in choices:
                self.firth("show", option, choice, "--help")


if __name__ == "__main__":
    unittest.main()
