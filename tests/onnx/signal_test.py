"""Fourier transforms against NumPy's, and windows, mel filters and n-grams."""

import itertools
import unittest

import numpy as np
from support import BOTH, ModelTest, floats, integers, model, node, run_reference

F32, I64 = np.float32, np.int64


def as_complex(x):
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


def as_parts(z, dtype):
    return np.stack([z.real, z.imag] if np.iscomplexobj(z) else [z], -1).astype(dtype)


class Transforms(ModelTest):
    def test_every_kind_of_length(self):
        for dtype in (F32, np.float64):
            proto = model([node("DFT", "x", "y")], {"x": (dtype, [2, "n", 2])}, "y")
            feeds = [{"x": floats(2, n, 2, dtype=dtype)} for n in (*range(1, 19), 49, 97, 400, 512)]
            self.check(
                proto,
                *feeds,
                peer=lambda _, f: [as_parts(np.fft.fft(as_complex(f["x"])), f["x"].dtype)],
            )

    def test_axes_lengths_and_sides(self):
        kinds = (
            (np.fft.fft, 0, 0, 1),
            (np.fft.ifft, 1, 0, 2),
            (np.fft.rfft, 0, 1, 1),
            (np.fft.irfft, 1, 1, 2),
        )
        for (peer, inverse, half, parts), axis, n in itertools.product(
            kinds, (0, 1, -2), (None, 3, 8, 11)
        ):
            x = floats(4, 5, 6, parts)
            want = [as_parts(peer(as_complex(x), n, axis % 4), F32)]
            how = {"inverse": inverse, "onesided": half, "peer": want}
            self.check_node("DFT", x, n and I64(n), I64(axis), **how)
            self.check_node("DFT", x, n and I64(n), axis=axis, opset=17, **how)

    def test_the_default_axis_changed(self):
        for opset in (17, 20):
            self.check_node("DFT", floats(1, 4, 8, 1), opset=opset, tolerance=1e-4)

    def test_short_time(self):
        for parts, window, step in itertools.product((1, 2), (None, floats(12)), (1, 5, 40)):
            x = floats(2, 30, parts)
            frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), 12, 1)[:, ::step]
            want = as_parts(
                (np.fft.rfft, np.fft.fft)[parts - 1](frames * (1 if window is None else window)),
                F32,
            )
            length = I64(12) if window is None else None
            self.check_node("STFT", x, I64(step), window, length, onesided=2 - parts, peer=[want])

    def test_bad_lengths_are_faults(self):
        for step, length, phrase in (
            (0, 4, "frame_step"),
            (1, -1, "frame_length"),
            (1, 9, "shorter"),
        ):
            feeds = {"x": floats(1, 8, 1), "step": np.array(step), "length": np.array(length)}
            self.refuses(model([node("STFT", "x step _ length", "y")], feeds, "y"), feeds, phrase)


class Tables(ModelTest):
    def test_windows(self):
        for name, periodic, size in itertools.product(
            ("Hann", "Hamming", "Blackman"), (0, 1), (3, 8)
        ):
            self.check_node(f"{name}Window", I64(size), periodic=periodic)
        self.check_node("HannWindow", np.int32(70), output_datatype=11, peer=[np.hanning(71)[:-1]])

    def test_mel(self):
        for bands, length, rate, low, high in (
            (80, 400, 16000, 0, 8000),
            (40, 512, 22050, 20, 7600),
        ):
            self.check_node(
                "MelWeightMatrix",
                *I64([bands, length, rate]),
                *F32([low, high]),
                peer=run_reference,
            )

    def test_n_grams(self):
        rng = np.random.default_rng(1)
        for mode, skips, (least, most) in itertools.product(
            ("TF", "IDF", "TFIDF"), (0, 3), ((1, 1), (1, 3), (2, 3))
        ):
            grams = [
                rng.permutation(list(itertools.product(range(3), repeat=n)))[: 2 * n]
                for n in (1, 2, 3)
            ]
            for shape in ((14,), (3, 9), (2, 1)):
                self.check_node(
                    "TfIdfVectorizer",
                    integers(0, 4, *shape),
                    mode=mode,
                    max_skip_count=skips,
                    min_gram_length=least,
                    max_gram_length=most,
                    pool_int64s=[int(token) for g in grams for token in g.flat],
                    ngram_counts=[0, 2, 10],
                    ngram_indexes=rng.permutation(12).tolist(),
                    weights=rng.random(12).tolist(),
                )


class Compiled(ModelTest):
    def test_a_spectrogram_of_any_length(self):
        nodes = [node("HannWindow", "size", "window"), node("STFT", "x step window", "y")]
        proto = model(nodes, {"x": (F32, ["b", "n", 1])}, "y", {"size": 40, "step": 16})
        self.check(
            proto, {"x": floats(1, 40, 1)}, {"x": floats(2, 333, 1)}, targets=BOTH, tolerance=1e-4
        )


if __name__ == "__main__":
    unittest.main()
