"""Types the commands of the README, the guides and the examples, as a reader would.

Each page has one shell, in a folder that looks like a clone with `firth` on the PATH. A `sh` block
has commands that must succeed. In a `console` block they follow `$ `, and must also print what is
shown, where `...` stands for any text. One that is shown with an error must fail. A comment just
above a block says what else to do with it:

    <!-- file: NAME -->        write it to NAME
    <!-- from: PATH -->        nothing; references_test.py finds it in that file
    <!-- within 5% -->         allow its numbers to differ by this much, and not just by rounding
    <!-- within 5%, cut short from `A` to `B` -->      the same, and type B in place of A
    <!-- not run: REASON -->   nothing; not_run_test.py reports it as skipped

    FIRTH=build/firth python3 tests/docs/commands_test.py [-k WORD_OF_A_PATH]
"""

import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

from pages import FIRTH, FOLLOWED, ROOT, blocks, prose

COMMAND = r"(?:.*\\\n)*.*\n"
NUMBER = r"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"
OF_THE_MACHINE = re.compile(rf"{NUMBER}(?: (?:ns|us|ms|s|rows/s|lanes)|x)\b")
ROUNDING = 1e-3  # processors round differently, and a few digits are shown
CACHE = tempfile.TemporaryDirectory()


@dataclass
class Step:
    line: int
    command: str
    shown: str = "..."
    tolerance: float = ROUNDING


def steps_of(block):
    if name := re.fullmatch(r"file: (\S+)", block.mark):
        return [Step(block.line, f"cat > {name[1]} <<'END OF FILE'\n{block.text}END OF FILE\n")]
    if block.language == "sh" and not block.mark:
        return [Step(block.line, command) for command in re.findall(COMMAND, block.text)]
    mark = re.fullmatch(r"(?:within (\d+)%(?:, cut short from `(.+)` to `(.+)`)?)?", block.mark)
    if block.language == "console" and block.text.startswith("$ ") and mark:
        tolerance = int(mark[1]) / 100 if mark[1] else ROUNDING
        text = block.text.replace(mark[2], mark[3]) if mark[2] else block.text
        pairs = re.findall(rf"^\$ ({COMMAND})((?:(?!\$ ).*\n)*)", text, re.M)
        return [Step(block.line, command, shown, tolerance) for command, shown in pairs]
    raise AssertionError(f"line {block.line}: nothing would check this block")


def comparable(output):
    return " ".join(OF_THE_MACHINE.sub("#", output).split())


def agrees(shown, printed, tolerance=ROUNDING):
    pattern, numbers = "", []
    for i, part in enumerate(re.split(NUMBER, comparable(shown))):
        if i % 2:
            pattern += NUMBER
            numbers.append(float(part))
        else:
            pattern += ".*?".join(map(re.escape, re.split(r" ?\.\.\. ?", part)))
    match = re.fullmatch(pattern, comparable(printed))
    return bool(match) and all(
        math.isclose(number, float(text), rel_tol=tolerance)
        for number, text in zip(numbers, match.groups(), strict=True)
    )


def make_clone(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "cmake").symlink_to(ROOT / "cmake")
    (folder / "build").mkdir()
    (folder / "build/firth").symlink_to(FIRTH)


def type_in(steps, folder):
    """Gives each step's status and output."""
    make_clone(folder / "firth")
    script = "set -o pipefail\n" + "".join(
        f'{{ {step.command}}} > "$1/{i}" 2>&1 < /dev/null\necho $?\n'
        for i, step in enumerate(steps)
    )
    path = os.pathsep.join([str(FIRTH.parent), os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = {
        "PATH": path,
        "HOME": str(folder),
        "PYTHONPATH": str(FIRTH.parent / "python"),
        "FIRTH_CACHE": CACHE.name,
        "FIRTH_CFLAGS": "-O1",  # to save time
        "OMP_WAIT_POLICY": "passive",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = "bash", "-c", script, "bash", folder
    statuses = subprocess.check_output(command, cwd=folder / "firth", env=environment).split()
    return [(int(status), (folder / str(i)).read_text()) for i, status in enumerate(statuses)]


class Pages(unittest.TestCase):
    def follow(self, page):
        text = page.read_text()
        if "fortran" in str(page.relative_to(ROOT)) and not shutil.which("gfortran"):
            self.skipTest("no gfortran")
        for data in re.findall(r"/usr/share/datasets/[\w-]+", text):
            if not os.path.isdir(data):
                self.skipTest(f"no {data}")
        self.assertNotRegex(prose(text), r"\n\n    ", "only fenced blocks are checked")
        typed = [
            block for block in blocks(text) if not block.mark.startswith(("from:", "not run:"))
        ]
        steps = [step for block in typed for step in steps_of(block)]
        with tempfile.TemporaryDirectory() as folder:
            outcomes = type_in(steps, Path(folder))
        for step, (status, printed) in zip(steps, outcomes, strict=True):
            with self.subTest(line=step.line):
                story = f"\n$ {step.command}{printed}\nThe page shows:\n{step.shown}"
                self.assertEqual(status != 0, "error" in re.findall(r"(\w+):", step.shown), story)
                self.assertTrue(agrees(step.shown, printed, step.tolerance), story)


for page in FOLLOWED:
    name = "test_" + re.sub(r"\W", "_", str(page.relative_to(ROOT)))
    setattr(Pages, name, lambda self, page=page: self.follow(page))


class Comparison(unittest.TestCase):
    def test_what_may_differ(self):
        self.assertTrue(
            agrees("y = 1.5000 in 3.2 ms\n...\nok", "y =  1.5001 in 910 us\na\nb\nok\n")
        )
        self.assertTrue(agrees("loss 0.10", "loss 0.11", tolerance=0.2))

    def test_what_may_not(self):
        for printed in "y = 1.6 ok", "y = -1.5 ok", "z = 1.5 ok", "y = nan ok", "y = 1.5 ok?", "":
            self.assertFalse(agrees("y = 1.5 ... ok", printed), printed)
        self.assertFalse(agrees("", "warning"))


if __name__ == "__main__":
    with CACHE:
        unittest.main()
