"""The commands of the training examples' READMEs, cut short."""

import re
import shlex
import sys
import unittest
from pathlib import Path

from training import cli

EXAMPLES = cli.ROOT / "examples"


class Examples(cli.ProgramTest):
    def follow(self, example, shorter):
        """Runs the README's first block of commands, and gives what each printed."""
        self.environment.setdefault("FIRTH_CFLAGS", "-O1")
        (self.folder / "examples").symlink_to(EXAMPLES)
        (self.folder / "build").mkdir()
        block = re.findall(r"(?:^    .*\n)+", (EXAMPLES / example / "README.md").read_text(), re.M)[
            0
        ]
        for old, new in shorter.items():
            self.assertIn(old, block)
            block = block.replace(old, new)
        programs = {"firth": cli.FIRTH, "python3": sys.executable}
        commands = map(shlex.split, block.replace("\\\n", "").splitlines())
        return [self.finish(self.start(programs[name], *words)).stdout for name, *words in commands]

    @unittest.skipUnless(Path("/usr/share/datasets/fashion-mnist").is_dir(), "no Fashion-MNIST")
    def test_fashion_mnist(self):
        data = {
            "data=/usr/share/datasets/fashion-mnist\n    ": "",
            "$data": "/usr/share/datasets/fashion-mnist",
        }
        printed = self.follow("fashion_mnist", data | {"--epochs 3": "--steps 150"})
        mlp, lenet = map(float, re.findall(r"([\d.]+)% of 10000", "".join(printed)))
        self.assertGreater(mlp, 77)
        self.assertGreater(lenet, 70)

    def test_emulator(self):
        printed = self.follow(
            "emulator", {"--sites 1000": "--sites 100", "--epochs 30": "--epochs 10"}
        )
        # Depths span ten orders of magnitude, so a transform that is lost would be far worse.
        self.assertLess(float(re.findall(r"median ([\d.]+)%", printed[-1])[0]), 40)


if __name__ == "__main__":
    unittest.main()
