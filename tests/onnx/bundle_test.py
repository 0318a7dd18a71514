"""Inputs from .npz and .safetensors files, as NumPy and the safetensors package write them."""

import io
import json
import struct
import unittest
import warnings
import zipfile
from urllib.parse import unquote

import numpy as np
import safetensors.numpy
from support import DTYPES, ModelTest, assert_same, bfloat16, floats, integers, model, node


def npz(arrays, save=np.savez):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


def zipped(*members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, contents in members:
            archive.writestr(name, contents)
    return stream.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def with_header(header, data):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="F32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


class BundleTest(ModelTest):
    def run_copy(self, contents, arrays, status=0):
        """Copies input NAME to result NAME' and gives the folder of results, and the errors."""
        nodes = [node("Identity", [name], [f"{name}'"]) for name in arrays]
        path = self.save(model(nodes, arrays, [f"{name}'" for name in arrays]))
        bundle, results = path.with_suffix(self.extension), path.with_name("results")
        if contents is not None:
            bundle.write_bytes(contents)
        words = "run", path, "--target", "interp", "--inputs", bundle, "-o", results
        return results, self.command(*words, status=status).stderr

    def assert_reads(self, contents, arrays):
        results, _ = self.run_copy(contents, arrays)
        got = {unquote(path.stem): np.load(path) for path in results.iterdir()}
        for name, array in arrays.items():
            assert_same(got[f"{name}'"], array.astype("f") if array.dtype == bfloat16 else array)

    def assert_refused(self, contents, phrase):
        _, errors = self.run_copy(contents, {"x": floats(2)}, status=1)
        self.assertIn(f"model{self.extension}", errors)
        self.assertIn(phrase, errors)


def of_each(dtypes):
    arrays = {np.dtype(dtype).name: integers(0, 100, 3, 1, dtype=dtype) for dtype in dtypes}
    return arrays | {"scalar": floats(), "empty": floats(2, 0)}


class Npz(BundleTest):
    extension = ".npz"

    def test_every_dtype_stored_and_deflated(self):
        arrays = of_each(DTYPES[:-1]) | {"large": floats(300, 300)}
        self.assert_reads(npz(arrays), arrays)
        self.assert_reads(npz(arrays, np.savez_compressed), arrays)

    def test_other_orders_of_bytes_and_axes(self):
        x = floats(2, 3, dtype=np.float16)
        self.assert_reads(npz({"x": x.astype(">f2", order="F")}), {"x": x})

    def test_names_are_only_text(self):
        names = "../c", "/abs", "a b\n", "größe", "x.npy", "past.0.key"
        arrays = {name: floats(i) for i, name in enumerate(names)}
        self.assert_reads(npz(arrays), arrays)

    def test_what_is_no_input_is_not_read(self):
        x = floats(2)
        labels = ("labels.npy", npy(np.array(["cat"])))
        self.assert_reads(zipped(("a/", ""), ("notes", "?"), labels, ("x.npy", npy(x))), {"x": x})

    def test_more_members_than_a_plain_zip_holds(self):
        x = floats(2)
        self.assert_reads(
            zipped(*((str(i), "") for i in range(1 << 16)), ("x.npy", npy(x))), {"x": x}
        )

    def test_damage(self):
        x = floats(2)
        whole = npz({"x": x})
        self.assert_refused(None, "No such file")
        for contents in (b"", npy(x), whole[:-30]):
            self.assert_refused(contents, "not a .npz file")
        self.assert_refused(whole.replace(x.tobytes(), bytes(8)), "CRC")
        self.assert_refused(zipped(("x.npy", npy(x)[:-1])), "['x']: error: the file is cut off")
        self.assert_refused(zipped(("x.npy", npy(x)), ("x.npy", npy(-x))), "two arrays")
        self.assert_refused(npz({"x": np.array([None])}), "objects")


class Safetensors(BundleTest):
    extension = ".safetensors"

    def test_every_dtype(self):
        arrays = of_each(DTYPES) | {'"../é\n': floats(2)}
        self.assert_reads(safetensors.numpy.save(arrays, {"format": "pt"}), arrays)

    def test_every_16_bit_float(self):
        bits = np.arange(1 << 16, dtype=np.uint16)
        arrays = {"half": bits.view(np.float16), "brain": bits.view(bfloat16)}
        self.assert_reads(safetensors.numpy.save(arrays), arrays)

    def test_unaligned_tensors_beside_one_of_another_dtype(self):
        x = floats(2, dtype=np.float64)
        header = {"x": entry("F64", [2], [3, 19]), "y": entry("F8_E5M2", [3], [0, 3])}
        self.assert_reads(with_header(header, b"abc" + x.tobytes()), {"x": x})

    def test_damage(self):
        whole = with_header({"x": entry()}, bytes(8))
        for contents in (b"", whole[:5], whole[:20], whole[:-1], b"\xff" * 20):
            self.assert_refused(contents, "cut off")
        self.assert_refused(whole + b"\0", "extra bytes")
        for header, phrase in (
            ("{", "damaged"),
            ("[" * 9999, "damaged"),
            ("[]", "a list"),
            ('{"x": 1, "x": 2}', "duplicate"),
            ({"x": 1}, "must give"),
            ({"x": entry(offsets=[0, 8, 8])}, "must give"),
            ({"x": entry(offsets=[-8, 8])}, "data_offsets"),
            ({"x": entry(), "y": entry(offsets=[8, 0])}, "backwards"),
            ({"x": entry(), "y": entry(offsets=[4, 8])}, "overlap"),
            ({"x": entry(shape=[3])}, "needs 12 bytes"),
            ({"x": entry(shape=[-2, -1])}, "shape"),
            ({"x": entry(shape=[1 << 62, 4])}, "shape"),
            ({"x": entry("C64", [1])}, "'C64' is not supported"),
        ):
            with self.subTest(phrase):
                self.assert_refused(with_header(header, bytes(8)), phrase)


if __name__ == "__main__":
    unittest.main()
