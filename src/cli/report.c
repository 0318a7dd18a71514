#include "cli/report.h"

#include "run/data.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

enum { SHOWN_ELEMENTS = 6 };

static bool is_scalar_input(const firth_value *value) {
    return !value->port->rank && value->origin != FIRTH_ZEROS && value->origin != FIRTH_UNBOUND;
}

static void print_names(const firth_values *values, firth_origin origin, const char *heading) {
    firth_text names = {.arena = values->arena};
    FIRTH_EACH (value, *values) {
        if (value->origin != origin) continue;
        firth_print(&names, "%s%s", names.length ? ", " : "", value->port->name);
        if (value->port->rank)
            firth_print(&names, " %s", firth_format_shape(values->arena, &value->array.shape));
    }
    if (names.length) printf("  %s: %s\n", heading, firth_string(&names));
}

void firth_print_call(const firth_values *values) {
    printf("%s", values->signature->name);
    FIRTH_EACH (value, *values)
        if (is_scalar_input(value))
            printf(" %s=%s", value->port->name,
                   firth_format_element(values->arena, &value->array, 0));
    printf("\n");
    print_names(values, FIRTH_INFERRED, "from shapes");
    print_names(values, FIRTH_MADE_UP, "made up");
}

void firth_warn_of_guesses(const firth_values *values) {
    FIRTH_EACH (value, *values) {
        firth_location at = value->port->location;
        if (!values->signature->graph && value->port->rank && value->origin == FIRTH_ZEROS)
            fprintf(stderr, "%s:%d:%d: note: %s is not given, and starts as zeros\n", at.file,
                    at.line, at.column, value->port->name);
    }
}

static void print_heading(firth_arena *arena, const firth_result_array *result) {
    printf("%s: %s", result->name, firth_array_type_name(result->array));
    if (result->array->shape.rank) printf(" %s", firth_format_shape(arena, &result->array->shape));
}

static void print_statistics(const firth_array *array) {
    long double least = INFINITY, most = -INFINITY, sum = 0;
    int64_t count = firth_array_length(array), nans = 0;
    for (int64_t i = 0; i < count; i++) {
        long double value = firth_get_real(array, i);
        if (value < least) least = value;
        if (value > most) most = value;
        if (isnan(value))
            nans++;
        else
            sum += value;
    }
    if (nans < count) printf(", min %Lg, mean %Lg, max %Lg", least, sum / (count - nans), most);
    if (nans) printf(", %" PRId64 " NaN", nans);
}

static void print_elements(firth_arena *arena, const firth_array *array) {
    int64_t count = firth_array_length(array);
    printf(" = [");
    for (int64_t i = 0; i < count && i < SHOWN_ELEMENTS; i++)
        printf("%s%s", i ? ", " : "", firth_format_element(arena, array, i));
    printf("%s]", count > SHOWN_ELEMENTS ? ", ..." : "");
    if (count > SHOWN_ELEMENTS) print_statistics(array);
}

void firth_print_results(firth_arena *arena, const firth_results *results) {
    FIRTH_EACH (result, *results) {
        print_heading(arena, result);
        if (result->array->shape.rank)
            print_elements(arena, result->array);
        else
            printf(" = %s", firth_format_element(arena, result->array, 0));
        printf("\n");
    }
    if (!results->count) puts("There are no results.");
}

static void print_comparison(firth_arena *arena, const firth_result_array *result) {
    const firth_comparison *c = &result->comparison;
    if (!c->different)
        printf(", identical");
    else
        printf(", %s: the worst, %s%s, is off by %.2Lg", c->wrong ? "WRONG" : "within tolerance",
               result->name, firth_format_index(arena, &result->array->shape, c->worst),
               c->worst_error);
    if (c->not_finite) printf(" (%" PRId64 " not finite)", c->not_finite);
}

void firth_print_comparisons(firth_arena *arena, const firth_results *results) {
    FIRTH_EACH (result, *results) {
        print_heading(arena, result);
        if (result->expected)
            print_comparison(arena, result);
        else
            printf(", not checked: no file is expected for it");
        printf("\n");
    }
    if (!results->count) puts("There are no results to compare.");
}

static const char *format_time(firth_arena *arena, double seconds) {
    if (seconds >= 1) return firth_format(arena, "%.3f s", seconds);
    if (seconds >= 1e-3) return firth_format(arena, "%.3f ms", 1e3 * seconds);
    return firth_format(arena, "%.3f us", 1e6 * seconds);
}

static double speed_up(const firth_timing *timings) {
    return timings[1].median / fmax(timings[0].median, 1e-9);
}

void firth_print_timings(firth_arena *arena, int count, const firth_callee *callees,
                         const firth_timing *timings) {
    for (int i = 0; i < count; i++)
        printf("%-22s %11s  (median of %d; least %s)\n", callees[i].label,
               format_time(arena, timings[i].median), timings[i].runs,
               format_time(arena, timings[i].least));
    if (count > 1) printf("speed-up: %.2fx\n", speed_up(timings));
}

static json_t *timing_as_json(const firth_callee *callee, const firth_timing *timing) {
    return json_pack("{ss sf sf si}", "label", callee->label, "median_seconds", timing->median,
                     "least_seconds", timing->least, "runs", timing->runs);
}

firth_status firth_print_timings_as_json(const firth_values *values, int count,
                                         const firth_callee *callees, const firth_timing *timings,
                                         firth_error *error) {
    json_t *sizes = json_object();
    FIRTH_EACH (value, *values)
        if (is_scalar_input(value) && firth_is_integer(value->port->type))
            json_object_set_new(sizes, value->port->name,
                                json_integer(firth_get_element(&value->array, 0).integer));
    json_t *report = json_pack("{ss so so}", "entry", values->signature->name, "sizes", sizes,
                               "firth", timing_as_json(&callees[0], &timings[0]));
    if (count > 1) {
        json_object_set_new(report, "cc", timing_as_json(&callees[1], &timings[1]));
        json_object_set_new(report, "speedup", json_real(speed_up(timings)));
    }
    int failure = json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_decref(report);
    if (failure) return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "cannot write JSON");
    printf("\n");
    return FIRTH_OK;
}
