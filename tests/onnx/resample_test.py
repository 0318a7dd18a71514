"""Resizing, sampling on grids, and pooling over regions."""

import itertools
import os
import unittest

import numpy as np
from support import (
    BOTH,
    ModelTest,
    floats,
    integers,
    model,
    node,
    run_firth,
    run_onnxruntime,
    run_reference,
)

F32, I64 = np.float32, np.int64
CASES = int(os.environ.get("FIRTH_CASES", "60"))
TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
)
ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
PADDINGS = ("zeros", "border", "reflection")
WILD = F32([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e19, -1e10, 0.5])


def any_resize(rng):
    """An image, the other inputs and the attributes. Both of its sides change."""
    sides = rng.integers(2, 10, 2)
    scales = rng.choice([0.5, 0.6, 0.7, 1.5, 1.7, 2, 3, 4], 2).astype(F32)
    sizes = [rng.choice([m for m in range(1, 15) if m != n]) for n in sides]
    how = [None, F32([1, 1, *scales])] if rng.random() < 0.5 else [None, None, I64([2, 2, *sizes])]
    attributes = {"coordinate_transformation_mode": rng.choice(TRANSFORMS)}
    return [floats(2, 2, *sides), *how], attributes | {
        "constant": range(1, 1 + len(how) * rng.integers(2))
    }


class Resize(ModelTest):
    def check_cases(self, seed, more):
        rng = np.random.default_rng(seed)
        for case in range(CASES):
            inputs, attributes = any_resize(rng)
            attributes |= more(rng)
            with self.subTest(case=case, shape=inputs[0].shape, how=inputs[-1], **attributes):
                self.check_node("Resize", *inputs, **attributes)

    def test_nearest(self):
        # In the symmetric mode, ONNX Runtime puts some whole positions just beside their element.
        transforms = [name for name in TRANSFORMS if name != "half_pixel_symmetric"]
        self.check_cases(
            1,
            lambda rng: {
                "nearest_mode": rng.choice(ROUNDINGS),
                "coordinate_transformation_mode": rng.choice(transforms),
                "opset": 18,
            },
        )

    def test_linear(self):
        self.check_cases(2, lambda _: {"mode": "linear"})

    def test_aligned_corners_meet_when_the_length_is_rounded(self):
        x = F32([[0, 1, 2, 3, 4]])
        how = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
        for opset in 13, 19:
            [y] = self.check_node("Resize", x, None, F32([1, 0.7]), opset=opset, **how)
            self.assertEqual(y.tolist(), [[0, 2, 4]])

    def test_other_producers_must_align_corners_to_a_whole_length(self):
        how = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
        nodes, scales = [node("Resize", "x _ s", "y", **how)], {"s": F32([1, 0.5])}
        proto = model(nodes, {"x": (F32, [1, "n"])}, "y", scales)
        proto.producer_name = ""
        self.check(proto, {"x": floats(1, 6)}, {"x": floats(1, 3)}, targets=BOTH)
        self.refuses(proto, {"x": floats(1, 7)}, "(Resize)", "give sizes", targets=BOTH)

    def test_cubic(self):
        self.check_cases(
            3,
            lambda rng: {
                "mode": "cubic",
                "cubic_coeff_a": rng.choice([-0.5, -0.75]),
                "exclude_outside": int(rng.integers(2)),
            },
        )

    def test_antialias(self):
        self.check_cases(
            4,
            lambda rng: {
                "mode": rng.choice(["linear", "cubic"]),
                "antialias": 1,
                "exclude_outside": int(rng.integers(2)),
            },
        )

    def test_whole_factors(self):
        for transform, rounding, factor in itertools.product(
            (*TRANSFORMS, "tf_half_pixel_for_nn"), ROUNDINGS, (2, 3)
        ):
            self.check_node(
                "Resize",
                floats(2, 5),
                F32([]),
                F32([1, factor]),
                constant=[1, 2],
                opset=11 if "tf" in transform else 19,
                coordinate_transformation_mode=transform,
                nearest_mode=rounding,
            )

    def test_crop(self):
        rng = np.random.default_rng(5)
        for mode in ("nearest", "linear", "cubic") * 4:
            start, end = rng.uniform(-0.3, 0.5, 2), rng.uniform(0.5, 1.3, 2)
            self.check_node(
                "Resize",
                floats(1, 2, 6, 7),
                F32([0, 0, *start, 1, 1, *end]),
                None,
                I64([1, 2, rng.integers(1, 6), 9]),
                mode=mode,
                coordinate_transformation_mode="tf_crop_and_resize",
                extrapolation_value=7.0,
            )

    def test_axes_and_aspect(self):
        for policy, axes in itertools.product(
            ("stretch", "not_larger", "not_smaller"), ([2, 3], [3, 2])
        ):
            self.check_node(
                "Resize",
                floats(1, 2, 5, 8),
                None,
                None,
                I64([7, 6]),
                mode="linear",
                axes=axes,
                keep_aspect_ratio_policy=policy,
            )

    def test_old_opsets(self):
        x = floats(1, 2, 5, 6)
        for mode in ("nearest", "linear"):
            self.check_node("Upsample", x, opset=7, mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
            self.check_node("Upsample", x, F32([1, 1, 2.5, 3]), opset=9, mode=mode)
            self.check_node("Resize", x, F32([1, 1, 0.7, 1.7]), opset=10, mode=mode)

    def test_other_types(self):
        scales = F32([1, 1, 2, 2])
        for dtype, mode in itertools.product(
            (np.float64, np.float16, np.uint8, np.int32), ("nearest", "linear", "cubic")
        ):
            x = integers(0, 256, 1, 1, 3, 4, dtype=dtype)
            self.check_node("Resize", x, None, scales, mode=mode, peer=run_reference)

    def test_a_nan_stays_in_its_image(self):
        x = floats(2, 1, 3, 3)
        x[1] = np.nan
        self.check_node("Resize", x, None, F32([1, 1, 2, 2]), mode="linear")

    def test_bad_sizes_are_faults(self):
        for scale, phrase in ((np.nan, "positive"), (-1, "positive"), (np.inf, "too large")):
            feeds = {"x": floats(2, 2), "s": F32([scale, scale])}
            self.refuses(model([node("Resize", "x _ s", "y")], feeds, "y"), feeds, phrase)
        for shape, size, phrase in (((0,), 3, "nothing to resize"), ((2,), -1, "negative")):
            feeds = {"x": floats(*shape), "s": I64([size])}
            self.refuses(model([node("Resize", "x _ _ s", "y")], feeds, "y"), feeds, phrase)


class Grids(ModelTest):
    def test_images(self):
        for mode, padding, corners in itertools.product(
            ("linear", "nearest", "cubic"), PADDINGS, (0, 1)
        ):
            for sides in ((4, 5), (2, 3)):
                with self.subTest(mode=mode, padding=padding, corners=corners, sides=sides):
                    self.check_node(
                        "GridSample",
                        floats(2, 2, *sides),
                        1.5 * floats(2, 3, 4, 2),
                        mode=mode,
                        padding_mode=padding,
                        align_corners=corners,
                    )

    def test_volumes_and_old_names(self):
        for mode, padding in itertools.product(("linear", "nearest"), PADDINGS):
            self.check_node(
                "GridSample",
                floats(1, 2, 3, 4, 2),
                floats(1, 2, 2, 3, 3),
                mode=mode,
                padding_mode=padding,
            )
        self.check_node(
            "GridSample", floats(1, 1, 3, 4), floats(1, 2, 2, 2), mode="bicubic", opset=16
        )

    def test_wild_coordinates_spoil_only_their_own_points(self):
        x, grid = floats(1, 1, 1, 4), F32(list(itertools.product(WILD, WILD))).reshape(1, 1, -1, 2)
        for mode, padding, corners in itertools.product(
            ("linear", "nearest", "cubic"), PADDINGS, (0, 1)
        ):
            nodes = [
                node(
                    "GridSample",
                    "x grid",
                    "y",
                    mode=mode,
                    padding_mode=padding,
                    align_corners=corners,
                )
            ]
            proto = model(nodes, {"x": x, "grid": (F32, [1, 1, "n", 2])}, "y")
            [everywhere], [alone] = (
                run_firth(proto, {"x": x, "grid": g}) for g in (grid, grid[:, :, -1:])
            )
            self.assertEqual(everywhere.flat[-1], alone.item())

    def test_affine(self):
        for size, corners in itertools.product(
            ([2, 3, 4, 5], [2, 1, 1, 3], [2, 1, 2, 3, 4]), (0, 1)
        ):
            theta = floats(2, len(size) - 2, len(size) - 1)
            self.check_node("AffineGrid", theta, I64(size), align_corners=corners)


class Regions(ModelTest):
    def test_align(self):
        rng = np.random.default_rng(6)
        for mode, ratio, transform in itertools.product(
            ("avg", "max"), (0, 2), ("half_pixel", "output_half_pixel")
        ):
            start = rng.uniform(-30, 15, (12, 2))
            regions = np.hstack([start, start + rng.uniform(0.1, 60, (12, 2))]).astype(F32)
            self.check_node(
                "RoiAlign",
                floats(2, 2, 7, 6),
                regions,
                integers(0, 2, 12),
                mode=mode,
                sampling_ratio=ratio,
                coordinate_transformation_mode=transform,
                output_height=2,
                output_width=3,
                spatial_scale=0.5,
            )

    def test_align_had_no_half_pixel_shift_at_first(self):
        inputs = floats(1, 1, 6, 6), F32([[1, 1, 4, 5]]), I64([0])
        want = self.check_node(
            "RoiAlign", *inputs, coordinate_transformation_mode="output_half_pixel"
        )
        self.check_node("RoiAlign", *inputs, opset=10, peer=want)

    def test_max_pool(self):
        regions = np.hstack([integers(0, 2, 20, 1, dtype=F32), 6 + 8 * floats(20, 4)])
        self.check_node(
            "MaxRoiPool", floats(2, 2, 7, 6), regions, pooled_shape=[2, 3], spatial_scale=0.5
        )

    def test_wild_regions_end_soon(self):
        corners = F32(
            [[a, b, b, a] for a, b in itertools.product(WILD, WILD)]
            + [[a, a, b, b] for a, b in itertools.product(WILD, WILD)]
        )
        corners[-1] = [0, 0, 2, 2]
        images = np.zeros(len(corners), I64)
        for one, feeds in (
            (node("RoiAlign", "x r i", "y"), {"r": corners, "i": images}),
            (
                node("MaxRoiPool", "x r", "y", pooled_shape=[2, 2]),
                {"r": np.insert(corners, 0, 0, 1)},
            ),
        ):
            x, last = {"x": floats(1, 1, 3, 3)}, {name: a[-1:] for name, a in feeds.items()}
            [got] = run_firth(model([one], x | feeds, "y"), x | feeds)
            np.testing.assert_allclose(
                got[-1:], run_onnxruntime(model([one], x | last, "y"), x | last)[0], 1e-5
            )

    def test_a_missing_image_is_a_fault(self):
        for image in (-1, 2):
            feeds = {"x": floats(2, 1, 3, 3), "r": F32([[0, 0, 1, 1]]), "i": I64([image])}
            self.refuses(model([node("RoiAlign", "x r i", "y")], feeds, "y"), feeds, "out of range")


class Compiled(ModelTest):
    def test_one_build_serves_every_size(self):
        nodes = [
            node("Resize", "x _ twice", "large"),
            node("Resize", "large _ odd", "small", mode="linear"),
            node("Shape", "x", "shape"),
            node("AffineGrid", "theta shape", "grid"),
            node("GridSample", "small grid", "y"),
        ]
        constants = {
            "twice": F32([1, 1, 2, 2]),
            "odd": F32([1, 1, 0.7, 0.75]),
            "theta": floats(1, 2, 3),
        }
        proto = model(nodes, {"x": (F32, [1, 3, "h", "w"])}, "large small y", constants)
        self.check(
            proto,
            *({"x": floats(1, 3, h, w)} for h, w in ((2, 2), (5, 19), (10, 3))),
            targets=BOTH,
            tolerance=1e-4,
        )


if __name__ == "__main__":
    unittest.main()
