"""The order of rows, and their random draws."""

import itertools
import unittest
from collections import Counter

import numpy as np
from frame_support import Frame, FrameTest, models, same


def numbers(rows):
    return Frame(n=np.arange(rows))


def order(frame, epoch=0):
    return frame.read("n", epoch=epoch)["n"].tolist()


def draws(rows):
    return Frame(rows=rows).derive("draw", lambda row: row.draw(1), row=True)


class Format(FrameTest):
    """Checkpoints rest on these very numbers. A change would make them resume on other rows."""

    def test_orders(self):
        self.assertEqual(order(numbers(10).shuffle(1)), [4, 6, 1, 0, 8, 5, 9, 3, 7, 2])
        self.assertEqual(order(numbers(10).shuffle(1), epoch=7), [1, 6, 8, 9, 3, 0, 4, 2, 7, 5])
        rest, taken = numbers(1000).split(4, seed=2)
        self.assertEqual(order(taken), [59, 320, 501, 179])
        self.assertEqual(order(rest.shuffle(2), epoch=1)[:4], [278, 448, 366, 753])
        huge = Frame(rows=10**12).shuffle(2**64 - 1)
        self.assertEqual(next(huge.batches(2)).rows.tolist(), [55977480079, 174728054971])

    def test_draws(self):
        self.assertEqual(
            draws(2).read(seed=3, epoch=4)["draw"].tolist(),
            [0.7504087337261023, 0.8727826571736318],
        )
        images = Frame(x=np.tile(np.arange(25, dtype=np.uint8).reshape(5, 5), (6, 1, 1)))
        changed = images.map("x", "flip,random-crop:3,random-crop:1")
        self.assertEqual(
            changed.read(seed=3, epoch=4)["x"].ravel().tolist(), [10, 15, 16, 18, 1, 17]
        )
        lit = images.map("x", "jitter:0.5").read(seed=3)["x"]
        self.assertEqual(lit[:, 4, 4].tolist(), [27, 22, 18, 26, 10, 15])


class Orders(FrameTest):
    def test_each_epoch_is_a_new_permutation(self):
        for rows in (1, 2, 3, 255, 256, 257, 1000, 4097):
            frame = numbers(rows).shuffle(rows)
            first, second = order(frame), order(frame, 1)
            self.assertEqual(sorted(first), list(range(rows)))
            self.assertEqual(sorted(second), list(range(rows)))
            self.assertTrue(rows < 4 or first != second)

    def test_orders_are_equally_likely(self):
        batches = numbers(4).shuffle().batches(4)
        counts = Counter(tuple(batch["n"]) for _ in range(2400) for batch in batches)
        self.assertEqual(len(counts), 24)
        chi_squared = sum((count - 100) ** 2 / 100 for count in counts.values())
        self.assertLess(chi_squared, 50)  # 23 degrees of freedom exceed it once in a thousand

    def test_neighbours_are_unrelated(self):
        rows = np.array(order(numbers(40000).shuffle()))
        for other in (np.arange(len(rows)), *(np.roll(rows, lag) for lag in (1, 2, 256))):
            self.assertLess(abs(np.corrcoef(rows, other)[0, 1]), 0.02)  # four deviations

    def test_no_row_crosses_a_split(self):
        for frame in (numbers(50), numbers(50).shuffle(3), numbers(100).shuffle(3).shard(1, 2)):
            rest, taken = frame.split(0.2, seed=3)
            self.assertEqual((len(rest), len(taken)), (40, 10))
            for epoch in range(3):
                self.assertEqual(set(order(taken, epoch)), set(order(taken)))
                self.assertEqual(sorted(order(rest, epoch) + order(taken)), sorted(order(frame)))
        self.assertNotEqual(order(rest), order(rest, 1))
        self.assertNotEqual(set(order(taken)), set(order(frame.split(10, seed=4)[1])))

    def test_shards_and_slices_are_those_of_a_list(self):
        frame = numbers(23).shuffle()
        whole = order(frame, 2)
        for index in range(5):
            self.assertEqual(order(frame.shard(index, 5), 2), whole[index::5])
        self.assertEqual(order(frame[3:-2:4], 2), whole[3:-2:4])
        self.assertEqual(list(frame.shard(30, 31).batches(2)), [])

    def test_ranks_share_each_batch(self):
        frame = numbers(17).shuffle()
        for size, ranks, last in itertools.product((1, 8, 20), (2, 3), ("short", "drop", "pad")):
            wholes = list(frame.batches(size, last=last))
            self.assertEqual(len(wholes), 17 // size if last == "drop" else -(-17 // size))
            shares = [frame.batches(size, last=last, rank=r, ranks=ranks) for r in range(ranks)]
            self.assertEqual(len(shares[-1]), len(wholes))
            for whole, *parts in zip(wholes, *shares, strict=True):
                for part, want in zip(parts, np.array_split(whole.rows, ranks), strict=True):
                    same(part["n"][: len(want)], want)
                    same(whole.rows[part.first_row :][: len(want)], part.rows)
                    self.assertEqual(part.all_rows, len(whole.rows))
                    padded = -(-size // ranks) if last == "pad" else len(want)
                    self.assertEqual(len(part["n"]), padded)

    def test_a_cursor_resumes(self):
        frame = draws(11).shuffle()
        unbroken, seen = frame.batches(3, prefetch=2, epochs=3), []
        for _ in range(3):
            seen += [(batch.cursor, batch["draw"]) for batch in unbroken]
        self.assertEqual(unbroken.tell(), (3, 0))
        resumed = frame.batches(3, prefetch=1)
        for cursor, want in reversed(seen):
            resumed.seek(cursor)
            same(resumed.peek()["draw"], want)
            self.assertEqual(resumed.tell(), cursor)
            same(next(resumed)["draw"], want)

    def test_draws_depend_on_seed_epoch_and_row_alone(self):
        frame = draws(60)
        want = frame.read(seed=5)["draw"]
        self.assertEqual(len({*want, *frame.read(seed=5, epoch=1)[0], *frame.read()[0]}), 180)
        for variant, size, options in (
            (frame.shuffle(), 7, {"prefetch": 4, "workers": 3}),
            (frame.shard(1, 3), 1, {}),
            (frame, 9, {"rank": 1, "ranks": 2}),
        ):
            for batch in variant.batches(size, seed=5, **options):
                same(batch["draw"], want[batch.rows])

    def test_rows_beyond_32_bits(self):
        for rows in (10**12, 2**63 - 1):
            rest, taken = Frame(n=lambda i: i, rows=rows).shuffle().split(rows // 10)
            self.assertEqual(len(rest) + len(taken), rows)
            batches = rest.shard(1, 2).batches(64)
            batches.seek(9, len(rest) // 2 - 100)
            got = np.concatenate([batch["n"] for batch in batches])
            self.assertEqual(len(set(got)), 100)
            self.assertTrue(0 <= got.min() < rows / 2 < got.max() < rows)


PEAK = """
import re, sys, firth
with firth.Frame(x=sys.argv[1]).shuffle().batches(128, prefetch=2) as batches:
    print(sum(int(batch["x"][:, 0].sum()) for batch in batches))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


class Memory(FrameTest):
    @unittest.skipIf(models.SANITIZERS, "the sanitizer holds on to what is freed")
    def test_flat_at_ten_times_the_rows_of_a_mapped_file(self):
        path, peaks = self.folder() / "x.npy", []
        for rows in (5000, 50000):
            np.save(path, np.broadcast_to(np.arange(rows, dtype=np.int32)[:, None], (rows, 256)))
            total, kilobytes = map(int, self.python("-c", PEAK, path).stdout.split())
            self.assertEqual(total, rows * (rows - 1) // 2)
            peaks.append(kilobytes)
        self.assertLess(peaks[1] - peaks[0], 2000)  # the file has grown by 45,000


if __name__ == "__main__":
    unittest.main()
