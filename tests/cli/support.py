"""Runs the program in a scratch folder with a cache of its own."""

import os
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
FIRTH = str(Path(os.environ.get("FIRTH", ROOT / "build/firth")).resolve())

SCALE = """\
void scale(int n, float a, const float x[n], float y[n]) {
    for (int i = 0; i < n; i++)
        y[i] = a * x[i];
}
"""


class ProgramTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # One folder for all of a class's tests, so that a source is compiled once.
        cache = tempfile.TemporaryDirectory()
        cls.addClassCleanup(cache.cleanup)
        cls.cache = cache.name

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {**os.environ, "FIRTH_CACHE": self.cache}
        for name in ("CC", "FIRTH_CC"):
            self.environment.pop(name, None)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, str):
            contents = textwrap.dedent(contents).encode()
        path.write_bytes(contents)
        return path

    def script(self, name, body):
        path = self.write(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    def save(self, folder=".", **arrays):
        """Saves each array as NAME.npy, and returns the bindings."""
        (self.folder / folder).mkdir(exist_ok=True)
        for name, array in arrays.items():
            np.save(self.folder / folder / f"{name}.npy", array)
        return [f"{name}={Path(folder, name)}.npy" for name in arrays]

    def start(self, *words):
        return subprocess.Popen(
            words,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        )

    def finish(self, process, status=0):
        output, errors = process.communicate()
        self.assertEqual(process.returncode, status, f"{process.args}\n{output}{errors}")
        return subprocess.CompletedProcess(process.args, status, output, errors)

    def firth(self, *words, status=0):
        return self.finish(self.start(FIRTH, *words), status)

    def results(self, *words):
        """What `firth run` writes, by name."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            self.firth("run", *words, "-o", folder)
            return {path.stem: np.load(path) for path in Path(folder).iterdir()}

    def assert_fails(self, words, *phrases, status=1):
        errors = self.firth(*words, status=status).stderr
        self.assertEqual(errors.count("error:"), 1, errors)
        for phrase in phrases:
            self.assertIn(phrase, errors)

    def assert_same(self, actual, expected):
        expected = np.asarray(expected)
        self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(actual, expected)


def floats(*shape):
    """Small whole numbers, whose sums and products are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(np.float32)
