"""One source at a time: what stays the real compiler's, and what a kernel must see."""

import os
import shutil
import signal
import time
import unittest

from support import CLANG, FILL, FIRTH, DriverTest


class AsWritten(DriverTest):
    def assert_as_written(self, line, reason, **environment):
        self.real(f"{line} -o real.o")
        report = self.cc(f"{line} -o firth.o", FIRTH_EXPLAIN="1", **environment).stderr
        self.assertEqual(self.read("firth.o"), self.read("real.o"), line)
        self.assertIn(reason, report)
        self.assertNotIn("error:", report)

    def test_flags(self):
        self.assert_as_written("-c fill.c", "fill.c: compiled as written: there is no -O")
        flags = "-O0 -Og -Os -fwrapv -fno-strict-aliasing -frounding-math -fshort-enums"
        flags += " -fno-builtin -fsingle-precision-constant -fsanitize=undefined -Wp,-undef"
        for flag in flags.split():
            self.assert_as_written(f"-O2 {flag} -c fill.c", f"as written: {flag} ")

    def test_pragma_that_changes_arithmetic(self):
        self.write("wraps.c", '#pragma GCC optimize("wrapv")\n' + FILL)
        self.assert_as_written("-O2 -c wraps.c", "wrapv changes what C means")

    def test_nothing_to_gain(self):
        self.write("say.c", 'int puts(const char *); void f(int n) { while (n--) puts("a"); }')
        self.assert_as_written("-O2 -g -c say.c", "say.c:1:41: f: left as written")

    def test_copies_of_bytes(self):
        self.write(
            "copy.c", "void f(int n, char *a, char *b) { for (int i = 0; i < n; i++) a[i] = b[i]; }"
        )
        self.assert_as_written("-O2 -c copy.c", "it only moves bytes")
        for value in ("b[i] * 3", "b[i * n]"):
            self.write("work.c", self.read("copy.c").decode().replace("b[i]", value))
            report = self.cc("-O2 -c work.c", FIRTH_EXPLAIN="1", FIRTH_CFLAGS="-O0").stderr
            self.assertNotIn("only moves bytes", report)

    def test_what_libclang_cannot_read(self):
        self.write("odd.c", "_Decimal32 price;\n" + FILL)
        if "__DEC32_MAX__" not in self.real("-E -dM fill.c").stdout:
            self.skipTest("the compiler has no decimal types")
        self.assert_as_written("-O2 -c odd.c", "odd.c: compiled as written: odd.c:1:1: ")

    def test_kernels_that_do_not_compile(self):
        self.assert_as_written("-O2 -c fill.c", "-fnonsense", FIRTH_CFLAGS="-fnonsense")

    @unittest.skipUnless(shutil.which("g++"), "g++ is not installed")
    def test_compiler_of_another_language(self):
        self.assertIn("reads it as C++", self.cc("g++ -O2 -c fill.c", FIRTH_EXPLAIN="1").stderr)
        self.assertIn(b"_Z4fill", self.read("fill.o"))

    def test_crash(self):
        # Whatever runs the preprocessor is Firth's worker.
        killer = self.script("killer", 'case "$*" in *-dM*) kill -SEGV $PPID;; esac; exec cc "$@"')
        self.assert_as_written("-O2 -c fill.c", "Firth did not return", FIRTH_CC=killer)

    def test_other_products(self):
        for line in (
            "-O2 -E fill.c",
            "-O2 -S fill.c -o -",
            "-MM fill.c",
            "--version",
            "-dumpmachine",
        ):
            self.assertEqual(self.cc(line).stdout, self.real(line).stdout)
        self.assertEqual(self.cc("", status=1).stderr, self.real("", status=1).stderr)


class Improved(DriverTest):
    def test_messages_dependencies_and_lines(self):
        self.write("my dir/step.h", "#define STEP 5\nstatic int unused;\n")
        self.write("my dir/fill.c", '#include "step.h"\n' + FILL + "const char *file = __FILE__;\n")
        flags = "-O2 -g -std=c89 -pedantic -Wall -MMD -MP -MT x -c"
        words = [*flags.split(), "my dir/fill.c"]
        expected = self.call("cc", *words).stderr, self.read("fill.d")
        self.assertIn("unused", expected[0])
        self.assertEqual((self.call(FIRTH, "cc", *words).stderr, self.read("fill.d")), expected)
        self.assertTrue(self.has_kernel("fill.o"))
        first = self.read("fill.o")
        self.assertIn(b"my dir/fill.c\0", first)
        self.assertNotIn(b"scratch", first)

        rows = self.call("readelf", "--debug-dump=decodedline", "fill.o").stdout.splitlines()
        places = {tuple(row.split()[:2]) for row in rows if " 0x" in row and " - " not in row}
        self.assertEqual({name for name, _ in places}, {"fill.c", "firth-kernels.c"})
        places = {place for place in places if place[0] == "fill.c"}
        self.assertLessEqual({"7", "8"}, {line for _, line in places})
        self.assertLessEqual({line for _, line in places}, set("56789"))

        symbols = self.call("nm", "--line-numbers", "fill.o").stdout
        self.assertRegex(symbols, r"firth_fill_1\w*\t.*my dir/fill.c:7\n")

        self.call(FIRTH, "cc", *words)
        self.assertEqual(self.read("fill.o"), first)

    def test_errors(self):
        self.write("bad.c", FILL + "int f(void) { int unused; return 0; }\n")
        line = "-O2 -Wall -Werror -c bad.c"
        self.assertEqual(self.cc(line, status=1).stderr, self.real(line, status=1).stderr)
        self.assertFalse((self.folder / "bad.o").exists())

    def test_kernels_see_the_real_compilers_text(self):
        self.write("system/part.h", "#define FROM_SYSTEM 1\n")
        self.write("forced.h", "#define FORCED 2\n")
        self.write(
            "fill.c",
            """
            #include <part.h>
            #include <stdatomic.h>
            #if defined __OPTIMIZE__ && defined __FAST_MATH__ && defined _OPENMP && !defined GONE
            #if __STDC_VERSION__ == 199901 && defined __STRICT_ANSI__
            enum { step = 10 * __GNUC__ + FROM_SYSTEM + FORCED + unix_ };
            #endif
            #endif
            #define EACH(i, n) for (int i = 0; i < n; i++)
            int count(atomic_int *a) {
                int inner(void) { return 1; }
                return atomic_load(a) + inner();
            }
            void fill(int n, const int *x, int *y) {
                int unix = 1;
                EACH(i, n) y[i] = x[i] * step + unix;
            }
            """,
        )
        self.write("flags", "-Ofast -fopenmp -std=c99 -isystem system '-Dunix_=(2 + 2)'")
        line = "@flags -include forced.h -DGONE -UGONE fill.c main.c"
        self.real(f"{line} -o real")
        report = self.cc(line, FIRTH_EXPLAIN="1").stderr
        self.assertRegex(report, "count: left as written: libclang cannot read")
        self.assertEqual(self.output_of(), self.output_of("./real").replace("alone", "threads"))

    def test_users_pragmas_mean_what_they_did(self):
        main = """
            #include <stdio.h>
            #pragma pack(1)
            struct packed { char c; int i; };
            int main(void) {
            #pragma omp parallel
                printf("%zu", sizeof(struct packed));
            }
            """
        self.write("main.c", main + FILL)
        for flag, expected in (("", "5"), ("-fopenmp", "55")):
            self.cc(f"-O2 {flag} main.c", FIRTH_CFLAGS="-O0")
            self.assertTrue(self.has_kernel("a.out"))
            self.assertEqual(self.output_of(), expected)

    def test_what_the_link_may_replace(self):
        self.write("strong.c", "int step(void) { return 2; } const int sizes[] = {2, 2};")
        for step, weak in (
            ("step()", "__attribute__((weak)) int step(void) { return 1; }"),
            ("step()", "#pragma weak step\nint step(void) { return 1; }"),
            ("sizes[i%2]", "__attribute__((weak)) const int sizes[] = {1, 1};"),
        ):
            self.write("fill.c", f"{weak}\n{FILL}")
            self.cc(f"-O2 -DSTEP={step} fill.c main.c strong.c", FIRTH_CFLAGS="-O0")
            self.assertEqual(self.output_of().split()[0], "211")

    def test_what_the_loader_may_replace(self):
        self.write("fill.c", "int step(void) { return 1; }\n" + FILL)
        self.write("strong.c", "int step(void) { return 2; }")
        line = "-O2 -fPIC -DSTEP=step() fill.c"
        self.cc(f"{line} -shared -o fill.so")
        self.real("main.c strong.c ./fill.so")
        self.assertEqual(self.output_of().split()[0], "211")
        for flag in ("-fno-semantic-interposition", "-fvisibility=hidden"):
            self.cc(f"{line} {flag} -c", FIRTH_CFLAGS="-O0")
            self.assertTrue(self.has_kernel("fill.o"), flag)

    def test_kernel_that_moves_a_pointer(self):
        self.write(
            "walk.c",
            """
            int table[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, *at = table;
            void walk(int n) { for (int i = 0; i < n; i++) at += 2; }
            int main(void) { walk(3); return *at; }
            """,
        )
        self.cc("-O2 walk.c", FIRTH_FLAGS="--eager")
        self.assertTrue(self.has_kernel("a.out", "walk"))
        self.call("./a.out", status=7)

    def test_indices_that_are_wild_on_entry(self):
        self.write(
            "gather.c",
            """
            void gather(int n, int *fresh, int *order, int *table, float *x, float *y) {
                for (int i = 0; i < n; i++) fresh[i] = i % 2;
                for (int i = 0; i < n; i++) y[i] = x[table[order[i]]] * 2;
            }
            int main(void) {
                int order[] = {2000000000, 2000000000}, table[] = {1, 0};
                float x[] = {3, 4}, y[2];
                void (*volatile call)(int, int *, int *, int *, float *, float *) = gather;
                call(2, order, order, table, x, y);
                return y[0];
            }
            """,
        )
        self.cc("-O2 gather.c", FIRTH_FLAGS="--eager")
        self.assertTrue(self.has_kernel("a.out", "gather"))
        self.call("./a.out", status=8)

    def test_indices_that_are_wild_further_in(self):
        self.write(
            "gather.c",
            """
            void gather(int n, int *fresh, int a[2], int *b, int *c, float *x, float *y) {
                for (int i = 0; i < n; i++) fresh[PLACE] = i % 2;
                for (int i = 0; i < n; i++) y[i] = x[a[b[c[i]]]] * 2;
            }
            int main(void) {
                int a[] = {1, 0}, b[] = {0, 2000000000, 0}, c[] = {0, 1};
                float x[] = {3, 4}, y[2];
                void (*volatile call)(int, int *, int *, int *, int *, float *, float *) = gather;
                call(2, b + 1, a, b, c, x, y);
                return y[0];
            }
            """,
        )
        for place in ("i", "c[i]"):
            self.cc(f"-O2 -DPLACE={place} gather.c", FIRTH_FLAGS="--eager")
            self.assertTrue(self.has_kernel("a.out", "gather"))
            self.call("./a.out", status=8)

    def test_make_knows_the_schedule(self):
        schedule = self.write("my $#.yaml", "firth-schedule: 1\n")
        self.write("Makefile", "include fill.d\nfill.o:\n\t@true\n")
        for flags in ("-MMD -MP", "-MD -MF fill.d", "-Wp,-MMD,fill.d"):
            os.utime(schedule, (1, 1))
            self.cc(f"-O1 {flags} -c fill.c", FIRTH_FLAGS=f"--schedule '{schedule}'")
            self.call("make", "-q", "fill.o")
            os.utime(schedule, (1 << 32, 1 << 32))
            self.call("make", "-q", "fill.o", status=1)

    def test_lists_are_given_up_at_once(self):
        self.write(
            "list.c",
            """
            struct node { struct node *next; int key; };
            int find(struct node *n, int key) {
                while (key--) n = n->next;
                return n->key;
            }
            """,
        )
        self.assertIn("chain of pointers", self.cc("-O2 -c list.c", FIRTH_EXPLAIN="1").stderr)

    def test_contraction_off_is_exact(self):
        self.write(
            "sum.c",
            """
            #include <math.h>
            #include <stdio.h>
            float x[5000];
            int main(void) {
                float sum = 0;
                for (int i = 0; i < 5000; i++) x[i] = expf(i * 0.001f) * 1.1f + 0.3f;
                for (int i = 0; i < 5000; i++) sum += x[i];
                printf("%a\\n", sum);
            }
            """,
        )
        self.real("-O2 -ffp-contract=off sum.c -lm -o real")
        self.cc("-O2 -ffp-contract=off sum.c -lm", FIRTH_FLAGS="--eager")
        self.assertTrue(self.has_kernel("a.out", "main"))
        self.assertEqual(self.output_of(), self.output_of("./real"))
        self.cc("-O2 sum.c -lm", FIRTH_FLAGS="--eager")
        self.assertNotEqual(self.output_of(), self.output_of("./real"))

    def test_march_chooses_the_vectors(self):
        if "x86_64" not in self.real("-dumpmachine").stdout:
            self.skipTest("this is not x86-64")
        for march, lanes in (
            ("haswell", "8 lanes"),
            ("skylake-avx512", "16 lanes"),
            ("x86-64", ""),
        ):
            line = f"-O2 -march={march} -c fill.c"
            report = self.cc(line, FIRTH_EXPLAIN="1", FIRTH_CFLAGS="-O0").stderr
            self.assertEqual(report.partition("vectorised, ")[2].strip(), lanes)

    @unittest.skipUnless(CLANG, "clang is not installed")
    def test_clang(self):
        self.cc("-O2 -Wall -Werror -flto -c fill.c", FIRTH_CC=CLANG)
        self.real("-c main.c")
        self.real("main.o fill.o")
        self.assertEqual(self.output_of(), "311 alone")
        self.cc("main.o fill.o", FIRTH_CC=CLANG)
        self.assertEqual(self.output_of(), "311 threads")


class Settings(DriverTest):
    def test_report_is_appended(self):
        for _ in range(2):
            self.assertEqual(self.cc("-c fill.c main.c", FIRTH_EXPLAIN="report").stderr, "")
        self.assertEqual(self.read("report").count(b"compiled as written"), 4)

    def test_wrong_flags(self):
        for flags, phrase in (("--fast", "unknown option"), ("'--exact", "quote"), ("x", "'x'")):
            errors = self.cc("-O2 -c fill.c", status=2, FIRTH_FLAGS=flags).stderr
            self.assertRegex(errors, f"^firth: error: FIRTH_FLAGS: .*{phrase}")

    def test_an_option_among_the_arguments(self):
        self.assertIn("FIRTH_FLAGS", self.cc("--exact -c fill.c", status=1).stderr)

    def test_strict(self):
        self.write("say.c", 'int puts(const char *);\nvoid f(int n) { while (n--) puts("a"); }')
        errors = self.cc("-O2 -c say.c", status=1, FIRTH_FLAGS="--strict").stderr
        self.assertIn("say.c:2:17: error: this loop is left as written", errors)
        self.assertFalse((self.folder / "say.o").exists())

    def test_missing_compiler(self):
        for line in ("-O2 -c fill.c", "--version"):
            self.assertIn("'./absent'", self.cc(line, status=1, FIRTH_CC="./absent").stderr)

    def test_never_runs_itself_for_ever(self):
        self.script("bin/cc", f'exec {FIRTH} cc "$@"')
        path = f"{self.folder}/bin:{self.environment['PATH']}"
        self.call(
            "bin/cc", "-O2", "-c", "fill.c", PATH=path, CC=f"{FIRTH} cc", FIRTH_CC=f"{FIRTH} cc"
        )
        self.assertTrue(self.has_kernel("fill.o"))
        errors = self.cc("-c fill.c", status=1, PATH=f"{self.folder}/bin").stderr
        self.assertIn("leads back to Firth", errors)

    def test_interrupt(self):
        self.environment["FIRTH_CC"] = self.script(
            "slow",
            'case "$*" in *firth-kernels*) touch started; exec sleep 600;; esac; exec cc "$@"',
        )
        process = self.start(FIRTH, "cc", "-O2", "-c", "fill.c")
        while not all((self.folder / name).exists() for name in ("started", "fill.o")):
            self.assertIsNone(process.poll())
            time.sleep(0.02)
        process.terminate()
        self.finish(process, -signal.SIGTERM)
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.assertFalse((self.folder / "fill.o").exists())


if __name__ == "__main__":
    unittest.main()
