"""Built networks, called from C."""

import ctypes
import shutil
import unittest

import numpy as np
from small_networks import LOOK, LOOKUP, MIXER, SIEVED_SUM, TABLES, integers
from support import NetworkTest

WARNINGS = "-std=c11", "-Wall", "-Wextra", "-Werror"

# Names that Firth's code might use, and a function that only the network calls.
UNFRIENDLY = LOOK.replace("float look", "static float look") + (
    "#define tables )\n#define flow )\n#define count )\n#define aligned )\n#define weak )\n"
)

HOST = """\
#include "lookup.h"
#include "mixer.h"
#include "sums.h"
#include <assert.h>
#include <string.h>

const float grid[4][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}};

static void whole_rounds_start_afresh(void) {
    const int32_t x[2 * MIXER_INPUT0_TOKENS] = {5, 1, 7, 4};
    const float v[2 * MIXER_INPUT1_TOKENS * MIXER_INPUT1_ELEMENTS] = {1, 2, 3, 4, 5, 6};
    int32_t total[2 * MIXER_RESULT0_TOKENS + MIXER_RESULT0_EXTRA];
    float w[6];
    for (int i = 0; i < 2; i++) {
        assert(mixer(2, x, v, total, w) == MIXER_OK);
        assert(total[0] == 4 && total[1] == 7 && w[5] == 12);
    }
    assert(mixer(0, 0, 0, 0, 0) == MIXER_OK);
    assert(mixer(-1, x, v, total, w) == MIXER_BAD_INPUT);
    assert(mixer(INT64_MAX, x, v, total, w) == MIXER_BAD_INPUT);
    assert(mixer(1, x, 0, total, w) == MIXER_BAD_INPUT);
    assert(mixer(1, x, w, total, w + 2) == MIXER_OVERLAP && w[2] == 6);
    assert(mixer(1, x, w + 2, total, w) == MIXER_OVERLAP);
    assert(mixer(1, x, w, total, w + 3) == MIXER_OK && w[5] == 12);
}

static void flows_keep_their_own_state(void) {
    mixer_flow *flows[2];
    int32_t total;
    int64_t count;
    assert(!mixer_open_flow(&flows[0]) && !mixer_open_flow(&flows[1]));
    for (int i = 0; i < 4; i++) {
        assert(!mixer_push_tokens(flows[i % 2], 0, (int32_t[]){10 + i % 2, 0}, 2));
        assert(mixer_awaited_input(flows[i % 2]) == 1);
        assert(!mixer_push_tokens(flows[i % 2], 1, (float[3]){0}, 1));
        assert(!mixer_pull_tokens(flows[i % 2], 0, &total, 1, &count));
        assert(count == 1 && total == (10 + i % 2) * (1 + i / 2));
    }
    assert(mixer_push_tokens(flows[0], 2, &total, 1) == MIXER_BAD_INPUT);
    mixer_close_flow(flows[0]);
    mixer_close_flow(flows[1]);
}

static void unused_tokens_have_a_status(void) {
    sums_flow *flow;
    int32_t z[4];
    int64_t count;
    assert(!sums_open_flow(&flow));
    assert(!sums_push_tokens(flow, 0, (int32_t[]){1, 2, 3}, 3) && !sums_end_input(flow, 0));
    assert(!sums_push_tokens(flow, 1, (int32_t[]){10, 20, 30}, 3) && !sums_end_input(flow, 1));
    assert(sums_push_tokens(flow, 1, z, 1) == SUMS_BAD_INPUT && !sums_is_result_over(flow, 0));
    assert(sums_pull_tokens(flow, 0, z, 4, &count) == SUMS_LEFT_OVER);
    assert(sums_is_result_over(flow, 0));
    assert(count == 2 && z[0] == 11 && z[1] == 23);
    assert(strstr(sums_flow_message(flow), "net.mlir:"));
    assert(strstr(sums_flow_message(flow), "unused"));
    sums_close_flow(flow);
}

static void the_host_fills_the_tables(void) {
    float z;
    assert(lookup(1, (int32_t[]){3}, &z) == LOOKUP_BAD_INPUT);
    shifts = (float[]){0, 0, 100};
    assert(!lookup(1, (int32_t[]){3}, &z) && z == 114);
    gain = 3;
    assert(!lookup(1, (int32_t[]){3}, &z) && z == 121);
}

int main(void) {
    whole_rounds_start_afresh();
    flows_keep_their_own_state();
    unused_tokens_have_a_status();
    the_host_fills_the_tables();
}
"""


class BuildTest(NetworkTest):
    def build_three(self):
        self.firth("build", *self.sources(MIXER), "-o", "mixer.c")
        self.firth("build", *self.sources(SIEVED_SUM), "--name", "sums", "-o", "sums.c")
        self.firth("build", *self.sources(LOOKUP, UNFRIENDLY), "-o", "lookup.c")
        return "mixer.c", "sums.c", "lookup.c"

    def test_three_networks_in_one_program(self):
        self.write("host.c", HOST)
        flags = self.environment["FIRTH_CFLAGS"].split()
        words = *WARNINGS, *flags, "-fopenmp", "host.c", *self.build_three(), "-lm"
        self.finish(self.start("cc", *words, "-o", "host"))
        self.finish(self.start("./host"))
        header = (self.folder / "lookup.h").read_text()
        self.assertIn("grid: float[4][2], must be filled by the host", header)
        self.assertIn("gain: float, has an initial value", header)
        self.assertNotIn("int sums(", (self.folder / "sums.h").read_text())

    def test_clang_has_no_warnings(self):
        clang = shutil.which("clang") or shutil.which("clang-19") or shutil.which("clang-18")
        if not clang:
            self.skipTest("clang is absent")
        self.finish(self.start(clang, *WARNINGS, "-fsyntax-only", *self.build_three()))

    def test_a_library_with_its_tables_inside(self):
        self.environment["FIRTH_CFLAGS"] = "-O1"  # Python has no sanitizer to lend it
        self.save("tables", **TABLES, x=integers(3))
        source = LOOK.replace("const float *shifts", "extern const float *shifts")
        source = source.replace("grid[4][2]", "grid[][2]")
        self.firth("build", *self.sources(LOOKUP, source), "--inputs", "tables", "-o", "lookup.so")
        self.assertIn("grid: float[][2], is embedded", (self.folder / "lookup.h").read_text())
        library = ctypes.CDLL(str(self.folder / "lookup.so"))
        x, z = np.int32([3, 0]), np.zeros(2, np.float32)
        self.assertEqual(library.lookup(ctypes.c_int64(2), x.ctypes, z.ctypes), 0)
        self.assert_same(z, np.float32([114, 102]))
        library.look.restype = ctypes.c_float
        self.assertEqual(library.look(1), 106)

    def test_a_field_of_many_structs_must_be_embedded(self):
        source = "struct { int j; float k; } bands[4];\nfloat look(int i) { return bands[i].k; }\n"
        words = "build", *self.sources(LOOKUP, source), "-o", "out.c"
        self.assert_fails(words, "net.c:1:", "bands.k", "--inputs")
        self.firth(*words, "--inputs", ".", status=1)
        self.save(**{"bands.k": np.ones(4, np.float32)})
        self.firth(*words, "--inputs", ".")
        self.assertIn("bands.k: float[4], is embedded", (self.folder / "out.h").read_text())

    def test_the_shown_code_is_the_built_code(self):
        self.firth("build", *self.sources(MIXER), "-o", "mixer.c")
        shown = self.firth("show", "net.mlir", "--as", "c").stdout
        self.assertEqual(shown, (self.folder / "mixer.c").read_text())

    def test_a_name_that_the_sources_have_taken(self):
        sources = self.sources(LOOKUP, LOOK + "int lookup_open_flow;\n")
        self.assert_fails(["build", *sources, "-o", "out.c"], "lookup_open_flow", "--name")


if __name__ == "__main__":
    unittest.main()
