"""How the commands bind, compare and report on networks."""

import json
import os
import unittest

import numpy as np
from small_networks import (
    ADDER,
    COUNTER,
    DIVIDER,
    LOOK,
    LOOKUP,
    MIXER,
    OPERATORS,
    SIEVE,
    SIEVED_SUM,
    TABLES,
    integers,
    mixed,
    mixer_inputs,
)
from support import INTERPRETED, NetworkTest


class CommandTest(NetworkTest):
    def words(self, command, network, *rest, c=None):
        return [command, *self.sources(network, c), *INTERPRETED, *rest]

    def say(self, command, network, *rest, c=None):
        return self.firth(*self.words(command, network, *rest, c=c)).stdout


class InputTest(CommandTest):
    def test_leading_axes_count_tokens_in_any_order_of_bytes_and_axes(self):
        x, v = mixer_inputs(12).values()
        for shaped in (
            {"x": x.reshape(2, 3, 4), "v": v.reshape(6, 2, 3)},
            {"x": x.astype(">i4"), "v": np.asfortranarray(v.reshape(3, 4, 3))},
            {"x": x.view(np.uint32), "v": v},
        ):
            self.check(MIXER, shaped, mixed(x, v))
        self.check(MIXER, {"x": x[:2], "v": v[0]}, mixed(x[:2], v[:1]))
        self.check(MIXER, {"x": x[:0], "v": v[:0]}, mixed(x[:0], v[:0]))

    def test_numbers(self):
        results = self.outputs(MIXER, {}, *INTERPRETED, "x=5,4294967295", "v=1.5")
        self.assert_same(results["total"], np.int32([6]))
        self.assert_same(results["w"], np.float32([[3, 3, 3]]))
        for bindings, phrase in (
            ("x=1.5 v=1", "cannot hold 1.5"),
            ("x=1,2 v=1,2", "2 numbers"),
            ("x=1,,2 v=1", "neither a number nor a file"),
            ("x=absent.npy v=1", "absent.npy"),
            ("x=1 x=2 v=1", "given twice"),
            ("x=1,2", "the input v is missing"),
            ("total=1", "nothing named 'total'; it has x, v"),
        ):
            self.assert_fails(self.words("run", MIXER, *bindings.split()), phrase)

    def test_folders_and_bundles(self):
        inputs = mixer_inputs(5)
        self.save("all", **inputs, unrelated=np.array(["text"]))
        np.savez(self.folder / "all.npz", **inputs)
        for words in ("--inputs all", "--inputs all.npz", "x=all.npz v=all.npz:v"):
            self.check(MIXER, {}, mixed(**inputs), *words.split())

    def test_arrays_of_the_wrong_kind(self):
        x, v = mixer_inputs(3).values()
        self.refuses(MIXER, {"x": np.int64(x), "v": v}, "x.npy: error", "int32", "not int64")
        self.refuses(MIXER, {"x": x, "v": v.ravel()}, "v.npy: error", "must be (3,)", "(9,)")
        whole = (self.folder / "inputs/x.npy").read_bytes()
        for name, contents, phrase in (
            ("cut.npy", whole[:-1], "cut off"),
            ("stub.npy", whole[:20], "cut off"),
            ("long.npy", whole + b"\0", "extra bytes"),
            ("empty.npy", b"", "empty"),
            ("noise.dat", b"\1\2\3\4", ".raw or .bin"),
            ("odd.raw", bytes(9), "inside a token"),
        ):
            self.write(name, contents)
            self.assert_fails(self.words("run", SIEVE, f"x={name}"), f"{name}: error", phrase)


class TableTest(CommandTest):
    def test_tables_bind_by_name_and_keep_initial_values(self):
        inputs = {"x": np.int32([3, 0]), **TABLES}
        self.check(LOOKUP, inputs, {"z": np.float32([114, 102])}, c=LOOK)
        self.check(LOOKUP, inputs, {"z": np.float32([121, 103])}, "gain=3", c=LOOK)
        del inputs["grid"]
        self.check(LOOKUP, inputs, {"z": np.float32([101, 101])}, "grid=0.5", c=LOOK)

    def test_a_table_is_never_made_up(self):
        shifts = self.save(shifts=TABLES["shifts"])
        for command in ("run", "check", "bench"):
            words = self.words(command, LOOKUP, "x=1", *shifts, c=LOOK)
            self.assert_fails(words, "net.c:2:", "the table grid was never given", "grid=FILE")

    def test_shapes_and_lengths_are_checked(self):
        for wrong, phrase in (
            ({"grid": TABLES["grid"].T}, "(4, 2)"),
            ({"grid": np.float64(TABLES["grid"])}, "float64"),
            ({"shifts": TABLES["shifts"][:2]}, "at least 3"),
        ):
            self.refuses(LOOKUP, {"x": np.int32([0])} | TABLES | wrong, phrase, c=LOOK)

    def test_a_crash_is_an_error_that_leaves_no_file(self):
        tables = self.save(**TABLES)
        words = "run", *self.sources(LOOKUP, LOOK), "x=2000000000", *tables, "-o", "out"
        self.assertIn("lookup did not return", self.firth(*words, status=1).stderr)
        self.assertEqual(os.listdir(self.folder / "out"), [])


class ResultTest(CommandTest):
    def test_the_summary(self):
        lines = self.say("run", SIEVE, "x=1,2,3,5,7,9,11,-1").splitlines()
        self.assertEqual(
            lines, ["sieve", "z: int32 (7,) = [1, 3, 5, 7, 9, 11, ...], min -1, mean 5, max 11"]
        )

    def test_only_some_results_or_tokens(self):
        inputs = mixer_inputs(9)
        self.check(MIXER, inputs, {"w": 2 * inputs["v"][:4]}, "--only", "w", "--tokens", "4")
        self.assert_fails(self.words("run", SIEVE, "x=1", "--only", "y"), "no result named 'y'")

    def test_an_endless_result_needs_a_limit(self):
        self.refuses(COUNTER, {}, "never ends", "--tokens N")
        self.check(COUNTER, {}, {"z": np.arange(1000, dtype=np.int32)}, "--tokens", "1000")

    def test_whole_rounds_are_kept(self):
        x, v = mixer_inputs(5).values()
        for short in ({"x": x[:7], "v": v[:3]}, {"x": x, "v": v[:3]}):
            outcome = self.refuses(MIXER, short, "net.mlir:", "mid-round")
            self.assert_same(outcome.results["total"], mixed(x[:6], v[:3])["total"])

    def test_unused_tokens_are_a_warning_unless_strict(self):
        inputs = {"x": np.int32([1, 2, 3]), "y": np.int32([10, 20, 30])}
        for options, status, word in (((), 0, "warning"), (("--strict",), 1, "error")):
            outcome = self.attempt(SIEVED_SUM, inputs, *INTERPRETED, *options)
            self.assertEqual(outcome.status, status)
            self.assertRegex(outcome.errors, rf"^net.mlir:\d+:\d+: {word}: .*1 token.*unused")
            self.assert_same(outcome.results["z"], np.int32([11, 23]))

    def test_a_fault_leaves_old_files_alone(self):
        self.save("out", z=np.int32([7]))
        self.assert_fails(self.words("run", DIVIDER, "x=1,2", "y=1,0", "-o", "out"), "net.mlir:6:")
        self.assertEqual(os.listdir(self.folder / "out"), ["z.npy"])
        self.assert_same(np.load(self.folder / "out/z.npy"), np.int32([7]))


class CheckTest(CommandTest):
    def test_expected_files_may_have_more_leading_axes(self):
        inputs = mixer_inputs(6)
        words = self.words("check", MIXER, *self.save(**inputs), "--expect", "wanted")
        total, w = mixed(**inputs).values()
        self.save("wanted", total=total.view(np.uint32).reshape(2, 3), w=w.reshape(3, 2, 3))
        self.assertIn("ok: ", self.firth(*words).stdout)
        self.save("wanted", w=w.reshape(3, 6))
        self.assert_fails(words, "w.npy", "(3, 6)")
        w[4, 1] += 1
        self.save("wanted", w=w)
        self.assert_fails(words, "w[4][1]")

    def test_missing_streams_are_made_up_to_match(self):
        self.assertIn(
            "made up: x (10,)", self.say("check", MIXER, *self.save(v=np.ones((5, 3), "f")))
        )
        self.assertIn("z: int32 (5040,), identical", self.say("check", COUNTER))

    def test_compiled_code_is_checked_and_timed(self):
        self.assertIn(
            "agrees with the interpreter", self.firth("check", *self.sources(ADDER)).stdout
        )
        words = "bench", *self.sources(ADDER), *self.save(x=integers(50)), "--json"
        report = json.loads(self.firth(*words).stdout)
        self.assertEqual((report["entry"], report["tokens"]), ("adder", 50))
        rate = 50 / report["firth"]["median_seconds"]
        self.assertAlmostEqual(report["tokens_per_second"] / rate, 1, places=3)


class UsageTest(CommandTest):
    def test_a_file_without_a_top_is_sound_but_cannot_run(self):
        (source,) = self.sources(OPERATORS)
        for command in ("explain", "show", "check"):
            done = self.firth(command, source)
            self.assertIn("has no top", done.stdout + done.stderr)
        for words in ("run", "bench", "build -o out.c"):
            self.assert_fails([*words.split(), source], "nothing to run", "--entry")

    def test_options_that_do_not_fit(self):
        for line, phrase in (
            ("run net.mlir --capacity 0", "1 or more"),
            ("run net.mlir --tokens many", "1 or more"),
            ("explain net.mlir --tokens 1", "not an option"),
            ("show net.mlir --after front", "not for networks"),
            ("run f.c --queues", "only for networks"),
            ("build f.c --inputs tables -o out.c", "only for networks"),
        ):
            self.assert_fails(line.split(), phrase, status=2)

    def test_the_network_is_never_overwritten(self):
        self.assert_fails(["show", *self.sources(SIEVE), "-o", "net.mlir"], "overwrite a source")
        self.assert_fails(self.words("run", SIEVE, "x=1", "-o", "z=net.mlir"), "overwrite a source")


if __name__ == "__main__":
    unittest.main()
