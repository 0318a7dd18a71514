/* Attention. */
#include "front/onnx/operators/attention.h"

#include "front/onnx/writer/survey.h"

#include <inttypes.h>
#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, LENGTHS }; /* the inputs */
enum { PRODUCTS, HALFWAY, LOGITS, WEIGHTS, STAGES };             /* of the scores */
enum { SCORES_OUTPUT = 3, FIRST_CLEAR_OPSET = 27 };
enum { FORBIDDING_BIAS = -10000 }; /* the highest that exporters write for -infinity */

/* Scores are [batch][key head][query][key]. Where several heads of the queries share a key head,
 * there is an axis for those after the second. */
typedef struct attention {
    firth_operation *op;
    firth_writer *w;
    const firth_tensor *q, *k, *v;
    firth_node *past;      /* keys that come from the cache */
    firth_node *sharing;   /* query heads for each key head */
    int64_t behind, ahead; /* how many keys a query sees on each side of itself, or -1 for all */
    int rank;
} attention;

static const int heads_and_tokens_swapped[] = {BATCH, TOKEN, HEAD, FEATURE};

firth_status firth_split_heads(firth_operation *op, int index, const char *attribute,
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

const firth_tensor *firth_join_heads(firth_writer *w, const firth_tensor *t) {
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

static int64_t read_reach(firth_operation *op, const char *name) {
    int64_t reach = firth_integer_attribute(op, name, -1);
    return reach < 0 || reach > FIRTH_FAR_INDEX ? -1 : reach;
}

static firth_status read_attention(firth_operation *op, attention *a) {
    firth_writer *w = op->w;
    *a = (attention){.op = op, .w = w, .behind = read_reach(op, "left_window_size")};
    a->ahead =
        firth_integer_attribute(op, "is_causal", 0) ? 0 : read_reach(op, "right_window_size");
    FIRTH_TRY(firth_split_heads(op, QUERY, "q_num_heads", &a->q));
    FIRTH_TRY(firth_split_heads(op, KEY, "kv_num_heads", &a->k));
    FIRTH_TRY(firth_split_heads(op, VALUE, "kv_num_heads", &a->v));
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

static firth_node *cap_softly(firth_writer *w, firth_node *score, double cap) {
    if (!(cap > 0)) return score;
    firth_node *limit = firth_like(w, score, cap);
    return firth_mul(w, firth_math_of(w, FIRTH_MATH_TANH, firth_div(w, score, limit)), limit);
}

/* ONNX first had the bias before the cap, and changed that without a new opset. Under a mask that
 * only allows and forbids, the first order is plainly not meant: it gives forbidden keys weight. */
static firth_status check_order_is_clear(const attention *a, double cap) {
    firth_writer *w = a->w;
    const firth_tensor *mask = firth_operand(a->op, MASK);
    if (!(cap > 0) || a->op->opset >= FIRST_CLEAR_OPSET || !mask || mask->dtype == FIRTH_BOOLEAN)
        return FIRTH_OK;
    firth_survey s = firth_begin_survey(w, mask, FIRTH_F32);
    firth_node *bias = s.element;
    firth_node *shifts =
        firth_both(w->code, firth_below(w, firth_like(w, bias, FORBIDDING_BIAS), bias),
                   firth_binary(w->pool, FIRTH_NE, bias, firth_like(w, bias, 0)));
    return firth_check(w, firth_end_survey(w, &s, firth_not(w->code, shifts)),
                       "softcap is ambiguous with a mask that shifts scores, since runtimes differ "
                       "on which comes first; from opset %d the cap does",
                       FIRST_CLEAR_OPSET);
}

/* Queries are the last of the tokens, if a cache says how many there are. */
static firth_node *is_in_sight(const attention *a, firth_node *const *at) {
    firth_writer *w = a->w;
    firth_code *c = w->code;
    const firth_tensor *lengths = firth_operand(a->op, LENGTHS);
    firth_node *key = at[FEATURE], *query = firth_plus(c, at[TOKEN], a->past),
               *is_seen = firth_truth(c, true);
    if (lengths) {
        firth_node *length = firth_convert(w->pool, FIRTH_I64, FIRTH_AT(w, lengths, at[BATCH]));
        is_seen = firth_less(c, key, length);
        if (!firth_operand(a->op, PAST_KEY))
            query = firth_plus(c, query, firth_minus(c, length, a->q->extents[TOKEN]));
    }
    if (a->behind >= 0)
        is_seen = firth_both(c, is_seen, firth_at_most(c, firth_offset(c, query, -a->behind), key));
    if (a->ahead >= 0)
        is_seen = firth_both(c, is_seen, firth_at_most(c, key, firth_offset(c, query, a->ahead)));
    return is_seen;
}

static const firth_tensor *adjust_scores(const attention *a, const firth_tensor *scores,
                                         const firth_tensor *bias, double cap, bool hides) {
    firth_writer *w = a->w;
    hides &= firth_operand(a->op, LENGTHS) || a->behind >= 0 || a->ahead >= 0;
    if (!bias && !hides && !(cap > 0)) return scores;
    firth_node *at[HEADED_RANK] = {0};
    firth_map_writer y = begin_rows(a, scores->dtype, a->k->extents[TOKEN], at);
    firth_node *value = firth_at(w, scores, y.at);
    value = cap_softly(w, value, cap);
    if (bias) value = firth_add(w, value, firth_at_stretched(w, bias, HEADED_RANK, at));
    if (hides)
        value = firth_select(w->pool, is_in_sight(a, at), value, firth_real(w, scores, -INFINITY));
    return firth_end_map(w, &y, value);
}

static const firth_tensor *weigh(const attention *a, const firth_tensor *scores) {
    if (firth_integer_attribute(a->op, "softmax_precision", 0) == FIRTH_FLOAT64)
        scores = firth_as_dtype(a->w, scores, FIRTH_FLOAT64);
    firth_axes keys = 1U << (a->rank - 1);
    bool may_see_nothing =
        firth_operand(a->op, MASK) || firth_operand(a->op, LENGTHS) || a->behind >= 0;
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
    double cap = firth_real_attribute(op, "softcap", 0);
    FIRTH_TRY(check_order_is_clear(&a, cap));
    if (shown == HALFWAY)
        stages[HALFWAY] = op->opset >= 25 ? adjust_scores(&a, stages[PRODUCTS], NULL, cap, false)
                                          : adjust_scores(&a, stages[PRODUCTS], bias, 0, true);
    stages[LOGITS] = adjust_scores(&a, stages[PRODUCTS], bias, cap, true);
    stages[WEIGHTS] = weigh(&a, stages[LOGITS]);
    const firth_tensor *y = mix_values(&a, stages[WEIGHTS]);
    op->outputs[0] = op->inputs[QUERY]->rank == HEADED_RANK ? y : firth_join_heads(a.w, y);
    op->outputs[KEY] = a.k;
    op->outputs[VALUE] = a.v;
    if (firth_is_wanted(op, SCORES_OUTPUT))
        op->outputs[SCORES_OUTPUT] =
            firth_as_dtype(a.w, with_query_heads(&a, stages[shown]), a.q->dtype);
    return FIRTH_OK;
}

const firth_operator firth_attention_operators[] = {
    {"Attention", lower_attention, 23, FIRTH_FLOATS, "TTFatfi", 4, 0},
    {0},
};
