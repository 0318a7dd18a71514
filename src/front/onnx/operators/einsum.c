/* Einsum, as products of two tensors at a time. */
#include "front/onnx/nodes/operator.h"

#include <string.h>

/* Labels number the letters in ASCII order, and then the axes of the ellipsis, which end last. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum { LETTERS = sizeof letters - 1, LABELS = LETTERS + FIRTH_MAX_RANK, MOST_FACTORS = 64 };

typedef uint64_t label_set;

typedef struct term {
    const firth_tensor *tensor;
    int rank, labels[FIRTH_MAX_RANK];
} term;

typedef struct equation {
    firth_operation *op;
    int count;
    term factors[MOST_FACTORS], result;
    firth_extents extents[LABELS]; /* each of rank 1, once its label is seen */
} equation;

static label_set only(int label) {
    return (label_set)1 << label;
}

static label_set labels_of(const term *t) {
    label_set set = 0;
    for (int axis = 0; axis < t->rank; axis++)
        set |= only(t->labels[axis]);
    return set;
}

static firth_status add_label(firth_operation *op, term *t, int label) {
    if (t->rank == FIRTH_MAX_RANK)
        return firth_refuse(op, "the equation needs more than %d axes", FIRTH_MAX_RANK);
    t->labels[t->rank++] = label;
    return FIRTH_OK;
}

static firth_status add_ellipsis(firth_operation *op, term *t, int width) {
    for (int label = LABELS - width; label < LABELS; label++)
        FIRTH_TRY(add_label(op, t, label));
    return FIRTH_OK;
}

/* Reads `length` characters, in which an ellipsis stands for `width` axes. */
static firth_status parse_term(firth_operation *op, const char *text, int length, int width,
                               term *t) {
    bool has_ellipsis = false;
    for (int i = 0; i < length; i++) {
        const char *letter = strchr(letters, text[i]);
        if (letter) {
            FIRTH_TRY(add_label(op, t, (int)(letter - letters)));
        } else if (!has_ellipsis && strncmp(text + i, "...", 3) == 0) {
            FIRTH_TRY(add_ellipsis(op, t, width));
            has_ellipsis = true;
            i += 2;
        } else {
            return firth_reject(op, "a term of the equation is not letters and one ellipsis");
        }
    }
    return FIRTH_OK;
}

static int ellipsis_width(const equation *e) {
    int width = 0;
    while (width < FIRTH_MAX_RANK && e->extents[LABELS - 1 - width].rank)
        width++;
    return width;
}

/* Without an arrow, the result has the ellipsis and then the letters that occur once. */
static firth_status infer_result(equation *e) {
    int uses[LABELS] = {0};
    for (int i = 0; i < e->count; i++)
        for (int axis = 0; axis < e->factors[i].rank; axis++)
            uses[e->factors[i].labels[axis]]++;
    FIRTH_TRY(add_ellipsis(e->op, &e->result, ellipsis_width(e)));
    for (int label = 0; label < LETTERS; label++)
        if (uses[label] == 1) FIRTH_TRY(add_label(e->op, &e->result, label));
    return FIRTH_OK;
}

static firth_status parse_result(equation *e, const char *text) {
    FIRTH_TRY(parse_term(e->op, text, (int)strlen(text), ellipsis_width(e), &e->result));
    if (__builtin_popcountll(labels_of(&e->result)) != e->result.rank)
        return firth_reject(e->op, "the equation's result repeats a letter");
    for (int axis = 0; axis < e->result.rank; axis++)
        if (!e->extents[e->result.labels[axis]].rank)
            return firth_reject(e->op, "the equation's result has a letter that no input has");
    return FIRTH_OK;
}

static firth_status bind_extents(equation *e, const term *t) {
    firth_node *const *extents = t->tensor->extents;
    for (int axis = 0; axis < t->rank; axis++) {
        for (int earlier = 0; earlier < axis; earlier++)
            if (t->labels[earlier] == t->labels[axis])
                FIRTH_TRY(firth_check_equal(e->op->w, extents[earlier], extents[axis],
                                            "the extents of a diagonal"));
        FIRTH_TRY(firth_broadcast(e->op->w, &e->extents[t->labels[axis]], 1, &extents[axis]));
    }
    return FIRTH_OK;
}

static firth_status parse_factor(equation *e, const char *text, int length) {
    int index = e->count++;
    term *t = &e->factors[index];
    t->tensor = firth_operand(e->op, index);
    if (!t->tensor) return firth_reject(e->op, "the equation has more terms than there are inputs");
    int width = t->tensor->rank - (length - 3);
    if (width > t->tensor->rank) width = 0;
    FIRTH_TRY(parse_term(e->op, text, length, width, t));
    if (t->rank != t->tensor->rank)
        return firth_reject(e->op, "input %d has %d axes, but the equation gives it %d", index,
                            t->tensor->rank, t->rank);
    return bind_extents(e, t);
}

static const char *without_spaces(firth_arena *arena, const char *text) {
    firth_text kept = {.arena = arena};
    for (; *text; text++)
        if (*text != ' ') firth_append(&kept, text, 1);
    return firth_string(&kept);
}

static firth_status parse(equation *e, const char *text) {
    for (bool goes_on = true; goes_on;) {
        if (e->count == MOST_FACTORS)
            return firth_refuse(e->op, "the equation has more than %d terms", MOST_FACTORS);
        size_t length = strcspn(text, ",-");
        FIRTH_TRY(parse_factor(e, text, (int)length));
        goes_on = text[length] == ',';
        text += length + goes_on;
    }
    if (e->count != e->op->input_count)
        return firth_reject(e->op, "the equation has fewer terms than there are inputs");
    if (!*text) return infer_result(e);
    if (text[1] != '>') return firth_reject(e->op, "the equation has a '-' that is no arrow");
    return parse_result(e, text + 2);
}

static firth_node *term_at(firth_writer *w, const term *t, firth_node *const *indices) {
    firth_node *at[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < t->rank; axis++)
        at[axis] = indices[t->labels[axis]];
    return firth_at_stretched(w, t->tensor, t->rank, at);
}

/* Sums a, or a * b, over the labels that `result` lacks. */
static void contract(const equation *e, const term *a, const term *b, firth_dtype dtype,
                     term *result) {
    firth_writer *w = e->op->w;
    firth_node *extents[FIRTH_MAX_RANK] = {0}, *indices[LABELS] = {0};
    for (int axis = 0; axis < result->rank; axis++)
        extents[axis] = e->extents[result->labels[axis]].of[0];
    firth_map_writer y = firth_begin_map(w, dtype, result->rank, extents);
    for (int axis = 0; axis < result->rank; axis++)
        indices[result->labels[axis]] = y.at[axis];
    label_set summed = (labels_of(a) | (b ? labels_of(b) : 0)) & ~labels_of(result);
    firth_node *sum = summed ? firth_let(w, firth_real(w, a->tensor, 0)) : NULL;
    for (int axis = 0; axis < a->rank + (b ? b->rank : 0); axis++) {
        int label = axis < a->rank ? a->labels[axis] : b->labels[axis - a->rank];
        if (!indices[label]) indices[label] = firth_begin_for(w, e->extents[label].of[0]);
    }
    firth_node *value = term_at(w, a, indices);
    if (b) value = firth_mul(w, value, term_at(w, b, indices));
    if (sum) firth_accumulate(w, FIRTH_SUM, sum, value);
    firth_end_loops(w, __builtin_popcountll(summed));
    result->tensor = firth_end_map(w, &y, sum ? sum : value);
}

/* The labels of factors i and j that the result or another factor still needs. */
static label_set surviving(const equation *e, int i, int j) {
    label_set needed = labels_of(&e->result);
    for (int other = 0; other < e->count; other++)
        if (other != i && other != j) needed |= labels_of(&e->factors[other]);
    return needed & (labels_of(&e->factors[i]) | labels_of(&e->factors[j]));
}

/* Puts the product of factors i and j in place of both, or with i == j sums one factor. */
static firth_status merge(equation *e, int i, int j) {
    const term *pair[] = {&e->factors[i], &e->factors[j]};
    label_set left = surviving(e, i, j);
    term merged = {0};
    for (int side = 0; side < 2; side++) {
        for (int axis = 0; axis < pair[side]->rank; axis++) {
            int label = pair[side]->labels[axis];
            if (left & only(label)) FIRTH_TRY(add_label(e->op, &merged, label));
            left &= ~only(label);
        }
    }
    contract(e, pair[0], i == j ? NULL : pair[1], firth_inner_dtype(pair[0]->tensor), &merged);
    e->factors[i] = merged;
    if (i != j) e->factors[j] = e->factors[--e->count];
    return FIRTH_OK;
}

static double typical_size(const equation *e, label_set labels) {
    double size = 1;
    for (int label = 0; label < LABELS; label++)
        if (labels & only(label)) size *= (double)firth_typical(e->extents[label].of[0]);
    return size;
}

static firth_status merge_smallest_pair(equation *e) {
    int first = 0, second = 1;
    double least = typical_size(e, surviving(e, first, second));
    for (int i = 0; i < e->count; i++) {
        for (int j = i + 1; j < e->count; j++) {
            double size = typical_size(e, surviving(e, i, j));
            if (size >= least) continue;
            least = size;
            first = i;
            second = j;
        }
    }
    return merge(e, first, second);
}

static firth_status lower_einsum(firth_operation *op) {
    const char *text = firth_text_attribute(op, "equation", NULL);
    if (!text) return firth_reject(op, "the attribute equation is missing");
    equation e = {.op = op};
    FIRTH_TRY(parse(&e, without_spaces(op->w->arena, text)));
    for (int i = 0; i < e.count && e.count > 1; i++)
        if (surviving(&e, i, i) != labels_of(&e.factors[i])) FIRTH_TRY(merge(&e, i, i));
    while (e.count > 2)
        FIRTH_TRY(merge_smallest_pair(&e));
    contract(&e, &e.factors[0], e.count == 2 ? &e.factors[1] : NULL, op->inputs[0]->dtype,
             &e.result);
    op->outputs[0] = e.result.tensor;
    return FIRTH_OK;
}

const firth_operator firth_einsum_operators[] = {
    {"Einsum", lower_einsum, 12, FIRTH_NUMBERS, "T*", 1, 0},
    {0},
};
