"""`firth tune` as a command. Nothing here depends on what is faster: see unit/search_test.c."""

import json
import signal
import time
import unittest
from pathlib import Path

import numpy as np
import onnx
from support import FIRTH, SCALE, ProgramTest, floats

HEADING = "firth-schedule: 1\n"
OTHERS = """\
# Mine.
---
source: "scale.c"
function: "other"
choices:
  threads: off  # too short
---
source: "far.c"
function: "scale"
choices:
  jam_i: 2
"""
STALE = '---\nsource: "scale.c"\nfunction: "scale"\nkernel: "gone"\nchoices:\n  threads: off\n'

# Runs the real compiler. The first two libraries are the reference and the default.
COMPILER = """\
for word; do case $word in *firth-output.c) code=$word;; esac; done
[ -z "$code" ] && exec cc "$@"
echo >> {count}
case $(wc -l < {count}) in
{cases}
esac
exec cc "$@" -O0
"""
DIFFER = """sed -i 's/^ *(scale)(\\(.*\\), firth_storage1,/(scale)(\\1, 7,/' "$code";;"""
CRASH = """sed -i 's/^ *(scale)(/__builtin_trap(); &/' "$code";;"""


class TuneTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("scale.c", SCALE)
        self.environment["FIRTH_CACHE"] = str(self.folder / "cache")

    def spoil(self, cases):
        script = COMPILER.format(count=self.folder / "count", cases=cases)
        self.environment["FIRTH_CC"] = self.script("spoiler", script)

    def hang_from(self, number):
        """Returns the file that gets the process's id."""
        path = self.folder / "pid"
        self.spoil(f"[{number}-9]) echo $$ > {path}.new; mv {path}.new {path}; exec sleep 600;;")
        return path

    def assert_nothing_is_left(self):
        left = [path.name for path in (self.folder / "cache").iterdir()]
        self.assertEqual([name for name in left if not name.endswith((".reach", ".ports"))], [])

    def test_bad_candidates_are_dropped_and_other_entries_kept(self):
        self.spoil(f"1|2) ;;\n3) {DIFFER}\n4) {CRASH}\n*) echo broken >&2; exit 1;;")
        file = self.write("all.schedule", HEADING + OTHERS + STALE)
        done = self.firth("tune", "scale.c", "n=1000", "-o", "all.schedule", "--budget", "600")
        for phrase in (
            "earlier entries: dropped: `scale` has no kernel `gone`",
            "dropped: y differs from the C compiler's build",
            "dropped: scale, built by firth, did not return",
            "dropped: the C compiler",
        ):
            self.assertIn(phrase, done.stderr)
        self.assertIn("saved the default in all.schedule", done.stdout)
        self.assertEqual(file.read_text(), HEADING + OTHERS)
        self.assertEqual((self.folder / "all.schedule.old").read_text(), HEADING + OTHERS + STALE)
        self.assert_nothing_is_left()
        self.write("scale.c", SCALE + SCALE.replace("scale", "other"))
        self.assertIn("threads=0", self.firth("explain", "scale.c", "--schedule", file).stdout)

    def test_a_file_without_a_version_gets_one(self):
        self.spoil("1|2) ;;\n*) exit 1;;")
        file = self.write("all.schedule", OTHERS.replace("---\n", "", 1) + STALE)
        self.firth("tune", "scale.c", "n=1000", "-o", "all.schedule", "--budget", "600")
        self.assertEqual(
            file.read_text().replace("---\n", ""), (HEADING + OTHERS).replace("---\n", "")
        )
        self.assertIn(HEADING, file.read_text())
        self.write("scale.c", SCALE + SCALE.replace("scale", "other"))
        self.assertIn("threads=0", self.firth("explain", "scale.c", "--schedule", file).stdout)

    def test_an_interrupt_ends_the_candidate_and_leaves_a_file(self):
        pid = self.hang_from(3)
        process = self.start(FIRTH, "tune", "scale.c", "n=1000", "--budget", "600")
        while not pid.exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        self.assertIn("saved the default", self.finish(process, -signal.SIGINT).stdout)
        self.assertEqual((self.folder / "scale.schedule").read_text(), HEADING)
        state = Path(f"/proc/{pid.read_text().strip()}/cmdline")
        self.assertEqual(state.read_text() if state.exists() else "", "")
        self.assert_nothing_is_left()

    def test_a_budget_that_runs_out_changes_no_file(self):
        self.hang_from(1)
        file = self.write("scale.schedule", HEADING + STALE)
        self.assertIn("raise --budget", self.firth("tune", "scale.c", "--budget", "0.3").stdout)
        self.assertEqual(file.read_text(), HEADING + STALE)

    def test_a_default_that_is_wrong_is_an_error(self):
        self.spoil(f"2) {DIFFER}")
        self.assert_fails(["tune", "scale.c", "n=1000"], "y differs")
        self.assertFalse((self.folder / "scale.schedule").exists())

    def test_a_model(self):
        ports = [onnx.helper.make_tensor_value_info(name, 1, [64, 64]) for name in "xy"]
        graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", "x", "y")], "g", *zip(ports))
        onnx.save(onnx.helper.make_model(graph), self.folder / "net.onnx")
        x = floats(64, 64)
        given = ["net.onnx", *self.save(x=x)]
        report = json.loads(self.firth("tune", *given, "--json", "--budget", "600").stdout)
        self.assertEqual((report["file"], report["dropped"]), ("net.schedule", 0))
        self.assertGreaterEqual(report["tried"], 1)
        self.assertGreaterEqual(report["speedup"], 1)
        self.assert_nothing_is_left()
        self.assert_same(self.results(*given, "--schedule", "net.schedule")["y"], np.maximum(x, 0))

    def test_what_is_refused_before_the_search(self):
        self.write("notes.txt", "Dear diary\n")
        for words, phrase, status in (
            ("scale.c -o notes.txt", "notes.txt:1", 1),
            ("scale.c -o scale.c", "scale.c: error", 1),
            ("scale.c -o .", "this is a folder", 1),
            ("scale.c -o absent/s", "absent", 1),
            ("scale.c --budget 0", "--budget takes a number of seconds", 2),
            ("scale.c --vjp x", "not an option of 'tune'", 2),
            ("net.mlir", "not for networks", 2),
        ):
            self.assert_fails(["tune", *words.split()], phrase, status=status)
        self.assertEqual((self.folder / "notes.txt").read_text(), "Dear diary\n")


if __name__ == "__main__":
    unittest.main()
