#include "cli/report/bench.h"

#include "cli/report/json.h"
#include "cli/report/report.h"
#include "cli/watch/profile.h"

#include <math.h>

static double speed_up(const firth_timing *timings) {
    return timings[1].median / fmax(timings[0].median, 1e-9);
}

static double tokens_per_second(const firth_callee *callee, const firth_timing *timing) {
    return (double)callee->tokens / fmax(timing->median, 1e-9);
}

static void print_timings(firth_arena *arena, const firth_callee *callees,
                          const firth_timing *timings) {
    for (int i = 0; i < 2 && timings[i].runs; i++)
        printf("%-22s %11s  (median of %d; least %s)\n", callees[i].label,
               firth_format_time(arena, timings[i].median), timings[i].runs,
               firth_format_time(arena, timings[i].least));
    if (callees->tokens)
        printf("%.4g million tokens a second, in the longest stream\n",
               1e-6 * tokens_per_second(callees, timings));
    if (timings[1].runs && callees[1].is_forward)
        printf("ratio: %.2fx\n", 1 / speed_up(timings));
    else if (timings[1].runs)
        printf("speed-up: %.2fx\n", speed_up(timings));
}

static void print_as_text(firth_arena *arena, const char *device, const firth_bench *b) {
    if (device) printf("on %s, with copies to and from it:\n", device);
    print_timings(arena, b->callees, b->timings);
    if (!device) {
        firth_print_profile(arena);
    } else if (b->resident->runs) {
        puts("with the arrays resident on it:");
        print_timings(arena, b->callees, b->resident);
    } else {
        puts("with the arrays resident on it: not timed, since the host needs them");
    }
}

static json_t *timing_as_json(const firth_callee *callee, const firth_timing *timing) {
    return json_pack("{ss sf sf si}", "label", callee->label, "median_seconds", timing->median,
                     "least_seconds", timing->least, "runs", timing->runs);
}

static json_t *timings_as_json(const firth_callee *callees, const firth_timing *timings) {
    if (!timings->runs) return json_null();
    json_t *report = json_pack("{so}", "firth", timing_as_json(&callees[0], &timings[0]));
    if (callees->tokens) {
        json_object_set_new(report, "tokens", json_integer(callees->tokens));
        json_object_set_new(report, "tokens_per_second",
                            json_real(tokens_per_second(callees, timings)));
    }
    if (timings[1].runs && callees[1].is_forward) {
        json_object_set_new(report, "forward", timing_as_json(&callees[1], &timings[1]));
        json_object_set_new(report, "ratio", json_real(1 / speed_up(timings)));
    } else if (timings[1].runs) {
        json_object_set_new(report, "cc", timing_as_json(&callees[1], &timings[1]));
        json_object_set_new(report, "speedup", json_real(speed_up(timings)));
    }
    return report;
}

static firth_status print_as_json(const firth_values *values, const char *device,
                                  const firth_bench *b, firth_error *error) {
    json_t *sizes = json_object();
    FIRTH_EACH (value, *values)
        if (firth_is_scalar_input(value) && firth_is_integer(value->port->type))
            json_object_set_new(sizes, value->port->name,
                                json_integer(firth_get_element(&value->array, 0).integer));
    json_t *report =
        json_pack("{so so}", "entry", firth_text_as_json(values->arena, values->signature->name),
                  "sizes", sizes);
    json_object_update_new(report, timings_as_json(b->callees, b->timings));
    if (device) {
        json_object_set_new(report, "device", firth_text_as_json(values->arena, device));
        json_object_set_new(report, "resident", timings_as_json(b->callees, b->resident));
    } else {
        json_object_set_new(report, "kernels", firth_profile_as_json(values->arena));
    }
    int failure = json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_decref(report);
    if (failure) return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "cannot write JSON");
    printf("\n");
    return FIRTH_OK;
}

firth_status firth_print_bench(const firth_request *request, const firth_values *values,
                               const firth_bench *bench, firth_error *error) {
    if (request->wants_json) return print_as_json(values, request->device, bench, error);
    print_as_text(values->arena, request->device, bench);
    return FIRTH_OK;
}
