"""Opens sources through source_dump.c."""

import json
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

cli = support_of("cli")
DUMP = str(Path(cli.FIRTH).with_name("source_dump"))


class SourceTest(cli.ProgramTest):
    def open(self, *specs, name="x"):
        """The last source. Its `rows` are one array, or a list if they differ in shape."""
        with tempfile.TemporaryDirectory() as folder:
            done = self.finish(self.start(DUMP, folder, *(f"{name}={spec}" for spec in specs)))
            self.assertEqual(done.stderr, "")
            arrays = {path.stem: np.load(path) for path in Path(folder).iterdir()}
        rows = arrays["rows"] if "rows" in arrays else [arrays[str(i)] for i in range(len(arrays))]
        return SimpleNamespace(**json.loads(done.stdout), rows=rows)

    def assert_reads(self, spec, expected):
        self.assert_same(self.open(spec).rows, expected)

    def assert_refused(self, spec, *phrases):
        with tempfile.TemporaryDirectory() as folder:
            errors = self.finish(self.start(DUMP, folder, f"x={spec}"), status=1).stderr
        self.assertEqual(len(errors.splitlines()), 1, errors)
        for phrase in phrases:
            self.assertIn(phrase, errors)


def idx(array):
    codes = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}
    magic = bytes([0, 0, codes[array.dtype.str[1:]], array.ndim])
    extents = np.array(array.shape, ">u4").tobytes()
    return magic + extents + array.astype(array.dtype.newbyteorder(">")).tobytes()
