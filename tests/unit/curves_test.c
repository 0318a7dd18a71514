#include "cli/train/curves.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char *draw(firth_arena *arena, firth_curves curves) {
    firth_text svg = {.arena = arena};
    firth_draw_curves(&svg, &curves);
    assert_in_range(svg.length, 100, 20000);
    assert_null(strstr(svg.bytes, "nan"));
    assert_null(strstr(svg.bytes, "inf"));
    return svg.bytes;
}

static firth_curve pair(firth_arena *arena, double first, double second) {
    firth_curve curve = {0};
    FIRTH_PUSH(arena, curve, (firth_curve_point){1, first});
    FIRTH_PUSH(arena, curve, (firth_curve_point){2, second});
    return curve;
}

/* The height of what follows the mark. */
static double height_at(const char *mark, const char *attribute) {
    assert_non_null(mark);
    return strtod(strstr(mark, attribute) + strlen(attribute), NULL);
}

static double height_of_label(const char *svg, const char *label) {
    const char *at = strstr(svg, label);
    assert_non_null(at);
    while (*at != '<')
        at--;
    return height_at(at, " y=\"");
}

static void check_scales(firth_arena *arena) {
    const char *svg = draw(arena, (firth_curves){.loss = pair(arena, 10, 0.001)});
    assert_non_null(strstr(svg, "log scale"));
    assert_true(height_at(strstr(svg, "<circle"), "cy=\"") == height_of_label(svg, "end\">10<"));
    assert_true(fabs(height_of_label(svg, "end\">10<") + height_of_label(svg, "end\">0.001<") -
                     2 * height_of_label(svg, "end\">0.1<")) < 0.3);
    assert_null(strstr(svg, "Accuracy"));

    svg = draw(arena, (firth_curves){.validation_accuracy = pair(arena, 0.8, 0.86)});
    assert_null(strstr(svg, "log scale"));
    assert_true(height_at(strstr(svg, "<circle"), "cy=\"") == height_of_label(svg, "end\">80%<"));
    assert_non_null(strstr(svg, "validation 86%"));
}

static void check_extremes(firth_arena *arena) {
    const double values[] = {0,     -0.0,    1,        1 + 1e-15, -3,      5e-324,
                             1e-99, DBL_MAX, -DBL_MAX, NAN,       INFINITY};
    for (int i = 0; i < FIRTH_COUNT(values); i++)
        for (int j = 0; j < FIRTH_COUNT(values); j++)
            draw(arena, (firth_curves){.loss = pair(arena, values[i], values[j])});
    firth_curve steps = {0};
    for (int i = 1; i <= 100000; i++)
        FIRTH_PUSH(arena, steps, (firth_curve_point){i / 1000.0, 1.0 / i});
    draw(arena, (firth_curves){.step_loss = steps});
}

static firth_status check_all(firth_arena *arena, void *data, firth_error *error) {
    (void)data, (void)error;
    check_scales(arena);
    check_extremes(arena);
    const char *svg = draw(arena, (firth_curves){.title = "<b>&\x01\xe9%s", .loss_name = "]]>"});
    assert_non_null(strstr(svg, ">&#60;b&#62;&#38; \xc3\xa9%s<"));
    assert_non_null(strstr(svg, "(]]&#62;)"));
    return FIRTH_OK;
}

static void draws_any_curves(void **state) {
    assert_int_equal(firth_with_arena(check_all, *state, &(firth_error){0}), FIRTH_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(draws_any_curves)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
