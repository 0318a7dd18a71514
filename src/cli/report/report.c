#include "cli/report/report.h"

#include "base/file.h"
#include "cli/report/json.h"
#include "cli/watch/profile.h"
#include "run/data.h"
#include "run/tokens.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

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

void firth_print_error(const firth_error *error) {
    fflush(stdout);
    bool is_located = error->reason_offset > (int)strlen("error: ");
    fprintf(stderr, "%s%s\n", is_located ? "" : "firth: ", error->message);
}

void firth_print_softly(FILE *out, const char *kind, const firth_error *error) {
    fprintf(out, "%.*s%s: %s\n", error->reason_offset - (int)strlen("error: "), error->message,
            kind, error->message + error->reason_offset);
}

void firth_warn_of_tables(const firth_network *network, const firth_values *values) {
    const firth_value *value = values->items + network->inputs.count;
    FIRTH_EACH (table, network->tables) {
        const firth_label *label = &table->label;
        if (value++->origin != FIRTH_UNBOUND || !label->form.rank) continue;
        firth_array initial =
            firth_array_of_tokens(&(firth_form){.type = label->form.type},
                                  firth_form_length(&label->form), (void *)table->initial);
        if (!firth_is_all_zero(&initial)) continue;
        firth_error warning;
        firth_describe(
            &warning, label->location,
            "the table %s was never given, and holds only zeros; give %s=FILE, or %s=0 if "
            "that is meant",
            label->name, label->name, label->name);
        firth_print_softly(stderr, "warning", &warning);
    }
}

firth_status firth_warn_of_tokens(firth_status status, bool is_strict, const firth_error *error) {
    if (status != FIRTH_LEFT_OVER || is_strict) return status;
    fflush(stdout);
    firth_print_softly(stderr, "warning", error);
    return FIRTH_OK;
}

void firth_print_heading(FILE *out, firth_arena *arena, const char *name,
                         const firth_array *array) {
    fprintf(out, "%s: %s", name, firth_array_type_name(array));
    if (array->shape.rank) fprintf(out, " %s", firth_format_shape(arena, &array->shape));
}

void firth_print_statistics(FILE *out, const firth_summary *s) {
    if (s->nans < s->count)
        fprintf(out, ", min %Lg, mean %Lg, max %Lg", s->least, s->sum / (s->count - s->nans),
                s->most);
    if (s->nans) fprintf(out, ", %" PRId64 " NaN", s->nans);
}

void firth_print_summary(FILE *out, firth_arena *arena, const char *name, const firth_array *array,
                         const firth_summary *summary) {
    firth_array first = *array;
    first.elements = (char *)summary->first;
    firth_print_heading(out, arena, name, array);
    fputs(array->shape.rank ? " = [" : " = ", out);
    for (int64_t i = 0; i < summary->count && i < FIRTH_FIRST_ELEMENTS; i++)
        fprintf(out, "%s%s", i ? ", " : "", firth_format_element(arena, &first, i));
    bool is_cut = summary->count > FIRTH_FIRST_ELEMENTS;
    if (array->shape.rank) fputs(is_cut ? ", ...]" : "]", out);
    if (is_cut) firth_print_statistics(out, summary);
    fputc('\n', out);
}

void firth_print_loops(firth_text *out, const firth_output *output) {
    FIRTH_EACH (loop, output->loops)
        firth_print(out, "%s:%d:%d: %s: %s\n", loop->location.file, loop->location.line,
                    loop->location.column, loop->function, loop->text);
}

void firth_print_notes(firth_notes notes, const char *file) {
    FIRTH_EACH (note, notes) {
        firth_location at = note->location;
        printf("%s", at.file ? at.file : file);
        if (at.node)
            printf(": %s", at.node);
        else if (at.line)
            printf(":%d:%d", at.line, at.column);
        printf(": %s\n", note->text);
    }
}

void firth_print_results(firth_arena *arena, const firth_results *results) {
    FIRTH_EACH (result, *results) {
        firth_summary summary = {0};
        firth_summarise(&summary, result->array);
        firth_print_summary(stdout, arena, result->name, result->array, &summary);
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
        firth_print_heading(stdout, arena, result->name, result->array);
        if (result->expected)
            print_comparison(arena, result);
        else
            printf(", not checked: no file is expected for it");
        printf("\n");
    }
    if (!results->count) puts("There are no results to compare.");
}

const char *firth_format_time(firth_arena *arena, double seconds) {
    if (seconds >= 1) return firth_format(arena, "%.3f s", seconds);
    if (seconds >= 1e-3) return firth_format(arena, "%.3f ms", 1e3 * seconds);
    return firth_format(arena, "%.3f us", 1e6 * seconds);
}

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
        if (is_scalar_input(value) && firth_is_integer(value->port->type))
            json_object_set_new(sizes, value->port->name,
                                json_integer(firth_get_element(&value->array, 0).integer));
    json_t *report = json_pack("{ss so}", "entry", values->signature->name, "sizes", sizes);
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

firth_status firth_flush_output(firth_error *error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return FIRTH_OK;
    return firth_fail_errno(error, NULL, "write to standard output");
}
