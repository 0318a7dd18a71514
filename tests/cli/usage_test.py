"""Help, wrong usage (status 2) and faults in the sources (status 1)."""

import re
import unittest

from support import ROOT, SCALE, ProgramTest

COMMANDS = ("build", "run", "check", "bench", "tune", "explain", "show")


class UsageTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("scale.c", SCALE)

    def test_help_and_version(self):
        parts = "libclang", "libjpeg", "libpng", "MPI", "CUDA", "OpenCL"
        lines = "".join(f"{part}: (yes|no), .*\n" for part in parts)
        self.assertRegex(self.firth("--version").stdout, rf"^firth \d+\.\d+\.\d+\n{lines}$")
        overview = self.firth("--help").stdout
        self.assertEqual(self.firth(status=2).stderr, overview)
        for command in COMMANDS:
            self.assertIn(f"\n  {command} ", overview)
            self.assertIn(f"usage: firth {command} ", self.firth(command, "--help").stdout)
        self.assertEqual(self.firth("help").stdout, overview)
        self.assertEqual(self.firth("help", "run").stdout, self.firth("run", "-h").stdout)

    def test_without_libclang(self):
        for library, reason in (("absent.so", "absent.so"), ("libm.so.6", "has no clang_")):
            self.environment["FIRTH_LIBCLANG"] = library
            self.assertIn("libclang: no", self.firth("--version").stdout)
            self.assert_fails(["explain", "scale.c"], "scale.c: error:", "install libclang", reason)

    def test_values_may_be_joined_and_sources_may_look_like_options(self):
        self.write("-a.c", "int a = A + B;")
        code = self.firth("show", "--as=c", "-DA=1", "-D", "B=2", "--", "-a.c").stdout
        self.assertIn("#define A 1", code)
        self.assertIn("#define B 2", code)

    def test_unstable_views_say_so(self):
        for view in ("ir", "dot", "svg", "plan", "schedule", "c"):
            shown = self.firth("show", "scale.c", "--as", view).stdout
            self.assertEqual("Unstable" in shown, view not in ("schedule", "c"), view)

    def test_every_option_is_in_the_manual(self):
        manual = (ROOT / "docs/commands.md").read_text()
        for command in COMMANDS:
            for option in re.findall(r"^  (-\S+)", self.firth(command, "-h").stdout, re.MULTILINE):
                self.assertIn(f"`{option}", manual)

    def test_wrong_usage(self):
        for line, phrase in {
            "compile scale.c": "'compile' is not a command",
            "scale.c": "put one before it",
            "-O2 -c scale.c": 'make CC="firth cc"',
            "help compile": "'compile' is not a command",
            "run": "no source",
            "run scale.c --ent f": "in full: --entry",
            "run scale.c --fast": "unknown option '--fast'",
            "run scale.c -x": "unknown option '-x'",
            "run scale.c --entry": "--entry needs F",
            "run scale.c --entry=": "--entry needs F",
            "run scale.c --exact=1": "--exact takes no value",
            "run scale.c --json": "--json is not an option of 'run'",
            "run scale.c --entry a --entry b": "only one --entry",
            "run scale.c --threads 0": "from 1 to",
            "run scale.c --threads two": "'two'",
            "run scale.c --cpu sse": "'sse'",
            "run scale.c --target gpu": "'gpu'",
            "run scale.c --size n": "NAME=INTEGER",
            "run scale.c --size n=1.5": "NAME=INTEGER",
            "run scale.c --size n=1 --size n=2": "twice",
            "run scale.c -D1x": "NAME=VALUE",
            "check scale.c --rtol -1": "'-1'",
            "check scale.c --atol nan": "'nan'",
            "build scale.c": "-o OUT.c",
            "build scale.c -o out.o": ".c, .so or .cu",
            "build scale.c -o out.cu --target opencl": "only for --target cuda",
            "build scale.c -o out.c --target cuda --small": "--small does not go with a GPU",
            "run scale.c --target opencl --trace x": "--trace does not go with a GPU",
            "run scale.c --target opencl --debug": "--debug does not go with a GPU",
            "run scale.c --target opencl --cpu avx2": "--cpu does not go with a GPU",
            "run net.mlir --target opencl --queues": "--queues does not go with a GPU",
            "run scale.c --tf32": "--tf32 is only for --target cuda",
            "train net.onnx --target cuda --tf32 --exact": "either --tf32 or --exact",
            "build scale.c -o out.c --name a-b": "identifier",
            "build scale.c -o out.c --target interp": "run, check and bench",
            "build scale.c -o out.c --trace x": "--trace is not an option of 'build'",
            "build scale.c -o out.c --weights w": "only for models",
            "build net.onnx --weights w --fortran": "-o OUT.c",
            "build scale.c -o out.c --small --threads 2": "one thread",
            "show scale.c --as png": "'png'",
            "show scale.c --after nothing": "forkify",
            "show scale.c --as c --after front": "--after goes with",
        }.items():
            with self.subTest(line):
                self.assert_fails(line.split(), phrase, "--help", status=2)

    def test_missing_models_and_networks(self):
        self.assert_fails(["run", "net.onnx"], "net.onnx: error: ", "cannot open")
        self.assert_fails(["run", "net.mlir"], "net.mlir: error: ", "cannot open")

    def test_faults_in_sources(self):
        self.write("broken.c", "void f(int n) {\n    n = ;\n}\n")
        for words in (["build", "-o", "out.c"], *([command] for command in COMMANDS[1:])):
            self.assert_fails([*words, "broken.c"], "broken.c:2:9: error: ")
        self.assert_fails(["run", "absent.c"], "absent.c: error: ")
        self.assert_fails(["run", "scale.c", "x.npy"], "NAME=FILE")
        self.assert_fails(["run", "scale.c", "t.csv"], "NAME=FILE")
        self.assert_fails(["run", "solver.F90"], "does not read Fortran")
        self.assert_fails(["run", "net.pt"], "export the model to ONNX")
        self.assert_fails(["explain", "scale.c", "--entry", "f"], "no function 'f'", "scale")


if __name__ == "__main__":
    unittest.main()
