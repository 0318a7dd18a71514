#include "cli/report/report.h"

#include "base/file.h"
#include "run/data.h"
#include "run/network/tokens.h"

#include <inttypes.h>
#include <string.h>

bool firth_is_scalar_input(const firth_value *value) {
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
        if (firth_is_scalar_input(value))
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

const char *firth_format_place(firth_arena *arena, firth_location at) {
    if (!at.file) return "firth";
    if (at.node) return firth_format(arena, "%s: %s", at.file, at.node);
    return at.line ? firth_format(arena, "%s:%d:%d", at.file, at.line, at.column) : at.file;
}

void firth_print_notes(firth_arena *arena, firth_notes notes, const char *file) {
    FIRTH_EACH (note, notes) {
        firth_location at = note->location;
        if (!at.file) at.file = file;
        printf("%s: %s\n", firth_format_place(arena, at), note->text);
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

firth_status firth_flush_output(firth_error *error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return FIRTH_OK;
    return firth_fail_errno(error, NULL, "write to standard output");
}
