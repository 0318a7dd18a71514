"""What the tests of frames share."""

import contextlib
import importlib
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
models = importlib.import_module("folders").support_of("onnx")
firth = models.firth
Frame = firth.Frame
same = np.testing.assert_array_equal


class FrameTest(models.ModelTest):
    @contextlib.contextmanager
    def refused(self, *phrases):
        with self.assertRaises(firth.InputError) as raised:
            yield
        for phrase in phrases:
            self.assertIn(phrase, str(raised.exception))
