/* RotaryEmbedding. */
#include "front/onnx/operators/attention.h"

enum { COSINES = 1, SINES, POSITIONS };

static firth_node *angle_at(firth_operation *op, int index, firth_node *const *at,
                            firth_node *pair) {
    firth_writer *w = op->w;
    const firth_tensor *table = op->inputs[index], *positions = firth_operand(op, POSITIONS);
    if (!positions)
        return firth_at_stretched(w, table, 3, (firth_node *[]){at[BATCH], at[TOKEN], pair});
    firth_node *row = firth_at_stretched(w, positions, 2, (firth_node *[]){at[BATCH], at[TOKEN]});
    return FIRTH_AT(w, table, firth_convert(w->pool, FIRTH_I64, row), pair);
}

/* One member of a pair of features, turned: the first gets a cos - b sin, the second b cos +
 * a sin. */
static firth_node *turned(firth_operation *op, const firth_tensor *x, firth_node *const *at,
                          firth_node *pair, firth_node *partner, bool is_second) {
    firth_writer *w = op->w;
    firth_node *own = firth_mul(w, firth_at(w, x, at), angle_at(op, COSINES, at, pair));
    firth_node *other = FIRTH_AT(w, x, at[BATCH], at[HEAD], at[TOKEN], partner);
    other = firth_mul(w, other, angle_at(op, SINES, at, pair));
    return is_second ? firth_add(w, own, other) : firth_sub(w, own, other);
}

static const firth_tensor *rotate(firth_operation *op, const firth_tensor *x, firth_node *pairs) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    bool is_interleaved = firth_integer_attribute(op, "interleaved", 0);
    firth_map_writer y = firth_begin_map(w, x->dtype, HEADED_RANK, x->extents);
    firth_node *j = y.at[FEATURE], *value = firth_let(w, firth_at(w, x, y.at));
    firth_node *half = firth_divide_down(c, j, firth_index(c, 2)), *end = firth_scale(c, pairs, 2);
    firth_node *gap = is_interleaved ? firth_index(c, 1) : pairs;
    firth_node *first = firth_plus(c, j, gap), *second = firth_minus(c, j, gap);
    firth_begin_when(w, end == x->extents[FEATURE] ? firth_truth(c, true) : firth_less(c, j, end));
    firth_begin_when(w, is_interleaved ? firth_at_most(c, j, firth_scale(c, half, 2))
                                       : firth_less(c, j, pairs));
    firth_set(w, value, turned(op, x, y.at, is_interleaved ? half : j, first, false));
    firth_begin_otherwise(w);
    firth_set(w, value, turned(op, x, y.at, is_interleaved ? half : second, second, true));
    firth_end(w);
    firth_end(w);
    return firth_end_map(w, &y, value);
}

static firth_status check_angles(firth_operation *op, const firth_tensor *x, firth_node *pairs) {
    firth_writer *w = op->w;
    const firth_tensor *cosines = op->inputs[COSINES], *positions = firth_operand(op, POSITIONS);
    firth_node *extents[] = {x->extents[BATCH], x->extents[TOKEN], pairs};
    int rank = positions ? 2 : 3;
    FIRTH_TRY(firth_check_operand_rank(op, COSINES, rank, rank));
    FIRTH_TRY(firth_check_operand_shape(op, SINES, "sin_cache", rank, cosines->extents));
    FIRTH_TRY(firth_check_equal(w, cosines->extents[rank - 1], pairs,
                                "the caches' columns and the pairs to rotate"));
    if (!positions) {
        FIRTH_TRY(firth_check_stretches(w, cosines, 3, extents));
        return firth_check_stretches(w, op->inputs[SINES], 3, extents);
    }
    FIRTH_TRY(firth_check_operand_rank(op, POSITIONS, 2, 2));
    FIRTH_TRY(firth_check_stretches(w, positions, 2, extents));
    return firth_check_range(w, positions, cosines->extents[0], NULL, "a position");
}

static firth_status lower_rotary(firth_operation *op) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *x = NULL;
    FIRTH_TRY(firth_split_heads(op, 0, "num_heads", &x));
    int64_t stated = firth_integer_attribute(op, "rotary_embedding_dim", 0);
    if (stated < 0) return firth_reject(op, "rotary_embedding_dim is negative");
    firth_node *rotated = stated ? firth_index(c, stated) : x->extents[FEATURE], *pairs = NULL;
    FIRTH_TRY(firth_check(w, firth_at_most(c, rotated, x->extents[FEATURE]),
                          "rotary_embedding_dim is larger than a head"));
    FIRTH_TRY(firth_divide_evenly(w, rotated, firth_index(c, 2), "the rotated features", &pairs));
    FIRTH_TRY(check_angles(op, x, pairs));
    const firth_tensor *y = rotate(op, x, pairs);
    op->outputs[0] = op->inputs[0]->rank == HEADED_RANK ? y : firth_join_heads(w, y);
    return FIRTH_OK;
}

const firth_operator firth_rotary_operators[] = {
    {"RotaryEmbedding", lower_rotary, 23, FIRTH_FLOATS, "TTTi", 1, 0},
    {0},
};
