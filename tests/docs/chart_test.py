"""The README's chart shows today's figures."""

import sys
import unittest

from pages import ROOT

sys.path.insert(0, str(ROOT / "tools"))
import draw_speed

PAGE = (ROOT / "docs/performance.md").read_text("utf-8")


class Chart(unittest.TestCase):
    def test_it_is_up_to_date(self):
        drawn = (ROOT / "docs/speed.svg").read_text("utf-8")
        self.assertTrue(drawn == draw_speed.draw(PAGE), "run python3 tools/draw_speed.py")

    def test_no_program_of_polybench_is_left_out(self):
        polybench = draw_speed.read_suites(PAGE)[0]
        self.assertEqual((len(polybench.one_thread), len(polybench.two_threads)), (30, 30))

    def test_programs_that_share_a_row(self):
        rows = [["a, b", "2, 1.5"], ["c, d, e", "0.9 to 1.1"], ["f", "1.0, give or take 0.1"]]
        figures = draw_speed.whole_programs([["Program", "Speed-up"], *rows])
        self.assertEqual(list(figures), [2, 1.5, 0.9, 0.9, 0.9, 1])


if __name__ == "__main__":
    unittest.main()
