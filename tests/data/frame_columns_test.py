"""Columns from arrays, files, Arrow, callbacks and compiled functions, and batches of them."""

import unittest

import numpy as np
import pandas
from frame_support import Frame, FrameTest, firth, models, same
from numpy.testing import assert_allclose

FUNCTIONS = """
double weigh(int n, const float x[n], double w) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += w * x[i];
    return sum;
}
void twice(int n, float x[n]) {
    for (int i = 0; i < n; i++) x[i] *= 2;
}
void count(int n, int y[n]) {
    for (int i = 0; i < n; i++) y[i] = i + 1;
}
"""

LEFT_RUNNING = """
import gc, time, firth
def slow(i):
    gc.collect()
    time.sleep(0.001)
    return i
def start():
    batches = firth.Frame(n=slow, rows=10**6).batches(2, prefetch=50, workers=2)
    next(batches)
    return batches
forgotten = [start()]
forgotten.append(forgotten)
del forgotten
left = start()
time.sleep(0.05)
"""


class Sources(FrameTest):
    def test_arrays_of_any_dtype_and_layout(self):
        for dtype in models.DTYPES:
            array = models.integers(0, 9, 2, 3, 14, dtype=dtype).T[::2]
            batch = Frame(x=array).shuffle().read()
            models.assert_same(batch["x"], array[batch.rows])

    def test_files_name_their_lines(self):
        path = self.folder() / "t.csv"
        path.write_text("a,b,kind,n\n1,2.5,dog,0\n\n3,4,cat,7\n")
        frame = Frame(x=f"{path}:a,b", kind=f"{path}:kind", n=f"{path}:n")
        same(frame.read("x")[0], [[1, 2.5], [3, 4]])
        self.assertEqual(frame.columns["x"].fields, ("a", "b"))
        hot = frame.map("kind", "one-hot")
        same(hot.read("kind")[0][:, hot.columns["kind"].fields.index("cat")], [0, 1])
        with self.refused(f"{path}:4:", "the label 7 is out of range"):
            frame.shuffle().map("n", "labels:7").read()

    def test_a_large_file_that_is_cut_short(self):
        path, array = self.folder() / "x.npy", models.floats(1500, 1000)
        np.save(path, array)
        frame = Frame(x=path)
        for batch in (frame[5:900].read(), frame.shuffle().read()):
            same(batch["x"], array[batch.rows])
        path.write_bytes(b"")
        with self.assertRaisesRegex(firth.ResourceError, "x.npy: error: row 0 of 'x': cannot read"):
            frame.read()

    def test_arrow(self):
        table = pandas.DataFrame({"a": [1, 2, 3], "b": np.float32([0.5, 1.5, 2.5])})
        frame = Frame(table, c=np.ones((3, 2))).join("x", "a", "b", "c")
        del table
        models.assert_same(frame.read("x")[0], np.array([[i + 1, i + 0.5, 1, 1] for i in range(3)]))

    def test_refusals(self):
        frame = Frame(size=np.zeros((3, 2)), n=lambda i: i, cube=np.zeros((3, 1, 1)))
        for phrase, attempt in {
            "did you mean 'size'": lambda: frame.batches(1, "sise"),
            "'y' has 2 rows, but 'size' has 3": lambda: frame.add(y=[1, 2]),
            "no axis of rows": lambda: frame.add(y=1),
            "'n' must state its dtype and shape": lambda: frame.map("n", "log"),
            "cannot stack 'size' of shape (2,)": lambda: frame.stack("s", "size", "cube"),
            "'cube' has 2 axes": lambda: frame.join("s", "size", "cube"),
            "not known": lambda: Frame(n=abs).shuffle(),
            "no shard 2 of 2": lambda: frame.shard(2, 2),
            "at most 7": lambda: frame.derive("d", abs, shape=[1] * 9),
            "impossible shape": lambda: frame.derive("d", abs, shape=[2**40] * 2),
        }.items():
            with self.subTest(phrase), self.refused(phrase):
                attempt()


class Derived(FrameTest):
    def test_only_when_asked_for_and_once_a_row(self):
        calls = []
        frame = (
            Frame(n=lambda i: calls.append(i) or i, never=lambda i: 1 / 0, rows=10)
            .derive("a", lambda n: n + 1, "n")
            .derive("b", lambda n, a: n * a, "n", "a")
        )
        batches = frame.batches(4, "b", "a", prefetch=5)
        self.assertEqual(calls, [])
        batches.peek()
        same(np.concatenate([b for b, _ in batches]), [i * (i + 1) for i in range(10)])
        batches.close()
        self.assertEqual(calls, list(range(10)))

    def test_tuples_nest_and_keep_their_members(self):
        frame = Frame(a=[1, 2], b=[3, 4], c=[5, 6]).zip("ab", "a", "b").zip("all", "c", "ab")
        frame = frame.derive("d", lambda t: t[0] * t[1][0] - t[1][1], "all").map("a", "scale:10")
        (c, (a, b)), d, scaled = frame.read("all", "d", "a")
        same([a, b, c, d, scaled], [[1, 2], [3, 4], [5, 6], [2, 8], [10, 20]])
        self.assertEqual(list(dict(frame.read())), ["a", "b", "c", "d"])
        same(frame.stack("s", "all").read("s")[0], [[5, 1, 3], [6, 2, 4]])

    def test_c_functions(self):
        source = self.folder() / "functions.c"
        source.write_text(FUNCTIONS)
        weigh, twice, count = (firth.compile(source, entry=e) for e in ("weigh", "twice", "count"))
        x = models.integers(0, 9, 5, 3, dtype=np.float32)
        frame = Frame(x=x, k=np.arange(5)).derive("doubled", twice, "x")
        frame = frame.derive("sum", weigh, "x", "k").add(n=[2, 0, 1, 3, 1]).derive("y", count, "n")
        del weigh, twice, count
        batch = frame.read(prefetch=1)
        same(batch["x"], x)
        same(batch["doubled"], 2 * x)
        same(batch["sum"], x.sum(1) * np.arange(5))
        same(batch["y"], [[1, 2, 0], [0, 0, 0], [1, 0, 0], [1, 2, 3], [1, 0, 0]])

    def test_models_with_and_without_an_axis_of_rows(self):
        x, w = models.floats(9, 3, dtype=np.float64), models.floats(3, 2)
        for shape in (["batch", 3], [1, 3], [3]):
            nodes = [models.node("MatMul", "in w", "y"), models.node("Neg", "y", "z")]
            proto = models.model(nodes, {"in": (np.float32, shape)}, "y z", {"w": w})
            session = firth.InferenceSession(proto.SerializeToString(), target="interp")
            frame = Frame(x=x).derive("z", session, "x", result="z")
            self.assertEqual(frame.columns["z"][:2], (np.float32, (2,)))
            for batch in frame.shuffle().batches(4, "z"):
                assert_allclose(batch["z"], -x[batch.rows] @ w, atol=1e-5)

    def test_a_model_names_the_row_that_fails(self):
        proto = models.model(
            [models.node("Gather", "w i", "y")], {"i": (np.int64, ["n"])}, "y", {"w": np.ones(3)}
        )
        look_up = firth.compile(proto.SerializeToString(), target="interp")
        with self.refused("row 2 of 'y'"):
            Frame(i=[0, 1, 5, 2]).derive("y", look_up, "i").read()


class Batches(FrameTest):
    def test_ragged_rows_are_padded_and_masked(self):
        shapes = [(2, 3, 1), (0, 3, 4), (1, 3, 2), (3, 3, 3), (1, 3, 1)]
        rows = [models.integers(1, 9, *shape) for shape in shapes]
        for batch in Frame(x=rows).shuffle().batches(3, last="pad", padding=-1):
            height, _, width = np.max([shapes[row] for row in batch.rows], axis=0)
            want = np.full((3, height, 3, width), -1)
            for i, row in enumerate(batch.rows):
                want[i, : shapes[row][0], :, : shapes[row][2]] = rows[row]
            models.assert_same(batch["x"], want)
            models.assert_same(batch.masks["x"], want[:, :, 0] > 0)
            same(batch.mask, np.arange(3) < len(batch.rows))

    def test_padding_must_fit(self):
        with self.refused("'x' is uint8, which cannot hold the padding -1"):
            list(Frame(x=np.ones(3, np.uint8)).batches(2, last="pad", padding=-1))

    def test_kept_arrays_never_change(self):
        seen, x = [], models.floats(20, 2)
        frame = Frame(x=x).derive("y", lambda row: seen.append(row) or row, "x")
        same(np.concatenate([b["y"] for b in list(frame.batches(3, prefetch=2))]), x)
        same(seen, x)

    def test_rows_must_suit_their_column(self):
        for phrase, function, options in (
            ("row 1 of 'x': it is float64 (), but an earlier row is int64", [0, 0.5], {}),
            ("row 1 of 'x': it is int64 (2,)", [[1], [1, 2]], {}),
            ("its shape is (2,), but the column's is (1,)", [[1], [1, 2]], {"shape": [1]}),
            ("int32, which cannot hold 0.5", [0, 0.5], {"dtype": "int32", "shape": ()}),
            ("object", [None], {}),
        ):
            with self.subTest(phrase), self.refused(phrase):
                Frame(rows=2).derive("x", function.__getitem__, **options).read()

    def test_exceptions_come_at_their_batch(self):
        frame = Frame(x=lambda i: 1 // (i - 7), rows=12)
        for prefetch in (0, 6):
            batches = frame.batches(3, prefetch=prefetch, workers=2)
            next(batches), next(batches)
            self.assertRaises(ZeroDivisionError, next, batches)
            batches.seek(0, 8)
            self.assertEqual([len(batch.rows) for batch in batches], [3, 1])
        stated = frame.derive("x", lambda x: x, "x", dtype=float, shape=())
        self.assertRaises(ZeroDivisionError, stated.map, "x", "standardise")
        with self.refused("row 0 of 'x': the callback raised StopIteration"):
            list(Frame(x=lambda i: next(iter(())), rows=1).batches(1))

    def test_closed_batches(self):
        with Frame(x=[1]).batches(1, prefetch=1) as batches:
            pass
        with self.refused("closed"):
            next(batches)

    def test_python_ends_while_streams_call_it(self):
        self.assertEqual(self.python("-c", LEFT_RUNNING).stderr, "")


if __name__ == "__main__":
    unittest.main()
