"""Rows of .npy, .npz, safetensors and IDX files."""

import gzip
import io
import unittest
import zipfile

import numpy as np
import safetensors.numpy
from source_support import SourceTest, cli, idx


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


class Npy(SourceTest):
    def test_every_type_is_mapped(self):
        for dtype in "?bBhHiIlLefd":
            array = abs(cli.floats(5, 2, 3)).astype(dtype)
            self.write("x.npy", npy(array))
            source = self.open("x.npy")
            self.assert_same(source.rows, array)
            self.assertEqual((source.shape, source.is_mapped), ("(2, 3)", True))

    def test_other_orders(self):
        array = cli.floats(4, 3, 5)
        swapped = array.astype(">f4")
        for stored in np.asfortranarray(array), swapped, np.asfortranarray(swapped):
            self.write("x.npy", npy(stored))
            self.assert_reads("x.npy", array)

    def test_a_large_array_in_another_order_is_read_row_by_row(self):
        array = np.arange(9_000_000, dtype=np.int64).reshape(9, -1)
        self.write("x.npy", npy(np.asfortranarray(array)))
        self.assertTrue(np.array_equal(self.open("x.npy").rows, array))

    def test_no_rows_and_empty_rows(self):
        for shape in (0, 3), (3, 0):
            self.write("x.npy", npy(np.zeros(shape, ">i2")))
            self.assert_reads("x.npy", np.zeros(shape, np.int16))

    def test_faults_are_found_on_opening(self):
        whole = npy(cli.floats(4, 3))
        for contents, phrase in (
            (whole[:-1], "cut off"),
            (whole[:20], "cut off"),
            (whole + b"\0", "extra bytes"),
            (b"", "empty"),
            (b"1,2\n", "not a .npy file"),
            (npy(np.float32(1)), "no rows"),
            (npy(np.ones(2, np.longdouble)), "longdouble"),
        ):
            self.write("x.npy", contents)
            self.assert_refused("x.npy", "x.npy: error:", phrase)

    def test_paths_with_colons(self):
        array = cli.floats(3)
        self.write("run/note", "the start of the path exists too")
        self.write("run:1/12:30.npy", npy(array))
        np.savez(self.folder / "run:1/a:b.npz", **{"c:d": array, "e": -array})
        self.assert_reads("run:1/12:30.npy", array)
        self.assert_reads("run:1/a:b.npz:c:d", array)
        self.assert_refused("run:1/12:30.npy:a", "one array")
        self.assert_refused("absent.csv:a,b", "absent.csv: error: cannot open")


ARRAYS = {"odd": np.arange(3, dtype=np.uint8), "x": cli.floats(50, 40).astype(np.float64)}


class Bundles(SourceTest):
    def test_stored_members_are_mapped_and_compressed_ones_inflated(self):
        for save, is_mapped in (np.savez, True), (np.savez_compressed, False):
            save(self.folder / "all.npz", **ARRAYS)
            for name, array in ARRAYS.items():
                source = self.open("all.npz:odd", "all.npz", name=name)
                self.assert_same(source.rows, array)
                self.assertEqual(source.is_mapped, is_mapped)

    def test_members_with_one_header_are_told_apart(self):
        with zipfile.ZipFile(self.folder / "all.npz", "w") as archive:
            for name, is_zip64 in ("a", False), ("b", True), ("../c", False):
                with archive.open(f"{name}.npy", "w", force_zip64=is_zip64) as member:
                    member.write(npy(np.full(9, ord(name[-1]))))
        for name in "a", "b", "../c":
            source = self.open(f"all.npz:{name}")
            self.assert_same(source.rows, np.full(9, ord(name[-1])))
            self.assertTrue(source.is_mapped)

    def test_safetensors(self):
        safetensors.numpy.save_file(ARRAYS, self.folder / "all.safetensors")
        whole = (self.folder / "all.safetensors").read_bytes()
        length = int.from_bytes(whole[:8], "little")
        header, data = whole[8 : 8 + length], whole[8 + length :]
        self.write(
            "unaligned.safetensors", (length + 1).to_bytes(8, "little") + header + b" " + data
        )
        for path in "all.safetensors", "unaligned.safetensors":
            source = self.open(path)
            self.assert_same(source.rows, ARRAYS["x"])
            self.assertTrue(source.is_mapped)
        self.write("cut.safetensors", whole[:-1])
        self.assert_refused("cut.safetensors:odd", "cut off")

    def test_faults(self):
        np.savez(self.folder / "all.npz", **ARRAYS)
        self.assert_refused("all.npz:y", "no array 'y'", "odd, x")
        self.write("cut.npz", (self.folder / "all.npz").read_bytes()[:9000])
        self.assert_refused("cut.npz", "cut off")


class Idx(SourceTest):
    def test_every_type_plain_and_gzipped(self):
        for dtype in "Bbhifd":
            array = abs(cli.floats(6, 2, 3)).astype(dtype)
            whole = idx(array)
            in_two = gzip.compress(whole[:9]) + gzip.compress(whole[9:])
            for contents in whole, gzip.compress(whole), in_two:
                self.write("data", contents)
                self.assert_reads("data", array)

    def test_more_than_one_step_of_inflating(self):
        array = np.random.default_rng(1).integers(0, 256, (3000, 28, 28), np.uint8)
        self.write("images-idx3-ubyte.gz", gzip.compress(idx(array), 1))
        self.assertTrue(np.array_equal(self.open("images-idx3-ubyte.gz").rows, array))

    def test_faults(self):
        whole = idx(np.zeros((6, 4), np.uint8))
        packed = gzip.compress(whole)
        for contents, phrase in (
            (whole[:-1], "cut off"),
            (whole[:7], "cut off"),
            (whole + b"\0", "extra bytes"),
            (packed[:-3], "cut off"),
            (packed[:-8] + bytes(8), "incorrect data check"),
            (b"\0\0\x08\x03" + b"\xff" * 12, "impossibly large"),
            (b"\0\1\2\3", "not a .npy, .npz, .safetensors or IDX file"),
            (b"PAR1\x15\x04", "Arrow"),
        ):
            self.write("data", contents)
            self.assert_refused("data", "data: error:", phrase)


if __name__ == "__main__":
    unittest.main()
