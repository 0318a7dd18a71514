"""What each release has promised: its programs still build and run, and its names are still there.

A folder such as v0.1 is never edited once it is released. A later release adds a folder for what
it adds, and these tests fail until everything that is public is in one.
"""

import functools
import inspect
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

support = support_of("onnx")
firth = support.firth

HERE = Path(__file__).resolve().parent
ROOT, COMMAND = support.ROOT, support.FIRTH
RELEASES = sorted(HERE.glob("v[0-9]*"))
LANGUAGES = {"C": ["cc", "-std=c11"], "C++": ["c++", "-std=c++11", "-x", "c++"]}
FLAGS = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-D_POSIX_C_SOURCE=200809L"]
POSITIONAL = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD


def in_releases(pattern):
    return [path for release in RELEASES for path in sorted(release.glob(pattern))]


def text_of(paths):
    return "".join(path.read_text() for path in paths)


@functools.cache
def headers():
    paths = [path for path in (ROOT / "include").rglob("*.h") if path.name != "arrow.h"]
    return re.sub(r"/\*.*?\*/", "", text_of(paths), flags=re.S)


def public_functions():
    return set(re.findall(r"^(?!typedef)\w[^(;{\n]*\b(firth_\w+)\(", headers(), re.M))


def words_in(text):
    return set(re.findall(r"\w+", text))


class Programs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="firth-compat-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def succeed(self, release, *words):
        shutil.copytree(release / "sources", self.folder, dirs_exist_ok=True)
        variables = os.environ | {"PYTHONPATH": str(support.PACKAGE)}
        done = subprocess.run(words, cwd=self.folder, env=variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_they_build_and_run(self):
        linking = [f"-L{COMMAND.parent}", f"-Wl,-rpath,{COMMAND.parent}", "-lfirth"]
        for program in in_releases("*.c"):
            for language, compiler in LANGUAGES.items():
                with self.subTest(program=program, language=language):
                    words = [*compiler, *FLAGS, f"-I{ROOT / 'include'}", program, *linking]
                    self.succeed(program.parent, *words, "-o", "program")
                    self.succeed(program.parent, "./program")
        for program in in_releases("package.py"):
            self.succeed(program.parent, sys.executable, program)


class Names(unittest.TestCase):
    def test_a_program_calls_each_public_function(self):
        programs = [path for path in in_releases("*.[ch]") if path.name != "abi.c"]
        self.assertIn("firth_run", public_functions())
        self.assertEqual(public_functions() - words_in(text_of(programs)), set())

    def test_each_public_name_of_c_is_pinned(self):
        names = set(re.findall(r"\b(?:firth|FIRTH)_\w+", headers()))
        names = {
            name for name in names if not re.fullmatch(r"FIRTH_(\w+_)?H|FIRTH_VERSION\w*", name)
        }
        self.assertEqual(names - words_in(text_of(in_releases("abi.c"))), set())

    def test_the_reference_names_each_function_struct_and_field(self):
        bodies = "".join(re.findall(r"typedef struct \w+ \{(.*?)\}", headers(), re.S))
        bodies = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", bodies, flags=re.S)
        fields = set(re.findall(r"(\w+)(?:\[\w+\])?[,;]", bodies))
        names = set(re.findall(r"\bfirth_\w+", headers())) | fields
        missing = names - words_in((ROOT / "docs/api.md").read_text())
        self.assertIn("tape_budget", fields)
        self.assertEqual({n for n in missing if not re.fullmatch(r"(?!firth)\w+_count", n)}, set())

    def test_the_version_is_the_same_everywhere(self):
        major, minor, patch, text = re.findall(r'#define FIRTH_VERSION\w* "?([\d.]+)', headers())
        self.assertEqual([f"{major}.{minor}.{patch}", firth.__version__], [text, text])

    def test_each_command_takes_its_options(self):
        for line in text_of(in_releases("options.txt")).splitlines():
            if line.startswith("#"):
                continue
            command, _, options = line.partition(": ")
            words = [COMMAND, command, "--help"]
            helped = subprocess.run(words, capture_output=True, text=True, check=True).stdout
            with self.subTest(command):
                self.assertEqual(set(options.split()) - options_in(helped), set())


def options_in(helped):
    """One that takes a value ends in `=`."""
    found = re.findall(r"^ +(-[-\w]+)( [^ ])?", helped, re.M)
    return {name + "=" * bool(value) for name, value in found}


def public_members(owner):
    """Of a class, only what Firth adds to its bases."""
    if inspect.ismodule(owner):
        return {name for name in owner.__all__ if not name.startswith("_")}
    own = [kind for kind in owner.__mro__ if kind.__module__.startswith("firth")]
    names = {name for kind in own for name in [*vars(kind), *inspect.get_annotations(kind)]}
    return {name for name in names if not name.startswith("_")}


class Package(unittest.TestCase):
    def assert_takes_the_same_calls(self, function, promised):
        now, then = (inspect.signature(f).parameters for f in (function, promised))
        for place, old in enumerate(then.values()):
            new = list(now.values())[place] if old.kind in POSITIONAL else now[old.name]
            if old.kind != old.POSITIONAL_ONLY and old.name != "self":
                self.assertEqual((new.name, new.kind), (old.name, old.kind))
            if old.default is not old.empty:
                self.assertEqual(new.default, old.default)
        for new in now.values():
            is_variadic = new.kind in (new.VAR_POSITIONAL, new.VAR_KEYWORD)
            self.assertTrue(new.name in then or is_variadic or new.default is not new.empty, new)

    def compare(self, owner, promised, path, seen):
        """`promised` is a class of names.py, which stands for a module or a class."""
        for base in promised.__bases__:
            if base is not object:
                self.assertIn(base.__name__, [kind.__name__ for kind in owner.__mro__])
        fields = getattr(promised, "_fields", ())
        self.assertEqual(getattr(owner, "_fields", ())[: len(fields)], fields)
        for name in inspect.get_annotations(promised):
            self.assertIn(name, public_members(owner))
            seen.add(f"{path}.{name}")
        for name, member in vars(promised).items():
            with self.subTest(f"{path}.{name}"):
                if inspect.isclass(member):
                    self.compare(getattr(owner, name), member, f"{path}.{name}", seen)
                elif inspect.isfunction(member):
                    self.assert_takes_the_same_calls(getattr(owner, name), member)
                seen.add(f"{path}.{name}")

    def test_it_has_what_was_promised_and_no_more(self):
        seen = set()
        for path in in_releases("names.py"):
            promised = runpy.run_path(path)
            self.compare(firth, promised["firth"], "firth", seen)
            self.compare(firth.backend, promised["backend"], "firth.backend", seen)
        public = set()
        for module in firth, firth.backend:
            for name in public_members(module):
                member, path = getattr(module, name), f"{module.__name__}.{name}"
                public.add(path)
                if inspect.isclass(member):
                    public |= {f"{path}.{inner}" for inner in public_members(member)}
        self.assertEqual(public - seen, set())
        self.assertEqual({n for n in vars(firth) if n[0] != "_"} - set(firth.__all__), {"backend"})


if __name__ == "__main__":
    unittest.main()
