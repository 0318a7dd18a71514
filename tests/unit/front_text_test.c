/* The C front end's handling of text, and what it says of a region's parameters. */
#include "base/draft.h"
#include "base/process.h"
#include "base/scratch_folder.h"
#include "front/c/entry.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

typedef struct bench {
    firth_arena *arena;
    const char *folder;
    firth_c_sources sources;
    firth_c_unit *unit;
    firth_error error;
} bench;

typedef struct trial {
    void (*body)(bench *);
} trial;

static firth_status run_trial(firth_arena *arena, void *data, firth_error *error) {
    bench b = {.arena = arena};
    FIRTH_TRY(firth_scratch_folder(arena, P_tmpdir, &b.folder, error));
    const char *empty = "/dev/null";
    FIRTH_TRY(firth_c_parse(arena, &(firth_c_sources){.paths = {&empty, 1, 1}}, &b.unit, error));
    ((trial *)data)->body(&b);
    return FIRTH_OK;
}

#define TEST(name)                                                                                 \
    static void name##_body(bench *b);                                                             \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        firth_error error;                                                                         \
        firth_status status = firth_with_arena(run_trial, &(trial){name##_body}, &error);          \
        if (status == FIRTH_UNSUPPORTED) skip();                                                   \
        if (status) fail_msg("%s", error.message);                                                 \
    }                                                                                              \
    static void name##_body(bench *b)

static void succeed(bench *b, firth_status status) {
    if (status) fail_msg("%s", b->error.message);
}

static void assert_holds(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("`%s` is not in:\n%s", part, text);
}

static const char *write_file(bench *b, const char *name, const char *text) {
    const char *path = firth_path_from(b->arena, b->folder, name);
    firth_bytes bytes = firth_bytes_of(text);
    succeed(b, firth_write_file(b->arena, path, 1, &bytes, &b->error));
    return path;
}

static firth_status parse(bench *b, const char *name, const char *text) {
    FIRTH_PUSH(b->arena, b->sources.paths, write_file(b, name, text));
    return firth_c_parse(b->arena, &b->sources, &b->unit, &b->error);
}

static const firth_c_function *function_f(bench *b) {
    firth_c_functions functions = firth_c_list_functions(b->unit);
    FIRTH_EACH (function, functions)
        if (strcmp(function->name, "f") == 0) return function;
    fail_msg("there is no f");
    return functions.items;
}

static firth_c_regions regions_of(bench *b, const char *text) {
    b->sources.paths.count = 0;
    succeed(b, parse(b, "a.c", text));
    return firth_c_find_regions(b->unit, function_f(b));
}

static firth_c_region *only_region(firth_c_regions regions) {
    if (regions.refused.count) fail_msg("%s", regions.refused.items[0].refusal);
    assert_int_equal(regions.taken.count, 1);
    return regions.taken.items[0];
}

static const firth_graph *graph_of(bench *b, const char *text) {
    return only_region(regions_of(b, text))->graph;
}

static firth_parameter parameter(const firth_graph *g, const char *name) {
    for (int i = 0; i < g->parameters.count; i++)
        if (strcmp(g->parameters.items[i].name, name) == 0) return g->parameters.items[i];
    return (firth_parameter){0};
}

static int count_nodes(const firth_graph *g, firth_op op, bool is_loop) {
    int count = 0;
    for (int i = 0; i < g->nodes.count; i++)
        count += g->nodes.items[i]->op == op && g->nodes.items[i]->is_loop == is_loop;
    return count;
}

static const char *command_output(bench *b, firth_strings words, const char *input) {
    firth_text output = {.arena = b->arena};
    firth_command command = {"a command", "install it", words, .input = firth_bytes_of(input)};
    succeed(b, firth_run_command(b->arena, &command, &output, &b->error));
    return firth_string(&output);
}

static const char *run(bench *b, const char *code, const char *flag) {
    const char *program = firth_path_from(b->arena, b->folder, "program");
    const char *words[] = {
        "cc", "-xc",   "-",  "-O1",     "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas",
        "-o", program, "-I", b->folder, flag};
    command_output(b, (firth_strings){words, FIRTH_COUNT(words), 0}, code);
    return command_output(b, (firth_strings){&program, 1, 0}, "");
}

/* Runs the program with a kernel in f that prints K and leaves the work to the user's text. */
static const char *run_spliced(bench *b, const char *flag) {
    firth_c_region *region = only_region(firth_c_find_regions(b->unit, function_f(b)));
    region->kernel = "kernel";
    firth_text code = {.arena = b->arena};
    firth_print(
        &code,
        "#include <stdio.h>\n#define kernel(...) (((int (*)())putchar)('K', __VA_ARGS__))\n");
    firth_c_splice(&code, b->unit, 1, &region);
    return run(b, firth_string(&code), flag);
}

TEST(odd_text_and_names_survive) {
    succeed(b, parse(b, "a \"b\" ?\?= \\.c",
                     "\xef\xbb\xbf/* caf\xe9 */\r\n#include <stdio.h>\r\nvoid f(int *a) {\r\n"
                     "\tfor (int i = 0; i < 2; \\\r\ni++) a[i] = __LINE__;\r\n}\r\n"
                     "int main(void) { int a[2]; f(a); printf(\"%d %d %s\", *a, __LINE__, "
                     "__FILE__); } // end"));
    assert_string_equal(run_spliced(b, "-g0"),
                        firth_format(b->arena, "K5 7 %s", b->sources.paths.items[0]));
    firth_location loop =
        only_region(firth_c_find_regions(b->unit, function_f(b)))->loops.items[0].location;
    assert_string_equal(loop.file, b->sources.paths.items[0]);
    assert_int_equal(loop.line, 4);
    assert_int_equal(loop.column, 2);
}

TEST(other_macros_run_the_users_text) {
    write_file(b, "sizes.h",
               "#ifndef N\n#define N 4\n#endif\n#ifndef REAL\n#define REAL float\n#endif\n"
               "#ifndef STEP\n#define STEP 1\n#endif\nenum { BY = STEP };\n"
               "#ifdef SQUARE\n#define F(x) ((x) * (x))\n#else\n#define F(x) (x)\n#endif\n"
               "#ifdef WIDE\ntypedef long index;\n#else\ntypedef int index;\n#endif\n");
    FIRTH_PUSH(b->arena, b->sources.defines, "M=1");
    FIRTH_PUSH(b->arena, b->sources.defines, "M=2");
    succeed(
        b,
        parse(b, "a.c",
              "#include \"sizes.h\"\n#define COUNT (N + M)\nstatic int g(int x) { return F(x); }\n"
              "int f(void) { REAL s = 0; for (index i = 0; i < COUNT; i += BY) {\n"
              "#ifdef _OPENMP\ns++;\n#endif\ns += g(i); } return s; }\n"
              "int printf(const char *, ...);\nint main(void) { printf(\"%d\", f()); }\n"));
    static const char *const cases[][2] = {
        {"-DUNRELATED", "K15"}, {"-DN=4", "K15"},        {"-DN=5", "21"},
        {"-DM=0", "6"},         {"-DSTEP=2", "6"},       {"-DSQUARE", "55"},
        {"-DWIDE", "15"},       {"-DREAL=double", "15"}, {"-D_OPENMP", "21"}};
    for (int i = 0; i < FIRTH_COUNT(cases); i++)
        assert_string_equal(run_spliced(b, cases[i][0]), cases[i][1]);
}

TEST(skipped_text_keeps_its_variables) {
    succeed(
        b,
        parse(b, "a.c",
              "int printf(const char *, ...);\nvoid f(int *a) {\nint i, last = 0;\n__asm__(\"\");\n"
              "for (i = 0; i < 3; i++) last = a[i];\n__asm__(\"\");\n(void)i;\n#ifdef "
              "SHOW\nprintf(\"%d\", last);\n#endif\n}\n"));
    assert_int_equal(only_region(firth_c_find_regions(b->unit, function_f(b)))->graph->result_count,
                     2);
}

TEST(a_pragma_moves_with_its_loop) {
    succeed(b, parse(b, "a.c",
                     "int printf(const char *, ...);\nint f(int n) {\nint s = 0;\n__asm__(\"\");\n"
                     "#ifdef _OPENMP\n#pragma omp simd reduction(+ : s)\n#endif\nfor (int i = 0; i "
                     "< n; i++) s += i;\n"
                     "return s; }\nint main(void) { printf(\"%d\", f(5)); }\n"));
    assert_string_equal(run_spliced(b, "-fopenmp"), "K10");
    firth_c_regions inside = firth_c_split_region(
        b->unit, only_region(firth_c_find_regions(b->unit, function_f(b))), "why");
    assert_int_equal(inside.taken.count, 0);
    assert_string_equal(inside.refused.items[0].refusal, "why");
}

TEST(errors_have_a_place) {
    assert_int_equal(parse(b, "a.c", "int x;\nvoid f(void) {\n  x = ;\n}\n"), FIRTH_BAD_INPUT);
    assert_holds(b->error.message, "a.c:3:7: error: expected expression");
    b->sources.paths.count = 0;
    succeed(b, parse(b, "a.c", "static int g(void) { return 1; }\n"));
    assert_int_equal(parse(b, "b.c", "\nstatic int g(void) { return 2; }\n"), FIRTH_BAD_INPUT);
    assert_holds(b->error.message, "b.c:2:12: error: redefinition of 'g', first seen at ");
    succeed(b, firth_write_file(b->arena, b->sources.paths.items[1], 1, &(firth_bytes){"\n//\0", 4},
                                &b->error));
    assert_int_equal(firth_c_parse(b->arena, &b->sources, &b->unit, &b->error), FIRTH_BAD_INPUT);
    assert_holds(b->error.message, "b.c:2:3: error: a NUL byte");
    FIRTH_PUSH(b->arena, b->sources.defines, "1x");
    assert_int_equal(parse(b, "c.c", ""), FIRTH_BAD_INPUT);
    assert_holds(b->error.message, "-D 1x");
}

TEST(old_c_is_accepted) {
    graph_of(
        b,
        "#include <omp.h>\ng() { int *p = 5; return undeclared(p); }\n"
        "f(n, x) float *x; { register i; for (i = 0; i < n; i++) x[i] = sqrt(x[i]); return; }\n");
}

TEST(helpers_in_a_later_source_are_found) {
    succeed(b, parse(b, "a.c", "int g(int);\nvoid f(int n, int *a) { while (n--) a[n] = g(n); }"));
    succeed(b, parse(b, "b.c", "int g(int n) {\nint s = 0;\nwhile (n) s += n--;\nreturn s; }"));
    firth_c_region *region = only_region(firth_c_find_regions(b->unit, function_f(b)));
    assert_int_equal(count_nodes(region->graph, FIRTH_CALL, false), 1);
    assert_int_equal(region->loops.count, 2);
    assert_holds(region->loops.items[1].location.file, "b.c");
    assert_int_equal(region->loops.items[1].location.line, 3);
    assert_int_equal(firth_c_list_files(b->unit).count, 2);
}

TEST(a_sum_is_plain) {
    const firth_graph *g = graph_of(b, "float f(int n, float *a) { int i; float s = 0; for (i = 0; "
                                       "i < n; i++) s += a[i]; return s; }");
    assert_int_equal(count_nodes(g, FIRTH_PHI, false), 2);
    assert_int_equal(count_nodes(g, FIRTH_ADD, false), 2);
    assert_int_equal(count_nodes(g, FIRTH_CONVERT, false) + count_nodes(g, FIRTH_IF, false), 0);
}

TEST(dead_variables_do_not_cross) {
    const firth_graph *g =
        graph_of(b, "void g(void); void f(int n, float *a) { int i, j; float t; g();\n"
                    "for (i = 0; i < n; i++) for (j = 0; j < i; j++) { if (j) a[j] = t; t = i; }\n"
                    "g(); i = 1; j = 2; g(); }");
    assert_int_equal(g->parameters.count, 2);
    assert_int_equal(g->result_count, 0);
}

TEST(swaps_and_choices_leave_loops_plain) {
    const char *start = "void f(int n, float *a, float *b) { for (int t = 0; t < n; t++) {";
    const firth_graph *g = graph_of(
        b,
        firth_format(b->arena,
                     "%s for (int i = 0; i < n; i++) b[i] = a[i]; float *s = a; a = b; b = s; } }",
                     start));
    assert_int_equal(count_nodes(g, FIRTH_IF, false), 0);
    assert_int_equal(count_nodes(g, FIRTH_WRITE, false), 1);
    g = graph_of(b, firth_format(b->arena,
                                 "%s float *p = t %% 2 ? a : b, *q = t %% 2 ? b : a; for (int i = "
                                 "0; i < n; i++) q[i] = p[i]; } }",
                                 start));
    assert_int_equal(count_nodes(g, FIRTH_REGION, true), 3);
    assert_int_equal(count_nodes(g, FIRTH_WRITE, false), 2);
}

TEST(what_may_be_overwritten_is_watched) {
    const char *text = "int n; double k; struct m { float *u; } s;\n"
                       "void f(%s a) { for (int i = 0; i < n; i++) a[i] = k * s.u[i]; }";
    const firth_graph *g = graph_of(b, firth_format(b->arena, text, "unsigned *"));
    assert_true(parameter(g, "&n").is_watched);
    assert_false(parameter(g, "&k").is_watched || parameter(g, "&s.u").is_watched);
    g = graph_of(b, firth_format(b->arena, text, "char *"));
    assert_true(parameter(g, "&k").is_watched && parameter(g, "&s.u").is_watched);
    assert_false(
        parameter(graph_of(b, firth_format(b->arena, text, "int *restrict")), "&n").is_watched);
}

TEST(restrict_counts_only_where_it_holds) {
    const firth_graph *g = graph_of(b, "float c[9]; void f(int n, float a[restrict n], float *b) { "
                                       "while (n--) a[n] = b[n] + c[n]; }");
    assert_true(parameter(g, "a").is_restrict && parameter(g, "c").is_variable);
    assert_false(parameter(g, "b").is_restrict || parameter(g, "b").is_variable);
    g = graph_of(b, "void g(void); void f(int n, float *restrict a) { float *b = a + 1; g(); while "
                    "(n--) a[n] = b[n]; }");
    assert_false(parameter(g, "a").is_restrict);
}

TEST(arrays_keep_their_axes_while_they_can) {
    const firth_graph *g =
        graph_of(b, "void f(int n, float a[n][n], float b[n][n], float c[8][8]) {\n"
                    "__builtin_memset(&c[0][0], 0, sizeof(float[8][8]));\n"
                    "for (int i = 0; i < n; i++) { float *r = a[i]; r[i] = (&b[0][0])[i]; } }");
    assert_int_equal(parameter(g, "a").rank, 2);
    assert_int_equal(parameter(g, "b").rank, 1);
    assert_int_equal(parameter(g, "c").rank, 2);
}

TEST(regions_split_into_nests_then_bodies) {
    firth_c_regions found =
        regions_of(b, "void f(int n, float *a) { int i, j;\nfor (i = 0; i < n; i++)\n"
                      "for (j = 0; j < i; j++) a[j]++;\nfor (i = 0; i < n; i++) a[i]--; }");
    found = firth_c_split_region(b->unit, only_region(found), "first");
    assert_int_equal(found.taken.count, 2);
    assert_int_equal(found.refused.count, 0);
    found = firth_c_split_region(b->unit, found.taken.items[0], "second");
    assert_int_equal(found.taken.items[0]->loops.items[0].location.line, 3);
    assert_int_equal(found.refused.items[0].location.line, 2);
    assert_string_equal(found.refused.items[0].refusal, "second");
}

TEST(input_past_the_limits_is_left_as_written) {
    firth_text text = {.arena = b->arena};
    firth_print(&text, "static int g0(int *a) { return ++*a; }\n");
    for (int i = 1; i < 40; i++)
        firth_print(&text, "static int g%d(int *a) { return g%d(a) + g%d(a); }\n", i, i - 1, i - 1);
    firth_print(&text, "void f(int n, int *a) { while (n--) g39(a); }\n");
    assert_holds(regions_of(b, firth_string(&text)).refused.items[0].refusal, "too large");
    text = (firth_text){.arena = b->arena};
    firth_print(&text, "void f(int n, int *a) { while (n--) *a = 1");
    for (int i = 0; i < 2100; i++)
        firth_print(&text, " + n");
    firth_print(&text, "; }");
    assert_holds(regions_of(b, firth_string(&text)).refused.items[0].refusal, "2000 levels");
}

TEST(chains_that_would_overflow_libclang_are_errors) {
    static const char *const links[] = {"+ n ", "~",    "? n : n ", "; else if (n) n", "= n ",
                                        ", n ", "< n ", "== n ",    "+ g(n, n) ",      "[a]"};
    for (int k = 0; k < FIRTH_COUNT(links); k++) {
        firth_text text = {.arena = b->arena};
        firth_print(&text, "void f(int n) {\nif (n) n = n%s", *links[k] == '~' ? " + " : " ");
        for (int i = 0; i < 100000; i++)
            firth_print(&text, "%s", links[k]);
        firth_print(&text, "+ 1; }");
        b->sources.paths.count = 0;
        assert_int_equal(parse(b, "a.c", firth_string(&text)), FIRTH_UNSUPPORTED);
        assert_holds(b->error.message, "a.c:2:");
    }
}

static firth_status parse_repeated(bench *b, const char *start, const char *link, int count,
                                   const char *end) {
    firth_text text = {.arena = b->arena};
    firth_print(&text, "%s", start);
    for (int i = 0; i < count; i++)
        firth_print(&text, link, i);
    firth_print(&text, "%s", end);
    b->sources.paths.count = 0;
    return parse(b, "a.c", firth_string(&text));
}

TEST(so_is_nesting_without_brackets) {
    static const char *const heads[] = {"(int)", "sizeof ", "if (n) ", "while (n) ", "l%d: "};
    for (int k = 0; k < FIRTH_COUNT(heads); k++) {
        succeed(b, parse_repeated(b, "void f(int n) { ", heads[k], k < 2 ? 500 : 3000, "n; }"));
        assert_int_equal(parse_repeated(b, "void f(int n) { ", heads[k], 100000, "n; }"),
                         FIRTH_UNSUPPORTED);
    }
}

TEST(brackets_and_casts_count_together) {
    firth_text end = {.arena = b->arena};
    for (int i = 0; i < 250; i++)
        firth_print(&end, "%s)%s", i ? "" : "n", i == 249 ? "; }" : "");
    succeed(b, parse_repeated(b, "void f(int n) { ", "(int)(", 250, firth_string(&end)));
    assert_int_equal(parse_repeated(b, "void f(int n) { -", "(int)(", 250, firth_string(&end)),
                     FIRTH_UNSUPPORTED);
}

TEST(long_lists_are_no_chains) {
    succeed(b, parse_repeated(b, "int t[] = {", "[%d] = -1, ", 30000, "};"));
    succeed(b, parse_repeated(b, "#define ALL ", "%d, \\\n", 30000, "\nint t[] = {ALL};"));
    succeed(b, parse_repeated(b, "void f(int n) { ", "if (n == %d) {} ", 4000, "}"));
    succeed(b, parse_repeated(b, "int f(int n) { return ", "(n) + ", 1500, "1; }"));
}

TEST(the_header_stands_alone) {
    succeed(b, parse(b, "a.c",
                     "#include <stddef.h>\n#include <stdbool.h>\n#define N 3\ntypedef float real;\n"
                     "typedef enum { SLOW, FAST = N } mode;\ntypedef struct node node;\nstruct "
                     "node { node *next; real w[N]; };\n"
                     "typedef struct { struct { int a; } inner; node *list; mode m; } "
                     "model;\nstruct opaque;\n"
                     "const real table[] = {1, 2};\nint counter;\nstatic int hidden;\n"
                     "bool f(size_t n, real a[restrict n][N], model *m, struct opaque *o) { return "
                     "hidden; }\n"
                     "int main(void) {}\n"));
    firth_text header = {.arena = b->arena};
    firth_c_print_header(&header, b->unit, "A_H");
    assert_null(strstr(firth_string(&header), "hidden"));
    firth_print(&header,
                "#include <stdio.h>\nint main(void) { model m = {.inner.a = 1, .m = FAST};\n"
                "printf(\"%%d %%zu %%zu\", m.m, sizeof m.list->w + sizeof counter + sizeof *table, "
                "sizeof f(0, 0, &m, 0)); }");
    assert_string_equal(run(b, firth_string(&header), "-g0"), "3 20 1");
}

TEST(slots_are_what_is_used) {
    succeed(b, parse(b, "a.c",
                     "struct m { int n, unused; const float *u; double sum; }; struct p { int x, "
                     "y; }; int g = 3, idle;\n"
                     "void f(struct m *m, struct p *p) { for (int i = 0; i < m->n; i++) m->sum += "
                     "m->u[i] * p[i].y * g; }"));
    firth_c_entry entry;
    succeed(b, firth_c_describe_entry(b->unit, function_f(b), &entry, &b->error));
    firth_text names = {.arena = b->arena};
    FIRTH_EACH (slot, entry.slots)
        firth_print(&names, "%s:%d%s%s ", slot->name, slot->rank, slot->is_const ? "c" : "",
                    slot->has_default ? "d" : "");
    assert_string_equal(firth_string(&names), "m.n:0c m.u:1c m.sum:0 p.y:1c g:0cd ");
    regions_of(b, "void f(double **a) {}");
    assert_int_equal(firth_c_describe_entry(b->unit, function_f(b), &entry, &b->error),
                     FIRTH_UNSUPPORTED);
    assert_holds(b->error.message, "a.c:1:17: error: `a` is an array of pointers");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(odd_text_and_names_survive),
        cmocka_unit_test(other_macros_run_the_users_text),
        cmocka_unit_test(skipped_text_keeps_its_variables),
        cmocka_unit_test(a_pragma_moves_with_its_loop),
        cmocka_unit_test(errors_have_a_place),
        cmocka_unit_test(old_c_is_accepted),
        cmocka_unit_test(helpers_in_a_later_source_are_found),
        cmocka_unit_test(a_sum_is_plain),
        cmocka_unit_test(dead_variables_do_not_cross),
        cmocka_unit_test(swaps_and_choices_leave_loops_plain),
        cmocka_unit_test(what_may_be_overwritten_is_watched),
        cmocka_unit_test(restrict_counts_only_where_it_holds),
        cmocka_unit_test(arrays_keep_their_axes_while_they_can),
        cmocka_unit_test(regions_split_into_nests_then_bodies),
        cmocka_unit_test(input_past_the_limits_is_left_as_written),
        cmocka_unit_test(chains_that_would_overflow_libclang_are_errors),
        cmocka_unit_test(so_is_nesting_without_brackets),
        cmocka_unit_test(brackets_and_casts_count_together),
        cmocka_unit_test(long_lists_are_no_chains),
        cmocka_unit_test(the_header_stands_alone),
        cmocka_unit_test(slots_are_what_is_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
