"""What earlier releases have written, in FORMAT/VERSION. See docs/formats.md before any change."""

import shutil
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

HERE = Path(__file__).resolve().parent
cli = support_of("cli")


class SampleTest(cli.ProgramTest):
    def take(self, sample):
        """Copies it to the folder that commands run in."""
        self.environment.setdefault("FIRTH_CFLAGS", "-O0")
        shutil.copytree(HERE / sample, self.folder, dirs_exist_ok=True)
