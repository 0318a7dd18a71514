"""Files of schedules for C: each kind of node, each refusal, names, and the manual's example."""

import re
import sys
import unittest
from pathlib import Path

from file_trees import read_entries, write_entries

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

from support import ROOT, ProgramTest, floats

LOOPS = """\
void product(int m, int n, int l, float c[m][n], const float a[m][l], const float b[l][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < l; k++) c[i][j] += a[i][k] * b[k][j];
}
void sweep(int n, int m, int a[n][m]) {
    for (int i = 1; i < n; i++)
        for (int j = 0; j < m - 1; j++) a[i][j] = a[i - 1][j + 1] ^ (a[i][j] + j);
}
void pair(int n, const float x[n], float y[n], float z[n]) {
    for (int i = 1; i < n; i++) {
        y[i] = 2 * x[i];
        z[i] = y[i - 1] + 1;
    }
}
float total(int n, const float x[n]) {
    float s = 0;
    for (int i = 0; i < n; i++) s += x[i];
    return s;
}
void rows(int n, int m, const float a[n][m], float y[n]) {
    for (int i = 0; i < n; i++) {
        float s = 0;
        for (int j = 0; j <= i && j < m; j++) s += a[i][j];
        y[i] = s;
    }
}
void work(int n, int m, float a[n][m]) {
    for (int i = 0; i < n; i++) {
        float t[m];
        for (int j = 0; j < m; j++) t[j] = a[i][j];
        for (int j = 0; j < m; j++) a[i][j] = t[m - 1 - j];
    }
}
void shift(int n, int d, float x[n + d]) {
    for (int i = 0; i < n; i++) x[i + d] = x[i] + 1;
}
void scan(int n, int x[n]) {
    for (int i = 1; i < n; i++) x[i] += x[i - 1];
}
void ahead(int n, int x[n + 1]) {
    for (int i = 0; i < n; i++) x[i] = x[i + 1];
}
"""
TUPLES = {
    "product": ["S0[i, j, k]"],
    "sweep": ["S0[i, j]"],
    "pair": ["S0[i]", "S1[i]"],
    "work": ["S0[i, j]", "S1[i, j]"],
    "rows": ["S0[i]", "S1[i, j]", "S2[i]"],
}
NODE_LINE = 9  # of the node below the domain


def band(statements, *members):
    terms = ("; ".join(f"{s} -> [({member})]" for s in statements) for member in members)
    return 'schedule: "[' + ", ".join(f"{{ {term} }}" for term in terms) + ']"'


def cube(*members):
    return band(TUPLES["product"], *members)


def square(*members):
    return band(TUPLES["sweep"], *members)


def line(*members):
    return band(["S0[i]"], *members)


def filters(kind, *sets):
    return f"{kind}: [" + ", ".join(f'{{ filter: "{{ {each} }}" }}' for each in sets) + "]"


class ScheduleTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment["FIRTH_CFLAGS"] = "-O0 -DFIRTH_GRAIN=1"
        self.write("loops.c", LOOPS)

    def shown(self, *words):
        return self.firth("show", *words, "--as", "schedule").stdout

    def names(self, *words):
        return {e["function"]: e["kernel"] for e in read_entries(self.shown(*words))}


class Trees(ScheduleTest):
    kernels = None

    def schedule(self, function, *nodes):
        """Each node is the child of the one before. Gives the words that use the file."""
        Trees.kernels = Trees.kernels or self.names("loops.c")
        text = f"firth-schedule: 1\n---\nsource: loops.c\nfunction: {function}\n"
        text += f'kernel: "{self.kernels[function]}"\ntree:\n'
        text += f'  domain: "{{ {"; ".join(TUPLES.get(function, ["S0[i]"]))} }}"\n'
        for depth, node in enumerate(nodes, 1):
            text += "  " * depth + "child:\n"
            text += "".join("  " * depth + f"  {key}\n" for key in node.split("\n"))
        self.write("s.yaml", text)
        return ["loops.c", "--entry", function, "--schedule", "s.yaml"]

    def refuses(self, function, nodes, *phrases, line=NODE_LINE, flags=()):
        with self.subTest(nodes):
            words = ["explain", *self.schedule(function, *nodes), "--cpu", "avx2", *flags]
            self.assert_fails(words, f"s.yaml:{line}:", *phrases)

    def code(self, words):
        return self.firth("show", *words, "--as", "c", "--cpu", "avx2").stdout

    def test_tiles_with_the_full_ones_isolated_and_unrolled(self):
        tiles = cube("floor(i/4)", "floor(j/3)", "k") + "\npermutable: 1\ncoincident: [1, 1, 0]"
        points = cube("i", "j")
        full = "isolate[[a, b, k] -> [i, j]] : 0 <= 4a <= m - 4 and 0 <= 3b <= n - 3"
        options = f'\noptions: "[m, n] -> {{ {full}; [isolate[] -> unroll[x]]; separate[0] }}"'
        rolled = self.code(self.schedule("product", "mark: threads", tiles, points))
        words = self.schedule("product", "mark: threads", tiles, points + options)
        self.assertEqual(rolled.count("= firth_fma_f32("), 1)
        self.assertGreater(self.code(words).count("= firth_fma_f32("), 12)
        self.firth("check", *words, "m=9", "n=10", "l=5", "--exact")

    def test_an_engine_inside_tiles(self):
        words = self.schedule("product", cube("floor(k/8)"), "mark: product tile_rows=3")
        self.assertRegex(self.firth("explain", *words).stdout, "contraction, .* a 3 by")
        self.firth("check", *words, "m=19", "n=21", "l=20", "--exact")

    def test_a_skew_makes_tiles_legal(self):
        tiles = square("floor(i/4) + floor((i + j)/4)", "floor(i/4)")
        words = self.schedule("sweep", 'mark: "threads[1]"', tiles, square("i", "-j"))
        self.assertIn("threaded", self.firth("explain", *words).stdout)
        self.firth("check", *words, "n=23", "m=18", "--threads", "3")

    def test_a_scalar_is_expanded_for_the_trips_of_a_tile(self):
        columns = f"{{ {band(['S1[i, j]'], 'j', 'i')} }}"
        sums = f'{{ filter: "{{ S1[i, j] }}", child: {{ mark: vector, child: {columns} }} }}'
        steps = f'sequence: [{{ filter: "{{ S0[i] }}" }}, {sums}, {{ filter: "{{ S2[i] }}" }}]'
        for tiles in (["mark: threads", band(TUPLES["rows"], "floor(i/16)")], []):
            words = self.schedule("rows", *tiles, steps)
            self.assertEqual("s[16]" in self.code(words), bool(tiles))
            self.firth("check", *words, "n=53", "m=40", "--exact", "--threads=3")

    def test_an_expanded_scalar_is_still_a_sum(self):
        def words(*members):
            terms = f'{{ mark: "threads[1], vector", child: {{ {band(["S1[i, j]"], *members)} }} }}'
            sums = f'{{ filter: "{{ S1[i, j] }}", child: {terms} }}'
            return [f'sequence: [{{ filter: "{{ S0[i] }}" }}, {sums}, {{ filter: "{{ S2[i] }}" }}]']

        self.firth("check", *self.schedule("rows", *words("i", "j")), "n=53", "m=40", "--threads=3")
        self.refuses("rows", words("0", "j"), "do not stay in one place")

    def test_trips_take_turns_with_a_work_array(self):
        turns = 'schedule: "[{ S0[i, j] -> [(2i)]; S1[i, j] -> [(2i + 1)] }]"'
        self.firth("check", *self.schedule("work", turns), "n=5", "m=9")
        self.refuses("work", [turns.replace("+ 1", "+ 3")], "`t`", "S0", "S1")

    def test_a_loop_that_was_left_as_written(self):
        self.assertIn("left as written", self.firth("explain", "loops.c", "--entry=scan").stdout)
        words = self.schedule("scan", line("floor(i/4)", "i") + '\noptions: "{ unroll[1] }"')
        self.assertRegex(self.firth("explain", *words).stdout, r"scan: scheduled by s\.yaml:5\n")
        self.firth("check", *words, "n=23")

    def test_a_context_is_tested_on_entry(self):
        self.refuses("shift", ["mark: vector", line("i")], "lanes", "`x`")
        context, guard = 'context: "[n, d] -> { : d >= n }"', 'guard: "[d] -> { : d > 0 }"'
        words = self.schedule("shift", context, guard, "mark: vector", line("-i"))
        for distance in ("d=1", "d=50"):
            self.firth(
                "check", *words, "n=40", distance, *self.save(x=floats(40 + int(distance[2:])))
            )

    def test_a_sum_has_the_same_bits_on_any_threads(self):
        words = self.schedule("total", 'mark: "threads, vector"', line("floor(i/64)", "i"))
        inputs = self.save(x=floats(100_000) / 7)
        one, three = (self.results(*words, *inputs, "--threads", n)["return"] for n in "13")
        self.assert_same(one, three)
        self.assertAlmostEqual(float(one), floats(100_000).sum(dtype=float) / 7, delta=0.01)

    def test_reordered_statements_do_not_take_equal_pointers(self):
        self.write(
            "loops.c",
            """\
            void pair(int n, const float *x, float *y, float *z) {
                for (int i = 0; i < n; i++) { z[i] = x[i]; y[i] = i; }
            }
            void caller(int n, float x[n], float z[n]) { pair(n, x, x, z); }""",
        )
        text = self.shown("loops.c", "--entry=pair").split("  child:")[0] + "  child:\n    "
        self.write("s.yaml", text + filters("sequence", "S1[i]", "S0[i]"))
        words = ["loops.c", "--entry=caller", "--schedule=s.yaml"]
        self.assertIn("pair: scheduled by", self.firth("explain", *words).stdout)
        x = floats(50)
        self.assert_same(self.results(*words, *self.save(x=x))["z"], x)

    def test_broken_dependences(self):
        both = r"S0[", "(loops.c:12) must run before S1[", "(loops.c:13)", "`y`"
        self.refuses("pair", [filters("sequence", "S1[i]", "S0[i]")], *both)
        self.refuses("pair", [filters("set", "S0[i]", "S1[i]")], *both)
        self.refuses("pair", [band(TUPLES["pair"], "-i")], *both)
        self.refuses("sweep", [square("j", "i")], "breaks a dependence through `a`")
        self.refuses("sweep", [square("floor(i/4)", "floor(j/4)")], "breaks a dependence")
        self.refuses("product", [cube("-k")], "`c`", "--exact", flags=["--exact"])
        self.firth("explain", *self.schedule("product", cube("-k")))
        self.refuses("work", [filters("sequence", *TUPLES["work"])], "`t`", "S0", "S1")

    def test_false_claims(self):
        self.refuses("sweep", ["permutable: 1\n" + square("i", "j")], "not permutable", "`a`")
        self.refuses("sweep", ["coincident: [1]\n" + square("i")], "not coincident")
        for mark in ("threads", "vector", "strips", "jam=2"):
            self.refuses("sweep", [f"mark: {mark}", square("i")], "cannot", "`a`")
        self.refuses("product", ["mark: threads", cube("k")], "threads", "`c`")
        self.refuses("total", ["mark: vector", line("i")], "lanes", "`s`", flags=["--exact"])
        self.refuses("total", ["mark: jam=2", line("i")], "jammed")
        self.refuses("rows", ["mark: vector", band(TUPLES["rows"], "i")], "bounds of a loop inside")
        self.refuses("product", ['mark: "threads, threads[1]"', cube("i", "j")], "inside")
        self.refuses("product", ['mark: "jam=2, strips[1]"', cube("i", "j")], "in strips")
        halves = filters("sequence", "S0[i] : i mod 2 = 0", "S0[i] : i mod 2 = 1")
        self.refuses("ahead", ["mark: vector", line("i"), halves], "lanes", "later trips")
        self.refuses("sweep", ["mark: product"], "no product")
        self.refuses("product", ["mark: product", cube("j")], "remove the mark")
        self.refuses("product", ["mark: product tile_rows=99"], "cannot be 99")
        self.refuses("product", ["mark: product colour=3"], "`colour` would have no effect")

    def test_each_instance_runs_once(self):
        self.refuses("scan", [filters("sequence", "S0[i] : i < 5")], "no filter has S0[")
        self.refuses("scan", [filters("sequence", "S0[i] : i <= 5", "S0[i] : i >= 5")], "S0[5]")
        self.refuses("scan", ['filter: "{ S0[i] : i != 3 }"'], "drops S0[3]")
        self.refuses("scan", ['guard: "[n] -> { : n > 9 }"'], "would skip")
        self.refuses("scan", [line("i/2")], "no whole position")
        self.refuses("pair", [line("i")], "no whole position to S1")
        self.refuses("scan", ['extension: "{ [] -> S9[] }"'], "adds instances")
        self.refuses("scan", ['expansion: "{ G[] -> S0[i] }"'], "adds instances")

    def test_faults_in_trees(self):
        for nodes, phrase in (
            (["mark: thread", line("i")], "did you mean 'threads'"),
            (["mark: vector"], "needs a band"),
            (["mark: jam=99", line("i")], "from 1 to 16"),
            (['mark: "vector[1]"', line("i")], "more members"),
            (["shedule: x"], "did you mean 'schedule'"),
            ([line("i + n")], "isl cannot read"),
            ([line("i * i")], "isl cannot read"),
            ([line("i")[:-1] + ' and more"'], "isl cannot read"),
            (['context: "[n] -> { rat: [] : 2n >= 1 }"'], "isl cannot read"),
            ([line("i \\u2212 1")], "only ASCII"),
            ([line("9999999999 * i")], "too large"),
            ([band(["S7[i]"], "i")], "no statement `S7`"),
            ([square("i")], "it is S0[i]"),
            (['context: "[q] -> { : q > 0 }"'], "no parameter `q`"),
            (['context: "[n] -> { : n < 0 }"'], "never holds"),
            (['options: "{ unrol[0] }"\n' + line("i")], "an option is"),
            (['options: "{ unroll[1] }"\n' + line("i")], "no member"),
            (['options: "{ isolate[[a] -> [b]] }"\n' + line("i")], "0 members above"),
            (["coincident: [1, 1]\n" + line("i")], "for each of 1"),
        ):
            self.refuses("scan", nodes, phrase)
        self.refuses("scan", [line("i") + '\noptions: "{ unroll[0] }"'], "fixed bound", line=6)
        huge = line("floor(i/1000000)", "i") + '\noptions: "{ unroll[1] }"'
        self.refuses("scan", [huge], "too costly", line=6)


class Files(ScheduleTest):
    def test_unchanged_it_changes_nothing(self):
        text = self.shown("loops.c")
        self.write("s.yaml", text)
        self.assertEqual(len(read_entries(text)), LOOPS.count("\n}"))
        self.assertEqual(self.shown("loops.c", "--schedule=s.yaml"), text)
        code = ["show", "loops.c", "--as=c"]
        self.assertEqual(self.firth(*code).stdout, self.firth(*code, "--schedule=s.yaml").stdout)

    def test_names_outlast_other_edits(self):
        names = self.names("loops.c")
        edited = LOOPS.replace("float s = 0;\n    for", "float s = 0;\n\n\n    for")
        first = (
            "{\n    for (int q = 0; q < n; q++) z[q] = x[q] * x[q];\n    extern void f(void); f();"
        )
        self.write(
            "moved/loops.c", "\n\n" + edited.replace("float z[n]) {", f"float z[n]) {first}")
        )
        self.assertEqual(self.names("moved/loops.c", "--threads=3", "--cpu=scalar"), names)
        self.write("s.yaml", self.shown("loops.c"))
        self.firth("explain", "moved/loops.c", "--schedule=s.yaml")
        self.firth("explain", "moved/loops.c", "--schedule=s.yaml", "--size=n=100", "--entry=sweep")

    def test_helpers_and_their_callers(self):
        helper = """
            static void twice(int n, float x[n]) { for (int i = 0; i < n; i++) x[i] *= 2; }"""
        self.write(
            "loops.c",
            f"""{helper}
            void wrapper(int n, float x[n]) {{ twice(n, x); }}
            void stepper(int n, float x[n]) {{ for (int t = 0; t < n; t++) twice(n, x); }}""",
        )

        def report(entries, *words):
            self.write("s.yaml", write_entries(entries))
            return self.firth(
                "explain", "loops.c", "--schedule=s.yaml", "--cpu=avx2", *words
            ).stdout

        entries = read_entries(self.shown("loops.c"))
        self.assertEqual([entry["function"] for entry in entries], ["twice", "stepper"])
        self.assertRegex(report(entries, "--entry=stepper"), r"stepper: .*vectorised")
        entries[0]["tree"].pop("child")
        for words in ([], ["--entry=stepper"], ["--entry=wrapper"]):
            self.assertIn("twice: scheduled by", report(entries, *words))
            self.assertNotIn("vectorised", report(entries, *words))
        self.assertNotIn("vectorised", report(entries[:1], "--size=n=99"))

        # What is written for the entry alone also holds in a build of the whole file.
        (inlined,) = read_entries(self.shown("loops.c", "--entry=wrapper"))
        self.assertNotIn("wrapper:", report([inlined]))
        inlined["tree"].pop("child")
        self.assertIn("wrapper: scheduled by", report([inlined]))

    def test_a_loop_that_cc_would_leave_is_taken_once_its_tree_changes(self):
        self.write("few.c", "void few(float x[16]) { for (int i = 0; i < 16; i++) x[i] *= 2; }")
        self.environment |= {"FIRTH_EXPLAIN": "1", "FIRTH_FLAGS": "--schedule=s.yaml"}
        text = self.shown("few.c")
        for position, outcome in (("[(i)]", "left as written"), ("[(-i)]", "scheduled by")):
            self.write("s.yaml", text.replace("[(i)]", position))
            self.assertIn(outcome, self.firth("cc", "-O3", "-c", "few.c").stderr)

    def test_the_nearest_choice_wins(self):
        entry = {
            "source": "loops.c",
            "function": "product",
            "kernel": self.names("loops.c")["product"],
        }
        entries = []
        for keys, rows in ((1, 2), (2, 3), (3, 4)):
            entries.append({**dict(list(entry.items())[:keys]), "choices": {"tile_rows": rows}})
            self.write("s.yaml", write_entries(entries))
            report = self.firth("explain", "loops.c", "--schedule=s.yaml").stdout
            self.assertRegex(report, rf"a {rows} by .* tile_rows={rows} from s.yaml:{2 * keys + 1}")

    def test_entries_that_no_longer_fit(self):
        self.write("s.yaml", self.shown("loops.c", "--entry=scan"))
        for source, phrase in (
            (LOOPS.replace("i < n; i++) x[i] +=", "i < n - 1; i++) x[i] +="), "does not fit"),
            (LOOPS.replace("void scan", "void sums"), "`scan` has no kernel"),
            (LOOPS.replace("void scan", "void scan2"), "did you mean 'scan2'"),
        ):
            self.write("loops.c", source)
            self.assert_fails(["explain", "loops.c", "--schedule=s.yaml"], "s.yaml:", phrase)
        self.write("other.c", LOOPS)
        self.assert_fails(["explain", "other.c", "--schedule=s.yaml"], "not among the sources")

    def test_mistyped_source_beside_a_right_one(self):
        entry = "---\nsource: {}\nfunction: total\nchoices: {{threads: 0}}\n"
        self.write(
            "s.yaml", "firth-schedule: 1\n" + entry.format("loops.c") + entry.format("lopos.c")
        )
        words = ["explain", "loops.c", "--entry=total", "--schedule=s.yaml"]
        self.assert_fails(words, "s.yaml:7:", "lopos.c is not among the sources")
        self.write("lopos.c", "")
        self.firth(*words)

    def test_faults_in_files(self):
        start = "firth-schedule: 1\n---\nsource: loops.c\n"
        for text, *phrases in (
            ("", "s.yaml:1:", "is empty"),
            ("firth-schedule: 2\n", "s.yaml:1:", "needs a newer Firth", "version 2"),
            ("firth-schedule: 1.5\n", "s.yaml:1:", "whole number"),
            ("firth-schedule: 1\nsource: loops.c\n", "s.yaml:2:", "---"),
            (start + 'kernel: "x\n', "s.yaml:5:", "not YAML"),
            (start + "choices:\n\ttile: 8\n", "s.yaml:5:", "never with tabs"),
            (start + "kernal: x\n", "s.yaml:4:", "did you mean 'kernel'"),
            (start + "source: loops.c\n", "s.yaml:4:", "twice"),
            (start + "---\nsource: loops.c\n", "s.yaml:5:", "line 3"),
            (start + "tree: {}\n", "s.yaml:4:", "needs a `kernel`"),
            (start + "choices: {tile: big}\n", "s.yaml:4:", "whole number"),
            (start + "choices: {colour: on}\n", "s.yaml:4:", "no effect"),
            (start + "choices: &a {b: *a}\n", "s.yaml:4:", "aliases"),
            (start + "choices: " + "[" * 1000, "s.yaml:4:", "more than 256 levels"),
        ):
            with self.subTest(text):
                self.write("s.yaml", text)
                self.assert_fails(["explain", "loops.c", "--schedule=s.yaml"], *phrases)
        self.assert_fails(
            ["explain", "loops.c", "--schedule=none.yaml"], "none.yaml", "cannot open"
        )

    def test_what_it_does_not_go_with(self):
        for flag in ("--target=opencl", "--target=interp", "--vjp=x", "--debug"):
            self.assert_fails(
                ["run", "loops.c", "--schedule=s", flag], "does not go with", status=2
            )

    def test_a_build_depends_on_it(self):
        self.write("s.yaml", self.shown("loops.c", "--entry=scan"))
        self.firth("build", "loops.c", "--schedule=s.yaml", "-o", "out.c", "--depfile=out.d")
        self.assertIn("s.yaml", (self.folder / "out.d").read_text())

    def test_the_example_in_the_manual(self):
        manual = (ROOT / "docs/schedules.md").read_text()
        source, own, edited, refusal = re.findall(r"^```\w+\n(.*?)^```", manual, re.M | re.S)
        self.write("decay.c", source)
        self.assertEqual(read_entries(self.shown("decay.c", "--cpu=avx2")), read_entries(own))
        words = ["check", "decay.c", "n=5", "m=700", "--schedule=decay.yaml"]
        self.write("decay.yaml", edited)
        self.firth(*words)
        # The cache now has a build of the same source.
        self.write("decay.yaml", edited.replace("threads", "threads[1]"))
        self.assert_fails(words, refusal)


if __name__ == "__main__":
    unittest.main()
