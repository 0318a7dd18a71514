"""The signal chain example, against NumPy."""

import sys
import unittest

import numpy as np
from support import EVERY_WAY, ROOT, NetworkTest

EXAMPLE = ROOT / "examples/signal_chain"


def levels(samples):
    # The DC blocker's response to a step has decayed to nothing within this length.
    centred = np.convolve(np.diff(samples.astype(float), prepend=0), 0.995 ** np.arange(6000))
    return np.convolve(centred**2, np.array([1, 2, 3, 4, 4, 3, 2, 1]) / 20)[3 : len(samples) : 4]


def events(levels):
    times, is_on = [], False
    for k, level in enumerate(levels):
        if level <= 0.05 if is_on else level > 0.2:
            times.append(4 * k + 3)
            is_on = not is_on
    return {"time": np.array(times), "is_start": np.arange(len(times)) % 2 == 0}


class SignalChain(NetworkTest):
    def test_bursts(self):
        command = sys.executable, EXAMPLE / "make_samples.py", "samples.npy", "--count", "20000"
        self.finish(self.start(*command))
        samples = np.load(self.folder / "samples.npy")
        power = levels(samples)
        self.assertGreater(np.abs(power[:, None] - [0.05, 0.2]).min(), 1e-4, "rounding may decide")
        expected = events(power)
        self.assertGreater(len(expected["time"]), 5)
        self.check(EXAMPLE / "signal_chain.mlir", {"samples": samples}, expected, ways=EVERY_WAY)


if __name__ == "__main__":
    unittest.main()
