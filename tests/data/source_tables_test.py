"""Tables of text, as people and programs write them."""

import csv
import gzip
import io
import math
import random
import struct
import unittest
from decimal import Decimal, localcontext

import numpy as np
from source_support import SourceTest

CLEAN = "depth,wind speed,n,kind\n0.5,12.25,3,sun\n-1.5,7,40,rain\n2e-3,1.125,-5,sun\n"
NUMBERS = np.array([[0.5, 12.25, 3], [-1.5, 7, 40], [2e-3, 1.125, -5]])
KINDS = np.array([1, 0, 1])


def rewritten(change=lambda cell: cell, **dialect):
    text = io.StringIO()
    rows = csv.reader(io.StringIO(CLEAN))
    csv.writer(text, **dialect).writerows([change(cell) for cell in row] for row in rows)
    return text.getvalue()


def with_commas(cell):
    return cell.replace(".", ",")


class TableTest(SourceTest):
    def table(self, contents):
        self.write("t.csv", contents.encode() if isinstance(contents, str) else contents)

    def assert_table(self, contents, expected, columns=""):
        with self.subTest(contents):
            self.table(contents)
            self.assert_reads(f"t.csv{columns}", expected)

    def assert_bad(self, contents, *phrases, columns=""):
        with self.subTest(contents[:80]):
            self.table(contents)
            self.assert_refused(f"t.csv{columns}", *phrases)


class Dialects(TableTest):
    def test_each_reads_as_the_clean_table(self):
        for contents in (
            CLEAN,
            CLEAN.rstrip(),
            "\ufeff" + CLEAN,
            "\ufeff" + rewritten(quoting=csv.QUOTE_ALL),
            *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",\n", " \n")),
            *(CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ", " ; ")),
            *(rewritten(with_commas, delimiter=mark) for mark in ",;\t"),
            rewritten(with_commas, delimiter=";", quoting=csv.QUOTE_ALL),
            rewritten(delimiter="\t").encode("utf-16"),
            gzip.compress(CLEAN.encode()),
            "\n \n" + CLEAN.replace("\n-", "\n,,,\n# a remark\n-") + ",,,\n\n",
            "Weather\n" + CLEAN,
            'Weather, north; "final"\nExported 2024-01-31\n\n' + CLEAN,
            '"Best" weather\n' + CLEAN,
            "Weather,,,\nStation,12,,\n,,,\n" + CLEAN,
            "sep=;\nWeather, 2024;;;\n" + rewritten(with_commas, delimiter=";"),
            "# " + CLEAN,
            CLEAN.replace("depth,wind speed,n,kind", " DEPTH , Wind_Speed,N\u00a0,Kind"),
            CLEAN.replace("-1.5", "\u22121.5").replace("2e-3", "2.0D-03").replace(",7,", ",+7.,"),
        ):
            everything = np.column_stack([NUMBERS, KINDS])
            self.assert_table(contents, everything)
            self.assert_table(contents, NUMBERS, ":depth,wind speed,n")

    def test_what_numpy_and_pandas_write(self):
        for options in (
            {},
            {"header": "a b c"},
            {"delimiter": ",", "header": "made by a test\na,b,c"},
        ):
            np.savetxt(self.folder / "t.txt", NUMBERS, **options)
            self.assert_reads("t.txt", NUMBERS)
        self.assert_table("  1.5   2\n 30.5  40\n", [[1.5, 2], [30.5, 40]])
        self.assert_table(",a,b\n0,5,6\n1,7,8\n", [[5, 6], [7, 8]])
        self.assert_table(",a\n0,5\n1,7\n", [5, 7])
        self.assert_table("0,1,2\n0.5,1.5,2.5\n", [[0.5, 1.5, 2.5]])
        self.assert_table("0,1,label\n5,6,1\n", [[5, 6, 1]])
        self.assert_table("id,2020,2021\n7,1,5\n8,2,6\n", [5, 6], ":2021")

    def test_narrow_tables(self):
        self.assert_table("x\n1,5\n2\n-0,25\n", [1.5, 2, -0.25])
        self.assert_table("Results, 2024\nx\n1\n2\n", [1, 2])
        self.assert_table("Results, 2024\nx,y\n1,2\n", [[1, 2]])
        self.assert_table("Results, final\nx,y\n1,2\n", [[1, 2]])
        self.assert_table("Results\nx\n1\n2\n", [1, 2], ":x")
        self.assert_table("Our results\nx;y\n1,5;2,5\n", [[1.5, 2.5]])
        self.assert_table("kind\nbig cat\ndog\nbig cat\n", [0, 1, 0])
        self.assert_table("kind\nclass 2\nclass 1\nclass 2\n", [1, 0, 1])
        self.assert_table("My pets\n\nkind\ndog\ncat\n", [1, 0])
        self.assert_table("sep=,\nSource: pets\nkind\ndog\ncat\n", [1, 0])
        self.assert_bad('x\n1\n""\n2\n', "t.csv:3:1:", "empty")
        self.assert_table("n,tags\n1,a;b\n2,c;d\n", [1, 2], ":n")

    def test_no_row_is_lost_without_a_header(self):
        self.assert_table("0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]])
        self.assert_table("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]])
        self.assert_table("14;-6,2;-3,28;dog\n1;-3,31;-1,5;cat\n", [-6.2, -3.31], ":2")
        self.assert_table("7\n", [7])
        self.assert_table("dog\ncat\ndog\n", [1, 0, 1])
        self.assert_table("Title\n1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]])
        self.assert_table("5.5,dog\n6.5,cat\n", [1, 0], ":2")
        self.assert_bad("1,oops,3\n4,5,6\n7,8,9\n", "t.csv:1:2:", "'oops'")
        self.assert_bad("#DIV/0!,2,3\n4,5,6\n7,8,9\n", "t.csv:1:1:", "'#DIV/0!'")
        self.assert_bad("1,2\n4,5,6\n7,8,9\n", "t.csv:1:3:", "2 cells")
        self.assert_bad('"1,2\n4,5\n7,8\n', "t.csv:1:1:", "quote")


class Columns(TableTest):
    def test_types_shapes_and_places(self):
        self.table("Title\n\n" + CLEAN.replace("rain\n", '"ra\nin"\n\n'))
        n, kind, both = (self.open("t.csv", f"t.csv:{c}") for c in ("n", "kind", "n,kind"))
        self.assert_same(n.rows, [3, 40, -5])
        self.assert_same(kind.rows, KINDS)
        self.assertEqual(kind.classes, ["ra\nin", "sun"])
        self.assertEqual((both.dtype, both.fields, both.classes), ("int64", ["n", "kind"], []))
        self.assertEqual([line for _, line in n.places], [4, 5, 8])

    def test_lists(self):
        header = 'a,b,"c,d",e:f,-g,7,i..j,A'
        for columns, expected in {
            "b,a,b": [2, 1, 2],
            "b..e:f": [2, 3, 4],
            "..b,i..j..": [1, 2, 7, 8],
            "4..2": [4, 3, 2],
            "-a,-A": [2, 3, 4, 5, 6, 7],
            "a..e:f,-b": [1, 3, 4],
            "-b..A": 1,
            'c,d,"c,d", e:f': [3, 3, 4],
            "-g": 5,
            "7": 6,
            "A": 8,
        }.items():
            self.assert_table(f"{header}\n1,2,3,4,5,6,7,8\n", [expected], f":{columns}")

    def test_bad_lists(self):
        self.assert_bad(CLEAN, "t.csv:1:1:", "no column 'dept'", "mean 'depth'", columns=":n,dept")
        self.assert_bad(CLEAN, "no column ''", columns=":")
        self.assert_bad(CLEAN, "no column '5'", columns=":5")
        self.assert_bad(CLEAN, "no column is left", columns=":n,-n")
        self.assert_bad("a,a\n1,2\n", "several columns are named 'a'", columns=":a")
        self.assert_bad("1,2\n3,4\n", "no header", "from 1 to 2", columns=":a")

    def test_classes(self):
        self.assert_table("k\nb\nB\né\na\nb\n", [2, 0, 3, 1, 2])
        self.assert_table("n,doors\n1,2\n2,many\n3,few\n4,few\n5,many\n", [0, 2, 1, 1, 2], ":doors")
        self.assert_table("n,ok\n1,TRUE\n2,true\n", [1, 1], ":ok")
        self.assert_table("n,ok\n1,true\n2,maybe\n3,false\n", [2, 1, 0], ":ok")
        self.assert_table("n,pay\n1,>50K\n2,<=50K\n3,None\n", [1, 0, 2], ":pay")
        self.assert_bad("k\nsun\nrain\nSun.\n", "t.csv:4:1:", "'sun' on line 2", "two classes")

    def test_what_is_not_taken_does_no_harm(self):
        self.assert_table('n,note\n1,\n2,5" disk\n3,$4\n', [1, 2, 3], ":n")


class Numbers(TableTest):
    def test_they_are_rounded_correctly(self):
        rng = random.Random(1)
        texts = [
            "1e23",
            "9007199254740993.",
            "4.9e-324",
            "2e-324",
            "1e999",
            "-0.0",
            "1e-9999999999999",
        ]
        texts += ["0." + "0" * 900 + "1e900", "1" + "0" * 30, "9223372036854775808", "NaN", "-inf"]
        for _ in range(4000):
            (anything,) = struct.unpack("d", rng.randbytes(8))
            usual = rng.random() * 10.0 ** rng.randint(-40, 40)
            with localcontext(prec=1000):
                tie = (Decimal(usual) + Decimal(math.nextafter(usual, math.inf))) / 2
            texts += [repr(anything), repr(-usual), f"{usual:.6f}", f"{tie:.18e}", f"{tie:e}"]
        texts += [f"{rng.randrange(10**19)}e{power}" for power in range(-130, 130)]
        texts += ["0e5", "0.0000000000000000000", "1.999999999999999999", "9007199254740993e0"]
        texts.append(f"{tie:.900f}1")
        self.table("x\n" + "\n".join(texts))
        read, expected = self.open("t.csv").rows, np.array([float(text) for text in texts])
        np.testing.assert_array_equal(read.view(np.int64), expected.view(np.int64))

    def test_plain_lines_mix_with_others(self):
        lines = ["1,2", '"3",4.5', "5 ,6", "", "7e0,8\r", "9,1d+1", "11,12"]
        rows = [[1, 2], [3, 4.5], [5, 6], [7, 8], [9, 10], [11, 12]]
        self.assert_table("a,b\n" + "\n".join(lines * 20), rows * 20)

    def test_integers_keep_all_their_digits(self):
        numbers = [2**63 - 1, -(2**63), 2**53 + 1, 0]
        self.assert_table("x\n" + "\n".join(f"{n:03}" for n in numbers), numbers)

    def test_thousands(self):
        self.assert_table('x\n"1,234"\n"1,234,567"\n12\n', [1234, 1234567, 12])
        self.assert_table('x,y\n"1,234",2.5\n', [[1234, 2.5]])
        self.assert_table('x,y\n"1,234","2,5"\n', [[1.234, 2.5]])
        self.assert_table("x;y\n1.234;1\n1.234,5;2\n", [1234, 1234.5], ":x")
        self.assert_table("x;y\n1.234;0,5\n", [1234], ":x")
        self.assert_table("x;y\n1,234;1\n", [1.234], ":x")
        self.assert_table("x;y\n1.234;1\n", [1.234], ":x")
        self.assert_table("x,y\n1.234,1\n5,2\n", [1.234, 5], ":x")
        self.assert_table("x;y\n1\u202f234,5;1'000\n", [[1234.5, 1000]])

    def test_ambiguous_marks_are_refused(self):
        self.assert_bad('x,y\n5,1\n"1,234",2\n', "t.csv:3:1:", "'1,234' is ambiguous")
        self.assert_bad("x\ty\n1,234\t2\n", "t.csv:2:1:", "ambiguous")
        self.assert_bad("x;y\n5;1\n1.234;2\n", "t.csv:3:1:", "ambiguous")
        self.assert_bad("x;y\n1.5;1\n2,5;2\n", "t.csv:3:1:", "another decimal mark", "line 2")


class Faults(TableTest):
    def test_a_bad_cell_is_named_wherever_it_is(self):
        for cell in "oops", "", "NA", "TRUE", "1.2.3", "1e", "0x10", "--1", "5%", "1 2":
            for row in range(3):
                rows = [f"{i},{cell if i == row else i}" for i in range(3)]
                self.assert_bad("\n".join(["a,b", *rows]), f"t.csv:{row + 2}:2:", "column 'b'")

    def test_a_bad_first_row_is_not_taken_for_the_header(self):
        for cell in "#N/A", "#DIV/0!":
            self.assert_bad(f"{cell}\n0.5\n2\n", "t.csv:1:1:", "lack values")
        self.assert_bad("x\noops\n1\n2\n", "t.csv:2:1:", "'oops'")
        self.assert_bad("kind,x\ncat,oops\ndog,1\ncat,2\n", "t.csv:2:2:", "'oops'")
        self.assert_bad("my x,kind\noops,cat\n1,dog\n2,cat\n", "t.csv:2:1:", "'oops'")
        self.assert_bad("x,y,z\nm,kg,s\n1,2,3\n", "t.csv:2:1:", "'m'")

    def test_numbers_in_disguise_are_not_classes(self):
        for cells in (
            ("$5", "$6"),
            ("5 %", "6 %"),
            ("5 kg", "16 kg"),
            ("1.5m", "2.5s"),
            ("2024-01-31", "2024-02-01"),
            ("NA", "NA"),
            ("missing", "missing", "3"),
            ("low", "high", "low", "0.5"),
            [f"id{i}" for i in range(200)],
        ):
            self.assert_bad("n,x\n" + "".join(f"1,{cell}\n" for cell in cells), "t.csv:2:2:")

    def test_ragged_rows(self):
        self.assert_bad(
            "a,b,c\n1,2,3\n4,5\n6,7,8\n", "t.csv:3:3:", "2 cells", "has 3", columns=":a"
        )
        self.assert_bad("a,b,c\n4,5\n1,2,3\n6,7,8\n", "t.csv:2:3:", "2 cells")
        self.assert_bad("a,b\n1,2\n3,4,5\n6,7\n", "t.csv:3:3:", "3 cells")
        self.assert_bad("a,b\n1,5,2,5\n3,5,4,5\n", "t.csv:2:3:", "needs quotes")
        self.assert_bad("a,b,c\n1,2\n3,4\n", "t.csv:2:3:", "2 cells")
        self.assert_bad("a;b\n1,5;2\n3,5\n4,5\n6,5;7\n", "t.csv:3:2:", "1 cell,")

    def test_lines_are_true(self):
        text = 'Title\n\nn,note\n1,"two\nlines"\n\n' + "2,a\n" * 300 + "x,b\n"
        for end in "\n", "\r\n", "\r":
            self.assert_bad(text.replace("\n", end), "t.csv:307:1:", columns=":n")

    def test_an_open_quote_swallows_nothing(self):
        for rest in "3,c\n" * 5, '3,c\n4,"d"\n':
            self.assert_bad('n,note\n1,a\n2,"b\n' + rest, "t.csv:3:2:", "quote", columns=":n")

    def test_nothing_to_read(self):
        self.assert_bad("", "empty")
        self.assert_bad("\ufeff\n\n", "empty")
        self.assert_bad("a,b\n", "no rows")
        self.assert_bad(b"PK\3\4\x14\0", "save a spreadsheet as CSV")


if __name__ == "__main__":
    unittest.main()
