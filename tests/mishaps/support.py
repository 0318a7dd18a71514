"""Small jobs with known answers, in a world of their own: its cache, TMPDIR and compiler."""

import ctypes
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

HERE = Path(__file__).resolve().parent
cli, embed = support_of("cli"), support_of("embed")
FIRTH = cli.FIRTH
PACKAGE = str(Path(FIRTH).parent / "python")

X = cli.floats(1, 4)

# These tests run the same few compilations hundreds of times.
REMEMBERING_CC = """
for word; do
    case $word in *.c|*.i) source=$word;; esac
    [ "$last" = -o ] && output=$word
    last=$word
done
[ "$source" ] && [ "$output" ] && [ "${output#/}" != "$output" ] || exec cc "$@"
echo >> compiled
sum=$(cksum < "$source")
kept=$MEMORY/${sum% *}
[ -f "$kept" ] && exec cp "$kept" "$output"
cc "$@" && cp "$output" "$kept.$$" && mv "$kept.$$" "$kept"
"""


def weights(seed, width=4):
    return cli.floats(seed + 1, 4, width)[seed]


def product(seed, width=4):
    """Its results are y = x W and z = -y."""
    nodes = [embed.node("MatMul", "x W", "y"), embed.node("Neg", "y", "z")]
    results = {"y": [1, width], "z": [1, width]}
    proto = embed.model(nodes, {"x": [1, 4]}, results, {"W": weights(seed, width)})
    return proto.SerializeToString()


def obey_permissions():
    """Root too, by giving up CAP_DAC_OVERRIDE. Others cannot, and have no need."""
    drop_capability, override = 24, 1
    ctypes.CDLL(None).prctl(drop_capability, override, 0, 0, 0)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


class MishapTest(cli.ProgramTest):
    tools = tempfile.TemporaryDirectory()

    def setUp(self):
        super().setUp()
        self.folder = self.folder.resolve()
        self.entries, self.scratch = self.folder / "cache", self.folder / "tmp"
        self.scratch.mkdir(0o700)
        self.environment.pop("XDG_CACHE_HOME", None)
        self.environment.update(
            FIRTH_CACHE=str(self.entries),
            FIRTH_CC=self.script("remembering-cc", REMEMBERING_CC),
            FIRTH_CFLAGS="-O0",
            MEMORY=self.tools.name,
            TMPDIR=str(self.scratch),
            HOME=str(self.folder / "home"),
            LC_ALL="C",
            OMP_NUM_THREADS="1",
        )
        self.write("k.c", "int answer(void) { return 42; }\n")
        self.write("net.onnx", product(0))
        self.save(x=X)

    def shim(self, **settings):
        """The variables that put shim.inc to work."""
        library = Path(self.tools.name, "shim.so")
        if not library.exists():
            words = "cc", "-shared", "-fPIC", "-xc", HERE / "shim.inc", "-o", library
            subprocess.run(words, check=True)
        return {"LD_PRELOAD": str(library), **{k: str(v) for k, v in settings.items()}}

    def launch(self, *words, before=None, **variables):
        """A variable that is None is not set."""
        environment = {k: v for k, v in (self.environment | variables).items() if v is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
        process = subprocess.Popen(
            words,
            cwd=self.folder,
            env=environment,
            preexec_fn=before,
            **pipes,
        )
        self.addCleanup(process.kill)
        return process

    def attempt(self, *words, **options):
        """The command's status, and what it printed on each stream."""
        process = self.launch(FIRTH, *words, **options)
        output, errors = process.communicate()
        return process.returncode, output, errors

    def python(self, program, **options):
        prologue = "import firth, numpy as np\nx = np.load('x.npy')\n"
        return self.launch(sys.executable, "-c", prologue + program, PYTHONPATH=PACKAGE, **options)

    def compilations(self):
        """Since this was last asked."""
        log = self.folder / "compiled"
        count = log.read_text().count("\n") if log.exists() else 0
        log.unlink(missing_ok=True)
        return count

    def assert_answers(self, **options):
        """Runs the C function and the model."""
        self.assertIn("= 42", self.finish(self.launch(FIRTH, "run", "k.c", **options)).stdout)
        self.finish(self.launch(FIRTH, "run", "net.onnx", "x=x.npy", "-o", "out", **options))
        self.assert_same(np.load(self.folder / "out/y.npy"), X @ weights(0))
        (self.folder / "out/y.npy").unlink()

    def assert_refused(self, *phrases, **options):
        for words in ["k.c"], ["net.onnx", "x=x.npy"]:
            status, _, errors = self.attempt("run", *words, **options)
            self.assertEqual((status, errors.count("error:")), (1, 1), errors)
            for phrase in phrases:
                self.assertIn(phrase, errors)

    def litter(self):
        """Scratch folders, and what compilers have left outside them."""
        return [*self.folder.rglob(".firth-*"), *self.scratch.glob("cc*")]
