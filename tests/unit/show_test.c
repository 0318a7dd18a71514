#include "graphs.h"

#include "opt/passes.h"

static const char *drawn(const firth_graph *g) {
    firth_text text = {.arena = g->arena};
    firth_show_dot(&text, 1, &g);
    return firth_string(&text);
}

static void assert_holds(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("no %s in\n%s", part, text);
}

GRAPH_TEST(text_is_indented_by_structure) {
    build_array_sum(g);
    const char *text = shown(firth_forkify(g));
    assert_holds(text, "\n  %1 = DynamicConstant #0  n: i32\n");
    assert_holds(strstr(text, "= Fork"), "  line 3\n    %");
    assert_holds(strstr(text, "= Reduce"), "sum: f32\n    %");
    assert_holds(strstr(text, "= Add"), "f32\n  %");
}

GRAPH_TEST(dot_names_each_kind_of_node_and_edge) {
    static const char *const kinds[] = {
        "Start", "Parameter", "DynamicConstant", "Projection", "Add",    "Read",
        "LT",    "If",        "Constant",        "Return",     "Region", "Phi"};
    build_array_sum(g);
    const char *dot = drawn(firth_prune(g));
    for (int i = 0; i < FIRTH_COUNT(kinds); i++)
        assert_holds(dot, firth_format(g->arena, "label=\"%s", kinds[i]));
    assert_holds(dot, "style=dashed");
    assert_holds(dot, "dir=back");
}

GRAPH_TEST(names_stay_text) {
    g->name = "\"]; x\n\\N &lt;";
    firth_return(g, 1, 1, NODES(add_scalar(g, g->name, FIRTH_F32)));
    assert_holds(drawn(g), "label=\"\\\"]; x?\\\\N &amp;lt;\";");
    assert_holds(drawn(g), "\\n\\\"]; x?\\\\N &amp;lt;: f32\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_indented_by_structure),
        cmocka_unit_test(dot_names_each_kind_of_node_and_edge),
        cmocka_unit_test(names_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
