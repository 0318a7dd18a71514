"""Corners of the neural operators, where random nodes do not reach or no peer is right."""

import unittest

import numpy as np
from neural_cases import bare_model
from support import BOTH, ModelTest, floats, integers, model, node, run_firth, run_onnxruntime

INF, NAN = np.inf, np.nan


def single(*values):
    return np.array(values, np.float32)


def run_node(operator, *inputs, outputs=1, opset=21, run=run_firth, **attributes):
    used = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    feeds = {name: array for name, array in zip(used, inputs, strict=True) if name}
    results = [f"y{i}" for i in range(outputs)]
    nodes = [node(operator, used, results, **attributes)]
    return run(model(nodes, feeds, results, opset=opset), feeds)


class Products(ModelTest):
    def test_a_square_gemm_adds_its_bias_along_the_right_axis(self):
        a, b = floats(3, 3), floats(3, 3, seed=1)
        for shape in [(3,), (1, 3), (3, 1), ()]:
            c = np.asarray(floats(*shape, seed=2))
            self.check_node("Gemm", a, b, c, peer=[a @ b + c])

    def test_an_empty_sum_is_zero(self):
        self.check_node("MatMul", floats(2, 0), floats(0, 3), peer=[np.zeros((2, 3), np.float32)])
        bias = floats(3)
        self.check_node("Gemm", floats(1, 0), floats(0, 3), bias, peer=[bias[None]])

    def test_integers_stay_exact(self):
        a, b = integers(2**28, 2**29, 2, 3), integers(2**28, 2**29, 3, 2)
        self.check_node("Gemm", a, b, a[:, :1], peer=[a @ b + a[:, :1]])
        self.check_node("Einsum", a, b, equation="ij,jk", peer=[a @ b])

    def test_a_chain_of_factors_never_needs_all_its_axes_at_once(self):
        terms = ["ab", "cd", "ef", "gh", "ij", "bc", "de", "fg", "hi"]
        factors = [floats(2, 2, seed=i) for i in range(len(terms))]
        equation = ",".join(terms) + "->aj"
        self.check_node("Einsum", *factors, equation=equation, peer=[np.einsum(equation, *factors)])

    def test_determinants_pivot(self):
        x = single([[0, 2], [3, 0]], [[0, 1], [0, 5]], [[0, 1], [NAN, 1]])
        self.check_node("Det", x, peer=[single(-6, 0, NAN)])


class Windows(ModelTest):
    def test_ceil_mode_counts_padding_but_not_what_hangs_over_it(self):
        x = single([[1, 2, 3, 4]])
        how = {"kernel_shape": [3], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
        for opset in (10, 19, 22):
            self.check_node("AveragePool", x, opset=opset, peer=[single([[1.5, 3, 4]])], **how)
            want = [single([[1, 3, 2]])]
            self.check_node("AveragePool", x, opset=opset, count_include_pad=1, peer=want, **how)

    def test_ceil_mode_starts_no_window_in_the_padding(self):
        how = {"kernel_shape": [2], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
        self.check_node("MaxPool", single([[-1, -2, -3]]), peer=[single([[-1, -2]])], **how)

    def test_same_padding_takes_in_dilation_and_is_never_negative(self):
        x, ones = single([[1, 2, 3, 4]]), single([[1, 1]])
        want = single([[2, 4, 6, 3]])
        self.check_node("Conv", x, ones, auto_pad="SAME_UPPER", dilations=[2], peer=[want])
        self.check_node("Conv", x, ones, auto_pad="SAME_LOWER", strides=[4], peer=[single([[3]])])

    def test_the_least_value_has_an_index(self):
        x = single([[-INF, -INF, -INF]])
        want = [x, np.array([[[0, 0, 1]]])]
        self.check_node("MaxPool", x, outputs=2, kernel_shape=[2], pads=[1, 0], peer=want)

    def test_unpooling_undoes_pooling_of_odd_sizes(self):
        how = {"kernel_shape": [2, 2], "strides": [2, 2]}
        nodes = [node("MaxPool", "x", "p i", **how), node("Shape", "x", "s")]
        nodes.append(node("MaxUnpool", "p i s", "y", **how))
        proto = model(nodes, {"x": (np.float32, ["n", 2, "h", "w"])}, "y")
        self.check(proto, {"x": floats(2, 2, 5, 7)}, {"x": floats(1, 2, 4, 4)})

    def test_an_even_window_of_channels_reaches_further_up(self):
        x = single(1, 2, 3).reshape(1, 3, 1)
        want = x / single(5, 13, 9).reshape(x.shape)
        self.check_node("LRN", x, size=2, alpha=2.0, beta=1.0, bias=0.0, peer=[want])

    def test_one_build_serves_every_image_and_an_empty_batch(self):
        nodes = [
            node("Conv", "x w _", "c", auto_pad="SAME_LOWER", strides=[2, 1]),
            node("AveragePool", "c", "p", kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1),
            node("ConvTranspose", "p w", "y", strides=[2, 3], pads=[1, 0, 0, 1]),
        ]
        proto = model(
            nodes, {"x": (np.float32, ["n", 2, "h", "w"])}, "y", {"w": floats(4, 2, 3, 3)}
        )
        shapes = [(1, 2, 3, 3), (2, 2, 8, 11), (1, 2, 9, 4)]
        self.check(proto, *({"x": floats(*shape)} for shape in shapes), targets=BOTH)
        self.check(proto, {"x": floats(0, 2, 3, 3)}, peer=[floats(0, 2, 2, 2)])


class Reductions(ModelTest):
    def test_extremes_keep_a_nan(self):
        x = single([NAN, 1, 2], [1, NAN, 2], [INF, -INF, 0])
        for operator, function in [("ReduceMax", np.max), ("ReduceMin", np.min)]:
            self.check_node(operator, x, np.array([1]), keepdims=0, peer=[function(x, 1)])
        self.check_node("ArgMax", x, axis=1, keepdims=0, peer=[np.argmax(x, 1)])

    def test_the_extremes_of_no_integers_are_the_type_s_own(self):
        for dtype in (np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64):
            x, limits = np.zeros(0, dtype), np.iinfo(dtype)
            self.check_node("ReduceMax", x, peer=[np.array([limits.min], dtype)])
            self.check_node("ReduceMin", x, peer=[np.array([limits.max], dtype)])

    def test_log_sum_exp_neither_overflows_nor_loses_infinities(self):
        x = single([1000, 1000], [-INF, -INF], [INF, 0])
        want = single(1000 + np.log(2), -INF, INF)
        self.check_node("ReduceLogSumExp", x, np.array([1]), keepdims=0, peer=[want])

    def test_a_mean_of_large_integers_does_not_wrap(self):
        x = np.full(4, 2**30, np.int32)
        self.check_node("ReduceMean", x, peer=[x[:1]])

    def test_running_products(self):
        x, how = single(2, 3, 4), {"opset": 26, "exclusive": 1, "reverse": 1}
        self.check_node("CumProd", x, np.array(0), peer=[single(12, 4, 1)], **how)


class Normalisations(ModelTest):
    def test_softmax_flattens_only_before_opset_13(self):
        x = floats(2, 3, 4)
        for opset, axes in [(7, (1, 2)), (12, (1, 2)), (13, 2)]:
            want = np.exp(x) / np.exp(x).sum(axes, keepdims=True)
            self.check_node("Softmax", x, opset=opset, peer=[want])

    def test_a_large_mean_does_not_swamp_the_variance(self):
        x = single([1e4 - 1, 1e4 + 1])
        self.check_node("LayerNormalization", x, single(1, 1), peer=[single([-1, 1])])

    def test_groups_have_one_scale_each_before_opset_21(self):
        x, scale, bias = floats(2, 6, 3), floats(2), floats(2, seed=1)
        each = [scale.repeat(3), bias.repeat(3)]
        want = run_node("GroupNormalization", x, *each, num_groups=2, run=run_onnxruntime)
        self.check_node("GroupNormalization", x, scale, bias, opset=18, num_groups=2, peer=want)

    def test_old_batch_normalisation_trains_if_asked_for_statistics(self):
        inputs = [floats(5, 3, 2), floats(3), floats(3, seed=1), floats(3, seed=2), single(1, 2, 3)]
        proto = model(
            [node("BatchNormalization", "x s b m v", "y m2 v2 m3 v3")],
            feeds := dict(zip("xsbmv", inputs, strict=True)),
            dict.fromkeys(["y", "m2", "v2", "m3", "v3"], (np.float32, None)),
            opset=9,
        )
        self.check(proto, feeds)

    def test_doubles_keep_their_precision(self):
        x, scale = floats(2, 3, 5, dtype=np.float64), floats(5, dtype=np.float64)
        standard = (x - x.mean(2, keepdims=True)) / np.sqrt(x.var(2, keepdims=True) + 0.5)
        self.check_node("LayerNormalization", x, scale, epsilon=0.5, peer=[standard * scale])
        self.check_node("Softmax", x, peer=[np.exp(x) / np.exp(x).sum(2, keepdims=True)])
        cubes = (np.abs(x) ** 3).sum(2, keepdims=True)
        self.check_node("GlobalLpPool", x, p=3, peer=[np.cbrt(cubes)])
        self.check_node("Conv", x, x, peer=[np.einsum("nck,mck->nm", x, x)[..., None]])
        w, r = floats(1, 4, 5, dtype=np.float64), floats(1, 4, 4, dtype=np.float64)
        first = np.tanh(x[0] @ w[0].T)
        want = np.stack([first, np.tanh(x[1] @ w[0].T + first @ r[0].T)])[:, None]
        self.check_node("RNN", x, w, r, hidden_size=4, peer=[want])


class Sequences(ModelTest):
    def test_a_query_that_sees_no_key_gives_zeros(self):
        q, k, v = (floats(1, 1, 2, 3, seed=i) for i in range(3))
        mask = np.array([[False, True], [False, True]])
        want = v * single([0], [1])
        self.check_node("Attention", q, k, v, mask, opset=23, is_causal=1, peer=[want])

    def test_a_soft_cap_gives_no_weight_to_forbidden_keys(self):
        q, k, v = (floats(1, 1, 3, 4, seed=i) for i in range(3))
        allowed = np.tri(3, dtype=bool)
        powers = np.exp(0.5 * np.tanh(q @ k.swapaxes(2, 3))) * allowed
        how = {"opset": 23, "softcap": 0.5, "peer": [powers / powers.sum(3, keepdims=True) @ v]}
        self.check_node("Attention", q, k, v, is_causal=1, **how)
        self.check_node("Attention", q, k, v, allowed, **how)
        for never in (-INF, np.finfo(np.float32).min, -10000):
            self.check_node("Attention", q, k, v, np.where(allowed, 0, single(never)), **how)

    def test_padded_keys_are_not_seen(self):
        q, k, v = floats(2, 4, 3, 2), floats(2, 2, 5, 2), floats(2, 2, 5, 3)
        lengths = np.array([2, 4])
        mask = (np.arange(5) < lengths.reshape(2, 1, 1, 1)).repeat(3, 2)
        want = run_node("Attention", q, k, v, mask, opset=23, run=run_onnxruntime)
        self.check_node("Attention", q, k, v, None, None, None, lengths, opset=24, peer=want)

    def test_a_circular_cache_wraps_only_its_tokens(self):
        cache, update = np.zeros((4, 3), np.float32), floats(4, 2)
        starts, want = np.array([0, 2, 4, 2**62]), cache.copy()
        for row, start in enumerate(starts):
            want[row, (start + np.arange(2)) % 3] = update[row]
        how = {"opset": 24, "axis": 1, "mode": "circular"}
        self.check_node("TensorScatter", cache, update, starts, peer=[want], **how)

    def test_the_batch_may_come_first(self):
        x, h, c = floats(4, 3, 2), floats(2, 3, 5), floats(2, 3, 5, seed=1)
        rest = [floats(2, 20, 2), floats(2, 20, 5), None, np.array([4, 0, 2], np.int32)]
        how = {"outputs": 3, "hidden_size": 5, "direction": "bidirectional"}
        y, *last = run_node("LSTM", x, *rest, h, c, run=run_onnxruntime, **how)
        want = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in last)]
        x, h, c = (array.swapaxes(0, 1).copy() for array in (x, h, c))
        self.check_node("LSTM", x, *rest, h, c, layout=1, peer=want, targets=BOTH, **how)

    def test_no_steps_leave_the_first_state(self):
        h, weights = floats(1, 2, 3), [floats(1, 9, 4), floats(1, 9, 3)]
        want = [floats(0, 1, 2, 3), h]
        self.check_node("GRU", floats(0, 2, 4), *weights, None, None, h, outputs=2, peer=want)

    def test_only_the_last_state_is_asked_for(self):
        feeds = {"x": floats(3, 2, 4), "w": floats(1, 12, 4), "r": floats(1, 12, 3)}
        self.check(model([node("LSTM", "x w r", "_ _ c", hidden_size=3)], feeds, "c"), feeds)


class Quantisation(ModelTest):
    def test_ties_go_to_even_before_the_zero_point_is_added(self):
        x, want = single(0.5, 1.5, -2.5, 1e30, -INF), np.array([1, 3, -1, 127, -128], np.int8)
        self.check_node("QuantizeLinear", x, np.float32(1), np.int8(1), peer=[want])

    def test_a_product_saturates(self):
        a, one, zero = np.array([[100], [-100]], np.int8), np.float32(1), np.int8(0)
        inputs = [a, one, zero, a[:1], one, zero, one, zero]
        self.check_node("QLinearMatMul", *inputs, peer=[np.array([[127], [-128]], np.int8)])

    def test_zero_points_of_rows_and_of_columns(self):
        a, b = (integers(0, 256, 3, 3, dtype=np.uint8, seed=i) for i in range(2))
        want = (a.astype(np.int32) - a[0, :, None]) @ (b.astype(np.int32) - b[0])
        self.check_node("MatMulInteger", a, b, a[0], b[0], peer=[want])


class Faults(ModelTest):
    def fails(self, operator, inputs, phrase, **attributes):
        """The same fault is found in a model of fixed shapes and in one of symbolic shapes."""
        used = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
        feeds = {name: array for name, array in zip(used, inputs, strict=True) if name}
        open_ports = {k: (a.dtype, [f"{k}_{i}" for i in range(a.ndim)]) for k, a in feeds.items()}
        for ports in (feeds, open_ports):
            proto = bare_model([node(operator, used, "y", **attributes)], ports, "y", opset=24)
            self.refuses(proto, feeds, f"({operator})", phrase)

    def test_shapes_that_do_not_fit(self):
        image, filters = floats(1, 4, 3, 3), floats(2, 4, 2, 2)
        self.fails("MatMul", [floats(2, 3), floats(4, 2)], "inner extents")
        self.fails("Conv", [image, filters, floats(4)], "bias")
        self.fails("Conv", [image, filters], "channels of a group", group=2)
        self.fails("Conv", [image, filters], "larger than the padded input", dilations=[3, 1])
        self.fails("Einsum", [floats(2, 3)], "diagonal", equation="ii")
        self.fails("GRU", [floats(2, 1, 3), floats(1, 6, 4), floats(1, 6, 2)], "W has shape")
        self.fails("ArgMax", [floats(0, 2)], "empty")

    def test_attributes_out_of_range(self):
        image = floats(1, 1, 3, 3)
        self.fails("MaxPool", [image], "strides", kernel_shape=[1, 1], strides=[0, 1])
        self.fails("MaxPool", [image], "pads", kernel_shape=[1, 1], pads=[1, 1])
        self.fails("Conv", [image, image], "equal parts", group=0)
        self.fails("Einsum", [image], "no input has", equation="...a->b")

    def test_indices_out_of_range(self):
        image, table = floats(1, 1, 1, 2), floats(3, 1)
        self.fails("SoftmaxCrossEntropyLoss", [floats(1, 3), np.array([3])], "a label")
        self.fails("RotaryEmbedding", [image, table, table, np.array([[-1]])], "a position")
        self.fails("TensorScatter", [image, image, np.array([1])], "a write index")
        indices = np.array([[[[0, 2]]]])
        self.fails("MaxUnpool", [image, indices], "an index", kernel_shape=[1, 1])
        lengths = np.array([2], np.int32)
        self.fails("RNN", [*[floats(1, 1, 1)] * 3, None, lengths], "a sequence's length")


if __name__ == "__main__":
    unittest.main()
