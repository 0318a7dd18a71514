"""The table of kernels, --trace and --debug, on networks."""

import json
import unittest

import numpy as np
from support import NetworkTest

ROOTS = """\
dfg.operator @lower inputs(%x: f32) outputs(%y: f32) {
  %one = arith.constant 1.0 : f32
  %less = arith.subf %x, %one : f32
  dfg.output %less : f32
}
dfg.operator @root inputs(%x: f32) outputs(%y: f32) {
  %root = math.sqrt %x : f32
  dfg.output %root : f32
}
dfg.region @roots inputs(%x: f32) outputs(%z: f32) {
  %a_in, %a_out = dfg.channel() : f32
  dfg.instantiate @lower inputs(%x) outputs(%a_in) : (f32) -> f32
  dfg.instantiate @root inputs(%a_out) outputs(%z) : (f32) -> f32
}
"""


class WatchTest(NetworkTest):
    def words(self, command, x, *rest):
        return [command, *self.sources(ROOTS), *self.save(x=np.float32(x)), *rest]

    def test_a_fused_stage_is_counted_and_traced(self):
        words = self.words("bench", np.full(1000, 5), "--json", "--trace", "t.json")
        (kernel,) = json.loads(self.firth(*words).stdout)["kernels"]
        self.assertEqual(
            (kernel["node"], kernel["operations"], kernel["bytes"]), ("lower, root", 2000, 8000)
        )
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertEqual(sum(e["args"]["operations"] for e in events if e["ph"] == "X"), 2000)

    def test_each_machine_is_traced(self):
        self.firth(*self.words("run", [5, 10], "--queues", "--trace", "t.json"))
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertEqual({e["name"] for e in events if e["ph"] == "X"}, {"lower", "root"})

    def test_a_nan_is_found_at_its_process_or_its_input(self):
        output = self.firth(*self.words("run", [5, 10], "--debug")).stdout
        self.assertRegex(output, r"lower: y: float32 .*min 4, mean 6.5, max 9\n")
        words = self.words("run", [5, 0], "--debug", "-o", "out")
        self.assert_fails(words, "net.mlir: root: error: a token pushed to y is NaN")
        self.assertEqual(list((self.folder / "out").glob("*")), [])
        self.assert_fails(self.words("run", [5, np.nan], "--debug"), "lower", "of an input is NaN")


if __name__ == "__main__":
    unittest.main()
