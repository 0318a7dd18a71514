/* Conversions between element types. */
#include "front/onnx/nodes/operator.h"
#include "front/onnx/writer/ratio.h"

static firth_status target_type(firth_operation *op, firth_dtype *to) {
    if (!firth_has_attribute(op, "to")) return firth_reject(op, "the attribute to is missing");
    return firth_take_dtype(firth_integer_attribute(op, "to", 0), to, op->w->location,
                            op->w->error);
}

/* Is it a short list of constants and sizes, not all of them constants? */
static bool lists_sizes(firth_writer *w, const firth_tensor *t) {
    bool has_size = false;
    for (int i = 0; t->known && t->rank <= 1 && i < firth_small_count(t); i++) {
        if (!firth_is_known_at_entry(w->code, t->known[i])) return false;
        has_size |= t->known[i]->op != FIRTH_CONSTANT;
    }
    return has_size;
}

static firth_status cast_size(firth_writer *w, firth_dtype to, firth_node *value,
                              firth_node **size) {
    firth_code *c = w->code;
    if (firth_is_floating(value->type)) FIRTH_TRY(firth_truncate_size(w, value, &value));
    *size = firth_cast(w, to, value);
    if (to == FIRTH_INT64 || value->op == FIRTH_CONSTANT) return FIRTH_OK;
    firth_node *above = firth_at_most(c, firth_index(c, INT32_MIN), value);
    firth_node *below = firth_at_most(c, value, firth_index(c, INT32_MAX));
    *size = firth_narrow(w->pool, FIRTH_I32, value);
    return firth_assume(w, firth_both(c, above, below), "a size does not fit in int32");
}

/* Keeps them polynomials on their way through other types. */
static firth_status cast_sizes(firth_operation *op, firth_dtype to) {
    const firth_tensor *x = op->inputs[0];
    firth_node *sizes[FIRTH_MOST_KNOWN];
    int count = firth_small_count(x);
    for (int i = 0; i < count; i++)
        FIRTH_TRY(cast_size(op->w, to, x->known[i], &sizes[i]));
    op->outputs[0] = firth_list_tensor(op->w, to, x->rank, count, sizes);
    return FIRTH_OK;
}

static firth_status cast_to(firth_operation *op, firth_dtype to) {
    const unsigned sizes =
        FIRTH_ONLY(FIRTH_INT64) | FIRTH_ONLY(FIRTH_FLOAT32) | FIRTH_ONLY(FIRTH_FLOAT64);
    firth_writer *w = op->w;
    const firth_tensor *x = op->outputs[0] = op->inputs[0];
    if (to == x->dtype) return FIRTH_OK;
    if ((FIRTH_ONLY(to) & FIRTH_INDICES) && (FIRTH_ONLY(x->dtype) & sizes) && lists_sizes(w, x))
        return cast_sizes(op, to);
    firth_map_writer y = firth_begin_map(w, to, x->rank, x->extents);
    firth_node *value = firth_at(w, x, y.at);
    /* A 16-bit float is carried with extra digits, which truncation must not see. */
    if (!(FIRTH_ONLY(to) & FIRTH_FLOATS)) value = firth_cast(w, x->dtype, value);
    op->outputs[0] = firth_end_map(w, &y, firth_cast(w, to, value));
    return FIRTH_OK;
}

static firth_status lower_cast(firth_operation *op) {
    firth_dtype to = FIRTH_FLOAT32;
    FIRTH_TRY(target_type(op, &to));
    return cast_to(op, to);
}

static firth_status lower_cast_like(firth_operation *op) {
    return cast_to(op, op->inputs[1]->dtype);
}

static firth_status lower_bit_cast(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0];
    firth_dtype to = FIRTH_FLOAT32;
    FIRTH_TRY(target_type(op, &to));
    firth_type type = firth_stored_type(to);
    if (firth_type_size(type) != firth_type_size(firth_stored_type(x->dtype)))
        return firth_reject(op, "%s and %s differ in width", firth_name_dtype(x->dtype),
                            firth_name_dtype(to));
    firth_map_writer y = firth_begin_map(w, to, x->rank, x->extents);
    firth_node *bits = firth_to_stored(w, x->dtype, firth_at(w, x, y.at));
    bool is_bool = type == FIRTH_BOOL || bits->type == FIRTH_BOOL;
    bits = is_bool ? firth_convert(w->pool, type, bits) : firth_bitcast(w->pool, type, bits);
    op->outputs[0] = firth_end_map(w, &y, firth_from_stored(w, to, bits));
    return FIRTH_OK;
}

const firth_operator firth_cast_operators[] = {
    {"BitCast", lower_bit_cast, 26, FIRTH_ANY_TYPE, "T", 1, 0},
    {"Cast", lower_cast, 1, FIRTH_ANY_TYPE, "T", 1, 0},
    {"CastLike", lower_cast_like, 15, FIRTH_ANY_TYPE, "TA", 1, 0},
    {0},
};
