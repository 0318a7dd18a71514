#include "driver/function/lengths.h"

#include "driver/formula.h"
#include "driver/function/rows.h"
#include "driver/function/sizes.h"
#include "ir/polynomial.h"
#include "maps/box.h"
#include "poly/lengths.h"

#include <string.h>

enum { TYPICAL_LENGTH = 10000 };

typedef enum origin { UNKNOWN, ACTUAL, INFERRED, DECLARED, STATED } origin;

typedef struct array {
    firth_input_source *input;
    const firth_c_slot *slot;
    firth_variable *variable;
    firth_length found;
    origin origin;
    firth_node *rows;   /* its first extent */
    firth_node *actual; /* the number of elements that it has, if the caller says */
} array;

typedef struct settler {
    const firth_options *options;
    firth_c_subject *subject;
    firth_code *code;
    FIRTH_LIST(array) arrays;
    firth_block *tests;
    firth_error *error;
} settler;

static bool is_differentiated(const settler *s, const char *name) {
    const firth_derivative *d = &s->options->derivative;
    return firth_has_string(d->vjp, name) || firth_has_string(d->jvp, name) ||
           firth_has_string(d->jacobian, name);
}

static firth_node *row_of(firth_code *c, const firth_variable *variable) {
    firth_node *row = firth_index(c, 1);
    for (int axis = 1; axis < variable->rank; axis++)
        row = firth_times(c, row, variable->extents[axis]);
    return row;
}

static firth_node *rows_in(firth_code *c, const firth_variable *variable, firth_node *length) {
    firth_node *row = row_of(c, variable);
    firth_node *rows = firth_quotient(c, length, row);
    return firth_times(c, rows, row) == length ? rows : firth_divide_up(c, length, row);
}

/* What the user says */

static firth_node *find_integer(void *data, const char *name, firth_node *position) {
    const settler *s = data;
    firth_code *c = s->code;
    FIRTH_EACH (fixed, s->options->sizes)
        if (!position && strcmp(firth_plain_path(c->arena, fixed->name), name) == 0)
            return firth_index(c, fixed->value);
    FIRTH_EACH (size, s->subject->sizes)
        if (!position && strcmp(size->variable->name, name) == 0)
            return firth_value_of(c, size->variable);
    FIRTH_EACH (a, s->arrays) {
        if (!position || strcmp(a->slot->name, name) != 0) continue;
        firth_variable *size = firth_size_in_array(s->subject, a->input->slot, position);
        return size ? firth_value_of(c, size) : NULL;
    }
    return NULL;
}

static firth_status parse_extent(settler *s, const char *text, firth_node **formula) {
    const firth_program *program = s->subject->program;
    firth_strings names = {0};
    FIRTH_EACH (size, s->subject->sizes)
        if (!size->is_null) FIRTH_PUSH(s->code->arena, names, size->variable->name);
    firth_formula_scope scope = {find_integer, s, names, program->location};
    return firth_parse_formula(s->code, text, scope, formula, s->error);
}

/* The name of an array of structs stands for all of its fields. */
static firth_status take_extent(settler *s, const char *extent) {
    firth_arena *arena = s->code->arena;
    int split = (int)strcspn(extent, "=");
    const char *name = firth_plain_path(arena, firth_format(arena, "%.*s", split, extent));
    firth_node *formula;
    FIRTH_TRY(parse_extent(s, extent + split + (extent[split] != 0), &formula));
    firth_strings names = {0};
    bool is_found = false;
    FIRTH_EACH (a, s->arrays) {
        FIRTH_PUSH(arena, names, a->slot->name);
        const char *columns = firth_format(arena, "%s.", name);
        if (strcmp(a->slot->name, name) != 0 &&
            !(a->slot->stride && strncmp(a->slot->name, columns, strlen(columns)) == 0))
            continue;
        is_found = true;
        a->origin = STATED;
        a->variable->extents[0] = a->rows = formula;
    }
    if (is_found) return FIRTH_OK;
    return firth_fail(s->error, s->subject->program->location, FIRTH_BAD_INPUT,
                      "--extent names `%s`, but the function's arrays are: %s", name,
                      names.count ? firth_join(arena, names) : "none");
}

/* What the code shows */

/* The code no longer reads the elements that have become sizes. */
static void cover_sizes(const settler *s, array *a) {
    FIRTH_EACH (size, s->subject->sizes) {
        if (size->slot != a->input->slot || !size->position || !a->found.usual) continue;
        a->found.usual =
            firth_greatest(s->code, a->found.usual, firth_offset(s->code, size->position, 1));
        a->found.is_read = true;
    }
}

static void infer(const settler *s, array *a) {
    bool is_touched = a->found.is_read || a->found.is_written;
    bool is_safe = a->found.is_tight && !a->slot->stride; /* it refuses no array that would do */
    if (a->actual && !is_safe && !s->options->derivative.jacobian.count) return;
    if (!a->found.usual || (!is_touched && is_differentiated(s, a->slot->name))) return;
    a->origin = INFERRED;
    a->rows = firth_without_traps(s->code, rows_in(s->code, a->variable, a->found.usual));
}

static bool are_in_one_ring(const firth_variable *a, const firth_variable *b) {
    for (const firth_variable *member = a->ring; member && member != a; member = member->ring)
        if (member == b) return true;
    return false;
}

/* Arrays that swap have one length, the best founded of theirs. */
static void share_length(const settler *s, array *a) {
    FIRTH_EACH (other, s->arrays)
        if (are_in_one_ring(a->variable, other->variable) &&
            (other->origin > a->origin || (other->origin == a->origin && other < a))) {
            a->origin = other->origin;
            a->rows = other->rows;
        }
}

static bool are_columns_of_one(const firth_c_slot *a, const firth_c_slot *b) {
    return a->stride && strncmp(a->text, b->text, strcspn(a->text, "[") + 1) == 0;
}

/* Each field of an array of structs is as long as the array. */
static void share_rows(const settler *s, array *a) {
    FIRTH_EACH (other, s->arrays)
        if (a->origin == INFERRED && other->origin == INFERRED &&
            are_columns_of_one(a->slot, other->slot) && !firth_is_constant(other->rows, 0))
            a->rows = firth_greatest(s->code, a->rows, other->rows);
}

static void take_actual_length(const settler *s, array *a) {
    if (a->origin != UNKNOWN || !a->actual) return;
    a->origin = ACTUAL;
    a->rows = firth_divide_down(s->code, a->actual, row_of(s->code, a->variable));
}

/* Tests */

static void require(const settler *s, firth_location location, firth_node *test, const char *text) {
    firth_add_fault(s->subject->program, s->tests, firth_without_traps(s->code, test),
                    (firth_fault){location, text, false});
}

static bool sizes_an_array(const settler *s, const firth_variable *count) {
    firth_variables arrays = firth_declared_in(s->code, s->code->body);
    FIRTH_EACH (a, s->arrays) {
        if (a->origin == ACTUAL && a->found.usual && firth_uses(s->code, a->found.usual, count))
            return true;
        FIRTH_PUSH(s->code->arena, arrays, a->variable);
    }
    FIRTH_EACH (each, arrays)
        for (int axis = 0; axis < (*each)->rank; axis++)
            if (firth_uses(s->code, (*each)->extents[axis], count)) return true;
    return false;
}

/* The passes take a size not to be negative, so only what is sure to be a count becomes one. */
static void require_sizes(const settler *s, firth_variables counts) {
    firth_code *c = s->code;
    FIRTH_EACH (size, s->subject->sizes) {
        firth_variable *count = size->variable;
        if (count->is_size || !firth_is_among(counts, count) || !sizes_an_array(s, count)) continue;
        firth_node *value = firth_value_of(c, count);
        firth_node *fits = firth_at_most(c, firth_index(c, 0), value);
        if (!count->is_modest)
            fits = firth_both(c, fits, firth_at_most(c, value, firth_index(c, (int64_t)1 << 56)));
        require(s, s->subject->entry.slots.items[size->slot].location, fits,
                firth_format(c->arena, "the size `%s` is negative%s", count->name,
                             count->is_modest ? "" : ", or beyond any memory"));
        count->is_size = true;
    }
}

static void require_length(const settler *s, const array *a) {
    firth_code *c = s->code;
    firth_node *length = a->input->length, *zero = firth_index(c, 0);
    const char *name = a->slot->name, *formula = firth_spell_formula(c, length);
    const char *advice = a->origin == INFERRED ? "; give its length with --extent" : "";
    if (a->origin == ACTUAL) formula = "its length";
    if (a->actual)
        require(s, a->slot->location, firth_at_most(c, length, a->actual),
                firth_format(c->arena, "`%s` has fewer elements than %s%s", name, formula, advice));
    if (a->origin != INFERRED && !a->found.is_certain) return;
    require(s, a->slot->location,
            firth_both(c, firth_at_most(c, zero, a->found.first),
                       firth_at_most(c, a->found.end, length)),
            firth_format(c->arena, "an index of `%s` %s negative, or not below %s%s", name,
                         a->found.is_certain ? "is" : "may be", formula, advice));
}

static bool is_non_negative(firth_code *c, firth_node *value) {
    if (value->op != FIRTH_MAX) return firth_is_non_negative(c, (firth_block){0}, value);
    return is_non_negative(c, value->inputs[0]) || is_non_negative(c, value->inputs[1]);
}

static void clamp_extents(firth_code *c, firth_variable *variable) {
    for (int axis = 0; axis < variable->rank; axis++)
        if (!is_non_negative(c, variable->extents[axis]) &&
            !(axis == 0 && firth_is_constant(variable->extents[0], FIRTH_UNKNOWN_EXTENT) &&
              variable->role == FIRTH_ARGUMENT) &&
            firth_is_known_at_entry(c, variable->extents[axis]))
            variable->extents[axis] = firth_greatest(c, variable->extents[axis], firth_index(c, 0));
}

static firth_node *add_actual_length(const settler *s, const array *a) {
    const char *name = firth_format(s->code->arena, "length of %s", a->slot->name);
    firth_variable *size = firth_add_c_size(
        s->subject, name, (firth_size_source){.slot = a->input->slot, .is_length = true});
    size->is_size = true;
    size->typical = TYPICAL_LENGTH;
    return firth_value_of(s->code, size);
}

static firth_variables list_arrays(settler *s) {
    firth_code *c = s->code;
    firth_variables differentiated = {0};
    FIRTH_EACH (input, s->subject->inputs) {
        array a = {input, &s->subject->entry.slots.items[input->slot],
                   .variable = c->arguments.items[input->slot]};
        if (!a.slot->rank) continue;
        a.rows = a.variable->extents[0];
        a.origin = firth_is_constant(a.rows, FIRTH_UNKNOWN_EXTENT) ? UNKNOWN : DECLARED;
        FIRTH_PUSH(c->arena, s->arrays, a);
        if (is_differentiated(s, a.slot->name)) FIRTH_PUSH(c->arena, differentiated, a.variable);
    }
    return differentiated;
}

/* A call with a rule may be given the rest of an array, of which no footprint can tell. */
static firth_status answer_questions(const settler *s) {
    firth_code *c = s->code;
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (a, s->arrays) {
        firth_node *question = a->input->length;
        if (!question) continue;
        share_length(s, a);
        take_actual_length(s, a);
        if (a->origin == UNKNOWN)
            return firth_fail(s->error, a->slot->location, FIRTH_UNSUPPORTED,
                              "`%s` is passed to a function with a derivative of its own, and its "
                              "length is not known; declare it in that function's prototype, or "
                              "give --extent '%s=...'",
                              a->slot->name, a->slot->text);
        firth_put(&r.done, question, firth_times(c, a->rows, row_of(c, a->variable)));
    }
    if (r.done.count) firth_rewrite_code(&r);
    return FIRTH_OK;
}

static void choose_rows(const settler *s) {
    FIRTH_EACH (a, s->arrays)
        if (a->origin == UNKNOWN) infer(s, a);
    FIRTH_EACH (a, s->arrays) {
        share_rows(s, a);
        share_length(s, a);
        take_actual_length(s, a);
        a->variable->extents[0] = a->rows;
    }
    FIRTH_EACH (a, s->arrays)
        if (s->options->derivative.jacobian.count && a->origin != UNKNOWN &&
            firth_give_rows(s->code, a->variable))
            a->variable->extents[0] = rows_in(s->code, a->variable, a->rows);
}

firth_status firth_settle_lengths(const firth_c_job *job, firth_c_subject *subject,
                                  bool knows_lengths, firth_block *tests, firth_error *error) {
    firth_code *c = subject->program->code;
    settler s = {&job->options, subject, c, .tests = tests, .error = error};
    firth_variables differentiated = list_arrays(&s);
    /* An extent that reads an array only stands in for what such a caller knows. */
    FIRTH_EACH (extent, job->options.extents)
        if (!knows_lengths || !strchr(*extent + strcspn(*extent, "="), '['))
            FIRTH_TRY(take_extent(&s, *extent));
    FIRTH_EACH (a, s.arrays)
        if (knows_lengths) a->actual = add_actual_length(&s, a);
    FIRTH_TRY(answer_questions(&s));
    firth_lengths lengths;
    FIRTH_TRY(firth_find_lengths(c, differentiated, &lengths, error));
    FIRTH_EACH (a, s.arrays)
        a->found = lengths.of[a->input->slot];
    FIRTH_EACH (a, s.arrays)
        cover_sizes(&s, a);
    choose_rows(&s);
    require_sizes(&s, lengths.counts);
    firth_variables declared = firth_declared_in(c, c->body);
    FIRTH_EACH (variable, declared)
        clamp_extents(c, *variable);
    FIRTH_EACH (a, s.arrays) {
        clamp_extents(c, a->variable);
        if (a->found.is_read || a->found.is_written) a->input->likely_length = a->found.usual;
        if (a->origin == UNKNOWN) continue;
        a->input->length = firth_element_count(c, a->variable);
        require_length(&s, a);
    }
    return FIRTH_OK;
}
