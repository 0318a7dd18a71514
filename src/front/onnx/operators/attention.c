/* Attention, and the rotary embedding and cache update that go with it. */
#include "front/onnx/writer/reduction.h"

#include <inttypes.h>
#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, LENGTHS }; /* the inputs */
enum { BATCH, HEAD, TOKEN, FEATURE, HEADED_RANK };               /* their axes */
enum { PRODUCTS, MASKED, CAPPED, WEIGHTS, STAGES };              /* of the scores */
enum { SCORES_OUTPUT = 3 };

/* Scores are [batch][key head][query][key]. Where several heads of the queries share a key head,
 * there is an axis for those after the second. */
typedef struct attention {
    firth_operation *op;
    firth_writer *w;
    const firth_tensor *q, *k, *v;
    firth_node *past;    /* keys that come from the cache */
    firth_node *sharing; /* query heads for each key head */
    int rank;
} attention;

static const int heads_and_tokens_swapped[] = {BATCH, TOKEN, HEAD, FEATURE};

/* Gives an input the four axes, if its heads lie side by side in its last. */
static firth_status split_heads(firth_operation *op, int index, const char *attribute,
                                const firth_tensor **split) {
    firth_writer *w = op->w;
    const firth_tensor *t = *split = op->inputs[index];
    FIRTH_TRY(firth_check_operand_rank(op, index, 3, HEADED_RANK));
    if (t->rank == HEADED_RANK) return FIRTH_OK;
    int64_t heads = firth_integer_attribute(op, attribute, 0);
    if (heads < 1)
        return firth_reject(op, "an input with three axes needs a positive %s", attribute);
    firth_node *extents[] = {t->extents[0], t->extents[1], firth_index(w->code, heads), NULL};
    FIRTH_TRY(firth_divide_evenly(w, t->extents[2], extents[2], "the features", &extents[3]));
    *split =
        firth_transpose(w, firth_reshape(w, t, HEADED_RANK, extents), heads_and_tokens_swapped);
    return FIRTH_OK;
}

static const firth_tensor *join_heads(firth_writer *w, const firth_tensor *t) {
    firth_node *extents[] = {t->extents[BATCH], t->extents[TOKEN],
                             firth_times(w->code, t->extents[HEAD], t->extents[FEATURE])};
    return firth_reshape(w, firth_transpose(w, t, heads_and_tokens_swapped), 3, extents);
}

static const firth_tensor *append_tokens(firth_writer *w, const firth_tensor *past,
                                         const firth_tensor *fresh) {
    firth_tensor shape = *fresh;
    shape.extents[TOKEN] = firth_plus(w->code, past->extents[TOKEN], fresh->extents[TOKEN]);
    firth_map_writer y = firth_begin_map(w, fresh->dtype, HEADED_RANK, shape.extents), from = y;
    firth_node *value = firth_let(w, firth_real(w, fresh, 0));
    firth_begin_when(w, firth_less(w->code, y.at[TOKEN], past->extents[TOKEN]));
    firth_set(w, value, firth_at(w, past, y.at));
    firth_begin_otherwise(w);
    from.at[TOKEN] = firth_minus(w->code, y.at[TOKEN], past->extents[TOKEN]);
    firth_set(w, value, firth_at(w, fresh, from.at));
    firth_end(w);
    return firth_end_map(w, &y, value);
}

static firth_status extend_cache(attention *a, int index, const char *name,
                                 const firth_tensor **t) {
    firth_tensor shape = **t;
    shape.extents[TOKEN] = a->past;
    FIRTH_TRY(firth_check_operand_shape(a->op, index, name, HEADED_RANK, shape.extents));
    if (a->op->inputs[index]->dtype != shape.dtype)
        return firth_reject(a->op, "%s does not have the type of what is added to it", name);
    *t = append_tokens(a->w, a->op->inputs[index], *t);
    return FIRTH_OK;
}

static firth_status read_caches(attention *a) {
    const firth_tensor *keys = firth_operand(a->op, PAST_KEY);
    a->past = firth_index(a->w->code, 0);
    if (!keys != !firth_operand(a->op, PAST_VALUE))
        return firth_reject(a->op, "past_key and past_value must be given together");
    if (!keys) return FIRTH_OK;
    FIRTH_TRY(firth_check_operand_rank(a->op, PAST_KEY, HEADED_RANK, HEADED_RANK));
    a->past = keys->extents[TOKEN];
    FIRTH_TRY(extend_cache(a, PAST_KEY, "past_key", &a->k));
    return extend_cache(a, PAST_VALUE, "past_value", &a->v);
}

static firth_status read_attention(firth_operation *op, attention *a) {
    firth_writer *w = op->w;
    *a = (attention){.op = op, .w = w};
    FIRTH_TRY(split_heads(op, QUERY, "q_num_heads", &a->q));
    FIRTH_TRY(split_heads(op, KEY, "kv_num_heads", &a->k));
    FIRTH_TRY(split_heads(op, VALUE, "kv_num_heads", &a->v));
    firth_node *const *q = a->q->extents, *const *k = a->k->extents;
    FIRTH_TRY(firth_check_equal(w, q[BATCH], k[BATCH], "the batches of Q and K"));
    FIRTH_TRY(firth_check_equal(w, q[FEATURE], k[FEATURE], "the head sizes of Q and K"));
    for (int axis = 0; axis < FEATURE; axis++)
        FIRTH_TRY(firth_check_equal(w, k[axis], a->v->extents[axis], "the extents of K and V"));
    a->sharing = firth_index(w->code, 1);
    if (q[HEAD] != k[HEAD])
        FIRTH_TRY(firth_divide_evenly(w, q[HEAD], k[HEAD], "the heads of Q", &a->sharing));
    a->rank = HEADED_RANK + !firth_is_constant(a->sharing, 1);
    FIRTH_TRY(firth_check_operand_shape(op, LENGTHS, "nonpad_kv_seqlen", 1, q));
    return read_caches(a);
}

/* A map with a row of `length` for each query. `at` becomes the place among Q's heads. */
static firth_map_writer begin_rows(const attention *a, firth_dtype dtype, firth_node *length,
                                   firth_node **at) {
    firth_code *c = a->w->code;
    firth_node *extents[] = {a->q->extents[BATCH], a->k->extents[HEAD], a->sharing, NULL, NULL};
    extents[a->rank - 2] = a->q->extents[TOKEN];
    extents[a->rank - 1] = length;
    firth_map_writer y = firth_begin_map(a->w, dtype, a->rank, extents);
    at[BATCH] = y.at[BATCH];
    at[HEAD] = a->rank == HEADED_RANK
                   ? y.at[HEAD]
                   : firth_plus(c, firth_times(c, y.at[HEAD], a->sharing), y.at[HEAD + 1]);
    at[TOKEN] = y.at[a->rank - 2];
    at[FEATURE] = y.at[a->rank - 1];
    return y;
}

static const firth_tensor *with_query_heads(const attention *a, const firth_tensor *rows) {
    if (a->rank == HEADED_RANK) return rows;
    firth_tensor shape = *a->q;
    shape.extents[FEATURE] = rows->extents[a->rank - 1];
    return firth_reshape(a->w, rows, HEADED_RANK, shape.extents);
}

static firth_node *scale_of(const attention *a) {
    firth_writer *w = a->w;
    if (firth_has_attribute(a->op, "scale"))
        return firth_real(w, a->q, firth_real_attribute(a->op, "scale", 1));
    firth_node *one = firth_real(w, a->q, 1);
    firth_node *size = firth_convert(w->pool, one->type, a->q->extents[FEATURE]);
    return firth_div(w, one, firth_math_of(w, FIRTH_MATH_SQRT, size));
}

static const firth_tensor *score(const attention *a) {
    firth_writer *w = a->w;
    firth_node *at[HEADED_RANK] = {0};
    firth_map_writer y = begin_rows(a, firth_inner_dtype(a->q), a->k->extents[TOKEN], at);
    firth_node *sum = firth_let(w, firth_real(w, a->q, 0));
    firth_node *k = firth_begin_for(w, a->q->extents[FEATURE]);
    firth_node *query = FIRTH_AT(w, a->q, at[BATCH], at[HEAD], at[TOKEN], k);
    firth_node *key = FIRTH_AT(w, a->k, at[BATCH], y.at[HEAD], at[FEATURE], k);
    firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, query, key));
    firth_end(w);
    return firth_end_map(w, &y, firth_mul(w, sum, scale_of(a)));
}

/* The mask as numbers to add, with rows of `length`. Past its own rows' end it forbids. */
static const firth_tensor *mask_to_bias(const attention *a, const firth_tensor *mask,
                                        firth_node *length) {
    firth_writer *w = a->w;
    int last = mask->rank - 1;
    firth_tensor shape = *mask;
    shape.extents[last] = length;
    firth_map_writer y = firth_begin_map(w, firth_inner_dtype(a->q), mask->rank, shape.extents);
    firth_node *never = firth_real(w, a->q, -INFINITY), *given = firth_at(w, mask, y.at);
    firth_node *bias = given->type == FIRTH_BOOL
                           ? firth_select(w->pool, given, firth_real(w, a->q, 0), never)
                           : firth_convert(w->pool, never->type, given);
    if (length == mask->extents[last]) return firth_end_map(w, &y, bias);
    firth_node *value = firth_let(w, never);
    firth_begin_when(w, firth_less(w->code, y.at[last], mask->extents[last]));
    firth_set(w, value, bias);
    firth_end(w);
    return firth_end_map(w, &y, value);
}

static firth_status read_mask(const attention *a, const firth_tensor **bias) {
    const firth_tensor *mask = firth_operand(a->op, MASK);
    if (!mask) return FIRTH_OK;
    FIRTH_TRY(firth_check_operand_rank(a->op, MASK, 1, HEADED_RANK));
    firth_node *length = mask->extents[mask->rank - 1], *keys = a->k->extents[TOKEN];
    if (a->op->opset >= 24) {
        FIRTH_TRY(firth_check(a->w, firth_at_most(a->w->code, length, keys),
                              "the mask is longer than the keys"));
        length = keys;
    }
    *bias = mask_to_bias(a, mask, length);
    firth_tensor shape = *a->q;
    shape.extents[FEATURE] = keys;
    return firth_check_stretches(a->w, *bias, HEADED_RANK, shape.extents);
}

static const firth_tensor *apply_masks(const attention *a, const firth_tensor *scores,
                                       const firth_tensor *bias) {
    firth_writer *w = a->w;
    firth_code *c = w->code;
    const firth_tensor *lengths = firth_operand(a->op, LENGTHS);
    bool is_causal = firth_integer_attribute(a->op, "is_causal", 0);
    if (!bias && !lengths && !is_causal) return scores;
    firth_node *at[HEADED_RANK] = {0}, *is_seen = firth_truth(c, true);
    firth_map_writer y = begin_rows(a, scores->dtype, a->k->extents[TOKEN], at);
    firth_node *value = firth_at(w, scores, y.at), *key = at[FEATURE];
    if (bias) value = firth_add(w, value, firth_at_stretched(w, bias, HEADED_RANK, at));
    if (is_causal) is_seen = firth_at_most(c, key, firth_plus(c, at[TOKEN], a->past));
    if (lengths) {
        firth_node *length = firth_convert(w->pool, FIRTH_I64, FIRTH_AT(w, lengths, at[BATCH]));
        is_seen = firth_both(c, is_seen, firth_less(c, key, length));
    }
    return firth_end_map(w, &y,
                         firth_select(w->pool, is_seen, value, firth_real(w, scores, -INFINITY)));
}

static const firth_tensor *cap_softly(firth_writer *w, const firth_tensor *scores, double cap) {
    if (!(cap > 0)) return scores;
    firth_map_writer y = firth_begin_map(w, scores->dtype, scores->rank, scores->extents);
    firth_node *limit = firth_real(w, scores, cap);
    firth_node *ratio = firth_div(w, firth_at(w, scores, y.at), limit);
    return firth_end_map(w, &y, firth_mul(w, firth_math_of(w, FIRTH_MATH_TANH, ratio), limit));
}

static const firth_tensor *weigh(const attention *a, const firth_tensor *scores) {
    if (firth_integer_attribute(a->op, "softmax_precision", 0) == FIRTH_FLOAT64)
        scores = firth_as_dtype(a->w, scores, FIRTH_FLOAT64);
    firth_axes keys = 1U << (a->rank - 1);
    bool may_see_nothing = firth_operand(a->op, MASK) || firth_operand(a->op, LENGTHS);
    const firth_tensor *weights = may_see_nothing
                                      ? firth_masked_softmax(a->w, scores, keys)
                                      : firth_softmax(a->w, scores, keys, scores->dtype);
    return firth_as_dtype(a->w, weights, firth_inner_dtype(a->q));
}

static const firth_tensor *mix_values(const attention *a, const firth_tensor *weights) {
    firth_writer *w = a->w;
    const firth_tensor *v =
        firth_inner_dtype(a->v) == weights->dtype ? a->v : firth_as_dtype(w, a->v, weights->dtype);
    firth_node *at[HEADED_RANK] = {0};
    firth_map_writer y = begin_rows(a, a->q->dtype, v->extents[FEATURE], at), from = y;
    firth_node *sum = firth_let(w, firth_real(w, v, 0));
    firth_node *k = from.at[a->rank - 1] = firth_begin_for(w, a->k->extents[TOKEN]);
    firth_node *value = FIRTH_AT(w, v, at[BATCH], y.at[HEAD], k, at[FEATURE]);
    firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, firth_at(w, weights, from.at), value));
    firth_end(w);
    return with_query_heads(a, firth_end_map(w, &y, sum));
}

static firth_status lower_attention(firth_operation *op) {
    attention a = {0};
    const firth_tensor *bias = NULL, *stages[STAGES] = {0};
    int64_t shown = firth_integer_attribute(op, "qk_matmul_output_mode", PRODUCTS);
    if (shown < 0 || shown >= STAGES)
        return firth_reject(op, "qk_matmul_output_mode is %" PRId64 ", not from 0 to 3", shown);
    FIRTH_TRY(read_attention(op, &a));
    FIRTH_TRY(read_mask(&a, &bias));
    stages[PRODUCTS] = score(&a);
    stages[MASKED] = apply_masks(&a, stages[PRODUCTS], bias);
    stages[CAPPED] = cap_softly(a.w, stages[MASKED], firth_real_attribute(op, "softcap", 0));
    stages[WEIGHTS] = weigh(&a, stages[CAPPED]);
    const firth_tensor *y = mix_values(&a, stages[WEIGHTS]);
    op->outputs[0] = op->inputs[QUERY]->rank == HEADED_RANK ? y : join_heads(a.w, y);
    op->outputs[KEY] = a.k;
    op->outputs[VALUE] = a.v;
    if (firth_is_wanted(op, SCORES_OUTPUT))
        op->outputs[SCORES_OUTPUT] =
            firth_as_dtype(a.w, with_query_heads(&a, stages[shown]), a.q->dtype);
    return FIRTH_OK;
}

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
    FIRTH_TRY(split_heads(op, 0, "num_heads", &x));
    int64_t stated = firth_integer_attribute(op, "rotary_embedding_dim", 0);
    if (stated < 0) return firth_reject(op, "rotary_embedding_dim is negative");
    firth_node *rotated = stated ? firth_index(c, stated) : x->extents[FEATURE], *pairs = NULL;
    FIRTH_TRY(firth_check(w, firth_at_most(c, rotated, x->extents[FEATURE]),
                          "rotary_embedding_dim is larger than a head"));
    FIRTH_TRY(firth_divide_evenly(w, rotated, firth_index(c, 2), "the rotated features", &pairs));
    FIRTH_TRY(check_angles(op, x, pairs));
    const firth_tensor *y = rotate(op, x, pairs);
    op->outputs[0] = op->inputs[0]->rank == HEADED_RANK ? y : join_heads(w, y);
    return FIRTH_OK;
}

static const firth_tensor *overwrite(firth_operation *op, int axis, bool wraps) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *cache = op->inputs[0], *update = op->inputs[1];
    const firth_tensor *starts = firth_operand(op, 2);
    firth_map_writer y = firth_begin_map(w, cache->dtype, cache->rank, cache->extents), from = y;
    firth_node *zero = firth_index(c, 0), *length = cache->extents[axis];
    firth_node *start =
        starts ? firth_convert(w->pool, FIRTH_I64, FIRTH_AT(w, starts, y.at[0])) : zero;
    firth_node *place = firth_minus(c, y.at[axis], start);
    if (wraps)
        place = firth_minus(c, place, firth_times(c, firth_divide_down(c, place, length), length));
    firth_node *value = firth_let(w, firth_at(w, cache, y.at));
    from.at[axis] = place;
    firth_begin_when(w, firth_both(c, firth_at_most(c, zero, place),
                                   firth_less(c, place, update->extents[axis])));
    firth_set(w, value, firth_at(w, update, from.at));
    firth_end(w);
    return firth_end_map(w, &y, value);
}

static firth_status lower_cache_update(firth_operation *op) {
    firth_writer *w = op->w;
    const firth_tensor *cache = op->inputs[0], *update = op->inputs[1];
    int axis = 0, wraps = 0;
    FIRTH_TRY(firth_resolve_axis(op, firth_integer_attribute(op, "axis", -2), cache->rank, &axis));
    if (axis == 0) return firth_reject(op, "the axis may not be the batch");
    FIRTH_TRY(firth_choice_attribute(op, "mode", "linear circular", &wraps));
    FIRTH_TRY(firth_check_operand_rank(op, 1, cache->rank, cache->rank));
    firth_tensor shape = *cache;
    shape.extents[axis] = update->extents[axis];
    FIRTH_TRY(firth_check_operand_shape(op, 1, "the update", cache->rank, shape.extents));
    FIRTH_TRY(firth_check_operand_shape(op, 2, "write_indices", 1, cache->extents));
    firth_node *room = firth_minus(w->code, cache->extents[axis], update->extents[axis]);
    FIRTH_TRY(firth_check(w, firth_at_most(w->code, update->extents[axis], cache->extents[axis]),
                          "the update is longer than the cache"));
    if (firth_operand(op, 2)) {
        firth_node *end = wraps ? firth_index(w->code, INT64_MAX) : firth_offset(w->code, room, 1);
        FIRTH_TRY(firth_check_range(w, op->inputs[2], end, NULL, "a write index"));
    }
    op->outputs[0] = overwrite(op, axis, wraps);
    return FIRTH_OK;
}

const firth_operator firth_attention_operators[] = {
    {"Attention", lower_attention, 23, FIRTH_FLOATS, "TTFatfi", 4, 0},
    {"RotaryEmbedding", lower_rotary, 23, FIRTH_FLOATS, "TTTi", 1, 0},
    {"TensorScatter", lower_cache_update, 24, FIRTH_ANY_TYPE, "TTi", 1, 0},
    {0},
};
