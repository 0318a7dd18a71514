"""Reports as skipped each block that commands_test.py cannot type, so none counts as passed."""

import unittest

from pages import FOLLOWED, ROOT, blocks


class NotRun(unittest.TestCase):
    def test_blocks(self):
        for page in FOLLOWED:
            for block in blocks(page.read_text()):
                if block.mark.startswith("not run: "):
                    with self.subTest(f"{page.relative_to(ROOT)}:{block.line}"):
                        self.skipTest(block.mark)


if __name__ == "__main__":
    unittest.main(verbosity=2)
