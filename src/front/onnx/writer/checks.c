/* Checks on sizes and indices, and broadcasting, which rests on them. */
#include "front/onnx/file/names.h"
#include "front/onnx/weights/learned.h"
#include "front/onnx/writer/facts.h"
#include "front/onnx/writer/indices.h"
#include "front/onnx/writer/survey.h"
#include "ir/polynomial.h"

#include <inttypes.h>

enum { LONGEST_SHOWN = 16 };

const char *firth_show_size(firth_writer *w, firth_node *size) {
    if (!firth_is_known_at_entry(w->code, size) || firth_length_of(w, size) > LONGEST_SHOWN)
        return "?";
    firth_text text = {.arena = w->arena};
    firth_print_size(&text, size);
    return firth_string(&text);
}

const char *firth_show_extents(firth_writer *w, int rank, firth_node *const *extents) {
    firth_text text = {.arena = w->arena};
    for (int axis = 0; axis < rank; axis++)
        firth_print(&text, "%s%s", axis ? ", " : "", firth_show_size(w, extents[axis]));
    return firth_format(w->arena, "(%s)", firth_string(&text));
}

static firth_status add_fault(firth_writer *w, firth_node *test, const char *text,
                              bool is_assumption) {
    if (firth_is_constant(test, false) && !w->opened && !is_assumption)
        return firth_fail(w->error, w->location, FIRTH_BAD_INPUT, "%s", text);
    int before = w->block->count;
    firth_add_fault(w->program, w->block, test, (firth_fault){w->location, text, is_assumption});
    if (w->block->count > before) w->block->items[before]->location = w->location;
    firth_learn(w, test);
    return FIRTH_OK;
}

firth_status firth_check(firth_writer *w, firth_node *test, const char *format, ...) {
    test = firth_simplified(w, test);
    if (firth_is_constant(test, true)) return FIRTH_OK;
    firth_text text = {.arena = w->arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&text, format, arguments);
    va_end(arguments);
    return add_fault(w, test, firth_string(&text), false);
}

firth_status firth_assume(firth_writer *w, firth_node *test, const char *what) {
    test = firth_simplified(w, test);
    return firth_is_constant(test, true) ? FIRTH_OK : add_fault(w, test, what, true);
}

firth_node *firth_equal(firth_writer *w, firth_node *a, firth_node *b) {
    return firth_binary(w->pool, FIRTH_EQ, a, b);
}

firth_status firth_check_equal(firth_writer *w, firth_node *a, firth_node *b, const char *what) {
    if (a == b) return FIRTH_OK;
    return firth_check(w, firth_equal(w, a, b), "%s differ: %s and %s", what, firth_show_size(w, a),
                       firth_show_size(w, b));
}

/* The product is taken in floating point, where it cannot wrap. */
firth_status firth_check_extents(firth_writer *w, int rank, firth_node *const *extents) {
    firth_code *c = w->code;
    firth_node *product = firth_number(w->pool, FIRTH_F64, 1);
    firth_node *is_valid = firth_truth(c, true);
    for (int axis = 0; axis < rank; axis++) {
        firth_node *extent = extents[axis];
        is_valid = firth_both(c, is_valid, firth_at_most(c, firth_index(c, 0), extent));
        if (extent->op != FIRTH_CONSTANT && firth_is_known_at_entry(c, extent)) continue;
        firth_node *factor = firth_greatest(c, extent, firth_index(c, 1));
        product = firth_mul(w, product, firth_convert(w->pool, FIRTH_F64, factor));
    }
    firth_node *most = firth_number(w->pool, FIRTH_F64, FIRTH_MOST_ELEMENTS);
    is_valid = firth_both(c, is_valid, firth_binary(w->pool, FIRTH_LE, product, most));
    if (firth_is_surely(w, is_valid)) return FIRTH_OK;
    return firth_check(w, is_valid, "the shape %s is negative or too large",
                       firth_show_extents(w, rank, extents));
}

firth_status firth_divide_evenly(firth_writer *w, firth_node *extent, firth_node *parts,
                                 const char *what, firth_node **each) {
    firth_code *c = w->code;
    const char *text = firth_format(w->arena, "%s, %s, do not divide into %s equal parts", what,
                                    firth_show_size(w, extent), firth_show_size(w, parts));
    FIRTH_TRY(firth_check(w, firth_less(c, firth_index(c, 0), parts), "%s", text));
    *each = firth_simplified(w, firth_divide_down(c, extent, parts));
    return firth_check(w, firth_equal(w, extent, firth_times(c, *each, parts)), "%s", text);
}

/* Indices. */

static firth_node *is_in_range(firth_writer *w, firth_node *index, firth_node *extent) {
    firth_code *c = w->code;
    index = firth_convert(w->pool, FIRTH_I64, index);
    return firth_both(c, firth_at_most(c, firth_scale(c, extent, -1), index),
                      firth_less(c, index, extent));
}

static firth_node *are_known_in_range(firth_writer *w, const firth_tensor *indices,
                                      firth_node *extent) {
    firth_node *all = firth_truth(w->code, true);
    for (int i = 0; i < firth_small_count(indices); i++)
        all = firth_both(w->code, all,
                         firth_simplified(w, is_in_range(w, indices->known[i], extent)));
    return all;
}

static firth_node *are_stored_in_range(firth_writer *w, const firth_tensor *indices,
                                       firth_node *extent) {
    const firth_variable *array = indices->array;
    firth_fix_table(array);
    int64_t count = firth_size_of(w, indices)->constant.integer, low = 0, high = 0;
    for (int64_t i = 0; i < count; i++) {
        const char *element = (const char *)array->table + i * firth_type_size(array->type);
        int64_t index = firth_load_scalar(array->type, element).integer;
        low = i == 0 || index < low ? index : low;
        high = i == 0 || index > high ? index : high;
    }
    if (!count) return firth_truth(w->code, true);
    return firth_both(w->code, is_in_range(w, firth_index(w->code, low), extent),
                      is_in_range(w, firth_index(w->code, high), extent));
}

static firth_node *are_computed_in_range(firth_writer *w, const firth_tensor *indices,
                                         firth_node *extent) {
    firth_survey s = firth_begin_survey(w, indices, FIRTH_I64);
    return firth_end_survey(w, &s, is_in_range(w, s.element, extent));
}

firth_status firth_check_indices(firth_writer *w, const firth_tensor *indices, firth_node *extent) {
    firth_node *test = indices->known          ? are_known_in_range(w, indices, extent)
                       : indices->array->table ? are_stored_in_range(w, indices, extent)
                                               : are_computed_in_range(w, indices, extent);
    return firth_check(w, test, "an index is out of range for an axis of extent %s",
                       firth_show_size(w, extent));
}

firth_status firth_check_range(firth_writer *w, const firth_tensor *t, firth_node *end,
                               firth_node *exempt, const char *what) {
    firth_survey s = firth_begin_survey(w, t, FIRTH_I64);
    firth_node *fits =
        firth_both(w->code, firth_binary(w->pool, FIRTH_LE, firth_index(w->code, 0), s.element),
                   firth_below(w, s.element, end));
    if (exempt) fits = firth_either(w->code, fits, firth_equal(w, s.element, exempt));
    firth_node *last = firth_offset(w->code, end, -1);
    return firth_check(w, firth_end_survey(w, &s, fits),
                       "%s is out of range: it must be between 0 and %s", what,
                       firth_show_size(w, last));
}

firth_node *firth_from_end(firth_writer *w, firth_node *index, firth_node *extent) {
    firth_code *c = w->code;
    index = firth_convert(w->pool, FIRTH_I64, index);
    firth_node *is_negative = firth_simplified(w, firth_less(c, index, firth_index(c, 0)));
    return firth_select(w->pool, is_negative, firth_plus(c, index, extent), index);
}

/* Broadcasting. Sizes that must broadcast are nearly always equal, and code that takes them to be
 * is much faster. That is assumed wherever the model can be built again if they are not. */

static firth_node *is_one(firth_writer *w, firth_node *extent) {
    return firth_equal(w, extent, firth_index(w->code, 1));
}

static void let_stretch(firth_writer *w, firth_node *extent) {
    if (extent->op != FIRTH_CONSTANT) firth_put(&w->facts->stretched, extent, w->location.node);
}

static bool can_assume_equal(firth_writer *w, firth_node *a, firth_node *b) {
    return firth_is_known_at_entry(w->code, a) && firth_is_known_at_entry(w->code, b) &&
           firth_simplified(w, firth_equal(w, a, b))->op != FIRTH_CONSTANT;
}

/* Unless `both_stretch`, only b does. */
static firth_status join_extents(firth_writer *w, firth_node *a, firth_node *b, bool both_stretch,
                                 firth_node **joined) {
    firth_code *c = w->code;
    a = firth_simplified(w, a);
    b = firth_simplified(w, b);
    *joined = both_stretch && firth_is_constant(a, 1) ? b : a;
    if (*joined == b || firth_is_constant(b, 1) || firth_is_surely(w, firth_equal(w, a, b)))
        return FIRTH_OK;
    const char *text = firth_format(w->arena, "the extents %s and %s do not broadcast",
                                    firth_show_size(w, a), firth_show_size(w, b));
    if (can_assume_equal(w, a, b)) {
        FIRTH_TRY(firth_assume(w, firth_equal(w, a, b), text));
        *joined = firth_simplified(w, a);
        return FIRTH_OK;
    }
    firth_node *a_stretches = both_stretch ? is_one(w, a) : firth_truth(c, false);
    firth_node *fits = firth_either(c, firth_equal(w, a, b), is_one(w, b));
    FIRTH_TRY(firth_check(w, firth_either(c, fits, a_stretches), "%s", text));
    let_stretch(w, a);
    let_stretch(w, b);
    if (both_stretch && b->op == FIRTH_CONSTANT)
        *joined = b;
    else
        *joined = firth_hold_size(w, firth_select(w->pool, a_stretches, b, a));
    return FIRTH_OK;
}

firth_status firth_broadcast(firth_writer *w, firth_extents *shape, int rank,
                             firth_node *const *extents) {
    firth_extents wide = {.rank = rank > shape->rank ? rank : shape->rank};
    firth_node *one = firth_index(w->code, 1);
    for (int back = 1; back <= wide.rank; back++)
        FIRTH_TRY(join_extents(w, back <= shape->rank ? shape->of[shape->rank - back] : one,
                               back <= rank ? extents[rank - back] : one, true,
                               &wide.of[wide.rank - back]));
    *shape = wide;
    return FIRTH_OK;
}

firth_status firth_check_stretches(firth_writer *w, const firth_tensor *t, int rank,
                                   firth_node *const *extents) {
    if (t->rank > rank)
        return firth_fail(
            w->error, w->location, FIRTH_BAD_INPUT, "the shape %s does not broadcast to %s",
            firth_show_extents(w, t->rank, t->extents), firth_show_extents(w, rank, extents));
    firth_node *joined = NULL;
    for (int back = 1; back <= t->rank; back++)
        FIRTH_TRY(
            join_extents(w, extents[rank - back], t->extents[t->rank - back], false, &joined));
    return FIRTH_OK;
}

firth_node *firth_at_stretched(firth_writer *w, const firth_tensor *t, int rank,
                               firth_node *const *at) {
    firth_node *subscripts[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        firth_node *extent = firth_simplified(w, t->extents[axis]);
        firth_node *index = at[rank - t->rank + axis];
        if (firth_is_constant(extent, 1))
            index = firth_index(w->code, 0);
        else if (firth_get(&w->facts->stretched, extent) == w->location.node)
            index = firth_least(w->code, index, firth_offset(w->code, extent, -1));
        subscripts[axis] = index;
    }
    return firth_at(w, t, subscripts);
}
