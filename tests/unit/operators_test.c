/* docs/operators.md ends with the importer's own table. With --print, this prints that table. */
#include "graphs.h"

#include "front/onnx/import.h"

static const char *table(firth_arena *arena) {
    firth_text text = {.arena = arena};
    firth_onnx_print_operators(&text);
    return firth_string(&text);
}

GRAPH_TEST(the_documented_operators_are_current) {
    firth_text page;
    firth_error error;
    assert_int_equal(firth_read_file(g->arena, "docs/operators.md", &page, &error), FIRTH_OK);
    const char *documented = strstr(firth_string(&page), "| Operator | From opset |");
    if (!documented || strcmp(documented, table(g->arena)) != 0)
        fail_msg("replace the table in docs/operators.md with what `operators_test --print` gives");
}

static firth_status print_table(firth_arena *arena, void *data, firth_error *error) {
    (void)data, (void)error;
    fputs(table(arena), stdout);
    return FIRTH_OK;
}

int main(int count, char **words) {
    firth_error error;
    if (count == 2 && strcmp(words[1], "--print") == 0)
        return (int)firth_with_arena(print_table, NULL, &error);
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_documented_operators_are_current)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
