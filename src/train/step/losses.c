/* The usual losses. A row's is the mean over its elements, or over its labels. */
#include "train/step/composer.h"

#include "diff/diff.h"

#include <math.h>
#include <string.h>

const char firth_loss_names[] = "mse, mae, huber, cross-entropy, binary-cross-entropy";

typedef struct writer {
    firth_composer *k;
    firth_code *code;
    firth_prediction y;
    firth_type type;
    firth_variable *terms,
        *hits; /* each has the rows, and any other axes; the second may be NULL */
} writer;

static firth_node *real(const writer *w, double value) {
    return firth_convert(w->code->pool, w->type,
                         firth_constant(w->code->pool, FIRTH_F64, (firth_scalar){.f64 = value}));
}

static firth_node *apply(const writer *w, firth_op op, firth_node *a, firth_node *b) {
    return firth_binary(w->code->pool, op, a, b);
}

static firth_node *call(const writer *w, firth_math function, firth_node *x) {
    return firth_call_math(w->code->pool, function, &x);
}

static firth_node *choose(const writer *w, firth_node *test, firth_node *a, firth_node *b) {
    return firth_select(w->code->pool, test, a, b);
}

static void set(const writer *w, firth_block *block, firth_node *target, firth_node *value) {
    firth_add_assign(w->code, block, target, value)->location = w->y.location;
}

static firth_node *let(const writer *w, firth_block *block, const char *name, firth_node *value) {
    firth_node *scalar =
        firth_value_of(w->code, firth_new_variable(w->code, name, FIRTH_TEMPORARY, value->type));
    set(w, block, scalar, value);
    return scalar;
}

/* Element by element */

static firth_node *squared_error(const writer *w, firth_node *y, firth_node *t) {
    firth_node *error = apply(w, FIRTH_SUBTRACT, y, t);
    return apply(w, FIRTH_MULTIPLY, error, error);
}

static firth_node *absolute_error(const writer *w, firth_node *y, firth_node *t) {
    return call(w, FIRTH_MATH_FABS, apply(w, FIRTH_SUBTRACT, y, t));
}

static firth_node *huber_error(const writer *w, firth_node *y, firth_node *t) {
    firth_node *size = absolute_error(w, y, t), *half = real(w, 0.5);
    return choose(w, apply(w, FIRTH_LT, size, real(w, 1)),
                  apply(w, FIRTH_MULTIPLY, half, squared_error(w, y, t)),
                  apply(w, FIRTH_SUBTRACT, size, half));
}

/* log(1 + e^y) - t y, in a form that neither overflows nor has a kink at 0. */
static firth_node *binary_entropy(const writer *w, firth_node *y, firth_node *t) {
    firth_node *is_high = apply(w, FIRTH_LT, real(w, 0), y);
    firth_node *low = choose(w, is_high, firth_unary(w->code->pool, FIRTH_NEGATE, y), y);
    firth_node *soft = apply(w, FIRTH_ADD, choose(w, is_high, y, real(w, 0)),
                             call(w, FIRTH_MATH_LOG1P, call(w, FIRTH_MATH_EXP, low)));
    return apply(w, FIRTH_SUBTRACT, soft, apply(w, FIRTH_MULTIPLY, t, y));
}

static const struct loss {
    const char *name, *curve;
    firth_node *(*of_element)(const writer *w, firth_node *y, firth_node *t);
} losses[] = {
    {"mse", NULL, squared_error},
    {"mae", NULL, absolute_error},
    {"huber", NULL, huber_error},
    {"cross-entropy", "Softmax", NULL},
    {"binary-cross-entropy", "Sigmoid", binary_entropy},
};

static const struct loss *find_loss(const char *name) {
    for (int i = 0; i < FIRTH_COUNT(losses); i++)
        if (strcmp(losses[i].name, name) == 0) return &losses[i];
    return NULL;
}

const char *firth_final_curve_of(const char *loss) {
    return find_loss(loss) ? find_loss(loss)->curve : NULL;
}

static firth_status fail_shapes(const writer *w, const firth_shape *own, const char *advice) {
    firth_arena *arena = w->code->arena;
    return firth_refuse_recipe(w->k, w->y.location,
                               "a row of the target has the shape %s, but one of '%s' has %s%s",
                               firth_format_shape(arena, &w->k->recipe->target.shape),
                               w->k->learner->prediction, firth_format_shape(arena, own), advice);
}

static firth_block *begin_map(const writer *w, const char *name, firth_type type,
                              const firth_variable *like, firth_variable **array, firth_node **at) {
    *array = firth_new_buffer(w->code, name, type, like->rank, like->extents);
    return firth_add_map(w->code, &w->code->body, *array, at, w->y.location);
}

static firth_status compare_elements(writer *w, const struct loss *loss) {
    firth_code *c = w->code;
    firth_variable *y = w->y.array, *target = w->k->target;
    firth_shape own;
    firth_fixed_shape(y, 1, &own);
    const firth_shape *given = &w->k->recipe->target.shape;
    if (!firth_is_same_order(&own, given))
        return fail_shapes(w, &own,
                           firth_count_elements(given) == 1
                               ? "; if it is a class label, the loss should be cross-entropy"
                               : "");
    firth_shape_rows(w->k, target, w->type, y->rank - 1, y->extents + 1);
    firth_node *at[FIRTH_MAX_RANK];
    firth_block *body = begin_map(w, "losses", w->type, y, &w->terms, at);
    set(w, body, firth_element(c, w->terms, at),
        loss->of_element(w, firth_element(c, y, at), firth_element(c, target, at)));
    if (!loss->curve) return FIRTH_OK;
    body = begin_map(w, "hits", FIRTH_I32, y, &w->hits, at);
    firth_node *says = apply(w, FIRTH_LT, real(w, 0), firth_element(c, y, at)),
               *is = apply(w, FIRTH_LT, real(w, 0.5), firth_element(c, target, at));
    set(w, body, firth_element(c, w->hits, at),
        firth_convert(c->pool, FIRTH_I32, firth_not(c, apply(w, FIRTH_XOR, says, is))));
    return FIRTH_OK;
}

/* Over classes */

typedef struct classes {
    int axis;
    bool has_labels;       /* and not a probability for each class */
    firth_variable places; /* only its shape: the prediction's, without that axis */
} classes;

/* A loop over the classes at one place. `at` gets the subscripts of the prediction. */
static firth_block *begin_classes(const writer *w, const classes *all, firth_block *block,
                                  firth_node *const *place, firth_node **at) {
    const firth_variable *y = w->y.array;
    for (int axis = 0; axis < y->rank; axis++)
        if (axis != all->axis) at[axis] = place[axis - (axis > all->axis)];
    return firth_add_loops(w->code, block, 1, &y->extents[all->axis], &at[all->axis],
                           w->y.location);
}

static firth_node *probability(const writer *w, const classes *all, firth_node *const *place,
                               firth_node *const *at) {
    firth_code *c = w->code;
    if (!all->has_labels) return firth_element(c, w->k->target, at);
    return choose(w, apply(w, FIRTH_EQ, firth_element(c, w->k->target, place), at[all->axis]),
                  real(w, 1), real(w, 0));
}

/* The greatest of an array over the classes, or with `wants_place`, the first class that has it. */
static firth_variable *add_greatest(const writer *w, const classes *all, firth_variable *array,
                                    bool wants_place) {
    firth_code *c = w->code;
    firth_variable *made;
    firth_node *place[FIRTH_MAX_RANK], *at[FIRTH_MAX_RANK];
    firth_block *body =
        begin_map(w, "greatest", wants_place ? FIRTH_I64 : w->type, &all->places, &made, place);
    firth_node *best = let(w, body, "best", real(w, -INFINITY)),
               *where = wants_place ? let(w, body, "where", firth_index(c, 0)) : NULL;
    made->is_passive = best->variable->is_passive = true;
    firth_block *terms = begin_classes(w, all, body, place, at);
    firth_node *value = firth_element(c, array, at), *is_better = apply(w, FIRTH_LT, best, value);
    if (where) set(w, terms, where, choose(w, is_better, at[all->axis], where));
    set(w, terms, best, choose(w, is_better, value, best));
    set(w, body, firth_element(c, made, place), where ? where : best);
    return made;
}

/* The sum over classes of p (log(the sum of e^y) - y), with y measured from its greatest. */
static void add_entropies(writer *w, const classes *all) {
    firth_code *c = w->code;
    firth_variable *y = w->y.array, *top = add_greatest(w, all, y, false), *totals;
    firth_node *place[FIRTH_MAX_RANK], *at[FIRTH_MAX_RANK];
    firth_block *body = begin_map(w, "totals", w->type, &all->places, &totals, place);
    firth_node *sum = firth_add_total(c, body, w->type);
    firth_block *terms = begin_classes(w, all, body, place, at);
    firth_node *below =
        apply(w, FIRTH_SUBTRACT, firth_element(c, y, at), firth_element(c, top, place));
    firth_add_to(c, terms, sum, call(w, FIRTH_MATH_EXP, below), w->y.location);
    set(w, body, firth_element(c, totals, place), call(w, FIRTH_MATH_LOG, sum));

    body = begin_map(w, "losses", w->type, &all->places, &w->terms, place);
    sum = firth_add_total(c, body, w->type);
    terms = begin_classes(w, all, body, place, at);
    below = apply(w, FIRTH_SUBTRACT, firth_element(c, y, at), firth_element(c, top, place));
    firth_node *surprise = apply(w, FIRTH_SUBTRACT, firth_element(c, totals, place), below),
               *p = probability(w, all, place, at);
    /* A class that is masked with -infinity costs nothing. */
    firth_add_to(c, terms, sum,
                 choose(w, apply(w, FIRTH_EQ, p, real(w, 0)), real(w, 0),
                        apply(w, FIRTH_MULTIPLY, p, surprise)),
                 w->y.location);
    set(w, body, firth_element(c, w->terms, place), sum);
}

static void add_class_hits(writer *w, const classes *all) {
    firth_code *c = w->code;
    firth_variable *says = add_greatest(w, all, w->y.array, true),
                   *is = all->has_labels ? w->k->target : add_greatest(w, all, w->k->target, true);
    firth_node *place[FIRTH_MAX_RANK];
    firth_block *body = begin_map(w, "hits", FIRTH_I32, &all->places, &w->hits, place);
    firth_node *agrees =
        apply(w, FIRTH_EQ, firth_element(c, says, place), firth_element(c, is, place));
    set(w, body, firth_element(c, w->hits, place), firth_convert(c->pool, FIRTH_I32, agrees));
}

/* The first axis that leaves the shape of the labels. Probabilities have the first that is long. */
static bool find_classes(const writer *w, classes *all) {
    const firth_variable *y = w->y.array;
    const firth_shape *target = &w->k->recipe->target.shape;
    firth_shape own, rest;
    firth_fixed_shape(y, 1, &own);
    for (all->axis = 1; all->axis < y->rank; all->axis++) {
        if (w->y.class_axis ? all->axis != w->y.class_axis : own.extents[all->axis - 1] < 2)
            continue;
        all->places = (firth_variable){.rank = y->rank - 1};
        for (int axis = 0; axis < all->places.rank; axis++)
            all->places.extents[axis] = y->extents[axis + (axis >= all->axis)];
        firth_fixed_shape(&all->places, 1, &rest);
        all->has_labels = firth_is_same_order(&rest, target);
        if (all->has_labels || firth_is_same_order(&own, target))
            return own.extents[all->axis - 1] > 1;
    }
    return false;
}

static firth_status compare_classes(writer *w) {
    classes all;
    firth_shape own;
    firth_fixed_shape(w->y.array, 1, &own);
    if (firth_count_elements(&own) == 1)
        return firth_refuse_recipe(
            w->k, w->y.location,
            "give --loss mse for a quantity, or binary-cross-entropy for two classes: "
            "'%s' has one number for each row, and cross-entropy needs one for each class",
            w->k->learner->prediction);
    if (!find_classes(w, &all))
        return fail_shapes(w, &own, "; it needs a label, or a probability for each class");
    const firth_variable *like = all.has_labels ? &all.places : w->y.array;
    firth_shape_rows(w->k, w->k->target, all.has_labels ? FIRTH_I64 : w->type, like->rank - 1,
                     like->extents + 1);
    if (all.has_labels) w->k->learner->classes = own.extents[all.axis - 1];
    add_entropies(w, &all);
    add_class_hits(w, &all);
    return FIRTH_OK;
}

/* Totals */

/* The sum over rows of each row's mean. */
static void add_total(const writer *w, const char *name, firth_variable *terms) {
    firth_code *c = w->code;
    firth_variable *total =
        firth_new_buffer(c, name, FIRTH_F64, 1, FIRTH_ARGUMENTS(firth_index(c, 1)));
    firth_add_output(w->k, total, name);
    firth_node *once[1], *at[FIRTH_MAX_RANK];
    firth_block *body = firth_add_map(c, &c->body, total, once, w->y.location);
    firth_node *sum = firth_add_total(c, body, FIRTH_F64);
    firth_shape row = {0};
    if (terms) {
        firth_block *each =
            firth_add_loops(c, body, terms->rank, terms->extents, at, w->y.location);
        firth_add_to(c, each, sum, firth_convert(c->pool, FIRTH_F64, firth_element(c, terms, at)),
                     w->y.location);
        firth_fixed_shape(terms, 1, &row);
    }
    set(w, body, firth_element(c, total, once),
        apply(w, FIRTH_DIVIDE, sum, firth_number(c->pool, FIRTH_F64, firth_count_elements(&row))));
}

firth_status firth_add_loss(firth_composer *k, firth_prediction y) {
    writer w = {k, k->code, y, .type = y.array->type};
    const struct loss *loss = find_loss(k->recipe->loss);
    FIRTH_TRY(!loss              ? firth_call_own_loss(k, y, &w.terms)
              : loss->of_element ? compare_elements(&w, loss)
                                 : compare_classes(&w));
    if (loss) k->learner->target_dtype = firth_dtype_of(k->target->type);
    k->learner->counts_hits = w.hits;
    add_total(&w, "loss", w.terms);
    add_total(&w, "hits", w.hits);
    return FIRTH_OK;
}
