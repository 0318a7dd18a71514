"""A stored capture replays, with its field, its global, and its NULL and overlapping pointers."""

import unittest

from samples import SampleTest


class Version1(SampleTest):
    def test_replay(self):
        self.take("captures/1")
        memory = [1.0, 2, 3, 4, 5, 6, 7, 8]  # the call had u at 1, v at 2, and a gain of 2
        for i in range(4):
            memory[2 + i] = 2 * (memory[i] + memory[2 + i])
        found = self.results("solver.c", "--inputs", "step.capture")
        self.assert_same(found["v"], memory[2:6])


if __name__ == "__main__":
    unittest.main()
