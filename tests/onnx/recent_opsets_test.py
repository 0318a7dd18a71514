"""What opsets 25 to 29 add or change. The pinned peers know none of it, so NumPy is the peer."""

import math
import unittest

import numpy as np
from support import BOTH, ModelTest, floats, model, node


def attend(q, k, v, is_seen, bias=0, cap=None):
    scores = q @ k.swapaxes(2, 3) / math.sqrt(q.shape[3])
    powers = np.exp((cap * np.tanh(scores / cap) if cap else scores) + bias) * is_seen
    return powers / np.maximum(powers.sum(3, keepdims=True), 1e-30) @ v


class Attention(ModelTest):
    def setUp(self):
        self.qkv = floats(2, 1, 3, 4), floats(2, 1, 6, 4), floats(2, 1, 6, 2)
        self.ahead = np.arange(6) - np.arange(3)[:, None]

    def test_windows(self):
        want = attend(*self.qkv, (self.ahead >= -1) & (self.ahead <= 2))
        how = {"left_window_size": 1, "right_window_size": 2}
        self.check_node("Attention", *self.qkv, opset=25, peer=[want], **how)

    def test_causal_queries_are_the_last_tokens_of_a_padded_cache(self):
        lengths = np.array([5, 2])
        is_seen = self.ahead <= lengths.reshape(2, 1, 1, 1) - 3
        inputs = *self.qkv, None, None, None, lengths
        want = [attend(*self.qkv, is_seen)]
        self.check_node("Attention", *inputs, opset=24, is_causal=1, peer=want, targets=BOTH)

    def test_the_cap_comes_before_the_bias(self):
        bias = floats(3, 6)
        want = attend(*self.qkv, True, bias, 0.5)
        self.check_node("Attention", *self.qkv, bias, opset=27, softcap=0.5, peer=[want])
        feeds = dict(zip("qkvm", (*self.qkv, bias), strict=True))
        earlier = model([node("Attention", "q k v m", "y", softcap=0.5)], feeds, "y", opset=24)
        self.refuses(earlier, feeds, "softcap is ambiguous")


class Others(ModelTest):
    def gives(self, want, operator, *inputs, **how):
        return self.check_node(operator, *inputs, opset=29, peer=[want], **how)[0]

    def test_functions_near_zero(self):
        x = floats(5) * np.float32(1e-9)
        self.gives(np.log1p(x), "Log1p", x)
        self.gives(np.expm1(x), "Expm1", x)

    def test_gated_activations(self):
        a, b = floats(2, 3), floats(2, 3, seed=1)
        self.gives(a / (1 + np.exp(-2 * a)) * b, "SwiGLU", a, b, alpha=2.0)
        erf = np.vectorize(math.erf, "f")
        self.gives(a * (1 + erf(a / math.sqrt(2))) / 2 * b, "GeGLU", a, b)

    def test_signed_shifts(self):
        x, count = np.int8([-8, -8, -8, 5, 65]), np.int8([1, 8, -1, 9, 1])
        self.gives(np.int8([-4, -1, -1, 0, 32]), "BitShift", x, count, direction="RIGHT")
        self.gives(np.int8([-16, 0, 0, 0, -126]), "BitShift", x, count, direction="LEFT")

    def test_a_floating_modulus_has_the_divisors_sign_even_at_zero(self):
        a, b = np.float32([-4, 4, -3, 3, -1]), np.float32([2, -2, 2, -2, np.inf])
        got = self.gives(np.mod(a, b), "Mod", a, b)
        np.testing.assert_array_equal(np.signbit(got), np.signbit(b))

    def test_gemm_of_any_rank(self):
        a, b, c = floats(2, 4, 3), floats(4, 5), floats(3, 1)
        self.gives(a.swapaxes(1, 2) @ b + c, "Gemm", a, b, c, transA=1)
        self.gives(a[0, :, 0] @ b, "Gemm", a[0, :, 0], b, transA=1)

    def test_new_attributes(self):
        self.gives(np.float32(np.hamming(7)), "HammingWindow", np.array(7), periodic=0)
        x = floats(1, 2, 4, 4)
        blocks = x.reshape(1, 2, 2, 2, 2, 2).transpose(0, 1, 3, 5, 2, 4).reshape(1, 8, 2, 2)
        self.gives(blocks, "SpaceToDepth", x, blocksize=2, mode="CRD")
        want = (x - x.mean()) / (x.std() + 0.5)
        self.gives(want, "MeanVarianceNormalization", x, axes=[0, 1, 2, 3], epsilon=0.5)


if __name__ == "__main__":
    unittest.main()
