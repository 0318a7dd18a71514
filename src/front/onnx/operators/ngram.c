/* TfIdfVectorizer on integers. The n-grams of each length are sorted into a table, and each run of
 * tokens is looked up by bisection. */
#include "front/onnx/nodes/operator.h"

#include <stdlib.h>
#include <string.h>

typedef struct gram {
    const int64_t *tokens;
    int length;
    int64_t column; /* of the result */
} gram;

typedef struct counting {
    firth_writer *w;
    const firth_tensor *tokens, *counts; /* with a row for each text */
    int64_t most_skipped;
} counting;

static int compare_grams(const void *left, const void *right) {
    const gram *a = left, *b = right;
    for (int i = 0; i < a->length; i++)
        if (a->tokens[i] != b->tokens[i]) return a->tokens[i] < b->tokens[i] ? -1 : 1;
    return (a->column > b->column) - (a->column < b->column);
}

/* A row for each n-gram, in order: its tokens and then its column. */
static const firth_tensor *tabulate(firth_writer *w, const int64_t *pool, const int64_t *columns,
                                    int count, int length) {
    gram *grams = FIRTH_NEW_ARRAY(w->arena, gram, count);
    for (int64_t i = 0; i < count; i++)
        grams[i] = (gram){pool + i * length, length, columns[i]};
    qsort(grams, (size_t)count, sizeof *grams, compare_grams);
    int64_t extents[] = {count, length + 1};
    int64_t *table = FIRTH_NEW_ARRAY(w->code->arena, int64_t, extents[0] * extents[1]);
    for (int i = 0; i < count; i++) {
        memcpy(table + i * extents[1], grams[i].tokens, (size_t)length * sizeof *table);
        table[i * extents[1] + length] = grams[i].column;
    }
    return firth_table_tensor(w, FIRTH_INT64, 2, extents, table);
}

/* Some of a text's tokens, evenly spaced. */
typedef struct run {
    firth_node *text, *start, *stride, *length;
} run;

/* Negative, zero or positive as the table's row is below, equal to or above the run. */
static firth_node *compare_run(const counting *job, const firth_tensor *table, firth_node *row,
                               run r) {
    firth_writer *w = job->w;
    firth_code *c = w->code;
    firth_node *sign = firth_let(w, firth_index(c, 0)), *i = firth_begin_for(w, r.length);
    firth_node *token =
        FIRTH_AT(w, job->tokens, r.text, firth_plus(c, r.start, firth_times(c, i, r.stride)));
    firth_node *a = FIRTH_AT(w, table, row, i), *b = firth_convert(w->pool, FIRTH_I64, token);
    firth_node *here = firth_select(w->pool, firth_below(w, a, b), firth_index(c, -1),
                                    firth_convert(w->pool, FIRTH_I64, firth_below(w, b, a)));
    firth_set(w, sign, firth_select(w->pool, firth_equal(w, sign, firth_index(c, 0)), here, sign));
    firth_end(w);
    return sign;
}

static void count_run(const counting *job, const firth_tensor *table, run r) {
    firth_writer *w = job->w;
    firth_code *c = w->code;
    firth_node *zero = firth_index(c, 0);
    firth_node *low = firth_let(w, zero),
               *high = firth_let(w, firth_offset(c, table->extents[0], -1));
    firth_begin_while(w, firth_less(c, low, high));
    firth_node *middle =
        firth_let(w, firth_divide_down(c, firth_plus(c, low, high), firth_index(c, 2)));
    firth_node *is_later = firth_less(c, compare_run(job, table, middle, r), zero);
    firth_set(w, low, firth_select(w->pool, is_later, firth_offset(c, middle, 1), low));
    firth_set(w, high, firth_select(w->pool, is_later, high, middle));
    firth_end(w);
    firth_begin_when(w, firth_equal(w, compare_run(job, table, low, r), zero));
    firth_increment(w, FIRTH_AT(w, job->counts, r.text, FIRTH_AT(w, table, low, r.length)));
    firth_end(w);
}

static void count_grams(const counting *job, const firth_tensor *table, int length) {
    firth_writer *w = job->w;
    firth_code *c = w->code;
    firth_node *tokens = job->tokens->extents[1],
               *most = firth_index(c, length > 1 ? job->most_skipped : 0);
    run r = {.text = firth_begin_for(w, job->tokens->extents[0]), .length = firth_index(c, length)};
    r.stride =
        firth_offset(c, firth_begin_for(w, firth_offset(c, firth_least(c, most, tokens), 1)), 1);
    r.start = firth_begin_for(w, firth_minus(c, tokens, firth_scale(c, r.stride, length - 1)));
    count_run(job, table, r);
    firth_end_loops(w, 3);
}

static firth_status count_pool(firth_operation *op, const counting *job, firth_integers columns) {
    firth_integers pool = firth_integers_attribute(op, "pool_int64s");
    firth_integers starts = firth_integers_attribute(op, "ngram_counts");
    int64_t least = firth_integer_attribute(op, "min_gram_length", 0);
    int64_t most = firth_integer_attribute(op, "max_gram_length", 0);
    if (least < 1 || most < least || job->most_skipped < 0)
        return firth_reject(op, "the lengths of n-grams or max_skip_count are out of range");
    for (int length = 1, done = 0; length <= starts.count; length++) {
        int64_t start = starts.items[length - 1],
                end = length < starts.count ? starts.items[length] : pool.count;
        if (start < 0 || end < start || end > pool.count || (end - start) % length)
            return firth_reject(op, "ngram_counts does not split the pool into whole n-grams");
        int count = (int)(end - start) / length;
        if (count > columns.count - done)
            return firth_reject(op, "ngram_indexes is shorter than the pool");
        if (count && length >= least && length <= most)
            count_grams(job,
                        tabulate(op->w, pool.items + start, columns.items + done, count, length),
                        length);
        done += count;
    }
    return FIRTH_OK;
}

static firth_status weigh_counts(firth_operation *op, const firth_tensor *counts) {
    enum { TF, IDF, TF_IDF };
    firth_writer *w = op->w;
    firth_reals given = firth_reals_attribute(op, "weights");
    int mode;
    FIRTH_TRY(firth_choice_attribute(op, "mode", "TF IDF TFIDF", &mode));
    const firth_tensor *weights = NULL;
    if (mode != TF && given.count) {
        if (given.count < counts->extents[1]->constant.integer)
            return firth_reject(op, "there are fewer weights than columns in the result");
        double *kept =
            firth_duplicate(w->code->arena, given.items, (size_t)given.count, sizeof *kept);
        weights = firth_table_tensor(w, FIRTH_FLOAT64, 1, (int64_t[]){given.count}, kept);
    }
    int rank = op->inputs[0]->rank == 2 ? 2 : 1;
    firth_map_writer y = firth_begin_map(w, FIRTH_FLOAT32, rank, counts->extents + 2 - rank);
    firth_node *column = y.at[rank - 1];
    firth_node *count = FIRTH_AT(w, counts, rank == 2 ? y.at[0] : firth_index(w->code, 0), column);
    if (mode == IDF) count = firth_least(w->code, count, firth_index(w->code, 1));
    firth_node *value = firth_convert(w->pool, FIRTH_F32, count);
    if (weights)
        value =
            firth_mul(w, value, firth_convert(w->pool, FIRTH_F32, FIRTH_AT(w, weights, column)));
    op->outputs[0] = firth_end_map(w, &y, value);
    return FIRTH_OK;
}

static firth_status lower_tf_idf(firth_operation *op) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *x = op->inputs[0];
    FIRTH_TRY(firth_check_operand_rank(op, 0, 0, 2));
    if (firth_texts_attribute(op, "pool_strings").count)
        return firth_refuse(op, "strings are not supported");
    firth_integers columns = firth_integers_attribute(op, "ngram_indexes");
    int64_t width = 0;
    FIRTH_EACH (column, columns) {
        if (*column < 0 || *column > INT32_MAX)
            return firth_reject(op, "ngram_indexes is out of range");
        if (*column >= width) width = *column + 1;
    }
    if (x->rank < 2)
        x = firth_reshape(w, x, 2, (firth_node *[]){firth_index(c, 1), firth_size_of(w, x)});
    firth_node *extents[] = {x->extents[0], firth_index(c, width)};
    counting job = {w, x, firth_new_zeros(w, FIRTH_INT64, 2, extents),
                    firth_integer_attribute(op, "max_skip_count", 0)};
    FIRTH_TRY(count_pool(op, &job, columns));
    return weigh_counts(op, job.counts);
}

const firth_operator firth_ngram_operators[] = {
    {"TfIdfVectorizer", lower_tf_idf, 9, FIRTH_INDICES, "T", 1, 0},
    {0},
};
