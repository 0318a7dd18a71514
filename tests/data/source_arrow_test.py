"""Columns from the Arrow C stream interface, as pyarrow exports them."""

import sys
import unittest
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa

sys.path.append(str(Path(__file__).resolve().parents[1]))
from folders import support_of

firth = support_of("onnx").firth


def frame_of(array):
    """Without its first row, and in batches that start at odd offsets."""
    return firth.Frame(pa.table({"x": pa.chunked_array([array[1:2], array[2:2], array[2:]])}))


def rows_of(frame):
    return [frame[i : i + 1].read("x")["x"][0].tolist() for i in range(len(frame))]


class Types(unittest.TestCase):
    def assert_reads(self, array, expected):
        read = frame_of(array).read("x")["x"]
        self.assertEqual(read.dtype, expected.dtype)
        np.testing.assert_array_equal(read, expected[1:], strict=True)

    def test_numbers(self):
        for dtype in "?bBhHiIlLefd":
            numbers = (np.arange(21) % 3).astype(dtype)
            self.assert_reads(pa.array(numbers), numbers)

    def test_decimals(self):
        texts = ["0", "-1.25", "1234567.89", "0.1"]
        for kind in pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256:
            self.assert_reads(pa.array(map(Decimal, texts), kind(9, 2)), np.array(texts, float))

    def test_lists_of_one_length_are_dense(self):
        numbers = np.arange(30, dtype=np.float32).reshape(5, 2, 3)
        fixed = pa.list_(pa.list_(pa.float32(), 3), 2)
        for kind in fixed, pa.list_(pa.large_list(pa.float32())), pa.list_view(fixed.value_type):
            array = pa.array(numbers.tolist(), kind)
            self.assert_reads(array, numbers)
            self.assertEqual(frame_of(array).columns["x"].shape, (2, 3))
        self.assert_reads(pa.FixedShapeTensorArray.from_numpy_ndarray(numbers), numbers)

    def test_ragged_lists(self):
        lists = [[9], [1, 2], [3, 4], [], [5, 6, 7]]
        for kind in pa.list_, pa.large_list, pa.large_list_view:
            frame = frame_of(pa.array(lists, kind(pa.int16())))
            self.assertEqual(frame.columns["x"].shape, (None,))
            self.assertEqual(rows_of(frame), lists[1:])

    def test_words_are_classes(self):
        words = ["b", "longer than twelve bytes", "", "é", "B", "b"]
        classes = sorted(set(words))
        expected = np.array([classes.index(word) for word in words])
        for kind in pa.string(), pa.large_string(), pa.string_view():
            for array in pa.array(words, kind), pa.array(words, kind).dictionary_encode():
                self.assert_reads(array, expected)
                self.assertEqual(list(frame_of(array).columns["x"].classes), classes)

    def test_dictionaries(self):
        first = pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.uint8()), ["z", "m", "unused"])
        second = pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.uint8()), ["a", "z"])
        frame = firth.Frame(pa.table({"x": pa.chunked_array([first, second])}))
        self.assertEqual(frame.columns["x"].classes, ("a", "m", "unused", "z"))
        self.assertEqual(rows_of(frame), [1, 3, 0, 3])
        numbers = np.array([0.5, 7, 0.5, -2])
        self.assert_reads(pa.array(numbers).dictionary_encode(), numbers)


class Streams(unittest.TestCase):
    def test_a_sliced_struct_and_a_bare_column(self):
        structs = pa.StructArray.from_arrays([pa.array(range(9))[2:]], ["x"])
        self.assertEqual(rows_of(firth.Frame(pa.chunked_array([structs[3:6]]))), [5, 6, 7])
        self.assertEqual(firth.Frame(pa.chunked_array([[1], [2]])).read()[0].tolist(), [1, 2])

    def test_a_null_fails_at_its_row_only(self):
        for values in [0, 1, 2, None, 4], [[0], [1], [2], [None], [4]], [[0], [1], [2], None, [4]]:
            frame = frame_of(pa.array(values))
            self.assertEqual(rows_of(frame[:2]) + rows_of(frame[3:]), values[1:3] + values[4:])
            with self.assertRaisesRegex(firth.Error, "column 'x'.*row 2 holds a null"):
                frame.read()
        frame = frame_of(pa.array([[0], None, [1, 2], [3, 4]]))
        self.assertEqual(rows_of(frame[1:]), [[1, 2], [3, 4]])

    def test_a_row_that_is_no_array(self):
        with self.assertRaisesRegex(firth.Error, "row 1 holds lists of different lengths"):
            frame_of(pa.array([[[0]], [[1]], [[1, 2], [3]]])).read()

    def test_other_columns_do_no_harm(self):
        table = pa.table({"when": pa.array([1], pa.date32()), "gap": [None], "x": [5]})
        self.assertEqual(list(firth.Frame(table).columns), ["x"])
        with self.assertRaisesRegex(firth.Error, "no column of numbers"):
            firth.Frame(table.drop_columns("x"))

    def test_a_failing_stream_is_reported_and_all_is_released(self):
        def batches():
            yield pa.record_batch({"x": list(range(1000))})
            raise ValueError("the disk is gone")

        before = pa.total_allocated_bytes()
        reader = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
        with self.assertRaisesRegex(firth.Error, "the disk is gone"):
            firth.Frame(reader)
        self.assertEqual(pa.total_allocated_bytes(), before)


if __name__ == "__main__":
    unittest.main()
