"""Networks in Python: calls on whole streams, and flows."""

import os
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from small_networks import (
    ADDER,
    COUNTER,
    DIVIDER,
    LOOK,
    LOOKUP,
    MIXER,
    OPERATORS,
    REPEATER,
    SIEVED_SUM,
    TABLES,
    integers,
    mixed,
    mixer_inputs,
)
from support import NetworkTest, support_of

firth = support_of("onnx").firth


class Exporter:
    """An array that is known only through DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


class PackageTest(NetworkTest):
    def setUp(self):
        super().setUp()
        strictness = warnings.catch_warnings()
        strictness.__enter__()
        self.addCleanup(strictness.__exit__, None, None, None)
        warnings.simplefilter("error", firth.LeftOverWarning)

    def compile(self, network, c=None, target="interp", **options):
        paths = [self.folder / name for name in self.sources(network, c)]
        return firth.compile(*paths, target=target, **options)


class CallTest(PackageTest):
    def test_whole_streams_from_the_start_each_time(self):
        x, v = mixer_inputs(6).values()
        for options in ({}, {"target": "cpu"}, {"target": "cpu", "capacity": 1}):
            mixer = self.compile(MIXER, **options)
            self.assertEqual([port.shape for port in mixer.inputs], [[None], [None, 3]])
            for results in (mixer(x.reshape(3, 4), v), mixer(v=Exporter(v), x=x.tolist())):
                for name, wanted in mixed(x, v).items():
                    self.assert_same(results[name], wanted)

    def test_a_result_far_longer_than_its_input(self):
        x = np.int32([2, 50_000, 0, 1])
        self.assert_same(self.compile(REPEATER)(x), np.repeat(x, x))

    def test_tables_by_keyword(self):
        lookup = self.compile(LOOKUP, LOOK)
        self.assert_same(lookup([3, 0], **TABLES), np.float32([114, 102]))
        self.assert_same(lookup([3], **TABLES, gain=3), np.float32([121]))
        with self.assertRaisesRegex(firth.InputError, "table 'grid' was never given"):
            lookup([3], shifts=TABLES["shifts"])
        with self.assertRaisesRegex(firth.InputError, r"shape \(4, 2\), and not \(2, 4\)"):
            lookup([3], **TABLES | {"grid": TABLES["grid"].T})

    def test_unused_tokens_warn(self):
        with self.assertWarnsRegex(firth.LeftOverWarning, "unused") as caught:
            self.assert_same(self.compile(SIEVED_SUM)([1, 2], [10, 20]), np.int32([11]))
        self.assertEqual(caught.filename, __file__)

    def test_an_error_in_mid_round_carries_the_whole_rounds(self):
        with self.assertRaisesRegex(firth.InputError, "mid-round") as caught:
            self.compile(ADDER)([1, 2, 3], [10, 20])
        self.assert_same(caught.exception.results, np.int32([11, 22]))

    def test_endless_results(self):
        self.assert_same(self.compile(COUNTER, tokens=5)(), np.arange(5, dtype=np.int32))
        with self.assertRaisesRegex(firth.InputError, "never ends"):
            self.compile(COUNTER)()

    def test_a_file_without_a_top(self):
        with self.assertRaisesRegex(firth.InputError, "nothing to run"):
            self.compile(OPERATORS)


class FlowTest(PackageTest):
    def test_any_cutting_gives_the_same_tokens_on_any_thread(self):
        mixer, inputs = self.compile(MIXER, target="cpu"), mixer_inputs(40_000)

        def stream(seed):
            random, pulled = np.random.default_rng(seed), []
            xs, vs = (np.split(a, np.sort(random.integers(0, len(a), 9))) for a in inputs.values())
            with mixer.open() as flow:
                for x, v in zip(xs, vs, strict=True):
                    flow.push(x, v=v)
                    pulled.append(flow.pull(random.integers(0, 9000) if seed % 2 else None))
                pulled.append(flow.finish())
                self.assertTrue(flow.is_over)
            return map(np.concatenate, zip(*pulled, strict=True))

        with ThreadPoolExecutor(3) as pool:
            for results in pool.map(stream, range(6)):
                for result, wanted in zip(results, mixed(**inputs).values(), strict=True):
                    self.assert_same(result, wanted)

    def test_the_awaited_input(self):
        with self.compile(ADDER).open() as flow:
            flow.push(x=[1, 2])
            self.assertEqual((flow.awaited, len(flow.pull())), ("y", 0))
            flow.push(y=[10, 20, 30])
            self.assert_same(flow.pull(), np.int32([11, 22]))
            self.assertEqual((flow.awaited, flow.is_over), ("x", False))
            flow.push(x=3)
            self.assert_same(flow.finish(), np.int32([33]))
            self.assertIsNone(flow.awaited)

    def test_a_refused_push_takes_nothing(self):
        with self.compile(ADDER).open() as flow:
            for wrong, phrase in (({"y": np.float32([1])}, "float32"), ({"t": 1}, "no stream")):
                with self.assertRaisesRegex(firth.InputError, phrase):
                    flow.push(x=[5], **wrong)
            flow.push([1], [2])
            flow.end("x")
            with self.assertRaisesRegex(firth.InputError, "has been ended"):
                flow.push(x=[5])
            self.assert_same(flow.finish(), np.int32([3]))
        with self.assertRaisesRegex(firth.InputError, "closed"):
            flow.pull()

    def test_tokens_from_before_a_fault_are_not_lost(self):
        with self.compile(DIVIDER).open() as flow:
            flow.push([6], [2])
            with self.assertRaisesRegex(firth.InputError, "net.mlir:6:") as caught:
                flow.push([1], [0])
                flow.pull()
            if caught.exception.results is None:
                with self.assertRaises(firth.InputError) as caught:
                    flow.pull()
        self.assert_same(caught.exception.results, np.int32([3]))

    def test_leaving_tokens_inside_warns(self):
        adder = self.compile(ADDER)
        for y, phrase in (([1], "before all of 'z' was pulled"), ([], "mid-round")):
            with self.assertWarnsRegex(firth.LeftOverWarning, phrase), adder.open() as flow:
                flow.push([1], np.int32(y))

    def test_an_endless_result_is_pulled_in_parts(self):
        with self.compile(COUNTER).open() as flow:
            self.assertEqual([flow.pull(n).tolist() for n in (2, 0, 1)], [[0, 1], [], [2]])
            with self.assertRaisesRegex(firth.InputError, "never ends"):
                flow.finish()

    def test_a_flow_keeps_its_tables_and_its_function_alive(self):
        flow = self.compile(LOOKUP, LOOK).open(**{k: v.tolist() for k, v in TABLES.items()})
        flow.push([3])
        self.assert_same(flow.finish(), np.float32([114]))

    def test_a_flow_goes_on_in_the_child_of_a_fork(self):
        adder, x = self.compile(ADDER, target="cpu", threads=2), integers(1 << 21)
        with adder.open() as flow:
            flow.push(x, x)
            self.assert_same(flow.pull(), 2 * x)
            if not (child := os.fork()):
                try:
                    flow.push(x, x)
                    os._exit(not np.array_equal(flow.finish(), adder(x, x)))
                finally:
                    os._exit(2)
        self.assertEqual(os.waitpid(child, 0)[1], 0)


if __name__ == "__main__":
    unittest.main()
