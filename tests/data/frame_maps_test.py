"""The built-in maps, against NumPy and Pillow."""

import itertools
import unittest

import numpy as np
from frame_support import Frame, FrameTest, models, same
from numpy.testing import assert_allclose
from PIL import Image


def mapped(x, maps, **options):
    return Frame(x=x).map("x", maps).read(**options)["x"]


def pixels(*shape):
    return models.integers(0, 256, *shape, dtype=np.uint8)


class Numbers(FrameTest):
    def test_casts_between_all_dtypes(self):
        for source, target in itertools.product(map(np.dtype, models.DTYPES), repeat=2):
            x = models.integers(0, 2 if target.kind == "b" else 100, 3, 200, dtype=source)
            models.assert_same(mapped(x, f"cast:{target.name}"), x.astype(target))

    def test_casts_at_the_edges(self):
        for x, name in (
            (np.int64([2**63 - 1, 2**53 + 1]), "uint64"),
            (np.int64([2**60 + 2**36 + 1]), "float32"),  # which two roundings would get wrong
            (np.float64([-(2**63), -0.0]), "int64"),
            (np.float64([np.nan, -np.inf, 3.4028235e38]), "float32"),
            (np.float32([65519, 1e-7]), "float16"),
        ):
            same(mapped(x, f"cast:{name}"), x.astype(name))
        for value, text, name in (
            (2.5, "2.5", "int64"),
            (np.nan, "nan", "int32"),
            (np.inf, "inf", "int64"),
            (-1, "-1", "uint64"),
            (256, "256", "uint8"),
            (2, "2", "bool"),
            (2.0**63, "9.223372036854776e+18", "int64"),
            (1e39, "1e+39", "float32"),
            (65520, "65520", "float16"),
        ):
            x = np.zeros((3, 400), type(value))
            x[2, 399] = value
            with self.refused(f"row 2 of 'x': {text} does not fit {name}"):
                mapped(x, f"cast:{name}")

    def test_labels(self):
        labels = models.integers(0, 7, 300, 2)
        models.assert_same(mapped(labels, "one-hot:7"), np.eye(7, dtype=np.float32)[labels])
        models.assert_same(mapped(labels.astype(float), "labels:7"), labels)
        for maps, label in itertools.product(("one-hot:7", "labels:7"), (7, -1, 2.5, np.nan)):
            with self.refused("row 1 of 'x': the label", "from 0 to 6"):
                mapped([0, label], maps)

    def test_arithmetic(self):
        x = pixels(5, 300)
        models.assert_same(mapped(x, "scale:1/255"), x / np.float32(255))
        assert_allclose(mapped(x / 7, " log : 1, shift:-2,scale:1e3"), (np.log1p(x / 7) - 2) * 1e3)
        assert_allclose(
            mapped(x, "log:0.5,reshape:3x100"), np.log(x + 0.5).reshape(5, 3, 100), 1e-6
        )
        with self.refused("row 1 of 'x': 0 has no logarithm"):
            mapped([1, 0], "log")

    def test_standardise_along_each_kind_of_axis(self):
        for x, maps, axes in (
            (models.floats(2500), "", 0),
            (1e9 + models.floats(300, 7, dtype=float), "", 0),
            (models.floats(40, 5, 3), "", 0),
            (pixels(40, 9, 8), "", None),
            (pixels(40, 3, 19, 18), "", (0, 2, 3)),
            (pixels(40, 9, 8, 3), "", (0, 1, 2)),
            (pixels(40, 3, 4, 5), ":element", 0),
            (models.floats(40, 5, 3), ":channel", (0, 2)),
            (models.floats(40, 5), ":all", None),
        ):
            wide = x.astype(np.longdouble)
            want = (wide - wide.mean(axes, keepdims=True)) / wide.std(axes, keepdims=True)
            assert_allclose(mapped(x, f"standardise{maps}"), want.astype(float), atol=1e-6)

    def test_standardise_constants_ragged_rows_and_gaps(self):
        assert_allclose(mapped([[0.1, 0.3], [0.1, 0.1 + 0.2]] * 50, "standardise"), 0, atol=1e-15)
        same(mapped([[1, 1, 1], [3], [3, 3]], "standardise"), [[-1] * 3, [1, 0, 0], [1, 1, 0]])
        with self.refused("row 1 of 'x': NaN cannot be standardised"):
            mapped([[1, 2], [3, np.nan]], "standardise")

    def test_statistics_come_from_the_sample_in_one_pass(self):
        x, calls = np.exp(models.floats(50, dtype=float)), []
        frame = Frame(rows=50).derive("x", lambda i: calls.append(i) or x[i], dtype=float, shape=())
        rest, taken = frame.split(10)
        taken = taken.map("x", "log,standardise", sample=rest.shuffle())
        self.assertEqual(sorted(calls), sorted(Frame(rows=50).split(10)[0].read().rows))
        logs = np.log(x[calls])
        batch = taken.read()
        assert_allclose(batch["x"], (np.log(x[batch.rows]) - logs.mean()) / logs.std())

    def test_faults_in_the_text(self):
        for maps, phrase in {
            "flop": "did you mean 'flip'",
            "scale": "must be written scale:NUMBER",
            "scale:1/0": "must be written",
            "shift:1x": "must be written",
            "cast:real": "cast:DTYPE",
            "one-hot": "one-hot:CLASSES",
            "resize:0x3": "must be written",
            "crop:2x2x2": "must be written",
            "jitter:2": "from 0 to 1",
            "reshape:7": "does not suit rows of shape (8, 8, 3)",
            "flip": "put chw before it",
            "reshape:192,flip": "needs a height and a width",
        }.items():
            shape = (8, 8, 3) if "flip" in maps or "reshape" in maps else (3, 8, 8)
            with self.subTest(maps), self.refused(phrase, "of 'x'"):
                Frame(x=pixels(1, *shape)).map("x", maps)


class Images(FrameTest):
    def test_resize_as_pillow_does(self):
        images = [pixels(3, *sides) for sides in ((17, 31), (5, 4), (1, 1), (63, 9))]
        shades = [image.astype(np.float32) for image in images]
        for maps, method in (("resize", Image.BILINEAR), ("resize-nearest", Image.NEAREST)):
            want = [
                [Image.fromarray(p).resize((11, 7), method) for p in planes] for planes in shades
            ]
            assert_allclose(mapped(shades, f"{maps}:7x11"), np.array(want), atol=1e-4)
            assert_allclose(mapped(images, f"{maps}:7x11"), np.array(want), atol=0.5001)
        many = pixels(6, 3, 20, 10)
        same(mapped(many, "resize:4")[5], mapped(many[5:], "resize:8x4")[0])

    def test_channels_and_central_crops(self):
        x = pixels(4, 9, 8, 3)
        want = x.transpose(0, 3, 1, 2)[:, :, 2:7, 2:6]
        for dtype in (np.uint8, np.float32, np.int16):
            same(mapped(x.astype(dtype), "chw,crop:5x4"), want)
        same(mapped(x, "chw,random-crop:5x4+3,flip,jitter:0.9", evaluation=True), want)
        with self.refused("row 1 of 'x': the image is 3x9, which is too small for crop:4"):
            mapped([pixels(4, 4), pixels(3, 9)], "crop:4")

    def test_random_crops_reach_every_window(self):
        image = 1 + np.arange(24, dtype=np.int16).reshape(2, 3, 4)
        padded = np.pad(image, ((0, 0), (3, 3), (3, 3)))
        windows = {padded[:, y : y + 2, x : x + 2].tobytes() for y in range(8) for x in range(9)}
        got = mapped(np.tile(image, (1000, 1, 1, 1)), "random-crop:2+3")
        self.assertEqual({window.tobytes() for window in got}, windows)

    def test_flips_are_fair_and_independent(self):
        x = np.tile([[0, 1], [2, 3]], (2000, 1, 1))
        for maps, corners in (("flip", 2), ("flip,flip", 2), ("flip,flip:vertical", 4)):
            got = mapped(x, maps)
            same(got[:, 1, 1], 3 - got[:, 0, 0])
            assert_allclose(np.bincount(got[:, 0, 0]), [2000 / corners] * corners, atol=90)

    def test_two_columns_change_alike_unless_seeded_apart(self):
        maps = "random-crop:5,flip"
        frame = Frame(x=pixels(20, 8, 8)).map("x", f"scale:1,{maps}", name="a")
        frame = frame.map("x", maps, name="b").map("x", f"seed:1,{maps}", name="c")
        a, b, c = frame.read("a", "b", "c")
        same(a, b)
        self.assertFalse(np.array_equal(a, c))

    def test_each_kind_of_jitter(self):
        x = np.random.default_rng(0).uniform(0, 255, (200, 3, 4, 4))
        grey = np.einsum("c,nchw->nhw", [0.299, 0.587, 0.114], x)[:, None]
        mean = grey.mean((2, 3), keepdims=True)
        for amounts, fixed in (("0.4/0", 0), ("0/0.4", mean), ("0/0/0.4", grey)):
            factors = ((mapped(x, f"jitter:{amounts}") - fixed) / (x - fixed)).reshape(200, -1)
            assert_allclose(factors, np.broadcast_to(factors[:, :1], factors.shape), 1e-6)
            assert_allclose([factors.min(), factors.max()], [0.6, 1.4], atol=0.03)
        turned = mapped(x, "jitter:0/0/0/0.1")
        assert_allclose(turned.mean(1), x.mean(1))
        before, after = (image - image.mean(1, keepdims=True) for image in (x, turned))
        cosines = (before * after).sum(1) / (before**2).sum(1)
        assert_allclose(cosines.min(), np.cos(0.2 * np.pi), atol=0.02)
        rounded = mapped(x.astype(np.uint8), "jitter:0.9")
        assert_allclose(rounded, mapped(np.floor(x), "jitter:0.9").clip(0, 255), atol=0.5001)


if __name__ == "__main__":
    unittest.main()
