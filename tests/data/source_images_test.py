"""Folders of JPEG and PNG images, against Pillow."""

import io
import struct
import unittest
import zlib

import numpy as np
from PIL import Image
from source_support import SourceTest


def picture(mode="RGB", size=(12, 9), seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 4), np.uint8)
    if mode in ("RGBA", "CMYK"):
        return Image.frombytes(mode, size, pixels.tobytes())
    return Image.fromarray(pixels[..., :3]).convert(mode)


def encode(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def planes(contents, mode="RGB"):
    image = Image.open(io.BytesIO(contents))
    image.info.pop("transparency", None)
    return np.atleast_3d(np.asarray(image.convert(mode))).transpose(2, 0, 1)


def png_of(width, height, depth, colour, data, interlace=0):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(data), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


class Formats(SourceTest):
    def test_png(self):
        for mode, options in (
            *((mode, {}) for mode in ("RGB", "RGBA", "P", "L", "LA", "1")),
            ("P", {"transparency": 3}),
            ("L", {"transparency": 3}),
        ):
            contents = encode(picture(mode), **options)
            self.write("a.png", contents)
            self.assert_reads("a.png", [planes(contents, "L" if mode[0] in "L1" else "RGB")])
            self.assert_reads("a.png:rgb", [planes(contents)])
            self.assert_reads("a.png:grey", [planes(contents, "L")])

    def test_sixteen_bits_are_scaled_and_interlacing_is_undone(self):
        self.write("deep.png", png_of(3, 1, 16, 0, b"\0" + struct.pack(">3H", 0, 257 * 9, 65535)))
        self.assert_reads("deep.png", np.uint8([[[[0, 9, 255]]]]))
        self.write("laced.png", png_of(2, 2, 8, 0, b"\0\1" + b"\0\2" + b"\0\3\4", interlace=1))
        self.assert_reads("laced.png", np.uint8([[[[1, 2], [3, 4]]]]))

    def test_jpeg(self):
        for mode, options in ("RGB", {}), ("RGB", {"progressive": True}), ("L", {}), ("CMYK", {}):
            contents = encode(picture(mode), "JPEG", **options)
            self.write("named-wrongly.png", contents)
            expected = planes(contents, "L" if mode == "L" else "RGB")
            # Two builds of libjpeg, and two conversions of inks, may round differently.
            np.testing.assert_allclose(self.open("named-wrongly.png").rows, [expected], atol=1)

    def test_a_broken_image_is_named(self):
        png, jpeg = (encode(picture(size=(64, 64)), kind) for kind in ("PNG", "JPEG"))
        self.write("images/a/0.png", png)
        for contents, phrase in (
            (png[:-200], "cut off"),
            (png[:20], "cut off"),
            (png[:300] + bytes(9) + png[309:], "cannot decode"),
            (jpeg[:-200], "cut off"),
            (jpeg[:30], "cut off"),
            (jpeg[:-400] + jpeg[-2:], "cannot decode"),
            (b"<html>", "not a JPEG or PNG image"),
            (b"", "empty"),
        ):
            self.write("images/a/1.jpg", contents)
            self.assert_refused("images", "images/a/1.jpg: error:", phrase)

    def test_a_huge_image_is_refused_by_its_header(self):
        jpeg = encode(picture(), "JPEG")
        size_at = jpeg.index(b"\xff\xc0") + 5
        huge = jpeg[:size_at] + struct.pack(">HH", 60000, 60000) + jpeg[size_at + 4 :]
        for contents in huge, png_of(2**31 - 1, 2**31 - 1, 8, 2, b""):
            self.write("huge.png", contents)
            self.assert_refused("huge.png", "limit is 100 million")


class Folders(SourceTest):
    def test_order_and_labels(self):
        names = ["Zebra/0.PNG", "cat/10.png", "cat/9.Png", "cat/z.png", "cat/a/0.png"]
        names += ["cat/a b/0.png", "cat/a/b/0.png", "dog/0.png"]
        images = [encode(picture(seed=i)) for i in range(len(names))]
        for name, contents in reversed(list(zip(names, images, strict=True))):
            self.write(f"images/{name}", contents)
        for stray in "cat/._9.png", "cat/Thumbs.db", ".cache/0.png", "__MACOSX/0.png", "cover.png":
            self.write(f"images/{stray}", "not an image")
        (self.folder / "images/cow").mkdir()
        (self.folder / "images/dog/up").symlink_to("..")

        self.assert_reads("images/", [planes(image) for image in images])
        labels = self.open("images", "images:label")
        self.assert_same(labels.rows, [0, 1, 1, 1, 1, 1, 1, 3])
        self.assertEqual(labels.classes, ["Zebra", "cat", "cow", "dog"])
        self.assertEqual([path for path, _ in labels.places], [f"images/{name}" for name in names])

    def test_mixed_images(self):
        images = [encode(picture("L", (5, 4))), encode(picture("RGB", (7, 4)))]
        for i, contents in enumerate(images):
            self.write(f"images/{i}.png", contents)
        source = self.open("images")
        self.assertEqual(source.shape, "(3, 4, -1)")
        for row, contents in zip(source.rows, images, strict=True):
            self.assert_same(row, planes(contents))

    def test_faults(self):
        self.write("images/notes.txt", "")
        self.assert_refused("images", "no .jpg, .jpeg or .png images")
        self.write("others/cat/0.png", encode(picture("L", (5, 4))))
        self.write("others/cat/1.BMP", "BM")
        self.assert_refused("others", "1.BMP", "not a JPEG or PNG image")
        self.write("images/0.png", encode(picture()))
        self.assert_refused("images:label", "subfolder")
        self.assert_refused("images:class", ":label, :rgb and :grey")
        self.write("images/small/0.png", encode(picture()))
        self.assert_refused("images", "1 images of its own and 1 in subfolders")


if __name__ == "__main__":
    unittest.main()
