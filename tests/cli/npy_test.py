"""Every kind of .npy file goes through a copying function, with NumPy on both sides."""

import io
import itertools
import os
import struct
import unittest
import warnings

import numpy as np
from support import ProgramTest, floats

C_TYPES = {
    "?": "_Bool",
    "i1": "signed char",
    "i2": "short",
    "i4": "int",
    "i8": "long long",
    "u1": "unsigned char",
    "u2": "unsigned short",
    "u4": "unsigned",
    "u8": "unsigned long",
    "f4": "float",
    "f8": "double",
    "g": "long double",
}


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode("latin1") + data


def with_shape(shape, data=b""):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", data)


def extremes(dtype):
    if dtype.kind == "b":
        return np.array([1, 0, 0, 1, 1, 1], dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        return np.array([info.min, info.smallest_subnormal, 1 + info.eps, np.inf, np.nan, 3], dtype)
    return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 2, 100], dtype)


class NpyTest(ProgramTest):
    def copy_words(self, contents, c_type="float"):
        self.write(
            "copy.c",
            f"""\
            void copy(long n, const {c_type} *x, {c_type} *y) {{
                for (long i = 0; i < n; i++) y[i] = x[i];
            }}""",
        )
        if contents is not None:
            self.write("x.npy", contents)
        return ["copy.c", "x=x.npy", "--target", "interp"]

    def copy(self, contents, c_type="float"):
        return self.results(*self.copy_words(contents, c_type), "--only", "x")["x"]

    def assert_refused(self, contents, *phrases):
        self.assert_fails(["run", *self.copy_words(contents)], "x.npy: error: ", *phrases)

    def test_every_type_in_both_byte_orders_and_axis_orders(self):
        for code, order in itertools.product(C_TYPES, ("<C", ">F")):
            with self.subTest(code=code, order=order):
                array = extremes(np.dtype(code)).reshape(2, 3)
                stored = array.astype(array.dtype.newbyteorder(order[0]), order=order[1])
                self.assert_same(self.copy(npy(stored), C_TYPES[code]), array)

    def test_every_half_becomes_its_float(self):
        halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
        for dtype in ("<f2", ">f2"):
            widened = self.copy(npy(halves.astype(dtype)))
            self.assert_same(widened, halves.astype(np.float32))
            self.assert_same(np.signbit(widened), np.signbit(halves))

    def test_header_versions(self):
        for version in ((1, 0), (2, 0), (3, 0)):
            self.assert_same(self.copy(npy(floats(5), version)), floats(5))

    def test_shapes_in_fortran_order(self):
        for shape in ((), (0,), (3, 0, 2), (2, 3, 4, 5), (1,) * 30 + (2, 3)):
            with self.subTest(shape=shape):
                array = np.array(floats(*shape), order="F")
                self.assert_same(self.copy(npy(array)), array)

    def test_what_is_written_is_what_numpy_writes(self):
        self.firth("run", *self.copy_words(npy(floats(2, 3))), "-o", "out")
        self.assertEqual((self.folder / "out/y.npy").read_bytes(), npy(floats(2, 3)))

    def test_any_nonzero_byte_is_true(self):
        header = "{'descr': '|b1', 'fortran_order': False, 'shape': (3,)}"
        self.assertEqual(self.copy(with_header(header, b"\0\2\xff"), "_Bool").tobytes(), b"\0\1\1")

    def test_header_spellings_that_numpy_accepts(self):
        for header in (
            '{"shape":(2,3),"descr":"<f4","fortran_order":False}',
            "{ 'descr' : '=f4' ,\n 'fortran_order' : True , 'shape' : ( 2 , 3 , ) , }\r\n",
            "{u'descr': u'f4', u'fortran_order': False, u'shape': (2L, 3L)}",
            "{'descr': 'float32', 'fortran_order': False, 'shape': (+6,)} # a comment",
            "{'descr': '>f', 'fortran_order': False, 'shape': (1,), 'shape': (3, 2)}",
            "{'descr': '|f4', 'fortran_order': False, 'shape': (6,)}" + " " * 5000,
        ):
            with self.subTest(header=header[:80]), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                contents = with_header(header, floats(6).tobytes())
                expected = np.load(io.BytesIO(contents)).astype(np.float32)
                self.assert_same(self.copy(contents), expected)

    def test_a_pipe(self):
        os.mkfifo(self.folder / "x.npy")
        self.write("source.npy", npy(floats(50000)))
        writer = self.start("cp", "source.npy", "x.npy")
        self.assert_same(self.copy(None), floats(50000))
        self.finish(writer)

    def test_a_file_that_is_cut_off(self):
        whole = npy(floats(4))
        self.assert_refused(b"", "empty")
        for length in (3, 6, 7, 9, 10, 60, 128, len(whole) - 1):
            self.assert_refused(whole[:length], "cut off")

    def test_files_that_are_something_else(self):
        archive = io.BytesIO()
        np.savez(archive, x=floats(2))
        self.assert_refused(archive.getvalue(), ".npz")
        self.assert_refused(b"1,2,3\n4,5,6\n", "not a .npy file")
        self.assert_refused(npy(floats(4)) + b"\n", "extra bytes")
        self.assert_refused(b"\x93NUMPY\x04\x00" + bytes(99), "version 4.0")
        self.assert_refused(b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "damaged")

    def test_files_that_cannot_be_read(self):
        self.assert_refused(None, "No such file")
        (self.folder / "x.npy").mkdir()
        self.assert_refused(None, "Is a directory")

    def test_elements_that_are_not_real_numbers(self):
        for dtype, phrase in (
            (object, "objects"),
            (np.complex64, "complex"),
            ("U3", "strings"),
            ("M8[s]", "dates"),
            ([("a", "f4"), ("b", "i4")], "structured"),
        ):
            self.assert_refused(npy(np.zeros(2, dtype)), phrase)

    def test_absurd_shapes(self):
        self.assert_refused(with_shape((10**15,), bytes(8)), "cut off")
        for shape in ((1 << 32, 1 << 32), (10**30,), (0, 1 << 62, 1 << 62)):
            self.assert_refused(with_shape(shape), "impossibly large")
        self.assert_refused(with_shape((1,) * 65, bytes(4)), "64 axes")

    def test_damaged_headers(self):
        for shape in ("(-1,)", "(1)", "[1]", "(1.0,)", "(1,,)", "(1 1)", "(1,)} {", "(1,)\0"):
            self.assert_refused(with_shape(shape, bytes(4)), "damaged")
        self.assert_refused(with_header("{'descr': '<f4', 'shape': ()}"), "lacks 'fortran_order'")
        self.assert_refused(with_header("{'other': 1}"), "unknown key 'other'")
        self.assert_refused(with_header("{'descr': '<f4"), "damaged")


if __name__ == "__main__":
    unittest.main()
